""""""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Literal, NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.regions import heat_levels, spread
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.colouring import screen_colours
from explorer.concepts.explanation import Explanation
from explorer.data.decoding.framing import View
from explorer.figures import palette
from explorer.figures.wording import counted, mismatch_note
from explorer.workspace.workspace import Workspace


def origin_of(classes: Sequence[str]) -> str:
    """Such as "part of Beaver", from the class of each of its patches. Nothing without any."""
    counts = Counter(classes).most_common()
    if not counts:
        return ""
    if counts[0][1] >= 0.75 * len(classes):
        return f"part of {counts[0][0]}"
    return (
        f"part of {counts[0][0]} or {counts[1][0]}"
        if len(counts) == 2
        else "part of several classes"
    )


LEADING_CONCEPTS = 3
PATCHES_SHOWN = 4
MAX_CONCEPT_BARS = 8
# In logits. A constant that all classes share is set apart from this size up.
_LARGE_CONSTANT = 2


class Owner(NamedTuple):
    """The set that a concept is numbered within. A shared dictionary's `target` is None."""

    method: str
    k: int
    target: int | None


@dataclass(frozen=True, kw_only=True)
class Concept:
    """What stands behind a concept's bar.

    Attributes:
        index: Its place in the bank.
        name: The one it was given or, with a question mark, the one proposed for it, if any.
        own_colour: The colour number that it keeps from one K to the next.
        heatmap: G × G, the size of its bar spread over the photo. See `regions.spread`.
        patch_classes: The class of each patch, where that need not be the card's own.
    """

    owner: Owner
    index: int
    name: str
    own_colour: int
    heatmap: Sequence[Sequence[float]]
    patches: Sequence[Patch]
    patch_classes: Sequence[str]


@dataclass(frozen=True)
class Bar:
    """A "term" is part of the sum, and the "total" is the sum.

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


class Remainder(NamedTuple):
    """Where the unexplained part comes from, as a G × G `heatmap`, and `patches` that are like
    it."""

    heatmap: Sequence[Sequence[float]]
    patches: Sequence[Patch]
    patch_classes: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Card:
    """The first bars are concepts, from the largest down.

    Attributes:
        method: The name of the method, and `method_title` what people call it.
        quantity: What the bars add up to.
        aspect: The width of the model's view over its height.
        levels: Where regions are outlined, on the scale of the concepts' heatmaps.
        anonymous: It gives away neither its class nor the names of its images.
        verdict: A few words on whether its bars reach the model's answer.
    """

    title: str
    subtitle: str
    method: str
    method_title: str
    k: int
    quantity: str
    view: View
    aspect: float
    levels: Sequence[float]
    bars: Sequence[Bar]
    model_logit: float
    signed: bool
    anonymous: bool
    note: str
    verdict: str = ""
    remainder: Remainder | None = None

    @property
    def concepts(self) -> list[tuple[Bar, Concept]]:
        """Every concept with its bar, folded or not."""
        bars = (each for bar in self.bars for each in (bar, *bar.folded))
        return [(bar, bar.concept) for bar in bars if bar.concept]

    @property
    def leading(self) -> list[tuple[Bar, Concept]]:
        """Those whose regions and patches show without being asked for."""
        return self.concepts[:LEADING_CONCEPTS]

    @property
    def total(self) -> float:
        return sum(bar.value for bar in self.bars if bar.kind == "term")


def make_card(
    explained: ExplainedImage,
    target: int,
    view: View = "plain",
    sobol: bool = False,
    alias: str | None = None,
) -> Card:
    """One class's card, of signed contributions or, with `sobol`, the image's Sobol indices.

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
    classes: Sequence[int] | None = None,
    view: View = "plain",
    sobol: bool = False,
    anonymous: bool = False,
    is_difference: bool = False,
) -> Card:
    """The card of any explanation in `explained`'s concepts, such as the difference of two.

    `classes` (A,) says which class each concept is from, if not all are from the target.
    """
    spec, workspace = explained.spec, explained.workspace
    values = explanation.sobol_indices if sobol else explanation.contributions
    heatmaps = spread(explanation.heatmaps, explanation.scores, values)
    targets = [explanation.target] * len(values) if classes is None else list(map(int, classes))
    concepts = _concepts(explained, explanation.concepts.tolist(), targets, heatmaps, anonymous)
    mixed = len({concept.owner for concept in concepts}) > 1 and not anonymous

    bars = []
    for place in np.argsort(-np.abs(values), kind="stable").tolist():
        concept = concepts[place]
        label = _label(concept)
        if mixed:
            label = f"{workspace.titles[targets[place]]} {label.removeprefix('Concept ')}"
        bars.append(Bar(label, float(values[place]), palette.NEUTRAL, concept=concept))
    decimals = axis_decimals(
        shared_axis([*values.tolist(), 0 if sobol else explanation.surrogate_logit])
    )
    shown = min(MAX_CONCEPT_BARS, max(1, sum(bool(round(bar.value, decimals)) for bar in bars)))
    if not sobol:
        bars += _constant_bars(explained, explanation, is_difference)
        bars.append(Bar("Total", explanation.surrogate_logit, palette.SURROGATE, "total"))

    where = f" in {spec.layer}" if spec.inner else ""
    size = workspace.photos.preprocessing.framing.size
    card = Card(
        title=title,
        subtitle=f"{spec.method.title}{where}, K = {spec.k} · "
        + ("Sobol indices" if sobol else "signed contributions"),
        method=spec.method.name,
        method_title=spec.method.title,
        k=spec.k,
        quantity=workspace.images.outputs.quantity,
        view=view,
        aspect=size.width / size.height,
        levels=(),
        bars=bars,
        model_logit=explanation.model_logit,
        signed=not sobol,
        anonymous=anonymous,
        note="",
    )
    return side_by_side([folded_after(card, shown)])[0]


def side_by_side(cards: Sequence[Card]) -> list[Card]:
    """The cards as they appear together: a colour, a title and a shade each mean one thing.

    Where concepts are numbered within several sets, each set gets a letter. Each of two methods
    gets a hue for its totals. Concepts that are folded, or beyond the palette, are grey. A bar
    that reads as zero has no region.
    """
    every = [pair for card in cards for pair in card.concepts]
    owners = list(dict.fromkeys(concept.owner for _, concept in every))
    shown = [pair for card in cards for pair in enumerate(card.concepts[:MAX_CONCEPT_BARS])]
    wishes = {
        (concept.owner, concept.index): (owners.index(concept.owner), concept.own_colour)
        for _, (_, concept) in sorted(shown, key=lambda pair: pair[0])
    }
    numbers = screen_colours(list(wishes.values()), len(palette.CONCEPT_COLOURS))
    colours = {
        key: palette.CONCEPT_COLOURS[number]
        for key, number in zip(wishes, numbers, strict=True)
        if number is not None
    }
    banks = list(dict.fromkeys((card.method, card.k) for card in cards))
    decimals = axis_decimals(card_axis(cards))
    levels = heat_levels([concept.heatmap for bar, concept in every if round(bar.value, decimals)])

    def restyled(bar: Bar, card: Card, lettered: bool) -> Bar:
        if bar.kind == "total":
            place = banks.index((card.method, card.k))
            return replace(bar, colour=palette.SURROGATES[place % len(palette.SURROGATES)])
        if (concept := bar.concept) is None:
            return replace(bar, folded=[restyled(each, card, lettered) for each in bar.folded])
        if not round(bar.value, decimals):
            concept = replace(concept, heatmap=np.zeros_like(concept.heatmap).tolist())
        letter = ascii_uppercase[owners.index(concept.owner) % len(ascii_uppercase)]
        return replace(
            bar,
            concept=concept,
            label=_label(concept, letter) if lettered else bar.label,
            colour=colours.get((concept.owner, concept.index), palette.NEUTRAL),
        )

    together = []
    for card in cards:
        # A card of several classes' concepts already names them by class.
        lettered = len(owners) > 1 and len({concept.owner for _, concept in card.concepts}) == 1
        bars = [restyled(bar, card, lettered) for bar in card.bars]
        together.append(replace(card, bars=bars, levels=levels))
    return together


def folded_after(card: Card, count: int) -> Card:
    """The card with its concepts beyond the first `count` in one bar."""
    concepts = [bar for bar, _ in card.concepts]
    shown = [bar for bar in card.bars if bar.concept][:count]
    rest = concepts[len(shown) :]
    others = Bar(
        counted(len(rest), "other"), sum(bar.value for bar in rest), palette.NEUTRAL, folded=rest
    )
    constants = [bar for bar in card.bars if not (bar.concept or bar.folded)]
    return replace(card, bars=[*shown, *[others] * bool(rest), *constants])


def without_totals(card: Card) -> Card:
    """The card with only the terms of its sum."""
    return replace(card, bars=[bar for bar in card.bars if bar.kind == "term"])


def shortfall_note(bank: Bank, target: int, k: int) -> str:
    """Why a class has fewer than K concepts, or nothing if it has them all."""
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
    """A range that holds zero and every value."""
    every = [0.0, *values]
    return min(every), max(every) if max(every) > min(every) else 1.0


def card_axis(cards: Iterable[Card]) -> tuple[float, float]:
    bars = (each for card in cards for bar in card.bars for each in (bar, *bar.folded))
    return shared_axis(bar.value for bar in bars if bar.drawn)


def axis_decimals(axis: tuple[float, float]) -> int:
    """How many decimals the numbers on this axis need."""
    return max(2, 1 - math.floor(math.log10(axis[1] - axis[0])))


def _constant_bars(
    explained: ExplainedImage, explanation: Explanation, is_difference: bool
) -> list[Bar]:
    """The bias and any offset. A large part that all classes share changes no probability."""
    own = {explained.constant_title: explanation.bias}
    means = {explained.constant_title: float(explained.workspace.head.bias.mean())}
    if explanation.offset is not None:
        bank = explained.bank(explanation.target)
        own["Offset"] = explanation.offset
        means["Offset"] = float(bank.offset.logits.mean()) if bank.shared and bank.offset else 0
    competes = explained.outputs.exclusive and not (is_difference or explained.spec.inner)
    if not competes or max(map(abs, means.values())) < _LARGE_CONSTANT:
        return [Bar(title, value, palette.NEUTRAL) for title, value in own.items()]
    bars = [Bar(title, own[title] - means[title], palette.NEUTRAL) for title in own]
    shared = Bar("All classes get", sum(means.values()), palette.NEUTRAL, drawn=False)
    return [*(bar for bar in bars if abs(bar.value) > 1e-5), shared]


def _concepts(
    explained: ExplainedImage,
    indices: Sequence[int],
    targets: Sequence[int],
    heatmaps: Array,
    anonymous: bool,
) -> list[Concept]:
    spec, workspace = explained.spec, explained.workspace
    shared = spec.method.scope == "shared"
    labels = {target: explained.labels(target) for target in set(targets)}
    colours = {target: each.colours() for target, each in labels.items()}
    names = {target: {} if anonymous else each.shown_names() for target, each in labels.items()}
    concepts = []
    for index, target, heatmap in zip(indices, targets, heatmaps, strict=True):
        patches = explained.patches(target, index)[:PATCHES_SHOWN]
        classes = patch_classes(workspace, patches) if shared and not anonymous else []
        concept = Concept(
            owner=Owner(spec.method.name, spec.k, None if shared else target),
            index=index,
            name=names[target].get(index) or (origin_of(classes) if explained.origins else ""),
            own_colour=int(colours[target][index]),
            heatmap=heatmap.tolist(),
            patches=patches,
            patch_classes=classes,
        )
        concepts.append(concept)
    return concepts


def patch_classes(workspace: Workspace, patches: Sequence[Patch]) -> list[str]:
    """The class of each patch's image, or nothing where images have no single class."""
    if not workspace.images.has_true_classes:
        return []
    return [workspace.titles[workspace.images.labels[patch.image]] for patch in patches]


def _label(concept: Concept, letter: str = "") -> str:
    """Such as "Concept B2", or "B2 · rotor" once it has a name."""
    number = f"{letter}{concept.index + 1}"
    return f"{number} · {concept.name}" if concept.name else f"Concept {number}"
