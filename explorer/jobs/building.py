"""The one `build` under the command, Python and the form, and the fits that complete it."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from explorer.cards.verdicts import trust_warning
from explorer.errors import UserError
from explorer.jobs.cluster import on_cluster
from explorer.jobs.console import tell_estimate
from explorer.methods.base import Method
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.option_names import asked_from
from explorer.paths import data_folder
from explorer.storage.kinds import all_kinds
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.storage.task_runner import all_tasks, run_plan
from explorer.storage.tasks import Result, Task
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.names.notices import carry_names
from explorer.workspace.workspace import Workspace


def build_plan(
    workspace: Workspace, methods: Sequence[Method], ks: Sequence[int]
) -> dict[str, list[Task]]:
    """Return the work of fitting and scoring these methods, by description.

    A method that can't run is refused here, before any of the work.
    """
    plan = {"Embedding held-out images": workspace.embeddings.tasks(workspace.images.held_out)}
    for method in methods:
        plan[f"Fitting and scoring {method.title}"] = [
            task
            for spec in (BankSpec(method, k) for k in ks)
            for task in (
                *workspace.banks.plan(spec),
                *workspace.scores.plan(spec),
                *workspace.pictured.plan(spec),
            )
        ]
        workspace.methods.announce(method)
    return plan | {"Scoring the controls": [workspace.scores.task(BankSpec(c)) for c in CONTROLS]}


def fit_and_score(
    workspace: Workspace, methods: Sequence[Method], ks: Sequence[int], track: Track
) -> None:
    """Fit and score these methods at each K, with the controls."""
    run_plan(build_plan(workspace, methods, ks), track)


Step = TypeVar("Step")
# From a workspace to the fits and scores that are wanted of it, by description.
Planner: TypeAlias = Callable[[Workspace], Mapping[str, Sequence[Task]]]

# What the worker does between the steps of a build, so that no page waits for all of one.
BETWEEN_STEPS: ContextVar[Callable[[], None]] = ContextVar("between steps", default=lambda: None)
_ORDERS = "builds.json"


class Built(NamedTuple):
    """A complete workspace, and what was found in building it."""

    workspace: Workspace
    findings: Findings


def starting_plan(workspace: Workspace) -> dict[str, list[Task]]:
    """Return the work of fitting and scoring the methods that a workspace opens with."""
    return build_plan(workspace, workspace.starting_methods, [DEFAULT_K])


def starting_banks(workspace: Workspace) -> list[BankSpec]:
    """Return the banks that `starting_plan` fits."""
    return list(map(BankSpec, workspace.starting_methods))


def build(
    options: BuildOptions,
    track: Track,
    plan: Planner = starting_plan,
    judged: Callable[[Workspace], Sequence[BankSpec]] = starting_banks,
) -> Built:
    """Create or complete a workspace, and do the work that `plan` lists for it.

    `options.tell` hears every sentence of the findings as soon as it is known. They warn of each
    of the `judged` banks whose cards are not to be relied on.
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
    # All that was asked for is done, even if the weights cannot be had now.
    with suppress(UserError):
        run_plan({"Exporting the network": model.export_plan()}, track)
    for line in carry_names(workspace):
        options.tell(line)
        notes.append(line)
    warnings = [line for spec in judged(workspace) if (line := trust_warning(workspace, spec))]
    for line in warnings:
        options.tell(line)
    findings = replace(
        findings,
        warnings=warnings,
        split=Findings.of_images(workspace.images).split,
        caveats=model.record.caveats,
        about_model=[*findings.about_model, *notes],
    )
    return Built(workspace, findings)


@dataclass(frozen=True)
class BuildOrder:
    """A build that was asked for in the app's form, and how far it has got.

    A build can run code, and a workspace may be a stranger's. So orders are kept in the user's data
    folder, and a job in a workspace's queue holds only the `key` of one.

    Attributes:
        keywords: Those of `build_workspace`, as plain values.
        error: Why it was refused, if it was.
        found: Its findings as JSON, once it is done.
    """

    key: str
    keywords: Mapping[str, Any]
    progress: str = "Waiting to start…"
    error: str = ""
    found: dict[str, Any] | None = None

    @property
    def folder(self) -> Path:
        """Return the folder of the workspace that it builds."""
        return Path(self.keywords["folder"])

    @property
    def is_over(self) -> bool:
        """Return whether it has been done or refused."""
        return bool(self.error or self.found)


def build_orders() -> list[BuildOrder]:
    """Return the form's builds that have not been dismissed, oldest first."""
    orders: list[dict[str, Any]] = Store(data_folder()).read_optional(_ORDERS, "orders", [])
    return [BuildOrder(**each) for each in orders]


def place_order(folder: Path, keywords: Mapping[str, Any]) -> None:
    """Ask for a build in this folder, in place of any earlier order for it."""
    order = BuildOrder(uuid.uuid4().hex, {**keywords, "folder": str(folder.resolve())})
    _change_orders(
        lambda orders: [*(each for each in orders if each.folder != order.folder), order]
    )


def drop_order(key: str) -> None:
    """Forget an order. If it is being built, the worker soon abandons it."""
    _change_orders(lambda orders: [each for each in orders if each.key != key])


def order_plan(key: str) -> list[Task]:
    """Return the one task that carries out this order, or none if it is over or unknown."""

    def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
        said = ""
        for done, step in enumerate(steps):
            if said != (said := f"{description}: {done / len(steps):.0%}"):
                _update_order(key, progress=said)
            BETWEEN_STEPS.get()()
            yield step

    @asked_from("form")
    def carry_out(order: BuildOrder) -> Result:
        _update_order(key, progress="Starting…")
        try:
            found = build(BuildOptions.from_keywords(**order.keywords), track).findings
            _update_order(key, found=found.to_json())
        except UserError as error:
            _update_order(key, error=str(error))
        return {}, {}

    return [
        _Building(Store(data_folder()), key, "Building", 0, partial(carry_out, order))
        for order in build_orders()
        if order.key == key and not order.is_over
    ]


class _Building(Task):
    """A task that is named by an order's key, and leaves its outcome in that order."""

    @property
    def done(self) -> bool:
        return not order_plan(self.name)

    def run(self) -> None:
        self.make()


def _update_order(key: str, **changes: Any) -> None:
    _change_orders(
        lambda orders: [replace(each, **changes) if each.key == key else each for each in orders]
    )


def _change_orders(change: Callable[[list[BuildOrder]], list[BuildOrder]]) -> None:
    store = Store(data_folder())
    with store.holding(_ORDERS):
        store.write_json(_ORDERS, {"orders": list(map(asdict, change(build_orders())))})
