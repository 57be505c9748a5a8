"""A folder of the app's own fragments, which works from any static host or from a disk."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from markupsafe import Markup

from explorer.api.arguments import write_file
from explorer.app.bundles import script, style_sheet
from explorer.app.exports.scores import scores_section
from explorer.app.exports.site_contents import reachable_views
from explorer.app.fragments.charts import plotly_script
from explorer.app.fragments.context import Excerpt, PageContext
from explorer.app.fragments.markup import render
from explorer.app.fragments.page_record import all_pages, page_named
from explorer.benchmark.comparison import Comparison
from explorer.benchmark.provenance import SURF_CREDIT, photo_credit
from explorer.errors import UserError
from explorer.storage.progress import Track
from explorer.workspace.workspace import Workspace

FORMAT = 1
_RECORD = "surf-site.json"
_PAGES = {name: page for name, page in all_pages().items() if page.site_file}
_EMBEDDED = re.compile(r"data:image/(jpeg|png);base64,([A-Za-z0-9+/=]+)")
_NAMED_BY_CONTENT = re.compile(r"[0-9a-f]{16}\.(jpeg|png|js)")


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier site, or what is left of one."""
    is_site = (folder / _RECORD).is_file()
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    if folder.is_file() or (not is_site and any(files)):
        raise UserError(f"{folder} holds other files; choose a new or empty folder.")


def site_files(
    workspace: Workspace, excerpt: Excerpt, comparison: Comparison, track: Track
) -> dict[str, bytes]:
    """Draw every page of a static site, and return all its files by their path within it."""
    context = PageContext(workspace=workspace, excerpt=excerpt)
    files = {
        _RECORD: json.dumps({"format": FORMAT}).encode(),
        "site.css": style_sheet("site").encode(),
        "site.js": script("site").encode(),
        "plotly.js": plotly_script().read_bytes(),
    }
    for page in track(list(_PAGES), "Drawing the pages"):
        body, site = Markup(), {}
        # The benchmark has too many views to write out, so its scores stand there as in a report.
        if page != "benchmark":
            views = {
                query: _add_view(files, html) for query, html in reachable_views(context, page)
            }
            site = {
                "parameters": page_named(page).parameters,
                "plotly": "plotly.js",
                "files": views,
            }
        else:
            body = scores_section(workspace, comparison)
        files[_PAGES[page].site_file] = render(
            "site_page",
            title=_PAGES[page].title,
            style="",
            menu={each.site_file: each.title for each in _PAGES.values()},
            credits=[photo_credit(workspace), SURF_CREDIT],
            body=body,
            site=site,
        ).encode()
    return files


def write_site(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write a site's files into a folder, over any earlier site.

    That site's pictures and views are deleted, and whatever else is there is left.
    """
    check_folder(folder)
    try:
        for part in ("pictures", "views"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        # The record goes first, so that an interrupted site is known for one.
        write_file(folder / _RECORD, files[_RECORD])
        for name, data in files.items():
            write_file(folder / name, data)
        for path in (*folder.glob("pictures/*"), *folder.glob("views/*")):
            stale = path.relative_to(folder).as_posix() not in files
            if stale and _NAMED_BY_CONTENT.fullmatch(path.name):
                path.unlink()
    except OSError as error:
        raise UserError(
            f"Cannot write {folder} ({error.strerror}); choose another place."
        ) from error


def _add_view(files: dict[str, bytes], html: str) -> str:
    """Adds a fragment and its pictures to `files`, and returns its path."""

    def picture(match: re.Match[str]) -> str:
        return _add_file(files, "pictures", match[1], base64.b64decode(match[2]))

    fragment = json.dumps(_EMBEDDED.sub(picture, html))
    return _add_file(files, "views", "js", f"surfFragment({fragment});".encode())


def _add_file(files: dict[str, bytes], folder: str, suffix: str, data: bytes) -> str:
    """Named by its content, so that it is kept once and its name gives no answer away."""
    name = f"{folder}/{hashlib.sha256(data).hexdigest()[:16]}.{suffix}"
    files[name] = data
    return name
