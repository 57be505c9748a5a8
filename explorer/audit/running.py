"""Computing what the answers about mistakes need, for the commands and for Python alike."""

from explorer.audit.confusions import MistakeConcepts
from explorer.audit.doubts import LabelDoubts
from explorer.audit.mistakes_text import NO_LABELS
from explorer.audit.model_comparison import ModelComparison
from explorer.errors import UserError
from explorer.jobs.console import track
from explorer.storage.task_runner import run_plan
from explorer.workspace.workspace import Workspace


def examined_mistakes(workspace: Workspace) -> MistakeConcepts:
    if not workspace.images.labelled:
        raise UserError(NO_LABELS)
    found = MistakeConcepts(workspace)
    if len(workspace.predictions.mistakes):
        run_plan({"Looking into the mistakes": found.plan()}, track)
    return found


def ranked_labels(workspace: Workspace) -> LabelDoubts:
    doubts = LabelDoubts(workspace)
    run_plan({"Ranking the labels": doubts.plan()}, track)
    return doubts


def compared_models(before: Workspace, after: Workspace) -> ModelComparison:
    comparison = ModelComparison(before, after)
    for workspace in (before, after):
        run_plan({"Finding the concepts": MistakeConcepts(workspace).plan()}, track)
    return comparison
