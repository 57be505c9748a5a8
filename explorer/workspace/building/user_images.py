"""A user's folder or table, listed, checked and split."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from explorer.data.decoding.choices import Decoding
from explorer.data.decoding.traits import Traits, choose_decoding, describe_decoding, with_decoding
from explorer.data.image_set import ImageSet
from explorer.data.labels.folders import list_folders
from explorer.data.labels.listing import Listing, Reading
from explorer.data.labels.spelling import class_names, label_key, some
from explorer.data.labels.split_tables import list_split_tables
from explorer.data.labels.summary import (
    describe_copies,
    describe_groups,
    describe_labels,
    describe_leak,
    describe_spellings,
    describe_split,
)
from explorer.data.labels.table_labels import list_table
from explorer.data.output_types import asked_type
from explorer.data.splits.split import split_listing, untrained_classes
from explorer.errors import UserError
from explorer.option_names import option
from explorer.storage.store import Store
from explorer.workspace.building.head_plan import HeadPlan
from explorer.workspace.building.presets import CALTECH101
from explorer.workspace.building.scan import Scan
from explorer.workspace.manifest import SourceKind, StoredOptions

MIN_IMAGES = 4
_MAY_HAVE_SEEN = (
    "The held-out images were chosen here, so the model may have been trained on them, and its "
    "accuracy may be too high; a test folder or a split column settles that."
)


class UserImages:
    """`images` is the split set, and `listing` what it was made from."""

    def __init__(self, root: Path, labelling: StoredOptions, scan: Scan) -> None:
        self.listing = listing = _listing(root, labelling, scan.store)
        self._range, self._upright = labelling.given_range, labelling.upright
        self._never_held_out = set(labelling.never_held_out)
        self._digests, self._traits = scan.digests(listing), scan.traits
        _check_enough(listing)
        self._originals = scan.originals(root, self._digests)
        self.images = self._split()

    @property
    def untrained(self) -> list[str]:
        """The classes that are only in the validation or test part of the user's split."""
        if not self.images.has_true_classes:
            return []
        return untrained_classes(self.listing.entries, self.images.classes)

    def caveats(self, own_model: bool) -> str:
        """What the split cannot vouch for. An `own_model` was trained somewhere unknown."""
        is_ours = self.images.held_out_chosen_here
        seen = _MAY_HAVE_SEEN if own_model and is_ours and self.images.labelled else ""
        return f"{describe_leak(self.images)} {seen}".strip()

    def decoded(self, plan: HeadPlan | None) -> ImageSet:
        """`images`, with the decoding that suits them and the head, and hashes that cover it."""
        own_head, as_saved = (
            not plan or plan.keeps_own,
            bool(plan and plan.is_users and not self._upright),
        )
        return with_decoding(self.images, self._each_ones_traits(), self._range, own_head, as_saved)

    def leave_out(self, classes: Sequence[str]) -> None:
        """Skip the images of these untrained classes."""
        listing, keys = self.listing, set(map(label_key, classes))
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
        self.images = split_listing(listing, self._digests, classes, False, self._originals)

    def describe(self, decoding: Decoding) -> list[str]:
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
        return split_listing(
            listing, self._digests, classes, bool(classes), self._originals, self._never_held_out
        )


class PresetImages(UserImages):
    """Caltech-101, whose split is the paper's whatever the model."""

    def __init__(self, root: Path) -> None:
        self.images, self.listing = CALTECH101.images(root), Listing(root, [])

    @property
    def untrained(self) -> list[str]:
        return []

    def decoded(self, plan: HeadPlan | None) -> ImageSet:
        decoding = choose_decoding((), None, own_head=not plan or plan.keeps_own)
        return replace(self.images, decoded_by=asdict(decoding))

    def describe(self, decoding: Decoding) -> list[str]:
        return [describe_labels(self.images), describe_split(self.images)]


def listed(source: SourceKind, root: Path, labelling: StoredOptions, scan: Scan) -> UserImages:
    """The images that a workspace of this source is built from."""
    return PresetImages(root) if source == CALTECH101.source else UserImages(root, labelling, scan)


def _listing(root: Path, labelling: StoredOptions, store: Store) -> Listing:
    table = (store.root if labelling.kept else root) / labelling.table
    if not (root.exists() and table.exists()):
        raise UserError(
            f"{table if root.exists() else root} is not there; if the images have moved, "
            f"point to them with {option('--data')} and the same {option('-w')}."
        )
    reading = Reading(labelling.task, labelling.columns, labelling.group, labelling.asks)
    if labelling.table:
        return list_table(table, reading, root)
    listing = list_folders(root)
    if labelling.asks and (from_tables := list_split_tables(listing, reading)):
        return from_tables
    if not asked_type(labelling.task).exclusive or labelling.columns or labelling.group:
        raise UserError(
            f"{option('--task')}, {option('--columns')} and {option('--group')} describe a "
            f"table; give a CSV of labels as {option('--data')}."
        )
    return listing


def _check_enough(listing: Listing) -> None:
    if len(listing.entries) < MIN_IMAGES:
        example = next((f" ({name}: {why})" for name, why in listing.skipped.items()), "")
        raise UserError(
            f"{listing.root} has {len(listing.entries)} usable images and {len(listing.skipped)} "
            f"skipped{example}; give at least {MIN_IMAGES}."
        )
