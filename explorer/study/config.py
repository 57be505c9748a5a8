"""A study's settings, and the TOML file that sets them.

Messages put a setting's name in backticks, so that the form can put its own label there.
"""

import json
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from explorer.errors import UserError

AT_TEST, LEARN_FIRST = "at-test", "learn-then-predict"
MAX_FILE_BYTES = 2**20
MOST_PAIRS = 20
_KINDS = {int: "a whole number", bool: "true or false", str: "text in quotes", tuple: "a list"}


def _setting(default: Any, about: str, allowed: range | tuple[Any, ...] | None = None) -> Any:
    return field(default=default, metadata={"about": about, "allowed": allowed})


@dataclass(frozen=True)
class Config:
    """A study's settings. Each field carries its explanation and its allowed values."""

    title: str = _setting("What did the model predict?", "Shown to participants.")
    arms: tuple[str, ...] = _setting(
        ("craft:5+no-totals", "none"),
        'Each participant sees one arm: "METHOD:K", "random:K" for random concepts, or "none" for '
        "no explanation. After METHOD:K may come +no-totals, +no-numbers, +contrast (one card that "
        "weighs two classes) and +names (the concepts' names). --arms overrides this.",
    )
    protocol: str = _setting(
        AT_TEST,
        f'"{AT_TEST}" shows explanations in every trial. "{LEARN_FIRST}" shows them only in '
        "practice, and tests only confusions that were practised.",
        (AT_TEST, LEARN_FIRST),
    )
    candidates: int = _setting(2, "Classes to choose from: 2 or 4.", (2, 4))
    practice_trials: int = _setting(3, "Trials with feedback.", range(51))
    test_trials: int = _setting(12, "Trials without feedback. Half are mistakes.", range(2, 201))
    attention_checks: int = _setting(2, "Extra trials that say what to choose.", range(11))
    class_pairs: int = _setting(
        3,
        f'Confusions to teach, in "{LEARN_FIRST}". If this and practice_trials are both left at '
        "3, they are raised until half the trials are mistakes.",
        range(1, MOST_PAIRS + 1),
    )
    allowed_failures: int = _setting(
        0,
        "Participants who fail more attention checks than this are left out of the analysis. It "
        "has no bearing on their payment.",
        range(11),
    )
    check_understanding: bool = _setting(
        True, "Ask about the instructions before the trials. Failing twice ends the study."
    )
    exclude_classes: tuple[str, ...] = _setting((), "Classes that are neither shown nor offered.")
    show_faces: bool = _setting(False, "Whether Caltech-101's photos of people may be shown.")
    swap_images: tuple[str, ...] = _setting(
        (),
        "Images to replace, in turn; `study simulate` lists them. If the new item is about other "
        "classes, its twin is replaced to match.",
    )
    seed: int = _setting(0, "Fixes the items, the arm order and each trial order.", range(2**31))
    consent: str = _setting(
        "You will see photos and say what you think an image classifier predicted for each. We "
        "record your answers, how long they take, and the ID in this page's address. Taking part "
        "is voluntary, and you can stop at any time by closing the page.",
        "Replace this with the text that your ethics board approved. It is shown as plain text.",
    )
    debrief: str = _setting(
        "This study tests whether explanations help people to anticipate what a model does. Many "
        "of the photos were chosen because the model gets them wrong; it is usually right.",
        "Shown after the last trial.",
    )
    completion_code: str = _setting("", "Empty draws a random one.")
    completion_url: str = _setting(
        "", "Linked at the end. Empty sends Prolific's participants back to Prolific with the code."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, allowed = getattr(self, setting.name), setting.metadata["allowed"]
            if type(value) is not type(setting.default):
                kind = _KINDS[type(setting.default)]
                raise UserError(f"`{setting.name}` is {value!r}; give {kind}.")
            if allowed and value not in allowed:
                choices = (
                    f"from {allowed[0]} to {allowed[-1]}"
                    if isinstance(allowed, range)
                    else " or ".join(map(json.dumps, allowed))
                )
                raise UserError(f"`{setting.name}` is {value!r}; choose {choices}.")
        if self.completion_url and not self.completion_url.startswith(("https://", "http://")):
            raise UserError("`completion_url` is not a web address; start it with https://.")
        if not self.consent.strip():
            raise UserError("`consent` is empty; give the text that participants agree to.")
        if self.protocol == LEARN_FIRST and not self.practice_trials:
            raise UserError("This `protocol` needs trials to learn from; raise `practice_trials`.")

    def check_for_new_study(self) -> None:
        """Refuse what a study that already exists may still hold."""
        if self.allowed_failures > self.attention_checks:
            raise UserError(
                f"`allowed_failures` is {self.allowed_failures}, but `attention_checks` is only "
                f"{self.attention_checks}; allow fewer."
            )
        if not self.title.strip():
            raise UserError("`title` is empty; give the heading that participants see.")

    def as_toml(self) -> str:
        """Return every setting as TOML, under a comment that explains it."""
        blocks = []
        for setting in fields(self):
            comment = textwrap.fill(
                setting.metadata["about"], 88, initial_indent="# ", subsequent_indent="# "
            )
            # JSON's strings, numbers and lists are TOML's too.
            value = json.dumps(getattr(self, setting.name), ensure_ascii=False)
            blocks.append(f"{comment}\n{setting.name} = {value}\n")
        return "\n".join(blocks)


def stored_config(values: Mapping[str, Any]) -> Config:
    """Return a frozen study's settings, from the values in its JSON file."""
    tuples = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    return Config(**{**values, **tuples})


def read_config(path: Path) -> Config:
    """Read settings from a user's TOML file, refusing unknown ones."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(
                f"{path} is over 1 MB, so it is not a study's settings; check the path."
            )
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML ({error}); mend that line.") from error

    known = [setting.name for setting in fields(Config)]
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in known:
            (nearest,) = get_close_matches(name, known, n=1, cutoff=0)
            raise UserError(f"{path} has an unknown setting {key!r}; the nearest is {nearest!r}.")
        if name in values:
            raise UserError(f"{path} sets {name} twice; remove one.")
        values[name] = value
    for name, value in values.items():
        if isinstance(getattr(Config, name), tuple) and isinstance(value, str | list):
            parts = value.split(",") if isinstance(value, str) else map(str, value)
            values[name] = tuple(part.strip() for part in parts if part.strip())
    if isinstance(values.get("protocol"), str):
        values["protocol"] = values["protocol"].strip().lower()
    return Config(**values)
