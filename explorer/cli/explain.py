"""surf-explorer explain"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from PIL import Image
from typer import Argument, Option

from explorer.api.layers import check_fits_at_layers, layer_named
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.concepts.explanation import Embedding
from explorer.errors import UserError
from explorer.figures.printing.formats import SUFFIXES, Width, format_of
from explorer.figures.tables import csv_text
from explorer.jobs.console import tell, track
from explorer.jobs.plans import run_plan
from explorer.methods.asked_k import asked_spec
from explorer.methods.inner import EXTENSION
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.setup.request import Request
from explorer.views.cards.card import side_by_side
from explorer.views.cards.checked_card import checked_card
from explorer.views.cards.contrast import contrast_card, contrast_record, contrasted_class
from explorer.views.cards.explanation_text import (
    card_text,
    explanation_record,
    explanation_text,
    trace_text,
)
from explorer.views.cards.outputs import explanation_table
from explorer.views.pictures import Pictures
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.layers import tracing
from explorer.workspace.layers.explained_at_layer import ExplainedAtLayer
from explorer.workspace.workspace import Workspace

_MAX_CARDS = 8


def explain(
    images: Annotated[
        list[Path],
        Argument(metavar="IMAGE...", help="Photos, or names in the workspace's image set."),
    ],
    folder: options.Folder = None,
    method: options.OneMethod = None,
    k: options.OneK = None,
    classes: Annotated[
        str | None, Option(metavar="A,B", help="Default: the model's first two choices.")
    ] = None,
    versus: Annotated[
        str | None,
        Option(metavar="CLASS", help="Explain why not this class. Default method: pursuit."),
    ] = None,
    layer: options.Layer = None,
    trace: Annotated[
        str | None,
        Option(metavar="NAME", help="Share the first class's logit among this layer's concepts."),
    ] = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the cards (.svg, .pdf, .png) or numbers (.csv, .json)."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Save the chart of every surrogate output against the model's."
        ),
    ] = None,
    width: options.FigureWidth = None,
    overwrite: options.Replace = False,
) -> None:
    """Explain photos, and set the surrogate's answer beside the model's.

    For several photos the JSON is a list, and other files are numbered: cards-1.pdf, cards-2.pdf.
    """
    files = OutputFiles("explain", overwrite)
    endings = [f"-{number}" for number in range(1, len(images) + 1)] if images[1:] else [""]
    for ending in endings:
        if out:
            each = out if out.suffix.lower() == ".json" else _ending_in(out, ending)
            files.check(each, *SUFFIXES, ".csv", ".json")
        if plot:
            files.check(_ending_in(plot, ending), *SUFFIXES, option="--plot")
    if versus and layer:
        raise UserError("A contrast is drawn at the last layer only; leave out --layer.")
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    usual = PURSUIT if (versus or layer) and not method else workspace.method(method)
    names = [] if classes is None else options.comma_separated(classes, "--classes")
    question = _Question(
        workspace=workspace,
        spec=_at_layer(workspace, asked_spec(usual, k, tell), layer),
        targets=list(dict.fromkeys(workspace.class_named(name) for name in names)),
        rival=None if versus is None else workspace.class_named(versus),
        traced=None if trace is None else layer_named(workspace, trace),
    )
    if out and out.suffix.lower() in SUFFIXES and len(question.targets) > _MAX_CARDS:
        raise UserError(f"A picture holds at most {_MAX_CARDS} cards; name fewer classes.")
    # A bad file is refused before anything is fitted.
    for image in images:
        workspace.embeddings.of_path(image)
    run_plan({f"Fitting {usual.title}": workspace.banks.plan(question.spec)}, track)

    records = []
    for image, ending in zip(images, endings, strict=True):
        answer = question.answer(*workspace.embeddings.of_path(image))
        records.append({"image": str(image), **answer.record} if ending else answer.record)
        if not as_json:
            print(f"{image}\n{answer.text}\n" if ending else answer.text)
        if plot:
            files.write(_ending_in(plot, ending), answer.chart_file(plot, width))
        if out and out.suffix.lower() != ".json":
            files.write(_ending_in(out, ending), answer.file(out, width))
    report = json.dumps(records if len(images) > 1 else records[0], indent=1)
    if as_json:
        print(report)
    if out and out.suffix.lower() == ".json":
        files.write(out, report.encode())


def _ending_in(path: Path, ending: str) -> Path:
    return path.parent / f"{path.stem}{ending}{path.suffix}"


def _at_layer(workspace: Workspace, spec: BankSpec, layer: str | None) -> BankSpec:
    if layer is None:
        return spec
    check_fits_at_layers(spec.method)
    spec = replace(spec, layer=layer_named(workspace, layer).name)
    tell(EXTENSION)
    return spec


@dataclass(frozen=True, kw_only=True)
class _Answer:
    """With a `contrast`, the two `targets` are set against each other."""

    explained: ExplainedImage
    photo: Image.Image
    targets: list[int]
    contrast: bool
    record: dict[str, Any]
    text: str

    def file(self, path: Path, width: Width | None) -> bytes:
        """Its numbers or its cards, in the format that the path ends in."""
        explained, targets = self.explained, self.targets
        if path.suffix.lower() == ".csv":
            return csv_text(explanation_table([explained], targets)).encode()
        from explorer.figures.printing.card import cards_file

        if self.contrast:
            cards = [contrast_card(explained, targets[0], targets[1])]
        else:
            cards = side_by_side([checked_card(explained, target) for target in targets])
        pictures = Pictures(explained.workspace.photos, self.photo)
        return cards_file(cards, pictures, format_of(path), width)

    def chart_file(self, path: Path, width: Width | None) -> bytes:
        from explorer.api.charts import outputs_chart

        return outputs_chart(self.explained, self.targets).printed(format_of(path), width)


@dataclass(frozen=True, kw_only=True)
class _Question:
    workspace: Workspace
    spec: BankSpec
    targets: list[int]
    rival: int | None
    traced: InnerLayer | None

    def answer(self, photo: Image.Image, embedding: Embedding) -> _Answer:
        workspace, explained = self.workspace, self._explained(photo, embedding)
        if self.rival is None:
            targets = self.targets or explained.ranking[:2]
            record, texts = (
                explanation_record(explained, targets),
                [explanation_text(explained, targets)],
            )
        else:
            targets = [contrasted_class(explained, self.targets, self.rival), self.rival]
            record = explanation_record(explained, targets)
            record["contrast"] = contrast_record(explained, *targets)
            card = contrast_card(explained, targets[0], self.rival)
            texts = [explanation_text(explained, []), card_text(card)]
        if layer := self.traced:
            target = targets[0]
            run_plan(
                {"Finding earlier concepts": tracing.trace_plan(workspace, layer, target)}, track
            )
            trace = tracing.trace(workspace, photo, layer, target, workspace.head.weight[target])
            record["trace"] = trace.record(workspace.images.classes)
            texts.append(trace_text(trace, workspace.titles[target]))
        return _Answer(
            explained=explained,
            photo=photo,
            targets=targets,
            contrast=self.rival is not None,
            record=record,
            text="\n\n".join(texts),
        )

    def _explained(self, photo: Image.Image, embedding: Embedding) -> ExplainedImage:
        if not self.spec.inner:
            return ExplainedImage(self.workspace, embedding, self.spec)
        cells = self.workspace.layers
        layer = cells.listed.named(self.spec.layer)
        return ExplainedAtLayer(
            self.workspace, embedding, self.spec, layer, cells.of_photo(photo, layer)
        )
