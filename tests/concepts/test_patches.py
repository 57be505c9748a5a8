import numpy as np

from explorer.concepts.patches import peak_patches, squares_around


def test_patches_surround_peaks_stay_in_the_view_and_skip_silent_images():
    heatmaps = np.zeros((3, 7, 7, 1))
    heatmaps[0, 3, 1], heatmaps[2, 6, 0] = 1, 2
    patches = peak_patches(np.array([10, 11, 12]), heatmaps)[0]
    assert patches[:3].tolist() == [[12, 0, 144, 80], [10, 8, 72, 80], [-1, -1, -1, -1]]


def test_a_segments_square_covers_it():
    mask = np.zeros((1, 224, 224), dtype=bool)
    mask[0, 100:120, 30:90] = True
    assert squares_around(mask).tolist() == [[30, 80, 60]]
