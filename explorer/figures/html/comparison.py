"""A comparison's scores and paired differences as HTML tables."""

from collections.abc import Callable, Sequence
from functools import partial

from markupsafe import Markup

from explorer.figures.html.table import cell, heading, table
from explorer.measures.metrics import METRICS
from explorer.views.benchmark.comparison import Comparison, Entry
from explorer.views.benchmark.comparison_text import (
    FITTED_TITLE,
    Cell,
    difference_cell,
    marked_title,
    score_cell,
)


def scores_html(comparison: Comparison) -> str:
    """Return the table of scores, with how many images each method was fitted on."""
    scores = partial(score_cell, comparison)
    return _table(comparison, comparison.entries, comparison.metrics, scores, with_images=True)


def differences_html(comparison: Comparison) -> str:
    return _table(comparison, comparison.compared, comparison.differing_metrics, difference_cell)


def _table(
    comparison: Comparison,
    entries: Sequence[Entry],
    metrics: Sequence[str],
    cell_of: Callable[[Entry, str], Cell],
    with_images: bool = False,
) -> str:
    def cells(entry: Entry) -> list[str]:
        figures = (_cell(cell_of(entry, metric)) for metric in metrics)
        images = [cell(entry.row.fitted_text)] if with_images else []
        return [heading(marked_title(comparison, entry.row)), *figures, *images]

    titles = [heading(METRICS[metric].title) for metric in metrics]
    if with_images:
        titles.append(heading(FITTED_TITLE))
    return table(
        [[heading("Method", "surf-left"), *titles]],
        [cells(entry) for entry in entries if not entry.row.control],
        [cells(entry) for entry in entries if entry.row.control],
    )


def _cell(shown: Cell) -> Markup:
    return cell(shown.figure, shown.interval, strong=shown.strong, aside=shown.aside)
