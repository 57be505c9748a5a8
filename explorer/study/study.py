"""A frozen study: everything that serving and analysing it need, in one folder."""

import hashlib
import hmac
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from explorer import __version__
from explorer.errors import UserError
from explorer.storage.store import Store
from explorer.study.config import Config, stored_config

STUDY_FILE = "study.json"
NO_EXPLANATION = "none"
FORMAT = 3

Phase: TypeAlias = Literal["practice", "test", "attention"]


@dataclass(frozen=True)
class Arm:
    """One condition of a study.

    Attributes:
        surf: The mean of each metric at creation. The arm without explanations has none.
        options: How its cards are drawn; see `arms.OPTIONS`.
        example: The hash of the card that its tour explains, if it has one.
        tour: The heading and caption of each of that tour's stops.
    """

    name: str
    title: str
    method: str
    k: int | None
    surf: Mapping[str, float] | None
    options: Sequence[str] = ()
    example: str = ""
    tour: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Item:
    """One image, the same in every arm. Classes are folder names.

    Attributes:
        candidates: In the order shown.
        answer: The model's prediction or, in an attention check, the class to choose.
        photo, cards: Hashes of the stimuli. `cards` is by arm, and lacks arms that see none.
        surf: This image's SURF-EMD and SURF-MAE, by arm.
        card_rules: By arm, the class that each simple rule for reading its cards would choose.
    """

    phase: Phase
    image: str
    candidates: Sequence[str]
    answer: str
    model_prediction: str
    true_label: str
    surrogate_predictions: Mapping[str, str]
    photo: str
    cards: Mapping[str, str]
    surf: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    card_rules: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def is_mistake(self) -> bool:
        """Return whether the model's prediction differs from the true label."""
        return self.model_prediction != self.true_label


@dataclass(frozen=True)
class Study:
    """A frozen study, with its settings, arms and items.

    `origin` records the data and the model, and `secret` keys the participants' pseudonyms.
    """

    folder: Path
    config: Config
    arms: Sequence[Arm]
    items: Sequence[Item]
    titles: Mapping[str, str]
    style: str
    origin: Mapping[str, str]
    warnings: Sequence[str]
    secret: str

    def write(self) -> None:
        """Write the study's JSON file into its folder."""
        content = {name: value for name, value in asdict(self).items() if name != "folder"}
        versions = {"format": FORMAT, "package_version": __version__}
        Store(self.folder).write_json(STUDY_FILE, versions | content)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read the study in this folder, of any released format."""
        if not os.path.isfile(path := folder / STUDY_FILE):  # noqa: PTH113 (any name, however long)
            raise UserError(
                f"There is no study in {folder}; check the path, or make one with "
                "`surf-explorer study create`."
            )
        try:
            content = json.loads(path.read_bytes())
            if (version := content.pop("format")) > FORMAT:
                raise UserError(f"{path} was written by a newer SURF Explorer; upgrade to open it.")
            del content["package_version"]
            if version == 1:
                content = _from_format_1(content)
            if version <= 2:
                content = _from_format_2(content)
            content["config"] = stored_config(content["config"])
            content["arms"] = [Arm(**arm) for arm in content["arms"]]
            content["items"] = [Item(**item) for item in content["items"]]
            return cls(folder, **content)
        except OSError as error:
            raise UserError(f"Cannot read {path} ({error.strerror}); check its owner.") from error
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged; restore it from a backup.") from error

    def arm(self, name: str) -> Arm:
        """Return the arm with this name."""
        return next(arm for arm in self.arms if arm.name == name)

    def stimuli(self) -> dict[str, str]:
        """Return every stimulus by its hash, each checked against it."""
        shown = {digest for item in self.items for digest in (item.photo, *item.cards.values())}
        shown |= {arm.example for arm in self.arms if arm.example}
        found = {}
        for digest in (self.style, *shown):
            path = stimulus_path(self.folder, digest)
            data = path.read_bytes() if path.is_file() else b""
            if hashlib.sha256(data).hexdigest() != digest:
                raise UserError(f"{path} is missing or has been changed; restore it from a backup.")
            found[digest] = data.decode()
        return found

    def pseudonym(self, identity: str) -> str:
        """Return the name that stands for this ID in exports."""
        return "p" + hmac.new(self.secret.encode(), identity.encode(), "sha256").hexdigest()[:10]


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """The same study in format 2. Its frozen file is never rewritten."""
    return content | {
        "config": {"check_understanding": False, "show_faces": True} | content["config"]
    }


def _from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    """The same study in format 3, with the words that its participants have always been shown."""

    def tour(options: Sequence[str]) -> list[list[str]]:
        bars = "A concept's bar points right if it speaks for this class, and left if against."
        if "contrast" in options:
            bars = (
                "A concept's bar points right if it favours the first class in the card's title, "
                "and left if it favours the second."
            )
        bars += " Longer is stronger. The bias is a fixed amount, whatever the photo."
        if not {"no-totals", "no-numbers"} & set(options):
            bars += " The last bar adds them all up."
        return [
            ["Where", "Each coloured region is a concept: something that the model responds to."],
            ["What", "The small pictures in the same colour show that concept in other photos."],
            ["How much", bars],
        ]

    arms = [arm | {"tour": tour(arm.get("options", ()))} for arm in content["arms"]]
    return content | {"arms": arms}


def stimulus_path(folder: Path, digest: str) -> Path:
    """Return where a study keeps the stimulus with this hash."""
    return folder / "stimuli" / f"{digest}.txt"


def freeze_stimulus(folder: Path, text: str) -> str:
    """Store some HTML or CSS under its hash, and return that."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    path = stimulus_path(folder, digest)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return digest
