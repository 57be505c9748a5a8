"""A table of banks' scores over seeds, with paired differences, and the text of its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import fmean, stdev
from typing import Any

import numpy as np

from explorer.arrays import Arrays
from explorer.benchmark.rows import Row, on_mistakes, score_row
from explorer.figures.tables import records_csv
from explorer.figures.wording import counted, signed
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS, metrics_of
from explorer.measures.paired import LEVEL, Difference, holm, paired_difference
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.workspace.banks.asking import seeded
from explorer.workspace.banks.banks import FittedImages
from explorer.workspace.workspace import Workspace

FITTED_TITLE = "Images fitted"
_MARKS = {
    "†": "Its concept scores read the head's weights, or can rebuild them, so it is not ranked.",
    "‡": "It has an offset, one more bar that is the same on every image. The paper's have none.",
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One method at one K.

    Attributes:
        row: Each figure, and each end of its interval, is the mean over the seeds.
        spread: Each metric's standard deviation over the seeds, if there are several.
        against_k: The K of the row that it is compared with, if it is compared.
        differences: This row less that one, by metric. The p-values are Holm's.
    """

    row: Row
    spread: Mapping[str, float] = field(default_factory=dict)
    against_k: int | None = None
    differences: Mapping[str, Difference] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A table of scores on this many evaluation `images`.

    Attributes:
        specs: Each entry's bank, at seed 0.
        metrics: The columns that are shown.
        note: The workspace's, which says what head is explained and which classes are covered.
        layer_note: Says that the rows are of an inner layer. Empty if they are of the last.
        against: The name of the method that the others are compared with.
    """

    specs: Sequence[BankSpec]
    entries: Sequence[Entry]
    metrics: Sequence[str]
    images: int
    note: str = ""
    layer_note: str = ""
    seeds: int = 1
    against: str | None = None

    @property
    def rows(self) -> list[Row]:
        """Return each entry's row of scores."""
        return [entry.row for entry in self.entries]

    @property
    def compared(self) -> list[Entry]:
        """Return the entries that have a paired difference from the reference method."""
        return [entry for entry in self.entries if entry.against_k is not None]

    @property
    def differing_metrics(self) -> list[str]:
        """Return the columns in which some row has a paired difference."""
        return [m for m in self.metrics if any(m in each.differences for each in self.entries)]

    @property
    def against_title(self) -> str:
        """Return the title of the method that the others are compared with."""
        return next(row.method_title for row in self.rows if row.method == self.against)

    @property
    def ks(self) -> list[int]:
        """Return the sorted K of the rows whose K was chosen, or of all if none was."""
        chosen = [row for row in self.rows if not (row.control or row.imported)]
        return sorted({row.k for row in chosen or self.rows})

    def title(self, row: Row) -> str:
        """Return a row's title, with its K unless the table has one K or it is a lone control."""
        if (active := row.summary.facts.get("active_concepts", 0)) and round(active) != row.k:
            return f"{row.method_title} (K = {row.k}, {active:.1f} active)"
        alone = row.control and sum(each.method == row.method for each in self.rows) == 1
        if self.ks == [row.k] or (alone and row.k < 2):
            return row.method_title
        return f"{row.method_title} (K = {row.k})"

    @property
    def seeds_note(self) -> str:
        """Return the sentences that say how many seeds the figures cover, and how."""
        if self.seeds == 1:
            return "Each method is fitted once, with seed 0."
        return (
            f"Figures and the ends of intervals are means over {self.seeds} seeds, and ± is the "
            "standard deviation over seeds. Each seed after the first leaves out a random fifth "
            "of the images that a method is fitted on."
        )

    @property
    def differences_note(self) -> str:
        """Return the sentences that say how the differences and their p-values were found."""
        averaged = ", after averaging each image over the seeds" if self.seeds > 1 else ""
        return (
            f"Each row less {self.against_title}, on the same {counted(self.images, 'image')}"
            f"{averaged}, with 95% bootstrap intervals. The p-values are two-sided, from a "
            "sign-flip test, and Holm-corrected within each metric. They cover the choice of "
            "images, not of seeds."
        )


def reference_for(spec: BankSpec, against: BankSpec, ks: Sequence[int]) -> BankSpec:
    """Return what a row is compared with: `against` at its K if among `ks`, else at the first."""
    return replace(against, k=spec.k if spec.k in ks else ks[0], layer=spec.layer)


def compare(
    workspace: Workspace,
    specs: Sequence[BankSpec],
    *,
    seeds: int = 1,
    against: BankSpec | None = None,
    ks: Sequence[int] = (DEFAULT_K,),
    metrics: Sequence[str] | None = None,
) -> Comparison:
    """Return a table with an entry for each spec, and for any reference not among them."""
    references = {spec: reference_for(spec, against, ks) for spec in specs} if against else {}
    entries = {spec: _over_seeds(workspace, spec, seeds) for spec in (*specs, *references.values())}
    pairs = {spec: other for spec, other in references.items() if spec.name != other.name}
    for spec, differences in _differences(workspace, pairs, seeds).items():
        entries[spec] = replace(entries[spec], against_k=pairs[spec].k, differences=differences)
    inner = next((spec.layer for spec in specs if spec.inner), None)
    caveat = f"At the layer {inner}. {workspace.banks.features(inner).caveat}" if inner else ""
    return Comparison(
        layer_note=caveat,
        specs=list(entries),
        entries=list(entries.values()),
        metrics=metrics or list(metrics_of(workspace.images.outputs)),
        images=len(workspace.images.scored),
        note="" if workspace.manifest.model.shipped else workspace.manifest.model.note,
        seeds=seeds,
        against=against.name if against else None,
    )


def _over_seeds(workspace: Workspace, spec: BankSpec, seeds: int) -> Entry:
    """What is measured at seed 0 alone, such as picture match, keeps that value."""
    row = score_row(workspace, spec)
    summaries = [workspace.scores.summary(each) for each in seeded(spec, seeds)]
    if seeds == 1:
        return Entry(row=row)
    estimates = {name: [each.metrics[name] for each in summaries] for name in summaries[0].metrics}
    means = {name: Estimate(*map(fmean, zip(*of, strict=True))) for name, of in estimates.items()}
    on_each = [on_mistakes(workspace, each) for each in seeded(spec, seeds)]
    if all(on_each):
        means["mistakes_top1"] = Estimate(*np.mean(np.array(on_each), axis=0).tolist())
    summary = replace(
        row.summary,
        metrics={**row.summary.metrics, **means},
        directions=fmean(each.directions for each in summaries),
    )
    spread = {name: stdev(each.mean for each in of) for name, of in estimates.items()}
    return Entry(row=replace(row, summary=summary), spread=spread)


def _differences(
    workspace: Workspace, pairs: Mapping[BankSpec, BankSpec], seeds: int
) -> dict[BankSpec, dict[str, Difference]]:
    @cache
    def errors(spec: BankSpec) -> Arrays:
        runs = [workspace.scores.by_image(each) for each in dict.fromkeys(seeded(spec, seeds))]
        return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}

    strata = workspace.images.scored_strata
    found: dict[BankSpec, dict[str, Difference]] = {spec: {} for spec in pairs}
    for metric in metrics_of(workspace.images.outputs):
        family = {
            spec: paired_difference(errors(spec)[metric], errors(other)[metric], strata)
            for spec, other in pairs.items()
            if metric in errors(spec) and metric in errors(other)
        }
        corrected = holm([each.p for each in family.values()])
        for (spec, difference), p in zip(family.items(), corrected, strict=True):
            found[spec][metric] = difference._replace(p=p)
    return found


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
    """Return the title of a row's method, followed by its marks."""
    return row.method_title + row.marks


def marked_title(comparison: Comparison, row: Row) -> str:
    """Return a row's title, with its K where that is needed, followed by its marks."""
    return comparison.title(row) + row.marks


def marks_note(rows: Sequence[Row]) -> str:
    """Say what the marks († and ‡) of these rows mean, or return "" if they have none."""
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
    """Return the entries that may be called best."""
    return [e for e in comparison.entries if e.row.ranked]


def score_cell(comparison: Comparison, entry: Entry, metric: str) -> Cell:
    """Return an entry's cell for a metric, bold if it prints as the best of several contenders."""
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
    """Return the cell of a paired difference, bold if its corrected p-value is under `LEVEL`."""
    if metric not in entry.differences:
        return Cell()
    text, (mean, low, high, p) = METRICS[metric], entry.differences[metric]
    return Cell(
        figure=signed(mean, text.decimals),
        aside="(p < 0.001)" if p < 0.001 else f"(p = {p:.3f})",
        interval=text.interval(Estimate(mean, low, high)).replace("-", "−"),
        strong=p < LEVEL,
    )


_DIFFERENCE_ENDINGS = ("difference", "difference_low", "difference_high", "p")


def benchmark_record(row: Row) -> dict[str, Any]:
    """Return one row as plain data. What was not measured, or does not apply, is None."""
    record: dict[str, Any] = {"method": row.method, "k": row.k}
    for name in dict.fromkeys([*row.summary.measured, *row.summary.metrics]):
        mean, low, high = row.summary.metrics[name]
        record |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    record |= {name: record.get(name) for name in ("mistakes_top1", "picture_match", "stability")}
    record |= {"directions": row.summary.directions, **row.summary.facts}
    total, per_class = row.fitted or (None, None)
    record |= {"fitted_images": total, "fitted_images_per_class": per_class}
    return record | {"reads_head": row.reads_head, "has_offset": row.summary.has_offset}


def comparison_records(comparison: Comparison) -> list[dict[str, Any]]:
    """Return the rows of `benchmark --json`. A difference that was not taken is None."""
    records = []
    for entry in comparison.entries:
        record = benchmark_record(entry.row)
        if comparison.seeds > 1:
            record["seeds"] = comparison.seeds
            record |= {f"{name}_sd": spread for name, spread in entry.spread.items()}
        if comparison.against:
            record |= {"against": comparison.against, "against_k": entry.against_k}
            for name in entry.row.summary.measured:
                values = entry.differences.get(name, [None] * len(_DIFFERENCE_ENDINGS))
                keys = (f"{name}_{ending}" for ending in _DIFFERENCE_ENDINGS)
                record |= dict(zip(keys, values, strict=True))
        records.append(record)
    return records


def comparison_csv(comparison: Comparison) -> str:
    """Return the rows of `benchmark --json` as CSV, each with the comparison's note."""
    records = [record | {"note": comparison.note} for record in comparison_records(comparison)]
    return records_csv(records, list(dict.fromkeys(name for record in records for name in record)))
