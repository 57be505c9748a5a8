import base64

import numpy as np
import pytest
from PIL import Image
from support import encoded
from torchvision import transforms

from explorer.data.decoding.photo_files import decode_image, read_image
from explorer.data.labels.class_titles import class_title, find_class
from explorer.errors import UserError
from explorer.models.preprocessing import BUILT_IN

SEEDS = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
PHOTO = Image.fromarray(SEEDS).resize((301, 197), Image.Resampling.BICUBIC)
GREY = PHOTO.convert("L")


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(PHOTO.transpose(Image.Transpose.ROTATE_90), exif=exif)


def see_through():
    image, clean = PHOTO.convert("RGBA"), PHOTO.copy()
    image.paste((255, 0, 0, 0), (0, 0, 50, 50))
    clean.paste("white", (0, 0, 50, 50))
    return encoded(image), clean


@pytest.mark.parametrize(
    ("data", "clean"),
    [
        pytest.param(encoded(GREY), GREY, id="grey"),
        pytest.param(
            encoded(Image.fromarray(np.asarray(GREY) * np.uint16(257))), GREY, id="16-bit"
        ),
        pytest.param(
            encoded(Image.fromarray(np.asarray(GREY) / np.float32(255)), "TIFF"), GREY, id="float"
        ),
        pytest.param(encoded(PHOTO.convert("CMYK"), "TIFF"), PHOTO, id="cmyk"),
        pytest.param(encoded(PHOTO.quantize(), "GIF"), PHOTO.quantize(), id="palette"),
        pytest.param(rotated(), PHOTO, id="rotated"),
        pytest.param(*see_through(), id="transparent"),
    ],
)
def test_a_photo_as_people_save_it_equals_its_clean_form(data, clean):
    np.testing.assert_array_equal(decode_image(data, "photo"), clean.convert("RGB"))


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "PPM", "BMP"])
def test_every_format_decodes_to_within_its_compression(kind):
    decoded = decode_image(encoded(PHOTO, kind, quality=95), "photo")
    assert np.abs(np.asarray(decoded, dtype=int) - PHOTO).mean() < 3


def test_a_phones_heic_is_decoded_upright():
    """Its left half is red and its right half blue, and it is marked as lying on its side."""
    data = base64.b64decode(
        "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAcdtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAA"
        "AAAAAAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAAB6wABAAAAAAAAAL8AAgAAAAACqgABAAAAAAAAACQAAAA4aWlu"
        "ZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAB"
        "BmlwcnAAAADlaXBjbwAAAHVodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMA"
        "AAMAHroCQGEAAQApQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbqrprm4CGgwIAAAAyAAAADAIRiAAEABkQBwXPBiQAA"
        "ABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAABAAAAAQAAAAChjbGFwAAAAIAAAAAEAAAAQAAAAAf///+AA"
        "AAAC////0AAAAAIAAAAQcGl4aQAAAAADCAgIAAAACWlyb3QDAAAAGWlwbWEAAAAAAAAAAQABBoECAwWEhgAAABpp"
        "cmVmAAAAAAAAAA5jZHNjAAIAAQABAAAA621kYXQAAAC7KAGvBjIZ/W6AiSDwv6dP//+9b/Zfsk2k6r6Ty0v7fXf/"
        "+7Ujt9cI/oA87/0UWOVS4eu55q1TYs40Umb5xlY07ay8lneRf4H0fq8thfXcgxBqjYQAaiMN59kvrK5nF6BOhvsT"
        "Cq8fX2ex3F9LjWy46iqrV27YvwaAD0uFWMcScrMExjjBJJYkHypwOHz+6S8FdB9Y/1QUowS4EmbGQo+xh15aFfwY"
        "2IZLjcRHtQSEsUkrI3FJqSvfCAXSXAAAAAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
    )
    pixels = np.asarray(decode_image(data, "photo"), int)
    assert pixels.shape == (32, 16, 3)
    assert np.abs(pixels[[2, -3], 8] - [(200, 40, 40), (30, 60, 220)]).max() <= 3


def test_a_twelve_bit_pgm_keeps_its_greys():
    data = b"P5 2 1 4095 " + np.array([0, 2048], ">u2").tobytes()
    assert np.asarray(decode_image(data, "scan"))[0, :, 0].tolist() == [0, 128]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"", "not an image", id="empty"),
        pytest.param(b"<html>", "not an image", id="text"),
        pytest.param(encoded(PHOTO, "JPEG")[:2000], "damaged", id="truncated"),
        pytest.param(encoded(Image.new("1", (10001, 10000))), "100 megapixels", id="huge"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(data, cause):
    with pytest.raises(UserError, match=f"mine.jpg .*{cause}"):
        decode_image(data, "mine.jpg")


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="Cannot read"):
        read_image(tmp_path / "absent.jpg")
    with (tmp_path / "big.jpg").open("wb") as file:
        file.truncate(51 * 2**20)
    with pytest.raises(UserError, match="over 50 MB"):
        read_image(tmp_path / "big.jpg")


@pytest.mark.parametrize("size", [(301, 197), (150, 300), (224, 224)])
def test_the_view_is_torchvisions_resize_and_centre_crop(size):
    photo = PHOTO.resize(size)
    resized = transforms.Resize(235, transforms.InterpolationMode.BICUBIC)(photo)
    np.testing.assert_array_equal(
        BUILT_IN.framing.picture(photo), transforms.CenterCrop(224)(resized)
    )
    np.testing.assert_array_equal(
        BUILT_IN.framing.picture(photo, "mirrored"),
        np.asarray(BUILT_IN.framing.picture(photo))[:, ::-1],
    )


@pytest.mark.parametrize("size", [(1, 1), (60000, 1)])
def test_extreme_shapes_have_a_view(size):
    assert BUILT_IN.framing.picture(Image.new("RGB", size), "zoomed").size == (224, 224)


def test_a_patch_is_that_square_of_the_view():
    expected = np.asarray(BUILT_IN.framing.picture(PHOTO), dtype=float)[144:, 20:100]
    assert (
        np.abs(np.asarray(BUILT_IN.framing.patch(PHOTO, 20, 144, 80, size=80)) - expected).mean()
        < 2
    )


def test_classes_have_readable_titles_and_are_found_by_either_name():
    classes = ["airplanes", "ceiling_fan"]
    assert [class_title(name) for name in classes] == ["Airplane", "Ceiling fan"]
    assert [find_class(classes, name) for name in ("AIRPLANES", " airplane", "ceiling fan")] == [
        0,
        0,
        1,
    ]
    with pytest.raises(UserError, match="nearest is 'airplanes'"):
        find_class(classes, "aeroplane")
