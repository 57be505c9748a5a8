"""Every method's scores beside the paper's, where the error lies, and the sanity check."""

import streamlit as st

from explorer.app.choices import choose_method
from explorer.app.error_views import show_by_class, show_confusion, show_split
from explorer.app.showing import offer_table
from explorer.app.text import page_heading, section
from explorer.app.trade_off_view import show_trade_off
from explorer.app.visit import current_visit
from explorer.app.waiting import ready, scores_ready
from explorer.figures import benchmark_tables as tables
from explorer.figures.latex import benchmark_latex, sanity_latex
from explorer.figures.tables import benchmark_csv
from explorer.jobs.queue import Job
from explorer.measures import paper
from explorer.measures.sanity import SEEDS, TRAINED_SEEDS
from explorer.methods.registry import BIAS_ONLY, PERFECT, RANDOM, RANDOM_IMPORTANCE
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.views.descriptions import model_quality
from explorer.views.scores import score_row
from explorer.views.wording import fit_notes, metric_texts
from explorer.workspace.sanity import sanity_rows

visit = current_visit()
workspace = visit.workspace
with_paper = workspace.manifest.source == "caltech101"
papers_accuracy = f" The paper's own ResNet-50 has a test accuracy of {paper.ACCURACY:.1%}."

page_heading(
    "Benchmark",
    f"Every method at K = {DEFAULT_K}, on {len(workspace.images.having('evaluation'))} "
    f"{'class-balanced ' if workspace.images.outputs.exclusive else ''}held-out images. "
    + model_quality(workspace.predictions)
    + (papers_accuracy if with_paper else ""),
)
methods = workspace.methods.all()
unavailable = {m.title: why for m in methods if (why := workspace.unavailable(m))}
scored = [
    method
    for method in (*methods, RANDOM, BIAS_ONLY)
    if method.title not in unavailable and scores_ready(visit, BankSpec(method))
]
rows = [score_row(workspace, BankSpec(method)) for method in scored]
if not rows:
    st.stop()
st.html(tables.benchmark_html(rows, with_paper, unavailable))
for column, text in zip(
    st.columns(4), metric_texts(workspace.images.outputs).values(), strict=False
):
    column.caption(f"**{text.title}.** {text.meaning}")
notes = ["Bias only is what a method scores by saying nothing."]
notes += [note for row in rows for note in fit_notes(row.method_title, row.k, row.summary)]
offer_table("benchmark", " ".join(notes), benchmark_csv(rows), benchmark_latex(rows, with_paper))

st.divider()
controls = [each for each in (PERFECT, RANDOM_IMPORTANCE) if workspace.scores.has(BankSpec(each))]
show_trade_off(visit, [*rows, *(score_row(workspace, BankSpec(each)) for each in controls)])
if not workspace.images.outputs.exclusive:
    st.stop()

st.divider()
show_split([row for row in rows if row.method != RANDOM.name])
st.divider()
method = choose_method(width=220)
if method in scored:
    show_by_class(workspace, method)
    show_confusion(workspace, method)
else:
    waiting = f"{method.title} has not been scored yet; see the top of the page."
    st.caption(unavailable.get(method.title, waiting))

st.divider()
section(
    "Sanity check",
    "The paper's Table 3, computed on our model at K = 1. A sound measure gives the perfect "
    "explanation no error, and notices when its importances, or its concepts too, are random.",
)
if ready(visit, Job("sanity")):
    checks = sanity_rows(workspace)
    st.html(tables.sanity_html(checks))
    offer_table(
        "sanity-check",
        f"Means over {SEEDS} seeds, or {TRAINED_SEEDS} for C-SHAP-Eval, whose one network serves "
        "all classes and is trained on the model's outputs. Cost is for one image, after the "
        "concepts are scored.",
        tables.sanity_csv(checks),
        sanity_latex(checks),
    )
