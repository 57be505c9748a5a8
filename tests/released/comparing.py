"""Comparing what people made, today and in a release."""

import json

import pytest


def assert_holds(today, released, at=""):
    """Every released key is there with its value, but for rounding. New keys are allowed."""
    if isinstance(released, dict):
        assert released.keys() <= today.keys(), f"{at} lost {released.keys() - today.keys()}"
        for key, value in released.items():
            assert_holds(today[key], value, f"{at}/{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), at
        for place, value in enumerate(released):
            assert_holds(today[place], value, f"{at}/{place}")
    elif isinstance(released, float):
        assert today == pytest.approx(released, rel=1e-5, abs=1e-5), at
    else:
        assert today == released, at


def trained_on(workspace):
    """Returns the images that are not held out, in a workspace as its release left it."""
    images = json.loads((workspace / "images.json").read_bytes())
    roles = zip(images["names"], images["roles"], strict=True)
    return {name for name, role in roles if role in ("train", "validation")}


def held_out(opened):
    images = opened.images()
    return set(images.image[~images.split.isin(["train", "validation"])])
