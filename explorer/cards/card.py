"""A card: one class's explanation of one photo as plain data, for any screen or page to draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from string import ascii_uppercase
from typing import Literal, NamedTuple

import numpy as np

from explorer.cards.concept import Concept, Likeness, concepts_of
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.regions import region_of
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import Explanation
from explorer.data.decoding.framing import View
from explorer.figures import palette
from explorer.figures.wording import counted, mismatch_note

LEADING_CONCEPTS = 3
MAX_CONCEPT_BARS = 8
# In logits. A constant that all classes share is set apart from this size up.
_LARGE_CONSTANT = 2


@dataclass(frozen=True)
class Bar:
    """One line of a card. A "term" is part of the sum, and the "total" is the sum.

    The "gap" is what the total leaves unexplained of the "model"'s own output. A term may stand
    for a `concept`, or for several smaller terms `folded` into it. One that is not `drawn` is
    only a number, and has no say in the axis.
    """

    label: str
    value: float
    colour: str
    kind: Literal["term", "total", "gap", "model"] = "term"
    concept: Concept | None = None
    folded: Sequence["Bar"] = ()
    drawn: bool = True


@dataclass(frozen=True, kw_only=True)
class Card:
    """A sum of bars: where it starts, then the concepts from the largest down, then the total.

    Attributes:
        method: The name of the method, and `method_title` what people call it.
        quantity: What the bars add up to.
        sides: What a bar to the right means, and one to the left. Empty if bars have no sign.
        anonymous: It gives away neither its class nor the names of its images.
        verdict: A few words on whether its bars reach the model's answer.
        remainder: Where the unexplained part comes from, if that can be told.
    """

    title: str
    subtitle: str
    method: str
    method_title: str
    k: int
    quantity: str
    view: View
    bars: Sequence[Bar]
    model_logit: float
    sides: Sequence[str]
    anonymous: bool
    note: str
    verdict: str = ""
    remainder: Likeness | None = None

    @property
    def concepts(self) -> list[tuple[Bar, Concept]]:
        """List every concept with its bar, folded or not."""
        bars = (each for bar in self.bars for each in (bar, *bar.folded))
        return [(bar, bar.concept) for bar in bars if bar.concept]

    @property
    def leading(self) -> list[tuple[Bar, Concept]]:
        """List the few concepts with the longest bars."""
        return self.concepts[:LEADING_CONCEPTS]

    @property
    def total(self) -> float:
        """Return the sum of the terms."""
        return sum(bar.value for bar in self.bars if bar.kind == "term")


class Row(NamedTuple):
    """One line of cards that are drawn as one, with a bar from each. Other rows may fold in it."""

    bars: Sequence[Bar]
    folded: Sequence["Row"] = ()


def make_card(
    explained: ExplainedImage,
    target: int,
    view: View = "plain",
    sobol: bool = False,
    alias: str | None = None,
) -> Card:
    """Return one class's card, of signed contributions or, with `sobol`, of Sobol indices.

    With an `alias` as its title, the card is anonymous. Cards that will be seen at once must
    then go through `side_by_side`.
    """
    explanation, bank = explained.explanation(target), explained.bank(target)
    notes = ["" if bank.shared else shortfall_note(bank, target, explained.spec.k)]
    notes.append(mismatch_note(explanation))
    title = alias or explained.workspace.titles[target]
    card = explanation_card(
        explained, explanation, title, view=view, sobol=sobol, anonymous=bool(alias)
    )
    return replace(card, note=" ".join(notes).strip())


def explanation_card(
    explained: ExplainedImage,
    explanation: Explanation,
    title: str,
    *,
    view: View = "plain",
    sobol: bool = False,
    anonymous: bool = False,
    is_difference: bool = False,
) -> Card:
    """Return the card of any explanation in `explained`'s concepts, such as a difference of two."""
    spec = explained.spec
    values = explanation.sobol_indices if sobol else explanation.contributions
    concepts = _concepts(explained, explanation, anonymous)
    bars = [
        _concept_bar(concepts[place], float(values[place]), signed=not sobol)
        for place in np.argsort(-np.abs(values), kind="stable").tolist()
    ]
    decimals = axis_decimals(
        shared_axis([*values.tolist(), 0 if sobol else explanation.surrogate_logit])
    )
    visible = sum(bool(round(bar.value, decimals)) for bar in bars)
    bars = _folded(bars, min(MAX_CONCEPT_BARS, max(LEADING_CONCEPTS, visible)))
    if not sobol:
        total = Bar("Total", explanation.surrogate_logit, palette.SURROGATE, "total")
        bars = [*_starting_bars(explained, explanation, is_difference), *bars, total]

    where = f" in {spec.layer}" if spec.inner else ""
    return Card(
        title=title,
        subtitle=f"{spec.method.title}{where}, K = {spec.k} · "
        + ("Sobol indices" if sobol else "signed contributions"),
        method=spec.method.name,
        method_title=spec.method.title,
        k=spec.k,
        quantity=explained.outputs.quantity,
        view=view,
        bars=bars,
        model_logit=explanation.model_logit,
        sides=() if sobol else ("for", "against") if explained.outputs.discrete else ("up", "down"),
        anonymous=anonymous,
        note="",
    )


def side_by_side(cards: Sequence[Card]) -> list[Card]:
    """Return the cards as they appear together, where a title means one concept.

    If concepts are numbered within several sets, each set gets a letter. Each of two methods gets
    a hue for its totals. A verdict that several cards share is given once.
    """
    owners = list(dict.fromkeys(concept.owner for card in cards for _, concept in card.concepts))
    banks = list(dict.fromkeys((card.method, card.k) for card in cards))

    def restyled(bar: Bar, card: Card) -> Bar:
        if bar.kind == "total":
            place = banks.index((card.method, card.k))
            return replace(bar, colour=palette.SURROGATES[place % len(palette.SURROGATES)])
        if bar.concept is None:
            return replace(bar, folded=[restyled(each, card) for each in bar.folded])
        letter = ascii_uppercase[owners.index(bar.concept.owner) % len(ascii_uppercase)]
        return replace(bar, label=_label(bar.concept, letter if len(owners) > 1 else ""))

    verdicts = [card.verdict for card in cards]
    return [
        replace(
            card,
            bars=[restyled(bar, card) for bar in card.bars],
            verdict="" if card.verdict in verdicts[:place] else card.verdict,
        )
        for place, card in enumerate(cards)
    ]


def sharing_concepts(cards: Sequence[Card]) -> list[list[Card]]:
    """Group neighbouring cards that are drawn as one: up to two named classes of one dictionary."""

    def dictionary(card: Card) -> object:
        owners = {concept.owner for _, concept in card.concepts}
        is_shared = owners and all(owner.target is None for owner in owners)
        return (owners, card.subtitle) if is_shared and not card.anonymous else object()

    runs = (list(run) for _, run in groupby(cards, dictionary))
    return [run[start : start + 2] for run in runs for start in range(0, len(run), 2)]


def rows_of(cards: Sequence[Card]) -> list[Row]:
    """Return the lines of one card, or of a group from `sharing_concepts`.

    A concept comes as early as its longest bar would, and has a bar of zero for a class that does
    not use it.
    """
    by_index: dict[int, list[Bar]] = {}
    for place, card in enumerate(cards):
        for bar, concept in card.concepts:
            by_index.setdefault(concept.index, [replace(bar, value=0)] * len(cards))[place] = bar
    concepts = sorted(by_index.values(), key=lambda bars: -max(abs(bar.value) for bar in bars))
    shown = max(sum(bool(bar.concept) for bar in card.bars) for card in cards)
    rows = list(map(Row, concepts[:shown]))
    if rest := concepts[shown:]:
        rows.append(Row(list(map(_others, zip(*rest, strict=True))), list(map(Row, rest))))
    starts, ends = (
        list(map(Row, zip(*bars, strict=True))) for bars in zip(*map(_ends, cards), strict=True)
    )
    return [*starts, *rows, *ends]


def folded_after(card: Card, count: int) -> Card:
    """Return the card with its concepts beyond the first `count` in one bar."""
    shown, (start, end) = sum(bool(bar.concept) for bar in card.bars), _ends(card)
    concepts = _folded([bar for bar, _ in card.concepts], min(count, shown))
    return replace(card, bars=[*start, *concepts, *end])


def without_totals(card: Card) -> Card:
    """Return the card with only the terms of its sum."""
    return replace(card, bars=[bar for bar in card.bars if bar.kind == "term"])


def starting_title(explained: ExplainedImage, explanation: Explanation) -> str:
    """Return the name of the term that no photo changes, which is the bias and any offset."""
    return "A typical photo" if explanation.typical else explained.constant_title


def shortfall_note(bank: Bank, target: int, k: int) -> str:
    """Return why a class has fewer than K concepts, or nothing if it has them all."""
    count = len(bank.leading_concepts(target, k))
    if count == k:
        return ""
    if bank.shared:
        used = counted(count, "shared concept")
        return f"This class's training images mainly use {used}, not {k}."
    return (
        f"{counted(count, 'concept')}, not {k}: the training images predicted as this class are "
        "too few or too alike for more."
    )


def shared_axis(values: Iterable[float]) -> tuple[float, float]:
    """Return a range that holds zero and every value."""
    every = [0.0, *values]
    return min(every), max(every) if max(every) > min(every) else 1.0


def card_axis(cards: Iterable[Card]) -> tuple[float, float]:
    """Return a range that holds every bar of these cards, apart or drawn as one."""
    rows = (row for group in sharing_concepts(list(cards)) for row in rows_of(group))
    bars = (bar for row in rows for each in (row, *row.folded) for bar in each.bars)
    return shared_axis(bar.value for bar in bars if bar.drawn)


def axis_decimals(axis: tuple[float, float]) -> int:
    """Return how many decimals the numbers on this axis need."""
    return max(2, 1 - math.floor(math.log10(axis[1] - axis[0])))


def sign_colour(value: float) -> str:
    """Return the colour of a bar that speaks for its class, or of one that speaks against it."""
    return palette.AGAINST if value < 0 else palette.FOR


def _concepts(
    explained: ExplainedImage, explanation: Explanation, anonymous: bool
) -> list[Concept]:
    concepts = concepts_of(
        explained.workspace,
        explained.spec,
        explanation.target,
        explanation.concepts.tolist(),
        explained.withheld,
        names=not anonymous,
        origins=explained.origins,
    )
    relations = np.select(
        [explanation.scores < 0, explanation.loose], ["unlike", "loosely like"], "like"
    )
    return [
        replace(concept, region=region_of(heatmap), relation=relation)
        for concept, heatmap, relation in zip(
            concepts, explanation.heatmaps, relations.tolist(), strict=True
        )
    ]


def _concept_bar(concept: Concept, value: float, signed: bool) -> Bar:
    colour = sign_colour(value) if signed else palette.SURROGATE
    return Bar(_label(concept), value, colour, concept=concept)


def _starting_bars(
    explained: ExplainedImage, explanation: Explanation, is_difference: bool
) -> list[Bar]:
    """The bias and any offset as one. A large part that all classes share is set apart."""
    title = starting_title(explained, explanation)
    bank = explained.bank(explanation.target)
    common = float(explained.workspace.head.bias.mean())
    common += float(bank.offset.logits.mean()) if bank.shared and bank.offset else 0
    competes = explained.outputs.exclusive and not (is_difference or explained.spec.inner)
    if not competes or abs(common) < _LARGE_CONSTANT:
        return [Bar(title, explanation.constant, palette.NEUTRAL)]
    return [
        Bar("All classes get", common, palette.NEUTRAL, drawn=False),
        Bar(title, explanation.constant - common, palette.NEUTRAL),
    ]


def _ends(card: Card) -> tuple[list[Bar], list[Bar]]:
    """The bars before its concepts, and those after them."""
    plain = [bar for bar in card.bars if not (bar.concept or bar.folded)]
    return [b for b in plain if b.kind == "term"], [b for b in plain if b.kind != "term"]


def _folded(bars: Sequence[Bar], count: int) -> list[Bar]:
    return [*bars[:count], _others(bars[count:])] if bars[count:] else list(bars)


def _others(bars: Sequence[Bar]) -> Bar:
    total = sum(bar.value for bar in bars)
    return Bar(counted(len(bars), "other"), total, palette.NEUTRAL, folded=bars)


def _label(concept: Concept, letter: str = "") -> str:
    """Such as "Concept B2", or "B2 · rotor" once it has a name."""
    number = f"{letter}{concept.index + 1}"
    return f"{number} · {concept.name}" if concept.name else f"Concept {number}"
