"""Choosing and ordering a talk's images. The choice lives in the address, and in the workspace."""

from collections.abc import Sequence

import streamlit as st

from explorer.app.forms.address import choose, set_address
from explorer.app.forms.study.parts import show_thumbnail
from explorer.app.forms.text import literal
from explorer.app.fragments.controls import class_options
from explorer.app.visit import Visit
from explorer.study.known_studies import TALK
from explorer.study.slides.presentation import MAX_IMAGES
from explorer.study.slides.slide_choice import offered_images, suggested_images, tour_image
from explorer.workspace.workspace import Workspace

_OFFERED = 16
_OF_A_TALK = ("images", "tour")


def keep_talk(visit: Visit) -> None:
    """Store the talk that the address holds. A visitor who arrives without one gets the last."""
    store = visit.workspace.store
    given = {name: values for name in _OF_A_TALK if (values := st.query_params.get_all(name))}
    kept: dict[str, list[str]] = store.read_optional(TALK, "address", {})
    if not given and kept:
        st.query_params.update(kept)
    elif given != kept and visit.scene().may_change:
        store.write_json(TALK, {"address": given})


def chosen_slides(workspace: Workspace) -> tuple[list[int], int]:
    """The images in order, and the tour's."""
    held_out = {
        workspace.images.names[image]: image for image in workspace.images.held_out.tolist()
    }
    named = dict.fromkeys(st.query_params.get_all("images"))
    slides = [held_out[name] for name in named if name in held_out][:MAX_IMAGES]
    slides = slides if named else suggested_images(workspace)
    example = held_out.get(st.query_params.get("tour", ""))
    return slides, tour_image(workspace, slides) if example is None else example


def show_picker(visit: Visit, slides: list[int], example: int) -> None:
    workspace = visit.workspace
    with st.grid(8, min_column_width=128):
        show_thumbnail(visit, example, "Tour")
        for place, image in enumerate(slides):
            with st.container(gap="xxsmall"):
                show_thumbnail(visit, image, f"Image {place + 1}")
                _show_moves(workspace, slides, place)
    if refusal := visit.scene().refusal:
        st.caption(literal(f"What you choose here is kept only in this page's address. {refusal}"))
    with st.expander("Add an image, or choose the tour's"):
        options = {"": "The model's mistakes first"} | class_options(workspace)
        name = choose("Held-out images", "true", options, width=280)
        images, held_out = workspace.images, workspace.images.held_out
        offered = offered_images(workspace)
        if name:
            offered = held_out[images.labels[held_out] == images.classes.index(name)].tolist()
        with st.grid(8, min_column_width=128):
            for image in [each for each in offered if each not in slides][:_OFFERED]:
                with st.container(gap="xxsmall"):
                    show_thumbnail(visit, image, "")
                    _show_offers(workspace, slides, image)


def _show_moves(workspace: Workspace, slides: list[int], place: int) -> None:
    image, rest = slides[place], [*slides[:place], *slides[place + 1 :]]
    orders = {
        ("←", "Earlier"): [*rest[: max(0, place - 1)], image, *rest[max(0, place - 1) :]],
        ("→", "Later"): [*rest[: place + 1], image, *rest[place + 1 :]],
        ("✕", "Remove"): rest,
    }
    with st.container(horizontal=True, gap="xxsmall"):
        for (label, meaning), order in orders.items():
            st.button(
                label,
                key=f"{meaning.lower()}-{image}",
                help=meaning,
                disabled=order == slides,
                on_click=_write,
                args=(workspace, order),
            )


def _show_offers(workspace: Workspace, slides: list[int], image: int) -> None:
    with st.container(horizontal=True, gap="xxsmall"):
        st.button(
            "Add",
            key=f"add-{image}",
            disabled=len(slides) >= MAX_IMAGES,
            on_click=_write,
            args=(workspace, [*slides, image]),
        )
        tour = {"tour": workspace.images.names[image]}
        st.button("Tour", key=f"tour-{image}", on_click=set_address, kwargs=tour)


def _write(workspace: Workspace, slides: Sequence[int]) -> None:
    st.query_params["images"] = [workspace.images.names[image] for image in slides] or [""]
