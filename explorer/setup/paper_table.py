"""What is shipped with the model that follows the paper's recipe."""

from collections.abc import Sequence

from explorer.measures import paper
from explorer.methods.base import Method
from explorer.methods.registry import (
    CDISCO,
    CDISCO_RELEASED,
    CONTROLS,
    CRAFT,
    CSHAP,
    HUMCD,
    ICE,
    MCD,
    PURSUIT,
    SAE,
    STARTING_METHODS,
)
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task
from explorer.workspace.paper_checks import paper_checks_task
from explorer.workspace.workspace import Workspace

_EVERY_K = range(1, max(paper.KS) + 1)
SCORED_KS: dict[Method, Sequence[int]] = {
    **dict.fromkeys((PURSUIT, CRAFT, ICE), _EVERY_K),
    **dict.fromkeys((CDISCO, CDISCO_RELEASED, CSHAP, MCD, HUMCD, SAE), paper.KS),
}


def table_plan(workspace: Workspace) -> dict[str, list[Task]]:
    """All the work behind `table_tasks`, by description."""
    plan = {
        f"Fitting and scoring {method.title}": [
            task for k in ks for task in workspace.scores.plan(BankSpec(method, k))
        ]
        for method, ks in SCORED_KS.items()
    }
    return plan | {"Completing the table": table_tasks(workspace)}


def table_tasks(workspace: Workspace) -> list[Task]:
    scored = [BankSpec(method, k) for method, ks in SCORED_KS.items() for k in ks]
    return [
        workspace.predictions_task(),
        # Other banks would not fit in `assets/`, and are fitted when their cards are asked for.
        *(workspace.banks.task(BankSpec(method)) for method in STARTING_METHODS),
        *map(workspace.scores.task, [*scored, *map(BankSpec, CONTROLS)]),
        paper_checks_task(workspace),
    ]
