"""The top of the Benchmark page: its conclusion, its table, and the methods not yet in it."""

import streamlit as st

from explorer.app.showing import offer_table
from explorer.app.text import literal
from explorer.app.visit import Visit
from explorer.app.waiting import ready, scores_ready
from explorer.figures import benchmark_tables as tables
from explorer.figures.latex import benchmark_latex
from explorer.figures.tables import comparison_csv
from explorer.jobs.goals import Job
from explorer.measures import paper
from explorer.measures.metrics import metrics_of
from explorer.methods.controls import BIAS_ONLY, RANDOM
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.views.comparison import Comparison, compare
from explorer.views.descriptions import model_quality, scored_images
from explorer.views.findings import most_faithful
from explorer.views.paper_notes import paper_notes
from explorer.views.scores import Row
from explorer.views.wording import fit_notes
from explorer.workspace.workspace import Workspace


def show_score_table(visit: Visit) -> list[Row]:
    """The rows that it shows. A method is fitted only when someone asks for it."""
    workspace = visit.workspace
    methods = workspace.methods.all()
    unavailable = {m.title: why for m in methods if (why := workspace.unavailable(m))}
    specs = [BankSpec(method) for method in methods if method.title not in unavailable]
    scored = list(filter(workspace.scores.has, specs))
    scored += [spec for spec in map(BankSpec, (RANDOM, BIAS_ONLY)) if scores_ready(visit, spec)]
    comparison = compare(workspace, scored)
    if scored:
        _show_rows(workspace, comparison, unavailable)
    for spec in specs:
        if spec not in scored and ready(visit, Job.for_bank("scores", spec), always_ask=True):
            st.rerun()
    return comparison.rows


def _show_rows(workspace: Workspace, comparison: Comparison, unavailable: dict[str, str]) -> None:
    rows = comparison.rows
    images, with_paper = workspace.images, workspace.manifest.source == "caltech101"
    if finding := most_faithful(workspace, rows):
        st.container(key="finding").markdown(literal(finding))
    theirs = f" The paper's own ResNet-50 has a test accuracy of {paper.ACCURACY:.1%}."
    st.caption(
        f"At K = {DEFAULT_K}, on {scored_images(images)}. {model_quality(workspace.predictions)}"
        + (theirs if with_paper else "")
    )
    st.html(tables.benchmark_html(rows, with_paper, unavailable))
    for column, text in zip(st.columns(4), metrics_of(images.outputs).values(), strict=False):
        column.caption(f"**{text.title}.** {text.meaning}")
    notes = ["Bias only is what a method scores by saying nothing.", tables.table_note(rows)]
    notes += [note for row in rows for note in fit_notes(row.method_title, row.k, row.summary)]
    latex = benchmark_latex(comparison, with_paper=with_paper)
    offer_table("benchmark", " ".join(filter(None, notes)), comparison_csv(comparison), latex)
    if with_paper:
        with st.expander("Why our rows differ from the paper's"):
            for title, note in paper_notes(workspace, rows).items():
                st.markdown(f"**{literal(title)}.** {literal(note)}")
