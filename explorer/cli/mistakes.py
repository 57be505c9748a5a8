"""surf-explorer mistakes"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from explorer.api.mistakes import examined_mistakes, ranked_labels
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.figures.tables import records_csv
from explorer.jobs.console import print_table
from explorer.setup.request import Request
from explorer.views.mistakes.summary import (
    class_records,
    confusion_records,
    doubt_records,
    mistakes_record,
    opening_sentences,
    slice_records,
    slices_sentence,
)
from explorer.workspace.manifest import Caveat
from explorer.workspace.mistakes.confusions import MistakeConcepts
from explorer.workspace.mistakes.doubts import LabelDoubts

_ROWS_PRINTED = 15
_LABEL_COLUMNS = ("image", "split", "class", "suggested", "score")


def mistakes(
    folder: options.Folder = None,
    labels: Annotated[
        bool, Option("--labels", help="Rank every split's labels by doubt instead.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Save all labels, with your corrections, for `build`."),
    ] = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    overwrite: options.Replace = False,
) -> None:
    """Say what the model gets wrong on the held-out images, and which concepts are behind it."""
    options.check_one_format(as_json, as_csv)
    files = OutputFiles("mistakes", overwrite)
    if out:
        files.check(out, ".csv")
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    if out:
        files.write(out, LabelDoubts(workspace).corrected_table().encode())
    if labels:
        _print_labels(doubt_records(workspace, ranked_labels(workspace)), as_json, as_csv)
    elif not out:
        _print_mistakes(examined_mistakes(workspace), as_json, as_csv)


def caveated_csv(
    records: list[dict[str, Any]], caveats: Sequence[Caveat], columns: Sequence[str] = ()
) -> str:
    """Return a CSV of these columns or of all, and a last one for the caveats if there are any."""
    said = {"caveats": " ".join(caveat.text for caveat in caveats)} if caveats else {}
    return records_csv([record | said for record in records], [*(columns or records[0]), *said])


def _print_labels(records: list[dict[str, Any]], as_json: bool, as_csv: bool) -> None:
    if as_json:
        print(json.dumps({"labels": records}, indent=1))
    elif as_csv:
        print(records_csv(records, list(records[0])), end="")
    else:
        rows = [
            [*(each[name] for name in _LABEL_COLUMNS[:-1]), f"{each['score']:.2f}"]
            for each in records[:_ROWS_PRINTED]
        ]
        print_table(
            _LABEL_COLUMNS,
            rows,
            f"The most doubtful of {len(records):,} labels. These are leads: look at the photos.",
        )


def _print_mistakes(found: MistakeConcepts, as_json: bool, as_csv: bool) -> None:
    workspace, records = found.workspace, confusion_records(found)
    flat = [
        each
        | {
            "concepts": "; ".join(
                f"{c['id']} {c['name'] or ''}".strip() for c in each["concepts"][:3]
            )
        }
        for each in records
    ]
    columns = ("true", "predicted", "count", "concepts")
    caveats = workspace.predictions.caveats
    if as_json:
        print(json.dumps(mistakes_record(found), indent=1))
    elif as_csv and workspace.images.outputs.exclusive:
        print(caveated_csv(flat, caveats, columns), end="")
    elif as_csv:
        print(caveated_csv(class_records(workspace), caveats), end="")
    else:
        print(" ".join(opening_sentences(workspace)))
        if flat:
            rows = [[str(each[name]) for name in columns] for each in flat[:_ROWS_PRINTED]]
            print_table(columns, rows, "The concepts are those that most favour the wrong class.")
        if len(workspace.predictions.mistakes):
            print(slices_sentence(found))
        for each in slice_records(found):
            print(
                f"  {each['id']} {each['name'] or ''}: {each['errors']} of {each['images']} "
                f"wrong, where {each['expected_errors']:.1f} were expected"
            )
