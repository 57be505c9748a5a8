import numpy as np

from explorer.concepts.colouring import COLOUR_COUNT, assign_colours, screen_colours
from explorer.concepts.patches import peak_patches, squares_around
from explorer.figures.palette import CONCEPT_COLOURS


def test_patches_surround_peaks_stay_in_the_view_and_skip_silent_images():
    heatmaps = np.zeros((3, 7, 7, 1))
    heatmaps[0, 3, 1], heatmaps[2, 6, 0] = 1, 2
    patches = peak_patches(np.array([10, 11, 12]), heatmaps)[0]
    assert patches[:3].tolist() == [[12, 0, 144, 80], [10, 8, 72, 80], [-1, -1, -1, -1]]


def test_a_segments_square_covers_it():
    mask = np.zeros((1, 224, 224), dtype=bool)
    mask[0, 100:120, 30:90] = True
    assert squares_around(mask).tolist() == [[30, 80, 60]]


def test_a_persisting_concept_keeps_its_colour_and_a_new_one_avoids_the_vanished():
    before, after = np.eye(5)[[0, 1, 2]], np.eye(5)[[2, 4, 0]] + 0.05
    colours = assign_colours(after, np.ones((1, 3)), [(before, np.array([0, 1, 2]))])
    assert colours.tolist() == [2, 3, 0]


def test_colours_repeat_only_when_the_palette_runs_out():
    assert len(set(CONCEPT_COLOURS)) == 2 * COLOUR_COUNT
    colours = assign_colours(np.eye(20), 1 / np.arange(1, 21)[None], [])
    assert colours[:COLOUR_COUNT].tolist() == list(range(COLOUR_COUNT))


def test_shared_concepts_that_a_class_uses_together_differ_in_colour():
    usage = np.kron(np.eye(10), np.ones(5))
    colours = assign_colours(np.eye(50), usage, [])
    assert all(len(set(colours[used > 0])) == 5 for used in usage)


def test_on_a_screen_each_bank_keeps_its_colours_and_none_repeats():
    assert screen_colours([(0, 2), (1, 2), (0, 2), (2, 0), (0, 0)], 18) == [2, 11, 1, 3, 0]
    assert screen_colours([(0, 0)] * 20, 18) == [*range(18), None, None]
