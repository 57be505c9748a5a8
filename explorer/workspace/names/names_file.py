"""The file that holds the names that people gave to one bank's concepts."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Self

from explorer.errors import UserError
from explorer.storage.store import Damaged, Store, make_key
from explorer.workspace import kinds

# Owns the names of concepts that all classes share.
EVERY_CLASS = "*"
_STEM = re.compile(r"(?P<method>.+)-(?P<k>\d+)-[0-9a-f]{12}")


@dataclass(kw_only=True)
class NamesFile:
    """One bank's names, with what is needed to find their concepts in a later bank.

    Attributes:
        stem: The bank's, as `Banks.stem` gives it.
        names: By class name, and then by concept, counted from 0.
        variant: The bank's, as in `BankSpec`.
        network: Tells apart models whose vectors cannot be compared.
        targets: The number that each of those classes had in the bank.
        problem: Why the file could not be read, if it could not.
    """

    store: Store
    stem: str
    names: dict[str, dict[int, str]] = field(default_factory=dict)
    variant: dict[str, Any] = field(default_factory=dict)
    network: str = ""
    targets: dict[str, int] = field(default_factory=dict)
    problem: UserError | None = None

    @classmethod
    def read(cls, store: Store, stem: str) -> Self:
        """Read a bank's names. There are none if the file is missing or has a `problem`."""
        file = kinds.NAMES.file(stem)
        try:
            content = store.read_json(file)
            names = {
                owner: {int(number) - 1: name.strip() for number, name in given.items()}
                for owner, given in content["names"].items()
            }
            return cls(
                store=store,
                stem=stem,
                names=names,
                variant=dict(content["variant"]),
                network=content["network"],
                targets=dict(content["targets"]),
            )
        except FileNotFoundError:
            return cls(store=store, stem=stem)
        except (Damaged, KeyError, TypeError, ValueError, AttributeError):
            problem: UserError = Damaged(
                f"{store.root / file} is damaged, so its names are not shown; mend it or restore "
                "it from a backup."
            )
        except UserError as error:
            problem = error
        return cls(store=store, stem=stem, problem=problem)

    @classmethod
    def read_all(cls, store: Store, start: str = "") -> list[Self]:
        """Read every names file whose stem has this `start`, the newest first."""
        stems = (PurePosixPath(file).stem for file in store.names(kinds.NAMES.file(f"{start}*")))
        files = [cls.read(store, stem) for stem in stems if _STEM.fullmatch(stem)]
        return sorted(files, key=lambda file: -file._written)

    @property
    def method(self) -> str:
        """Return the name of the bank's method."""
        return self.stem.rsplit("-", 2)[0]

    @property
    def k(self) -> int:
        """Return the bank's K."""
        return int(self.stem.rsplit("-", 2)[1])

    def write(self) -> None:
        """Write the names. A damaged file is first set aside, since it may still be mended."""
        file = kinds.NAMES.file(self.stem)
        if isinstance(self.problem, Damaged):
            damaged = (self.store.root / file).read_bytes()
            self.store.write_bytes(f"{file}.damaged-{make_key(damaged.hex())}", damaged)
        elif self.problem:
            raise self.problem
        names = {
            owner: {str(concept + 1): name for concept, name in given.items() if name}
            for owner, given in self.names.items()
        }
        origin = {"variant": self.variant, "network": self.network, "targets": self.targets}
        self.store.write_json(file, {"names": names, **origin})

    @property
    def _written(self) -> int:
        return (self.store.root / kinds.NAMES.file(self.stem)).stat().st_mtime_ns
