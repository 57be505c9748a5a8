"""scikit-learn's decompositions and Overcomplete's dictionaries and autoencoders, as methods.

They are told apart by what they offer, so neither package is imported unless it was handed over.

Departures: only the dictionary is kept, and it is scored by a projection that can be stored as
arrays. A decomposition's mean, or a decoder's bias, becomes the bank's offset.
"""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.concepts.given import as_array, given_projection
from explorer.errors import UserError
from explorer.methods.own.own_method import ClassData, Concepts, Finder, TrainingData

_FITTED_CELLS = 20_000
_CHECKED_IMAGES = 256


def is_autoencoder(thing: Any) -> bool:
    """Return whether this is an autoencoder of Overcomplete's kind, and not just its class."""
    return not isinstance(thing, type) and _has_attributes(
        thing, "encoder", "encode", "get_dictionary"
    )


def finder_for(thing: Any) -> Finder:
    """Turn whatever was registered into a function from a method's data to its concepts."""
    if is_autoencoder(thing):
        trained = _snapshot(thing)
        return lambda data, k: trained
    # Dictionary learners are torch modules too, but define no `forward` of their own.
    if _has_attributes(thing, "get_dictionary", "forward") and thing.forward.__name__ == "forward":
        raise UserError("This autoencoder is not trained; give one that is, not its class.")
    if _has_attributes(thing, "get_dictionary", "fit"):
        return partial(_from_overcomplete, deepcopy(thing))
    if _has_attributes(thing, "get_params", "fit_transform"):
        estimator = thing() if isinstance(thing, type) else deepcopy(thing)
        if "n_components" not in estimator.get_params():
            raise UserError(
                f"{type(estimator).__name__} has no n_components; give a decomposition, such as "
                "NMF or PCA, or a function that returns explorer.Concepts."
            )
        return partial(_from_scikit_learn, estimator)
    if not callable(thing):
        raise UserError(
            f"A {type(thing).__name__} cannot find concepts; give a function, a scikit-learn "
            "decomposition, or an Overcomplete dictionary or autoencoder."
        )
    return thing


def autoencoder_concepts(autoencoder: Any, embeddings: Array) -> Concepts:
    """Return a trained autoencoder's dictionary and encoder as `Concepts`.

    Its linear encoder is read off by probing, and checked on these (N, D) embeddings.
    """
    import torch

    autoencoder, width = _snapshot(autoencoder).cpu().float().eval(), embeddings.shape[1]
    vectors = as_array(autoencoder.get_dictionary(), "The dictionary")
    if vectors.shape[1] != width:
        raise UserError(f"The autoencoder reads {vectors.shape[1]} features; ours have {width}.")
    embeddings = embeddings[:: -(-len(embeddings) // _CHECKED_IMAGES)].astype(np.float32)
    with torch.no_grad():
        responses = autoencoder.encode(torch.cat([torch.zeros(1, width), torch.eye(width)]))[0]
        codes = autoencoder.encode(torch.from_numpy(embeddings))[1].numpy()
        at_zero = autoencoder.decode(torch.zeros(1, len(vectors)))[0].numpy()
        logarithms = getattr(autoencoder, "thresholds", None)
        threshold = np.zeros(len(vectors)) if logarithms is None else logarithms.exp().numpy()
    active = getattr(autoencoder, "top_k", None)
    concepts = Concepts(
        vectors,
        projection="topk" if active else "jumprelu",
        encoder=(responses[1:] - responses[0]).T.numpy(),
        encoder_bias=responses[0].numpy(),
        threshold=threshold,
        active=active,
        decoder_bias=at_zero,
    )
    projection = given_projection(vars(concepts), len(vectors), width, shared=True)
    ours = projection.scores(embeddings, vectors[None])[:, 0]
    # Rounding may tip the odd code over its threshold.
    if np.abs(ours - codes).sum() > 0.01 * np.abs(codes).sum():
        raise UserError(
            f"The encoder of this {type(autoencoder).__name__} is not one linear layer followed "
            "by ReLU, Top-K or JumpReLU, so it cannot be stored; return explorer.Concepts with "
            'its dictionary and projection="pursuit".'
        )
    return concepts


def _snapshot(module: Any) -> Any:
    """A copy. Overcomplete caches tensors that are part of a graph, which deepcopy refuses."""
    held = (value for each in module.modules() for value in vars(each).values())
    cached = {id(each): each.detach().clone() for each in held if getattr(each, "grad_fn", None)}
    return deepcopy(module, cached)


def _has_attributes(thing: Any, *names: str) -> bool:
    return all(hasattr(thing, name) for name in names)


def _concept_count(data: ClassData | TrainingData, k: int, own: int | None, cells: Array) -> int:
    """K for a class. A shared dictionary keeps its own size, or has K for every class."""
    if isinstance(data, ClassData):
        return min(k, *cells.shape)
    return own if isinstance(own, int) else min(k * len(data.weight), *cells.shape)


def _from_scikit_learn(estimator: Any, data: ClassData | TrainingData, k: int) -> Concepts:
    from sklearn.base import clone

    cells, own = data.sample_cells(_FITTED_CELLS), estimator.get_params()
    fitted = clone(estimator).set_params(
        n_components=_concept_count(data, k, own["n_components"], cells)
    )
    if "random_state" in own:
        first = own["random_state"] if isinstance(own["random_state"], int) else 0
        fitted.set_params(random_state=first + data.seed)
    codes = fitted.fit_transform(cells)
    if not hasattr(fitted, "components_"):
        raise UserError(f"{type(fitted).__name__} has no components_; give a linear decomposition.")
    # ICA's components are its unmixing rows, and its concepts are what they mix back into.
    vectors = fitted.mixing_.T if hasattr(fitted, "mixing_") else fitted.components_
    concepts = _dictionary_concepts(data, vectors, codes)
    return replace(concepts, input_mean=getattr(fitted, "mean_", None))


def _from_overcomplete(learner: Any, data: ClassData | TrainingData, k: int) -> Concepts:
    import torch

    cells = data.sample_cells(_FITTED_CELLS)
    size = _concept_count(data, k, getattr(learner, "nb_concepts", None), cells)
    fitted = learner(size) if isinstance(learner, type) else deepcopy(learner)
    fitted.nb_concepts = size
    # Its wrappers of scikit-learn hold an estimator with a size and a seed of its own.
    if wrapped := getattr(fitted, "model", None):
        wanted = {"n_components": size, "n_clusters": size, "random_state": data.seed}
        wrapped.set_params(**{n: v for n, v in wanted.items() if n in wrapped.get_params()})
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(data.seed)
        rows = torch.from_numpy(cells).to(fitted.device)
        fitted.fit(rows)
        codes = as_array(fitted.encode(rows[:_CHECKED_IMAGES]), "The codes")
    vectors = as_array(fitted.get_dictionary(), "The dictionary")
    concepts = _dictionary_concepts(data, vectors, codes)
    return replace(concepts, input_mean=getattr(wrapped, "mean_", None))


def _dictionary_concepts(data: ClassData | TrainingData, vectors: Array, codes: Array) -> Concepts:
    """Scored as the learner's own codes are: without negative amounts, or with them."""
    signed = bool((codes < 0).any())
    vectors = vectors[vectors.any(axis=1)]
    if isinstance(data, TrainingData):
        return Concepts(np.vstack([vectors, -vectors]) if signed else vectors, projection="pursuit")
    if not signed:
        return Concepts(vectors, projection="nnls")
    # The least-squares amounts are dot products with the dual basis.
    return Concepts(np.linalg.pinv(vectors).T, vectors @ data.weight)
