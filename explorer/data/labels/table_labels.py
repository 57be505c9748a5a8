"""From a table's rows to labelled images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from explorer.data.labels.image_index import Finder
from explorer.data.labels.label_columns import (
    asked_columns,
    distinct_cells,
    evident_columns,
    evident_task,
    holds_answers,
    is_row_number,
)
from explorer.data.labels.listing import Entry, Listing, Reading
from explorer.data.labels.photo_table import BY_US, our_columns, users_title
from explorer.data.labels.spelling import class_names, label_key, some
from explorer.data.labels.table import Table, read_table
from explorer.data.labels.tags import holds_tags, read_tags
from explorer.data.labels.values import (
    ANSWERS,
    MISSING,
    amount,
    attribute_meanings,
    missing_classes,
    plain,
)
from explorer.data.output_types import output_type_named
from explorer.data.splits.groups import find_group
from explorer.data.splits.table_splits import find_split
from explorer.errors import UserError
from explorer.option_names import option

# From a row's label cells and its place in words, an entry without a name, or None if unlabelled.
RowReader: TypeAlias = Callable[[list[str], str], Entry | None]


def list_table(path: Path, reading: Reading = Reading(), root: Path | None = None) -> Listing:  # noqa: B008
    """Paths are relative to `root`, or else to the table's folder. What is not said is inferred."""
    finder = Finder(root or path.parent, path.stem)
    table = read_table(path, finder.knows)
    chosen, ours = asked_columns(table, reading.columns), our_columns(table)
    split = find_split(table, path, chosen or (ours.labels if ours else []))
    used = {table.path_column, *chosen, *([split.column] if split else [])}
    listing = Listing(root or path.parent, is_ours=bool(ours))
    if ours:
        used |= {n for n in ours[2:] if isinstance(n, int)}
        group = find_group(table, reading, used, True) if reading.group else ours.group
        reading = reading if chosen else reading._replace(task=reading.task or ours.task)
        chosen = chosen or [n for n in ours.labels if distinct_cells(table, [n]) != {""}]
    else:
        group = find_group(table, reading, used, is_split=bool(split and split.parts))
        chosen = chosen or evident_columns(
            table, reading.task, used if group is None else {*used, group}
        )

    read = _reader(table, chosen, reading, listing, path)
    others = {
        n: users_title(title)
        for n, title in enumerate(table.header)
        if n not in {*used, *chosen} and not is_row_number(title)
    }
    if others:
        titles = some(map(repr, others.values()), 10)
        listing.notes.append(f"Other columns, which are kept: {titles}.")
    if split:
        listing.notes.append(split.note)
    for line, row in table.strays.items():
        listing.skipped[f"line {line}"] = f"It names no image: {', '.join(row)[:80]}"

    entries: dict[str, Entry] = {}
    moved = finder.moved(table.counts[table.path_column])
    for line, row in table.rows.items():
        where, written = f"Line {line} of {path}", row[table.path_column]
        entry = read([row[column] for column in chosen], where)
        part = split.parts.get(row[split.column], "") if split else ""
        found = finder.candidates(written, entry.label if entry else "", part)
        name, *namesakes = found or [moved.get(written, written)]
        if namesakes:
            listing.skipped[written] = f"It could be {name} or {namesakes[0]}; write its path."
        elif not entry:
            listing.skipped[name] = f"Line {line} lacks a label."
        else:
            owner = "" if group is None or plain(row[group]) in MISSING else label_key(row[group])
            entry = replace(
                entry,
                name=name,
                split=part,
                group=owner,
                split_here=bool(ours and row[ours.split_by] == BY_US),
                columns={title: row[n] for n, title in others.items()},
            )
            entries[name] = _repeated(entries.get(name, entry), entry, listing.from_tags, where)
    listing.entries = list(entries.values())
    if group is not None:
        listing.group_title = repr(table.header[group])
    return listing


def _reader(
    table: Table, chosen: Sequence[int], reading: Reading, listing: Listing, path: Path
) -> RowReader:
    """It also gives the `listing` its task and outputs."""
    titles = [table.header[column] for column in chosen]
    if chosen:
        listing.notes.append(f"The labels are in {path.name}, under {some(map(repr, titles), 6)}.")
    if len(chosen) == 1 and holds_tags(table, chosen[0], reading):
        return _tag_reader(read_tags(table, chosen[0]), listing)
    listing.task = reading.task or evident_task(table, chosen)
    if not output_type_named(listing.task).exclusive:
        if not chosen:
            raise UserError(f"{path} has no column of values; add one beside the paths.")
        listing.outputs = titles
    if len(set(map(label_key, titles))) < len(titles):
        raise UserError(f"Two columns of {path} have the same name; rename one.")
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


def _repeated(first: Entry, again: Entry, from_tags: bool, where: str) -> Entry:
    """The one entry of an image that has two rows."""
    if first.split != again.split:
        raise UserError(
            f"{where} puts {first.name} in a second part of the split; remove one line."
        )
    if from_tags:
        pairs = zip(first.values, again.values, strict=True)
        return replace(first, values=tuple(a or b for a, b in pairs))
    if (label_key(first.label), first.values) != (label_key(again.label), again.values):
        tags = (
            f", or give {option('--task attributes')} if each row is a tag" if first.label else ""
        )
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
    if not holds_answers(table, columns):
        raise UserError(
            f"There are several label columns ({some(titles)}); choose with {option('--columns')}."
        )

    def read(cells: list[str], where: str) -> Entry | None:
        marked = [t for t, cell in zip(titles, cells, strict=True) if ANSWERS.get(plain(cell))]
        if len(marked) > 1:
            raise UserError(
                f"{where} marks {some(marked)}, but an image has one class; use {option('--task')} "
                f"attributes, or choose one column with {option('--columns')}."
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
