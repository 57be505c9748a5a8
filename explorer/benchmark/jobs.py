"""What the background worker can be asked to do for the benchmark."""

from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.checks.sanity import sanity_plan
from explorer.benchmark.checks.stability import checks_plan
from explorer.jobs.goals import Goal, Job
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task, remaining
from explorer.workspace.banks.asking import seeded
from explorer.workspace.workspace import Workspace


def _seeds(job: Job, workspace: Workspace) -> list[Task]:
    """A bank's scores at every seed up to its own."""
    spec = job.spec(workspace)
    return remaining(t for run in seeded(spec, spec.seed + 1) for t in workspace.scores.plan(run))


def _stability(job: Job, workspace: Workspace) -> list[Task]:
    """The checks of every method that is scored at K."""
    specs = (BankSpec(method, job.k) for method in workspace.methods.all())
    scored = filter(workspace.scores.has, specs)
    return remaining(task for spec in scored for task in checks_plan(workspace, spec))


def _pictures(job: Job, workspace: Workspace) -> list[Task]:
    specs = filter(
        workspace.scores.has, (BankSpec(each, job.k) for each in workspace.methods.all())
    )
    plans = (
        picture_match_of(workspace).plan(spec)
        for spec in specs
        if not workspace.banks.obstacle(spec.method)
    )
    return remaining(task for plan in plans for task in plan)


GOALS = {
    "seeds": Goal("The score of {bank} with other seeds", _seeds),
    "stability": Goal("The stability of every scored method", _stability),
    "pictures": Goal("The picture match of every scored method", _pictures),
    "sanity": Goal("The sanity check", lambda job, workspace: sanity_plan(workspace)),
}
