"""The benchmark as a section of a document, with its charts as pictures."""

import base64

from markupsafe import Markup
from plotly.graph_objects import Figure

from explorer.app.fragments.markup import control, render
from explorer.benchmark.charts.scores import differences_chart, scores_chart
from explorer.benchmark.comparison import Comparison, marks_note
from explorer.benchmark.findings import most_faithful
from explorer.benchmark.tables import differences_html, scores_html
from explorer.cards.descriptions import model_quality
from explorer.cards.verdicts import trust_warning
from explorer.figures.chart_layout import ChartSpec
from explorer.figures.printing.chart import chart_file
from explorer.measures.metrics import METRICS, ranking_metric
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace


def scores_section(workspace: Workspace, comparison: Comparison) -> Markup:
    """Return a comparison's findings, tables and charts as HTML that needs no script."""
    metric, compared = ranking_metric(workspace.images.outputs), bool(comparison.differing_metrics)
    charts = [svg_picture(scores_chart(comparison, metric), f"{METRICS[metric].title} by method")]
    if compared:
        charts.append(svg_picture(differences_chart(comparison, metric), "Paired differences"))
    return render(
        "document_scores",
        findings=[*_findings(workspace, comparison), *_warnings(workspace, comparison)],
        comparison=comparison,
        table=scores_html(comparison),
        notes=[
            model_quality(workspace.predictions, beside=comparison.note),
            comparison.note,
            marks_note(comparison.rows),
        ],
        texts=[METRICS[name] for name in comparison.metrics],
        differences=Markup(differences_html(comparison) if compared else ""),
        charts=charts,
    )


def svg_picture(spec: ChartSpec, alt: str) -> Markup:
    """Return a chart as an image whose SVG is embedded in the HTML."""
    data = base64.b64encode(chart_file(Figure(spec), "svg")).decode()
    return control("printed_chart", data, alt)


def _warnings(workspace: Workspace, comparison: Comparison) -> list[str]:
    """One for each method whose cards are poor, at the first K of it in the table."""
    firsts: dict[str, BankSpec] = {}
    for spec in comparison.specs:
        if not spec.is_control:
            firsts.setdefault(spec.method.name, spec)
    return list(filter(None, (trust_warning(workspace, spec) for spec in firsts.values())))


def _findings(workspace: Workspace, comparison: Comparison) -> list[str]:
    """One for each K, since methods are compared at the same K."""
    findings = []
    for k in comparison.ks:
        rows = [row for row in comparison.rows if row.k == k or row.control or row.imported]
        if finding := most_faithful(workspace, rows, comparison.seeds):
            findings.append(f"At K = {k}, {finding}")
    return findings
