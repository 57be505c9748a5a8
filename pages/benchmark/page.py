"""Benchmark: every method's scores beside the paper's, where the error lies, and the checks."""

from collections.abc import Sequence

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.charts import saveable_chart
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.readiness import missing_scores, offer_one_of
from explorer.benchmark import paper, tables
from explorer.benchmark.charts.scores import differences_chart
from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.checks.sanity import SEEDS, TRAINED_SEEDS, sanity_rows, sanity_task
from explorer.benchmark.checks.stability import checks_plan
from explorer.benchmark.comparison import Comparison, compare, comparison_csv
from explorer.benchmark.findings import can_it_be_trusted, is_poor_row, most_faithful
from explorer.benchmark.latex import benchmark_latex, sanity_latex
from explorer.benchmark.paper_notes import paper_notes
from explorer.benchmark.rows import Row
from explorer.benchmark.tables import differences_html, scores_html
from explorer.cards.descriptions import model_quality, scored_images
from explorer.figures.wording import fit_notes
from explorer.jobs.goals import Job
from explorer.measures.metrics import METRICS, metrics_of, ranking_metric
from explorer.methods.cdisco_released import CDISCO_RELEASED
from explorer.methods.controls import BIAS_ONLY, RANDOM
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.workspace.banks.asking import seeded
from explorer.workspace.workspace import Workspace

from .charts import errors_section, qualities_section

PARAMETERS = ("method", "metric", "against", "seeds", "compute")
_SEEDS = 3
_LARGER_KS = (10, 20)


def benchmark_page(draft: PageDraft) -> Markup:
    """Draw the Benchmark: the scores so far, an offer to compute the rest, and the checks."""
    workspace, scores = draft.workspace, draft.workspace.scores
    draft.complete = False
    methods = workspace.methods.all()
    unavailable = {m.title: why for m in methods if (why := workspace.unavailable(m))}
    specs = [BankSpec(method) for method in methods if method.title not in unavailable]
    # These take a moment. Any other method is fitted only when someone asks for it.
    controls_shown = [BankSpec(RANDOM), BankSpec(BIAS_ONLY)]
    quick = [*(spec for spec in specs if spec.method.imported), *controls_shown]
    comparison = compare(workspace, list(filter(scores.has, [*specs, *controls_shown])))
    rows, exclusive = comparison.rows, workspace.images.outputs.exclusive
    if exclusive and any(
        row.method == PURSUIT.name and is_poor_row(rows, row, "emd") for row in rows
    ):
        quick += [BankSpec(PURSUIT, k) for k in _LARGER_KS]
    scoring = [missing_scores(draft, spec) for spec in quick]
    return draft.render(
        "benchmark",
        table=rows and _table_html(draft, comparison, unavailable),
        scoring=next(filter(None, scoring), ""),
        lacking=offer_one_of(
            draft, _lacking(workspace, [s for s in specs if s not in quick], comparison)
        ),
        paired=_paired_html(draft, rows),
        qualities=rows and qualities_section(draft, rows),
        errors=rows and exclusive and errors_section(draft, rows),
        sanity=exclusive and sanity_task(workspace).done and _sanity_html(draft),
    )


def _lacking(
    workspace: Workspace, specs: Sequence[BankSpec], comparison: Comparison
) -> dict[str, Job]:
    """What the page would show once it is computed, by title."""
    jobs = {
        spec.method.title: Job.for_bank("scores", spec)
        for spec in specs
        if spec not in comparison.specs
    }
    if any(checks_plan(workspace, spec) for spec in comparison.specs):
        jobs["Stability"] = Job("stability", k=DEFAULT_K)
    matched = (spec for spec in comparison.specs if spec.k > 1 and not spec.method.is_control)
    if not all(picture_match_of(workspace).task(spec).done for spec in matched):
        jobs["Picture match"] = Job("pictures", k=DEFAULT_K)
    if workspace.images.outputs.exclusive and not sanity_task(workspace).done:
        jobs["Sanity check"] = Job("sanity")
    return jobs


def _table_html(draft: PageDraft, comparison: Comparison, unavailable: dict[str, str]) -> Markup:
    workspace, rows = draft.workspace, comparison.rows
    with_paper = workspace.manifest.source == "caltech101"
    is_ours = workspace.model.record.as_built_in
    folded = [] if is_ours else [r for r in rows if r.control or r.method == CDISCO_RELEASED.name]
    notes = [note for row in rows for note in fit_notes(row.method_title, row.k, row.summary)]
    metrics = list(metrics_of(workspace.images.outputs).values())
    if "mistakes_top1" in rows[0].summary.metrics:
        metrics.append(METRICS["mistakes_top1"])
    return draft.render(
        "benchmark_table",
        finding=most_faithful(workspace, rows),
        trust=can_it_be_trusted(workspace, rows),
        k=DEFAULT_K,
        images=scored_images(workspace.images),
        quality=model_quality(workspace.predictions),
        papers_accuracy=f"{paper.ACCURACY:.1%}" if with_paper else "",
        table=tables.benchmark_html(
            rows, with_paper, unavailable if is_ours else {}, [r for r in rows if r not in folded]
        ),
        folded=not is_ours and tables.benchmark_html(rows, with_paper, unavailable, folded),
        metrics=metrics,
        notes=[tables.table_note(rows), *notes],
        downloads=_offer_comparison(draft, "benchmark", comparison, with_paper),
        differences=paper_notes(workspace, rows) if with_paper else {},
    )


def _paired_html(draft: PageDraft, rows: Sequence[Row]) -> Markup:
    workspace = draft.workspace
    specs = {r.method: BankSpec(workspace.method(r.method), r.k) for r in rows if not r.control}
    if len(specs) < 2:
        return Markup()
    titles = {"": "Choose a method"} | {name: spec.method.title for name, spec in specs.items()}
    name, methods = controls.select(draft, "Compare with", "against", titles)
    count, counts = controls.switch(
        draft, "Seeds", "seeds", {"1": "1", f"{_SEEDS}": f"{_SEEDS}"}, "1"
    )
    runs = {spec: seeded(spec, int(count)) for spec in specs.values()}
    shown = [spec for spec in runs if all(map(workspace.scores.has, runs[spec]))]
    against = specs[name] if name and specs[name] in shown and len(shown) > 1 else None
    lacking = {s.method.title: Job.for_bank("seeds", runs[s][-1]) for s in runs if s not in shown}
    comparison, chart = compare(workspace, shown, seeds=int(count), against=against), ""
    if against:
        spec = differences_chart(comparison, ranking_metric(workspace.images.outputs))
        chart = saveable_chart(draft, "differences", spec, "Paired differences")
    return draft.render(
        "benchmark_paired",
        fields=[methods, counts],
        comparison=comparison,
        over_seeds=shown and int(count) > 1 and scores_html(comparison),
        chart=chart,
        differences=against and differences_html(comparison),
        downloads=_offer_comparison(draft, "comparison", comparison),
        lacking=offer_one_of(draft, lacking),
    )


def _sanity_html(draft: PageDraft) -> Markup:
    rows = sanity_rows(draft.workspace)
    return draft.render(
        "benchmark_sanity",
        table=tables.sanity_html(rows),
        seeds=SEEDS,
        trained_seeds=TRAINED_SEEDS,
        downloads=[
            draft.offer(
                "CSV", "sanity-check.csv", lambda: tables.sanity_csv(rows).encode(), public=True
            ),
            draft.offer(
                "LaTeX", "sanity-check.tex", lambda: sanity_latex(rows).encode(), public=True
            ),
        ],
    )


def _offer_comparison(
    draft: PageDraft, name: str, comparison: Comparison, with_paper: bool = False
) -> Markup:
    csv = draft.offer(
        "CSV", f"{name}.csv", lambda: comparison_csv(comparison).encode(), public=True
    )
    return csv + draft.offer(
        "LaTeX",
        f"{name}.tex",
        lambda: benchmark_latex(comparison, with_paper=with_paper).encode(),
        public=True,
    )
