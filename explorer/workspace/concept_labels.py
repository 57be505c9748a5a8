"""What a bank's concepts are called, and which colours they wear."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from explorer.arrays import Array
from explorer.concepts.colouring import assign_colours
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.storage.tasks import Result, Task
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.workspace import Workspace

MAX_NAME_LENGTH = 40


@dataclass(frozen=True)
class ConceptLabels:
    """Names and colours for the concepts that one class uses. Shared concepts share them."""

    workspace: Workspace
    method: Method
    k: int
    target: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", self.method.valid_k(self.k))

    def names(self) -> dict[int, str]:
        """The names that users gave, by concept."""
        stored = self._all_names().get(self._owner, {})
        return {int(number) - 1: name for number, name in stored.items()}

    def titles(self, concepts: Iterable[int], with_names: bool = True) -> list[str]:
        """Such as "Concept 2", or "2 · rotor" once it has a name."""
        names = self.names() if with_names else {}
        return [f"{c + 1} · {names[c]}" if c in names else f"Concept {c + 1}" for c in concepts]

    def rename(self, concept: int, name: str) -> None:
        """An empty name removes the one before."""
        name = " ".join(name.split())
        if len(name) > MAX_NAME_LENGTH:
            raise UserError(f"A name may have {MAX_NAME_LENGTH} characters; shorten it.")
        with self.workspace.store.holding(self._names_file):
            everything = self._all_names()
            names = everything.get(self._owner, {}) | {str(concept + 1): name}
            everything[self._owner] = {number: text for number, text in names.items() if text}
            self.workspace.store.write_json(self._names_file, {"names": everything})

    def colours(self) -> Array:
        """(K,) colour numbers. They are stored on first sight, and never change afterwards."""
        workspace, store = self.workspace, self.workspace.store
        default = self.method.valid_k(DEFAULT_K)
        if self.k != default and workspace.banks.has(self.method, default, [self.target]):
            # The default bank goes first, so that it looks the same in every workspace.
            ConceptLabels(workspace, self.method, default, self.target).colours()
        owner = "shared" if self.method.scope == "shared" else self.target
        folder = f"colours/{self.method.name}-{workspace.banks.key(self.method)}/{owner}"
        name, choose = f"{folder}/{self.k}.safetensors", partial(self._choose_colours, folder)
        return Task(store, name, "Colouring", 0, choose).arrays("colours")["colours"]

    def _choose_colours(self, folder: str) -> Result:
        self.workspace.store.discard_damaged(f"{folder}/*.safetensors")
        other_ks = self.workspace.store.names(f"{folder}/*.safetensors")
        bank = self.workspace.banks.get(self.method, self.k, [self.target])
        other_ks.sort(key=lambda name: abs(int(PurePosixPath(name).stem) - self.k))
        earlier = [self.workspace.store.read_arrays(name) for name in other_ks]
        vectors = bank.vectors[bank.set_of(self.target)]
        usage = bank.usage if bank.shared else bank.usage[[bank.row(self.target)]]
        colours = assign_colours(vectors, usage, [(e["vectors"], e["colours"]) for e in earlier])
        return {"vectors": vectors.astype(np.float16), "colours": colours}, {}

    @property
    def _owner(self) -> str:
        shared = self.method.scope == "shared"
        return "*" if shared else self.workspace.images.classes[self.target]

    @property
    def _names_file(self) -> str:
        return f"names/{self.workspace.banks.stem(self.method, self.k)}.json"

    def _all_names(self) -> dict[str, dict[str, str]]:
        store = self.workspace.store
        return store.read_json(self._names_file)["names"] if store.has(self._names_file) else {}
