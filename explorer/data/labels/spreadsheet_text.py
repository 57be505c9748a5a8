"""Marking text that a spreadsheet would run as a formula, and reading it back."""

_FORMULA = tuple("=+-@\t\r")


def as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA) else cell


def unmarked(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
