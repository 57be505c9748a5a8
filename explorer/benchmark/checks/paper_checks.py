"""Tests of why a Caltech-101 workspace's table differs from the paper's.

Each changes the model and its surrogate alike, and scores the same concepts again.
"""

from dataclasses import dataclass, replace

import numpy as np

from explorer.benchmark import paper
from explorer.concepts.bank import Bank
from explorer.measures.metrics import METRICS
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.craft import CRAFT
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task
from explorer.workspace.kinds import BANK
from explorer.workspace.workspace import Workspace

PAPER_CHECKS = Kind(
    name="paper-checks", path="checks/paper-{}.safetensors", needs=(BANK,), revision=1
)


@dataclass(frozen=True, kw_only=True)
class PaperChecks:
    """Mean metrics by method's name, under each change.

    Attributes:
        at_papers_offset: With all logits moved alike, from `mean_logit` to the paper's mean.
        without_bias: With the head's bias set to zero.
    """

    mean_logit: float
    at_papers_offset: dict[str, dict[str, float]]
    without_bias: dict[str, dict[str, float]]


def stored_paper_checks(workspace: Workspace) -> PaperChecks | None:
    """Return the results of these tests, or None if they have not been run."""
    task = paper_checks_task(workspace)
    return PaperChecks(**task.details()["checks"]) if task.done else None


def paper_checks_task(workspace: Workspace) -> Task:
    """Return the task that scores ICE, CRAFT and the bias alone under each change."""
    keys = [workspace.banks.key(BankSpec(method)) for method in (ICE, CRAFT)]
    name = PAPER_CHECKS.file(PAPER_CHECKS.key({BANK: keys}))
    return Task(workspace.store, name, "Comparing with the paper", 3, lambda: _check(workspace))


def _check(workspace: Workspace) -> Result:
    head = workspace.head
    pooled = workspace.embeddings.pooled(workspace.images.scored)
    ice, craft, nothing = (workspace.banks.get(BankSpec(m)) for m in (ICE, CRAFT, BIAS_ONLY))

    def scored(bank: Bank, head: Head) -> dict[str, float]:
        model, surrogate = head.logits(pooled), bank.surrogate_logits(pooled, head.bias)
        return {name: float(METRICS[name](model, surrogate).mean()) for name in paper.TABLED}

    # Taking part of the mean row off the head moves all logits alike, and changes no probability.
    mean_logit, mean_row = float(head.logits(pooled).mean()), head.weight.mean(axis=0)
    share = (mean_logit - paper.MEAN_LOGIT) / (pooled @ mean_row).mean()
    moved = replace(head, weight=head.weight - share * mean_row)
    moved_ice = replace(ice, importances=np.einsum("ckd,cd->ck", ice.vectors, moved.weight))
    unbiased = replace(head, bias=np.zeros_like(head.bias))
    checks = PaperChecks(
        mean_logit=mean_logit,
        at_papers_offset={
            BIAS_ONLY.name: scored(nothing, moved),
            ICE.name: scored(moved_ice, moved),
        },
        without_bias={CRAFT.name: scored(craft, unbiased), ICE.name: scored(ice, unbiased)},
    )
    return {}, {"checks": vars(checks)}
