"""Fetching one archive over HTTP, or saying in a plain sentence why it cannot be had."""

import hashlib
import socket
import ssl
import threading
from concurrent.futures import Future
from typing import IO, TYPE_CHECKING
from urllib.parse import urlsplit

from explorer.errors import Unavailable

if TYPE_CHECKING:
    from requests import Response

TIMEOUT_SECONDS = 5.0
_CHUNK_BYTES = 2**16


def fetch(url: str, md5: str, file: IO[bytes], description: str) -> None:
    """Write the archive at `url` to `file`, with a progress bar on standard error.

    Raises:
        Unavailable: The network, the server or the checksum is at fault.
        OSError: `file` cannot be written.
    """
    import requests

    host = urlsplit(url).hostname
    try:
        response = _open(url)
    except (OSError, ValueError) as error:  # a malformed redirect or proxy is a ValueError
        raise Unavailable(_why_unreachable(error, host)) from error
    with response:
        if not response.ok:
            trouble = "is having trouble" if response.status_code >= 500 else "refused the download"
            if response.status_code in (404, 410):
                trouble = "no longer has the file"
            raise Unavailable(f"The server at {host} {trouble} (HTTP {response.status_code}).")
        if "html" in response.headers.get("Content-Type", ""):
            raise Unavailable(f"A web page came from {host} in place of the archive.")
        try:
            received = _copy(response, file, description)
        except requests.RequestException as error:
            raise Unavailable(f"The download from {host} stopped part of the way.") from error
    if received != md5:
        raise Unavailable(f"The file from {host} is damaged or has changed (wrong checksum).")


def _open(url: str) -> "Response":
    """Ask in a thread, because no socket timeout covers looking up the host's name."""
    import requests

    answer: Future[Response] = Future()

    def ask() -> None:
        try:
            answer.set_result(requests.get(url, stream=True, timeout=TIMEOUT_SECONDS))
        except (OSError, ValueError) as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(timeout=2 * TIMEOUT_SECONDS)  # leaves time for a redirect


def _why_unreachable(error: BaseException, host: str | None) -> str:
    from requests.exceptions import ProxyError

    cause: BaseException | None = error
    while cause is not None:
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
        cause = cause.__cause__ or cause.__context__
    return f"The server at {host} could not be reached."


def _copy(response: "Response", file: IO[bytes], description: str) -> str:
    """Returns the MD5 of what was written."""
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    digest = hashlib.md5(usedforsecurity=False)
    length = response.headers.get("Content-Length", "")
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task(description, total=int(length) if length.isdecimal() else None)
        for chunk in response.iter_content(_CHUNK_BYTES):
            file.write(chunk)
            digest.update(chunk)
            progress.advance(task, len(chunk))
    return digest.hexdigest()
