"""The commands `concepts` and `edit`."""

import json
import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from explorer.arrays import Array
from explorer.atlas import concept_evidence as ranked_images
from explorer.atlas.atlas import Atlas
from explorer.atlas.concept_evidence import Evidence
from explorer.atlas.concept_search import Search, concept_records, found_concepts, tidy_words
from explorer.atlas.editing import report as reports
from explorer.atlas.editing.edit import Edit, prepared_edit
from explorer.atlas.editing.removal import fitted_atlas
from explorer.atlas.editing.saving import check_destination, save_edit
from explorer.atlas.suspects import CAVEAT, object_evidence, suspects
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.concepts.patches import region_embedding, square_in
from explorer.errors import UserError
from explorer.figures.tables import records_csv
from explorer.figures.wording import counted
from explorer.jobs.console import print_table, tell, track
from explorer.storage.task_runner import run_plan
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.names.proposals import NEEDS_EXTRA
from explorer.workspace.workspace import Workspace

_ROWS_PRINTED = 20
_COLUMNS = ("id", "name", "name_origin", "class", "reliance")


def concepts(
    folder: options.Folder = None,
    method: options.AtlasMethod = None,
    k: options.OneK = None,
    of_class: Annotated[
        str | None, Option("--class", metavar="C", help="Order by this class's reliance.")
    ] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="A name, or any words.")] = None,
    like: Annotated[
        Path | None, Option(metavar="IMAGE", help="A photo, or the name of one in the set.")
    ] = None,
    region: Annotated[
        str | None, Option(metavar="LEFT,TOP,SIDE", help="A square of --like, out of 224.")
    ] = None,
    only_suspects: Annotated[
        bool, Option("--suspects", help="List possible shortcuts, with the reasons.")
    ] = False,
    images: Annotated[
        str | None, Option(metavar="ID", help="Rank every image by this concept instead.")
    ] = None,
    propose: Annotated[
        bool, Option("--propose", help="First have SigLIP propose names, where it has not.")
    ] = False,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """List or search a method's concepts, or the images that hold one of them."""
    options.check_one_format(as_json, as_csv)
    if sum(each is not None for each in (search, like, images)) + only_suspects > 1:
        raise UserError("--search, --like, --suspects and --images each make a list; give one.")
    if (region and not like) or (images and of_class):
        raise UserError("--region goes with --like, and --class with a list of concepts.")
    if search is not None and not tidy_words(search):
        raise UserError("--search is empty; give a name or a few words.")
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    target = None if of_class is None else workspace.class_named(of_class)
    atlas = fitted_atlas(workspace, method, k, tell)
    if images is not None:
        _print(workspace, "images", _ranked(atlas, images), ranked_images.COLUMNS, as_json, as_csv)
        return
    asked = Search(target=target, words=tidy_words(search or ""), like=_like(atlas, like, region))
    run_plan({"Measuring reliance": atlas.measured.summary_plan()}, track)
    if target is not None and (note := atlas.constant_note(target)):
        tell(note)
    if propose:
        run_plan({"Proposing names": workspace.proposals.plan(atlas.spec)}, track)
    if only_suspects:
        run_plan({"Reading the masks": object_evidence(atlas).plan()}, track)
        _print(
            workspace, "concepts", _suspects(atlas, target), (*_COLUMNS, "reasons"), as_json, as_csv
        )
        tell(CAVEAT)
        return
    found = found_concepts(atlas, asked, bool(asked.words) and _can_look(atlas, asked.words))
    _print(workspace, "concepts", concept_records(atlas, found, target), _COLUMNS, as_json, as_csv)


def _ranked(atlas: Atlas, given: str) -> list[dict[str, Any]]:
    concept, everyone = atlas.find(given), np.arange(len(atlas.workspace.images.names))
    run_plan({"Looking for it in every image": atlas.amounts_plan(whole=True)}, track)
    return ranked_images.ranked_records(Evidence(atlas, concept, everyone))


def _like(atlas: Atlas, photo: Path | None, region: str | None) -> Array | None:
    if photo is None:
        return None
    if (square := square_in(region or "")) is None and region:
        raise UserError(f"--region is {region!r}; give a square within 224, such as 0,160,64.")
    embedding = atlas.workspace.embeddings.of_path(photo)[1]
    return region_embedding(embedding.cells, *square) if square else embedding.pooled


def _can_look(atlas: Atlas, words: str) -> bool:
    """Whether the words can be compared with patches, which are embedded first if need be."""
    proposals = atlas.workspace.proposals
    if proposals.has(atlas.spec) and proposals.knows(words):
        return True
    if not find_spec("transformers"):
        tell(f"Only names were searched, and not what the patches show. {NEEDS_EXTRA}")
        return False
    run_plan({"Looking at the concepts' patches": proposals.plan(atlas.spec)}, track)
    return True


def _suspects(atlas: Atlas, target: int | None) -> list[dict[str, Any]]:
    return [
        concept_records(atlas, [each.concept], each.target)[0] | {"reasons": " ".join(each.reasons)}
        for each in suspects(atlas, target)
    ]


def _print(
    workspace: Workspace,
    key: str,
    records: list[dict[str, Any]],
    columns: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
) -> None:
    if as_json:
        print(json.dumps({key: records}, indent=1))
    elif as_csv:
        print(records_csv(records, columns), end="")
    else:
        shown = [
            each | {"class": each["class"] and workspace.title_of(each["class"])}
            if "class" in each
            else each
            for each in records[:_ROWS_PRINTED]
        ]
        rows = [[_text(record[name]) for name in columns] for record in shown]
        note = f"{len(rows)} of {len(records):,} {key}; --csv or --json gives them all."
        print_table(columns, rows, note if records else "Nothing was found.")


def _text(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value or "")


def edit(
    remove: Annotated[
        str | None, Option(metavar="ID,ID", help="Concepts to remove, as `concepts` lists them.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="TEST", help="A test of `audit` that should not matter.")
    ] = None,
    tests: Annotated[
        str | None, Option(metavar="A,B", help="The tests to rerun, or none. By default, all.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The new workspace. Without it, none is saved.")
    ] = None,
    folder: options.Folder = None,
    method: options.AtlasMethod = None,
    k: options.OneK = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Also save the network as .safetensors.")
    ] = None,
    as_json: options.Json = False,
    overwrite: options.Replace = False,
) -> None:
    """Refit the model's head without some concepts or to ignore a test, and print what changes.

    The original workspace is left as it is.
    """
    if remove is None and not ignore:
        raise UserError("There is nothing to edit; give --remove ID,ID or --ignore TEST.")
    files = OutputFiles("edit", overwrite)
    if weights:
        files.check(weights, ".safetensors", option="--weights")
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    if out:
        check_destination(workspace, out)
    asked = None if tests is None else [] if tests.lower() == "none" else tests.split(",")
    ignored = [name for each in ignore or () for name in each.split(",")]
    made, retests = prepared_edit(
        workspace, remove=remove, method=method, k=k, ignore=ignored, tests=asked, warn=tell
    )
    report = reports.report_on(made, retests)
    if weights:
        from explorer.atlas.editing.plain_weights import plain_weights

        files.write(weights, plain_weights(made))
    if out:
        out = save_edit(made, out)
        options.open_and_tell(BuildOptions(folder=out))
    if as_json:
        record = reports.edit_record(made, report) | {"workspace": out and str(out)}
        print(json.dumps(record, indent=1))
    else:
        _print_report(made, report)
    if out:
        tell(
            f"See what else changed with:\n  surf-explorer compare {shlex.quote(str(out))} -w "
            f"{shlex.quote(str(workspace.folder))}"
        )
        tell(f"Open the edited workspace with:\n  surf-explorer -w {shlex.quote(str(out))}")
    else:
        tell("No workspace was saved; add --out DIR to keep the edit.")


def _print_report(made: Edit, report: reports.EditReport) -> None:
    workspace, header = made.workspace, ["Before", "After"]
    if leading := reports.findings(made, report):
        print(*leading, sep="\n", end="\n\n")
    changed = counted(len(report.changed), "answer")
    note = f"On {report.images:,} held-out images, with 95% intervals. It changes {changed}."
    rows = [*reports.summary_rows(workspace, report), *reports.class_rows(workspace, report)]
    print_table(["", *header], rows, f"{note} {workspace.predictions.caveats_text}".strip())
    if report.tests:
        header = ["Answers on altered photos", *header]
        print_table(header, reports.retest_rows(report), reports.HEAD_LIMITS)
