"""Deep images, colour profiles and copies."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms
from support import encoded, swapped_profile

from explorer.data.decoding.copies import find_originals, sketch
from explorer.data.decoding.photo_files import Decoding, decode_image, read_image
from explorer.data.decoding.traits import choose_decoding, read_traits

SEEDS = np.random.default_rng(0).integers(256, size=(3, 5, 7, 3), dtype=np.uint8)
PHOTOS = [Image.fromarray(each).resize((301, 197), Image.Resampling.BICUBIC) for each in SEEDS]
COLOUR, GREY = np.asarray(PHOTOS[0]), np.asarray(PHOTOS[0].getchannel("R"))


def deep_colour_png(values):
    """Pillow cannot write these."""
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )


@pytest.mark.parametrize(
    ("low", "high", "kind", "stray"),
    [
        (0, 255, np.uint16, 0),
        (0, 1023, np.uint16, 0),
        (0, 4095, np.uint16, 65535),
        (0, 16383, np.int32, 0),
        (0, 65535, np.uint16, 0),
        (0, 1, np.float32, 1.02),
        (0, 1, np.float32, np.nan),
        (0, 1, np.float32, 900),
        (-1, 1, np.float32, 0),
        (0, 255, np.float32, 256),
        (0, 9, np.float32, 0),
        (-1000, 3000, np.int32, 0),
    ],
)
def test_a_set_has_one_range_so_a_dark_image_stays_dark(tmp_path, low, high, kind, stray):
    cleans = {tmp_path / "bright.tif": GREY, tmp_path / "dark.tif": GREY // 20}
    for path, clean in cleans.items():
        values = low + clean / 255 * (high - low)
        values[0, 0] = stray
        Image.fromarray((values if kind is np.float32 else values.round()).astype(kind)).save(path)
    decoding = choose_decoding(list(map(read_traits, cleans)), None, own_head=True)
    for path, clean in cleans.items():
        np.testing.assert_array_equal(
            np.asarray(read_image(path, decoding=decoding))[1:, :, 0], clean[1:]
        )


def test_twelve_bits_of_colour_are_kept():
    data = deep_colour_png((COLOUR / 255 * 4095).round())
    np.testing.assert_array_equal(decode_image(data, "photo"), COLOUR)
    np.testing.assert_array_equal(decode_image(deep_colour_png(COLOUR * 257.0), "photo"), COLOUR)


def test_a_profile_is_applied_only_where_asked_and_usable():
    swapped = Image.fromarray(COLOUR[..., ::-1])
    data = encoded(swapped, icc_profile=swapped_profile())
    assert np.abs(np.asarray(decode_image(data, "photo"), int) - COLOUR).max() <= 1
    decoding = Decoding(profiles="cmyk")
    np.testing.assert_array_equal(decode_image(data, "photo", decoding=decoding), swapped)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, b"damaged"):
        np.testing.assert_array_equal(
            decode_image(encoded(swapped, icc_profile=profile), ""), swapped
        )


def test_resized_and_resaved_copies_are_found_but_not_look_alikes():
    marked = PHOTOS[0].copy()
    marked.paste("white", (100, 100, 112, 112))
    photos = {
        "a": PHOTOS[0],
        "b": decode_image(encoded(PHOTOS[0], "JPEG", quality=70), ""),
        "c": PHOTOS[0].resize((150, 98)),
        "t": decode_image(encoded(PHOTOS[0].resize((48, 31)), "JPEG"), ""),
        "d": marked,
        "e": PHOTOS[1],
        "f": Image.new("RGB", (9, 9), (7, 7, 7)),
        "g": Image.new("RGB", (9, 9), (8, 8, 8)),
    }
    sketches = {key: sketch(photo) for key, photo in photos.items()}
    assert find_originals(sketches, photos.get) == {"b": "a", "c": "a", "t": "a"}
