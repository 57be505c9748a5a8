"""What holds while a network runs: full precision, and no hiding of a lack of memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from explorer.errors import Interrupted
from explorer.models.loading.own_code import printing_to_stderr
from explorer.option_names import option

_BACKENDS: Any = torch.backends
_PRECISIONS = (
    *(_BACKENDS.cuda.matmul, _BACKENDS.cudnn.conv),
    *(_BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv),
)
# The settings are the whole process's. Hooks too belong to a network, and not to a thread.
_RUNNING = threading.RLock()


@contextmanager
def running(device: torch.device) -> Iterator[None]:
    """Let one network run at a time, in IEEE float32 whatever others have set, with its printing
    sent to stderr."""
    with _RUNNING, torch.autocast(device.type, enabled=False), attempt(), printing_to_stderr():
        before = [each.fp32_precision for each in _PRECISIONS]
        try:
            for each in _PRECISIONS:
                each.fp32_precision = "ieee"
            yield
        finally:
            for each, precision in zip(_PRECISIONS, before, strict=True):
                each.fp32_precision = precision


@contextmanager
def attempt(*failures: type[Exception]) -> Iterator[None]:
    """Suppress these failures, but never a lack of memory, which says nothing of the network and
    stops all work."""
    try:
        yield
    except Exception as error:
        is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if is_memory or any(text in str(error) for text in ("out of memory", "allocate memory")):
            raise Interrupted(
                "Memory ran out while the model was running; free some, or choose another "
                f"{option('--device')}."
            ) from error
        if isinstance(error, Interrupted) or not isinstance(error, failures):
            raise
