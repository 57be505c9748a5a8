"""The tables, lists and annotations that lie among a set's photos: each is used, or named."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from explorer.data.labels.columns import class_titles_among, has_columns
from explorer.data.labels.finder import ImageIndex
from explorer.data.labels.listing import Entry, Listing, Reading
from explorer.data.labels.photo_table import our_columns
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.table_files import other_kind
from explorer.data.labels.table_labels import Sheet, list_sheet, read_sheets
from explorer.data.labels.values import MISSING, plain
from explorer.data.splits.split_names import speaks_of_split, words_of
from explorer.errors import UserError
from explorer.option_names import option

_TABLES = (".csv", ".tsv", ".txt", ".lst", ".list", ".tab", ".jsonl", ".xlsx", ".parquet")
_OTHER_TEXTS = (".json", ".xml", ".yaml", ".yml")
_UNOPENED = (".mat", ".npy", ".npz", ".pkl", ".pickle", ".xls", ".ods", ".xlsx", ".parquet")
_LABEL_WORD = re.compile(r"label|anno|truth|instances|meta", re.I)
_BYTES_SEARCHED = 4 * 2**20
_WORD = re.compile(r"""[^\s"',;|<>\[\]{}=]+""")
_SPLIT_KEY = re.compile(r"\b(split|train|test|val|valid|validation)\b", re.I)


class Unread(NamedTuple):
    """A file that speaks of the photos but could not be used, and what it may hold."""

    name: str
    cause: str
    may_label: bool
    may_split: bool
    photos: frozenset[str] = frozenset()


class LabelFiles(NamedTuple):
    """The `sheets` that name the photos, and the `unread` files that seem to."""

    sheets: list[Sheet]
    unread: list[Unread]


def examine(files: Sequence[str], index: ImageIndex, skipped: dict[str, str]) -> LabelFiles:
    """Return those of these files that speak of the index's images. The rest go into `skipped`."""
    found, sidecars = LabelFiles([], []), []
    count = len(index.names) - len(index.masks)
    for name in files:
        path = index.root / name
        suffix, kind = path.suffix.lower(), other_kind(name)
        skipped[name] = f"It is {kind}." if kind else "It is not a kind of image that is read."
        if suffix not in (*_TABLES, *_OTHER_TEXTS, *_UNOPENED):
            continue
        if "submission" in words_of(path.stem):
            skipped[name] = "It is a sample of a competition's answers, and holds no labels."
        elif index.ending_in(path.stem) and not (
            path.stem.isalpha() and speaks_of_split(path.stem)
        ):
            skipped[name] = "It annotates one photo, and such files are not read."
            sidecars.append(name)
        else:
            _examine_file(name, index, count, found, skipped)
    if 5 * len(sidecars) >= max(count, 1):
        cause = f"and {len(sidecars) - 1:,} more files each annotate one photo, and are not read"
        found.unread.insert(0, Unread(sidecars[0], cause, True, False))
    return found


def check_unread(files: LabelFiles, listing: Listing, lacks_labels: bool, remedy: str) -> None:
    """Stop if a file that could not be used may hold the labels or the split that are lacking."""
    lacks_split = len({entry.split or "train" for entry in listing.entries}) < 2
    labelled = {entry.name for entry in listing.entries if entry.label or entry.values}
    for file in files.unread:
        if file.may_label and (lacks_labels or (file.photos and not file.photos & labelled)):
            raise UserError(f"{file.name} {file.cause}, yet may hold the labels; {remedy}.")
        if file.may_split and lacks_split:
            raise UserError(f"{file.name} {file.cause}, yet may hold the split; {remedy}.")
    if files.unread:
        listing.notes.append(
            f"Not read, though about these photos: {some(f.name for f in files.unread)}."
        )


def list_labelling_sheets(sheets: Sequence[Sheet], reading: Reading) -> dict[Sheet, Listing]:
    """Return each sheet's listing, with labels from those that most evidently hold them."""
    labelled, problems = {}, []
    asked = [sheet for sheet in sheets if has_columns(sheet.table, reading.columns)]
    for sheet in asked or sheets:
        try:
            if _has_labels(found := list_sheet(sheet, reading)):
                labelled[sheet] = found
        except UserError as error:
            problems.append((sheet, error))
    evident = {sheet: found for sheet, found in labelled.items() if found.has_evident_labels}
    for sheet, problem in problems:
        # A table of other facts may be unclear, but not one that is shaped like the labels' own.
        is_alike = any(sheet.table.header == other.table.header for other in labelled)
        if not evident or is_alike or reading.columns or class_titles_among(sheet.table.header):
            raise problem
    chosen = evident or labelled
    return {s: chosen.get(s) or list_sheet(s, reading, with_labels=False) for s in sheets}


def joined_labels(root: Path, listings: Mapping[Sheet, Listing]) -> Listing:
    """Return one listing of the photos that any of these label. They must not disagree."""
    parts = {sheet: found for sheet, found in listings.items() if _has_labels(found)}
    if len({found.task for found in parts.values()}) > 1:
        raise UserError(
            f"The tables {some(sheet.name for sheet in parts)} hold different kinds of label; give "
            f"one of them as {option('--data')}."
        )
    whole = Listing(root, task=next((found.task for found in parts.values()), "classes"))
    whole.outputs = list(dict.fromkeys(name for found in parts.values() for name in found.outputs))
    first: dict[str, tuple[Sheet, Entry]] = {}
    for sheet, found in parts.items():
        for entry in found.entries:
            given = dict(zip(found.outputs, entry.values, strict=True))
            values = tuple(given.get(o, 0.0 if found.from_tags else None) for o in whole.outputs)
            source, known = first.setdefault(
                entry.name, (sheet, Entry(entry.name, entry.label, values))
            )
            if (label_key(known.label), known.values) != (label_key(entry.label), values):
                raise UserError(
                    f"{source.name} and {sheet.name} label {entry.name} differently; give only the "
                    f"right table as {option('--data')}."
                )
    whole.entries = [entry for _, entry in first.values()]
    return whole


def add_details(listing: Listing, listings: Mapping[Sheet, Listing], remedy: str) -> None:
    """Give the entries the split, masks and other columns that these sheets have for them."""
    names = {entry.name for entry in listing.entries}
    rows: dict[str, list[Entry]] = defaultdict(list)
    for sheet, found in listings.items():
        listing.notes += [note for note in found.notes if note not in listing.notes]
        listing.skipped.pop(sheet.name, None)
        listing.skipped |= {f"{sheet.name}, {what}": why for what, why in found.skipped.items()}
        for entry in found.entries:
            rows[entry.name].append(entry)
            if entry.name not in names and not os.path.exists(listing.root / entry.name):  # noqa: PTH110
                listing.skipped[entry.name] = f"It is named in {sheet.name}, but is not there."
    parts = _listed_parts(listings, names, remedy)
    listed = set(parts.values())
    is_split_by_folders = len({entry.split for entry in listing.entries} - {""}) > 1
    entries = []
    for entry in listing.entries:
        columns = {t: cell for row in rows[entry.name][::-1] for t, cell in row.columns.items()}
        mask = next((row.mask for row in rows[entry.name] if row.mask), entry.mask)
        split = parts.get(entry.name, "")
        # A "train.csv" may well list the photos of every folder.
        split = split if split not in ("", "train") or not entry.split else entry.split
        if not split and "train" in listed and len(listed) > 1 and not is_split_by_folders:
            listing.skipped[entry.name] = "It is in none of the split's lists."
        else:
            entries.append(
                replace(entry, split=split, mask=mask, columns=columns | dict(entry.columns))
            )
    if listed == {"train"} and (rest := [e.name for e in entries if not e.split]):
        source = next(sheet.name for sheet in listings if sheet.part or _has_split(listings[sheet]))
        raise UserError(
            f"{source} lists photos to train on, and nothing says what {some(rest)} are for; "
            f"{remedy}."
        )
    listing.entries = entries
    lists = [s.name for s, found in listings.items() if s.part and not _has_split(found)]
    if lists and listed - {"train"} and not is_split_by_folders:
        listing.notes.append(f"The split is that of {some(lists, 4)}.")


def with_classes_from_columns(entries: Sequence[Entry], sources: str) -> list[Entry]:
    """Return the entries, with a class from the tables for those that are in no class's folder.

    A column that contradicts the folders is refused.
    """
    classes = {label_key(entry.label): entry.label for entry in entries if entry.label}
    titles = list(dict.fromkeys(title for entry in entries for title in entry.columns))
    usual = class_titles_among(titles)
    meanings: dict[str, dict[str, str]] = {}
    spelt_out = []
    for title in dict.fromkeys([*usual, *titles]):
        cells = [(entry, entry.columns.get(title, "")) for entry in entries]
        cells = [(entry, label_key(cell)) for entry, cell in cells if plain(cell) not in MISSING]
        pairs = {(label_key(entry.label), cell): entry for entry, cell in cells if entry.label}
        folders, values = (len({pair[side] for pair in pairs}) for side in (0, 1))
        if folders == values == len(pairs) > 1:
            meanings[title] = {cell: classes[folder] for folder, cell in pairs}
            continue
        if all(cell in classes for entry, cell in cells if not entry.label):
            spelt_out.append(title)
        # Broader or finer classes agree with the folders; crossing ones do not.
        crossing = [e for (folder, cell), e in pairs.items() if cell != folder and cell in classes]
        if title in usual and (crossing or len(pairs) > max(folders, values)):
            example = [*crossing, *pairs.values()][0]
            raise UserError(
                f"The column {title!r} of {sources} labels photos such as {example.name} "
                f"differently from their folders; use it with {option(f'--columns {title}')}, or "
                f"the folders with {option('--labels folders')}."
            )
    meanings = meanings or dict.fromkeys(spelt_out[:1], classes)

    def completed(entry: Entry) -> Entry:
        found = (meanings[t].get(label_key(entry.columns.get(t, "")), "") for t in meanings)
        kept = {t: c for t, c in entry.columns.items() if not re.fullmatch(r"column \d+", t)}
        return replace(entry, label=entry.label or next(filter(None, found), ""), columns=kept)

    return list(map(completed, entries))


def _examine_file(
    name: str, index: ImageIndex, count: int, found: LabelFiles, skipped: dict[str, str]
) -> None:
    path, cause = index.root / name, "names the photos in a way that is not read"
    suffix, is_of_split = path.suffix.lower(), speaks_of_split(path.stem)
    if suffix in _TABLES:
        others: dict[str, str] = {}
        try:
            sheets = read_sheets(path, index, name, others)
        except UserError as error:
            sheets, problem = [], str(error).partition(";")[0].replace(str(path), "it")
            cause = (
                cause
                if re.search("^No column|is empty$", problem)
                else f"cannot be used ({problem})"
            )
        if any(our_columns(sheet.table) for sheet in sheets):
            skipped[name] = f"It is a table of ours; give it as {option('--data')} to use it."
            return
        if sheets := [sheet for sheet in sheets if _is_about(sheet, index, count)]:
            found.sheets.extend(sheets)
            del skipped[name]
            skipped |= others
            return
        if suffix in _UNOPENED and not cause.startswith("cannot"):
            return
    may_label = bool(_LABEL_WORD.search(name))
    if suffix in _UNOPENED:
        if may_label or is_of_split:
            found.unread.append(Unread(name, "is of a kind that is not read", True, is_of_split))
        return
    try:
        with path.open("rb") as file:
            # Dropping zero bytes lets names be found in UTF-16 too.
            text = file.read(_BYTES_SEARCHED).replace(b"\0", b"").decode(errors="ignore")
    except OSError as error:
        skipped[name] = f"It cannot be read ({error.strerror})."
        return
    words = (word for word in set(_WORD.findall(text)) if not word.isdecimal())
    photos = frozenset(each for word in words for each in index.ending_in(word)[:1])
    is_cut = len(text) > _BYTES_SEARCHED // 2
    if photos and (is_of_split or is_cut or may_label or 5 * (len(photos) - 1) >= count):
        may_split = is_of_split or bool(_SPLIT_KEY.search(text))
        found.unread.append(Unread(name, cause, True, may_split, photos))
    elif (is_cut or abs(len(text.strip().splitlines()) - count) <= 1) and (
        may_label or is_of_split
    ):
        found.unread.append(
            Unread(name, "does not name the photos by their files", True, is_of_split)
        )
    else:
        skipped[name] = "It names none of the photos, or only a few."


def _is_about(sheet: Sheet, index: ImageIndex, count: int) -> bool:
    """Return whether a sheet lists the photos, and does not just mention a few."""
    table = sheet.table
    named = [cell for cell in table.counts[table.path_column] if sheet.finder.knows(cell)]
    if all(cell.isdecimal() for cell in named):
        # The numbers of classes or rows can pass for photos called 1.jpg and 2.jpg.
        is_unique = all(len(sheet.finder.candidates(cell)) == 1 for cell in named)
        is_evident = sheet.part or (table.has_header and class_titles_among(table.header))
        if not (
            (is_evident and len(named) > 3)
            or (is_unique and (sheet.part or 2 * len(named) > count))
        ):
            return False
    rows = len(table.rows) + len(table.strays)
    return bool(named) and (2 * len(table.rows) > rows or 5 * len(named) >= count)


def _has_labels(found: Listing) -> bool:
    """Return whether it has labels. Captions and serial numbers, which never repeat, are none."""
    labels = [entry.label for entry in found.entries if entry.label]
    if found.outputs or (labels and found.has_evident_labels):
        return True
    return len(set(labels)) < len(labels) or any(
        label.count(" ") < 2 and not label.isdecimal() for label in labels
    )


def _has_split(found: Listing) -> bool:
    return any(entry.split for entry in found.entries)


def _listed_parts(
    listings: Mapping[Sheet, Listing], names: Collection[str], remedy: str
) -> dict[str, str]:
    """Return the part that the sheets' columns or names give to each of these photos."""
    claims = {
        sheet: {
            e.name: part
            for e in found.entries
            if e.name in names and (part := e.split or sheet.part)
        }
        for sheet, found in listings.items()
    }
    held = [set(parts) for parts in claims.values() if parts and "train" not in parts.values()]
    found: dict[str, tuple[str, Sheet]] = {}
    for sheet, parts in claims.items():
        # "trainval.txt" holds all of "val.txt", which takes those photos from it.
        is_training = set(parts.values()) == {"train"}
        yielded = set().union(*(each for each in held if is_training and each < parts.keys()))
        for name in (name for name in parts if name not in yielded):
            earlier, source = found.setdefault(name, (parts[name], sheet))
            if earlier != parts[name]:
                raise UserError(
                    f"{source.name} and {sheet.name} put {name} in different parts of the split; "
                    f"{remedy}."
                )
    return {name: part for name, (part, _) in found.items()}
