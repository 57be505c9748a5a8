"""The Benchmark page's charts, each of which clicks through to the images behind it."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from explorer.app.address import choose
from explorer.app.showing import clicked_on
from explorer.app.text import section
from explorer.data.output_types import CLASSES
from explorer.figures.errors import class_chart, class_rows, confusion_chart, split_chart
from explorer.measures.metrics import error_titles
from explorer.measures.parsimony import ROUNDING
from explorer.methods.base import Method
from explorer.methods.spec import BankSpec
from explorer.paths import PAGES
from explorer.views.scores import Row
from explorer.views.wording import counted
from explorer.workspace.workspace import Workspace

_CONFUSIONS = {"model": "Model against truth", "surrogate": "Surrogate against model"}


def show_split(workspace: Workspace, rows: Sequence[Row]) -> None:
    evaluated = counted(len(workspace.images.scored), "image")
    section(
        "The predicted class against all the others",
        "Concepts made for one class may fit its own images and fail on the rest. On the table's "
        f"{evaluated}; click a method for its worst.",
    )
    clicked = clicked_on(split_chart(rows), "split", "Logit error on predicted and other classes")
    if clicked and clicked[0] in {row.method for row in rows if not row.control}:
        _open_images(method=clicked[0], sort="mae")


def show_by_class(workspace: Workspace, method: Method) -> None:
    title, switch = st.columns([3, 1], vertical_alignment="bottom")
    with title:
        section(
            f"{method.title} by class",
            f"Mean error, on {_all_held_out(workspace)}. Click a bar for its worst images.",
        )
    with switch.container(horizontal_alignment="right"):
        options = error_titles(CLASSES)
        metric = choose(
            "Error", "metric", options, widget=st.segmented_control, label_visibility="collapsed"
        )
    images = workspace.images
    errors = getattr(workspace.scores.by_image(BankSpec(method)), metric)
    if errors.max() < ROUNDING:
        st.info(f"{method.title} has no error on any class.", icon=":material/check_circle:")
        return
    labels = images.labels[images.held_out]
    for row in range(class_rows(labels)):
        figure = class_chart(errors, labels, workspace.titles, metric, row)
        key = f"by-class-{row + 1}" if row else "by-class"
        if clicked := clicked_on(figure, key, f"Error of {method.title} for each class"):
            _open_images(method=method.name, true=images.classes[clicked[0]], sort=metric)


def show_confusion(workspace: Workspace, method: Method) -> None:
    title, switch = st.columns(2, vertical_alignment="bottom")
    with title:
        section(
            "Confusions",
            f"The most frequent, among {_all_held_out(workspace)}. Click a dot for its images.",
        )
    with switch.container(horizontal_alignment="right"):
        kind = choose(
            "Confusions",
            "confusion",
            _CONFUSIONS if workspace.images.labelled else {"surrogate": _CONFUSIONS["surrogate"]},
            widget=st.segmented_control,
            label_visibility="collapsed",
        )
    images = workspace.images
    predicted = workspace.predictions.classes[images.held_out]
    if kind == "model":
        filters, axes = ("true", "predicted"), ("True class", "Model's class")
        pairs = images.labels[images.held_out], workspace.predictions.answers[images.held_out]
    else:
        filters, axes = ("predicted", "surrogate"), ("Model's class", f"{method.title}'s class")
        pairs = predicted, workspace.scores.by_image(BankSpec(method)).surrogate_predictions
    if (pairs[0] == pairs[1]).all():
        st.info("They agree on every held-out image.", icon=":material/check_circle:")
        return
    figure = confusion_chart(*pairs, workspace.all_titles, *axes)
    if clicked := clicked_on(figure, f"confusion-{kind}", _CONFUSIONS[kind]):
        chosen = {name: workspace.all_names[c] for name, c in zip(filters, clicked, strict=True)}
        _open_images(method=method.name, **chosen)


def _all_held_out(workspace: Workspace) -> str:
    return f"all {counted(len(workspace.images.held_out), 'held-out image')}"


def _open_images(**selection: str) -> NoReturn:
    st.switch_page(PAGES / "images.py", query_params=selection)
