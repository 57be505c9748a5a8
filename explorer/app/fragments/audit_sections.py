"""The sections of the audit, which the Mistakes page and the audit's document both show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageChops, ImageFilter

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import template_of
from explorer.arrays import Array
from explorer.atlas.atlas import Atlas
from explorer.atlas.suspects import CAVEAT, Shares, object_evidence, suspects
from explorer.audit import findings as words
from explorer.audit.audit import Audit, class_figures, figures
from explorer.audit.confusions import Push
from explorer.audit.mistakes_text import class_records
from explorer.audit.photo_tests import NO_OBJECT, MovedBar, PhotoTest
from explorer.cards.card import Bar, shared_axis
from explorer.cards.concept import concepts_of
from explorer.cards.html.bars import bars_html
from explorer.cards.html.card import likeness_html
from explorer.cards.html.picture_urls import data_address
from explorer.cards.regions import marked, region_of
from explorer.data.alterations import Alteration
from explorer.figures import palette
from explorer.figures.tables import text_table
from explorer.figures.wording import counted, percent
from explorer.measures.rates import Rate
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.workspace import Workspace

_ROWS_IN_SIGHT, _MASKED_CLASSES, _CONCEPTS = 10, 6, 3
_PHOTO_SIZE, _OUTLINE = 320, (230, 0, 170)


@dataclass
class AuditSections:
    """Draws an audit. Photos of the `withheld` classes are left out.

    A `printed` one has no links to the app. `shown` collects its whole photos.
    """

    draft: PageDraft
    atlas: Atlas
    withheld: frozenset[int] = frozenset()
    printed: bool = False

    def __post_init__(self) -> None:
        self.workspace, self.shown = self.atlas.workspace, set[int]()

    def html(self, macro: str, *arguments: Any, **values: Any) -> Markup:
        """Return the HTML of one macro in audit.html."""
        return getattr(template_of("", "audit").module, macro)(*arguments, **values)

    def concept(self, concept: int, detail: str = "", bars: Markup | None = None) -> Markup:
        """Return a concept's row: its marked examples, its name, and any bars."""
        atlas, (owner, place) = self.atlas, self.atlas.places[concept].tolist()
        (shown,) = concepts_of(self.workspace, atlas.spec, owner, [place], self.withheld)
        examples = likeness_html(shown, self.draft.context.pictures(), atlas.spec.method.name)
        link = "" if self.printed else self.draft.link_to("atlas", {"concept": atlas.ids[concept]})
        return self.html("concept", examples, atlas.ids[concept], shown.name, link, detail, bars)

    def table(self, rows: Sequence[Sequence[str]]) -> Markup:
        """Return a header and its rows as a table, with all but the first ten folded away."""
        header, *rest = rows
        folded = rest[_ROWS_IN_SIGHT:] if len(rest) > _ROWS_IN_SIGHT + 2 else []
        first = text_table(header, rest[: len(rest) - len(folded)])
        return self.html("folded", first, folded and text_table(header, folded), len(folded))

    def photos(self, groups: Iterable[Sequence[tuple[str, str]]], alt: str = "") -> Markup:
        """Return groups of pictures, each an address and a caption, or else described by `alt`."""
        return self.html("photos", list(groups), self.draft.context.pictures().aspect, alt)

    def plain_photo(self, image: int, with_mask: bool = False) -> str:
        """Return the address of a photo as the model sees it."""
        self.shown.add(image)
        return _picture(self.workspace, image, None, with_mask)

    def showable(self, images: Iterable[int], count: int) -> list[int]:
        """Return some of these images, taking each class in turn, and none that is withheld."""
        labels, by_class = self.workspace.images.labels, dict[int, list[int]]()
        for image in map(int, images):
            if labels[image] not in self.withheld:
                by_class.setdefault(labels[image], []).append(image)
        in_turn = chain(*zip_longest(*sorted(by_class.values(), key=len, reverse=True)))
        return [image for image in in_turn if image is not None][:count]

    def classes(self) -> Markup:
        """Return how the model fares on each output, worst first. It is empty without labels."""
        workspace, rows = self.workspace, []
        for each in class_records(workspace):
            quality = each.get("error")
            if "accuracy" in each:
                quality = Rate(round(each["accuracy"] * each["images"]), each["images"])
            rows.append([workspace.title_of(each["class"]), words.share_text(quality)])
        header = ["", "Right" if workspace.images.outputs.discrete else "Mean error"]
        return self.table([header, *rows]) if rows else Markup()

    def pushes(self, pushes: Sequence[Push]) -> list[Markup]:
        """Return the concepts behind a confusion, with their bars on mistakes and right answers."""
        axis, rows = shared_axis(value or 0 for push in pushes for value in push[1:]), []
        for push in pushes:
            bars = [Bar("Mistakes", push.on_mistakes, palette.SURROGATE)]
            if push.on_right is not None:
                bars.append(Bar("Right ones", push.on_right, palette.NEUTRAL))
            rows.append(self.concept(push.concept, bars=bars_html(bars, axis)))
        return rows

    def test(self, audit: Audit, test: PhotoTest, pairs: int) -> Markup:
        """Return one test: photos before and after, its classes, and the bars that moved."""
        titles, verdict = self.workspace.titles, words.verdict_sentences(test)
        by_class = [(titles[c], each) for c, each in class_figures(test.outcome).items()]
        table = words.figures_table(audit, by_class)
        if test.control:
            controls = (figures(test.control, target) for target in class_figures(test.outcome))
            cells = ["Changed by the control", *(words.share_text(c.changed) for c in controls)]
            table = [[*row, cell] for row, cell in zip(table, cells, strict=True)]
        is_caught = test.without_object and test.without_object.verdict == "caught"
        return self.html(
            "test",
            name=test.name,
            verdict=verdict,
            sentences=words.outcome_sentences(test),
            photos=self._before_and_after(test, pairs),
            has_mask=test.alteration.needs_mask,
            classes=by_class and self.table(table),
            moved=self._bar_rows(test.reasons.moved),
            caption=words.reasons_caption(test),
            staying=self._bar_rows(test.staying) if is_caught else [],
        )

    def masks(self, audit: Audit) -> Markup:
        """Return where each class's evidence lies, with its masks, and then the suspects."""
        titles, leads = self.workspace.titles, suspects(self.atlas)
        shares = sorted(
            ((target, each) for target, each in audit.class_shares.items() if each.area_inside),
            key=lambda pair: pair[1].evidence_near - pair[1].area_near,
        )
        header = ["", "Photos", "Evidence on it", "Its area", "On or beside it", "That area"]
        rows = [[titles[c], str(each.images), *map(percent, each[:4])] for c, each in shares]
        classes = []
        for target, _ in shares[:_MASKED_CLASSES]:
            relied = np.argsort(-self.atlas.reliance[target], kind="stable")[:_CONCEPTS].tolist()
            own = ((concept, audit.masks.of_concept(concept, target)) for concept in relied)
            concepts = [self.concept(concept, _place_text(each)) for concept, each in own if each]
            classes.append((titles[target], self.masked_photos(target), concepts))
        return self.html(
            "masks",
            sentence=words.masks_sentence(audit) if len(audit.masks.images) else words.NO_MASKS,
            table=rows and self.table([header, *rows]),
            note=self.workspace.model.heatmap_note,
            classes=classes,
            count=counted(len(leads), "suspect") if leads else "No suspects",
            caveat=CAVEAT,
            suspects=[
                self.concept(concept, f"{titles[target]} relies on it. {' '.join(reasons)}")
                for concept, target, _, reasons in leads[:_ROWS_IN_SIGHT]
            ],
            more=leads[_ROWS_IN_SIGHT:]
            and not self.printed
            and self.draft.link_to("atlas", {"order": "suspects"}),
        )

    def masked_photos(self, target: int, concept: int | None = None) -> Markup:
        """Return a few of a class's photos, with their masks and its evidence or one concept."""
        evidence, photos, groups = object_evidence(self.atlas), self.workspace.photos, []
        for image in self.showable(evidence.photos_of(target), 3):
            cells = self.draft.embedding(image).cells
            heatmap = (
                evidence.class_map(cells, target)
                if concept is None
                else evidence.concept_map(cells, concept)
            )
            picture = marked(photos.view(photos.open(image), size=_PHOTO_SIZE), region_of(heatmap))
            groups.append((data_address(_outlined(picture, photos.mask_in_view(image))), ""))
            self.shown.add(image)
        return self.photos([groups], "A photo, with its mask and the evidence outlined")

    def columns(self, audit: Audit) -> Markup:
        """Return each of the user's columns, by value, with the concepts that track it."""
        found, images, columns = audit.columns, self.workspace.images, []
        header = ["", "Right" if images.outputs.discrete else "Mean error", "Photos", "p"]
        for title in found.columns:
            own = [row for row in found.rows if row.column == title]
            rows = [
                [
                    row.value,
                    words.share_text(row.right or row.error),
                    f"{row.images:,}",
                    "–" if row.p is None else f"{row.p:.2g}" + (" (worse)" if row.is_weak else ""),
                ]
                for row in own
            ]
            trackers = [
                self.concept(each.concept, words.tracker_sentence(each))
                for each in found.trackers
                if each.column == title
            ]
            columns.append((title, self.table([header, *rows]), trackers))
        return self.html("columns", columns, found.left_out, bool(images.groups))

    def _before_and_after(self, test: PhotoTest, count: int) -> Markup:
        """Answers that changed come first; without the object, those that stayed do."""
        outcome, workspace = test.outcome, self.workspace
        telling = outcome.is_changed != (test.name == NO_OBJECT)
        right = outcome.right(outcome.before)
        best = telling if right is None else telling & right
        kinds = (outcome.tested[each] for each in (best, telling & ~best, ~telling))
        groups = []
        for image in [n for kind in kinds for n in self.showable(kind, count)][:count]:
            row, masked = int(np.searchsorted(outcome.tested, image)), test.alteration.needs_mask
            group = [(self.plain_photo(image, masked), self._said("Before", outcome.before[row]))]
            shown = [("After", test.alteration, outcome)]
            if test.alteration.control and test.control:
                shown.append(("Control", test.alteration.control, test.control))
            for when, alteration, result in shown:
                picture = _picture(workspace, image, alteration, False)
                group.append((picture, self._said(when, result.after[row])))
            groups.append(group)
        return self.photos(groups)

    def _said(self, when: str, answer: Array) -> str:
        outputs, titles = self.workspace.images.outputs, self.workspace.all_titles
        text = titles[int(answer)] if outputs.exclusive else outputs.answer_text(titles, answer)
        return f"{when}: {text}"

    def _bar_rows(self, moved: Sequence[MovedBar]) -> list[Markup]:
        moved = moved[:_CONCEPTS]
        axis, rows = shared_axis(value for each in moved for value in each[1:3]), []
        for each in moved:
            before = Bar("Before", each.before, palette.NEUTRAL)
            bars = bars_html([before, Bar("After", each.after, palette.SURROGATE)], axis)
            photos = counted(each.photos_before, "photo")
            detail = f"It has a bar on {photos} before, and on {each.photos_after:,} after."
            rows.append(self.concept(each.concept, detail, bars))
        return rows


def _place_text(shares: Shares) -> str:
    evidence, area = percent(shares.evidence_near), percent(shares.area_near)
    return f"{evidence} on or beside the object, in {area} of the area"


@lru_cache(maxsize=256)
def _picture(workspace: Workspace, image: int, altered: Alteration | None, with_mask: bool) -> str:
    photos = workspace.photos
    photo = AlteredPhotos(workspace).photo(altered, image) if altered else photos.open(image)
    assert photo is not None
    picture = photos.view(photo, size=_PHOTO_SIZE)
    return data_address(_outlined(picture, photos.mask_in_view(image) if with_mask else None))


def _outlined(picture: Image.Image, mask: Array | None) -> Image.Image:
    """The line lies just outside the mask, so that it hides nothing of a small object."""
    if mask is not None:
        inside = Image.fromarray(mask).resize(picture.size).convert("L")
        line = ImageChops.subtract(inside.filter(ImageFilter.MaxFilter(5)), inside)
        picture.paste(_OUTLINE, mask=line)
    return picture
