"""surf-explorer compare"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from explorer.api.mistakes import compared_models
from explorer.cli import options
from explorer.cli.mistakes import caveated_csv
from explorer.errors import UserError
from explorer.jobs.console import print_table
from explorer.paths import expanded
from explorer.setup.request import Request
from explorer.storage.store import Store
from explorer.views.mistakes.changes import (
    comparison_record,
    comparison_text,
    image_records,
    moved_rows,
)
from explorer.workspace.manifest import MANIFEST
from explorer.workspace.mistakes.comparison import ModelComparison

_ROWS_PRINTED = 15


def compare(
    other: Annotated[Path, Argument(metavar="OTHER_WORKSPACE", help="The one to set against -w.")],
    folder: options.Folder = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Say what changed from this workspace's model to another's, on the photos that both hold
    out."""
    options.check_one_format(as_json, as_csv)
    if not Store(expanded(other)).has(MANIFEST):
        raise UserError(f"There is no workspace in {other}; check the path.")
    before, after = (
        options.open_and_tell(Request(folder=each, create=False)).workspace
        for each in (folder, other)
    )
    comparison = compared_models(before, after)
    if as_json:
        print(json.dumps(comparison_record(comparison), indent=1))
    elif as_csv:
        print(caveated_csv(image_records(comparison), comparison.caveats), end="")
    else:
        _print_comparison(comparison)


def _print_comparison(comparison: ModelComparison) -> None:
    print(comparison_text(comparison))
    if rows := moved_rows(comparison):
        print_table(
            ["", *comparison.names],
            rows,
            "The classes that moved, from the largest loss to the largest gain.",
        )
    if changes := comparison_record(comparison)["concepts"][:_ROWS_PRINTED]:
        rows = [
            [
                each["class"],
                each["change"],
                f"{each['id']} {each['name'] or ''}",
                f"{each['share']:.0%}",
                f"{each['other_share']:.0%}",
            ]
            for each in changes
        ]
        print_table(
            ["Class", "", "Concept", "Share", "In the other"],
            rows,
            "Shares are of the class's reliance. An ID is of the model that has the concept.",
        )
