import numpy as np
import pytest
from scipy.special import log_softmax

from explorer.atlas.atlas import grid_of_neighbours
from explorer.atlas.editing.head_edit import RefitData, orthonormal_basis, projected, refitted
from explorer.concepts.naming import choose_phrases
from explorer.data.output_types import CLASSES
from explorer.models.head import Head


def test_a_name_is_sure_only_if_it_fits_the_patches_and_is_akin_to_their_classes():
    words, nothing, unnamed = np.eye(41)[:40], np.zeros(41), np.eye(41)[40]
    faint = 0.05 * words[7] + unnamed
    cases = [
        (words[3], [words[3], words[3]]),
        (words[5], [words[9], words[9]]),
        (faint, [words[7], words[7]]),
        (words[8], [nothing, nothing]),
    ]
    looks = np.array([[look, look] for look, _ in cases])
    phrases, sure = choose_phrases(looks, words, np.array([origins for _, origins in cases]))
    assert phrases[:, 0].tolist() == [3, 5, 7, 8]
    assert sure.tolist() == [True, False, False, False]


def test_a_refitted_head_stays_blind_and_wins_back_what_projecting_loses():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=400)
    # The first feature is a shortcut that the head leans on, and the second is the real cue.
    embeddings = np.stack([labels, labels + random.normal(0, 0.2, 400), random.random(400)], 1)
    head = Head(np.float32([[0, 0, 0], [6, 1, 0]]), np.float32([0, -3.5]))
    basis = orthonormal_basis(np.array([[2.0, 0, 0], [-1, 0, 0]]))
    lesson = RefitData(embeddings=embeddings, targets=labels, weights=np.full(400, 1 / 400))
    plain, refit = projected(head, basis), refitted(head, basis, lesson, CLASSES)
    assert basis.shape == (1, 3)
    assert refit.weight[:, 0] == pytest.approx(0, abs=1e-6)
    right = [(each.logits(embeddings).argmax(1) == labels).mean() for each in (plain, refit)]
    assert right[0] < 0.6 < 0.97 < right[1]
    assert log_softmax(refit.logits(embeddings), 1)[range(400), labels].mean() > -0.2


def test_the_map_holds_each_concept_once_with_alike_ones_together():
    random = np.random.default_rng(0)
    family = np.arange(90) % 3
    grid = grid_of_neighbours(np.eye(8)[family] + random.normal(0, 0.05, (90, 8)))
    assert sorted(grid[grid >= 0]) == list(range(90))
    both = (grid[1:] >= 0) & (grid[:-1] >= 0)
    assert (family[grid[1:]] == family[grid[:-1]])[both].mean() > 0.7
