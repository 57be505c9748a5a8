"""What the audit says, in sentences and table rows that are made from its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from explorer.atlas.atlas import Atlas
from explorer.atlas.suspects import suspects
from explorer.audit.audit import Audit, Figures, audit_records, class_figures, figures
from explorer.audit.columns import OwnColumns, Tracker
from explorer.audit.mistakes_text import class_records, opening_sentences
from explorer.audit.photo_tests import NO_OBJECT, PhotoTest
from explorer.cards.verdicts import is_poor, stored_error
from explorer.data.alterations import HOW_TO_GIVE_MASKS
from explorer.figures.wording import counted, signed
from explorer.measures.metrics import ranking_metric
from explorer.measures.rates import Rate
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import BankSpec

WHAT_IFS = (
    "These tests are what-ifs: they show what the model does with altered photos, which may be "
    "unlike any it was trained on. They do not measure how faithful an explanation is."
)
NO_MASKS = (
    "No held-out photo has a mask, so it is not known whether the model looks at the object or at "
    f"what is around it. {HOW_TO_GIVE_MASKS}"
)
ASSOCIATION = "That is an association: it does not show that the model uses it."
_NO_CHIEF = "No one concept stands out as the reason."
_FINDINGS = 6
_NOTABLE_CHANGE = 0.1
_FEW_PHOTOS, _FEWEST_NAMED = 10, 5


class Finding(NamedTuple):
    """Some sentences, with their `gravity` from 0 to 1 and the `section` that has the detail."""

    gravity: float
    section: str
    text: str


def findings(audit: Audit) -> list[Finding]:
    """Return the five or six gravest findings, the gravest first."""
    found = [
        _accuracy(audit),
        *_without_object(audit),
        *_alterations(audit),
        *_masks(audit),
        *_columns(audit.columns),
        trust(audit),
        sample_size(audit),
    ]
    return sorted(found, key=lambda finding: -finding.gravity)[:_FINDINGS]


def audit_record(audit: Audit) -> dict[str, Any]:
    """Return the record of `audit --json`."""
    return {
        "findings": [finding.text for finding in findings(audit)],
        "caveats": list(map(asdict, audit.workspace.predictions.caveats)),
        "note": WHAT_IFS,
        **audit_records(audit),
    }


def share_text(found: Rate | float | None) -> str:
    """Return a table's cell: a count with its 95% interval in brackets, or else a mean error."""
    if not isinstance(found, Rate):
        return "–" if found is None else f"{found:.3g}"
    if not found.interval:
        return "–"
    low, high = (round(100 * end) for end in found.interval)
    return f"{found.right:,} of {found.images:,} ({low}–{high}%)"


def figures_table(audit: Audit, rows: Sequence[tuple[str, Figures]]) -> list[list[str]]:
    """Return a header and these titled rows. Without labels, it has only the answers changed."""
    images = audit.workspace.images
    quality, width = "Right" if images.outputs.discrete else "Error", 4 if images.labelled else 2
    header = ["", "Answers changed", f"{quality} before", f"{quality} after"]
    return [row[:width] for row in (header, *([t, *map(share_text, each)] for t, each in rows))]


def summary_table(audit: Audit) -> list[list[str]]:
    """Return a header, and a row for each test and each control."""
    rows = []
    for test in audit.tests:
        rows.append((test.name, figures(test.outcome)))
        if test.control:
            rows.append((f"{test.name}: control", figures(test.control)))
    return figures_table(audit, rows)


def concept_text(atlas: Atlas, concept: int) -> str:
    """Return a concept's number and any name, as it stands in a sentence."""
    title = atlas.title(concept)
    return f"concept {atlas.ids[concept]}" + (f" (“{title}”)" if title else "")


def outcome_sentences(test: PhotoTest) -> str:
    """Return what a test did to the answers, and what its control did."""
    found, control = figures(test.outcome), test.alteration.control
    if not found.changed.images:
        return "No held-out photo has an object in the model's view, so nothing was tested."
    text = f"With {test.alteration.done}, {_changes(found)}."
    if control and test.control:
        text += f" With {control.done}, {_changes(figures(test.control))}."
    if test.small_controls:
        large = counted(test.small_controls, "photo")
        text += f" The object fills over half of {large}, where the control has to be smaller."
    return text


def verdict_sentences(test: PhotoTest) -> str:
    """Return whether the model needs the object, for the test "no-object", or else nothing."""
    if not (found := test.without_object) or not test.control:
        return ""
    images, whole = test.workspace.images, figures(test.outcome)
    right, erased = whole.after, test.alteration.done
    if images.has_true_classes and isinstance(right, Rate) and isinstance(whole.before, Rate):
        left = (
            f"With {erased}, it is right on {right.right:,} of {counted(right.images, 'photo')}, "
            f"against {whole.before.right:,} before"
        )
        if len(set(images.labels[test.outcome.tested])) > 1:
            left += f" and about {found.chance * right.images:,.0f} by chance"
    else:
        left = f"With {erased}, it keeps {found.kept:.0%} of its lead over chance"
    if found.verdict == "caught":
        return (
            f"The model goes partly by something other than the marked object. {left}."
            f"{_surviving_class(test)} The surroundings, the patch's outline or what the masks "
            "missed may give it away."
        )
    control = f"with as much painted out elsewhere, {_changes(figures(test.control))}"
    if found.verdict == "cleared":
        return f"The model needs the marked object. {left}; {control}."
    return f"These photos cannot tell whether the model needs the object. {left}; {control}."


def reasons_caption(test: PhotoTest) -> str:
    """Return what the moved bars are a mean of, and how much of the model's move they explain."""
    reasons, discrete = test.reasons, test.workspace.images.outputs.discrete
    photos = counted(reasons.images, "photo")
    way = "the new answer over the old" if discrete else "the way that the output went"
    what = f"Each concept's mean bar for {way}, on the {photos} whose answer changed."
    if not reasons.of_changes:
        way = "against the model's answer" if discrete else f"for {way}"
        what = f"Each concept's mean bar {way}, on all {photos}."
    return (
        f"{what} All the bars together move by {signed(reasons.bars)}, and the model itself by "
        f"{signed(reasons.model)}.{'' if reasons.chief else f' {_NO_CHIEF}'}"
    )


def tracker_sentence(tracker: Tracker) -> str:
    """Return how a concept goes with a column, without naming the concept."""
    more = "more" if tracker.correlation > 0 else "less"
    where = f"is {tracker.value}" if tracker.value else "is higher"
    return (
        f"Photos are {more} like it where {tracker.column} {where} (rank correlation "
        f"{signed(tracker.correlation)}, on {counted(tracker.images, 'held-out photo')})."
    )


def masks_sentence(audit: Audit) -> str:
    """Return how much of the evidence lies on the object, over the classes that have one."""
    if not (shares := [each for each in audit.class_shares.values() if each.area_inside]):
        return "No mask of a held-out photo marks anything in the model's view."
    inside, area, near, reach, _ = np.mean(shares, axis=0)
    return (
        f"On average, {inside:.0%} of the evidence lies on the object, which fills {area:.0%} of "
        f"the photo; {near:.0%} lies on or beside it, in {reach:.0%} of the photo."
    )


def trust(audit: Audit) -> Finding:
    """Return how closely the concepts, which the audit gives as reasons, follow the model."""
    workspace, spec = audit.workspace, audit.atlas.spec
    outputs, metrics = workspace.images.outputs, workspace.scores.summary(spec).metrics
    metric, nothing = ranking_metric(outputs), stored_error(workspace, BankSpec(BIAS_ONLY))
    error, concepts = metrics[metric].mean, f"{spec.k} concepts a photo"
    if outputs.exclusive:
        detail = (
            f"{concepts} give the model's own answer {metrics['top1'].mean:.0f}% of the time, and "
            f"misplace {error:.0%} of its probability"
        )
    else:
        detail = f"{concepts} miss the model's outputs by {error:.3g} on average"
        detail += "" if nothing is None else f", where none at all miss them by {nothing:.3g}"
    if is_poor(metric, error, nothing):
        text = f"The concepts explain this model only roughly, so treat them as hints: {detail}."
        return Finding(0.35, "trust", text)
    return Finding(0.08, "trust", f"The concepts follow the model well enough to go by: {detail}.")


def sample_size(audit: Audit) -> Finding:
    """Return how few photos the figures rest on."""
    images = audit.workspace.images
    fewest, text = len(images.scored), counted(len(images.scored), "held-out photo")
    if images.outputs.exclusive:
        counts = np.bincount(images.labels[images.scored])
        fewest = int(counts[counts > 0].min())
        one = audit.workspace.titles[counts.tolist().index(fewest)]
        text += f", with as few as {fewest:,} of {one}"
    low, high = Rate(fewest // 2, fewest).interval or (0, 1)
    text = (
        f"The tests rest on {text}. A share of {counted(fewest, 'photo')} can be off by "
        f"{50 * (high - low):.0f} points either way."
    )
    return Finding(0.2 if fewest < _FEW_PHOTOS else 0.03, "photos", text)


def _changes(found: Figures) -> str:
    changed, before, after = found
    text = f"{changed.right:,} of {counted(changed.images, 'answer')} change"
    text += "s" if changed.right == 1 else ""
    if isinstance(before, Rate) and isinstance(after, Rate):
        if before == after:
            return f"{text}, and the right ones stay at {after.right:,}"
        return f"{text}, and the right ones go from {before.right:,} to {after.right:,}"
    if isinstance(before, float) and isinstance(after, float):
        return f"{text}, and the mean error goes from {before:.3g} to {after:.3g}"
    return text


def _surviving_class(test: PhotoTest) -> str:
    """The class that is most often still found, beyond how often other photos are taken for it."""
    outcome, images = test.outcome, test.workspace.images
    labels = images.labels[outcome.tested]
    if not images.has_true_classes or len(classes := np.unique(labels)) < 2:
        return ""
    said = [(outcome.after[labels == c] == c, outcome.after[labels != c] == c) for c in classes]
    best = int(np.argmax([own.sum() - len(own) * others.mean() for own, others in said]))
    (own, others), title = said[best], test.workspace.titles[classes[best]]
    return (
        f" It still says {title} on {own.sum():,} of {counted(len(own), f'{title} photo')}, and on "
        f"{others.sum():,} of the {len(others):,} others."
    )


def _accuracy(audit: Audit) -> Finding:
    predictions = audit.workspace.predictions
    wrong = len(predictions.mistakes) / len(audit.workspace.images.held_out)
    rows = (row for row in class_records(audit.workspace) if row["images"] >= _FEWEST_NAMED)
    worst = max((1 - row.get("accuracy", 1) for row in rows), default=0)
    # A reason to doubt the held-out images bears on every other finding.
    gravity = 1.0 if predictions.caveats else max(0.26, 0.75 * max(wrong, worst))
    return Finding(gravity, "wrong", " ".join(opening_sentences(audit.workspace)))


def _without_object(audit: Audit) -> Iterator[Finding]:
    for test in audit.tests:
        if found := test.without_object:
            gravity = 0.8 + 0.19 * found.kept if found.verdict == "caught" else 0.25
            yield Finding(gravity, "tests", verdict_sentences(test))
        elif test.name == NO_OBJECT:
            yield Finding(0.25, "tests", outcome_sentences(test))


def _alterations(audit: Audit) -> Iterator[Finding]:
    """The worst test with its reason, and then the others in brief."""
    tests = [test for test in audit.tests if not test.alteration.needs_mask]
    if not tests:
        others = (test for test in audit.tests if test.name != NO_OBJECT)
        yield from (Finding(0.25, "tests", outcome_sentences(test)) for test in others)
        return
    worst, *rest = sorted(tests, key=lambda test: -test.outcome.changed.right)
    changed = worst.outcome.changed
    how = "are sensitive to" if (changed.share or 0) >= _NOTABLE_CHANGE else "mostly withstand"
    text = f"The answers {how} the changes that were tried. {outcome_sentences(worst)}"
    if changed.right:
        target, most = next(iter(class_figures(worst.outcome).items()))
        if most.changed.images >= _FEWEST_NAMED and len(audit.workspace.titles) > 1:
            text += (
                f" {audit.workspace.titles[target]} changes most, on {most.changed.right:,} of "
                f"{counted(most.changed.images, 'photo')}."
            )
        if bar := worst.reasons.chief:
            text += f" The bar that moves most is that of {concept_text(audit.atlas, bar.concept)}."
        else:
            text += f" {_NO_CHIEF}"
    yield Finding(0.24 + 0.55 * (changed.share or 0), "tests", text)
    if rest:
        counts = (f"{test.outcome.changed.right:,} with {test.alteration.done}" for test in rest)
        share = rest[0].outcome.changed.share or 0
        text = f"Of {changed.images:,} answers, the milder tests change {_listed(*counts)}."
        yield Finding(0.2 + 0.5 * share if share >= _NOTABLE_CHANGE else 0.06, "tests", text)


def _masks(audit: Audit) -> Iterator[Finding]:
    titles = audit.workspace.titles
    if leads := suspects(audit.atlas):
        lead = leads[0]
        text = (
            f"{titles[lead.target]} relies on {concept_text(audit.atlas, lead.concept)}, which may "
            f"be a shortcut. {' '.join(lead.reasons)}"
        )
        more = f" There are {len(leads):,} such suspects." if leads[1:] else ""
        yield Finding(0.22 + 0.2 * lead.share, "masks", text + more)
    if not len(audit.masks.images):
        yield Finding(0.1, "masks", NO_MASKS)
        return
    off = [titles[target] for target, each in audit.class_shares.items() if each.avoids_object]
    text = masks_sentence(audit)
    if off:
        named = _listed(*off) if len(off) < 4 else f"{len(off)} of them"
        text += f" For {named}, under half as much lies there as chance would put."
    yield Finding(0.5 if off else 0.09, "masks", text)


def _columns(columns: OwnColumns) -> Iterator[Finding]:
    if weak := sorted((row for row in columns.rows if row.is_weak), key=lambda row: row.p or 0):
        row = weak[0]
        how = f"right on {row.right.right:,} of" if row.right else f"off by {row.error:.3g} on"
        others = f" So it does on {counted(len(weak) - 1, 'other value')}." if weak[1:] else ""
        text = (
            f"Where {row.column} is {row.value}, the model is {how} {counted(row.images, 'photo')}"
            f": it does worse than their labels would predict, beyond chance.{others}"
        )
        yield Finding(0.6, "columns", text)
    if columns.trackers:
        first = columns.trackers[0]
        text = (
            f"Among photos with the same label, {concept_text(columns.atlas, first.concept)} goes "
            f"with your column {first.column}. {tracker_sentence(first)} {ASSOCIATION}"
        )
        yield Finding(0.15, "columns", text)
    elif columns.columns and not weak:
        text = "No value of your columns marks worse answers, and no concept tracks one."
        yield Finding(0.05, "columns", f"{text} More photos might show what these cannot.")


def _listed(*items: str) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
