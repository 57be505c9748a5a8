"""surf-explorer benchmark"""

import json
from typing import Annotated

from typer import Option

from explorer.cli import options
from explorer.errors import UserError
from explorer.figures.tables import benchmark_csv, benchmark_record
from explorer.jobs.cluster import on_cluster
from explorer.jobs.console import print_table, tell_estimate, track
from explorer.jobs.plans import all_tasks, run_plan
from explorer.methods.base import Method
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.setup.request import Request
from explorer.views.descriptions import model_quality
from explorer.views.scores import Row, score_row
from explorer.views.wording import QUALITY_TEXTS, metric_texts
from explorer.workspace.workspace import Workspace


def benchmark(
    folder: options.Folder = None,
    methods: options.Methods = None,
    k: options.Ks = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    distinctness: Annotated[
        bool, Option("--distinctness", help="Also measure distinctness and stability if missing.")
    ] = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Print SURF scores with 95% intervals, computing those that are missing.

    Without --methods: every method already scored, and the controls. Without --k: K = 5.
    """
    if as_json and as_csv:
        raise UserError("--json and --csv are two different formats; give only one.")
    ks = None if k is None else options.parse_ks(k)
    with on_cluster(scheduler):
        workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
        chosen = None if methods is None else options.parse_methods(methods, workspace)
        wanted, plan = _wanted(workspace, chosen, ks), {}
        for spec in wanted:
            tasks = workspace.scores.plan(spec)
            tasks += workspace.qualities_plan(spec) if distinctness else []
            plan[f"Scoring {spec.title}"] = tasks
        tell_estimate(all_tasks(plan))
        run_plan(plan, track)
    rows = [score_row(workspace, spec) for spec in wanted]
    if as_csv:
        print(benchmark_csv(rows), end="")
    else:
        print_scores(workspace, rows, as_json)


def print_scores(workspace: Workspace, rows: list[Row], as_json: bool) -> None:
    if as_json:
        report = {
            "source": workspace.manifest.source,
            "model": workspace.manifest.model.base,
            "task": workspace.images.task,
            "accuracy": workspace.predictions.accuracy,
            "evaluation_images": len(workspace.images.having("evaluation")),
            "rows": [benchmark_record(row) for row in rows],
        }
        print(json.dumps(report, indent=1))
    else:
        _print_table(workspace, rows)


def _wanted(
    workspace: Workspace, methods: list[Method] | None, ks: list[int] | None
) -> list[BankSpec]:
    """A method that was not named is listed at K = 5, or else wherever it has been scored."""
    scored = {
        method: workspace.scores.scored_ks(BankSpec(method)) for method in workspace.methods.all()
    }
    wanted = []
    for method in methods or [*(method for method in scored if scored[method]), *CONTROLS]:
        elsewhere = not methods and method in scored and DEFAULT_K not in scored[method]
        wanted += [
            BankSpec(method, k) for k in ks or (scored[method] if elsewhere else [DEFAULT_K])
        ]
    return list(dict.fromkeys(wanted))


def _print_table(workspace: Workspace, rows: list[Row]) -> None:
    texts = metric_texts(workspace.images.outputs)
    if any("distinctness" in row.summary.metrics for row in rows):
        texts["distinctness"] = QUALITY_TEXTS["distinctness"]

    def figures(row: Row) -> list[str]:
        found = ((text, row.summary.metrics.get(name)) for name, text in texts.items())
        return [text.with_interval(estimate) if estimate else "–" for text, estimate in found]

    print_table(
        ["Method", "K", *(text.title for text in texts.values())],
        [[row.method_title, str(row.k), *figures(row)] for row in rows],
        f"Means over {len(workspace.images.having('evaluation'))} evaluation images, "
        f"with 95% intervals. {model_quality(workspace.predictions)}",
    )
