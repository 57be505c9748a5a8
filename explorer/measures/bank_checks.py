"""Checks on a bank besides its score: what it rebuilds, and whether it hides the head."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import mismatch
from explorer.concepts.projections import LayerNormed, Linear, NonNegative, Pursuit
from explorer.data.output_types import OutputType
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.metrics import metrics_of
from explorer.measures.scores import Batch, bank_answers, score_answers
from explorer.models.layers import Readout

_ROWS_AT_ONCE = 256
# A rebuilt weight vector within this share of its length counts as the head's own.
REBUILT_WITHIN = 0.1


class Rebuilding(NamedTuple):
    """The share of `variance` that is rebuilt, and the mean number of `active` concepts."""

    variance: float
    active: float


def rebuilding(bank: Bank, rows: Array) -> Rebuilding:
    """Return what a shared bank rebuilds of (N, D) rows, of which their mean would rebuild 0.

    It judges the dictionary, so pursuit may choose any concept, whether present or not.
    """
    if isinstance(bank.projection, Pursuit):
        bank = replace(bank, projection=replace(bank.projection, example_likeness=None))
    missed, active = 0.0, 0
    for part in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        codes = bank.scores(part)[:, 0]
        rebuilt = codes @ bank.vectors[0] + (bank.offset.vectors[0] if bank.offset else 0)
        missed += float(np.square(part - rebuilt).sum())
        latents = codes[:, :-2] if isinstance(bank.projection, LayerNormed) else codes
        active += int(np.count_nonzero(latents))
    spread = float(np.square(rows - rows.mean(axis=0), dtype=np.float64).sum())
    return Rebuilding(1 - missed / (spread or 1), active / len(rows))


def rebuilds_head(bank: Bank, readout: Readout) -> bool:
    """Return whether most classes' weights w can be made from the directions that are scored.

    Either the bars do it themselves, as Σ_k α_k v_k = w under a linear projection, or w lies in the
    span of the directions. The second counts only while they fill at most half of the space, since
    enough of any directions span every w.
    """
    weights = readout.weight[bank.targets].astype(np.float64)
    encoder = bank.projection.parameters().get("encoder")
    directions = (bank.vectors if encoder is None else encoder[None]).astype(np.float64)
    grouped = weights[None] if bank.shared else weights[:, None]
    rebuilt = []
    if isinstance(bank.projection, Linear):
        rebuilt.append(bank.importances.reshape(*grouped.shape[:2], -1) @ directions)
    if 0 < directions.shape[1] <= directions.shape[2] / 2:
        across = directions.transpose(0, 2, 1)
        rebuilt.append(grouped @ across @ np.linalg.pinv(directions @ across) @ directions)
    limits = REBUILT_WITHIN * np.linalg.norm(grouped, axis=-1)
    return any((np.linalg.norm(each - grouped, axis=-1) < limits).mean() > 0.5 for each in rebuilt)


def pictured_scores(
    bank: Bank,
    factors: Array,
    readout: Readout,
    images: Iterable[Batch],
    outputs: OutputType,
    strata: Array | None = None,
) -> dict[str, Estimate]:
    """Return SURF of the (C, K, D) pictured factors alone, and the bars' "mismatch" with them.

    The mismatch is that of the highest output's card. The factors are coded by non-negative least
    squares and weighed by α = w·v. Their metrics are named "pictured_mae" and so on.
    """
    importances = np.einsum("ckd,cd->ck", factors, readout.weight)
    shown = replace(
        bank, projection=NonNegative(), vectors=factors, importances=importances, pictured=None
    )
    batches, shares = list(images), []
    for embeddings, logits, _ in batches:
        highest = np.arange(len(logits)), logits.argmax(axis=1)
        shares.append(
            mismatch(*(each.contributions(embeddings)[highest] for each in (bank, shown)))
        )
    values = np.concatenate(shares)
    _, summary = score_answers(
        bank_answers(shown, readout, batches, outputs), outputs, strata=strata
    )
    metrics = {f"pictured_{name}": summary.metrics[name] for name in metrics_of(outputs)}
    return {"mismatch": bootstrap_mean(values, strata)} | metrics
