"""What a model's outputs stand for: one of several classes, attributes, or amounts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, TypeAlias

from explorer.arrays import Array, sigmoid, softmax
from explorer.errors import UserError

TaskKind: TypeAlias = Literal["classes", "attributes", "regression"]
Answer: TypeAlias = str | list[str] | dict[str, float]


class OutputType(ABC):
    """How (..., C) outputs are read, scored and spoken of.

    Attributes:
        name: What `--task` and the stored files call it.
        noun, plural: What one output stands for.
        quantity: What one output's number is called.
        exclusive: The outputs compete, so an image has one class and the model one answer.
        discrete: An output is yes or no, so it has a probability and can be a mistake.
        link: How the probabilities come about, in words.
    """

    name: TaskKind
    noun: str
    plural: str
    quantity = "logit"
    exclusive = False
    discrete = True
    link = ""

    @abstractmethod
    def probabilities(self, logits: Array) -> Array:
        """Return (..., C) probabilities. Only `discrete` outputs have them."""

    @abstractmethod
    def confidence(self, logits: Array) -> Array:
        """Return (...) how sure the model is of its whole answer."""

    @abstractmethod
    def answer(self, names: Sequence[str], logits: Array) -> Answer:
        """Return what (C,) outputs with these names say about one image."""

    @abstractmethod
    def answer_text(self, titles: Sequence[str], logits: Array) -> str:
        """Return the `answer` as it stands in a sentence."""


class _Classes(OutputType):
    name = "classes"
    noun, plural = "class", "classes"
    exclusive = True
    link = "the softmax over all of them"

    def probabilities(self, logits: Array) -> Array:
        return softmax(logits)

    def confidence(self, logits: Array) -> Array:
        return softmax(logits).max(axis=-1)

    def answer(self, names: Sequence[str], logits: Array) -> str:
        return names[int(logits.argmax())]

    def answer_text(self, titles: Sequence[str], logits: Array) -> str:
        return self.answer(titles, logits)


class _Attributes(OutputType):
    name = "attributes"
    noun, plural = "attribute", "attributes"
    link = "each one's sigmoid"

    def probabilities(self, logits: Array) -> Array:
        return sigmoid(logits)

    def confidence(self, logits: Array) -> Array:
        """That of the least certain attribute."""
        return sigmoid(abs(logits)).min(axis=-1)

    def answer(self, names: Sequence[str], logits: Array) -> list[str]:
        return [name for name, logit in zip(names, logits, strict=True) if logit > 0]

    def answer_text(self, titles: Sequence[str], logits: Array) -> str:
        return ", ".join(self.answer(titles, logits)) or "no attribute"


class _Amounts(OutputType):
    name = "regression"
    noun, plural = "amount", "amounts"
    quantity = "output"
    discrete = False

    def probabilities(self, logits: Array) -> Array:
        raise TypeError("An amount has no probability.")

    def confidence(self, logits: Array) -> Array:
        """Higher where one amount stands out. It is no probability, and only orders images."""
        return softmax(logits).max(axis=-1)

    def answer(self, names: Sequence[str], logits: Array) -> dict[str, float]:
        return dict(zip(names, logits.tolist(), strict=True))

    def answer_text(self, titles: Sequence[str], logits: Array) -> str:
        amounts = zip(titles, logits, strict=True)
        return ", ".join(f"{title} {amount:.3g}" for title, amount in amounts)


CLASSES: OutputType = _Classes()
ATTRIBUTES: OutputType = _Attributes()
AMOUNTS: OutputType = _Amounts()
OUTPUT_TYPES = {each.name: each for each in (CLASSES, ATTRIBUTES, AMOUNTS)}


def asked_type(task: TaskKind | None) -> OutputType:
    """Return the type that the user named, or classes if they named none."""
    return output_type_named(task) if task else CLASSES


def output_type_named(name: str) -> OutputType:
    """Return the type that `--task` calls by this name."""
    for each in OUTPUT_TYPES.values():
        if each.name == name:
            return each
    raise UserError(f"There is no task {name!r}; choose from {', '.join(OUTPUT_TYPES)}.")
