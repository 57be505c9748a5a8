"""What the background worker can be asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from explorer.atlas.atlas import Atlas, atlas_of
from explorer.atlas.background import background_of
from explorer.atlas.editing.removal import Removal, removal_plan
from explorer.atlas.editing.saving import saving_plan
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.doubts import LabelDoubts
from explorer.audit.model_comparison import ModelComparison
from explorer.benchmark.checks.sanity import sanity_plan
from explorer.errors import UserError
from explorer.jobs.build_job import order_plan
from explorer.layers.features import layers_of
from explorer.layers.plans import layer_specs, layers_plan
from explorer.layers.tracing import trace_plan
from explorer.methods.registry import method_title
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.storage.tasks import Task, remaining
from explorer.workspace.banks.asking import seeded
from explorer.workspace.building.recent_workspaces import known_workspaces
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class Job:
    """One of the `GOALS`, with the bank, the classes and the concepts that it is about, if any."""

    goal: str
    method: str = ""
    k: int = 0
    targets: Sequence[int] | None = None
    variant: Mapping[str, Any] = field(default_factory=dict)
    concepts: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.goal not in GOALS:
            raise LookupError(f"No goal is called {self.goal!r}: {', '.join(GOALS)}.")

    @classmethod
    def for_bank(cls, goal: str, spec: BankSpec, targets: Sequence[int] | None = None) -> Self:
        """Return the job that reaches this goal for a bank, for some classes or for all."""
        return cls(goal, spec.method.name, spec.k, targets, spec.variant)

    def spec(self, workspace: Workspace) -> BankSpec:
        """Return the bank that it is about."""
        return BankSpec.varied(workspace.methods.named(self.method), self.k, self.variant)

    def plan(self, workspace: Workspace) -> list[Task]:
        """Return the tasks that are left."""
        return GOALS[self.goal].plan(self, workspace)

    @property
    def title(self) -> str:
        """Return what to call it on a page."""
        return GOALS[self.goal].title.format(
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
    return remaining(workspace.embeddings.tasks(workspace.images.held_out))


def _atlas(job: Job, workspace: Workspace) -> Atlas:
    return atlas_of(workspace, job.spec(workspace))


def _names(job: Job, workspace: Workspace) -> list[Task]:
    return _bank(job, workspace) or workspace.proposals.plan(job.spec(workspace))


def _removal(job: Job, workspace: Workspace) -> list[Task]:
    return removal_plan(_atlas(job, workspace))


def _edit(job: Job, workspace: Workspace) -> list[Task]:
    atlas = _atlas(job, workspace)
    return _bank(job, workspace) or saving_plan(Removal(atlas, job.concepts or ()))


def _layer_scores(job: Job, workspace: Workspace) -> list[Task]:
    plan = layers_plan(workspace, layer_specs([job.spec(workspace).layer], [job.k]))
    return [task for tasks in plan.values() for task in tasks]


def _trace(job: Job, workspace: Workspace) -> list[Task]:
    layer = layers_of(workspace).listed.named(job.spec(workspace).layer)
    return [task for target in job.targets or () for task in trace_plan(workspace, layer, target)]


def _seeds(job: Job, workspace: Workspace) -> list[Task]:
    """A bank's scores at every seed up to its own."""
    spec = job.spec(workspace)
    return remaining(t for run in seeded(spec, spec.seed + 1) for t in workspace.scores.plan(run))


def _stability(job: Job, workspace: Workspace) -> list[Task]:
    """The checks of every method that is scored at K."""
    specs = (BankSpec(method, job.k) for method in workspace.methods.all())
    scored = filter(workspace.scores.has, specs)
    return remaining(task for spec in scored for task in workspace.checks_plan(spec))


def _pictures(job: Job, workspace: Workspace) -> list[Task]:
    specs = filter(
        workspace.scores.has, (BankSpec(each, job.k) for each in workspace.methods.all())
    )
    plans = (
        workspace.picture_match.plan(spec)
        for spec in specs
        if not workspace.banks.obstacle(spec.method)
    )
    return remaining(task for plan in plans for task in plan)


def _comparing(job: Job, workspace: Workspace) -> list[Task]:
    """The other is named by its ID, so that a job can reach only the user's own workspaces."""
    if not (other := known_workspaces().get(job.variant["other"])):
        raise UserError("The other workspace is gone.")
    return ModelComparison(workspace, Workspace(other)).plan()


GOALS = {
    "bank": Goal("{bank} for {classes}", _bank),
    "scores": Goal("The score of {bank}", _scores),
    "embeddings": Goal("The embedding of the held-out images", _embeddings),
    "atlas": Goal("The atlas of {bank}", lambda *asked: _atlas(*asked).plan()),
    "names": Goal("Proposing names for {bank}", _names),
    "held-out-amounts": Goal(
        "The search of the held-out images", lambda *asked: _atlas(*asked).amounts_plan()
    ),
    "amounts": Goal("The search of every image", lambda *asked: _atlas(*asked).amounts_plan(True)),
    "background": Goal(
        "Finding the objects in the photos", lambda *asked: background_of(_atlas(*asked)).plan()
    ),
    "mistakes": Goal(
        "The concepts behind the mistakes", lambda job, workspace: MistakeConcepts(workspace).plan()
    ),
    "doubts": Goal(
        "The ranking of the labels", lambda job, workspace: LabelDoubts(workspace).plan()
    ),
    "comparing": Goal("The concepts of both models", _comparing),
    "pictures": Goal("The picture match of every scored method", _pictures),
    "removal": Goal("The groundwork for editing the head", _removal),
    "edit": Goal("The edited workspace", _edit),
    "seeds": Goal("The score of {bank} with other seeds", _seeds),
    "layers": Goal(
        "The list of the model's layers",
        lambda job, workspace: remaining([layers_of(workspace).list_task()]),
    ),
    "layer-scores": Goal("SURF at {layer}", _layer_scores),
    "trace": Goal("The search for this class's concepts at {layer}", _trace),
    "sanity": Goal("The sanity check", lambda job, workspace: sanity_plan(workspace)),
    "build": Goal("A new workspace", lambda job, _: order_plan(job.variant["order"])),
    "stability": Goal("The stability of every scored method", _stability),
}
