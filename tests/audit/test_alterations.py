"""What each alteration does to a photo, and how the model's answers to it are kept."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from explorer.data.alterations import TESTS, Original, box_erased, chosen_tests, object_places
from explorer.data.decoding.framing import Framing, Size
from explorer.errors import UserError
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.stored_results import kept_by_an_edit

CENTRE = Framing(resize=Size(224, 224))
GREEN, RED, GREY = (0, 150, 0), (200, 0, 0), (128, 128, 128)


def spotted(side=60, left=200):
    """A red square on green. The view is the middle 224 of its 448 columns."""
    mask = np.zeros((224, 448), bool)
    mask[20 : 20 + side, left : left + side] = True
    pixels = np.where(mask[..., None], RED, GREEN).astype(np.uint8)
    return Original(Image.fromarray(pixels), CENTRE, mask)


def colours(photo):
    return {colour: count for count, colour in photo.getcolors()}


def test_the_object_is_painted_in_the_colour_around_it_and_the_rest_in_grey():
    assert colours(TESTS["no-object"].apply(spotted())).keys() == {GREEN}
    only = colours(TESTS["only-object"].apply(spotted()))
    assert only == {RED: 60**2, GREEN: 64**2 - 60**2, GREY: 224 * 448 - 64**2}
    assert colours(TESTS["no-object"].control.apply(spotted()))[RED] == 60**2
    assert RED not in colours(TESTS["only-object"].control.apply(spotted()))
    assert colours(box_erased(spotted(), 88, 20, 30, 60))[RED] == 30 * 60


@pytest.mark.parametrize("side", [6, 60, 150, 190])
def test_the_control_is_as_large_as_the_object_and_elsewhere_in_the_view(side):
    place, other = object_places(spotted(side, left=120))
    assert other.sum() == other[:, 112:336].sum() == min(place.sum(), 224**2 - place.sum())
    assert not (place & other).any()


def test_an_object_outside_the_view_is_not_tested():
    assert TESTS["no-object"].apply(spotted(left=0)) is None


@pytest.mark.parametrize("name", ["blur", "jpeg", "corners"])
def test_a_large_photo_is_altered_as_much_as_a_small_one(name):
    noise = np.random.default_rng(0).integers(256, size=(56, 56, 3), dtype=np.uint8)
    changes = []
    for side in (224, 896):
        photo = Image.fromarray(noise).resize((side, side))
        after = TESTS[name].apply(Original(photo, CENTRE))
        changes.append(np.abs(CENTRE.pixels(after).astype(int) - CENTRE.pixels(photo)).mean())
    assert changes[0] > 5
    assert changes[1] == pytest.approx(changes[0], rel=0.15)


def test_tests_are_chosen_by_name_or_refused():
    tests = chosen_tests([" Gray", "grey", lambda p: p, lambda p: p, ImageOps.mirror], False)
    assert [test.name for test in tests] == ["grey", "own", "own-2", "mirror-2"]
    assert len(chosen_tests(None, False)) == len(chosen_tests(None, True)) - 2 == 6
    with pytest.raises(UserError, match="no test 'flip'; choose from mirror"):
        chosen_tests(["flip"], True)
    with pytest.raises(UserError, match=r"needs masks.*--masks"):
        chosen_tests(["no-object"], False)
    with pytest.raises(UserError, match="returned ndarray"):
        chosen_tests([np.asarray], False)[0].apply(spotted())


def test_the_answers_are_the_real_models_and_outlast_an_edit(tiny):
    altered, images = AlteredPhotos(tiny), tiny.images.scored
    (task,) = altered.plan(TESTS["grey"], images)
    outcome = altered.outcome(altered.embedded(TESTS["grey"], images))
    greys = (ImageOps.grayscale(tiny.photos.open(image)).convert("RGB") for image in images)
    answers = np.array([tiny.embeddings.of_photo(grey).logits.argmax() for grey in greys])
    assert outcome.after.tolist() == answers.tolist()
    assert outcome.changed.right == (answers != tiny.predictions.answers[images]).sum()
    assert outcome.accuracy(outcome.after).right == (answers == tiny.images.labels[images]).sum()
    assert altered.plan(TESTS["grey"], images) == []
    assert task.name in kept_by_an_edit(tiny.store)
