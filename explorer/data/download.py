"""Fetching one archive over HTTP, or saying in a plain sentence why it cannot be had."""

import hashlib
import socket
import ssl
import threading
import time
from concurrent.futures import Future
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from explorer.errors import Unavailable

if TYPE_CHECKING:
    from requests import Response

CONNECT_SECONDS = 15.0
SILENCE_SECONDS = 30.0
# Before each further try. They start over whenever a try gets further than any before it.
PAUSES = (1.0, 3.0, 9.0)
_CHUNK_BYTES = 2**16


class _Passing(Unavailable):
    """A fault that another try may not meet."""


class _Unreachable(Unavailable):
    """No connection could be made."""


def fetch(url: str, md5: str, path: Path, description: str) -> None:
    """Complete the file at `path` from `url`, with a progress bar on standard error.

    What has arrived is kept after a failure, and the next call asks only for the rest.

    Raises:
        Unavailable: The network, the server or the checksum is at fault.
        OSError: The file cannot be written.
    """
    # What an earlier call left may be at fault, so that earns one fresh start.
    for _ in range(2 if _size(path) else 1):
        _keep_trying(url, path, description)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if digest.hexdigest() == md5:
            return
        path.unlink()
    host = urlsplit(url).hostname
    raise Unavailable(f"The file from {host} is damaged or has changed (wrong checksum).")


def _keep_trying(url: str, path: Path, description: str) -> None:
    pauses, furthest, has_connected = list(PAUSES), _size(path), False
    while True:
        try:
            _fetch_rest(url, path, description)
            return
        except (_Passing, _Unreachable) as error:
            has_connected = has_connected or isinstance(error, _Passing)
            if _size(path) > furthest:
                pauses, furthest = list(PAUSES), _size(path)
            # Someone who is offline should not be kept waiting.
            if not pauses or not has_connected:
                raise
            time.sleep(pauses.pop(0))


def _fetch_rest(url: str, path: Path, description: str) -> None:
    import requests

    host, start = urlsplit(url).hostname, _size(path)
    try:
        response = _open(url, start)
    except (OSError, ValueError) as error:  # a malformed redirect or proxy is a ValueError
        fault = _Passing if _had_connected(error) else _Unreachable
        raise fault(_why_unreachable(error, host)) from error
    with response:
        status = response.status_code
        if start and status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            raise _Passing(f"The server at {host} is having trouble (HTTP {status}).")
        if not response.ok:
            trouble = "no longer has the file" if status in (404, 410) else "refused the download"
            raise Unavailable(f"The server at {host} {trouble} (HTTP {status}).")
        if "html" in response.headers.get("Content-Type", ""):
            raise Unavailable(f"A web page came from {host} in place of the archive.")
        try:
            _copy(response, path, start if status == HTTPStatus.PARTIAL_CONTENT else 0, description)
        except requests.RequestException as error:
            raise _Passing(f"The download from {host} stopped part of the way.") from error


def _open(url: str, start: int) -> "Response":
    """Ask in a thread, because no socket timeout covers looking up the host's name."""
    import requests

    answer: Future[Response] = Future()
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    limits = (CONNECT_SECONDS, SILENCE_SECONDS)

    def ask() -> None:
        try:
            answer.set_result(requests.get(url, headers=headers, stream=True, timeout=limits))
        except (OSError, ValueError) as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(timeout=sum(limits) + CONNECT_SECONDS)  # leaves time for a redirect


def _had_connected(error: BaseException) -> bool:
    from requests.exceptions import ReadTimeout

    return any(isinstance(each, ReadTimeout | ConnectionResetError) for each in _causes(error))


def _causes(error: BaseException | None) -> list[BaseException]:
    return [error, *_causes(error.__cause__ or error.__context__)] if error else []


def _why_unreachable(error: BaseException, host: str | None) -> str:
    from requests.exceptions import ProxyError

    for cause in _causes(error):
        match cause:
            case ProxyError():
                return f"The proxy could not connect to {host}."
            case socket.gaierror():
                return f"The server at {host} could not be found; this computer may be offline."
            case TimeoutError():
                return f"The server at {host} did not answer."
            case ConnectionRefusedError():
                return f"The server at {host} refused the connection."
            case ssl.SSLError():
                return f"A secure connection to {host} could not be made."
    return f"The server at {host} could not be reached."


def _copy(response: "Response", path: Path, start: int, description: str) -> None:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    length = response.headers.get("Content-Length", "")
    total = start + int(length) if length.isdecimal() else None
    columns = *Progress.get_default_columns(), DownloadColumn()
    with (
        Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress,
        path.open("ab" if start else "wb") as file,
    ):
        task = progress.add_task(description, total=total, completed=start)
        for chunk in response.iter_content(_CHUNK_BYTES):
            file.write(chunk)
            progress.advance(task, len(chunk))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
