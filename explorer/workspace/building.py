"""Completing an open workspace: fitting and scoring methods."""

from collections.abc import Sequence

from explorer.methods.base import Method
from explorer.methods.registry import CONTROLS
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.progress import Track, run_tasks
from explorer.workspace.tasks import remaining
from explorer.workspace.workspace import Workspace


def fit_and_score(
    workspace: Workspace, methods: Sequence[Method], ks: Sequence[int], track: Track
) -> None:
    # Planned first, so that a method that can't run is refused before any long work.
    plans = {
        method: [
            task
            for k in ks
            for task in (*workspace.banks.plan(method, k), *workspace.scores.plan(method, k))
        ]
        for method in methods
    }
    held_out = workspace.embeddings.tasks(workspace.images.held_out)
    run_tasks(remaining(held_out), "Embedding held-out images", track)
    for method, tasks in plans.items():
        workspace.methods.announce(method)
        run_tasks(remaining(tasks), f"Fitting and scoring {method.title}", track)
    for control in CONTROLS:
        workspace.scores.task(control, DEFAULT_K).run()
