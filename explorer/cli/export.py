"""surf-explorer export"""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.jobs.console import tell, track
from explorer.setup.request import Request
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.banks.asking import asked_spec
from explorer.workspace.banks.export import Split, check_export_size, export_arrays, split_images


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
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    spec = asked_spec(workspace, method, k, tell)
    run_tasks(workspace.banks.plan(spec), f"Fitting {spec.method.title}", track)
    check_export_size(workspace, spec, split)
    embedding = workspace.embeddings.tasks(split_images(workspace.images, split))
    run_tasks(remaining(embedding), f"Embedding {split} photos", track)
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **export_arrays(workspace, spec, split))
    files.write(out, archive.getvalue())
    if split != "train":
        tell(
            "Scores are taken on these images, so fit nothing on them; use --split train for that."
        )
