"""What a build would find, or has found, as the Workspaces page shows it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import streamlit as st
from markupsafe import Markup
from PIL import Image

from explorer.app.forms.display import literal
from explorer.cards.html.picture_urls import data_address
from explorer.data.decoding.framing import Framing
from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.figures.markup import macros
from explorer.figures.tables import cell, heading, table
from explorer.figures.wording import counted
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.preview import Preview, preview
from explorer.workspace.photos import Photos

Step = TypeVar("Step")

_CLASSES_SHOWN, _PHOTOS_A_CLASS, _PHOTO_SIZE = 8, 6, 192
_SKIPPED_SHOWN = 200
_LAST = "build-preview"
# No class has this name.
_ALL = ""
_TILE = Markup('<img class="surf-photo" src="{}" alt="{}">')


@dataclass
class _LastPreview:
    """A tab's latest preview. Its `scratch` folder lasts as long as the tab's session."""

    scratch: TemporaryDirectory[str] = field(
        default_factory=lambda: TemporaryDirectory(prefix="surf-explorer-")
    )
    keywords: Mapping[str, Any] | None = None
    findings: Findings | None = None
    caption: str = ""
    strips: dict[str, str] = field(default_factory=dict)


def show_preview(keywords: Mapping[str, Any]) -> None:
    """Show what building from these keywords would read, or raise what would stop it."""
    last = st.session_state.setdefault(_LAST, _LastPreview())
    if last.keywords != keywords:
        scratch = Path(last.scratch.name)
        options = BuildOptions.from_keywords(**keywords, folder=scratch / "no-workspace")
        with st.spinner("Looking at the images…"):
            previewed = preview(options, scratch, _track)
            last.caption, last.strips = _photo_strips(previewed, options)
        last.keywords, last.findings = keywords, previewed.findings
    with st.container(border=True, gap="small"):
        show_findings(last.findings)
        st.caption(literal(last.caption))
        for title, strip in last.strips.items():
            with st.container(gap="xxsmall"):
                st.markdown(f"**{literal(title)}**")
                st.html(strip)


def forget_preview() -> None:
    """Make the next preview read the files again."""
    if last := st.session_state.get(_LAST):
        last.keywords = None


def show_findings(findings: Findings) -> None:
    """Show the sentences that the command prints, with the skipped items in a table."""
    with st.container(gap="xsmall"):
        for line in (*findings.about_data, *findings.about_model):
            st.markdown(literal(line))
    for line in findings.warnings:
        st.warning(literal(line), icon=":material/warning:")
    show_skipped(findings.skipped)


def show_skipped(skipped: Mapping[str, str]) -> None:
    """Show each file or row that is left out, and why, folded away."""
    if not skipped:
        return
    with st.expander(f"{counted(len(skipped), 'item')} skipped", icon=":material/warning:"):
        shown = list(skipped.items())[:_SKIPPED_SHOWN]
        st.html(
            table([], [[heading(name), cell(why, css_class="surf-prose")] for name, why in shown])
        )
        if len(shown) < len(skipped):
            st.caption("A workspace lists them all in its `scan.json`.")


def _track(steps: Sequence[Step], description: str) -> Iterator[Step]:
    """Each update also lets Streamlit stop this run, if the form has changed since."""
    bar = st.empty()
    for done, step in enumerate(steps):
        bar.progress(done / len(steps), description)
        yield step
    bar.empty()


def _photo_strips(previewed: Preview, options: BuildOptions) -> tuple[str, dict[str, str]]:
    """A caption, and a strip of photos under each title."""
    from explorer.workspace.building.backbones import expected_framing

    photos = previewed.photos
    framing = expected_framing(options.model, photos, options.head)
    caption = "A few photos, as the model will see them."
    if not framing:
        caption = "A few photos, whole. How this model frames them is known once it is loaded."
    examples, total = _examples(photos.images), len(photos.images.classes)
    if _ALL not in examples and total > len(examples):
        plural = photos.images.outputs.plural
        caption += f" These are the first {len(examples)} of {total:,} {plural}."
    strips = {
        title or "All images": macros("patches").strip(
            list(_tiles(photos, images, framing)), _PHOTOS_A_CLASS
        )
        for title, images in examples.items()
    }
    return caption, strips


def _examples(images: ImageSet) -> dict[str, list[int]]:
    """A few images of each of the first classes or attributes, or else of all."""
    if not (images.labelled and images.outputs.discrete):
        return {_ALL: list(range(len(images.names)))[:_PHOTOS_A_CLASS]}
    examples = {}
    for output, name in enumerate(images.classes[:_CLASSES_SHOWN]):
        has = (
            images.labels == output if images.outputs.exclusive else images.targets[:, output] == 1
        )
        examples[name] = np.flatnonzero(has)[:_PHOTOS_A_CLASS].tolist()
    return examples


def _tiles(
    photos: Photos, images: Sequence[int], framing: Framing | None
) -> Iterator[tuple[str, str]]:
    for image in images:
        # The build names a photo that cannot be decoded.
        with suppress(UserError):
            photo, name = photos.open(image), photos.images.names[image]
            if framing:
                photo = framing.picture(photo, size=_PHOTO_SIZE)
            photo.thumbnail((_PHOTO_SIZE, _PHOTO_SIZE), Image.Resampling.BICUBIC)
            yield _TILE.format(data_address(photo), name), Path(name).name
