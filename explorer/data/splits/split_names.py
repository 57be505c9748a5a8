"""Recognising train, validation and test in the names that people give them."""

import re
import unicodedata

_PARTS = {
    **dict.fromkeys(("train", "training", "trainval", "trn"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "tst", "eval", "evaluation", "holdout"), "test"),
}
# Words that say nothing about what a folder's images show.
_FILLER = r"(?:data)?sets?|data|images?|imgs?|photos?|pics|pictures|files|jpe?g|png|split|all"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")


def part_named(name: str) -> str:
    """The part of a split that a name such as "seg_train" or "Val2017" speaks of, or ""."""
    return next((_PARTS[word] for word in _words(name) if word in _PARTS), "")


def other_words(name: str) -> tuple[str, ...]:
    """What else it says: "seg" in "seg_train", and "bullet" in "bullet_train"."""
    return tuple(word for word in _words(name) if word not in _PARTS)


def is_filler(name: str) -> bool:
    """Whether it is a name such as "images", which is no class."""
    return bool(re.fullmatch(_FILLER, name.lower()))


def _words(name: str) -> list[str]:
    name = unicodedata.normalize("NFKC", name)
    words = (re.sub(f"(?:{_FILLER})$", "", word.lower()) for word in _WORD.findall(name))
    return [word for word in words if word]
