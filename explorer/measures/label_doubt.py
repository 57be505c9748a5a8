"""How much a classifier that never saw an image doubts its label."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, unit_rows

FOLDS = 5
_WIDTH = 256
# Short rows make a strong penalty, so that the wrong labels are not learnt.
_LENGTH = 2
_MOST_FITTED = 20_000


class Doubts(NamedTuple):
    """For N images: `scores` from 0 to 1, and the likeliest other class, which is `suggested`.

    It is `preferred` where it is likelier than the label.
    """

    scores: Array
    suggested: Array
    preferred: Array


def out_of_fold_doubts(embeddings: Array, labels: Array) -> Doubts:
    """From (N, D) embeddings and (N,) labels, by logistic regression on their leading components.

    A score is 1 - p(label), which ranks as cleanlab's self-confidence does. It is 0 where the
    image's class is in no other fold.
    """
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LogisticRegression

    random, count = np.random.default_rng(0), len(labels)
    rows = PCA(min(_WIDTH, *embeddings.shape), random_state=0).fit_transform(unit_rows(embeddings))
    rows = _LENGTH * unit_rows(rows)
    order = random.permutation(count)
    folds = np.empty(count, int)
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(count) % FOLDS
    scores, suggested = np.zeros(count, np.float32), labels.astype(np.int32)
    preferred = np.zeros(count, bool)
    for fold in range(FOLDS):
        fitted = order[folds[order] != fold][:_MOST_FITTED]
        judged = np.flatnonzero((folds == fold) & np.isin(labels, labels[fitted]))
        if len(judged) and len(np.unique(labels[fitted])) > 1:
            model = LogisticRegression(class_weight="balanced", max_iter=200).fit(
                rows[fitted], labels[fitted]
            )
            chances = model.predict_proba(rows[judged])
            own = np.arange(len(judged)), np.searchsorted(model.classes_, labels[judged])
            given, chances[own] = chances[own], -1
            scores[judged], preferred[judged] = 1 - given, chances.max(axis=1) > given
            suggested[judged] = model.classes_[chances.argmax(axis=1)]
    return Doubts(scores, suggested, preferred)
