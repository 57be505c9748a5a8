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
_VERSION = r"raw|originals?|resized|small|medium|large|full|aug|augmented|rgb"
_SPLIT_WORD = re.compile(r"splits?|partitions?|folds?|setid")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")


def part_named(name: str) -> str:
    """Return the part of a split that a name such as "seg_train" or "Val2017" speaks of, or ""."""
    return next((_PARTS[word] for word in _words(name) if word in _PARTS), "")


def part_listed_in(name: str) -> str:
    """Return the part that a list of this name holds, or "" for "train_test_split" and the like."""
    parts = {_PARTS[word] for word in _words(name) if word in _PARTS}
    if "partition" in words_of(name) or ("test" in parts and len(parts) > 1):
        return ""
    return min(parts, default="")


def speaks_of_split(name: str) -> bool:
    """Return whether a file's name speaks of the split, or of one of its parts."""
    return bool(part_named(name)) or any(map(_SPLIT_WORD.fullmatch, words_of(name)))


def other_words(name: str) -> tuple[str, ...]:
    """Return what else a name says: "seg" in "seg_train", and "bullet" in "bullet_train"."""
    return tuple(word for word in _words(name) if word not in _PARTS)


def is_filler(name: str) -> bool:
    """Return whether it is a name such as "images" or "JPEGImages", which is no class."""
    return bool(re.fullmatch(rf"(?:{_FILLER}|{_VERSION}|[\s_-])+", name.lower()))


def words_of(name: str) -> list[str]:
    """Return a name's words in lower case: "gt" and "fine" for "gtFine_01"."""
    return [word.lower() for word in _WORD.findall(unicodedata.normalize("NFKC", name))]


def _words(name: str) -> list[str]:
    words = (re.sub(f"(?:{_FILLER})$", "", word) for word in words_of(name))
    return [word for word in words if word]
