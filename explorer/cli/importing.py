"""surf-explorer import"""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.api.layers import layer_named
from explorer.cli import options
from explorer.cli.benchmark import print_scores
from explorer.jobs.console import tell, track
from explorer.jobs.plans import fit_and_score, run_plan
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.setup.request import Request
from explorer.views.benchmark.comparison import compare
from explorer.workspace.banks.concepts_file import read_concepts
from explorer.workspace.banks.importing import import_concepts
from explorer.workspace.layers.plans import layer_specs, layers_plan


def import_file(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="An .npz file with the keys that `export` writes, or a published SAE.",
        ),
    ],
    folder: options.Folder = None,
    name: Annotated[str, Option(help="What to call the method. Default: my-FILE.")] = "",
    projection: Annotated[
        str | None,
        Option(
            metavar="P",
            help="linear, nnls, topk, jumprelu, greedy or pursuit. Default: the file's.",
        ),
    ] = None,
    active: Annotated[
        int | None, Option(metavar="K", min=1, help="A Top-K SAE's K, if its file lacks it.")
    ] = None,
    layer: options.Layer = None,
    as_json: options.Json = False,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite other concepts of the same name.")
    ] = False,
) -> None:
    """Add your own concepts, or a published SAE, to a workspace as a method, and score them."""
    given = read_concepts(file, projection, tell, active)
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    name = name or re.sub(r"[^a-z0-9_]+", "-", f"my-{file.stem.lower()}")[:30]
    inner = None if layer is None else layer_named(workspace, layer)
    method = import_concepts(workspace, name, given, replace, tell, inner)
    if inner:
        specs = layer_specs([inner.name], [DEFAULT_K], [BankSpec(method)])
        run_plan(layers_plan(workspace, specs), track)
    else:
        specs = [BankSpec(method), BankSpec(BIAS_ONLY)]
        fit_and_score(workspace, [method], [DEFAULT_K], track)
    print_scores(workspace, compare(workspace, specs), as_json)
