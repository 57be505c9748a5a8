"""ConceptSHAP's concepts: directions whose scores suffice to recover the model's prediction."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from explorer.arrays import Array

_HIDDEN_UNITS = 500
_STEPS = 1500
_BATCH_SIZE = 256
_RATE = 1e-3
_NEIGHBOURS = 2
_PENALTY = 10
_SUM_FLOOR = 1e-3


@dataclass(frozen=True)
class CompleteConcepts:
    """Learnt concepts, with the decoder that takes their scores to the model's prediction.

    The unit `vectors` are (M, D), and the decoder's layers `hidden` (M, 500) and `output` (500, C).
    """

    vectors: Array
    hidden: Array
    output: Array

    def scores(self, embeddings: Array) -> Array:
        """Return the (N, M) products v·h of (N, D) embeddings, with negative ones zeroed."""
        return (embeddings @ self.vectors.T).clip(min=0)

    def recovers(self, scores: Array, coalition: Array, answers: Array) -> Array:
        """Return where the concepts in a boolean (M,) coalition alone give the model's `answers`.

        Those are (N,) classes or (N, C) attributes' presence, and the result has their shape.
        The decoder has no biases, so dividing the scores by their sum, as in training, would
        change no answer. With no score left it has none.
        """
        kept = scores[:, coalition]
        logits = np.maximum(kept @ self.hidden[coalition], 0) @ self.output
        if answers.ndim == 1:
            return kept.any(axis=1) & (logits.argmax(axis=1) == answers)
        return kept.any(axis=1, keepdims=True) & ((logits > 0) == answers)


def learn_concepts(
    embeddings: Array, predictions: Array, class_count: int, concept_count: int, seed: int
) -> CompleteConcepts:
    """Learn concepts whose scores on (N, D) embeddings recover the model's predictions.

    Adam minimises cross-entropy - 10·mean(each concept's 2 highest cosines) + 10·mean(VVᵀ - I).

    `predictions` are (N,) classes or, for a binary cross-entropy, (N, C) attributes' presence.
    """
    random = np.random.default_rng(seed)

    def uniform(bound: float, *shape: int) -> torch.Tensor:
        return torch.tensor(random.uniform(-bound, bound, shape), dtype=torch.float32)

    raw = uniform(0.5, concept_count, embeddings.shape[1]).requires_grad_()
    hidden = uniform(0.1, concept_count, _HIDDEN_UNITS).requires_grad_()
    output = uniform(0.1, _HIDDEN_UNITS, class_count).requires_grad_()
    optimiser = torch.optim.Adam([raw, hidden, output], lr=_RATE, fused=True)
    inputs, targets = torch.tensor(embeddings), torch.tensor(predictions)
    error = cross_entropy if targets.ndim == 1 else binary_cross_entropy_with_logits
    targets = targets if targets.ndim == 1 else targets.float()
    lengths = inputs.norm(dim=1, keepdim=True).clamp(min=1e-12)
    for _ in range(_STEPS):
        batch = torch.tensor(random.permutation(len(inputs))[:_BATCH_SIZE])
        vectors = normalize(raw)
        products = inputs[batch] @ vectors.T
        scores = products.relu()
        shares = scores / (scores.sum(dim=1, keepdim=True) + _SUM_FLOOR)
        nearest = (products / lengths[batch]).topk(min(_NEIGHBOURS, len(batch)), dim=0).values
        overlap = vectors @ vectors.T - torch.eye(concept_count)
        loss = error((shares @ hidden).relu() @ output, targets[batch])
        optimiser.zero_grad()
        (loss + _PENALTY * (overlap.mean() - nearest.mean())).backward()
        optimiser.step()
    return CompleteConcepts(*(p.detach().numpy() for p in (normalize(raw), hidden, output)))
