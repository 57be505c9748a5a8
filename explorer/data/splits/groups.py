"""Which photos belong together, and so stay on one side of the split."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from explorer.data.labels.listing import Entry, Listing, Reading, folded
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.values import MISSING, plain
from explorer.data.splits.split_names import is_filler, part_named
from explorer.errors import UserError
from explorer.option_names import option

NO_GROUP = "none"
_ID = r" ?(id|no|nr|number|name|code|uid|#)"
_SURE = re.compile(rf"(patient|participant)({_ID})?|(subject|person|lesion){_ID}")
_LIKELY = re.compile(
    rf"(case|study|slide|video|session|scan|series|group|individual|animal){_ID}|subject"
)
# A "group" with fewer values is more likely an arm of a trial.
_FEWEST_GROUPS = 5

_ROBOFLOW = re.compile(r"\.rf\.[0-9a-z]{8,}$")
_CHANGE = r"(aug(mented)?|[hv]?flip(ped)?|mirror(ed)?|rot(ated?)?|blur(red)?|nois[ey]|crop(ped)?"
_CHANGE += r"|zoom(ed)?|bright(ness)?|copy)"
_AUGMENTED = re.compile(rf"([\s_-]+{_CHANGE}([\s_-]?\(?(\d+|[hv]|lr|ud)\)?)?)+$|^{_CHANGE}_(\d+_)?")
_PERSON = re.compile(r"(?<![a-z])(patient|participant|subject|subj|person|case|slide)[\s_-]?\d+")
_VIDEO = re.compile(
    r".*?(?<![a-z])(video|vid|clip|scene|seq|sequence)[\s_-]?\d+|.+(?=[\s_.-]frame[\s_-]?\d)"
    r"|.+[._](mp4|mov|avi)"
)
_LAST_NUMBER = re.compile(r"[\s._-]*\(?\d+\)?$")
# Photos are a series if neighbours differ by less than this share of what strangers do.
_SERIES_GAP = 0.35


def is_group_title(title: str, reading: Reading) -> bool:
    """Return whether a column of this title names groups, and so holds no labels."""
    if reading.group:
        return folded(title) == folded(reading.group)
    return bool(_SURE.fullmatch(folded(title)))


def original_stem(name: str) -> str:
    """Return a file's stem, without the ending that Roboflow gives to each version of a photo."""
    stem = PurePosixPath(name).stem
    return re.sub(r"_(jpe?g|png|bmp)$", "", _ROBOFLOW.sub("", stem), flags=re.I)


def stem_without_number(name: str) -> str:
    """Return a file's stem without its last number: "cat" for "cat.12.jpg"."""
    return _LAST_NUMBER.sub("", original_stem(name))


def assign_groups(listing: Listing, reading: Reading) -> None:
    """Give the entries their groups: as the user asked, or by a column of patients, or by names.

    A column that only may be a group is asked about.
    """
    entries = listing.entries
    titles = list(dict.fromkeys(title for entry in entries for title in entry.columns))
    if reading.group.lower() == NO_GROUP:
        _assign(listing, "", lambda entry: "")
    elif asked := [title for title in titles if reading.group and is_group_title(title, reading)]:
        _assign(listing, repr(asked[0]), lambda entry: _cell(entry, asked[0]))
    elif listing.is_ours and (reading.group in ("", "group") or any(e.group for e in entries)):
        listing.group_title = "'group'"
    elif reading.group:
        _assign(listing, *_path_rule(reading.group, titles))
        if not any(entry.group for entry in listing.entries):
            raise UserError(
                f"{option(f'--group {reading.group}')} finds nothing in paths such as "
                f"{entries[0].name}; give another rule, or a table with a column of groups."
            )
    elif title := _evident_column(listing, titles):
        _assign(listing, repr(title), lambda entry: _cell(entry, title))
    else:
        _group_by_names(listing)


def group_series(listing: Listing, sketches: Mapping[str, str]) -> None:
    """Group photos whose names differ only in a last number, if they also look like a video.

    `sketches` has each photo's `sketch`. Other groups and a given split come first.
    """
    if _is_split(listing.entries) or any(entry.group for entry in listing.entries):
        return
    runs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entry in sorted(listing.entries, key=lambda entry: (len(entry.name), entry.name)):
        runs[label_key(entry.label), _folder_and_stem(entry)].append(entry.name)
    firsts = defaultdict(list)
    for (label, _), names in runs.items():
        firsts[label].append(sketches[names[0]])

    def usual_gap(rows: Sequence[str]) -> float:
        colours = np.array([list(bytes.fromhex(row)) for row in rows])
        return float(np.median(np.abs(np.diff(colours, axis=0)).mean(axis=1)))

    strangers = {label: usual_gap(rows) for label, rows in firsts.items() if len(rows) > 1}
    series = {
        name: stem
        for (label, stem), names in runs.items()
        if len(names) > 2
        and usual_gap([sketches[name] for name in names]) < _SERIES_GAP * strangers.get(label, 0)
        for name in names
    }
    if series:
        _assign(listing, "series of similar photos", lambda entry: series.get(entry.name, ""))


def _assign(listing: Listing, title: str, group_of: Callable[[Entry], str]) -> None:
    listing.entries = [replace(entry, group=group_of(entry)) for entry in listing.entries]
    listing.group_title = title


def _cell(entry: Entry, title: str) -> str:
    cell = entry.columns.get(title, "")
    return "" if plain(cell) in MISSING else label_key(cell)


def _is_split(entries: Sequence[Entry]) -> bool:
    return len({entry.split or "train" for entry in entries}) > 1


def _evident_column(listing: Listing, titles: Sequence[str]) -> str:
    entries = listing.entries
    counts = {title: len({entry.columns.get(title) for entry in entries}) for title in titles}
    repeating = [title for title in titles if 1 < counts[title] < len(entries)]
    if sure := [title for title in repeating if _SURE.fullmatch(folded(title))]:
        return min(sure, key=counts.__getitem__)
    for title in repeating:
        is_likely = _LIKELY.fullmatch(folded(title))
        if not (is_likely or folded(title) == "group"):
            continue
        sides = {(_cell(e, title), e.split in ("", "train")) for e in entries if _cell(e, title)}
        is_cut = len({group for group, _ in sides}) < len(sides)
        if is_likely and not _is_split(entries):
            raise UserError(
                f"Several images share a {title!r}, and a split that parts them would flatter "
                f"the model; keep them together with {option(f'--group {title}')}, or give "
                f"{option(f'--group {NO_GROUP}')}."
            )
        if not is_likely and not is_cut and counts[title] >= _FEWEST_GROUPS:
            return title
        if is_cut or not _is_split(entries):
            listing.notes.append(
                f"Images that share a {title!r} are on both sides of the split; if they are "
                f"related, give {option(f'--group {title}')}."
            )
    return ""


def _path_rule(rule: str, titles: Sequence[str]) -> tuple[str, Callable[[Entry], str]]:
    """Return the title and the function for a `--group` that is no column."""
    if rule.lower() == "folder":
        return "folder", lambda entry: PurePosixPath(entry.name).parent.name
    if rule.lower() == "name":
        return "file name", lambda entry: stem_without_number(entry.name)
    if not re.search(r"[(\[\\+*]", rule):
        choices = ", ".join([*titles, "folder", "name"])
        raise UserError(f"There is no column {rule!r} to group by; choose from {choices}.")
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise UserError(f"{rule!r} is no column and no regular expression ({error}).") from error

    def found_in(entry: Entry) -> str:
        found = pattern.search(PurePosixPath(entry.name).name) or pattern.search(entry.name)
        return (found[min(1, pattern.groups)] or "") if found else ""

    return f"match of {rule}", found_in


def _group_by_names(listing: Listing) -> None:
    """Group by folders and names that speak of patients or videos, and else augmented copies.

    A data set's own parts often number their patients afresh, so only copies count across them.
    """
    entries = listing.entries
    title, sources = "", {}
    if not _is_split(entries):
        title, sources = "patient or video in the names", _named_sources(entries)
        if not sources:
            title, sources = "folder inside a class", _inner_folders(entries)
    units = Counter(label for label, _ in {(e.label, sources.get(e.name, e.name)) for e in entries})
    if lone := sorted({e.label for e in entries if units[e.label] == 1 and e.name in sources}):
        sources = {
            e.name: sources[e.name] for e in entries if units[e.label] > 1 and e.name in sources
        }
        listing.notes.append(
            f"All photos of {some(filter(None, lone)) or 'the set'} seem to be of one patient or "
            "video, so the held-out ones are like the training ones, and accuracy will be too high."
        )
    copies = _augmented_copies(entries)
    sizes = Counter(sources.values())
    sources = {name: source for name, source in sources.items() if sizes[source] > 1}
    if sources or copies:
        groups = copies | sources
        _assign(listing, title if sources else "original photo", lambda e: groups.get(e.name, ""))


def _named_sources(entries: Sequence[Entry]) -> dict[str, str]:
    found = {}
    for entry in entries:
        # The class's own folder may be called "person1".
        parts = [part for part in entry.name.split("/") if part != entry.label]
        if person := _PERSON.search(path := "/".join(parts).lower()):
            found[entry.name] = re.sub(r"[\s_-]", "", person[0])
        elif video := _VIDEO.match(path):
            found[entry.name] = f"{entry.label}/{video[0]}".lstrip("/")
    return found if 2 * len(found) > len(entries) else {}


def _inner_folders(entries: Sequence[Entry]) -> dict[str, str]:
    """Return each photo's folder inside its class's, where most classes have several."""
    found, folders = {}, defaultdict(set)
    for entry in entries:
        parts = entry.name.split("/")[:-1]
        inside = parts[parts.index(entry.label) + 1 :] if entry.label in parts else []
        if inside := [part for part in inside if not (is_filler(part) or part_named(part))]:
            found[entry.name] = f"{entry.label}/{inside[0]}"
            folders[entry.label].add(inside[0])
    several = {
        e.name: found[e.name] for e in entries if len(folders[e.label]) > 1 and e.name in found
    }
    return several if 2 * len(several) > len(entries) else {}


def _augmented_copies(entries: Sequence[Entry]) -> dict[str, str]:
    """Return the original of each photo that has versions, such as "7.jpg" and "7_flip.jpg"."""
    by_stem = defaultdict(list)
    for entry in entries:
        by_stem[entry.label, PurePosixPath(entry.name).stem.lower()].append(entry)
    found = {}
    for entry in entries:
        stem = PurePosixPath(entry.name).stem.lower()
        if _ROBOFLOW.search(stem):
            found[entry.name] = f"{entry.label}/{original_stem(entry.name)}".lstrip("/")
        elif (base := _AUGMENTED.sub("", stem)) != stem:
            originals = by_stem.get((entry.label, base), [])
            for original in ([e for e in originals if e.split == entry.split] or originals)[:1]:
                found[entry.name] = found[original.name] = original.name
    sizes = Counter(found.values())
    return {name: original for name, original in found.items() if sizes[original] > 1}


def _folder_and_stem(entry: Entry) -> str:
    return (PurePosixPath(entry.name).parent / stem_without_number(entry.name)).as_posix()
