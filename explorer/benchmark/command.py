"""surf-explorer benchmark"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.benchmark.comparison import (
    FITTED_TITLE,
    Cell,
    Comparison,
    Entry,
    comparison_csv,
    comparison_records,
    difference_cell,
    marked_name,
    marks_note,
    score_cell,
)
from explorer.benchmark.findings import can_it_be_trusted
from explorer.benchmark.provenance import provenance
from explorer.benchmark.running import run_benchmark, wanted_rows
from explorer.cards.descriptions import model_quality, scored_images
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.errors import UserError
from explorer.figures.printing.formats import SUFFIXES, format_of
from explorer.jobs.cluster import on_cluster
from explorer.jobs.console import print_table, tell
from explorer.measures.metrics import METRICS, metrics_of
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.workspace import Workspace


def benchmark(
    folder: options.Folder = None,
    methods: options.Methods = None,
    k: options.Ks = None,
    seeds: options.Seeds = 1,
    against: options.Against = None,
    layer: options.Layer = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    as_latex: Annotated[bool, Option("--latex", help="Print LaTeX tables.")] = False,
    columns: Annotated[
        str | None,
        Option(metavar="A,B", help="The metrics of the table or LaTeX. The first is plotted."),
    ] = None,
    intervals: Annotated[bool, Option(help="Whether LaTeX shows 95% intervals.")] = True,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a chart (.svg, .pdf or .png).")
    ] = None,
    chart: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What --plot draws: scores, curves, differences, trade-off, split, classes or "
            "confusion. Default: scores, or curves for several K.",
        ),
    ] = None,
    width: options.FigureWidth = None,
    pictures: Annotated[
        bool, Option("--pictures", help="Also measure picture match and stability if missing.")
    ] = False,
    scheduler: options.Scheduler = None,
    overwrite: options.Replace = False,
) -> None:
    """Print SURF scores with 95% intervals, computing those that are missing.

    Without --methods: every method already scored, and the controls. Without --k: K = 5.
    """
    if as_json + as_csv + as_latex > 1:
        raise UserError("--json, --csv and --latex are different formats; give only one.")
    files = OutputFiles("benchmark", overwrite)
    if plot:
        files.check(plot, *SUFFIXES, option="--plot")
    elif chart or width:
        raise UserError("--chart and --width describe a chart; add --plot FILE to save one.")
    ks = None if k is None else options.parse_ks(k)
    shown = None if columns is None else options.comma_separated(columns.lower(), "--columns")
    with on_cluster(scheduler):
        workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
        if plot:
            from explorer.api import charts

            charts.check_chart(workspace, chart)
        names = None if methods is None else options.comma_separated(methods, "--methods")
        wanted = wanted_rows(workspace, names, against, layer, tell)
        wanted = replace(wanted, ks=ks, seeds=seeds, columns=shown, qualities=pictures)
        comparison = run_benchmark(workspace, wanted, tell)
    if plot:
        figure = charts.benchmark_chart(workspace, comparison, chart, shown[0] if shown else None)
        files.write(plot, figure.printed(format_of(plot), width))
    if as_csv:
        print(comparison_csv(comparison), end="")
    elif as_latex:
        from explorer.benchmark.latex import benchmark_latex

        print(benchmark_latex(comparison, intervals=intervals), end="")
    else:
        print_scores(workspace, comparison, as_json)


def print_scores(workspace: Workspace, comparison: Comparison, as_json: bool) -> None:
    """Print a comparison as tables with their notes, or as the JSON of `benchmark --json`."""
    if not as_json:
        _print_tables(workspace, comparison)
        return
    report = {
        "source": workspace.manifest.source,
        "model": workspace.manifest.model.title,
        "note": comparison.note,
        "caveats": list(map(asdict, workspace.predictions.caveats)),
        "classes": workspace.images.classes,
        "task": workspace.images.task,
        "accuracy": workspace.predictions.accuracy,
        "evaluation_images": comparison.images,
        "layer": next((spec.layer for spec in comparison.specs if spec.inner), None),
        "provenance": provenance(workspace, comparison.seeds),
        "rows": comparison_records(comparison),
    }
    print(json.dumps(report, indent=1))


def _print_tables(workspace: Workspace, comparison: Comparison) -> None:
    metrics = list(comparison.metrics)
    if metrics == list(metrics_of(workspace.images.outputs)):
        measured = {name for row in comparison.rows for name in row.summary.metrics}
        metrics += [name for name in ("mistakes_top1", "picture_match") if name in measured]
    notes = [f"Means over {scored_images(workspace.images)}, with 95% intervals."]
    if comparison.seeds > 1:
        notes.append(comparison.seeds_note)
    notes += [
        comparison.layer_note,
        marks_note(comparison.rows),
        model_quality(workspace.predictions, beside=comparison.note),
    ]
    notes.append(comparison.note)
    if len(comparison.ks) == 1 and not comparison.layer_note:
        notes.append(can_it_be_trusted(workspace, comparison.rows))
    scores = partial(score_cell, comparison)
    note = " ".join(filter(None, notes))
    _print_table(comparison.entries, metrics, scores, note, with_images=True)
    if metrics := comparison.differing_metrics:
        note = comparison.differences_note
        _print_table(comparison.compared, metrics, difference_cell, note, prefix="Δ ")


def _print_table(
    entries: Sequence[Entry],
    metrics: Sequence[str],
    cell_of: Callable[[Entry, str], Cell],
    note: str,
    prefix: str = "",
    with_images: bool = False,
) -> None:
    rows = [
        [marked_name(entry.row), str(entry.row.k), *(str(cell_of(entry, m)) for m in metrics)]
        for entry in entries
    ]
    titles = ["Method", "K", *(prefix + METRICS[metric].title for metric in metrics)]
    if with_images:
        titles.append(FITTED_TITLE)
        rows = [[*row, entry.row.fitted_text] for row, entry in zip(rows, entries, strict=True)]
    print_table(titles, rows, note)
