"""The pages' style sheets, and their script as `npm run bundle` has joined it."""

from functools import cache

from explorer.paths import ASSETS, PAGES_FOLDER


@cache
def style_sheet(frame: str) -> str:
    """Return the styles of the frame "app" or "site", followed by those of each page."""
    shared = (ASSETS / "theme" / f"{name}.css" for name in (frame, "cards", "pages"))
    sheets = (*shared, *sorted(PAGES_FOLDER.glob("*/style.css")))
    return "".join(sheet.read_text("utf-8") for sheet in sheets)


@cache
def script(frame: str) -> str:
    """Return the JavaScript of the frame "app" or "site".

    It is one file, since neither a Streamlit component nor a page on a disk can import others.
    """
    return (ASSETS / "bundles" / f"{frame}.js").read_text("utf-8")
