"""ACE (Ghorbani et al., 2019): clusters of superpixels as concepts, weighed by TCAV.

Each superpixel is cut out on grey, stretched to the model's view and embedded. k-means groups
them, and a concept keeps its 40 nearest the centre. Hinge-loss classifiers tell those from random
images. P(h) is the mean dot product of h with their unit normals n_j, and α is the TCAV score,
the share of the normals along which the logit rises:

    α = mean_j [w·n_j > 0]

Departures: a cheap setting. Six images a class are segmented, at one scale of about 15 superpixels,
not 40 at three. There are K clusters, not 25 of which the popular ones are kept. A concept has 5
classifiers, not 20, on pooled embeddings, and is not dropped by a t-test. The derivative is the
logit's, not the loss's.
"""

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.patches import best_boxes
from explorer.concepts.projections import Linear
from explorer.methods.base import Method, Source, empty_bank

SEGMENTED_IMAGES = 6
SUPERPIXELS = 15
_RANDOM_IMAGES = 60
_MEMBERS = 40
_CLASSIFIERS = 5
_COUNTEREXAMPLES = 30
_PENALTY = 0.01


def prepare(source: Source) -> Arrays:
    """Embed a class's superpixels, and the random images that they are told apart from."""
    if not len(source.group.images):
        return {}
    superpixels = source.group.superpixels(SEGMENTED_IMAGES, SUPERPIXELS)
    return superpixels._asdict() | {"random": source.group.random_pooled(_RANDOM_IMAGES)}


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Cluster one class's superpixels into up to K concepts, weighed by their TCAV scores."""
    from sklearn.cluster import KMeans

    if not prepared:
        return empty_bank(source, k, Linear())
    embeddings, target = prepared["embeddings"], source.group.target
    count = min(k, len(np.unique(embeddings, axis=0)))
    distances = KMeans(count, n_init=3, random_state=source.seed).fit_transform(embeddings)
    clusters = distances.argmin(axis=1)
    nearness = np.where(clusters[:, None] == np.arange(count), 1 / (1 + distances), 0)
    nearness = nearness[:, nearness.any(axis=0)]

    random = np.random.default_rng(source.seed)
    members = (np.argsort(-each)[: min(_MEMBERS, np.count_nonzero(each))] for each in nearness.T)
    normals = np.array([_normals(embeddings[each], prepared["random"], random) for each in members])
    importances = (normals @ source.readout.weight[target] > 0).mean(axis=1)

    order = np.lexsort((-np.count_nonzero(nearness, axis=0), -importances))
    vectors = to_half_precision(normals.mean(axis=1)[order])
    patches = best_boxes(prepared["images"], prepared["boxes"][:, None], nearness[:, order])
    return Bank.for_class(target, k, Linear(), vectors, importances[order], patches)


def _normals(members: Array, others: Array, random: np.random.Generator) -> Array:
    """(classifiers, D) unit normals that point from samples of the others to the members."""
    from sklearn.linear_model import SGDClassifier

    normals = []
    for seed in random.integers(2**31, size=_CLASSIFIERS).tolist():
        rows = np.concatenate([members, random.permutation(others)[:_COUNTEREXAMPLES]])
        classifier = SGDClassifier(alpha=_PENALTY, class_weight="balanced", random_state=seed)
        normals.append(classifier.fit(rows, np.arange(len(rows)) < len(members)).coef_[0])
    return unit_rows(np.array(normals))


ACE = Method(
    name="ace",
    title="ACE",
    summary="Clusters superpixels, and weighs each cluster by its TCAV score, which lies between "
    "0 and 1.",
    revision=1,
    scope="class",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.3,
    fit_seconds=lambda k: 0.03 + 0.015 * k,
    pieces="superpixels",
)
