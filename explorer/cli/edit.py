"""surf-explorer edit"""

import json
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.api.editing import fitted_atlas, prepared_removal
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.jobs.console import print_table, tell
from explorer.setup.editing import check_destination, save_edit
from explorer.setup.request import Request
from explorer.views.atlas.removal_text import class_rows, removal_record, summary_rows
from explorer.views.wording import counted
from explorer.workspace.editing.removal_report import report_on


def edit(
    remove: Annotated[str, Option(metavar="ID,ID", help="The concepts, as `concepts` lists them.")],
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
    """Remove concepts from the model's head, and print what that changes.

    The original workspace is left as it is.
    """
    files = OutputFiles("edit", overwrite)
    if weights:
        files.check(weights, ".safetensors", option="--weights")
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    if out:
        check_destination(workspace, out)
    removal = prepared_removal(fitted_atlas(workspace, method, k, tell), remove)
    report = report_on(removal)
    if weights:
        from explorer.workspace.editing.plain_weights import plain_weights

        files.write(weights, plain_weights(removal))
    if out:
        out = save_edit(removal, out)
        options.open_and_tell(Request(folder=out))
    if as_json:
        record = removal_record(removal, report) | {"workspace": out and str(out)}
        print(json.dumps(record, indent=1))
    else:
        changed = counted(len(report.changed), "answer")
        note = f"On {report.images:,} held-out images, with 95% intervals. It changes {changed}."
        rows = [*summary_rows(workspace, report), *class_rows(workspace, report)]
        print_table(
            ["", "Before", "After"], rows, f"{note} {workspace.predictions.caveats_text}".strip()
        )
    if out:
        tell(
            f"See what else changed with:\n  surf-explorer compare {shlex.quote(str(out))} -w "
            f"{shlex.quote(str(workspace.folder))}"
        )
        tell(f"Open the edited workspace with:\n  surf-explorer -w {shlex.quote(str(out))}")
    else:
        tell("No workspace was saved; add --out DIR to keep the edit.")
