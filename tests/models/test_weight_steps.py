import numpy as np

from explorer.models.training.weight_steps import from_steps, to_steps


def test_a_matrix_moves_by_whole_standard_deviations_of_its_change():
    pretrained = {"conv": np.full((2, 4), 10, np.float32), "norm": np.ones(2, np.float32)}
    # Its mean is 0 and its mean square (81 + 16 + 1 + 2) / 4 = 25, so a step is 5.
    change = np.array([9, 4, 1, 2**0.5], np.float32) * [[1], [-1]]
    trained = {"conv": pretrained["conv"] + change, "norm": np.array([0.123, 4.5])}
    layers = from_steps(to_steps(trained, pretrained), pretrained)
    np.testing.assert_allclose(layers["conv"], [[20, 15, 10, 10], [0, 5, 10, 10]], atol=1e-5)
    assert layers["norm"].tolist() == [0.123, 4.5]
    assert set(layers) == set(trained)


def test_a_weight_takes_under_three_bits_and_keeps_most_of_its_change():
    pretrained, change = np.random.default_rng(0).normal(size=(2, 64, 64, 3, 3)).astype(np.float32)
    stored = to_steps({"conv": pretrained + 0.01 * change}, {"conv": pretrained})
    kept = (from_steps(stored, {"conv": pretrained})["conv"] - pretrained) / 0.01
    assert 8 * sum(array.nbytes for array in stored.values()) / change.size < 3
    np.testing.assert_allclose(np.var(kept - change), 1 / 12, rtol=0.05)


def test_an_unchanged_matrix_and_a_lone_large_change_survive():
    pretrained = {name: np.ones((200, 200), np.float32) for name in ("same", "spike")}
    trained = {name: matrix.copy() for name, matrix in pretrained.items()}
    trained["spike"][0, 0] = 50
    layers = from_steps(to_steps(trained, pretrained), pretrained)
    for name, matrix in trained.items():
        np.testing.assert_allclose(layers[name], matrix, rtol=1e-6)
