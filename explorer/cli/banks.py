"""The commands that move banks out and in: `export`, `import` and `forget`."""

import io
import re
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from typer import Argument, Option

from explorer.arrays import Arrays
from explorer.benchmark.command import print_scores
from explorer.benchmark.comparison import compare
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.concepts.bank import Tokens
from explorer.jobs.building import fit_and_score
from explorer.jobs.console import tell, track
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.layers import LAST_LAYER
from explorer.storage.task_runner import run_plan, run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.banks.asking import asked_spec, earlier_layers
from explorer.workspace.banks.concepts_file import ImportOptions, read_concepts, read_mean
from explorer.workspace.banks.export import Split, check_export_size, export_arrays, split_images
from explorer.workspace.banks.importing import import_concepts
from explorer.workspace.building.options import BuildOptions


def export(
    method: options.OneMethod,
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write the arrays.")],
    folder: options.Folder = None,
    k: options.OneK = None,
    split: Annotated[
        Split, Option(help="Whose embeddings. Fit on train; the score is taken on evaluation.")
    ] = "train",
    overwrite: options.Replace = False,
) -> None:
    """Save a bank with the embeddings, logits and contributions of one split's images."""
    files = OutputFiles("export", overwrite)
    files.check(out, ".npz")
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    spec = asked_spec(workspace, method, k, tell)
    run_tasks(workspace.banks.plan(spec), f"Fitting {spec.method.title}", track)
    check_export_size(workspace, spec, split)
    embedding = workspace.embeddings.tasks(split_images(workspace.images, split))
    run_tasks(remaining(embedding), f"Embedding {split} photos", track)
    files.write(out, _npz_bytes(export_arrays(workspace, spec, split)))
    if split != "train":
        tell(
            "Scores are taken on these images, so fit nothing on them; use --split train for that."
        )


def _npz_bytes(arrays: Arrays) -> bytes:
    """As `np.savez_compressed` writes them, but at a level that takes half the time."""
    with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return data.getvalue()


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
    threshold: Annotated[
        float | None,
        Option(metavar="T", min=0, help="A BatchTopK SAE's threshold, or 0 for a plain ReLU."),
    ] = None,
    subtract_bias: Annotated[
        Literal["yes", "no"] | None, Option(help="Whether the SAE takes b_dec off its input.")
    ] = None,
    input_mean: Annotated[
        str | None,
        Option(
            metavar="FILE", help="What is taken off the input: a .npy or .pt file, or a number."
        ),
    ] = None,
    input_scale: Annotated[
        float | None, Option(metavar="S", help="What the input is then divided by.")
    ] = None,
    layer: Annotated[
        str | None,
        Option(metavar="NAME", help="The layer that it reads, as `layers` lists them, or last."),
    ] = None,
    tokens: Annotated[
        Tokens | None, Option(help="Which tokens of an earlier layer it reads.")
    ] = None,
    as_json: options.Json = False,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite other concepts of the same name.")
    ] = False,
) -> None:
    """Add your own concepts, or a published SAE, to a workspace as a method, and score them."""
    asked = ImportOptions(
        projection=projection,
        layer=layer,
        tokens=tokens,
        active=active,
        threshold=threshold,
        subtract_bias=None if subtract_bias is None else subtract_bias == "yes",
        input_mean=read_mean(input_mean),
        input_scale=input_scale,
    )
    given = read_concepts(file, asked, tell)
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    name = name or re.sub(r"[^a-z0-9_]+", "-", f"my-{file.stem.lower()}")[:30]
    method = import_concepts(workspace, name, given, replace, tell)
    if method.layer != LAST_LAYER:
        specs = earlier_layers().layer_specs([method.layer], [DEFAULT_K], [BankSpec(method)])
        run_plan(earlier_layers().layers_plan(workspace, specs), track)
    else:
        specs = [BankSpec(method), BankSpec(BIAS_ONLY)]
        fit_and_score(workspace, [method], [DEFAULT_K], track)
    print_scores(workspace, compare(workspace, specs), as_json)


def forget(
    method: Annotated[str, Argument(help="An imported or registered method.")],
    folder: options.Folder = None,
) -> None:
    """Delete one of your own methods from a workspace, with its concepts and scores."""
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    workspace.methods.remove(method)
    tell(f"Forgot {method}. Names that you gave its concepts are kept, in case it comes back.")
