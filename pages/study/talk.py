"""Preparing a talk: its method, K and images. It lives in the address, and in the workspace.

Opening an address never replaces the kept talk. An edit does, if it is made to the kept talk.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from explorer.app.forms.address import choose, set_address, widget_key
from explorer.app.forms.display import literal
from explorer.app.fragments.controls import K_LABEL, MAX_SLIDER_K, class_options, method_options
from explorer.app.fragments.draft import number_in
from explorer.app.visit import PageVisit
from explorer.methods.spec import DEFAULT_K
from explorer.study.known_studies import TALK
from explorer.study.slides.presentation import MAX_IMAGES
from explorer.study.slides.slide_choice import offered_images, suggested_images
from explorer.workspace.workspace import Workspace

from .parts import show_thumbnail

_OFFERED = 16
_PARAMETERS = ("method", "k", "images", "tour")
# The session's key for the talk that this tab shows.
_SHOWN = "talk"


@dataclass(frozen=True)
class Talk:
    """What a presenter has chosen. Without a `tour`, an image is picked for it."""

    method: str
    k: int
    images: list[int]
    tour: int | None

    @classmethod
    def at(cls, workspace: Workspace, address: Mapping[str, Sequence[str]]) -> "Talk":
        """Return the talk at an address, with defaults for what is missing or no longer here."""
        last = {name: values[-1] for name, values in address.items() if values}
        images, method = workspace.images, last.get("method", "")
        held_out = {images.names[image]: image for image in images.held_out.tolist()}
        named = dict.fromkeys(address.get("images", ()))
        slides = [held_out[name] for name in named if name in held_out][:MAX_IMAGES]
        return cls(
            method if method in method_options(workspace) else workspace.opening_method.name,
            number_in(last.get("k", ""), DEFAULT_K, 1, MAX_SLIDER_K),
            slides if named else suggested_images(workspace),
            held_out.get(last.get("tour", "")),
        )

    def address(self, workspace: Workspace) -> dict[str, list[str]]:
        """Return the parameters that name this talk."""
        names = workspace.images.names
        return {
            "method": [self.method],
            "k": [str(self.k)],
            "images": [names[image] for image in self.images] or [""],
            "tour": [] if self.tour is None else [names[self.tour]],
        }


def kept_talk(workspace: Workspace) -> Talk | None:
    """Return the talk that the workspace keeps, if it keeps one."""
    address: dict[str, list[str]] = workspace.store.read_optional(TALK.path, "address", {})
    return Talk.at(workspace, address) if address else None


def open_talk(visit: PageVisit) -> Talk:
    """Return the talk that the address holds, or else the kept one, and say if they differ."""
    workspace, kept = visit.workspace, kept_talk(visit.workspace)
    given = {name: values for name in _PARAMETERS if (values := st.query_params.get_all(name))}
    if kept and not given.keys() & {"images", "tour"}:
        # A method alone is not asked for: it follows a visitor from page to page.
        given = kept.address(workspace) | (given if "k" in given else {})
        _put_in_address(given)
    talk = st.session_state[_SHOWN] = Talk.at(workspace, given)
    # Always there, so that the notice does not move the slides, which would restart them.
    with st.container():
        if visit.context().may_change and (talk != kept if kept else "images" in given):
            _offer_keeping(workspace, talk, kept)
    return talk


def show_card_choices(visit: PageVisit, talk: Talk) -> None:
    """Show the talk's method and K, for editing."""
    methods = method_options(visit.workspace)
    method_column, k_column = st.columns([1, 3], gap="medium")

    def editing(name: str) -> dict[str, Any]:
        key = widget_key(f"talk-{name}", getattr(talk, name))
        return {"key": key, "on_change": lambda: _edit(visit, **{name: st.session_state[key]})}

    place = list(methods).index(talk.method)
    method_column.selectbox("Method", methods, place, methods.__getitem__, **editing("method"))
    k_column.slider(K_LABEL, 1, MAX_SLIDER_K, talk.k, **editing("k"))


def show_picker(visit: PageVisit, slides: list[int], example: int) -> None:
    """Show the tour's image and the slides, with buttons that move, remove and add them."""
    workspace = visit.workspace
    with st.grid(8, min_column_width=128):
        show_thumbnail(visit, example, "Tour")
        for place, image in enumerate(slides):
            with st.container(gap="xxsmall"):
                show_thumbnail(visit, image, f"Image {place + 1}")
                _show_moves(visit, slides, place)
    if refusal := visit.context().refusal:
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
                    _show_offers(visit, slides, image)


def _show_moves(visit: PageVisit, slides: list[int], place: int) -> None:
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
                on_click=partial(_edit, visit, images=order),
            )


def _show_offers(visit: PageVisit, slides: list[int], image: int) -> None:
    with st.container(horizontal=True, gap="xxsmall"):
        st.button(
            "Add",
            key=f"add-{image}",
            disabled=len(slides) >= MAX_IMAGES,
            on_click=partial(_edit, visit, images=[*slides, image]),
        )
        st.button("Tour", key=f"tour-{image}", on_click=partial(_edit, visit, tour=image))


def _offer_keeping(workspace: Workspace, talk: Talk, kept: Talk | None) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        which = "The workspace keeps another talk" if kept else "The workspace keeps no talk yet"
        st.markdown(f"{which}. This one is only in this page's address.", width="stretch")
        if kept:
            address = kept.address(workspace)
            st.button("Show the kept talk", on_click=_put_in_address, args=(address,))
        st.button("Keep this one", on_click=_keep, args=(workspace, talk))


def _edit(visit: PageVisit, **changes: Any) -> None:
    workspace, before = visit.workspace, st.session_state[_SHOWN]
    after = st.session_state[_SHOWN] = replace(before, **changes)
    _put_in_address(after.address(workspace))
    if visit.context().may_change:
        with workspace.store.holding(TALK.path):
            if kept_talk(workspace) in (None, before):
                _keep(workspace, after)


def _put_in_address(address: Mapping[str, Sequence[str]]) -> None:
    set_address(**{name: list(values) or None for name, values in address.items()})


def _keep(workspace: Workspace, talk: Talk) -> None:
    workspace.store.write_json(TALK.path, {"address": talk.address(workspace)})
