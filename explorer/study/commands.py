"""surf-explorer study"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from explorer.cli import options
from explorer.cli.options import free_port
from explorer.cli.output_files import OutputFiles
from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.jobs.console import print_table, tell, track
from explorer.storage.store import Store
from explorer.study.analysis.analysis import analyse
from explorer.study.analysis.records import roster, roster_csv, to_approve, trials_csv
from explorer.study.arms import SUGGESTED_ARMS, parse_arms
from explorer.study.config import Config, read_config
from explorer.study.design.selection import balanced
from explorer.study.design.simulation import Assumptions, budget, strategy_scores
from explorer.study.serving.answers import Answers
from explorer.study.serving.prolific import EXAMPLE_ADDRESS, study_link
from explorer.study.study import Study
from explorer.workspace.banks.catalogue import Catalogue
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.migration.steps import is_outdated
from explorer.workspace.workspace import Workspace

study = Typer(help="Create, serve and analyse a user study.", rich_markup_mode=None)

Folder = Annotated[Path, Argument(metavar="STUDY", help="The study's folder.")]
Arms = Annotated[
    str | None, Option("--arms", metavar="craft:5+no-totals,none", help="The arms to compare.")
]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE.toml", help="Settings; see `study template`.")
]


@study.command()
def template() -> None:
    """Print a commented TOML file with every setting, and a suggested design."""
    print(Config(arms=SUGGESTED_ARMS).as_toml(), end="")


@study.command()
def simulate(
    folder: Annotated[
        Path | None, Argument(metavar="[STUDY]", help="A study, in place of a design.")
    ] = None,
    workspace: options.Folder = None,
    arms: Arms = None,
    config: ConfigFile = None,
    baseline: Annotated[
        float, Option(help="The control's accuracy, in %. Naming the object scores 50.")
    ] = Assumptions.baseline,
    effect: Annotated[float, Option(help="The points that an arm adds.")] = Assumptions.effect,
    spread: Annotated[float, Option(help="People's SD, in points.")] = Assumptions.spread,
    seconds: Annotated[float, Option(help="For one trial.")] = Assumptions.seconds,
    hourly_pay: Annotated[float, Option(help="In your currency.")] = Assumptions.hourly_pay,
    lost: Annotated[float, Option(help="Paid but left out, in %.")] = Assumptions.lost,
    fee: Annotated[float, Option(help="The platform's, in %.")] = Assumptions.fee,
    as_json: options.Json = False,
) -> None:
    """List a design's items, and simulate its size, its cost and simple strategies."""
    from explorer.study.design import forecasts
    from explorer.study.design.design import Design

    if folder and (arms or config):
        raise UserError("A study's design is frozen; give either STUDY, or --arms and --config.")
    if folder:
        frozen = Study.open(folder)
        settings, items = frozen.config, frozen.items
        titles = {arm.name: arm.title for arm in frozen.arms}
    else:
        settings = _settings(config, arms)
        opened = _open_for(settings, workspace)
        settings = _balanced(opened, settings)
        design = Design(opened, settings)
        design.prepare(track)
        _warn([*design.warnings(), *design.card_warnings()])
        items = [design.item(pick) for pick in design.picks]
        titles = {arm.name: arm.title for arm in design.arms}
    assumed = Assumptions(
        baseline=baseline,
        effect=effect,
        spread=spread,
        seconds=seconds,
        hourly_pay=hourly_pay,
        lost=lost,
        fee=fee,
    )
    needed, scores = budget(settings, assumed), strategy_scores(items, titles)
    if as_json:
        print(json.dumps(forecasts.forecast_record(assumed, needed, scores, items), indent=1))
        return
    _print(*forecasts.items_table(items), "" if folder else forecasts.ITEMS_NOTE)
    _print(*forecasts.strategy_table(scores), forecasts.STRATEGY_NOTE)
    _print(*forecasts.budget_table(needed), forecasts.budget_note(settings, assumed))


@study.command()
def create(
    folder: Folder, workspace: options.Folder = None, arms: Arms = None, config: ConfigFile = None
) -> None:
    """Choose the items and freeze their stimuli in a new folder."""
    from explorer.study.design.freezing import check_new_folder, create_study

    settings = _settings(config, arms)
    check_new_folder(folder)
    opened = _open_for(settings, workspace)
    created = create_study(opened, folder, _balanced(opened, settings), track)
    _warn(created.warnings)
    tell(f"Created {created.folder}. Its completion code is {created.config.completion_code}.")
    tell("It holds the chosen photos and patches of training photos, which participants will see.")
    tell("`surf-explorer study link` gives the link to paste into Prolific.")


@study.command()
def link(
    folder: Folder,
    url: Annotated[
        str, Option(metavar="ADDRESS", help="Where participants reach your server.")
    ] = EXAMPLE_ADDRESS,
) -> None:
    """Print the link and the completion code to paste into Prolific."""
    code = Study.open(folder).config.completion_code
    print(f"Study link: {study_link(url)}\nCompletion code: {code}")
    if url == EXAMPLE_ADDRESS:
        tell("That address is an example; give your own with --url.")


@study.command()
def serve(folder: Folder, port: options.Port = None, host: options.Host = "127.0.0.1") -> None:
    """Serve the study to participants, and nothing else."""
    import uvicorn

    from explorer.study.serving.server import ParticipantApp

    served = Study.open(folder)
    # One that people have already begun has to let them finish.
    if served.config.consent == Config.consent and not roster(served):
        raise UserError(
            "This study has the example consent text, so it can only be previewed; create it "
            "again with your own `consent`."
        )
    app = ParticipantApp(served)
    port, _ = free_port(host, port, first=8601)
    tell(f"Serving the study at http://{f'[{host}]' if ':' in host else host}:{port}/")
    tell(f"For Prolific, with your own public address: {study_link(EXAMPLE_ADDRESS)}")
    tell(f"The completion code is {served.config.completion_code}.")
    # No access log: it would tie participants' IDs to their network addresses.
    uvicorn.run(app.asgi, host=host, port=port, access_log=False, log_level="warning")


@study.command()
def report(folder: Folder, as_json: options.Json = False) -> None:
    """Print accuracy, tests, trends with SURF, confidence, times and exclusions."""
    from explorer.study.analysis import reporting

    results = analyse(Study.open(folder))
    if as_json:
        print(json.dumps(reporting.report_record(results), indent=1))
    elif not results.enrolled:
        print(Answers(Study.open(folder)).why_empty)
    else:
        _print(*reporting.accuracy_table(results), reporting.accuracy_note(results))
        _print(*reporting.trend_table(results), reporting.TREND_NOTE)
        _print(*reporting.conduct_table(results), reporting.CONDUCT_NOTE)
        _print(*reporting.surf_table(results), reporting.SURF_NOTE)


@study.command()
def participants(
    folder: Folder,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    approved: Annotated[
        bool, Option("--approved", help="Print only the IDs to approve, for Prolific's bulk form.")
    ] = False,
) -> None:
    """List everyone who consented, by real ID, with their status and what to do about pay."""
    from explorer.study.analysis import reporting

    if as_json + as_csv + approved > 1:
        raise UserError("--json, --csv and --approved each replace the table; give one.")
    standings = roster(Study.open(folder))
    if as_json:
        print(json.dumps({"participants": list(map(asdict, standings))}, indent=1))
    elif as_csv:
        print(roster_csv(standings), end="")
    elif approved:
        print(to_approve(standings))
    elif standings:
        _print(*reporting.roster_table(standings), reporting.ROSTER_NOTE)
    else:
        print(Answers(Study.open(folder)).why_empty)


@study.command()
def export(
    folder: Folder,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the rows.")],
    identified: Annotated[
        bool, Option("--identified", help="Write participants' real IDs, not pseudonyms.")
    ] = False,
    overwrite: options.Replace = False,
) -> None:
    """Save one row for each answered trial."""
    files = OutputFiles("study export", overwrite)
    files.check(out, ".csv")
    files.write(out, trials_csv(Study.open(folder), identified).encode())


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


def _settings(file: Path | None, arms: str | None) -> Config:
    settings = read_config(file) if file else Config()
    settings.check_for_new_study()
    return settings if arms is None else replace(settings, arms=tuple(arms.split(",")))


def _open_for(settings: Config, folder: Path | None) -> Workspace:
    """The workspace. A misspelt arm is refused first, since opening can take long."""
    request = BuildOptions(folder=folder, create=False)
    if not is_outdated(store := Store(request.location)):
        parse_arms(settings.arms, Catalogue(store).all())
    return options.open_and_tell(request).workspace


def _balanced(workspace: Workspace, settings: Config) -> Config:
    if (raised := balanced(workspace.predictions, settings)) != settings:
        tell(
            f"So that half the trials are mistakes, `class_pairs` is {raised.class_pairs} and "
            f"`practice_trials` {raised.practice_trials}."
        )
    return raised


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        tell(f"Warning: {warning}")


def _print(header: Sequence[str], rows: Sequence[Sequence[tuple[str, str]]], note: str) -> None:
    print_table(header, [[" ".join(cell).strip() for cell in row] for row in rows], note)
