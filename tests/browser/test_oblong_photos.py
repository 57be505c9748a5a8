"""A model may see an oblong view, and no page may squeeze it into a square."""

import pytest
from browsing import settled
from support import serving


def test_every_photo_keeps_its_shape(pictures, tmp_path, run, page):
    seen = ("--resize", "64x128", "--mean", "0.5", "--std", "0.25")
    run("build", tmp_path / "wide", "--data", pictures, "--model", "tiny", *seen)
    image = f"bus/{min(path.name for path in (pictures / 'bus').iterdir())}"
    with serving("serve", "-w", tmp_path / "wide") as server:
        page.goto(server.owners_link)
        for path in ("guess", "about", "images", f"atlas?like={image}", "mistakes?view=labels"):
            page.goto(f"{server.address}/{path}")
            settled(page)
            photo = page.locator("img.surf-photo").first
            photo.evaluate("image => image.decode()")
            box = photo.bounding_box()
            assert box["width"] / box["height"] == pytest.approx(2, abs=0.02), path
