"""A design's simulation as rows of text, for the page and the command alike."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from explorer.data.labels.class_titles import class_title
from explorer.study.analysis.reporting import Table
from explorer.study.config import Config
from explorer.study.design.simulation import (
    ALPHA,
    MAX_PER_ARM,
    POWER,
    READING_MINUTES,
    Assumptions,
    Budget,
)
from explorer.study.study import Item

STRATEGY_NOTE = (
    "Simulated: what each rule scores on these test items. A total counts even where it is hidden, "
    "since the bars can be added up. Beating a rule is what shows that people learnt more than it."
)
ITEMS_NOTE = "To replace an item, add its image to swap_images. Its twin may change with it."


def budget_table(budget: Budget | None) -> Table:
    """Return the simulated size, length and cost of the study."""
    header = ["", "People an arm", "To recruit in all", "Minutes each", "Pay each", "Cost in all"]
    figures = [f"over {MAX_PER_ARM:,}", "–", "–", "–", "–"]
    if budget:
        figures = [f"{budget.per_arm:,}", f"{budget.recruited:,}", f"{budget.minutes:.1f}"]
        figures += [f"{budget.reward:,.2f}", f"{budget.cost:,.0f}"]
    return header, [[(text, "") for text in ("Simulated", *figures)]]


def budget_note(config: Config, assumed: Assumptions) -> str:
    """Return the sentences that say what the budget assumes."""
    return (
        f"Simulated, from assumptions and not from people: enough to tell "
        f"{assumed.baseline + assumed.effect:g}% in one arm from {assumed.baseline:g}% in the "
        f"control in {POWER:.0%} of studies, at p < {ALPHA} after correction, with "
        f"{config.test_trials} test trials and people who differ by {assumed.spread:g} points. It "
        f"allows {READING_MINUTES} minutes for reading, {assumed.seconds:g} s a trial, "
        f"{assumed.hourly_pay:g} an hour in your currency, a fee of {assumed.fee:g}%, and "
        f"{assumed.lost:g}% who are paid but left out."
    )


def strategy_table(scores: Mapping[str, float]) -> Table:
    """Return what each simple strategy scores."""
    rows = [[(name, ""), (f"{100 * score:.0f}", "")] for name, score in scores.items()]
    return ["Strategy", "Simulated accuracy (%)"], rows


def items_table(items: Sequence[Item]) -> Table:
    """Return a row for each item, with its phase and candidates."""
    rows = [
        (
            i.image,
            i.phase,
            class_title(i.model_prediction),
            ", ".join(map(class_title, i.candidates)),
        )
        for i in items
    ]
    header = ["Image", "Phase", "The model said", "Candidates"]
    return header, [[(text, "") for text in row] for row in rows]


def forecast_record(
    assumed: Assumptions, budget: Budget | None, scores: Mapping[str, float], items: Sequence[Item]
) -> dict[str, Any]:
    """Return the simulation as `study simulate --json` prints it."""
    shown = ("image", "phase", "true_label", "model_prediction", "candidates")
    return {
        "simulated": True,
        "assumptions": asdict(assumed),
        "budget": budget and asdict(budget),
        "strategies": scores,
        "items": [{name: getattr(item, name) for name in shown} for item in items],
    }
