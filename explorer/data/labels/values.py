"""What a table's cells say, and keeping a spreadsheet from running them as formulas."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from explorer.errors import UserError

ANSWERS = {
    **dict.fromkeys(("1", "true", "yes", "y", "t", "present"), 1.0),
    **dict.fromkeys(("0", "-1", "false", "no", "n", "f", "absent"), 0.0),
}
MISSING = frozenset(("", "n/a", "#n/a", "na", "<na>", "nan", "null", "-", "–", "—", "?"))
NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_UNCERTAIN = ("u", "uncertain", "unknown", "unsure", "none")
_COULD_BE_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2},\d{3}")
_FORMULA = tuple("=+-@\t\r")


@lru_cache(maxsize=1024)
def plain(cell: str) -> str:
    """Return a cell in lower case, with 0, 1 and -1 written one way."""
    cell = unicodedata.normalize("NFKC", cell).lower()
    if NUMBER.fullmatch(cell) and as_number(cell) in (0, 1, -1):
        return str(int(as_number(cell)))
    return cell


def missing_classes(cells: Collection[str]) -> set[str]:
    """Return the cells that mean no label. "-" is a class beside "+", and "na" beside "eu"."""
    others = [cell for cell in cells if cell not in MISSING]
    missing = set(MISSING)
    if any(not any(map(str.isalnum, cell)) for cell in others):
        missing -= {"-", "–", "—", "?"}
    if len(others) > 1 and all(len(cell) == 2 and cell.isalpha() for cell in others):
        missing.remove("na")
    return missing


def attribute_meanings(cells: Collection[str]) -> dict[str, float | None]:
    """Return 1, 0 or None for each plain answer, given all that the attributes' columns hold.

    −1 is absent beside 1 alone, as in CelebA, but uncertain beside 0 and 1, as in CheXpert.
    """
    meanings: dict[str, float | None] = {**ANSWERS, **dict.fromkeys((*MISSING, *_UNCERTAIN))}
    if "+" in cells:
        meanings |= {"+": 1.0, "-": 0.0, "−": 0.0}
    if "0" in cells:
        meanings["-1"] = None
    return meanings


def amount(cell: str, where: str) -> float | None:
    """Return the number in a cell, or None if it is unknown. An error says `where` it is."""
    if plain(cell) in MISSING:
        return None
    if not NUMBER.fullmatch(cell) or _COULD_BE_THOUSANDS.fullmatch(cell):
        raise UserError(f"{where} has {cell!r}; write a plain number, such as 1234.5.")
    return as_number(cell)


def as_number(cell: str) -> float:
    """Return the number in a cell that matches `NUMBER`."""
    return float(cell.replace(",", ".").replace("−", "-"))


def as_text(cell: str) -> str:
    """Return the cell, with a quote before it if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA) else cell


def unmarked(cell: str) -> str:
    """Return the cell without the quote that `as_text` put before it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
