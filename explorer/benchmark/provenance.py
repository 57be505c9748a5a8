"""Where a table of scores came from, and what a paper or a site needs to say about it."""

import hashlib
import inspect
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from explorer import __version__
from explorer.benchmark.comparison import Comparison, fitted_note
from explorer.cards.descriptions import describe_workspace, scored_images
from explorer.measures.intervals import RESAMPLES
from explorer.methods.base import Method
from explorer.methods.registry import METHODS
from explorer.workspace.workspace import Workspace

SURF_CREDIT = (
    "SURF is by Kumar and Ahuja, Measuring the (Un)Faithfulness of Concept-Based Explanations "
    "(CVPR 2026). SURF Explorer is independent of them."
)
_PHOTO_CREDITS = {
    "caltech101": "The photos are from Caltech-101, by Li, Andreeto, Ranzato and Perona "
    "(doi.org/10.22002/D1.20086, CC BY 4.0), and are cropped and resized here.",
    "sample": "The pictures are SURF Explorer's drawn sample, not photos.",
    "data": "The photos belong to their owners, and are cropped and resized here.",
}
_DATA_TITLES = {
    "caltech101": "Caltech-101",
    "sample": "a set of drawn pictures",
    "data": "our data",
}
_SURF_ENTRY = """@inproceedings{kumar2026surf,
  title     = {Measuring the ({U}n){F}aithfulness of Concept-Based Explanations},
  author    = {Kumar, Shubham and Ahuja, Narendra},
  booktitle = {CVPR},
  year      = {2026},
  note      = {arXiv:2504.10833}
}"""
_OWN_ENTRY = f"""@software{{surfexplorer,
  title   = {{{{SURF Explorer}}}},
  version = {{{__version__}}}
}}"""
_CALTECH_ENTRY = """@misc{li2022caltech101,
  title  = {Caltech 101},
  author = {Li, Fei-Fei and Andreeto, Marco and Ranzato, Marc'Aurelio and Perona, Pietro},
  year   = {2022},
  doi    = {10.22002/D1.20086}
}"""


def provenance(workspace: Workspace, seeds: int = 1) -> dict[str, Any]:
    """Return the version, model, images and settings behind a table, as plain JSON data.

    `images_hash` covers the images' contents, labels and split.
    """
    model, images = workspace.manifest.model, workspace.images
    facts = {
        "package_version": __version__,
        "source": workspace.manifest.source,
        "model": model.title,
        "model_hash": model.key,
        "images_hash": hashlib.sha256(json.dumps(images.contents).encode()).hexdigest()[:12],
        "images": len(images.names),
        "preprocessing": asdict(model.preprocessing),
        "settings": asdict(workspace.manifest.settings),
        "seeds": list(range(seeds)),
    }
    return json.loads(json.dumps(facts))


def photo_credit(workspace: Workspace) -> str:
    """Return the sentence that says whose the workspace's photos are."""
    return _PHOTO_CREDITS[workspace.manifest.source]


def bibtex(workspace: Workspace) -> str:
    """Return BibTeX entries for SURF, this program and, where it is used, Caltech-101."""
    data = [_CALTECH_ENTRY] if workspace.manifest.source == "caltech101" else []
    return "\n\n".join([_SURF_ENTRY, _OWN_ENTRY, *data])


def departures(method: Method) -> str:
    """Return how our version of a method differs from the published one, or "" if not ours.

    It is whatever follows "Departures:" in the docstring of the method's module.
    """
    module = inspect.getmodule(method.fit) if method in METHODS else None
    stated = ((module and module.__doc__) or "").partition("Departures:")[2]
    return " ".join(stated.split())


def methods_paragraph(workspace: Workspace, comparison: Comparison) -> str:
    """Return a paragraph for a paper, on how these scores were measured."""
    images, manifest = workspace.images, workspace.manifest
    titles = list(dict.fromkeys(row.method_title for row in comparison.rows if not row.control))
    within = ", within each class" if images.outputs.exclusive and images.strata else ""
    sentences = [
        f"We measured faithfulness with SURF (Kumar and Ahuja, 2026), using SURF Explorer "
        f"{__version__} on {_DATA_TITLES[manifest.source]}.",
        f"The model is {describe_workspace(workspace)[0]}",
        *describe_workspace(workspace)[1:],
        f"We evaluated {_and_list(titles) or 'only controls'} at K = "
        f"{_and_list([str(k) for k in comparison.ks])}, on the input of the model's final layer.",
        fitted_note(comparison.rows, images.outputs.noun),
        _validation_note(workspace, comparison),
        "No method was fitted here on a held-out image.",
        "The surrogate is the head's bias plus the sum of each concept's score times its "
        "importance, with nothing trained.",
        f"Scores are means over {scored_images(images)}, with 95% "
        f"intervals from {RESAMPLES:,} bootstrap resamples of those images{within}.",
        comparison.seeds_note,
    ]
    if any(row.imported for row in comparison.rows):
        sentences.append("Imported concepts were fitted elsewhere, on data that is not recorded.")
    return " ".join(filter(None, sentences))


def _validation_note(workspace: Workspace, comparison: Comparison) -> str:
    methods = dict.fromkeys(spec.method for spec in comparison.specs if spec.method.validates)
    if not methods or not len(workspace.images.having("validation")):
        return ""
    return (
        f"For {_and_list([method.title for method in methods])}, separate validation images chose "
        "the variant or when to stop."
    )


def _and_list(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
