"""Running a network on ONNX Runtime, which on a CPU takes about two thirds of PyTorch's time."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from explorer.models.running.precision import attempt

Step: TypeAlias = Callable[[Tensor], Sequence[Tensor]]
_BATCH_SIZE = 4
# Of an output's largest value.
_TOLERANCE = 2e-4
# One ONNX file holds 2 GB, and exporting makes copies.
_MOST_PARAMETERS = 200_000_000


class _Exported(nn.Module):
    def __init__(self, network: nn.Module, step: Step) -> None:
        super().__init__()
        self.network, self._step = network, step

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._step(inputs))


def onnx_engine(network: nn.Module, step: Step, example: Tensor) -> Step | None:
    """Return `step`, which runs `network`, on ONNX Runtime, for batches of up to four images like
    the `example`.

    That takes about two thirds of PyTorch's time on a CPU.

    None if it cannot be exported, or gives other numbers on the example, which it was not traced
    on.
    """
    import onnxruntime

    # The package's own switch comes too late where the user's program imported it first.
    onnxruntime.disable_telemetry_events()
    if sum(parameter.numel() for parameter in network.parameters()) > _MOST_PARAMETERS:
        return None
    with attempt(Exception), warnings.catch_warnings(action="ignore"):
        with torch.inference_mode(False), torch.no_grad():
            blank = torch.zeros(_BATCH_SIZE, *example.shape[1:])
            exported = _Exported(network, step).eval()
            file: Any = io.BytesIO()
            torch.onnx.export(exported, (blank,), file, input_names=["x"], dynamo=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
        # Idle threads must not spin on the cores that decode the photos.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])

        def run(inputs: Tensor) -> list[Tensor]:
            full = inputs[torch.arange(_BATCH_SIZE) % len(inputs)].contiguous().numpy()
            return [
                torch.from_numpy(part[: len(inputs)]) for part in session.run(None, {"x": full})
            ]

        pairs = zip(run(example), step(example), strict=True)
        if all((ours - own).abs().max() <= _TOLERANCE * own.abs().max() for ours, own in pairs):
            return run
    return None
