"""How many planted label errors come first in our ranking, and in cleanlab's.

    python benchmarks/label_errors.py WORKSPACE

3% of the labels are changed at random, three times. cleanlab gets the out-of-fold probabilities of
a logistic regression on the same embeddings, as its documentation advises.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from cleanlab.rank import get_label_quality_scores
from harness import sized
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from explorer.arrays import unit_rows
from explorer.audit.doubts import out_of_fold_doubts
from explorer.workspace.workspace import Workspace

SHARE, SEEDS = 0.03, sized(3, 1)


def main(workspace: Workspace) -> None:
    images, found = workspace.images, defaultdict(list)
    pooled, classes = workspace.embeddings.pooled(np.arange(len(images.names))), len(images.classes)
    count = round(SHARE * len(pooled))
    for seed in range(SEEDS):
        random, labels = np.random.default_rng(seed), images.labels.copy()
        planted = random.choice(len(labels), count, replace=False)
        labels[planted] = (labels[planted] + random.integers(1, classes, count)) % classes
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


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1])))
