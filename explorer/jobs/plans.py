"""Completing an open workspace: fitting and scoring methods."""

from collections.abc import Sequence

from explorer.methods.base import Method
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import BankSpec
from explorer.storage.progress import Track
from explorer.storage.task_runner import run_plan
from explorer.storage.tasks import Task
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
