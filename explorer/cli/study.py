"""surf-explorer study"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from explorer.cli import options
from explorer.cli.ports import free_port
from explorer.jobs.console import print_table, tell, track
from explorer.setup.request import Request
from explorer.storage.store import Store
from explorer.study.analysis import analyse
from explorer.study.answers import Answers
from explorer.study.config import Config, read_config
from explorer.study.records import trials_csv
from explorer.study.study import Study
from explorer.views.wording import counted
from explorer.workspace.catalogue import Catalogue

# Each command imports its own heavier modules, since every start of the explorer passes here.
study = Typer(help="Create, serve and analyse a user study.", rich_markup_mode=None)

Folder = Annotated[Path, Argument(metavar="STUDY", help="The study's folder.")]


@study.command()
def template() -> None:
    """Print a commented TOML file with every setting at its default."""
    print(Config().as_toml(), end="")


@study.command()
def create(
    folder: Folder,
    workspace: options.Folder = None,
    arms: Annotated[str | None, Option(metavar="craft:5,none", help="The arms to compare.")] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings; see `study template`.")
    ] = None,
) -> None:
    """Choose the items and freeze their stimuli in a new folder."""
    from explorer.study.freezing import check_new_folder, create_study, parse_arms

    design = read_config(config) if config else Config()
    design = design if arms is None else replace(design, arms=tuple(arms.split(",")))
    request = Request(folder=workspace, create=False)
    parse_arms(design.arms, Catalogue(Store(request.location)).all())
    check_new_folder(folder)
    opened = options.open_and_tell(request)
    created = create_study(opened.workspace, folder, design, track)
    for warning in created.warnings:
        tell(f"Warning: {warning}")
    tell(f"Created {created.folder}. Its completion code is {created.config.completion_code}.")


@study.command()
def serve(folder: Folder, port: options.Port = None, host: options.Host = "127.0.0.1") -> None:
    """Serve the study to participants, and nothing else."""
    import uvicorn

    from explorer.study.server import ParticipantApp

    app = ParticipantApp(Study.open(folder))
    port, _ = free_port(host, port, first=8601)
    tell(f"Serving the study at http://{f'[{host}]' if ':' in host else host}:{port}/")
    # No access log: it would tie participants' IDs to their network addresses.
    uvicorn.run(app.asgi, host=host, port=port, access_log=False, log_level="warning")


@study.command()
def report(folder: Folder, as_json: options.Json = False) -> None:
    """Print accuracy, tests, confidence, times and exclusions for each arm."""
    from explorer.study import reporting

    results = analyse(Study.open(folder))
    if as_json:
        print(json.dumps(reporting.report_record(results), indent=1))
    elif not results.enrolled:
        print("Nobody has taken part yet, so there are no answers to report.")
    else:
        tables = [
            (reporting.accuracy_table(results), reporting.accuracy_note(results)),
            (reporting.conduct_table(results), reporting.CONDUCT_NOTE),
            (reporting.surf_table(results), reporting.SURF_NOTE),
        ]
        for (header, rows), note in tables:
            print_table(header, [[" ".join(cell).strip() for cell in row] for row in rows], note)


@study.command()
def export(
    folder: Folder,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the rows.")],
    identified: Annotated[
        bool, Option("--identified", help="Write participants' real IDs, not pseudonyms.")
    ] = False,
) -> None:
    """Save one row for each answered trial."""
    options.check_output(out, ".csv")
    options.write_output(out, trials_csv(Study.open(folder), identified).encode())


@study.command()
def delete(
    folder: Folder,
    participant: Annotated[str, Option(metavar="ID", help="Their ID, or their pseudonym.")],
) -> None:
    """Erase one participant and their answers."""
    count = Answers(Study.open(folder)).delete(participant)
    tell(
        f"Deleted the participant and {counted(count, 'answer')}. Earlier exports still hold them."
    )
