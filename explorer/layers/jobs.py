"""What the background worker can be asked to do for earlier layers."""

from explorer.jobs.goals import Goal, Job
from explorer.layers.features import layers_of
from explorer.layers.plans import layer_specs, layers_plan
from explorer.layers.tracing import trace_plan
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace


def _layer_scores(job: Job, workspace: Workspace) -> list[Task]:
    plan = layers_plan(workspace, layer_specs([job.spec(workspace).layer], [job.k]))
    return [task for tasks in plan.values() for task in tasks]


def _trace(job: Job, workspace: Workspace) -> list[Task]:
    layer = layers_of(workspace).listed.named(job.spec(workspace).layer)
    return [task for target in job.targets or () for task in trace_plan(workspace, layer, target)]


GOALS = {
    "layers": Goal(
        "The list of the model's layers",
        lambda job, workspace: remaining([layers_of(workspace).list_task()]),
    ),
    "layer-scores": Goal("SURF at {layer}", _layer_scores),
    "trace": Goal("The search for this class's concepts at {layer}", _trace),
}
