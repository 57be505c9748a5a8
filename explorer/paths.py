"""Where the bundled files, the user's data and the cache lie, and how private folders are made."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

PACKAGE = Path(__file__).parent
_INSTALLED = (PACKAGE / "_bundled").is_dir()
_BUNDLED = PACKAGE / "_bundled" if _INSTALLED else PACKAGE.parent

ASSETS = _BUNDLED / "assets"
PAGES_FOLDER = _BUNDLED / "pages"
SHIPPED_FOLDER = ASSETS / "caltech101"
_PRIVATE = 0o700


def expanded(path: str | Path) -> Path:
    """Return the path with ~ as the home folder. A name such as "~Downloads" stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on that)


def data_folder() -> Path:
    """Return the folder of default workspaces, studies and downloads, made private if it is new."""
    return _own_folder("SURF_DATA_DIR", user_data_path("surf-explorer"))


def cache_folder() -> Path:
    """Return the folder of what can be computed again, made private if it is new."""
    default = user_cache_path("surf-explorer") if _INSTALLED else PACKAGE.parent / "cache"
    return _own_folder("SURF_CACHE_DIR", default)


def make_private_folder(folder: Path) -> None:
    """Create a folder closed to other accounts, or close it if it is there and empty.

    One that holds anything keeps its mode, as do those above it. What is later written inside
    follows the umask, so opening this one folder is enough to share it.
    """
    folder.mkdir(mode=_PRIVATE, parents=True, exist_ok=True)
    if _is_open(folder) and not any(folder.iterdir()):
        _make_private(folder)


def _own_folder(variable: str, default: Path) -> Path:
    folder = Path(os.environ.get(variable) or default)
    # Whoever writes there reports a folder that cannot be made; reading goes on without it.
    with suppress(OSError):
        make_private_folder(folder)
        # Nobody made the default one for anything else, and it may be older than this rule.
        if folder == default and _is_open(folder):
            _make_private(folder)
    return folder


def _is_open(folder: Path) -> bool:
    return bool(folder.stat().st_mode & 0o077)


def _make_private(folder: Path) -> None:
    # Another account's folder cannot be closed, and some disks have no modes.
    with suppress(OSError):
        folder.chmod(_PRIVATE)
