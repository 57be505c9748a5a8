"""What the background worker can be asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, Self

from explorer.jobs.building import order_plan
from explorer.methods.registry import CONTROLS, method_title
from explorer.methods.spec import BankSpec
from explorer.paths import PACKAGE
from explorer.storage.store import make_key
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class Job:
    """A goal's name, with the bank, the classes and the concepts that it is about, if any."""

    goal: str
    method: str = ""
    k: int = 0
    targets: Sequence[int] | None = None
    variant: Mapping[str, Any] = field(default_factory=dict)
    concepts: Sequence[int] | None = None

    def __post_init__(self) -> None:
        goal_named(self.goal)

    @classmethod
    def for_bank(cls, goal: str, spec: BankSpec, targets: Sequence[int] | None = None) -> Self:
        """Return the job that reaches this goal for a bank, for some classes or for all."""
        return cls(goal, spec.method.name, spec.k, targets, spec.variant)

    def spec(self, workspace: Workspace) -> BankSpec:
        """Return the bank that it is about."""
        return BankSpec.varied(workspace.methods.named(self.method), self.k, self.variant)

    def plan(self, workspace: Workspace) -> list[Task]:
        """Return the tasks that are left."""
        return goal_named(self.goal).plan(self, workspace)

    @property
    def title(self) -> str:
        """Return what to call it on a page."""
        return goal_named(self.goal).title.format(
            bank=f"{method_title(self.method)} at K = {self.k}",
            layer=self.variant.get("layer"),
            classes="the classes on screen" if self.targets else "every class",
        )

    @property
    def key(self) -> str:
        """Return a short name that is the same for equal jobs."""
        return make_key(asdict(self))


class Goal(NamedTuple):
    """One kind of job.

    `title` may hold {bank}, {layer} and {classes}. `plan` lists the tasks that are left.
    """

    title: str
    plan: Callable[[Job, Workspace], list[Task]]


def _bank(job: Job, workspace: Workspace) -> list[Task]:
    return workspace.banks.plan(job.spec(workspace), job.targets)


def _scores(job: Job, workspace: Workspace) -> list[Task]:
    return workspace.scores.plan(job.spec(workspace))


def _embeddings(job: Job, workspace: Workspace) -> list[Task]:
    shards = remaining(workspace.embeddings.tasks(workspace.images.held_out))
    return workspace.model.export_plan() + shards


def _starting(job: Job, workspace: Workspace) -> list[Task]:
    specs = map(BankSpec, (*workspace.starting_methods, *CONTROLS))
    return remaining(task for spec in specs for task in workspace.scores.plan(spec))


GOALS = {
    "starting": Goal("The first concepts and their scores", _starting),
    "bank": Goal("{bank} for {classes}", _bank),
    "scores": Goal("The score of {bank}", _scores),
    "embeddings": Goal("The embedding of the held-out images", _embeddings),
    "build": Goal("A new workspace", lambda job, _: order_plan(job.variant["order"])),
}


@cache
def goal_named(name: str) -> Goal:
    """Return one of the `GOALS` here, or of those in a subject's `jobs.py`."""
    if name in GOALS:
        return GOALS[name]
    for path in sorted(PACKAGE.glob("*/jobs.py")):
        if goal := import_module(f"explorer.{path.parent.name}.jobs").GOALS.get(name):
            return goal
    raise LookupError(f"No goal is called {name!r}.")
