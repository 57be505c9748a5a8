"""Scripts that a person might write without this project. yardsticks.py runs and times them."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

_BATCH = 16


def export(graph: str, name: str, height: str, width: str) -> None:
    import timm
    import torch
    from transformers import AutoModel

    if "/" in name:
        network = AutoModel.from_pretrained(name, attn_implementation="eager")
    else:
        network = timm.create_model(name, pretrained=True)
    example, partial = torch.zeros(1, 3, int(height), int(width)), Path(f"{graph}.partial")
    torch.onnx.export(network.eval(), (example,), str(partial), dynamo=False)
    partial.rename(graph)


def runtime(graph: str, *photos: str) -> None:
    """Print the seconds that each photo takes, from its file to the network's output."""
    import onnxruntime

    session, seconds = onnxruntime.InferenceSession(graph), []
    (wanted,) = session.get_inputs()
    for photo in photos:
        start = time.perf_counter()
        resized = Image.open(photo).resize(wanted.shape[:1:-1], Image.Resampling.BICUBIC)
        pixels = (np.asarray(resized, np.float32) / 255 - 0.45) / 0.225
        session.run(None, {wanted.name: pixels.transpose(2, 0, 1)[None]})
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


def classify(photo: str) -> None:
    import timm
    import torch

    network = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.inference_mode():
        print(int(network(transform(Image.open(photo))[None]).argmax()))


def loop(*photos: str) -> None:
    """Print the seconds for all the photos: with importing and loading, and then without."""
    start, seconds = time.perf_counter(), []
    import torch
    from transformers import AutoImageProcessor, AutoModel

    processor = AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    for _ in range(2):
        for first in range(0, len(photos), _BATCH):
            batch = [Image.open(photo) for photo in photos[first : first + _BATCH]]
            with torch.inference_mode():
                network(**processor(batch, return_tensors="pt"))
        seconds.append(time.perf_counter() - start)
        start = time.perf_counter()
    print(json.dumps(seconds))


if __name__ == "__main__":
    scripts: dict[str, Callable[..., None]]
    scripts = {"export": export, "runtime": runtime, "timm": classify, "transformers": loop}
    scripts[sys.argv[1]](*sys.argv[2:])
