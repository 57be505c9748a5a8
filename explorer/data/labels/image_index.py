"""Finding the image that a table's cell names."""

import filecmp
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath

from explorer.data.labels.folder_tree import walk
from explorer.data.labels.listing import folded, is_image_name
from explorer.data.splits.split_names import part_named

# Tables in such a folder speak of images in the folders beside it.
_TABLE_FOLDERS = ("meta", "metadata", "anno", "annotations", "labels", "lists", "splits", "eval")

_ABSOLUTE = re.compile(r"[/\\~]|\w+:[/\\]")


class Finder:
    """Finds a file as typed, or else by the end of its path, in any case and without its suffix."""

    def __init__(self, root: Path, table_name: str) -> None:
        self._root, self._table_part = root, part_named(table_name)

    def knows(self, written: str) -> bool:
        return bool(written and self.candidates(written))

    def candidates(self, written: str, label: str = "", split: str = "") -> list[str]:
        """Names relative to the table's folder. Among namesakes, the row's folders decide."""
        path = PurePosixPath(written.replace("\\", "/"))
        # Path.is_file raises on a long name.
        if is_image_name(path.name) and os.path.isfile(self._root / path):  # noqa: PTH113
            return [Path(os.path.relpath(self._root / path, self._root)).as_posix()]
        parts = _caseless(str(path)).split("/")
        found = self._by_ending.get("/".join(parts), [])
        # A path from another computer ends in one from here.
        for start in range(1, len(parts)):
            found = found or self._by_path.get("/".join(parts[start:]), [])
        if len(found) < 2:
            return found

        part = split or self._table_part or "train"
        found = [name for name in found if part in map(part_named, _folders(name))] or found
        found = [name for name in found if folded(label) in map(folded, _folders(name))] or found
        first, *others = (self._root / name for name in found)
        same = all(filecmp.cmp(first, other, shallow=False) for other in others)
        return found[:1] if same else found

    def moved(self, written: Collection[str]) -> dict[str, str]:
        """The file for each absolute path or address whose file name is unique, there and here."""
        names = {each: _caseless(re.split(r"[/\\=]", each)[-1]) for each in written}
        counts = Counter(names.values())
        foreign = (each for each in written if _ABSOLUTE.match(each) and counts[names[each]] == 1)
        found = {
            each: self._by_ending.get(names[each], []) for each in foreign if not self.knows(each)
        }
        return {each: files[0] for each, files in found.items() if len(files) == 1}

    @cached_property
    def _images(self) -> list[str]:
        tops = {"": self._root}
        if self._root.name.lower() in _TABLE_FOLDERS:
            tops["../"] = self._root.parent
        for prefix, top in tops.items():
            names = [
                prefix + "/".join((*parts, file))
                for parts, files in walk(top, {})
                for file in filter(is_image_name, files)
            ]
            if names:
                return names
        return []

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._images:
            for spelling in _spellings(name):
                found[spelling].append(name)
        return found

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for path, names in self._by_path.items():
            parts = path.split("/")
            for start in range(len(parts)):
                found["/".join(parts[start:])] += names
        return found


def _spellings(name: str) -> tuple[str, str]:
    """With and without its suffix."""
    path = _caseless(name.removeprefix("../"))
    return path, path.rpartition(".")[0]


def _folders(name: str) -> list[str]:
    return name.split("/")[:-1]


def _caseless(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
