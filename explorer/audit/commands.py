"""The commands `audit`, `mistakes` and `compare`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from explorer.audit.comparison_text import (
    comparison_record,
    comparison_text,
    image_records,
    moved_rows,
)
from explorer.audit.confusions import MistakeConcepts, confusions
from explorer.audit.doubts import LabelDoubts
from explorer.audit.findings import WHAT_IFS, audit_record, findings, summary_table
from explorer.audit.mistakes_text import (
    class_records,
    confusion_records,
    doubt_records,
    head_start_sentence,
    mistakes_record,
    opening_sentences,
    slice_records,
    slices_sentence,
)
from explorer.audit.model_comparison import ModelComparison
from explorer.audit.running import compared_models, examined_mistakes, finished_audit, ranked_labels
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.data.alterations import TESTS
from explorer.errors import UserError
from explorer.figures.tables import records_csv
from explorer.jobs.console import print_table, tell
from explorer.paths import expanded
from explorer.storage.store import Store
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.manifest import MANIFEST, Caveat
from explorer.workspace.workspace import Workspace

_ROWS_PRINTED = 15
_LABEL_COLUMNS = ("image", "split", "class", "suggested", "score")
_CONCEPTS_PRINTED = 15


def audit(
    folder: options.Folder = None,
    tests: Annotated[
        str | None,
        Option(metavar="A,B", help=f"Of {', '.join(TESTS)}. The last two need masks."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write one offline document, which holds some photos."),
    ] = None,
    as_json: options.Json = False,
    overwrite: options.Replace = False,
) -> None:
    """Test the model on altered photos, and against your masks and columns, and say what is found.

    Without --tests: all that can be run. An interrupted audit goes on where it stopped.
    """
    files = OutputFiles("audit", overwrite)
    if out:
        files.check(out, ".html", ".htm")
    names = None if tests is None else options.comma_separated(tests, "--tests")
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    found = finished_audit(workspace, names)
    if as_json:
        print(json.dumps(audit_record(found), indent=1))
    else:
        for number, finding in enumerate(findings(found), 1):
            print(f"{number}. {finding.text}\n")
        header, *rows = summary_table(found)
        print_table(header, rows, f"In brackets are 95% intervals. {WHAT_IFS}")
    if out:
        from explorer.app.exports.audit import audit_document

        document = audit_document(found)
        files.write(out, document.html.encode())
        tell(document.contents)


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
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    if out:
        files.write(out, LabelDoubts(workspace).corrected_table().encode())
    if labels:
        _print_labels(workspace, as_json, as_csv)
    elif not out:
        _print_mistakes(examined_mistakes(workspace), as_json, as_csv)


def caveated_csv(
    records: list[dict[str, Any]], caveats: Sequence[Caveat], columns: Sequence[str] = ()
) -> str:
    """Return a CSV of these columns or of all, and a last one for the caveats if there are any."""
    said = {"caveats": " ".join(caveat.text for caveat in caveats)} if caveats else {}
    return records_csv([record | said for record in records], [*(columns or records[0]), *said])


def _id_and_name(concept: dict[str, Any]) -> str:
    return f"{concept['id']} {concept['name'] or ''}".strip()


def _cells(workspace: Workspace, record: dict[str, Any], columns: Sequence[str]) -> list[str]:
    """Return a printed row, in which classes go by their titles."""
    titled = ("class", "suggested", "true", "predicted")
    return [
        str(record[name]) if name not in titled else workspace.title_of(record[name] or "")
        for name in columns
    ]


def _print_labels(workspace: Workspace, as_json: bool, as_csv: bool) -> None:
    doubts = ranked_labels(workspace)
    records, worth = doubt_records(workspace, doubts), doubts.worth
    if as_json:
        print(json.dumps({"probe": worth.as_record(), "labels": records}, indent=1))
    elif as_csv:
        print(records_csv(records, list(records[0])), end="")
        tell(worth.text)
    else:
        columns = [name for name in _LABEL_COLUMNS if worth.may_suggest or name != "suggested"]
        rows = [
            [*_cells(workspace, each, columns[:-1]), f"{each['score']:.2f}"]
            for each in records[:_ROWS_PRINTED]
        ]
        print_table(
            columns,
            rows,
            f"The most doubtful of {len(records):,} labels. These are leads: look at the photos. "
            f"{worth.text}",
        )


def _print_mistakes(found: MistakeConcepts, as_json: bool, as_csv: bool) -> None:
    workspace, records = found.workspace, confusion_records(found)
    flat = [
        each | {"concepts": "; ".join(map(_id_and_name, each["concepts"][:3]))} for each in records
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
            rows = [_cells(workspace, each, columns) for each in flat[:_ROWS_PRINTED]]
            print_table(columns, rows, "The concepts are those that most favour the wrong class.")
            for confusion in confusions(workspace)[:_ROWS_PRINTED]:
                if sentence := head_start_sentence(found, confusion):
                    print(sentence)
        if len(workspace.predictions.mistakes):
            print(slices_sentence(found))
        for each in slice_records(found):
            print(
                f"  {_id_and_name(each)}: {each['errors']} of {each['images']} "
                f"wrong, where {each['expected_errors']:.1f} were expected"
            )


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
        options.open_and_tell(
            BuildOptions(folder=each, create=False, may_be_earlier=True)
        ).workspace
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
    if changes := comparison_record(comparison)["concepts"][:_CONCEPTS_PRINTED]:
        rows = [
            [
                comparison.workspaces.before.title_of(each["class"]),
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
