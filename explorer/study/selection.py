"""Choosing a study's images and their candidate classes from the stored predictions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from explorer.errors import UserError
from explorer.study.config import LEARN_FIRST, Config
from explorer.study.study import Phase
from explorer.views.wording import counted
from explorer.workspace.predictions import Predictions


@dataclass(frozen=True)
class Pick:
    """`candidates` are in the order shown, and `answer` is among them."""

    phase: Phase
    image: int
    candidates: list[int]
    answer: int


@dataclass
class _Pool:
    """The unused images of one class, or of one pair of classes."""

    pair: tuple[int, ...]
    mistakes: list[int]
    right: list[int]


def pick_items(predictions: Predictions, config: Config) -> tuple[list[Pick], list[str]]:
    """Held-out images, none used twice, and warnings about the design.

    Half of each phase are mistakes, as far as there are any; the test has first call on them.
    """
    if not predictions.images.has_true_classes:
        raise UserError("A study is built on the model's mistakes; use images with class labels.")
    if config.candidates > len(predictions.images.classes):
        raise UserError(f"There are too few classes for {config.candidates} candidates; choose 2.")
    random = np.random.default_rng(config.seed)
    pools = _pools(predictions, config, random)
    phases: dict[Phase, tuple[int, int]] = {
        "test": (config.test_trials, config.test_trials // 2),
        "practice": (config.practice_trials, config.practice_trials // 2),
        "attention": (config.attention_checks, 0),
    }
    picks, warnings = [], []
    for phase, (count, wanted) in phases.items():
        wrong, right = _draw(pools, count, wanted)
        # A poor model runs out of right answers first.
        wrong += _draw(pools, short := count - len(wrong) - len(right), short)[0]
        if len(wrong) + len(right) < count:
            raise UserError(
                f"There are too few held-out images for {count} {phase} trials; ask for fewer"
                + (", or for more class_pairs." if config.protocol == LEARN_FIRST else ".")
            )
        if len(wrong) != wanted and phase != "attention":
            warnings.append(
                f"The model makes too {'few' if len(wrong) < wanted else 'many'} mistakes: "
                f"{len(wrong)} of the {count} {phase} trials are mistakes, not {wanted}, so naming "
                f"the object scores {1 - len(wrong) / count:.0%}."
            )
        # One cycle through the positions balances them overall and, nearly, within each kind.
        positions = random.permutation(config.candidates)
        for turn, (image, pair) in enumerate((*wrong, *right)):
            answer, *others = _candidates(predictions, image, pair)[: config.candidates]
            shown = random.permutation(others).tolist()
            shown.insert(positions[turn % len(positions)], answer)
            # A check must not be passed by naming the object.
            picks.append(Pick(phase, image, shown, others[0] if phase == "attention" else answer))
    if config.protocol == LEARN_FIRST and len(pools) < config.class_pairs:
        warnings.append(
            f"The study uses {counted(len(pools), 'class pair')}, not {config.class_pairs}: each "
            "needs a confusion, a practice trial and a test trial."
        )
    return picks, warnings


def _pools(predictions: Predictions, config: Config, random: np.random.Generator) -> list[_Pool]:
    images = predictions.images
    labels, predicted = images.labels.tolist(), predictions.classes.tolist()
    # Patches come from training images, so copies of those, or of each other, are left out.
    copies = Counter(images.digests)
    usable = [
        i for i in random.permutation(images.held_out).tolist() if copies[images.digests[i]] == 1
    ]
    mistakes = [image for image in usable if predicted[image] != labels[image]]

    def right_in(classes: Iterable[int]) -> list[int]:
        each = ([i for i in usable if predicted[i] == labels[i] == c] for c in classes)
        return [image for turn in zip_longest(*each) for image in turn if image is not None]

    if config.protocol != LEARN_FIRST:
        return [
            _Pool((), [image for image in mistakes if labels[image] == c], right_in([c]))
            for c in random.permutation(len(images.classes)).tolist()
        ]
    pair_of = {image: tuple(sorted((labels[image], predicted[image]))) for image in mistakes}
    limit = min(config.class_pairs, config.practice_trials, config.test_trials)
    pools: list[_Pool] = []
    for pair, _ in Counter(pair_of.values()).most_common(limit):
        pools.append(_Pool(pair, [i for i in mistakes if pair_of[i] == pair], right_in(pair)))
    if not pools:
        raise UserError(f'The model confuses no classes, so "{LEARN_FIRST}" has nothing to teach.')
    return pools


def _draw(
    pools: Sequence[_Pool], count: int, mistakes: int
) -> list[list[tuple[int, tuple[int, ...]]]]:
    """Mistakes, then right answers, each from the pool that this phase has used least."""
    uses = [0] * len(pools)
    drawn: list[list[tuple[int, tuple[int, ...]]]] = []
    for kind in ("mistakes", "right"):
        wanted = count - len(drawn[0]) if drawn else mistakes
        drawn.append([])
        while len(drawn[-1]) < wanted:
            stocked = [index for index, pool in enumerate(pools) if getattr(pool, kind)]
            if not stocked:
                break
            index = min(stocked, key=uses.__getitem__)
            uses[index] += 1
            image = getattr(pools[index], kind)[0]
            drawn[-1].append((image, pools[index].pair))
            # Two pairs can share a class, and so an image.
            for pool in pools:
                setattr(pool, kind, [other for other in getattr(pool, kind) if other != image])
    return drawn


def _candidates(predictions: Predictions, image: int, pair: tuple[int, ...]) -> list[int]:
    """The prediction, the true class, the rest of the pair, then the model's next choices."""
    images = predictions.images
    ranking = np.argsort(-predictions.held_out_logits[np.searchsorted(images.held_out, image)])
    leading = (int(predictions.classes[image]), int(images.labels[image]))
    return list(dict.fromkeys((*leading, *pair, *ranking.tolist())))
