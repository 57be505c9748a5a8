"""Why rows differ from the paper's Table 4a: what was tested, and what is left unexplained."""

from collections.abc import Sequence

from explorer.benchmark import paper
from explorer.benchmark.checks.paper_checks import PaperChecks, stored_paper_checks
from explorer.benchmark.rows import Row
from explorer.figures.wording import signed
from explorer.measures.metrics import METRICS
from explorer.methods.cdisco import CDISCO
from explorer.methods.cdisco_released import CDISCO_RELEASED
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.craft import CRAFT
from explorer.methods.humcd import HUMCD
from explorer.methods.ice import ICE
from explorer.methods.mcd import MCD
from explorer.workspace.workspace import Workspace

# A row differs if it is farther than this from the paper's.
_NEAR = {"emd": 0.1, "top1": 10}


def paper_notes(workspace: Workspace, rows: Sequence[Row]) -> dict[str, str]:
    """Return notes by title: one for the whole table, and one for each row that differs."""
    checks = stored_paper_checks(workspace)
    notes = {"Every row": _model_note(checks)}
    for row in rows:
        if row.k == paper.K and (gaps := _gaps(row)):
            notes[row.title] = f"{gaps}. {_cause(workspace, row, checks)}{_other_models_note(row)}"
    return notes


def _model_note(checks: PaperChecks | None) -> str:
    note = "The model is not the paper's, whose weights and training settings we don't have."
    if not checks:
        return note
    return (
        f"{note} Our mean logit is {signed(checks.mean_logit, 1)} and theirs about "
        f"{signed(paper.MEAN_LOGIT, 1)}. With ours moved there, which changes no probability, "
        f"bias only has an MAE of {checks.at_papers_offset[BIAS_ONLY.name]['mae']:.2f}; the "
        f"paper's random concepts have {paper.RANDOM_MAE:.2f}. Read MAE and rank correlation "
        "against the bias-only row."
    )


def _gaps(row: Row) -> str:
    theirs, gaps = paper.TABLE_4A.get(row.method), []
    for name, near in _NEAR.items():
        ours, text = row.summary.metrics[name].mean, METRICS[name]
        if theirs and abs(ours - theirs[name]) > near:
            gaps.append(f"{text.title} is {text.number(ours)}, not {text.number(theirs[name])}")
    return "; ".join(gaps)


def _cause(workspace: Workspace, row: Row, checks: PaperChecks | None) -> str:
    settings = workspace.manifest.settings
    # The trials with other amounts of data are in docs/evidence/results.md.
    causes = {
        CDISCO.name: "Ours ranks the vectors that it shows, which the released code does not. "
        f"Compare the paper's row with {CDISCO_RELEASED.title}.",
        MCD.name: f"We fit it on up to {settings.sampled_cells:,} cells a class, and the paper on "
        f"up to 10,000. On our model, the paper's amount left the same gap, which is unexplained.",
        HUMCD.name: f"We segment {settings.segment_images} images a class with "
        f"a small SAM, and the method's authors up to 400 with the largest. Fewer images "
        "gave a higher EMD. Whether more would close the gap is untested.",
    }
    if checks:
        ice, craft = checks.at_papers_offset[ICE.name], checks.without_bias[CRAFT.name]
        causes[ICE.name] = (
            f"At the paper's mean logit it has an EMD of {ice['emd']:.3f} and a Top-1 of "
            f"{ice['top1']:.1f}. The rest is unexplained."
        )
        causes[CRAFT.name] = (
            f"{_craft_bias_note(row.summary.metrics['top1'].mean, craft['top1'])} We fit it on "
            f"{settings.crop_images} images a class, and the paper on all. Fewer images "
            "gave a lower Top-1. Whether more would close the gap is untested."
        )
    return causes.get(row.method, "The cause is untested.")


def _other_models_note(row: Row) -> str:
    """How far the paper's own figure moves with the model, as a sentence to add, if it says."""
    if row.method not in paper.TABLE_5:
        return ""
    metric, by_model = paper.TABLE_5[row.method]
    text = METRICS[metric]
    figures = " and ".join(f"{text.number(value)} on {name}" for name, value in by_model.items())
    return f" It also depends on the model: in the paper's Table 5, {text.title} is {figures}."


def _craft_bias_note(top1: float, without_bias: float) -> str:
    test = f"with none in model or surrogate, its Top-1 is {without_bias:.1f}"
    if without_bias - top1 > _NEAR["top1"]:
        return f"Its totals are so small that the head's biases often pick the winner: {test}."
    return f"The head's biases make little difference: {test}."
