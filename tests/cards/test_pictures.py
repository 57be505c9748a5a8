import io

import numpy as np
import pytest
from PIL import Image

from explorer.cards.html.picture_urls import photo_address, thumbnail_address
from explorer.cards.pictures import (
    Pictures,
    Sprite,
    Whole,
    named_picture,
    picture_bytes,
    picture_name,
)
from explorer.concepts.bank import Patch
from explorer.errors import UserError
from explorer.workspace.workspace import Workspace

PATCHES = (Patch(3, 0, 144, 80), Patch(40, 0, 0, 224))
REGION = ((0, 255, 251), (3, 190, 0))


@pytest.mark.parametrize(
    "picture",
    [
        Whole(7, 448, "mirrored and zoomed"),
        Whole(7, 896, region=REGION),
        Sprite(PATCHES),
        Sprite(PATCHES, 176, (REGION, ((255,),))),
    ],
)
def test_a_pictures_name_reads_back(picture):
    assert named_picture(picture_name(picture), 41) == picture


@pytest.mark.parametrize(
    "name",
    [
        "whole-448-0-41.jpg",
        "whole-9999-0-1.jpg",
        "sprite-112-1_200_0_80.jpg",
        "sprite-112-1_0_0_0.jpg",
        f"sprite-112{'-1_0_0_80' * 41}.jpg",
        "photo.jpg",
        "whole-448-0-1~A.jpg",
        "whole-448-0-1~AAAA.jpg",
        "whole-448-0-1~AwAA.jpg",
        "sprite-176-1_0_0_80-2_0_0_80~Af8.jpg",
        "sprite-896-1_0_0_80-2_0_0_80.jpg",
    ],
)
def test_other_names_are_refused(name):
    with pytest.raises(UserError):
        named_picture(name, 41)


def test_a_sprite_holds_its_patches_from_the_top_down(built_tiny):
    pictures = Pictures(Workspace(built_tiny).photos)
    sprite = np.asarray(Image.open(io.BytesIO(picture_bytes(pictures, Sprite(PATCHES)))), float)
    tiles = np.concatenate([pictures.patch(patch, 112) for patch in PATCHES])
    assert np.abs(sprite - tiles).mean() < 4


def test_pictures_are_embedded_unless_the_caller_serves_them(built_tiny):
    photos = Workspace(built_tiny).photos
    assert thumbnail_address(Pictures(photos), 3).startswith("data:image/jpeg")
    assert photo_address(Pictures(photos, 3, url=picture_name)) == "whole-448-0-3.jpg"
    assert photo_address(Pictures(photos, photos.open(3), url=picture_name)).startswith("data:")
