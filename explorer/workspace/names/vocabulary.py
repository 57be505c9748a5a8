"""The phrases that names are proposed from: the model-written ones, and the user's own."""

import csv
from functools import cache
from typing import NamedTuple

from explorer.errors import UserError
from explorer.paths import ASSETS
from explorer.storage.store import Store

OWN_VOCABULARY = "vocabulary.txt"
MAX_NAME_LENGTH = 40
MAX_OWN_PHRASES = 5000


class Phrase(NamedTuple):
    """A possible name. Its `kind` is part, material, object, scene, artefact or a user's own."""

    text: str
    kind: str


@cache
def built_in_phrases() -> tuple[Phrase, ...]:
    """Read the vocabulary that comes with the package."""
    with (ASSETS / "names" / "vocabulary.csv").open(encoding="utf-8", newline="") as file:
        return tuple(Phrase(row["phrase"], row["kind"]) for row in csv.DictReader(file))


def own_phrases(store: Store) -> tuple[Phrase, ...]:
    """Read the user's vocabulary.txt, one phrase a line, without those that are known already."""
    if not store.has(OWN_VOCABULARY):
        return ()
    path = store.root / OWN_VOCABULARY
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read {path} ({error}); save it as UTF-8 text.") from error
    known = {phrase.text for phrase in built_in_phrases()}
    tidy = (" ".join(line.lower().split()) for line in lines)
    texts = [text for text in dict.fromkeys(tidy) if text and text not in known]
    if len(texts) > MAX_OWN_PHRASES:
        raise UserError(f"{path} has over {MAX_OWN_PHRASES:,} phrases; give fewer.")
    if long := [text for text in texts if len(text) > MAX_NAME_LENGTH or not text.isprintable()]:
        raise UserError(
            f"{path} has the line {long[0][:60]!r}; give one phrase a line, of at most "
            f"{MAX_NAME_LENGTH} characters, as UTF-8 text."
        )
    return tuple(Phrase(text, "own") for text in texts)
