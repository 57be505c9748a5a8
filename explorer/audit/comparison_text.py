"""What changed from one model to another, as sentences and as the record of `compare`."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.atlas.atlas import Atlas
from explorer.atlas.editing.report import Change
from explorer.audit.mistakes_text import concept_record
from explorer.audit.model_comparison import ConceptChange, ModelComparison
from explorer.figures.wording import counted, signed
from explorer.measures.paired import LEVEL, Difference

# In a smaller class, one photo is a large share.
_FEWEST_TO_MOVE = 5


def comparison_text(comparison: ModelComparison) -> str:
    """Return what changed from one model to the other, with its caveats."""
    return " ".join([*_change_sentences(comparison), *(each.text for each in comparison.caveats)])


def _change_sentences(comparison: ModelComparison) -> list[str]:
    names = comparison.names
    photos = f"{counted(len(comparison), 'photo')} that both hold out"
    merits, difference = comparison.merits, comparison.difference
    if not (changed := int(comparison.changed.sum())):
        return [f"The two give the same answer on all {photos}."]
    if not (merits and difference):
        return [
            f"They answer differently on {changed:,} of the {photos}. "
            "Without labels, neither is known to be better."
        ]
    before, after = (float(each.mean()) for each in merits)
    gap = difference_text(difference, comparison.outputs.discrete)
    if not comparison.outputs.discrete:
        errors = f"{names[1]} has a mean error of {after:.3g} and {names[0]} of {before:.3g}"
        return [f"On the {photos}, {errors}: {gap}."]
    fixed, broken = (len(comparison.turned(right)) for right in (True, False))
    return [
        f"On the {photos}, {names[1]} is right on {after:.1%} and {names[0]} on "
        f"{before:.1%}: {gap}.",
        f"It fixes {fixed:,} and breaks {broken:,}.",
        *_largest_move(comparison),
    ]


def difference_text(difference: Difference, in_points: bool) -> str:
    """Return such as "+7.5 points (95% interval +3.7 to +11.3)", and whether it could be chance."""
    scale, decimals, unit = (100, 1, " points") if in_points else (1, 3, "")
    mean, low, high = (scale * each for each in difference[:3])
    is_chance = difference.p >= LEVEL
    # An end that was rounded to zero would contradict the verdict.
    while not is_chance and not (round(low, decimals) and round(high, decimals)):
        decimals += 1
    interval = "too few photos for an interval"
    if math.isfinite(low):
        interval = f"95% interval {signed(low, decimals)} to {signed(high, decimals)}"
    doubt = ", which could be chance" if is_chance else ""
    return f"{signed(mean, decimals)}{unit} ({interval}){doubt}"


def _largest_move(comparison: ModelComparison) -> list[str]:
    moved = moved_classes(comparison)
    shifts = {c: (abs(now.mean() - was.mean()), len(was)) for c, (was, now) in moved.items()}
    if not shifts:
        return []
    ample = [c for c in moved if len(moved[c].before) >= _FEWEST_TO_MOVE]
    target = max(ample or shifts, key=shifts.__getitem__)
    among = ""
    if shifts[target] < max(shifts.values()):
        among = f"Of the {comparison.outputs.plural} with {_FEWEST_TO_MOVE} photos or more, "
    was, now = moved[target]
    return [
        f"{among}{comparison.workspaces.before.titles[target]} moves most, from {was.sum():,} of "
        f"{len(was):,} to {now.sum():,} of {len(now):,}."
    ]


def concept_sentence(change: ConceptChange, title: str, names: Sequence[str]) -> str:
    """Return what the class with this `title` gained or lost, between models of these `names`."""
    lead = f"{title} {'gained' if change.gained else 'lost'} it: {change.share:.0%} of its reliance"
    if change.rare:
        return f"{lead}. Its held-out photos have far less of it than its training photos."
    other = names[not change.gained]
    return f"{lead}, against {change.other_share:.0%} for those like it in {other}."


def moved_classes(comparison: ModelComparison) -> dict[int, Change[Array]]:
    """Return the part of `by_class` in which the two models' figures differ."""
    return {
        c: pair
        for c, pair in comparison.by_class.items()
        if pair.before.mean() != pair.after.mean()
    }


def moved_rows(comparison: ModelComparison) -> list[list[str]]:
    """Return each moved class's title, and its figure before and after."""
    workspace = comparison.workspaces.before

    def figure(values: Array) -> str:
        if not workspace.images.outputs.discrete:
            return f"{values.mean():.3g}"
        return f"{values.mean():.0%} ({values.sum():,} of {len(values):,})"

    return [
        [workspace.titles[c], *map(figure, pair)] for c, pair in moved_classes(comparison).items()
    ]


def image_records(comparison: ModelComparison) -> list[dict[str, Any]]:
    """Return a row for each photo. `change` is "fixed", "broken", "changed" or nothing."""
    images = comparison.workspaces.before.images
    changes = np.where(comparison.changed, "changed", "").astype(object)
    changes[comparison.turned(True)], changes[comparison.turned(False)] = "fixed", "broken"
    numbers = comparison.images.before.tolist()
    rows = zip(numbers, comparison.labels, *comparison.answers, changes, strict=True)
    return [
        {
            "image": images.names[n],
            "class": label or None,
            "before": before,
            "after": after,
            "change": change or None,
        }
        for n, label, before, after, change in rows
    ]


def comparison_record(comparison: ModelComparison) -> dict[str, Any]:
    """Return the record of `compare --json`."""
    classes, merits = comparison.workspaces.before.images.classes, comparison.merits
    side, difference = comparison.labels_side, comparison.difference
    return {
        "images": len(comparison),
        "changed": int(comparison.changed.sum()),
        "fixed": len(comparison.turned(True)),
        "broken": len(comparison.turned(False)),
        "before": merits and float(merits.before.mean()),
        "after": merits and float(merits.after.mean()),
        "difference": difference
        and {name: n if math.isfinite(n) else None for name, n in difference._asdict().items()},
        "labels": None if side is None else Change._fields[side],
        "labels_differ": comparison.relabelled,
        "left_out": comparison.left_out,
        "caveats": list(map(asdict, comparison.caveats)),
        "classes": [
            {
                "class": classes[c],
                "images": len(was),
                "before": float(was.mean()),
                "after": float(now.mean()),
            }
            for c, (was, now) in comparison.by_class.items()
        ],
        "concepts": [
            {"class": classes[each.target]} | _concept_change(comparison.atlases[each.gained], each)
            for each in comparison.concepts
        ],
        "changed_images": [record for record in image_records(comparison) if record["change"]],
    }


def _concept_change(atlas: Atlas, change: ConceptChange) -> dict[str, Any]:
    return {
        "change": "gained" if change.gained else "lost",
        **concept_record(atlas, change.concept),
        "share": change.share,
        "other_share": change.other_share,
        "correlation": change.correlation,
        "rare": change.rare,
        "patches": list(map(atlas.workspace.photos.patch_record, atlas.patches(change.concept))),
    }
