"""The one `build` under the command, Python and the app's form, and the form's job that runs it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

from explorer.jobs.cluster import on_cluster
from explorer.jobs.console import tell_estimate
from explorer.jobs.plans import all_tasks, build_plan, run_plan
from explorer.methods.spec import DEFAULT_K
from explorer.option_names import asked_from
from explorer.paths import data_folder
from explorer.setup.findings import Findings
from explorer.setup.opening import open_workspace
from explorer.setup.request import Request
from explorer.storage.kinds import all_kinds
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.storage.tasks import Result, Task
from explorer.workspace.names.notices import carry_names
from explorer.workspace.workspace import Workspace

Step = TypeVar("Step")
# From a workspace to the fits and scores that are wanted of it, by description.
Planner: TypeAlias = Callable[[Workspace], Mapping[str, Sequence[Task]]]

# Not known in advance, but long enough that a stopped build is abandoned at once.
_SECONDS = 600


class Built(NamedTuple):
    """A complete workspace, and what was found in building it."""

    workspace: Workspace
    findings: Findings


def starting_plan(workspace: Workspace) -> dict[str, list[Task]]:
    """Return the work of fitting and scoring the methods that a workspace opens with."""
    return build_plan(workspace, workspace.starting_methods, [DEFAULT_K])


def build(options: Request, track: Track, plan: Planner = starting_plan) -> Built:
    """Create or complete a workspace, and do the work that `plan` lists for it.

    `options.tell` hears every sentence of the findings as soon as it is known.
    """
    if options.device:
        from explorer.models.running.devices import choose_device

        choose_device(options.device)
    with on_cluster(options.scheduler):
        opened = open_workspace(replace(options, builds=True), track)
        workspace, findings, model = opened.workspace, opened.findings, opened.workspace.model
        assert findings
        notes = [line for line in (model.record.note, model.heatmap_note, *opened.notices) if line]
        for line in notes:
            options.tell(line)
        workspace.store.discard_damaged(*(kind.pattern for kind in all_kinds() if kind.remade))
        work = plan(workspace)
        tell_estimate(all_tasks(work))
        run_plan(work, track)
    for line in carry_names(workspace):
        options.tell(line)
        notes.append(line)
    findings = replace(
        findings,
        split=Findings.of_images(workspace.images).split,
        caveats=model.record.caveats,
        about_model=[*findings.about_model, *notes],
    )
    return Built(workspace, findings)


def builds_store() -> Store:
    """Holds the queue of builds. It has a worker of its own, so that no page waits for a build."""
    return Store(data_folder() / ".builds")


def build_task(key: str, keywords: Mapping[str, Any]) -> Task:
    """Return the task that builds from these keywords of `build_workspace`."""
    store = builds_store()

    def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
        for done, step in enumerate(steps):
            store.write_json(
                _progress_file(key), {"text": f"{description}: {done / len(steps):.0%}"}
            )
            yield step

    @asked_from("form")
    def make() -> Result:
        options = Request.from_keywords(**keywords["options"])
        return {}, build(options, track).findings.to_json()

    return Task(store, f"{key}/built.safetensors", "Building", _SECONDS, make)


def build_progress(key: str) -> str:
    return builds_store().read_optional(_progress_file(key), "text", "") or "Starting…"


def _progress_file(key: str) -> str:
    return f"{key}/progress.json"
