"""What a table's cells say: a class, yes or no, a number, or nothing."""

import re
from collections.abc import Collection

from explorer.errors import UserError

ANSWERS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "+1", "true", "yes", "y", "t", "present"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "no", "n", "f", "absent"), 0.0),
    **dict.fromkeys(("-1", "-1.0", "-1,0", "−1", "−1.0"), 0.0),
}
MISSING = frozenset(("", "n/a", "#n/a", "na", "<na>", "nan", "null", "-", "–", "—", "?"))
NUMBER = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_UNCERTAIN = ("u", "uncertain", "unknown", "unsure", "none")
_COULD_BE_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2},\d{3}")


def missing_classes(cells: Collection[str]) -> set[str]:
    """The lower-case cells that mean no label. "-" is a class beside "+", and "na" beside "eu"."""
    others = [cell for cell in cells if cell not in MISSING]
    missing = set(MISSING)
    if any(not any(map(str.isalnum, cell)) for cell in others):
        missing -= {"-", "–", "—", "?"}
    if len(others) > 1 and all(len(cell) <= 2 and cell.isalpha() for cell in others):
        missing -= set() if set(others) <= {*ANSWERS, "m", "ok"} else {"na"}
    return missing


def attribute_meanings(cells: Collection[str]) -> dict[str, float | None]:
    """1, 0 or None for each lower-case answer, given all that the attributes' columns hold.

    −1 is absent beside 1 alone, as in CelebA, but uncertain beside 0 and 1, as in CheXpert.
    """
    meanings: dict[str, float | None] = {**ANSWERS, **dict.fromkeys((*MISSING, *_UNCERTAIN))}
    if "+" in cells:
        meanings |= {"+": 1.0, "-": 0.0, "−": 0.0}
    if any(cell in ANSWERS and cell.startswith("0") for cell in cells):
        meanings |= dict.fromkeys(filter(is_minus_one, ANSWERS))
    return meanings


def is_minus_one(cell: str) -> bool:
    return cell in ANSWERS and cell.startswith(("-", "−"))


def amount(cell: str, where: str) -> float | None:
    if cell.lower() in MISSING:
        return None
    if not NUMBER.fullmatch(cell) or _COULD_BE_THOUSANDS.fullmatch(cell):
        raise UserError(f"{where} has {cell!r}; write a plain number, such as 1234.5.")
    return as_number(cell)


def as_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))
