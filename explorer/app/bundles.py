"""The pages' style sheets, and their script as `npm run bundle` has joined it."""

from functools import cache

from explorer.paths import ASSETS

_SHEETS = ("cards", "pages", "atlas", "mistakes", "layers")


@cache
def style_sheet(frame: str) -> str:
    """For the frame "app" or "site"."""
    names = (frame, *_SHEETS)
    return "".join((ASSETS / "theme" / f"{name}.css").read_text("utf-8") for name in names)


@cache
def script(frame: str) -> str:
    """One file, since neither a Streamlit component nor a page on a disk can import others."""
    return (ASSETS / "bundles" / f"{frame}.js").read_text("utf-8")
