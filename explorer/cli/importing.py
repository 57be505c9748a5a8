"""surf-explorer import"""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from explorer.cli import options
from explorer.cli.benchmark import print_scores
from explorer.jobs.console import tell, track
from explorer.jobs.plans import fit_and_score
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.setup.request import Request
from explorer.views.benchmark.comparison import compare
from explorer.workspace.banks.concepts_file import read_concepts


def import_concepts(
    file: Annotated[Path, Argument(metavar="FILE.npz", help="With the keys that `export` writes.")],
    folder: options.Folder = None,
    name: Annotated[str, Option(help="What to call the method. Default: my-FILE.")] = "",
    projection: Annotated[
        str | None,
        Option(metavar="P", help="linear, nnls, topk, jumprelu or pursuit. Default: the file's."),
    ] = None,
    as_json: options.Json = False,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite other concepts of the same name.")
    ] = False,
) -> None:
    """Add your own concepts to a workspace as a method, and score them."""
    arrays = read_concepts(file, projection, tell)
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    name = name or re.sub(r"[^a-z0-9_]+", "-", f"my-{file.stem.lower()}")[:30]
    method = workspace.methods.import_concepts(name, arrays, workspace.head, replace)
    fit_and_score(workspace, [method], [DEFAULT_K], track)
    print_scores(workspace, compare(workspace, [BankSpec(method), BankSpec(BIAS_ONLY)]), as_json)
