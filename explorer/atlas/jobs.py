"""What the background worker can be asked to do for the atlas."""

from explorer.atlas.atlas import Atlas, atlas_of
from explorer.atlas.editing.edit import report_tests, tests_plan
from explorer.atlas.editing.removal import Removal, removal_plan
from explorer.atlas.editing.saving import saving_plan
from explorer.atlas.suspects import object_evidence
from explorer.jobs.goals import Goal, Job
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace


def _atlas(job: Job, workspace: Workspace) -> Atlas:
    return atlas_of(workspace, job.spec(workspace))


def _names(job: Job, workspace: Workspace) -> list[Task]:
    return workspace.banks.plan(job.spec(workspace)) or workspace.proposals.plan(
        job.spec(workspace)
    )


def _masks(job: Job, workspace: Workspace) -> list[Task]:
    atlas = _atlas(job, workspace)
    reliance = [*workspace.banks.plan(atlas.spec), *atlas.measured.summary_plan()]
    return remaining([*reliance, *object_evidence(atlas).plan()])


def _removal(job: Job, workspace: Workspace) -> list[Task]:
    return removal_plan(_atlas(job, workspace))


def _retests(job: Job, workspace: Workspace) -> list[Task]:
    return tests_plan(workspace, report_tests(workspace, None))


def _edit(job: Job, workspace: Workspace) -> list[Task]:
    atlas = _atlas(job, workspace)
    return workspace.banks.plan(job.spec(workspace)) or saving_plan(
        Removal(atlas, job.concepts or ())
    )


GOALS = {
    "atlas": Goal("The atlas of {bank}", lambda *asked: _atlas(*asked).plan()),
    "names": Goal("Proposing names for {bank}", _names),
    "held-out-amounts": Goal(
        "The search of the held-out images", lambda *asked: _atlas(*asked).amounts_plan()
    ),
    "amounts": Goal("The search of every image", lambda *asked: _atlas(*asked).amounts_plan(True)),
    "masks": Goal("The search for suspects", _masks),
    "removal": Goal("The groundwork for editing the head", _removal),
    "retests": Goal("Testing the edit on altered photos", _retests),
    "edit": Goal("The edited workspace", _edit),
}
