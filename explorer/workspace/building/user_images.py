"""A user's folder or table, listed, checked and split."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from explorer.data.decoding.photo_files import Decoding
from explorer.data.decoding.traits import Traits, choose_decoding, describe_decoding, with_decoding
from explorer.data.image_set import ImageSet
from explorer.data.labels.listing import Entry, Listing, Reading
from explorer.data.labels.reading import read_folder, read_table_file
from explorer.data.labels.spelling import class_names, label_key, some
from explorer.data.labels.summary import (
    describe_copies,
    describe_groups,
    describe_labels,
    describe_leak,
    describe_spellings,
    describe_split,
)
from explorer.data.labels.table_files import other_kind
from explorer.data.masks import check_mask_value, fits
from explorer.data.splits.groups import group_series
from explorer.data.splits.split import split_listing, untrained_classes
from explorer.errors import UserError
from explorer.option_names import option
from explorer.storage.store import Store
from explorer.workspace.building.head_plan import HeadPlan
from explorer.workspace.building.presets import CALTECH101
from explorer.workspace.building.scan import Scan
from explorer.workspace.manifest import SourceKind, StoredOptions

MIN_IMAGES = 4


class UserImages:
    """A user's data, ready to build from: the split `images`, and the `listing` behind them."""

    def __init__(self, root: Path, labelling: StoredOptions, scan: Scan) -> None:
        self.listing = listing = _listing(root, labelling, scan.store)
        self._range, self._upright = labelling.given_range, labelling.upright
        self._digests, self._traits = scan.digests(listing), scan.traits
        _check_enough(listing)
        listing.mask_value = labelling.mask_value or listing.mask_value
        self._mask_digests = _checked_masks(listing, self._digests, scan)
        if not (labelling.group or listing.is_ours):
            group_series(listing, {n: self._traits[d].sketch for n, d in self._digests.items()})
        self._originals = scan.originals(root, self._digests)
        self.images = self._split()

    @property
    def untrained(self) -> list[str]:
        """Return the classes that are only in the validation or test part of the user's split."""
        if not self.images.has_true_classes:
            return []
        return untrained_classes(self.listing.entries, self.images.classes)

    def decoded(self, plan: HeadPlan | None) -> ImageSet:
        """Return `images` with the decoding that suits them and the head, and hashes to match."""
        own_head, as_saved = (
            not plan or plan.keeps_own,
            bool(plan and plan.is_users and not self._upright),
        )
        return with_decoding(self.images, self._each_ones_traits(), self._range, own_head, as_saved)

    def leave_out(self, classes: Sequence[str]) -> None:
        """Skip the images of these untrained classes."""
        listing, keys = self.listing, set(map(label_key, classes))
        if len(left := [name for name in self.images.classes if name not in classes]) == 1:
            example = next(e.name for e in listing.entries if label_key(e.label) in keys)
            raise UserError(
                f"Only {left[0]} has training images, since those of {some(classes, 10)} are all "
                f"held out, such as {example}; give a model that has these outputs, or give only "
                f"the test folder as {option('--data')}, to have it split here."
            )
        for entry in listing.entries:
            if label_key(entry.label) in keys:
                listing.skipped[entry.name] = f"Its class, {entry.label}, has no training images."
        listing.entries = [entry for entry in listing.entries if entry.name not in listing.skipped]
        listing.notes.append(f"Left out, having no training images: {some(classes, 10)}.")
        _check_enough(listing)
        self.images = self._split()

    def group_by(self, classes: Sequence[str], predicted: Sequence[int]) -> None:
        """Split unlabelled images again, given each one's predicted class."""
        listing, number = self.listing, dict(zip(self.images.names, predicted, strict=True))
        listing.entries = [replace(e, label=classes[number[e.name]]) for e in listing.entries]
        images = split_listing(listing, self._digests, classes, False, self._originals)
        self.images = self._with_masks(images)

    def describe(self, decoding: Decoding) -> list[str]:
        """Return what was understood of the data, a sentence or two on each line."""
        images, listing = self.images, self.listing
        lines = [
            f"Data: {len(images.names):,} images in {listing.root}.",
            *listing.notes,
            describe_labels(images),
            *describe_spellings(listing),
            describe_split(images),
            describe_groups(images, listing.group_title),
            *describe_copies(images, self._originals),
            describe_leak(images),
        ]
        if self.untrained:
            lines.append(f"Scored, but without training images: {some(self.untrained, 10)}.")
        lines += describe_decoding(self._each_ones_traits(), decoding, bool(self._range))
        return [line for line in lines if line]

    def _each_ones_traits(self) -> list[Traits]:
        return [self._traits[digest] for digest in self.images.digests]

    def _split(self) -> ImageSet:
        listing = self.listing
        classes = listing.outputs or class_names(listing.entries)
        images = split_listing(listing, self._digests, classes, bool(classes), self._originals)
        return self._with_masks(images)

    def _with_masks(self, images: ImageSet) -> ImageSet:
        digests = [self._mask_digests.get(mask, "") for mask in images.masks]
        return replace(images, mask_digests=digests, mask_value=self.listing.mask_value)


class PresetImages(UserImages):
    """The images of Caltech-101, whose split is the paper's whatever the model."""

    def __init__(self, root: Path) -> None:
        self.images, self.listing = CALTECH101.images(root), Listing(root, [])

    @property
    def untrained(self) -> list[str]:
        """Return no classes, since each has training images."""
        return []

    def decoded(self, plan: HeadPlan | None) -> ImageSet:
        """Return `images` with the decoding that suits the head."""
        decoding = choose_decoding((), None, own_head=not plan or plan.keeps_own)
        return replace(self.images, decoded_by=asdict(decoding))

    def describe(self, decoding: Decoding) -> list[str]:
        """Return a sentence on the classes and one on the split."""
        return [describe_labels(self.images), describe_split(self.images)]


def listed(source: SourceKind, root: Path, labelling: StoredOptions, scan: Scan) -> UserImages:
    """Return the images that a workspace of this source is built from."""
    return PresetImages(root) if source == CALTECH101.source else UserImages(root, labelling, scan)


def _listing(root: Path, labelling: StoredOptions, store: Store) -> Listing:
    table = (store.root if labelling.kept else root) / labelling.table
    if not (root.exists() and table.exists()):
        raise UserError(
            f"{table if root.exists() else root} is not there; if the images have moved, "
            f"point to them with {option('--data')} and the same {option('-w')}."
        )
    masks = Path(labelling.masks) if labelling.masks else None
    reading = Reading(labelling.task, labelling.columns, labelling.group, labelling.labels, masks)
    return read_table_file(table, reading, root) if labelling.table else read_folder(root, reading)


def _checked_masks(listing: Listing, digests: Mapping[str, str], scan: Scan) -> dict[str, str]:
    """Return each usable mask's hash. The others are skipped, and their photos go without."""
    names = dict.fromkeys(entry.mask for entry in listing.entries if entry.mask)
    if not names:
        if listing.mask_value:
            raise UserError(
                f"There are no masks for the value {listing.mask_value} to choose in; give "
                f"{option('--masks')}, or a table with a mask column."
            )
        return {}
    found = scan.digests(Listing(listing.root, list(map(Entry, names)), skipped=listing.skipped))
    for entry in (entry for entry in listing.entries if entry.mask in found):
        mask, photo = scan.traits[found[entry.mask]], scan.traits[digests[entry.name]]
        if not fits(mask.size, photo.size):
            listing.skipped[entry.mask] = f"It does not have the shape of {entry.name}."
            del found[entry.mask]
    if not found:
        first = next(iter(names))
        raise UserError(f"None of the masks can be used, such as {first}: {listing.skipped[first]}")
    listing.entries = [e if e.mask in found else replace(e, mask="") for e in listing.entries]
    advice = check_mask_value([listing.root / name for name in found], listing.mask_value)
    count = sum(bool(entry.mask) for entry in listing.entries)
    listing.notes.append(
        f"Masks: {count:,} of {len(listing.entries):,} images have one. {advice}".strip()
    )
    return found


def _check_enough(listing: Listing) -> None:
    if len(listing.entries) < MIN_IMAGES:
        telling = sorted(listing.skipped.items(), key=lambda item: not other_kind(item[0]))
        example = next((f" ({name}: {why})" for name, why in telling), "")
        raise UserError(
            f"{listing.root} has {len(listing.entries)} usable images and {len(listing.skipped)} "
            f"skipped{example}; give at least {MIN_IMAGES}."
        )
