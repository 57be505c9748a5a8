"""One embedded image, as one method reads it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.explanation import Embedding, Explanation, contrast, explain
from explorer.data.output_types import OutputType
from explorer.errors import UserError
from explorer.measures.metrics import leading_errors
from explorer.methods.spec import BankSpec
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class ExplainedImage:
    """An explanation needs only its class to be fitted; the surrogate's logits need them all.

    It shows no patch of the `withheld` classes. With `origins`, a concept without a name is
    called after the class that its patches come from.
    """

    workspace: Workspace
    embedding: Embedding
    spec: BankSpec
    withheld: frozenset[int] = field(default=frozenset(), kw_only=True)
    origins: bool = field(default=True, kw_only=True)
    constant_title: ClassVar[str] = "Bias"

    @property
    def outputs(self) -> OutputType:
        return self.workspace.images.outputs

    @property
    def model_logits(self) -> Array:
        return self.embedding.logits

    @cached_property
    def surrogate_logits(self) -> Array:
        bank = self.workspace.banks.get(self.spec)
        return bank.surrogate_logits(self.embedding.pooled[None], self.workspace.head.bias)[0]

    @property
    def ranking(self) -> list[int]:
        """Classes, from the model's first choice to its last."""
        return np.argsort(-self.model_logits, kind="stable").tolist()

    @cached_property
    def all_logits(self) -> Array:
        """(C + O,) with those of the model's outputs that SURF does not cover."""
        return self.workspace.model.all_logits(self.embedding.pooled, self.model_logits)

    def probabilities(self, logits: Array) -> Array:
        """(C,) from any (C,) logits, beside the model's own for the outputs not covered."""
        every = np.concatenate([logits, self.all_logits[len(logits) :]])
        return self.outputs.probabilities(every)[: len(logits)]

    @property
    def errors(self) -> dict[str, float]:
        return leading_errors(self.outputs, self.model_logits, self.surrogate_logits)

    def bank(self, target: int) -> Bank:
        return self.workspace.banks.get(self.spec, [target])

    def explanation(self, target: int) -> Explanation:
        return explain(self.bank(target), self.workspace.head, self.embedding, target)

    def contrast(self, target: int, rival: int) -> Explanation:
        """Why one class rather than another, for a shared dictionary."""
        method = self.spec.method
        if method.scope != "shared":
            raise UserError(
                f"{method.title} gives each class its own concepts, so two classes have no bars "
                "in common; choose a shared dictionary, such as pursuit."
            )
        if target == rival:
            title = self.workspace.titles[target]
            raise UserError(f"{title} can't be contrasted with itself; name another class.")
        return contrast(self.bank(target), self.workspace.head, self.embedding, target, rival)

    def patches(self, target: int, concept: int) -> list[Patch]:
        found, labels = (
            self.workspace.banks.patches(self.spec, target, concept),
            self.workspace.images.labels,
        )
        return [patch for patch in found if labels[patch.image] not in self.withheld]

    def labels(self, target: int) -> ConceptLabels:
        return ConceptLabels(self.workspace, self.spec, target)
