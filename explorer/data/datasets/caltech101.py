"""Finding Caltech-101's class folders, unpacking or downloading them if need be.

Li, Andreeto, Ranzato and Perona (2022), DOI 10.22002/D1.20086, CC BY 4.0."""

import gzip
import hashlib
import os
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from explorer.errors import Unavailable, UserError
from explorer.paths import expanded

URL = "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip"
MD5 = "3138e1922a9193bfa496528edbbc45d0"
HELICOPTER = "helicopter/image_0044.jpg"

_ROOT = "101_ObjectCategories"
_TARBALL = f"{_ROOT}.tar.gz"
_ZIP = "caltech-101.zip"
_NOT_CLASSES = ("BACKGROUND_Google", "__MACOSX")
_REMEDY = f"give the {_ROOT} folder, {_ZIP} or {_TARBALL}"
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError)
SILENCE_SECONDS = 30.0
RETRIES = 3


class _WrongArchive(Exception):
    """A file is damaged, unsafe, or not Caltech-101."""


def class_names(root: Path) -> list[str]:
    """Return the class folders, in alphabetical order whatever their case."""
    names = (path.name for path in root.iterdir() if path.is_dir())
    classes = (name for name in names if name not in _NOT_CLASSES and not name.startswith("."))
    return sorted(classes, key=str.lower)


def locate(path: Path, unpack_to: Path) -> Path:
    """Return the folder that holds the class folders.

    Args:
        path: That folder, either archive, or a folder up to two levels above any of them.
        unpack_to: Where archives are unpacked, each once, into a folder named by its checksum.
    """
    try:
        path = expanded(path).resolve()
        if path.is_file():
            return _locate_in_archive(path, unpack_to)
        if not path.exists():
            raise UserError(f"{path} does not exist; {_REMEDY}.")
        for folder in (path, *_below(path, _ROOT)):
            if _holds_classes(folder):
                return folder
        for archive in (*_below(path, _TARBALL), *_below(path, _ZIP)):
            return _locate_in_archive(archive, unpack_to)
    except OSError as error:
        raise UserError(
            f"Cannot read {path} ({error.strerror}); check the path and its permissions."
        ) from error
    raise UserError(f"{path} does not hold Caltech-101; {_REMEDY}.")


def download(folder: Path, url: str = URL, md5: str = MD5) -> Path:
    """Return the folder of class folders, downloading it under `folder` unless it is there.

    Raises:
        Unavailable: With one sentence that gives the cause, but no remedy.
    """

    archive = folder / f".caltech101-{md5[:12]}.download"

    @contextmanager
    def fetched() -> Iterator[IO[bytes]]:
        print("Downloading Caltech-101", file=sys.stderr)
        fetch(url, md5, archive)
        try:
            with archive.open("rb") as file:
                yield file
        finally:
            archive.unlink()

    try:
        return _unpack_once(fetched, md5, folder)
    except _WrongArchive as error:
        raise Unavailable("The downloaded file is not the Caltech-101 archive.") from error
    except OSError as error:
        raise Unavailable(
            f"The photos could not be saved in {folder} ({error.strerror})."
        ) from error


def _below(folder: Path, name: str) -> list[Path]:
    """What has this name, in the folder or in one of its subfolders."""
    candidates = (parent / name for parent in (folder, *sorted(folder.iterdir())))
    # Unlike Path.exists, this passes over subfolders that may not be read.
    return [path for path in candidates if os.path.exists(path)]  # noqa: PTH110


def _holds_classes(folder: Path) -> bool:
    if folder.name == _ROOT:
        return any(folder.glob("*/image_*.jpg"))
    return (folder / HELICOPTER).is_file()


def _locate_in_archive(archive: Path, unpack_to: Path) -> Path:
    with archive.open("rb") as file:
        md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    try:
        return _unpack_once(lambda: archive.open("rb"), md5, unpack_to)
    except _WrongArchive as error:
        raise UserError(
            f"{archive} is damaged or is not Caltech-101; download it again from {URL}."
        ) from error
    except OSError as error:
        raise UserError(
            f"Cannot unpack {archive.name} into {unpack_to} ({error.strerror}); free some space, "
            "or unpack it elsewhere and give that folder."
        ) from error


def _unpack_once(
    open_archive: Callable[[], AbstractContextManager[IO[bytes]]], md5: str, parent: Path
) -> Path:
    """The folder gets its final name only when it is complete."""
    final = parent / f"caltech101-{md5[:12]}"
    root = final / _ROOT
    if _holds_classes(root):
        return root

    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    partial = parent / f".{final.name}.partial"
    with FileLock(parent / f".{final.name}.lock"):
        if _holds_classes(root):
            return root
        for leftover in (partial, final):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            with open_archive() as archive:
                _extract(archive, partial)
            partial.rename(final)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return root


def _extract(archive: IO[bytes], folder: Path) -> None:
    try:
        with _tarball(archive) as tarball, gzip.open(tarball) as stream:
            with tarfile.open(fileobj=stream, mode="r|") as tar:
                tar.extractall(folder, filter="data")
            stream.read()  # gzip compares its checksum only at the very end
    except _DAMAGE as error:
        raise _WrongArchive from error
    if not _holds_classes(folder / _ROOT):
        raise _WrongArchive


@contextmanager
def _tarball(archive: IO[bytes]) -> Iterator[IO[bytes]]:
    """The tar.gz inside a zip, or else the archive itself."""
    archive.seek(0)
    is_zip = archive.read(2) == b"PK"
    archive.seek(0)
    if not is_zip:
        yield archive
        return
    with zipfile.ZipFile(archive) as outer:
        names = [name for name in outer.namelist() if Path(name).name == _TARBALL]
        if not names:
            raise _WrongArchive
        with outer.open(names[0]) as inner:
            yield inner


def fetch(url: str, md5: str, path: Path) -> None:
    """Download the file at `url` to `path`, with a progress bar on standard error.

    Raises:
        Unavailable: The network, the server or the checksum is at fault.
        OSError: The file cannot be written.
    """
    import pooch
    import requests

    host, name = urlsplit(url).hostname, path.name
    pooch.get_logger().setLevel("WARNING")
    archives = pooch.create(
        path.parent, "", registry={name: f"md5:{md5}"}, urls={name: url}, retry_if_failed=RETRIES
    )
    try:
        # One plain request first, so that someone who is offline does not wait for every retry.
        requests.get(url, stream=True, timeout=SILENCE_SECONDS).close()
    except (requests.RequestException, ValueError) as error:
        raise Unavailable(f"{host} could not be reached; this computer may be offline.") from error
    try:
        archives.fetch(name, downloader=pooch.HTTPDownloader(True, 2**16, timeout=SILENCE_SECONDS))
    except requests.HTTPError as error:
        status = error.response.status_code
        raise Unavailable(f"The server at {host} did not give the file (HTTP {status}).") from error
    except requests.RequestException as error:
        raise Unavailable(f"The download from {host} stopped part of the way.") from error
    except ValueError as error:
        raise Unavailable(
            f"The file from {host} is damaged or has changed (wrong checksum)."
        ) from error
