"""Fetching pretrained weights from the Hugging Face Hub."""

import errno
import hashlib
import os
import time
from functools import cache
from pathlib import Path

from explorer.errors import Interrupted, Unavailable, UserError
from explorer.models.training.recipe import RESNET50

# The shipped layers were trained on top of exactly these files.
PINNED_SHA256 = {RESNET50: "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"}

_BUSY, _PAUSES = (429, 500, 502, 503, 504), (1, 4, 15)
_SIGN_IN = "sign in with `hf auth login`"


class NotPublished(Unavailable):
    """The error for a model or file that does not exist, as the hub itself has said."""


def pretrained_file(repository: str, *names: str) -> str:
    """Return the path of the first of these files that a model has. No file is downloaded twice."""
    import huggingface_hub as hub

    for name in names:
        if isinstance(cached := hub.try_to_load_from_cache(repository, name), str):
            return cached
    for name in names:
        try:
            _await_hub(hub.hf_hub_url(repository, name))
            return hub.hf_hub_download(repository, name)
        except Exception as error:  # the hub's client raises its own, httpx's and the system's
            if _status(error) != 404:
                cause = download_failure(error, hub.constants.HF_HUB_CACHE)
                # A busy hub is no reason to settle for another model.
                raise (Interrupted if _status(error) in _BUSY else Unavailable)(
                    f"The weights of {repository} could not be downloaded from huggingface.co: "
                    f"{cause}."
                ) from error
    raise NotPublished(
        f"The weights of {repository} could not be downloaded from huggingface.co: it has no such "
        f"model, or no {names[0]} in it (404); check the name."
    )


def _await_hub(address: str) -> None:
    """Ask again while the hub is busy. Offline this fails at once, where a download would not."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    for pause in (*_PAUSES, None):
        try:
            hub.get_hf_file_metadata(address, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
            return
        except HfHubHTTPError as error:
            if pause is None or _status(error) not in _BUSY:
                raise
            time.sleep(pause)


def download_failure(error: BaseException, folder: str) -> str:
    """Return the cause and the remedy of a failed download into `folder`, as the end of a
    sentence."""
    from huggingface_hub.errors import GatedRepoError, OfflineModeIsEnabled

    for cause in _causes(error):
        number, status = getattr(cause, "errno", None), _status(cause)
        if isinstance(cause, OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set and they are not in the cache; unset it and try again"
        if isinstance(cause, GatedRepoError):
            return f"the model is gated; accept its terms on its page, and {_SIGN_IN}"
        if number in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(cause):
            return f"the disk of {folder} is full; free some space and try again"
        if number in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            return f"{folder} cannot be written to ({os.strerror(number)}); make it writable"
        if status in (401, 403):
            return f"access was refused ({status}); check the name, or if it is private, {_SIGN_IN}"
        if status:
            return f"the server answered with error {status}; try again later"
        if "CERTIFICATE_VERIFY_FAILED" in str(cause):
            return "its certificate is not trusted; behind a proxy, set SSL_CERT_FILE"
    reason = str(error).partition("\n")[0] or type(error).__name__
    kinds = " ".join(type(cause).__name__ for cause in _causes(error))
    if any(word in kinds for word in ("Connect", "Timeout", "URLError", "Protocol", "Proxy")):
        return f"it could not be reached ({reason}); connect to the internet and try again"
    return f"{reason.rstrip('.')}; try again"


def fetch_base(base: str) -> str:
    """Return the path of a timm model's weights, which are downloaded if need be, but not read."""
    return pretrained_file(f"timm/{base}", "model.safetensors")


def base_weights(base: str) -> str:
    """Return the path of a timm model's weights, checked against their hash if it is pinned."""
    path = Path(fetch_base(base))
    if base in PINNED_SHA256 and _sha256(path, path.stat().st_mtime_ns) != PINNED_SHA256[base]:
        raise UserError(
            f"{path.resolve()} does not hold the weights of {base} that the shipped model was "
            "trained on; delete it to download it again. If this persists, the published weights "
            "have changed, and SURF Explorer needs an upgrade."
        )
    return str(path)


@cache
def _sha256(path: Path, written: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _causes(error: BaseException | None) -> list[BaseException]:
    return [error, *_causes(error.__cause__)] if error else []


def _status(error: BaseException) -> int | None:
    """The HTTP status of the hub's errors, and of urllib's."""
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None) or getattr(error, "status", None)
