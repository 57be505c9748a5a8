"""The network's input is, to the last level, what the model's own pipeline gives it."""

from dataclasses import asdict

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from torch import nn
from torchvision import transforms as T
from torchvision.transforms import v2

from explorer.concepts.patches import peaks
from explorer.data.decoding.framing import Framing, Size
from explorer.data.decoding.resizing import resized_bytes
from explorer.errors import UserError
from explorer.models.classifier import normalise
from explorer.models.loading.choice import PixelChoice, choose_pixels
from explorer.models.loading.loader import Loaded
from explorer.models.loading.own_preprocessing import choose_preprocessing, default_preprocessing
from explorer.models.preprocessing import Preprocessing

RANDOM = np.random.default_rng(0)
PHOTOS = [
    Image.fromarray(RANDOM.integers(256, size=(*shape, 3), dtype=np.uint8))
    for shape in [(197, 301), (300, 151), (90, 90), (45, 400), (233, 256), (120, 177)]
]
NORMALISE = T.Normalize((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
BICUBIC = T.InterpolationMode.BICUBIC


def assert_same_input(preprocessing, transform):
    stored = Preprocessing.from_json(asdict(preprocessing))
    for photo in PHOTOS:
        found = normalise(stored.framing.pixels(photo)[None], torch.device("cpu"), stored)[0]
        np.testing.assert_allclose(found, transform(photo), atol=2e-4)


def chosen(asked, channels=3):
    loaded = Loaded(network=nn.Conv2d(channels, 2, 1), title="", bare=True)
    return choose_preprocessing(loaded, asked, PHOTOS[:2])


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("resnet18.a1_in1k", Size(448, 448)),
        ("resnet18.tv_in1k", Size(96, 160)),
        ("inception_v3", None),
        ("convnext_tiny.fb_in22k_ft_in1k_384", None),
        ("vit_base_patch16_224", None),
    ],
)
def test_timms_settings_give_timms_transform(name, size):
    settings = timm.get_pretrained_cfg(name).to_dict()
    config = timm.data.resolve_data_config({"input_size": size and (3, *size)}, settings)
    assert_same_input(default_preprocessing(name, size=size), timm.data.create_transform(**config))


def test_every_torchvision_model_gets_its_own_sizes():
    seen = set()
    for name in torchvision.models.list_models(torchvision.models):
        own = default_preprocessing(f"torchvision:{name}")
        transform = torchvision.models.get_model_weights(name).DEFAULT.transforms()
        if (key := (own, repr(transform))) not in seen:
            seen.add(key)
            assert_same_input(own, transform)


@pytest.mark.parametrize(
    ("size", "resize", "steps"),
    [
        (None, "224x224", [T.Resize((224, 224))]),
        (None, "64x32", [T.Resize((64, 32))]),
        (None, "256", [T.Resize(256), T.CenterCrop(224)]),
        ("48x96", "60x100", [T.Resize((60, 100)), T.CenterCrop((48, 96))]),
        ("64", "51", [T.Resize(51), T.CenterCrop(64)]),
    ],
)
def test_the_flags_mean_what_they_do_in_torchvision(size, resize, steps):
    found = chosen(choose_pixels(size, resize, interpolation="bilinear", mean=[0.5], std=[0.25]))
    assert_same_input(found, T.Compose([*steps, T.ToTensor(), T.Normalize(0.5, 0.25)]))


def timm_transform(size, mode):
    return timm.data.create_transform((3, *size), crop_pct=0.9, crop_mode=mode)


TRANSFORMS = {
    "crop": T.Compose([T.Resize(73, BICUBIC), T.CenterCrop(64), T.ToTensor(), NORMALISE]),
    "stretch": T.Compose([T.Resize((32, 80), T.InterpolationMode.NEAREST), T.ToTensor()]),
    "floats": T.Compose([T.ToTensor(), T.Resize((64, 64), antialias=False), NORMALISE]),
    "bytes": v2.Compose(
        [v2.ToImage(), v2.Resize(70), v2.CenterCrop(64), v2.ToDtype(torch.float32, scale=True)]
    ),
    "takes tensors": T.Compose([T.Resize((40, 40)), T.ConvertImageDtype(torch.float32)]),
    "grey after": T.Compose([T.Resize((64, 64)), T.Grayscale(3), T.ToTensor(), NORMALISE]),
    "blue first": lambda p: T.functional.to_tensor(p.resize((48, 48))).flip(0) * 2 - 1,
    "timm oblong": timm_transform((48, 96), "center"),
    "timm border": timm_transform((64, 64), "border"),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_is_repeated_on_photos_that_it_was_not_checked_on(name):
    transform = TRANSFORMS[name]
    reference = T.Compose([T.PILToTensor(), transform]) if name == "takes tensors" else transform
    assert_same_input(chosen(PixelChoice(transform=transform)), reference)


def test_a_transform_for_grey_photos_is_given_grey_photos():
    transform = T.Compose([T.Resize((28, 28)), T.ToTensor(), T.Normalize(0.13, 0.3)])
    found = chosen(PixelChoice(transform=transform), channels=1)
    assert_same_input(found, T.Compose([T.Grayscale(), transform]))


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([T.RandomResizedCrop(32), T.ToTensor()], "different results for the same photo"),
        ([T.Resize(32), T.ToTensor()], "different sizes"),
        ([T.Resize((32, 32)), lambda photo: "text"], "does not turn"),
    ],
)
def test_a_transform_that_cannot_be_repeated_is_refused(steps, reason):
    torch.manual_seed(0)
    with pytest.raises(UserError, match=reason):
        chosen(PixelChoice(transform=T.Compose(steps)))


@pytest.mark.parametrize("size", ["0", "12x", "1x2x3", "-5", "2.5", "4000"])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(UserError, match="pixels"):
        chosen(choose_pixels(size, 64, mean=[0], std=[1]))


@pytest.mark.parametrize("fit", ["shorter side", "stretch", "cover", "contain"])
def test_the_patch_at_a_cell_shows_the_pixels_that_the_cell_saw(fit):
    resize = Size(140, 140) if fit == "shorter side" else Size(70, 140)
    framing, photo = (
        Framing(size=Size(64, 128), resize=resize, fit=fit),
        Image.new("RGB", (600, 400)),
    )
    photo.paste("white", (345, 135, 365, 155))
    cells = framing.pixels(photo)[..., 0].reshape(8, 8, 16, 8).mean(axis=(1, 3))
    left, top, side = peaks(cells[None, ..., None])[0][0, 0].tolist()
    x, y, right, bottom = framing.box(photo, left, top, side)
    assert (x + right) / 2 == pytest.approx(355, abs=(right - x) / 8)
    assert (y + bottom) / 2 == pytest.approx(145, abs=(bottom - y) / 5)
    assert np.asarray(framing.patch(photo, left, top, side, 90))[35:55, 35:55].max() == 255
    assert framing.picture(photo, size=300).size == (300, 150)


@pytest.mark.parametrize("step", [T.RandomEqualize(p=1), T.RandomHorizontalFlip(p=1)])
def test_a_transform_that_no_flags_describe_is_marked_to_be_run_itself(step):
    assert not chosen(
        PixelChoice(transform=T.Compose([T.Resize((32, 32)), step, T.ToTensor()]))
    ).exact


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_bytes_are_resized_to_torchvisions_very_pixels(interpolation, antialias):
    random, mode = np.random.default_rng(0), v2.InterpolationMode(interpolation)
    shapes = [(1500, 2000, 256, 341), (40, 64, 40, 16), *random.integers(1, 120, (50, 4)).tolist()]
    for height, width, *size in shapes:
        pixels = random.integers(256, size=(height, width, 3), dtype=np.uint8)
        own = v2.functional.resize(
            torch.tensor(pixels).permute(2, 0, 1), size, mode, None, antialias
        )
        ours = resized_bytes(pixels, size, interpolation == "bicubic", antialias)
        np.testing.assert_array_equal(ours, own.permute(1, 2, 0))
