import pytest

from explorer.figures.choosing_k import curve_in_words
from explorer.measures.intervals import Estimate
from explorer.measures.parsimony import knee, smallest_k_under


def curve(*means, spread=0.01):
    ks = (1, 2, 3, 5, 10, 15, 20, 30)
    return {k: Estimate(m, m - spread, m + spread) for k, m in zip(ks, means, strict=False)}


@pytest.mark.parametrize(
    ("points", "words"),
    [
        (curve(0.9, 0.7, 0.5, 0.2, 0.2, 0.2, 0.2, 0.2), "Knee at 5; no clear gain beyond 5"),
        (curve(0.89, 0.88, 0.87, 0.85, 0.8, 0.75, 0.7, 0.6), "No knee; still improving at 30"),
        (curve(0.9, 0.9, 0.89, 0.9, 0.9, 0.9, 0.9, 0.89), "More concepts don't help"),
        (curve(0.9, 0.8, 0.7, spread=0.2), "More concepts don't help"),
        (curve(0.5, 0.6, 0.7), "More concepts make it worse"),
        (curve(0.5), "Only one K is scored"),
    ],
)
def test_a_curve_is_put_into_words(points, words):
    assert curve_in_words(points) == words


def test_noise_on_a_flat_curve_is_no_knee():
    assert knee(curve(0.9, 0.895, 0.89, 0.89, 0.89, 0.89, 0.89, 0.89, spread=0.001)) is None


def test_smallest_k_under_a_limit():
    points = curve(0.9, 0.4, 0.6, 0.3)
    assert [smallest_k_under(points, limit) for limit in (0.5, 0.4, 0.1)] == [2, 5, None]


def test_rounding_error_has_no_knee():
    points = curve(9e-8, 3e-8, 1e-8, 1e-8, 1e-8, 1e-8, 1e-8, 1e-8, spread=1e-10)
    assert (knee(points), curve_in_words(points)) == (None, "No error at any K")
