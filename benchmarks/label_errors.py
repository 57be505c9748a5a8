"""How many planted label errors come first in our ranking, and in cleanlab's.

    python benchmarks/label_errors.py WORKSPACE

3% of the labels are changed at random, three times. cleanlab gets the out-of-fold probabilities of
a logistic regression on the same embeddings, as its documentation advises.

Then noise is added to the embeddings of a few hundred photos, which weakens the classifier, to show
below which agreement its suggestions stop being right.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from cleanlab.rank import get_label_quality_scores
from harness import sized
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from explorer.arrays import Array, unit_rows
from explorer.audit.doubts import out_of_fold_doubts, probe_worth
from explorer.workspace.workspace import Workspace

SHARE, SEEDS = 0.03, sized(3, 1)
PHOTOS, NOISES = 400, sized((0, 2, 3, 4, 6), (0,))


def with_errors(truth: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Return (N,) labels of which a few are changed at random, and the places of those."""
    labels, classes, count = truth.copy(), truth.max() + 1, max(1, round(SHARE * len(truth)))
    planted = random.choice(len(labels), count, replace=False)
    labels[planted] = (labels[planted] + random.integers(1, classes, count)) % classes
    return labels, planted


def weakened(pooled: Array, truth: Array, classes: int, noise: float, seed: int) -> list[float]:
    """Return kappa, and the share of the first suggestions that are right, on noisy embeddings."""
    random = np.random.default_rng(seed)
    among = np.isin(truth, random.permutation(truth.max() + 1)[:classes])
    chosen = random.permutation(np.flatnonzero(among))[:PHOTOS]
    rows = random.normal(pooled[chosen], noise * pooled.std(axis=0)).astype(np.float32)
    truth = np.unique(truth[chosen], return_inverse=True)[1]
    labels, planted = with_errors(truth, random)
    doubts = out_of_fold_doubts(rows, labels)
    first = np.argsort(-doubts.scores)[: len(planted)]
    return [probe_worth(doubts, labels).kappa, np.mean(doubts.suggested[first] == truth[first])]


def main(workspace: Workspace) -> None:
    images, found = workspace.images, defaultdict(list)
    pooled, classes = workspace.embeddings.pooled(np.arange(len(images.names))), len(images.classes)
    for seed in range(SEEDS):
        labels, planted = with_errors(images.labels, np.random.default_rng(seed))
        count = len(planted)
        rows = 4 * unit_rows(pooled - pooled.mean(axis=0))
        chances = cross_val_predict(
            LogisticRegression(max_iter=300), rows, labels, method="predict_proba"
        )
        doubts = {"ours": out_of_fold_doubts(pooled, labels).scores}
        for method in ("self_confidence", "normalized_margin"):
            doubts[f"cleanlab, {method}"] = -get_label_quality_scores(
                labels, chances, method=method
            )
        for name, scores in doubts.items():
            found[name].append(np.isin(np.argsort(-scores)[:count], planted).mean())
    for name, shares in found.items():
        print(f"{name}: {np.mean(shares):.0%} of the first {count} were planted")
    for few in sorted({min(classes, each) for each in (2, 5, 10)}):
        for noise in NOISES:
            draws = [weakened(pooled, images.labels, few, noise, seed) for seed in range(SEEDS)]
            kappa, right = np.mean(draws, axis=0)
            print(f"{few} classes, noise {noise}: kappa {kappa:.2f}, {right:.0%} suggested rightly")


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1])))
