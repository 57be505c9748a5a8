"""Where the bundled files, the user's data and the cache lie."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

_PACKAGE = Path(__file__).parent
_INSTALLED = (_PACKAGE / "_bundled").is_dir()
_BUNDLED = _PACKAGE / "_bundled" if _INSTALLED else _PACKAGE.parent

ASSETS = _BUNDLED / "assets"
SHIPPED_FOLDER = ASSETS / "caltech101"


def expanded(path: str | Path) -> Path:
    """With ~ as the home folder. A name such as "~Downloads" stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on that)


def data_folder() -> Path:
    """Holds the default workspaces and downloaded photos."""
    return Path(os.environ.get("SURF_DATA_DIR") or user_data_path("surf-explorer"))


def cache_folder() -> Path:
    default = user_cache_path("surf-explorer") if _INSTALLED else _PACKAGE.parent / "cache"
    return Path(os.environ.get("SURF_CACHE_DIR") or default)
