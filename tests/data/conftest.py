import zlib

import numpy as np
import pytest
from PIL import Image

from explorer.storage.progress import silently
from explorer.storage.store import Store
from explorer.workspace.building.scan import Scan
from explorer.workspace.building.user_images import UserImages
from explorer.workspace.manifest import StoredOptions


class DataSet:
    """A folder in which a test lays out tiny photos, masks and lists, and then reads them."""

    def __init__(self, root):
        self.root = root

    def path(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    def photos(self, pattern, classes=("cat", "dog"), numbers=range(1, 5)):
        """Save a photo for each class `c` and number `n`, and return each one's class by name."""
        made = {pattern.format(c=c, n=n): c for c in classes for n in numbers}
        for name in made:
            random = np.random.default_rng(zlib.crc32(name.encode()))
            Image.fromarray(random.integers(256, size=(24, 32, 3), dtype=np.uint8)).save(
                self.path(name)
            )
        return made

    def masks(self, pattern, classes=("cat", "dog"), numbers=range(1, 5), levels=(0, 255)):
        """Save masks of the first level, with a block of the second that is 8 by `4 + n`."""
        for c in classes:
            for n in numbers:
                mask = Image.new("L", (32, 24), levels[0])
                mask.paste(levels[1], (8, 8, 12 + n, 16))
                mask.save(self.path(pattern.format(c=c, n=n)), quality=95)

    def write(self, name, *lines):
        self.path(name).write_text("\n".join(lines) + "\n", "utf-8")

    def read(self, data="", **options):
        """Read a folder or a table in it, as `build` does."""
        path = self.root / data
        root, table = (path, "") if path.is_dir() else (path.parent, path.name)
        scan = Scan(Store(self.root / ".none"), silently)
        return UserImages(root, StoredOptions(table, **options), scan)

    def labels(self, data="", **options):
        images = self.read(data, **options).images
        return {name: images.label_of(n) for n, name in enumerate(images.names)}

    def held_out(self, data="", **options):
        images = self.read(data, **options).images
        return {images.names[n] for n in images.held_out}


@pytest.fixture
def lay(tmp_path):
    return DataSet(tmp_path / "set")
