"""A comparison's cells as text, for the terminal, a page and a paper alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS
from explorer.views.benchmark.comparison import Comparison, Entry
from explorer.views.benchmark.scores import Row
from explorer.views.wording import counted, signed
from explorer.workspace.banks.banks import FittedImages

LEVEL = 0.05
FITTED_TITLE = "Images fitted"
_MARKS = {
    "†": "Its concept scores read the head's weights, or can rebuild them, so it is not ranked.",
    "‡": "It has an offset, one more bar that is the same on every image. The paper's have none.",
}


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A `figure`, what follows it on its line, and its `interval`. A `strong` one is set bold."""

    figure: str = "–"
    aside: str = ""
    interval: str = ""
    strong: bool = False

    def __str__(self) -> str:
        return " ".join(filter(None, (self.figure, self.aside, self.interval)))


def marked_name(row: Row) -> str:
    return row.method_title + row.marks


def marked_title(comparison: Comparison, row: Row) -> str:
    """With its K where that is needed, and its marks."""
    return comparison.title(row) + row.marks


def marks_note(rows: Sequence[Row]) -> str:
    """What the marks of these rows mean."""
    used = "".join(row.marks for row in rows)
    return " ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used)


def fitted_note(rows: Sequence[Row], noun: str = "class") -> str:
    """Return a sentence on how many training images each method found its concepts in."""
    methods: dict[FittedImages, dict[str, None]] = {}
    for row in rows:
        if row.fitted:
            methods.setdefault(row.fitted, {})[row.method_title] = None
    counts = [
        f"{counted(total, 'training image')}, up to {most} for each {noun} ({', '.join(titles)})"
        for (total, most), titles in sorted(methods.items(), reverse=True)
    ]
    return f"Concepts were found in {'; and in '.join(counts)}." if counts else ""


def contenders(comparison: Comparison) -> list[Entry]:
    return [e for e in comparison.entries if e.row.ranked]


def score_cell(comparison: Comparison, entry: Entry, metric: str) -> Cell:
    """Strong if it is, as printed, the best of two or more contenders."""
    text, estimate = METRICS[metric], entry.row.summary.metrics.get(metric)
    if estimate is None:
        return Cell()
    rivals = [each for each in contenders(comparison) if metric in each.row.summary.metrics]
    means: Sequence[float] = [each.row.summary.metrics[metric].mean for each in rivals]
    best = (min if METRICS[metric].lower_is_better else max)(means, default=0)
    figure = text.number(estimate.mean)
    return Cell(
        figure=figure,
        aside=f"± {text.number(entry.spread[metric])}" if metric in entry.spread else "",
        interval=text.interval(estimate),
        strong=len(rivals) > 1 and entry in rivals and figure == text.number(best),
    )


def difference_cell(entry: Entry, metric: str) -> Cell:
    """Strong if its corrected p-value is under `LEVEL`."""
    if metric not in entry.differences:
        return Cell()
    text, (mean, low, high, p) = METRICS[metric], entry.differences[metric]
    return Cell(
        figure=signed(mean, text.decimals),
        aside="(p < 0.001)" if p < 0.001 else f"(p = {p:.3f})",
        interval=text.interval(Estimate(mean, low, high)).replace("-", "−"),
        strong=p < LEVEL,
    )
