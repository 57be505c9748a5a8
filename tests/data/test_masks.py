"""Masks are told from photos, paired with them, and read with their crop and orientation."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import encoded

from explorer.data.decoding.framing import Framing, Size
from explorer.data.decoding.photo_files import Decoding, decode_image
from explorer.data.labels.photo_table import table_csv
from explorer.data.masks import decode_mask, marked
from explorer.errors import UserError
from explorer.models.preprocessing import BUILT_IN
from explorer.workspace.photos import Photos


@pytest.mark.parametrize(
    ("photo", "mask", "folder"),
    [
        ("{c}/{n}.jpg", "{c}/{n}.png", ""),
        ("{c}/{n}.png", "{c}/{n}_mask.png", ""),
        ("{c}/{c} ({n}).png", "{c}/{c} ({n})_mask.png", ""),
        ("{c}/{n}.jpg", "{c}/mask_{n}.jpg", ""),
        ("{c}/images/{n}.png", "{c}/masks/{n}.png", ""),
        ("images/{c}/{n}.jpg", "segmentations/{c}/{n}.png", "segmentations"),
        ("{c}/{c}{n}.jpg", "annotations/{c}{n}_segmentation.png", "annotations"),
        ("test/{c}/{n}.png", "ground_truth/{c}/{n}_mask.png", "ground_truth"),
        ("{c}/{n}.jpg", "../outside/{c}/{n}.png", "../outside"),
    ],
)
def test_masks_are_never_photos_and_are_kept_when_asked_for(lay, photo, mask, folder):
    names = lay.photos(photo)
    lay.masks(mask)
    assert lay.labels() == names
    data = lay.read(masks=str((lay.root / folder).resolve()))
    right = {photo.format(c=c, n=n): mask.format(c=c, n=n) for c in ("cat", "dog") for n in "1234"}
    assert dict(zip(data.images.names, data.images.masks, strict=True)) == right
    assert not data.listing.skipped
    third = data.images.index[photo.format(c="dog", n=3)]
    assert Photos(lay.root, data.images).mask(third).sum() == 8 * 7


def test_photos_of_face_masks_are_photos_and_a_nameless_folder_of_shapes_is_asked_about(lay):
    names = lay.photos("faces/{c}/{n}.png", ["mask", "no_mask"])
    assert set(lay.labels("faces").values()) == set(names.values())
    lay.photos("art/{c}/{n}.jpg", ["painting"])
    lay.masks("art/{c}/{n}.png", ["silhouette"])
    with pytest.raises(UserError, match=r"silhouette look like masks.*--labels folders"):
        lay.read("art")
    assert len(lay.labels("art", labels="folders")) == 8


def test_a_mask_column_may_come_first_and_survives_our_own_table(lay):
    names = lay.photos("{c}{n}.jpg")
    lay.masks("m/{c}{n}.png", levels=(2, 1))
    Image.new("L", (8, 24)).save(lay.path("m/cat2.png"))
    lay.write("t.csv", "mask,file,kind", *(f"m/{n[:-3]}png,{n},{c}" for n, c in names.items()))
    with pytest.raises(UserError, match=r"mark the whole photo; they hold 1, 2.*--mask-value"):
        lay.read("t.csv")
    with pytest.raises(UserError, match="By the value 7, the masks mark nothing"):
        lay.read("t.csv", mask_value="7")
    data = lay.read("t.csv", mask_value="1")
    assert list(data.listing.skipped) == ["m/cat2.png"]
    lay.write("ours.csv", table_csv(data.images, lay.root))
    assert lay.read("ours.csv").images == data.images

    photos, first = Photos(lay.root, data.images), data.images.index["cat1.jpg"]
    assert photos.mask(data.images.index["cat2.jpg"]) is None
    # The 32 × 24 photo is doubled and loses 8 pixels on each side, so the block starts at 16 − 8.
    framing = Framing(size=Size(48, 48), resize=Size(48, 48))
    seen = replace(photos, preprocessing=replace(BUILT_IN, framing=framing)).mask_in_view(first)
    assert Image.fromarray(seen).getbbox() == (8, 16, 18, 32)
    lay.masks("m/{c}{n}.png")
    with pytest.raises(UserError, match="has changed"):
        photos.mask(first)


def test_a_mask_that_could_be_either_photos_is_refused(lay):
    lay.photos("{c}/{n}.jpg")
    lay.masks("masks/{n}.png")
    with pytest.raises(UserError, match=r"masks/1\.png could be the mask of cat/1\.jpg or of dog"):
        lay.read(masks=str(lay.root / "masks"))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_is_turned_with_its_photo(orientation, kind):

    saved = Image.new("L", (12, 8))
    saved.paste(255, (0, 0, 4, 2))
    (exif := Image.Exif())[274] = orientation
    photo = encoded(saved, kind, exif=exif)
    masks = [encoded(saved), encoded(saved.resize((24, 16), 0)), photo]
    if orientation > 4:
        masks.append(encoded(decode_image(photo, "")))
    for upright in (True, False):
        right = np.asarray(decode_image(photo, "", decoding=Decoding(as_saved=not upright)))
        for mask in masks:
            np.testing.assert_array_equal(
                decode_mask(mask, "", "", photo, upright), right[..., 0] > 0
            )


def test_a_value_chooses_among_levels_and_colours():
    indexed = Image.fromarray(np.array([[0, 1, 2, 255]], np.uint8)).convert("P")
    indexed.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[224] * 759])
    right = {"": "0111", "2": "0010", "1+255": "0101", "128,0,0": "0100", "#008000": "0010"}
    for value, marks in right.items():
        assert "".join(map(str, marked(indexed, value)[0].astype(int))) == marks
    ink = Image.fromarray(np.array([[[0, 0, 0, 0], [0, 0, 0, 255]]], np.uint8))
    assert marked(ink).tolist() == [[False, True]]
    with pytest.raises(UserError, match="give a level"):
        marked(ink, "object")
