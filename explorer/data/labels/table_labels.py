"""From a table's rows to labelled images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from explorer.data.labels.columns import (
    asked_columns,
    class_titles_among,
    distinct_cells,
    evident_columns,
    evident_task,
    find_split,
    holds_answers,
    holds_tags,
    is_row_number,
    read_tags,
)
from explorer.data.labels.finder import Finder, ImageIndex
from explorer.data.labels.listing import Entry, Listing, Reading
from explorer.data.labels.photo_table import BY_US, our_columns, users_title
from explorer.data.labels.spelling import class_names, label_key, some
from explorer.data.labels.table import Table, parse_table
from explorer.data.labels.table_files import table_texts
from explorer.data.labels.values import ANSWERS, amount, attribute_meanings, missing_classes, plain
from explorer.data.output_types import output_type_named
from explorer.data.splits.groups import is_group_title
from explorer.data.splits.split_names import part_listed_in, speaks_of_split
from explorer.errors import UserError
from explorer.option_names import option

# From a row's label cells and its place in words, an entry without a name, or None if unlabelled.
RowReader: TypeAlias = Callable[[list[str], str], Entry | None]


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table that names images: a whole file, or a sheet of a workbook.

    Attributes:
        name: What messages call it.
        title: The name of the sheet, or else the file's stem.
        part: The part of the split that its title speaks of, or "".
    """

    name: str
    title: str
    part: str
    table: Table
    finder: Finder


def read_sheets(path: Path, index: ImageIndex, name: str, skipped: dict[str, str]) -> list[Sheet]:
    """Return the tables in a file called `name`. Sheets that name no images go into `skipped`."""
    texts, finder = table_texts(path), Finder(index, path)
    if path.suffix.lower() in (".json", ".xml") and texts[""].lstrip().startswith(("{", "[", "<")):
        raise UserError(
            f"{path} holds nested annotations, which are not read; make a table of each image, "
            "class and split from it, as the manual shows."
        )
    sheets, problems = [], []
    for title, text in texts.items():
        called = f"the sheet {title!r} of {name}" if len(texts) > 1 else name
        try:
            table = parse_table(text, called, finder.knows)
        except UserError as error:
            if str(error).startswith("Line"):
                raise
            problems.append(error)
            if text.strip():
                skipped[called] = "It names no images."
            continue
        part = part_listed_in(title) or part_listed_in(path.stem)
        if not part and speaks_of_split(path.stem) and table.header == ["column 1", "column 2"]:
            # Such as CelebA's list_eval_partition.txt, which has no header to say so.
            header = ["file", "split"] if table.path_column == 0 else ["split", "file"]
            table = (
                replace(table, header=header)
                if len(table.counts[header.index("split")]) < 4
                else table
            )
        sheets.append(Sheet(called, title or path.stem, part, table, finder))
    if not sheets:
        raise problems[0]
    return sheets


def list_sheet(sheet: Sheet, reading: Reading, with_labels: bool = True) -> Listing:
    """Return an entry for each photo that the sheet names. What is not said of it is inferred.

    Without labels, any label columns are kept among the others.
    """
    table, finder = sheet.table, sheet.finder
    chosen = asked_columns(table, reading.columns) if with_labels else []
    ours = our_columns(table)
    split = find_split(table, sheet.name, chosen or (ours.labels if ours else []))
    mask = ours.mask if ours else table.mask_column
    used = {table.path_column, mask, *chosen, *([split.column] if split and split.parts else [])}
    listing = Listing(finder.root, is_ours=bool(ours))
    if ours:
        used |= {ours.split, ours.split_by, ours.group, ours.mask_value}
        if ours.mask_value is not None:
            listing.mask_value = max(table.counts[ours.mask_value])
        filled = [n for n in ours.labels if distinct_cells(table, [n]) != {""}]
        used |= set(ours.labels) - set(filled)
        if with_labels and not chosen:
            chosen, reading = filled, reading._replace(task=reading.task or ours.task)
    elif with_labels and not chosen:
        groups = (n for n, title in enumerate(table.header) if is_group_title(title, reading))
        taken = {*used, *groups, *table.file_columns, split.column if split else None}
        chosen = evident_columns(table, reading.task, [n for n in taken if n is not None])
    read = _reader(sheet, chosen, reading if with_labels else Reading(), listing)

    others: dict[str, int] = {}
    for n, title in enumerate(table.header):
        if n not in {*used, *chosen} and not is_row_number(title):
            title = users_title(title) if ours else title
            others[f"{title} ({n + 1})" if title in others else title] = n
    if others and (table.has_header or with_labels):
        listing.notes.append(f"Other columns, which are kept: {some(map(repr, others), 10)}.")
    if split:
        listing.notes.append(split.note)
    for line, row in table.strays.items():
        listing.skipped[f"line {line}"] = f"It names no image: {', '.join(row)[:80]}"

    entries: dict[str, Entry] = {}
    moved = finder.moved(table.counts[table.path_column])
    for line, row in table.rows.items():
        where, written = f"Line {line} of {sheet.name}", row[table.path_column]
        entry = read([row[column] for column in chosen], where)
        part = split.parts.get(row[split.column], "") if split else ""
        found = finder.candidates(written, entry.label if entry else "", part or sheet.part)
        name, *namesakes = found or [moved.get(written, written)]
        if namesakes:
            listing.skipped[written] = f"It could be {name} or {namesakes[0]}; write its path."
        elif not entry:
            listing.skipped[name] = f"Line {line} lacks a label."
        else:
            entry = replace(
                entry,
                name=name,
                split=part,
                group=row[ours.group] if ours and ours.group is not None else "",
                mask="" if mask is None else finder.mask(row[mask], name),
                split_here=bool(ours and row[ours.split_by] == BY_US),
                columns={title: row[n] for title, n in others.items()},
            )
            earlier = entries.get(name)
            entries[name] = _repeated(earlier, entry, listing, where, reading) if earlier else entry
    listing.entries = list(entries.values())
    return listing


def _reader(sheet: Sheet, chosen: Sequence[int], reading: Reading, listing: Listing) -> RowReader:
    """Return what reads a row's labels, and give the `listing` its task and outputs."""
    table = sheet.table
    titles = [table.header[column] for column in chosen]
    if chosen:
        listing.notes.append(f"The labels are in {sheet.name}, under {some(map(repr, titles), 6)}.")
    listing.has_evident_labels = bool(
        reading.columns or class_titles_among(titles) or len(chosen) > 1
    )
    if len(chosen) == 1 and not listing.is_ours and holds_tags(table, chosen[0], reading):
        return _tag_reader(read_tags(table, chosen[0]), listing)
    listing.task = reading.task or evident_task(table, chosen, sheet.name, bool(reading.columns))
    if not output_type_named(listing.task).exclusive:
        if not chosen:
            raise UserError(f"{sheet.name} has no column of values; add one beside the paths.")
        listing.outputs = titles
    elif len(chosen) > 1 and not holds_answers(table, chosen):
        remedy = "name only one" if reading.columns else f"choose with {option('--columns')}"
        raise UserError(f"{sheet.name} has several label columns ({some(titles)}); {remedy}.")
    if len(set(map(label_key, titles))) < len(titles):
        raise UserError(f"Two columns of {sheet.name} have the same name; rename one.")
    if listing.is_ours and listing.task == "classes" and len(chosen) == 1:
        return lambda cells, where: Entry("", cells[0]) if cells[0] else None
    return _READERS[listing.task](table, chosen, listing.notes)


def _tag_reader(tags: Mapping[str, list[str]], listing: Listing) -> RowReader:
    listing.task, listing.from_tags = "attributes", True
    listing.outputs = class_names([Entry("", tag) for each in tags.values() for tag in each])
    keys = list(map(label_key, listing.outputs))

    def read(cells: list[str], where: str) -> Entry | None:
        present = set(map(label_key, tags[cells[0]]))
        return Entry("", values=tuple(float(key in present) for key in keys))

    return read


def _repeated(first: Entry, again: Entry, listing: Listing, where: str, reading: Reading) -> Entry:
    """Return the one entry of an image that has two rows, with the other cells that they share."""
    shared = {
        title: cell if again.columns[title] == cell else "" for title, cell in first.columns.items()
    }
    first = replace(first, columns=shared)
    if first.split != again.split:
        raise UserError(
            f"{where} puts {first.name} in a second part of the split; remove one line."
        )
    if listing.from_tags:
        pairs = zip(first.values, again.values, strict=True)
        return replace(first, values=tuple(a or b for a, b in pairs))
    if (label_key(first.label), first.values) != (label_key(again.label), again.values):
        tags = f", or give {option('--task attributes')} if each row is a tag"
        tags = tags if first.label and not reading.task else ""
        raise UserError(
            f"{where} labels {first.name} differently from an earlier line; remove one{tags}."
        )
    return first


def _class_reader(table: Table, columns: Sequence[int], notes: list[str]) -> RowReader:
    if len(columns) > 1:
        return _one_hot_reader(table, columns)
    missing = missing_classes(distinct_cells(table, columns))

    def read(cells: list[str], where: str) -> Entry | None:
        return None if cells and plain(cells[0]) in missing else Entry("", "".join(cells))

    return read


def _one_hot_reader(table: Table, columns: Sequence[int]) -> RowReader:
    titles = [table.header[column] for column in columns]

    def read(cells: list[str], where: str) -> Entry | None:
        marked = [t for t, cell in zip(titles, cells, strict=True) if ANSWERS.get(plain(cell))]
        if len(marked) > 1:
            raise UserError(
                f"{where} marks {some(marked)}, but an image has one class; mend that line, or "
                "make the task attributes."
            )
        return Entry("", marked[0]) if marked else None

    return read


def _attribute_reader(table: Table, columns: Sequence[int], notes: list[str]) -> RowReader:
    found = distinct_cells(table, columns)
    meanings = attribute_meanings(found)
    if "-1" in found:
        uncertain = meanings["-1"] is None
        notes.append(f"-1 is read as {'unknown, since 0 is there too' if uncertain else 'absent'}.")

    def read(cells: list[str], where: str) -> Entry | None:
        for cell in cells:
            if plain(cell) not in meanings:
                raise UserError(
                    f"{where} has {cell!r} for an attribute; write 1 or 0, or yes or no, or leave "
                    "it blank if it is unknown."
                )
        return Entry("", values=tuple(meanings[plain(cell)] for cell in cells))

    return read


def _amount_reader(table: Table, columns: Sequence[int], notes: list[str]) -> RowReader:
    def read(cells: list[str], where: str) -> Entry | None:
        values = tuple(amount(cell, where) for cell in cells)
        return Entry("", values=values) if set(values) != {None} else None

    return read


_READERS = {"classes": _class_reader, "attributes": _attribute_reader, "regression": _amount_reader}
