"""What the background worker can be asked to do for the audit."""

from explorer.audit.audit import audit_of
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.doubts import LabelDoubts
from explorer.audit.model_comparison import ModelComparison
from explorer.errors import UserError
from explorer.jobs.goals import Goal, Job
from explorer.storage.task_runner import all_tasks
from explorer.storage.tasks import Task
from explorer.workspace.building.recent_workspaces import known_workspaces
from explorer.workspace.workspace import Workspace


def _comparing(job: Job, workspace: Workspace) -> list[Task]:
    """The other is named by its ID, so that a job can reach only the user's own workspaces."""
    if not (other := known_workspaces().get(job.variant["other"])):
        raise UserError("The other workspace is gone.")
    return ModelComparison(workspace, Workspace(other)).plan()


GOALS = {
    "mistakes": Goal(
        "The concepts behind the mistakes", lambda job, workspace: MistakeConcepts(workspace).plan()
    ),
    "doubts": Goal(
        "The ranking of the labels", lambda job, workspace: LabelDoubts(workspace).plan()
    ),
    "comparing": Goal("The concepts of both models", _comparing),
    "tests": Goal("The run of the tests", lambda job, workspace: audit_of(workspace).tests_plan()),
    "columns": Goal(
        "The study of your columns", lambda job, workspace: audit_of(workspace).columns.plan()
    ),
    "audit": Goal("The audit", lambda job, workspace: all_tasks(audit_of(workspace).plan())),
}
