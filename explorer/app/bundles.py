"""The pages' style sheets and script modules, each joined into one text."""

import re
from functools import cache

from explorer.paths import ASSETS

_SHEETS = ("cards", "pages", "atlas", "layers")
# Each comes after those that it imports.
_MODULES = ("events", "history", "morph", "charts", "zoom", "shelf", "view")


@cache
def style_sheet(frame: str) -> str:
    """For the frame "app" or "site"."""
    names = (frame, *_SHEETS)
    return "".join((ASSETS / "theme" / f"{name}.css").read_text("utf-8") for name in names)


@cache
def script(frame: str) -> str:
    """Neither a Streamlit component nor a page on a disk can import the files beside it."""
    names = (*_MODULES, frame)
    joined = "".join((ASSETS / "script" / f"{name}.js").read_text("utf-8") for name in names)
    return re.sub(r"^import .*;$", "", joined, flags=re.MULTILINE)
