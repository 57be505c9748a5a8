"""Fetching one archive over HTTP, or saying in a plain sentence why it cannot be had."""

from pathlib import Path
from urllib.parse import urlsplit

from explorer.errors import Unavailable

SILENCE_SECONDS = 30.0
RETRIES = 3


def fetch(url: str, md5: str, path: Path) -> None:
    """Put the file from `url` at `path`, with a progress bar on standard error.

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
