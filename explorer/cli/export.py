"""surf-explorer export"""

import io
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from explorer.cli import options
from explorer.jobs.console import track
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.setup.request import Request
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.exporting import export_arrays


def export(
    method: options.OneMethod,
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write the arrays.")],
    folder: options.Folder = None,
    k: options.OneK = DEFAULT_K,
) -> None:
    """Save a bank with the embeddings, logits and contributions of the evaluation images."""
    options.check_output(out, ".npz")
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    spec = BankSpec(workspace.method(method), k)
    run_tasks(workspace.banks.plan(spec), f"Fitting {spec.method.title}", track)
    embedding = workspace.embeddings.tasks(workspace.images.having("evaluation"))
    run_tasks(remaining(embedding), "Embedding evaluation photos", track)
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **export_arrays(workspace, spec))
    options.write_output(out, archive.getvalue())
