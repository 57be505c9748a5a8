"""Every method's scores beside the paper's, where the error lies, and the sanity check."""

import streamlit as st

from explorer.app.choices import choose_method
from explorer.app.error_views import show_by_class, show_confusion, show_split
from explorer.app.paired_view import show_paired
from explorer.app.score_table import show_score_table
from explorer.app.showing import offer_table
from explorer.app.text import literal, page_heading, section
from explorer.app.trade_off_view import show_trade_off
from explorer.app.visit import current_visit
from explorer.app.waiting import ready
from explorer.figures import benchmark_tables as tables
from explorer.figures.latex import sanity_latex
from explorer.jobs.goals import Job
from explorer.measures.sanity import SEEDS, TRAINED_SEEDS
from explorer.methods.controls import PERFECT, RANDOM, RANDOM_IMPORTANCE
from explorer.methods.spec import BankSpec
from explorer.views.scores import score_row
from explorer.workspace.sanity import sanity_rows

visit = current_visit()
workspace = visit.workspace

page_heading("Benchmark", "Whose explanations add up to what the model really says?")
rows = show_score_table(visit)
if not rows:
    st.stop()

show_paired(visit, rows)
st.divider()
controls = [each for each in (PERFECT, RANDOM_IMPORTANCE) if workspace.scores.has(BankSpec(each))]
show_trade_off(visit, [*rows, *(score_row(workspace, BankSpec(each)) for each in controls)])
if not workspace.images.outputs.exclusive:
    st.stop()

st.divider()
show_split(workspace, [row for row in rows if row.method != RANDOM.name])
st.divider()
method = choose_method(width=220)
if workspace.scores.has(BankSpec(method)):
    show_by_class(workspace, method)
    show_confusion(workspace, method)
else:
    waiting = f"{method.title} has not been scored yet; see below the table."
    st.caption(literal(workspace.unavailable(method) or waiting))

st.divider()
section(
    "Sanity check",
    "The design of the paper's Table 3, on this model at K = 1. A sound measure gives the perfect "
    "explanation no error, and notices when its importances, or its concepts too, are random.",
)
if ready(visit, Job("sanity"), always_ask=True):
    checks = sanity_rows(workspace)
    st.html(tables.sanity_html(checks))
    offer_table(
        "sanity-check",
        f"Means over {SEEDS} seeds, or {TRAINED_SEEDS} for C-SHAP-Eval. Cost is for one image, "
        "after the concepts are scored. Our C-SHAP-Eval does not reproduce the paper's, which "
        "fails on the perfect explanation: ours has the head folded into its network, and stops "
        "training sooner.",
        tables.sanity_csv(checks),
        sanity_latex(checks),
    )
