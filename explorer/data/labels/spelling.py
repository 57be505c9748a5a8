"""Which spellings are one label, and which are two."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from explorer.data.labels.listing import Entry

# A hyphen counts only between words, so that "-1" and "A-" keep their signs.
_SEPARATOR = re.compile(r"(?<=[^\W_])-(?=[^\W_])|\s+-\s+|(?<=[^\s_])[\s_]+(?=[^\s_])")


@lru_cache(maxsize=4096)  # It is asked of each photo, many times over.
def label_key(label: str) -> str:
    """Return one form for labels that differ only in letter case, separators or encoding.

    A lone letter keeps its case, since "a" and "A" are two classes of handwriting.
    """
    text = unicodedata.normalize("NFC", label).strip().replace("−", "-")
    if whole_number := re.fullmatch(r"(-?\d+)\.0", text):
        return whole_number[1]
    return text if len(text) == 1 else _SEPARATOR.sub(" ", text).lower()


def class_names(entries: Sequence[Entry]) -> list[str]:
    """Return the first spelling of each class, in alphabetical order."""
    spellings = {label_key(e.label): unicodedata.normalize("NFC", e.label) for e in entries[::-1]}
    return [spellings[each] for each in sorted(spellings, key=lambda k: (k.lower(), k)) if each]


def merged_spellings(entries: Iterable[Entry]) -> list[list[str]]:
    """Return the spellings of each class that has several."""
    spellings = defaultdict(list)
    for label in dict.fromkeys(unicodedata.normalize("NFC", entry.label) for entry in entries):
        spellings[label_key(label)].append(label)
    return [found for found in spellings.values() if len(found) > 1]


def some(items: Iterable[object], limit: int = 3) -> str:
    """Return the first few items as text, with how many more there are."""
    texts = list(map(str, items))
    shown = ", ".join(texts[:limit])
    return f"{shown} and {len(texts) - limit:,} more" if len(texts) > limit else shown
