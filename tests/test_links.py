"""Every relative link of the manual leads to a file, and to a heading in it."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """The names that GitHub gives to a page's headings. It numbers those that repeat."""
    seen = Counter()
    for before, line in zip(tokens(page), tokens(page)[1:], strict=False):
        if before.type == "heading_open":
            words = "".join(part.content for part in line.children)
            name = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def relative_links(page):
    """Each link and picture that stays in the repository, with the file and anchor it names."""
    for part in (part for token in tokens(page) for part in token.children or ()):
        link = part.attrs.get("href") or part.attrs.get("src")
        if link and not (address := urlsplit(link)).scheme:
            target = (page.parent / unquote(address.path)).resolve() if address.path else page
            yield link, target, unquote(address.fragment)


def broken_links(page):
    return [
        link
        for link, target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_heading_or_picture_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `build`, again\n# Twice\n# Twice\n\n    # Code\n")
    (page := tmp_path / "page.md").write_text(
        "# Here\n[a](#here) [b](other.md#the-build-again) [c](other.md#twice-1) `[d](code.md)`\n"
        "[e](https://example.org/#any) [f](gone.md) ![g](gone.webp) [h\nwrapped](#there)\n\n"
        "| Table |\n|---|\n| [i](other.md#code) |\n"
    )
    assert broken_links(page) == ["gone.md", "gone.webp", "#there", "other.md#code"]
