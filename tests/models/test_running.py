"""What other code, or a small machine, may do to a network's run."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from explorer.errors import UserError
from explorer.models.inspection.dissection import dissect
from explorer.models.preprocessing import BUILT_IN
from explorer.models.running import devices
from explorer.models.running.embedder import Embedder

PIXELS = np.random.default_rng(0).integers(256, size=(2, 224, 224, 3), dtype=np.uint8)


def network():
    pooling = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(nn.Conv2d(3, 8, 32, 32), nn.ReLU(), *pooling, nn.Linear(8, 3))


def test_a_run_is_in_ieee_float32_and_leaves_the_users_settings(request):
    matmul, module, seen = torch.backends.cuda.matmul, network(), set()
    request.addfinalizer(partial(setattr, matmul, "fp32_precision", matmul.fp32_precision))
    matmul.fp32_precision = "tf32"
    module[0].register_forward_hook(
        lambda _, given, out: seen.add((matmul.fp32_precision, out.dtype))
    )
    with torch.autocast("cpu"):
        Embedder(dissect(module, BUILT_IN, PIXELS).classifier).embed(PIXELS)
    assert (seen, matmul.fp32_precision) == ({("ieee", torch.float32)}, "tf32")


@pytest.mark.parametrize("failing_run", [1, 2, 3])
def test_a_lack_of_memory_is_never_taken_for_a_trait_of_the_network(failing_run):
    module, runs = network(), []

    def fail(*call):
        runs.append(call)
        if len(runs) == failing_run:
            raise torch.OutOfMemoryError

    module[1].register_forward_hook(fail)
    with pytest.raises(UserError, match="Memory ran out"):
        dissect(module, BUILT_IN, PIXELS)


def test_a_gpu_that_cannot_run_a_kernel_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    with pytest.warns(UserWarning, match="runs on the CPU"):
        assert devices._automatic_device.__wrapped__().type == "cpu"


def test_importing_the_package_turns_telemetry_off_before_any_library_loads():
    script = """
import os, sys, explorer
assert "onnxruntime" not in sys.modules
from huggingface_hub import constants
print(os.environ["ORT_DISABLE_TELEMETRY"], constants.HF_HUB_DISABLE_TELEMETRY)
"""
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    ran = subprocess.run([sys.executable, "-c", script], env=clean, capture_output=True, text=True)
    assert ran.stdout == "1 True\n", ran.stderr
