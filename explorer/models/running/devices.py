"""Where networks run, and in what precision."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from explorer.errors import Interrupted, UserError
from explorer.models.loading.own_code import printing_to_stderr
from explorer.option_names import option
from explorer.processors import DEVICE_VARIABLE

_BACKENDS: Any = torch.backends
_PRECISIONS = (
    *(_BACKENDS.cuda.matmul, _BACKENDS.cudnn.conv),
    *(_BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv),
)
# The settings are the whole process's. Hooks too belong to a network, and not to a thread.
_RUNNING = threading.RLock()


def choose_device(name: str) -> None:
    """Run networks on this device from now on, in this process and in those that it starts."""
    _working_device(name)
    os.environ[DEVICE_VARIABLE] = name


def best_device() -> torch.device:
    """Return the chosen device, or else an accelerator if there is one."""
    if name := os.environ.get(DEVICE_VARIABLE):
        return _working_device(name)
    return _automatic_device()


@cache
def _automatic_device() -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    try:
        return _working_device(accelerator.type if accelerator else "cpu")
    except UserError as error:
        reason = str(error.__cause__).partition("\n")[0]
        warnings.warn(f"The GPU cannot be used ({reason}), so this runs on the CPU.", stacklevel=1)
        return torch.device("cpu")


def _working_device(name: str) -> torch.device:
    try:
        device = torch.device(name.strip().lower())
        # A GPU that is too old for this build of torch fails only when a kernel is run.
        ones = torch.ones(1, 1, 2, 2, device=device)
        (torch.conv2d(ones, ones) @ ones[..., :1, :]).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        choices = (
            f"cpu or {accelerator.type}" if accelerator else "cpu, as no accelerator was found"
        )
        raise UserError(
            f"PyTorch cannot use the device {name!r} here; choose {choices}."
        ) from error
    return device


def reduced_precision(device: torch.device) -> torch.autocast:
    """Return a context of bfloat16 where the processor has it, for work that never reaches a scored
    embedding."""
    enabled = device.type == "cpu" and has_bfloat16()
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def has_bfloat16() -> bool:
    """Return whether the processor computes in bfloat16 itself."""
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Earlier versions of torch have only a private way to ask.
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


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
