"""A folder of the app's own fragments, which works from any static host or from a disk."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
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
from explorer.cards.pictures import (
    LARGE_SIZE,
    Kept,
    Picture,
    named_picture,
    picture_bytes,
    picture_name,
)
from explorer.errors import UserError
from explorer.storage.progress import Track
from explorer.workspace.workspace import Workspace

FORMAT = 1
_RECORD = "surf-site.json"
_PAGES = {name: page for name, page in all_pages().items() if page.site_file}
_SOURCE = re.compile(r'src="((?:picture:|data:image/jpeg;)[^"]+)"')
_PICTURE_THREADS = 2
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
    context = PageContext(workspace=workspace, picture_url=_placeholder, excerpt=excerpt)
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
            site = {
                "parameters": page_named(page).parameters,
                "plotly": "plotly.js",
                "files": _add_views(files, context, page),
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
            path = folder / name
            if not _NAMED_BY_CONTENT.fullmatch(path.name):
                write_file(path, data)
            elif not (path.is_file() and path.read_bytes() == data):
                # There are thousands, and no earlier page needs this one, so it is not flushed.
                path.write_bytes(data)
        for path in (*folder.glob("pictures/*"), *folder.glob("views/*")):
            stale = path.relative_to(folder).as_posix() not in files
            if stale and _NAMED_BY_CONTENT.fullmatch(path.name):
                path.unlink()
    except OSError as error:
        raise UserError(
            f"Cannot write {folder} ({error.strerror}); choose another place."
        ) from error


def _placeholder(picture: Picture) -> str:
    """Stands for a picture until its file is made. A site holds no large ones."""
    is_large = isinstance(picture, Kept) or picture.size == LARGE_SIZE
    return "" if is_large else f"picture:{picture_name(picture)}"


def _add_views(files: dict[str, bytes], context: PageContext, page: str) -> dict[str, str]:
    """Adds a page's fragments and pictures to `files`, and returns each query string's path."""
    pictures, count = context.pictures(), len(context.workspace.images.names)

    def add_picture(source: str) -> str:
        if name := source.partition("picture:")[2]:
            jpeg = picture_bytes(pictures, named_picture(name, count))
        else:
            jpeg = base64.b64decode(source.partition(",")[2])
        return _add_file(files, "pictures", "jpeg", jpeg)

    views: dict[str, str] = {}
    paths: dict[str, Future[str]] = {}
    # Pillow lets other threads run, so pictures are made while the next views are drawn.
    with ThreadPoolExecutor(_PICTURE_THREADS) as pool:
        for query, html in reachable_views(context, page):
            views[query] = html
            for source in _SOURCE.findall(html):
                if source not in paths:
                    paths[source] = pool.submit(add_picture, source)
    for query, html in views.items():
        fragment = json.dumps(_SOURCE.sub(lambda found: f'src="{paths[found[1]].result()}"', html))
        views[query] = _add_file(files, "views", "js", f"surfFragment({fragment});".encode())
    return views


def _add_file(files: dict[str, bytes], folder: str, suffix: str, data: bytes) -> str:
    """Named by its content, so that it is kept once and its name gives no answer away."""
    name = f"{folder}/{hashlib.sha256(data).hexdigest()[:16]}.{suffix}"
    files[name] = data
    return name
