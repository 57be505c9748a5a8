"""From the folder or table that a user gives to the one table that describes their photos.

Every file and row is used or listed as skipped. One that may hold the labels or the split, and
cannot be used, stops the reading.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from explorer.data.labels.finder import TABLE_FOLDER, ImageIndex
from explorer.data.labels.folders import (
    folder_classes,
    folder_entries,
    folder_parts,
    keep_labelled,
    list_files,
)
from explorer.data.labels.label_files import (
    LabelFiles,
    add_details,
    check_unread,
    examine,
    joined_labels,
    list_labelling_sheets,
    with_classes_from_columns,
)
from explorer.data.labels.listing import Entry, Listing, Reading, is_image_name, name_within
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.table_labels import list_sheet, read_sheets
from explorer.data.masks import find_masks, pair_masks
from explorer.data.output_types import asked_type
from explorer.data.splits.groups import assign_groups, stem_without_number
from explorer.data.splits.split_names import is_filler, part_named, speaks_of_split, words_of
from explorer.errors import UserError
from explorer.option_names import option

LABEL_SOURCES = ("folders", "names", "none")
_IS_MASK = "It is a mask, not a photo."
_THUMBNAIL_FOLDER = re.compile(r"(^|/)(thumbs|thumbnails?)/", re.I)
_THUMBNAIL_ENDING = re.compile(r"[_.-]thumb(nail)?$", re.I)
_CAMERA = re.compile(r"(img|dsc|pxl|dji|gopr|mvimg|pic|photo|image|frame|scan|screen|whatsapp).*")


def read_folder(root: Path, reading: Reading = Reading()) -> Listing:  # noqa: B008
    """Return the photos of a folder, labelled and split by its folders, tables and lists."""
    _check_source(reading)
    listing = Listing(root)
    images, others = list_files(root, listing.skipped)
    index = ImageIndex(root, images)
    is_asked = bool(reading.columns) or not asked_type(reading.task).exclusive
    files = examine(others, index, listing.skipped)
    if reading.labels in ("folders", "none"):
        passed_over = [*(s.name for s in files.sheets), *(f.name for f in files.unread)]
        listing.skipped |= dict.fromkeys(passed_over, "It is passed over, as asked.")
        files = LabelFiles([], [])

    masks, doubtful = _masks_among(index, reading)
    photos = _without_partners(images, masks, listing, reading)
    by_folders = Listing(root)
    by_folders.entries = _labelled_as_asked(folder_entries(photos, by_folders), reading)
    classes = {label_key(entry.label) for entry in by_folders.entries} - {""}
    doubt = "" if reading.labels else _doubt_about_classes(by_folders.entries, bool(masks))
    has_classes = len(classes) > 1 and not doubt and not _are_batches(classes)
    fallback = "folders" if classes else "none"
    remedy = (
        f"give {option('--data')} a table of each image, class and split (the manual shows how), "
        f"or ignore such files with {option(f'--labels {fallback}')}"
    )

    if is_asked or not (has_classes or reading.labels):
        try:
            listings = list_labelling_sheets(files.sheets, reading)
        except UserError:
            # Bare lists beside annotations, as in VOC, are not where the labels are.
            if not (is_asked or any(sheet.table.has_header for sheet in files.sheets)):
                check_unread(files, by_folders, True, remedy)
            raise
        if (labelled := joined_labels(root, listings)).entries:
            listing.task, listing.outputs = labelled.task, labelled.outputs
            listing.entries = _with_folders_split(labelled.entries, listing)
            add_details(listing, listings, remedy)
            _skip_unlisted(photos, listing, "No table gives it a label.")
            check_unread(files, listing, False, remedy)
            return _finished(listing, reading)
    if is_asked:
        check_unread(files, by_folders, True, remedy)
        raise UserError(
            f"No table in {root} labels its photos, and attributes, targets and columns need one; "
            f"give that table as {option('--data')}."
        )

    listing.entries = by_folders.entries
    listing.skipped |= by_folders.skipped
    listing.notes += by_folders.notes
    add_details(
        listing, {s: list_sheet(s, reading, with_labels=False) for s in files.sheets}, remedy
    )
    if files.sheets and not reading.labels:
        sources = some(sheet.name for sheet in files.sheets)
        listing.entries = with_classes_from_columns(listing.entries, sources)
    if not reading.labels:
        check_unread(files, listing, not has_classes, remedy)
        _refuse_doubts(listing.entries, doubt, doubtful)
    keep_labelled(listing)
    return _finished(listing, reading)


def read_table_file(path: Path, reading: Reading = Reading(), root: Path | None = None) -> Listing:  # noqa: B008
    """Return the photos that a table names, relative to `root` or else to the table's folder.

    Where it has no labels or no split, the photos' folders and the lists beside it may give them.
    """
    _check_source(reading)
    index, skipped = ImageIndex(root or path.parent), dict[str, str]()
    sheets = read_sheets(path, index, path.name, skipped)
    if len(sheets) == 1:
        listing = list_sheet(sheets[0], reading, with_labels=not reading.labels)
    else:
        listings = list_labelling_sheets(sheets, reading)
        listing = joined_labels(index.root, listings)
        if not listing.entries:
            # The sheets only list photos, so their names are the classes or the split.
            rows = ((s, e) for s, found in listings.items() for e in found.entries)
            listing.entries = list(
                {e.name: Entry(e.name, "" if s.part else s.title) for s, e in rows}.values()
            )
        add_details(listing, listings, "put all the rows on one sheet, with a split column")
        named = (entry.name for found in listings.values() for entry in found.entries)
        _skip_unlisted(named, listing, "Its sheet has no labels.")
    listing.skipped |= skipped
    if listing.is_ours:
        return _finished(listing, reading)

    names = [entry.name for entry in listing.entries]
    masks = [name for name, is_sure in find_masks(index.root, names).items() if is_sure]
    photos = set(_without_partners(names, masks, listing, reading))
    listing.entries = [entry for entry in listing.entries if entry.name in photos]
    if not (listing.outputs or any(entry.label for entry in listing.entries)):
        classes = folder_classes([entry.name for entry in listing.entries])
        if len(found := set(map(label_key, classes.values())) - {""}) > 1 and not _are_batches(
            found
        ):
            listing.entries = [replace(e, label=classes.get(e.name, "")) for e in listing.entries]
            if not reading.labels:
                listing.notes.append(
                    "The table has no labels, so the photos' folders are the classes."
                )
        listing.entries = _labelled_as_asked(listing.entries, reading)
        keep_labelled(listing)
    if not any(entry.split for entry in listing.entries):
        listing.entries = _with_folders_split(listing.entries, listing)
        if path.is_relative_to(index.root):
            _use_lists_beside(path, index, listing, reading)
    listing = _finished(listing, reading)
    _note_unlisted(listing)
    return listing


def _check_source(reading: Reading) -> None:
    if reading.labels not in ("", *LABEL_SOURCES):
        raise UserError(f"The labels cannot be {reading.labels!r}; choose folders, names or none.")
    if reading.labels and (reading.columns or not asked_type(reading.task).exclusive):
        raise UserError(
            f"{option(f'--labels {reading.labels}')} takes no labels from a table; drop it, or "
            f"drop {option('--columns' if reading.columns else '--task')}."
        )


def _finished(listing: Listing, reading: Reading) -> Listing:
    """Return the listing with its groups, and with the masks that were asked for."""
    assign_groups(listing, reading)
    if reading.masks:
        _take_masks(listing, reading.masks)
    for entry in listing.entries:
        listing.skipped.pop(entry.mask, None)
    left = [name for name, why in listing.skipped.items() if why == _IS_MASK]
    if left and not any(entry.mask for entry in listing.entries):
        listing.notes.append(
            f"Masks, which are left out: {len(left):,}, such as {left[0]}; {option('--masks')} "
            "keeps them with their photos."
        )
    return listing


def _masks_among(index: ImageIndex, reading: Reading) -> tuple[list[str], list[str]]:
    """Return the images that are taken for masks, and those of them that may be a class."""
    found = dict(index.masks)
    if reading.masks:
        folder = name_within(reading.masks, index.root) + "/"
        inside = [name for name in index.names if name.startswith(folder)]
        if len(inside) < len(index.names):
            found |= dict.fromkeys(inside, True)
    if any(found.values()) or reading.masks:
        return list(found), []
    return ([], []) if reading.labels == "folders" else (list(found), list(found))


def _without_partners(
    images: Sequence[str], masks: Collection[str], listing: Listing, reading: Reading
) -> list[str]:
    """Return the images that are neither masks nor named as another's thumbnail."""
    partners = dict.fromkeys(masks, _IS_MASK)
    stems = {name: name.rpartition("/")[2].rpartition(".")[0] for name in images}
    small = [n for n in images if _THUMBNAIL_FOLDER.search(n) or _THUMBNAIL_ENDING.search(stems[n])]
    large = {stems[name] for name in stems.keys() - small}
    small = [name for name in small if _THUMBNAIL_ENDING.sub("", stems[name]) in large]
    if small and reading.labels != "folders":
        partners |= dict.fromkeys(small, "It is a thumbnail of another photo.")
        listing.notes.append(f"Thumbnails, which are left out: {len(small):,}, such as {small[0]}.")
    listing.skipped |= partners
    return [name for name in images if name not in partners]


def _take_masks(listing: Listing, folder: Path) -> None:
    if not folder.is_dir():
        raise UserError(f"There is no folder of masks {folder}; check the path.")
    photos = {entry.name for entry in listing.entries}
    files = (name_within(folder / name, listing.root) for name in list_files(folder, {})[0])
    masks = [name for name in files if name not in photos]
    if inside := [name for name in photos if (listing.root / name).is_relative_to(folder)]:
        # The folder has photos too, so the other files in it may be photos that are left out.
        masks = list(find_masks(listing.root, [*inside, *masks]).keys() - photos)
    pairs = pair_masks(sorted(photos), sorted(masks))
    if photos and not pairs:
        raise UserError(
            f"No mask in {folder} has the name of a photo, such as {min(photos)}; give each its "
            "photo's name, with or without a suffix such as _mask, or use a table's mask column."
        )
    listing.entries = [replace(e, mask=pairs.get(e.name, e.mask)) for e in listing.entries]
    listing.skipped |= dict.fromkeys(masks, "It is the mask of no photo that is used.")


def _labelled_as_asked(entries: Sequence[Entry], reading: Reading) -> list[Entry]:
    if reading.labels == "none":
        return [replace(entry, label="") for entry in entries]
    if reading.labels != "names":
        return list(entries)
    if entries and not any(_class_in_name(entry.name) for entry in entries):
        raise UserError(
            f"File names such as {entries[0].name} hold no class; give {option('--data')} a table."
        )
    return [replace(entry, label=_class_in_name(entry.name)) for entry in entries]


def _class_in_name(name: str) -> str:
    """Return "cat" for "cat.12.jpg" or "12_cat.jpg"."""
    return re.sub(r"^\d+[\s._-]+", "", stem_without_number(name))


def _doubt_about_classes(entries: Sequence[Entry], has_masks: bool) -> str:
    """Return why these folders may not be classes, or "" if they seem to be."""
    labelled = [entry for entry in entries if entry.label]
    sizes = Counter(entry.label for entry in labelled)
    are_named_alike = all(PurePosixPath(entry.name).stem == entry.label for entry in labelled)
    if len(sizes) > 2 and max(sizes.values()) == 1 and (has_masks or are_named_alike):
        return (
            f"Folders such as {labelled[0].label} each hold one photo, so they are hardly classes"
        )
    paths = [(entry.label, entry.name.split("/")[:-1]) for entry in labelled]
    inner = {parts[-1] for label, parts in paths if parts[-1] != label}
    inner = {name for name in inner if not (is_filler(name) or part_named(name))}
    are_ids = all(re.search(r"\d\d|(patient|subject|case)\D?\d", name, re.I) for name in sizes)
    is_nested = all(parts[-1] in inner for _, parts in paths)
    if are_ids and is_nested and 1 < len(inner) < len(sizes):
        return (
            f"Folders such as {labelled[0].label} may be patients and not classes, since they all "
            f"hold {some(sorted(inner))}"
        )
    return ""


def _are_batches(names: Collection[str]) -> bool:
    """Return whether folders are only numbered heaps, such as "images_1" and "images_2"."""
    words = {re.sub(r"\d+", "", name.lower()) for name in names}
    heaps = (
        is_filler(word) or word in ("part", "batch") for word in re.findall("[a-z]+", min(words))
    )
    return len(words) == 1 and any(heaps)


def _refuse_doubts(entries: Sequence[Entry], doubt: str, doubtful_masks: Sequence[str]) -> None:
    if doubtful_masks:
        folder = doubtful_masks[0].rpartition("/")[0]
        raise UserError(
            f"The images in {folder} look like masks of the others; take them as masks with "
            f"{option('--masks')}, or as photos with {option('--labels folders')}."
        )
    if doubt:
        raise UserError(
            f"{doubt}; give {option('--data')} a table of each image and its class, or choose "
            f"{option('--labels folders')} or {option('--labels none')}."
        )
    if len({entry.label for entry in entries}) > 1:
        return
    sizes = Counter(label_key(_class_in_name(entry.name)) for entry in entries)
    classes = [
        name
        for name, size in sizes.items()
        if size > 1 and re.fullmatch(r"[^\W\d]\D{2,}", name) and words_of(name)
        if not (_CAMERA.fullmatch(name) or part_named(name))
    ]
    if len(classes) > 1 and sum(sizes[name] for name in classes) > 0.8 * len(entries):
        keep = "folders" if entries[0].label else "none"
        raise UserError(
            f"The file names seem to hold the classes ({some(classes)}); use them with "
            f"{option('--labels names')}, or go without them with {option(f'--labels {keep}')}."
        )


def _with_folders_split(entries: Sequence[Entry], listing: Listing) -> list[Entry]:
    """Return the entries with the parts of the train and test folders that they lie in, if any."""
    parts, folders = folder_parts([entry.name for entry in entries])
    labels = {entry.label for entry in entries}
    if len(set(parts.values())) < 2 or any(each.rpartition("/")[2] in labels for each in folders):
        return list(entries)
    listing.notes.append(f"The split is that of the folders {some(folders, 4)}.")
    return [replace(entry, split=parts.get(entry.name, "")) for entry in entries]


def _use_lists_beside(path: Path, index: ImageIndex, listing: Listing, reading: Reading) -> None:
    """Split a table's photos as the lists near it do, and mention those that name other photos."""
    if any(entry.split for entry in listing.entries):
        return
    near = [path.parent, *(f for f in _children(path.parent) if TABLE_FOLDER.fullmatch(f.name))]
    lists = [
        f for folder in near for f in _children(folder) if speaks_of_split(f.stem) and f != path
    ]
    names = [name_within(f, index.root) for f in lists if f.is_file() and not is_image_name(f.name)]
    if not names:
        return
    files, ours = examine(names, index, {}), {entry.name for entry in listing.entries}
    listings = {sheet: list_sheet(sheet, reading, with_labels=False) for sheet in files.sheets}
    useful = {
        sheet: Listing(
            found.root, [Entry(e.name, split=e.split) for e in found.entries if e.name in ours]
        )
        for sheet, found in listings.items()
        if any(e.name in ours and (e.split or sheet.part) for e in found.entries)
    }
    remedy = f"add a split column to {path.name}, or move that file away"
    parts = {
        e.split or s.part for s, found in useful.items() for e in found.entries if e.name in ours
    }
    if (held := parts - {"train", ""}) and part_named(path.stem) not in held:
        add_details(listing, useful, remedy)
        if columns := [sheet.name for sheet in useful if not sheet.part]:
            listing.notes.append(f"The split is that of {some(columns)}.")
    elif others := [sheet.name for sheet in listings if sheet not in useful and sheet.part]:
        listing.notes.append(
            f"Other photos are listed in {some(others)}; to use that split, give the data set's "
            f"whole folder as {option('--data')}."
        )
    if not part_named(path.stem):
        unread = [
            f._replace(may_label=False) for f in files.unread if not f.photos or f.photos & ours
        ]
        check_unread(LabelFiles([], unread), listing, False, remedy)


def _skip_unlisted(photos: Iterable[str], listing: Listing, reason: str) -> None:
    listed = {name for entry in listing.entries for name in (entry.name, entry.mask)}
    if rest := [name for name in photos if name not in listed and name not in listing.skipped]:
        listing.skipped |= dict.fromkeys(rest, reason)
        listing.notes.append(f"Photos that no table labels are left out: {some(rest)}.")


def _note_unlisted(listing: Listing) -> None:
    """Mention the images that lie among a table's photos, and that it does not name."""
    known = {name for e in listing.entries for name in (e.name, e.mask)} | listing.skipped.keys()
    folders = {PurePosixPath(entry.name).parent for entry in listing.entries}
    files = (
        folder / file.name
        for folder in sorted(folders)
        for file in _children(listing.root / folder)
    )
    if rest := [n for n in map(str, files) if is_image_name(n) and n not in known]:
        listing.notes.append(f"Images beside these that the table does not name: {some(rest)}.")


def _children(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]  # noqa: PTH208
    except (OSError, ValueError):
        return []
