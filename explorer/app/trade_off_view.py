"""The Benchmark page's second axis: what the concepts are like, besides being faithful."""

from collections.abc import Sequence

import streamlit as st

from explorer.app.showing import show_chart
from explorer.app.text import section
from explorer.app.visit import Visit
from explorer.app.waiting import ready
from explorer.figures.trade_off import qualities_html, trade_off_chart
from explorer.jobs.goals import Job
from explorer.measures.metrics import qualities, ranking_metric
from explorer.methods.spec import DEFAULT_K
from explorer.study.trends import METRICS
from explorer.views.scores import Row
from explorer.views.wording import pictured_note


def show_trade_off(visit: Visit, rows: Sequence[Row]) -> None:
    section(
        "Beyond the error",
        "SURF alone is easy to game: the head's own weights score zero and explain nothing. "
        "These figures say more about each method's concepts.",
    )
    ready(visit, Job("stability", k=DEFAULT_K), always_ask=True)
    shown = [name for name in qualities() if any(name in row.summary.metrics for row in rows)]
    fixed_positions = visit.workspace.distinctness.fixed_positions()
    figures = st.container()
    if "distinctness" in shown:
        left, figures = figures.columns([11, 9], gap="medium")
        with left:
            metric = ranking_metric(visit.workspace.images.outputs)
            figure = trade_off_chart(rows, metric, fixed_positions)
            show_chart(figure, "trade-off", "Error against distinctness")
    if shown:
        with_concepts = [row for row in rows if row.k >= 2 or row.imported]
        figures.html(qualities_html(with_concepts, fixed_positions))
        for column, name in zip(st.columns(3), shown, strict=False):
            column.caption(f"**{METRICS[name].title}.** {METRICS[name].meaning}")
    if fixed_positions:
        st.caption(
            "Fixed positions is a control with no concepts: its five groups of patches are the "
            "corners and the centre of each photo. Layout alone earns that much distinctness."
        )
    for row in rows:
        if "mismatch" in row.summary.metrics:
            st.caption(pictured_note(row.title, row.summary.metrics))
