"""One HTML file that holds a benchmark and all that is needed to publish it."""

import json
from collections.abc import Sequence

from markupsafe import Markup
from PIL import Image

from explorer.app.bundles import style_sheet
from explorer.app.exports.scores import scores_section, svg_picture
from explorer.app.fragments.markup import render
from explorer.benchmark import provenance as citations
from explorer.benchmark.charts.scores import curves_spec
from explorer.benchmark.comparison import Comparison
from explorer.benchmark.latex import benchmark_latex
from explorer.benchmark.provenance import provenance
from explorer.benchmark.rows import method_curves
from explorer.cards.card import side_by_side
from explorer.cards.checked_card import checked_card
from explorer.cards.concept import withheld_classes
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import cards_html
from explorer.cards.html.patches import photo_html
from explorer.cards.pictures import Pictures
from explorer.concepts.explanation import Embedding
from explorer.measures.metrics import METRICS, plotted_metrics
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace


def carded_specs(comparison: Comparison) -> list[BankSpec]:
    """Return the banks that get cards: each method's first in the table, controls aside."""
    specs = [spec for spec in comparison.specs if not spec.method.is_control]
    return list({spec.method.name: spec for spec in reversed(specs)}.values())[::-1]


def report_html(
    workspace: Workspace,
    comparison: Comparison,
    photos: dict[str, tuple[Image.Image, Embedding]],
    command: str,
) -> str:
    """Return the report as one HTML page, with scores, cards, LaTeX and citations.

    `photos` holds the images that get cards, by name, and `command` makes the report again.
    """
    specs = carded_specs(comparison)
    methods = dict.fromkeys(spec.method for spec in comparison.specs)
    return str(
        render(
            "report",
            title="Report",
            style=Markup(style_sheet("site")),
            menu={},
            credits=[citations.photo_credit(workspace), citations.SURF_CREDIT],
            scores=scores_section(workspace, comparison),
            curves=_curves(workspace, [spec.method.name for spec in specs]),
            cards={
                name: _cards(workspace, specs, name, *photo)
                for name, photo in photos.items()
                if specs
            },
            methods=[(method, citations.departures(method)) for method in methods],
            paragraph=citations.methods_paragraph(workspace, comparison),
            latex=benchmark_latex(comparison),
            provenance=json.dumps(provenance(workspace, comparison.seeds), indent=1),
            command=command,
            bibtex=citations.bibtex(workspace),
        )
    )


def _curves(workspace: Workspace, methods: Sequence[str]) -> list[Markup]:
    """Of every K that these methods are scored at, if that is more than one."""
    curves = [curve for curve in method_curves(workspace) if curve.method in methods]
    if all(len(curve.summaries) < 2 for curve in curves):
        return []
    return [
        svg_picture(
            curves_spec(curves, metric, "", None),
            f"{METRICS[metric].title} against K",
        )
        for metric in plotted_metrics(workspace.images.outputs)
    ]


def _cards(
    workspace: Workspace, specs: list[BankSpec], name: str, photo: Image.Image, embedding: Embedding
) -> tuple[Markup, list[Markup]]:
    """The plain photo, and each method's cards."""
    images, pictures, pairs = workspace.images, Pictures(workspace.photos, photo), []
    label = images.labels[images.index[name]] if name in images.index else None
    withheld = withheld_classes(images.classes, label)
    for spec in specs:
        explained = ExplainedImage(workspace, embedding, spec, withheld=withheld)
        cards = side_by_side([checked_card(explained, target) for target in explained.ranking[:2]])
        pairs.append(Markup().join(cards_html(cards, pictures)))
    return photo_html(pictures), pairs
