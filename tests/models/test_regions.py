import numpy as np
from sklearn.metrics import adjusted_rand_score

from explorer.models.helpers.regions import disjoint_regions, region_masks


def rectangle(top, bottom, left, right):
    mask = np.zeros((112, 112), dtype=bool)
    mask[top:bottom, left:right] = True
    return mask


def test_an_overlap_and_the_uncovered_rest_become_regions():
    regions = disjoint_regions([rectangle(0, 50, 0, 50), rectangle(30, 80, 30, 80)], 112)
    assert sorted(regions[[10, 40, 70, 100], [10, 40, 70, 100]]) == [1, 2, 3, 4]


def test_a_slight_overlap_stays_with_the_better_mask_and_specks_vanish():
    masks = [rectangle(0, 50, 0, 50), rectangle(45, 90, 45, 90), rectangle(100, 105, 0, 5)]
    regions = disjoint_regions(masks, 112)
    assert regions[47, 47] == regions[10, 10] != regions[70, 70]
    assert regions[102, 2] == 0


def test_no_masks_leave_one_region():
    assert (disjoint_regions([], 112) == 1).all()


def test_only_large_regions_are_eroded():
    small, large = region_masks(2 - rectangle(40, 60, 40, 60).astype(np.uint8), 224)
    assert small.sum() == 40 * 40
    assert (~large).sum() == (40 + 13) ** 2


def test_sam_reproduces_the_shipped_regions(caltech):
    from explorer.models.helpers.sam import Segmenter

    label = caltech.images.classes.index("helicopter")
    assert caltech.segments.task(label).done
    shipped, other = caltech.segments.regions(label)[:2]
    photo = caltech.photos.open(caltech.segments.images(label)[0])
    found = Segmenter().regions(photo, caltech.photos.preprocessing.framing)
    assert shipped.max() >= 3
    # Rounding, which differs by processor, can tip a mask over SAM's thresholds.
    assert adjusted_rand_score(found.ravel(), shipped.ravel()) > 0.8
    assert adjusted_rand_score(found.ravel(), other.ravel()) < 0.3
