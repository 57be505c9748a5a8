"""One embedded image, as one method reads it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PIL import Image

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import Embedding, Explanation
from explorer.data.output_types import OutputType
from explorer.errors import UserError
from explorer.measures.metrics import leading_errors
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.banks.features import Features, GivenImage
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class ExplainedImage:
    """One image, as one bank reads it at the bank's own layer. Every front draws from this.

    An explanation needs only its class to be fitted; the surrogate's logits need them all.
    `embedding` is the last layer's, and an inner layer needs the `photo` as well.

    It shows no example of the `withheld` classes. With `origins`, a concept without a name is
    called after the class that its examples come from.
    """

    workspace: Workspace
    embedding: Embedding
    spec: BankSpec
    photo: Image.Image | None = field(default=None, kw_only=True)
    withheld: frozenset[int] = field(default=frozenset(), kw_only=True)
    origins: bool = field(default=True, kw_only=True)

    @property
    def constant_title(self) -> str:
        """Return what the term that every sum starts from is called."""
        return "Baseline" if self.spec.inner else "Bias"

    @property
    def outputs(self) -> OutputType:
        """Return whether the model gives classes, attributes or numbers."""
        return self.workspace.images.outputs

    @property
    def model_logits(self) -> Array:
        """Return the model's own (C,) outputs."""
        return self.embedding.logits

    @cached_property
    def surrogate_logits(self) -> Array:
        """Return the (C,) totals of every class's bars."""
        bank = self.workspace.banks.get(self.spec)
        return bank.constants(self._features.baseline) + bank.totals(self._scores)[0]

    @property
    def ranking(self) -> list[int]:
        """Return the classes, from the model's first choice to its last."""
        return np.argsort(-self.model_logits, kind="stable").tolist()

    @cached_property
    def all_logits(self) -> Array:
        """Return the model's (C + O,) outputs, with those that SURF does not cover."""
        return self.workspace.model.all_logits(self.embedding.pooled, self.model_logits)

    def probabilities(self, logits: Array) -> Array:
        """Return the (C,) probabilities of any logits, beside the model's uncovered outputs."""
        every = np.concatenate([logits, self.all_logits[len(logits) :]])
        return self.outputs.probabilities(every)[: len(logits)]

    @property
    def errors(self) -> dict[str, float]:
        """Return this image's SURF, by metric."""
        return leading_errors(self.outputs, self.model_logits, self.surrogate_logits)

    def bank(self, target: int) -> Bank:
        """Return a bank that covers this class."""
        return self.workspace.banks.get(self.spec, [target])

    def explanation(self, target: int) -> Explanation:
        """Explain why the model gives this class its logit."""
        return self._explanation({target: 1})

    def contrast(self, target: int, rival: int) -> Explanation:
        """Explain why one class rather than another, for a shared dictionary."""
        check_contrast(self.spec)
        if target == rival:
            title = self.workspace.titles[target]
            raise UserError(f"{title} can't be contrasted with itself; name another class.")
        return self._explanation({target: 1, rival: -1})

    def labels(self, target: int) -> ConceptLabels:
        """Return the names of this class's concepts."""
        return ConceptLabels(self.workspace, self.spec, target)

    def _explanation(self, signs: dict[int, int]) -> Explanation:
        """A page asks for the same one several times: for its card, its verdict and its heading."""
        if (key := tuple(signs)) not in self._explanations:
            bank = self.bank(key[0])
            scores = self._scores[0, 0] if bank.shared else None
            found = self._features.explanation(bank, self._image, signs, scores)
            examples, cells = examples_of(self.workspace), self.embedding.cells
            self._explanations[key] = examples.with_presence(self.spec, found, cells)
        return self._explanations[key]

    @cached_property
    def _scores(self) -> Array:
        """The whole bank's (1, B, K) scores. With shared concepts, every class has the same."""
        return self._features.scores(self.workspace.banks.get(self.spec), [self._image])

    @cached_property
    def _explanations(self) -> dict[tuple[int, ...], Explanation]:
        return {}

    @cached_property
    def _features(self) -> Features:
        return self.workspace.banks.features(self.spec.layer)

    @property
    def _image(self) -> GivenImage:
        def photo() -> Image.Image:
            if self.photo is None:
                raise UserError(f"{self.spec.title} can't be shown here; use the explain command.")
            return self.photo

        embedding = self.embedding
        return GivenImage(
            name=None, pooled=embedding.pooled, photo=photo, embedding=lambda: embedding
        )


def check_contrast(spec: BankSpec) -> None:
    """Refuse a bank in which two classes can't be set against each other."""
    if spec.inner:
        raise UserError(f"A contrast is drawn at the last layer only, and not at {spec.layer}.")
    if spec.method.scope != "shared":
        raise UserError(
            f"{spec.method.title} gives each class its own concepts, so two classes have no bars "
            "in common; choose a shared dictionary, such as pursuit."
        )
