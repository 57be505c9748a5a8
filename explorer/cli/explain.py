"""surf-explorer explain"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.api import explaining
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.errors import UserError
from explorer.figures.printing.formats import SUFFIXES, format_of
from explorer.jobs.console import tell
from explorer.workspace.building.options import BuildOptions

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
    Saved cards show the photo, and patches of the training photos.
    """
    files = OutputFiles("explain", overwrite)
    endings = [f"-{number}" for number in range(1, len(images) + 1)] if images[1:] else [""]
    for ending in endings:
        if out:
            each = out if out.suffix.lower() == ".json" else _ending_in(out, ending)
            files.check(each, *SUFFIXES, ".csv", ".json")
        if plot:
            files.check(_ending_in(plot, ending), *SUFFIXES, option="--plot")
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    names = [] if classes is None else options.comma_separated(classes, "--classes")
    draws_cards = out is not None and out.suffix.lower() in SUFFIXES
    if draws_cards and len(set(map(workspace.class_named, names))) > _MAX_CARDS:
        raise UserError(f"A picture holds at most {_MAX_CARDS} cards; name fewer classes.")
    results = explaining.explain(
        workspace,
        images,
        method=method,
        k=k,
        classes=names,
        versus=versus,
        layer=layer,
        trace=trace,
        warn=tell,
    )
    if results[0].caveat:
        tell(results[0].caveat)

    records, saves_json = [], out is not None and out.suffix.lower() == ".json"
    for image, ending, result in zip(images, endings, results, strict=True):
        if as_json or saves_json:
            records.append(({"image": str(image)} if ending else {}) | result.record())
        if not as_json:
            lead, _, rest = result.text().partition("\n")
            print(f"{lead}\nImage: {image}\n{rest}\n" if ending else result.text())
        if plot:
            files.write(_ending_in(plot, ending), result.chart().printed(format_of(plot), width))
        if out and draws_cards:
            files.write(_ending_in(out, ending), explaining.cards_bytes(result, out, width))
        elif out and out.suffix.lower() == ".csv":
            files.write(_ending_in(out, ending), explaining.table_text(result).encode())
    if draws_cards:
        tell("The cards show the explained photo, and patches of the training photos.")
    if records:
        report = json.dumps(records if len(images) > 1 else records[0], indent=1)
        if as_json:
            print(report)
        if out and saves_json:
            files.write(out, report.encode())


def _ending_in(path: Path, ending: str) -> Path:
    return path.parent / f"{path.stem}{ending}{path.suffix}"
