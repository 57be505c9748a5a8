"""Choosing a study's images and their candidate classes from the stored predictions.

Each mistake has a twin: an image of the same class that the model gets right, with the same
candidates. So the object and the candidates, without the cards, do not tell which is which.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.study.config import LEARN_FIRST, MOST_PAIRS, Config
from explorer.study.design.candidates import Confusion, Lookalikes, excluded_classes
from explorer.study.study import Phase
from explorer.workspace.predictions import Predictions


@dataclass(frozen=True)
class Pick:
    """An image chosen for a trial, with its candidates in the order shown and its answer."""

    phase: Phase
    image: int
    candidates: list[int]
    answer: int


class _Drawn(NamedTuple):
    image: int
    confusion: Confusion
    mistake: bool


def pick_items(predictions: Predictions, config: Config) -> tuple[list[Pick], list[str]]:
    """Choose held-out images, none twice, and return them with warnings about the design.

    Half of each phase are mistakes, as far as there are any.
    """
    if not predictions.images.has_true_classes:
        raise UserError("A study is built on the model's mistakes; use images with class labels.")
    random = np.random.default_rng(config.seed)
    stock, learning = _Stock(predictions, config, random), config.protocol == LEARN_FIRST
    counts: dict[Phase, int] = {
        "test": config.test_trials,
        "practice": config.practice_trials,
        "attention": config.attention_checks,
    }
    mistakes: dict[Phase, int] = {
        "test": config.test_trials // 2,
        "practice": (config.practice_trials + 1) // 2 if learning else config.practice_trials // 2,
        "attention": 0,
    }
    drawn: dict[Phase, list[_Drawn]] = {phase: [] for phase in counts}
    if learning:
        drawn["practice"] = stock.teach(min(config.class_pairs, mistakes["practice"]))
    taught = len(drawn["practice"])
    for phase, count in counts.items():
        stock.fill(drawn[phase], count, mistakes[phase], phase)
    for name in config.swap_images:
        stock.swap(name, drawn)

    picks = [pick for phase in drawn for pick in _picks(phase, drawn[phase], stock, random)]
    source = "The confusions that are taught have" if learning else "The model makes"
    warnings = [
        f"{source} too {'few' if found < wanted else 'many'} mistakes: {found} of the "
        f"{counts[phase]} {phase} trials are mistakes, not {wanted}, so naming the object scores "
        f"{1 - found / counts[phase]:.0%}."
        for phase, wanted in mistakes.items()
        if phase != "attention" and (found := sum(d.mistake for d in drawn[phase])) != wanted
    ]
    if learning and sum(d.mistake for d in drawn["test"]) < mistakes["test"]:
        warnings.append(
            "Only the confusions that are practised are tested; raise `class_pairs` for more "
            "mistakes."
        )
    if learning and taught < config.class_pairs:
        reason = (
            f"each must occur in practice; raise `practice_trials` to {2 * config.class_pairs}"
            if taught == mistakes["practice"]
            else "the model makes no others"
        )
        warnings.append(
            f"The study teaches {counted(taught, 'confusion')}, not {config.class_pairs}: {reason}."
        )
    return picks, warnings


def balanced(predictions: Predictions, config: Config) -> Config:
    """Return a learn-then-predict design with just enough pairs for half its trials to be mistakes.

    Each pair gets two practice trials. The design is returned as it is if `class_pairs` or
    `practice_trials` has been changed from its default, or if no number of pairs would do.
    """
    usual = Config.class_pairs, Config.practice_trials
    if config.protocol != LEARN_FIRST or (config.class_pairs, config.practice_trials) != usual:
        return config
    for pairs in range(Config.class_pairs, MOST_PAIRS + 1):
        tried = replace(config, class_pairs=pairs, practice_trials=2 * pairs)
        with suppress(UserError):
            if not pick_items(predictions, tried)[1]:
                return tried
    return config


def _picks(
    phase: Phase, drawn: Sequence[_Drawn], stock: "_Stock", random: np.random.Generator
) -> list[Pick]:
    # One cycle through the positions balances them overall and, nearly, within each kind.
    positions, picks = random.permutation(stock.config.candidates), []
    for turn, each in enumerate(sorted(drawn, key=lambda each: not each.mistake)):
        truth, rival = each.confusion
        answer = rival if each.mistake else truth
        others = [c for c in stock.lookalikes.candidates(each.confusion) if c != answer]
        shown = random.permutation(others).tolist()
        shown.insert(positions[turn % len(positions)], answer)
        pick = Pick(phase, each.image, shown, answer)
        # A check must not be passed by naming the object, or the model's answer.
        picks.append(replace(pick, answer=others[0]) if phase == "attention" else pick)
    return picks


def usable_images(predictions: Predictions, excluded: Set[int]) -> list[int]:
    """List the held-out images that neither are nor are taken for an excluded class.

    Patches come from training images, so copies of those, or of each other, are left out.
    """
    images, copies = predictions.images, Counter(predictions.images.digests)
    return [
        image
        for image in images.held_out.tolist()
        if copies[images.digests[image]] == 1
        and predictions.is_covered(image)
        and excluded.isdisjoint((images.labels[image], predictions.classes[image]))
    ]


class _Stock:
    """The images that are not used yet, and the confusions that items may be about."""

    def __init__(
        self, predictions: Predictions, config: Config, random: np.random.Generator
    ) -> None:
        self._images, self.config = predictions.images, config
        excluded = excluded_classes(self._images.classes, config)
        if config.candidates > len(self._images.classes) - len(excluded):
            raise UserError(
                f"Too few classes are left for `candidates` to be {config.candidates}; offer 2, "
                "shorten `exclude_classes`, or turn on `show_faces`."
            )
        self.lookalikes = Lookalikes(predictions, excluded, config.candidates)
        self._mistakes: dict[Confusion, list[int]] = defaultdict(list)
        self._right: dict[int, list[int]] = defaultdict(list)
        for image in random.permutation(usable_images(predictions, excluded)).tolist():
            truth, said = int(self._images.labels[image]), int(predictions.classes[image])
            pool = self._right[truth] if said == truth else self._mistakes[Confusion(truth, said)]
            pool.append(image)
        self._confusions = self._plausible_first(_in_turns_by_class(self._mistakes))
        # Right answers come from here once the confused classes have none left.
        self._unconfused = [Confusion(c, self.lookalikes.nearest(c)[0]) for c in self._right]
        self._uses: Counter[Confusion] = Counter()

    def teach(self, count: int) -> list[_Drawn]:
        """One mistake from each of the commonest confusions. No other is used from now on."""
        commonest = sorted(self._confusions, key=lambda each: -len(self._mistakes[each]))
        by_pair: dict[frozenset[int], Confusion] = {}
        # Fillers matter less here: a confusion that is rare can be practised, but hardly tested.
        for confusion in commonest:
            by_pair.setdefault(frozenset(confusion), confusion)
        if not by_pair:
            raise UserError("The model confuses no classes, so this `protocol` teaches nothing.")
        self._confusions = list(by_pair.values())[:count]
        self._unconfused = [Confusion(rival, truth) for truth, rival in self._confusions]
        return [each for c in self._confusions if (each := self._take(True, [c]))]

    def fill(self, drawn: list[_Drawn], count: int, mistakes: int, phase: Phase) -> None:
        """Add mistakes until there are `mistakes`, then their twins, until there are `count`."""
        while len(drawn) < mistakes and (each := self._take(True, self._confusions)):
            drawn.append(each)
        twins = [each.confusion for each in drawn]
        while len(drawn) < count:
            each = self._take(False, [twins.pop(0)] if twins else [], self._confusions)
            # A poor model runs out of right answers first.
            each = each or self._take(False, self._unconfused) or self._take(True, self._confusions)
            if not each:
                more = ", or raise `class_pairs`" if self.config.protocol == LEARN_FIRST else ""
                raise UserError(
                    f"There are too few held-out images for {count} {phase} trials; ask for "
                    f"fewer{more}."
                )
            drawn.append(each)

    def swap(self, name: str, phases: dict[Phase, list[_Drawn]]) -> None:
        """Never use this image. If it is in use, one of its kind takes its place."""
        if name not in self._images.index:
            raise UserError(f"`swap_images` has {name!r}, which is no image here; remove it.")
        image = self._images.index[name]
        for pool in (*self._mistakes.values(), *self._right.values()):
            if image in pool:
                pool.remove(image)
        for phase, drawn in phases.items():
            for place, old in enumerate(drawn):
                if old.image == image:
                    drawn[place] = new = self._stand_in(old, phase)
                    if new.confusion != old.confusion:
                        self._move_twin(drawn, old, new.confusion, phase)

    def _move_twin(self, drawn: list[_Drawn], old: _Drawn, after: Confusion, phase: Phase) -> None:
        """When an item has to move to another confusion, its twin follows it."""
        if phase == "practice" and self.config.protocol == LEARN_FIRST and not old.mistake:
            return
        twins = [
            n
            for n, e in enumerate(drawn)
            if e.mistake != old.mistake and e.confusion == old.confusion
        ]
        if twins and (twin := self._take(not old.mistake, [after])):
            drawn[twins[-1]] = twin

    def _stand_in(self, old: _Drawn, phase: Phase) -> _Drawn:
        is_lesson = old.mistake and phase == "practice" and self.config.protocol == LEARN_FIRST
        others = [] if is_lesson else self._confusions
        twinned = [each for each in others if self._right[each.truth] and self._mistakes[each]]
        new = self._take(old.mistake, [old.confusion], twinned, others)
        if not new and not old.mistake:
            new = self._take(False, self._unconfused)
        if not new:
            raise UserError(
                f"No image of its kind is left to replace {self._images.names[old.image]}; take it "
                "out of `swap_images`, or exclude its class."
            )
        return new

    def _take(self, mistake: bool, *choices: Iterable[Confusion]) -> _Drawn | None:
        """An image of the least used confusion that has one, from the first choice that has any."""

        def pool(confusion: Confusion) -> list[int]:
            return self._mistakes[confusion] if mistake else self._right[confusion.truth]

        for confusions in choices:
            if stocked := list(filter(pool, confusions)):
                confusion = min(stocked, key=self._uses.__getitem__)
                self._uses[confusion] += 1
                return _Drawn(pool(confusion).pop(0), confusion, mistake)
        return None

    def _plausible_first(self, confusions: Sequence[Confusion]) -> list[Confusion]:
        """The half whose fillers are the more plausible, then the rest, each in the order given."""
        scores = {each: self.lookalikes.plausibility(each) for each in confusions}
        middle = np.median([*scores.values()]) if scores else 0
        return sorted(confusions, key=lambda each: bool(scores[each] < middle))


def _in_turns_by_class(confusions: Iterable[Confusion]) -> list[Confusion]:
    """Each class's first confusion, then each one's second, and so on."""
    by_class = defaultdict(list)
    for confusion in confusions:
        by_class[confusion.truth].append(confusion)
    return [each for turn in zip_longest(*by_class.values()) for each in turn if each]
