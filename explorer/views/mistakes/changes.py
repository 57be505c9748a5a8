"""What changed from one model to another, as sentences and as the record of `compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.views.benchmark.comparison_text import LEVEL
from explorer.views.mistakes.summary import concept_record
from explorer.views.wording import counted, signed
from explorer.workspace.atlas.atlas import Atlas
from explorer.workspace.editing.removal_report import Change
from explorer.workspace.mistakes.comparison import ConceptChange, ModelComparison


def change_sentences(comparison: ModelComparison, names: Sequence[str]) -> list[str]:
    """`names` are what the two models are called."""
    photos, changed = counted(len(comparison), "photo"), int(comparison.changed.sum())
    merits, difference = comparison.merits, comparison.difference
    if not changed and (not merits or np.array_equal(*merits)):
        return [f"The two give the same answer on all {photos} that both hold out."]
    if not (merits and difference):
        return [
            f"They answer differently on {changed:,} of the {photos} that both hold out. "
            "Without labels, neither is known to be better."
        ]
    workspace = comparison.workspaces.before
    before, after = (float(each.mean()) for each in merits)
    if discrete := workspace.images.outputs.discrete:
        mean, low, high = (signed(100 * each, 1) for each in difference[:3])
        first = f"{names[1]} is right on {after:.1%} and {names[0]} on {before:.1%}: {mean} points"
    else:
        mean, low, high = (signed(each, 3) for each in difference[:3])
        first = f"{names[1]} has a mean error of {after:.3g} and {names[0]} of {before:.3g}: {mean}"
    doubt = ", which could be chance" if difference.p >= LEVEL else ""
    sentences = [
        f"On the {photos} that both hold out, {first} (95% interval {low} to {high}){doubt}."
    ]
    if discrete:
        sentences.append(
            f"It fixes {len(comparison.turned(True)):,} and breaks "
            f"{len(comparison.turned(False)):,}."
        )
        if moved := moved_classes(comparison):
            target = max(
                moved,
                key=lambda each: abs(int(moved[each].after.sum()) - int(moved[each].before.sum())),
            )
            was, now = moved[target]
            sentences.append(
                f"{workspace.titles[target]} moves most, from {was.sum():,} of {len(was):,} "
                f"to {now.sum():,} of {len(now):,}."
            )
    return sentences


def concept_sentence(change: ConceptChange, title: str, names: Sequence[str]) -> str:
    """`title` is the class's, and `names` are what the two models are called."""
    lead = f"{title} {'gained' if change.gained else 'lost'} it: {change.share:.0%} of its reliance"
    if change.rare:
        return f"{lead}. Its held-out photos have far less of it than its training photos."
    other = names[not change.gained]
    return f"{lead}, against {change.other_share:.0%} for those like it in {other}."


def moved_classes(comparison: ModelComparison) -> dict[int, Change[Array]]:
    return {
        c: pair
        for c, pair in comparison.by_class.items()
        if pair.before.mean() != pair.after.mean()
    }


def moved_rows(comparison: ModelComparison) -> list[list[str]]:
    """Each is a class's title, and its figure before and after."""
    workspace = comparison.workspaces.before

    def figure(values: Array) -> str:
        if not workspace.images.outputs.discrete:
            return f"{values.mean():.3g}"
        return f"{values.mean():.0%} ({values.sum():,} of {len(values):,})"

    return [
        [workspace.titles[c], *map(figure, pair)] for c, pair in moved_classes(comparison).items()
    ]


def image_records(comparison: ModelComparison) -> list[dict[str, Any]]:
    """A row for each shared photo. `change` is "fixed", "broken", "changed" or nothing."""
    images = comparison.workspaces.before.images
    changes = np.where(comparison.changed, "changed", "").astype(object)
    changes[comparison.turned(True)], changes[comparison.turned(False)] = "fixed", "broken"
    rows = zip(comparison.images.before.tolist(), *comparison.answers, changes, strict=True)
    return [
        {
            "image": images.names[n],
            "class": images.label_of(n) or None,
            "before": before,
            "after": after,
            "change": change or None,
        }
        for n, before, after, change in rows
    ]


def comparison_record(comparison: ModelComparison) -> dict[str, Any]:
    classes, merits = comparison.workspaces.before.images.classes, comparison.merits
    return {
        "images": len(comparison),
        "changed": int(comparison.changed.sum()),
        "fixed": len(comparison.turned(True)),
        "broken": len(comparison.turned(False)),
        "before": merits and float(merits.before.mean()),
        "after": merits and float(merits.after.mean()),
        "difference": comparison.difference and comparison.difference._asdict(),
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
