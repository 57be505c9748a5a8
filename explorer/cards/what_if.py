"""What the model would say if some concepts were taken out of an image's embedding."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from explorer.cards.explained_image import ExplainedImage
from explorer.cards.outputs import Outputs, model_outputs, series_of
from explorer.concepts.presence import taken_out
from explorer.figures import palette
from explorer.figures.wording import percent, signed


def switched_off(explained: ExplainedImage, concepts: Iterable[tuple[int, int]]) -> Outputs:
    """Return the model's own outputs, beside its head's on h without these concepts' parts.

    Each concept is given as a class whose set holds it, and its place there. Parts of several sets
    overlap, so each set's scores are taken from what the earlier ones have left.
    """
    left = explained.embedding.pooled.astype(np.float64)
    sets: dict[int, set[int]] = {}
    for target, place in concepts:
        owner = 0 if explained.bank(target).shared else target
        sets.setdefault(owner, set()).add(place)
    for owner, places in sets.items():
        bank = explained.bank(owner)
        weight = (
            explained.workspace.head.weight[owner] if explained.spec.method.reads_head else None
        )
        presence = bank.presence(explained.embedding.cells[None])
        left = taken_out(left, bank, bank.set_of(owner), sorted(places), weight, presence)
    logits = explained.workspace.head.logits(left)
    changed = replace(explained, embedding=replace(explained.embedding, pooled=left))
    without = series_of(changed, "With them off", palette.NEUTRAL, logits)
    return replace(model_outputs(explained), surrogates=[without])


def what_if_text(outputs: Outputs, target: int, exclusive: bool) -> str:
    """Return a sentence on what `switched_off` found for one output."""
    before, (after,) = outputs.model, outputs.surrogates
    was, now = (
        percent(each.probabilities[target]) if each.probabilities else signed(each.logits[target])
        for each in (before, after)
    )
    gives = f"gives {outputs.titles[target]} {now}"
    text = "With those off, the model " + (
        f"still {gives}" if now == was else f"{gives}, not {was}"
    )
    first, then = int(np.argmax(before.logits)), int(np.argmax(after.logits))
    return (
        f"{text}, and prefers {outputs.titles[then]}."
        if exclusive and first != then
        else f"{text}."
    )
