"""Finding the image that a table's cell names."""

import filecmp
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from explorer.data.decoding.photo_files import is_image_file
from explorer.data.labels.folders import list_files
from explorer.data.labels.listing import folded, is_image_name, name_within
from explorer.data.masks import find_masks
from explorer.data.splits.split_names import part_named

# Tables in such a folder speak of images in the folders beside it.
TABLE_FOLDER = re.compile(
    r"meta(data)?|anno(tations?)?|labels|lists?|splits?|eval|csvs?|tables|imagesets|main", re.I
)
_ABSOLUTE = re.compile(r"[/\\~]|\w+:[/\\]")


class ImageIndex:
    """The images below a root, by the ends of their paths. The root is walked only if need be."""

    def __init__(self, root: Path, names: Sequence[str] | None = None) -> None:
        self.root, self._names = root, names

    @cached_property
    def names(self) -> Sequence[str]:
        """Return the images' paths. A folder of tables that has none takes those beside it."""
        if self._names is not None:
            return self._names
        folders = takewhile(
            lambda f: TABLE_FOLDER.fullmatch(f.name), (self.root, *self.root.parents)
        )
        names: list[str] = []
        for level, top in enumerate((self.root, *(folder.parent for folder in folders))):
            names = ["../" * level + name for name in list_files(top, {})[0]]
            # An "annotations" folder may hold the masks, which are no reason to look no further.
            if names and not (TABLE_FOLDER.fullmatch(top.name) and all(map(_is_png, names))):
                break
        inside = f"../{self.root.name}/"
        return [name.removeprefix(inside) for name in names]

    @cached_property
    def masks(self) -> dict[str, bool]:
        """Return those of the images that are masks, each with whether that is certain."""
        return find_masks(self.root, self.names)

    def ending_in(self, written: str) -> list[str]:
        """Return the images whose path ends like this, in any case and with or without a suffix."""
        parts = _caseless(str(PurePosixPath(written.replace("\\", "/")))).split("/")
        found = self._by_ending.get("/".join(parts), [])
        # A path from another computer ends in one from here.
        for start in range(1, len(parts)):
            found = found or self._by_path.get("/".join(parts[start:]), [])
        return found

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.names:
            path = _caseless(re.sub(r"^(\.\./)+", "", name))
            for spelling in (path, path.rpartition(".")[0]):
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


class Finder:
    """A finder of the files that one table names: as they are typed, or else by an index."""

    def __init__(self, index: ImageIndex, table: Path) -> None:
        self._index, self.root = index, index.root
        self._table_part = part_named(table.stem)
        self._folder = table.parent if table.is_relative_to(self.root) else self.root

    def knows(self, written: str) -> bool:
        """Return whether this cell names any image."""
        return bool(written and self._matches(written))

    def candidates(self, written: str, label: str = "", split: str = "") -> list[str]:
        """Return the names that a cell may mean. Among namesakes, the row's folders decide."""
        if len(found := self._matches(written)) < 2:
            return found
        part, here = split or self._table_part or "train", name_within(self._folder, self.root)
        found = [name for name in found if name not in self._index.masks] or found
        found = [name for name in found if name.startswith(f"{here}/")] or found
        found = [name for name in found if part in map(part_named, _folders(name))] or found
        found = [name for name in found if folded(label) in map(folded, _folders(name))] or found
        first, *others = (self.root / name for name in found)
        same = all(filecmp.cmp(first, other, shallow=False) for other in others)
        return found[:1] if same else found

    def mask(self, written: str, photo: str) -> str:
        """Return the name of the mask that a cell names, or the cell if it names not just one."""
        found = [name for name in self._matches(written) if name != photo] if written else []
        if len(found) != 1 and written:
            found = [name for name in self._index.ending_in(written) if name in self._index.masks]
        return found[0] if len(found) == 1 else written

    def moved(self, written: Collection[str]) -> dict[str, str]:
        """Return the file for each foreign path whose file name is unique, there and here."""
        names = {each: _caseless(re.split(r"[/\\=]", each)[-1]) for each in written}
        counts = Counter(names.values())
        foreign = (each for each in written if _ABSOLUTE.match(each) and counts[names[each]] == 1)
        found = {
            each: self._index.ending_in(names[each]) for each in foreign if not self.knows(each)
        }
        return {each: files[0] for each, files in found.items() if len(files) == 1}

    def _matches(self, written: str) -> list[str]:
        path = written.replace("\\", "/")
        found = self._as_typed(path, (self._folder, self.root)) or self._index.ending_in(path)
        # A table is often kept a folder or two below where its paths start.
        return found or self._as_typed(path, self.root.parents[:2] if "/" in path else ())

    def _as_typed(self, path: str, folders: Sequence[Path]) -> list[str]:
        for file in (folder / path for folder in dict.fromkeys(folders)):
            # Path.is_file raises on a long name.
            if os.path.isfile(file) and (is_image_name(path) or is_image_file(file)):  # noqa: PTH113
                return [name_within(file, self.root)]
        return []


def _is_png(name: str) -> bool:
    return name.lower().endswith(".png")


def _folders(name: str) -> list[str]:
    return name.split("/")[:-1]


def _caseless(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
