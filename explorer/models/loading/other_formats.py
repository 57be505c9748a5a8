"""Recognising a model file that is not plain PyTorch weights, and saying what to do with it."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

from explorer.errors import UserError
from explorer.models.loading.own_code import NeedsCode
from explorer.option_names import option

# What `mine.py` holds for each framework. The manual has the same, and the tests run them.
RECIPES = {
    "Ultralytics": """
from ultralytics import YOLO

def load():
    yolo = YOLO("best.pt")
    return yolo.model.float(), yolo.model.transforms, yolo.names
""",
    "Lightning": """
from train import MyModule, eval_transform  # your own

def load():
    model = MyModule.load_from_checkpoint("last.ckpt", map_location="cpu")
    return model, eval_transform, ["heron", "egret"]  # in the order of the outputs
""",
    "Keras 3": """
import os
os.environ["KERAS_BACKEND"] = "torch"
import keras, numpy, torch

class Classifier(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        dense = [x for x in model.layers if isinstance(x, keras.layers.Dense)][-1]
        grid = [x for x in model.layers[1:] if len(x.input.shape) == 4][-1].input
        self.body = keras.Model(model.inputs[0], grid)
        self.neck = keras.Model(grid, dense.input)
        self.head = torch.nn.Linear(*dense.kernel.shape, bias=dense.use_bias)
        for ours, theirs in zip(self.head.parameters(), dense.weights):
            ours.data = theirs.value.data.t().contiguous()

    def forward(self, images):
        return self.head(self.neck(self.body(images.permute(0, 2, 3, 1))))

def load():
    model = keras.saving.load_model("model.keras", compile=False)

    def transform(photo):  # as in training; this is image_dataset_from_directory's
        levels = numpy.asarray(photo, "float32")
        return keras.ops.image.resize(levels, model.input_shape[1:3]).permute(2, 0, 1)

    return Classifier(model), transform, ["heron", "egret"]  # in the order of the outputs
""",
}
_EXAMPLE_FILE = re.compile(r'"(best\.pt|last\.ckpt|model\.keras)"')
_KERAS, _ARCHIVE = "a Keras model", "an archive"
_BY_SUFFIX = {
    ".onnx .ort": "an ONNX model",
    ".keras .h5 .hdf5": _KERAS,
    ".pb": "a TensorFlow model",
    ".tflite": "a TensorFlow Lite model",
    ".engine .plan .trt": "a TensorRT engine",
    ".mlmodel .mlpackage": "a Core ML model",
    ".xml": "an OpenVINO model",
    ".msgpack .flax": "a Flax model",
    ".pdparams .pdmodel": "a PaddlePaddle model",
    ".caffemodel": "a Caffe model",
    ".gguf": "a GGUF model",
    ".pt2 .pte": "an exported program",
    ".joblib": "a joblib file",
    ".npy .npz": "a NumPy file",
}
_BY_START = {
    rb"\x89HDF\r\n": _KERAS,
    rb"\x08[\x03-\x1f]\x12.[A-Za-z]": "an ONNX model",
    rb"....TFL3": "a TensorFlow Lite model",
    rb"GGUF": "a GGUF model",
}
_NOT_DOWNLOADED = {
    rb"version https://git-lfs": "is only a Git LFS pointer; run `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html)": "is a web page, and not a model; download the file itself",
    rb"\Z": "is empty; save or download it again",
}
_PICKLED_LAYER = re.compile(rb"torch\.nn\.modules\.(conv|linear|container)")
_BYTES_READ = 2**22


def refuse_other_format(path: Path, has_architecture: bool) -> None:
    """Refuse a file or folder that holds no PyTorch weights that can be loaded without code.

    Only its name, its first bytes and the text of its pickle are read. Nothing is unpickled.
    """
    if path.is_dir():
        if (path / "saved_model.pb").is_file():
            raise _not_pytorch(path, "a TensorFlow SavedModel")
        if path.suffix == ".mlpackage":
            raise _not_pytorch(path, "a Core ML model")
        return
    start, members, pickled = _peek(path)
    for pattern, problem in _NOT_DOWNLOADED.items():
        if re.match(pattern, start):
            raise UserError(f"{path} {problem}.")
    if b"ultralytics.nn" in pickled:
        raise _needs_code_error(
            path, "is a whole Ultralytics model, which that package must load", "Ultralytics"
        )
    if _PICKLED_LAYER.search(pickled):
        raise NeedsCode(f"{path.name} holds a whole pickled model, and those are never loaded")
    if any(name.endswith("/constants.pkl") for name in members):
        raise NeedsCode(f"{path.name} is a TorchScript program, whose layers cannot be listened to")
    if b"pytorch-lightning_version" in pickled and not has_architecture:
        other = (
            f"if it wraps a plain timm or torchvision network, name that with {option('--arch')}"
        )
        raise _needs_code_error(
            path, "is a Lightning checkpoint, which holds no code", "Lightning", other
        )
    kind = _kind(path, start, members)
    if kind == _KERAS:
        raise _needs_code_error(
            path, "is a Keras model, which Keras 3 can run on PyTorch", "Keras 3"
        )
    if kind == _ARCHIVE:
        raise UserError(f"{path} is an archive; unpack it, and give the model that it holds.")
    if kind:
        raise _not_pytorch(path, kind)


def _peek(path: Path) -> tuple[bytes, list[str], bytes]:
    """Return a file's first bytes, its members if it is a zip, and the start of its pickle."""
    try:
        with path.open("rb") as file:
            start = file.read(_BYTES_READ)
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    members: list[str] = []
    pickled = start if start[:1] == b"\x80" else b""
    if start.startswith(b"PK\x03\x04"):
        # A damaged zip is reported when it is loaded.
        with suppress(Exception), zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            with archive.open(next(n for n in members if n.endswith("/data.pkl"))) as member:
                pickled = member.read(_BYTES_READ)
    return start[:512], members, pickled


def _kind(path: Path, start: bytes, members: list[str]) -> str:
    """Return what a file is, such as "an ONNX model", or "" if it may be PyTorch weights."""
    suffix = path.suffix.lower()
    is_torchs = any(name.endswith("/data.pkl") for name in members) and suffix != ".pt2"
    if is_torchs or (suffix == ".safetensors" and start[8:9] == b"{"):
        return ""
    if "model.weights.h5" in members:
        return _KERAS
    by_start = (kind for pattern, kind in _BY_START.items() if re.match(pattern, start, re.DOTALL))
    by_suffix = (kind for suffixes, kind in _BY_SUFFIX.items() if suffix in suffixes.split())
    is_archive = members or start.startswith(b"\x1f\x8b")
    return next(by_start, "") or next(by_suffix, _ARCHIVE if is_archive else "")


def _needs_code_error(path: Path, cause: str, recipe: str, otherwise: str = "") -> NeedsCode:
    template = _EXAMPLE_FILE.sub(lambda _: repr(str(path)), RECIPES[recipe])
    return NeedsCode(f"{path.name} {cause}", otherwise, template)


def _not_pytorch(path: Path, kind: str) -> UserError:
    return UserError(
        f"{path.name} is {kind}, and only a PyTorch model's layers can be listened to; give the "
        "PyTorch model or checkpoint that it came from."
    )
