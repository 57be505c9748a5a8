"""Computing what the audit's answers need, for the commands and for Python alike."""

from collections.abc import Iterable

from explorer.audit.audit import Audit
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.doubts import LabelDoubts
from explorer.audit.mistakes_text import NO_LABELS
from explorer.audit.model_comparison import ModelComparison
from explorer.data.alterations import OwnTest
from explorer.errors import UserError
from explorer.jobs.console import tell_estimate, track
from explorer.storage.task_runner import all_tasks, run_plan
from explorer.workspace.workspace import Workspace


def finished_audit(workspace: Workspace, tests: Iterable[str | OwnTest] | None) -> Audit:
    """Return the audit with these tests or with all, once its work is done."""
    audit = Audit(workspace, tests)
    tell_estimate(all_tasks(plan := audit.plan()))
    run_plan(plan, track)
    for test in audit.tests:
        if not test.alteration.is_stored:
            test.run_own(track)
    return audit


def examined_mistakes(workspace: Workspace) -> MistakeConcepts:
    """Return the concepts behind the mistakes, once they are found."""
    if not workspace.images.labelled:
        raise UserError(NO_LABELS)
    found = MistakeConcepts(workspace)
    if len(workspace.predictions.mistakes):
        run_plan({"Looking into the mistakes": found.plan()}, track)
    return found


def ranked_labels(workspace: Workspace) -> LabelDoubts:
    """Return the doubts about the labels, once they are ranked."""
    doubts = LabelDoubts(workspace)
    run_plan({"Ranking the labels": doubts.plan()}, track)
    return doubts


def compared_models(before: Workspace, after: Workspace) -> ModelComparison:
    """Return the comparison, once both models' concepts are found."""
    comparison = ModelComparison(before, after)
    for workspace in (before, after):
        run_plan({"Finding the concepts": MistakeConcepts(workspace).plan()}, track)
    return comparison
