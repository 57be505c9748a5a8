"""surf-explorer concepts"""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from explorer.api.editing import fitted_atlas
from explorer.arrays import Array
from explorer.cli import options
from explorer.concepts.regions import region_embedding, square_in
from explorer.errors import UserError
from explorer.figures.tables import records_csv
from explorer.jobs.console import print_table, tell, track
from explorer.jobs.plans import run_plan
from explorer.setup.request import Request
from explorer.views.atlas import ranked_images
from explorer.views.atlas.concept_search import Search, concept_records, found_concepts, tidy_words
from explorer.views.atlas.suspects import CAVEAT, suspects
from explorer.workspace.atlas.atlas import Atlas
from explorer.workspace.atlas.background import background_of
from explorer.workspace.atlas.concept_evidence import Evidence
from explorer.workspace.names.proposals import NEEDS_EXTRA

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
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    target = None if of_class is None else workspace.class_named(of_class)
    atlas = fitted_atlas(workspace, method, k, tell)
    if images is not None:
        _print("images", _ranked(atlas, images), ranked_images.COLUMNS, as_json, as_csv)
        return
    asked = Search(target=target, words=tidy_words(search or ""), like=_like(atlas, like, region))
    run_plan({"Measuring reliance": atlas.measured.summary_plan()}, track)
    if propose:
        run_plan({"Proposing names": workspace.proposals.plan(atlas.spec)}, track)
    if only_suspects:
        run_plan({"Finding the objects": background_of(atlas).plan()}, track)
        _print("concepts", _suspects(atlas, target), (*_COLUMNS, "reasons"), as_json, as_csv)
        tell(CAVEAT)
        return
    found = found_concepts(atlas, asked, bool(asked.words) and _can_look(atlas, asked.words))
    _print("concepts", concept_records(atlas, found, target), _COLUMNS, as_json, as_csv)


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
    key: str, records: list[dict[str, Any]], columns: tuple[str, ...], as_json: bool, as_csv: bool
) -> None:
    if as_json:
        print(json.dumps({key: records}, indent=1))
    elif as_csv:
        print(records_csv(records, columns), end="")
    else:
        rows = [[_text(record[name]) for name in columns] for record in records[:_ROWS_PRINTED]]
        note = f"{len(rows)} of {len(records):,} {key}; --csv or --json gives them all."
        print_table(columns, rows, note if records else "Nothing was found.")


def _text(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value or "")
