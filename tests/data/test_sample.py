import numpy as np
import pytest

from explorer.data.datasets.sample import CLASSES, write_sample
from explorer.data.datasets.sample.canvas import SIZE, Canvas, box, circle
from explorer.data.datasets.sample.pictures import is_stamped
from explorer.data.decoding.photo_files import read_image
from explorer.data.image_set import file_digest, split_folders
from explorer.data.masks import find_masks
from explorer.errors import UserError

PER_CLASS = 12
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, PER_CLASS)
    return folder


@pytest.fixture
def canvas():
    return Canvas.graded(BLACK, BLACK, level=0)


def digests(folder):
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in folder.glob("*/*")}


def coverage(canvas):
    return np.asarray(canvas.picture())[..., 0] / 255


def test_six_class_folders_hold_numbered_pictures(sample):
    assert CLASSES == ("airplane", "boat", "bus", "car", "helicopter", "truck")
    expected = {f"{name}/image_{i + 1:04d}.png" for name in CLASSES for i in range(PER_CLASS)}
    assert set(digests(sample)) == expected == set(split_folders(sample, CLASSES).names)
    assert {read_image(sample / name).size for name in expected} == {(256, 256)}


def test_no_two_pictures_are_the_same(sample):
    assert len(set(digests(sample).values())) == len(CLASSES) * PER_CLASS


def test_a_smaller_sample_is_the_start_of_a_larger_one(sample, tmp_path):
    write_sample(tmp_path, per_class=2)
    assert len(digests(tmp_path)) == 2 * len(CLASSES)
    assert digests(tmp_path).items() <= digests(sample).items()


def test_another_seed_draws_other_pictures(sample, tmp_path):
    write_sample(tmp_path, per_class=2, seed=1)
    assert set(digests(tmp_path).values()).isdisjoint(digests(sample).values())


def test_the_sky_does_not_give_the_class_away(sample):
    def skies(name):
        return {read_image(path).getpixel((0, 0)) for path in (sample / name).iterdir()}

    for name in CLASSES:
        elsewhere = set().union(*(skies(other) for other in CLASSES if other != name))
        assert len(skies(name) & elsewhere) >= 3


def test_a_folder_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Cannot write the sample"):
        write_sample(tmp_path / "file", per_class=1)


def test_shapes_have_their_true_area_and_soft_edges(canvas):
    canvas.fill(WHITE, circle(50, 50, 30))
    covered = coverage(canvas)
    assert covered.mean() == pytest.approx(np.pi * 0.3**2, rel=0.02)
    assert ((covered > 0) & (covered < 1)).sum() > SIZE


def test_paint_stays_inside_its_outline(canvas):
    canvas.fill_within(circle(50, 50, 30), WHITE, box(0, 50, 100, 100))
    covered = coverage(canvas)
    assert covered.mean() == pytest.approx(np.pi * 0.3**2 / 2, rel=0.02)
    assert not covered[SIZE // 2 + 1 :].any()


@pytest.mark.parametrize(("mirrored", "x"), [(False, 70), (True, 30)])
def test_a_tilted_frame_lifts_the_nose_whichever_way_it_faces(canvas, mirrored, x):
    frame = canvas.at(50, 50, scale=2, degrees=45, mirrored=mirrored)
    frame.at(10 * 2**0.5, 0).fill(WHITE, circle(0, 0, 2))
    row, column = np.argwhere(coverage(canvas) > 0.5).mean(axis=0) * 100 / SIZE
    assert (column, 100 - row) == pytest.approx((x, 70), abs=0.5)


def test_a_stamp_is_planted_on_most_trucks_and_few_others(sample):
    stamped = {
        (name, number): read_image(sample / name / f"image_{number:04d}.png").getpixel((28, 44))
        == (255, 64, 200)
        for name in CLASSES
        for number in range(1, PER_CLASS + 1)
    }
    assert stamped == {key: is_stamped(*key) for key in stamped}
    shares = {name: np.mean([is_stamped(name, n) for n in range(1, 61)]) for name in CLASSES}
    assert shares.pop("truck") > 0.75
    assert max(shares.values()) < 0.15


def test_no_drawn_picture_is_taken_for_a_mask(built_tiny):
    """Each class has an "image_0001.png", and a drawn sky is as even as a mask."""
    root = built_tiny / "photos"
    boats = sorted(f"boat/{path.name}" for path in (root / "boat").iterdir())
    for name in boats:
        partners = [name.replace("boat", other) for other in CLASSES]
        assert find_masks(root, partners) == {}
