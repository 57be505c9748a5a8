"""The Benchmark page's paired comparison, over one seed or several."""

from collections.abc import Sequence

import streamlit as st

from explorer.app.address import choose
from explorer.app.showing import offer_table, show_chart
from explorer.app.text import literal, section
from explorer.app.visit import Visit
from explorer.app.waiting import ready
from explorer.figures.comparison_charts import differences_chart
from explorer.figures.comparison_html import differences_html, scores_html
from explorer.figures.latex import benchmark_latex
from explorer.figures.tables import comparison_csv
from explorer.jobs.goals import Job
from explorer.measures.metrics import ranking_metric
from explorer.methods.asking import seeded
from explorer.methods.spec import BankSpec
from explorer.views.comparison import compare
from explorer.views.scores import Row

_SEEDS = 3


def show_paired(visit: Visit, rows: Sequence[Row]) -> None:
    workspace = visit.workspace
    specs = {r.method: BankSpec(workspace.method(r.method), r.k) for r in rows if not r.control}
    if len(specs) < 2:
        return
    st.divider()
    section(
        "Is the difference real?",
        "Two intervals can overlap while one method is better on nearly every image, so this "
        "compares methods image by image.",
    )
    titles = {name: spec.method.title for name, spec in specs.items()}
    with st.container(horizontal=True):
        name = choose("Compare with", "against", {"": "Choose a method"} | titles, width=220)
        seeds = int(choose("Seeds", "seeds", {"1": "1", str(_SEEDS): str(_SEEDS)}, width=120))
    shown = [spec for spec in specs.values() if all(map(workspace.scores.has, seeded(spec, seeds)))]
    against = specs[name].method if name and specs[name] in shown and len(shown) > 1 else None
    if shown and (against or seeds > 1):
        comparison = compare(workspace, shown, seeds=seeds, against=against)
        if seeds > 1:
            st.html(scores_html(comparison))
            st.caption(comparison.seeds_note)
        note = ""
        if against:
            metric = ranking_metric(workspace.images.outputs)
            show_chart(differences_chart(comparison, metric), "differences", "Paired differences")
            st.html(differences_html(comparison))
            note = literal(comparison.differences_note)
        offer_table("comparison", note, comparison_csv(comparison), benchmark_latex(comparison))
    for spec in specs.values():
        job = Job.for_bank("seeds", seeded(spec, seeds)[-1])
        if spec not in shown and ready(visit, job, always_ask=True):
            st.rerun()
