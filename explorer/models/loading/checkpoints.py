"""Finding a network's weights in a file that a training script saved. No code is unpickled."""

import argparse
import datetime
import decimal
import pathlib
import re
import types
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from explorer.errors import UserError
from explorer.models.loading.class_names import in_output_order
from explorer.models.loading.other_formats import refuse_other_format
from explorer.models.loading.own_code import NeedsCode
from explorer.option_names import option

_REMEDY = "save the model's state_dict() with torch.save, or as safetensors"
_MAX_DEPTH = 4
_NAME_KEYS = ("class_to_idx", "idx_to_class", "label2id", "id2label", "class_names", "classes")
_EMA = re.compile(r"(^|[._])ema([._]|$)", re.IGNORECASE)
_USUAL_PLACES = ("state_dict", "model_state_dict", "model")
# Whole words, or their starts where that is safe.
_RECORD = re.compile(
    r"(?<![a-z])(loss|criteri|metric|optim|sched|scaler|callback|histor|accura|confus|epoch|aux"
    r"|class_?weight|pos_weight|n_averaged|hyper_param|hparam|random|best"
    r"|(acc|auc|auroc|f|b?ce|nll|focal|opt|amp|rng|loops|steps?|iter|lr|args|config|cfg)(?![a-z]))",
    re.IGNORECASE,
)
_CAUSES = {
    r"lora_|\.base_layer\.|adapter": "is of a LoRA or other PEFT adapter, which has to be merged",
    r"_(orig|mask)$": "comes from pruning or a spectral norm",
    r"weight_[gv]$|parametrizations": "comes from a weight norm or another parametrisation",
    r"_packed_params|zero_point$": "comes from quantisation",
}
_SETTINGS = ("args", "config", "cfg", "hparams", "hyper_parameters", "opt", "opts", "params")
# Arguments that change the forward pass and leave no trace in the weights' names or shapes.
_HARMLESS_VALUES: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(
        ("gp", "global_pool", "pool", "pooling", "pool_type"), ("avg", "token", "mean")
    ),
    **dict.fromkeys(("temperature", "logit_scale"), (1,)),
    **dict.fromkeys(("act_layer", "activation", "model_kwargs", "model_args"), ()),
    "output_stride": (32,),
    "bn_eps": (1e-5,),
    "replace_stride_with_dilation": ([False] * 3, (False,) * 3),
}
_PIXEL_SETTINGS = ("mean", "std", "img_size", "image_size", "input_size", "crop_pct")


@dataclass(frozen=True, kw_only=True)
class Weights:
    """One network's `state`, the tensors saved `beside` it, and a `note` on why it was chosen."""

    state: dict[str, Tensor]
    beside: dict[str, Tensor]
    note: str = ""


class Checkpoint:
    """A file that a training script saved, read without running any code in it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._content = _read(path)
        self._dicts = dict(_tensor_dicts(self._content, ""))
        if not self._dicts:
            raise UserError(f"{path} is not a state dict; {_REMEDY}.")
        if argument := unfollowed_argument(self._content):
            raise NeedsCode(f"{path.name} records {argument}, which its weights do not show")

    @property
    def class_names(self) -> list[str]:
        """Return the class names that the file records, in the order of the outputs."""
        saved = self._content if isinstance(self._content, Mapping) else {}
        for key in _NAME_KEYS:
            if isinstance(saved.get(key), Mapping | list | tuple):
                return in_output_order(saved[key], f"{key} in {self._path}")
        return []

    @property
    def recorded_pixels(self) -> dict[str, Any]:
        """Return the arguments that the file records about the network's input."""
        return recorded_pixels(self._content)

    def weights_for(self, expected: Collection[str], key: str = "") -> Weights:
        """Return the tensors under whichever prefix has these names.

        With several, `key` says which.
        """
        votes = Counter(
            (place, name[: dot.end()])
            for place, tensors in self._dicts.items()
            for name in tensors
            for dot in re.finditer(r"^|\.", name)
            if name[dot.end() :] in expected
        )
        if not votes:
            return Weights(state=next(iter(self._dicts.values())), beside={})
        most = max(votes.values())
        # A block's few names, such as conv1.weight, are found under every numbered layer.
        if most < len(expected) / 2 and not key:
            return Weights(state=max(self._dicts.values(), key=len), beside={})
        sets = {"".join(where).strip("."): where for where, n in votes.items() if n >= 0.9 * most}
        chosen, note = self._choose(list(sets), key)
        place, prefix = sets[chosen]
        tensors = self._dicts[place]
        taken = tuple(start for other, start in sets.values() if other == place)
        # A key that reaches into the dict says that the rest of it is not part of the model.
        is_alone = bool(key and prefix) and f"{key}." not in place
        rivals = tuple(start for start in taken if len(start) > len(prefix))
        beside = {n: t for n, t in tensors.items() if not is_alone and not n.startswith(taken)}
        if not key:
            networks = {other for other, _ in sets.values()}
            beside |= {
                other + name: tensor
                for other, each in self._dicts.items()
                for name, tensor in each.items()
                if other not in networks
                and tensor.is_floating_point()
                and not is_record(other + name)
            }
        return Weights(
            state={
                name.removeprefix(prefix): tensor
                for name, tensor in tensors.items()
                if name.startswith(prefix) and not name.startswith(rivals)
            },
            beside=beside,
            note=note,
        )

    def _choose(self, names: list[str], key: str) -> tuple[str, str]:
        listed = ", ".join(name or "(the top level)" for name in names)
        if key:
            first = [name for name in names if f"{name}.".startswith(f"{key}.")]
            found = [key] if key in names else first or [n for n in names if f".{key}." in f".{n}."]
            if len(found) != 1:
                raise UserError(
                    f"{option('--weights-key')} {key} does not pick one set of weights in "
                    f"{self._path}; it has {listed}."
                )
            return found[0], ""
        if len(names) == 1:
            return names[0], ""
        averaged = [name for name in names if _EMA.search(name)]
        usual = [name for name in names if name.partition(".")[0] in _USUAL_PLACES]
        if len(averaged) == 1:
            other = next(name for name in names if name not in averaged)
            note = f"The EMA weights under {averaged[0]} are used, as timm does"
            if other:
                note += f"; {option('--weights-key')} {other} gives the others"
            return averaged[0], f"{note}."
        if len(usual) == 1 and not averaged:
            return usual[0], f"Of the weights under {listed}, those under {usual[0]} are used."
        raise UserError(
            f"{self._path} holds several sets of weights ({listed}); choose with "
            f"{option('--weights-key')}."
        )


def _read(path: Path) -> Any:
    refuse_other_format(path, has_architecture=True)
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_harmless_objects()):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # each format has errors of its own
        refused = ", ".join(_refused_objects(path)[:3])
        if refused:
            cause = f"{path} holds Python objects ({refused}), which are never loaded"
            raise NeedsCode(cause) from error
        raise UserError(
            f"{path} is damaged, or holds Python objects, which are never loaded; {_REMEDY}."
        ) from error


def _refused_objects(path: Path) -> list[str]:
    """Read from the pickle's instructions, without following them."""
    with suppress(Exception), torch.serialization.safe_globals(_harmless_objects()):
        return sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    return []


class _Ignored:
    """Stands in for a record of a training run, which is read as nothing."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _plain_dict(*factory: Any) -> dict[Any, Any]:
    return {}


def _harmless_objects() -> list[Any]:
    """The plain data that training scripts save beside their weights."""
    kept = [argparse.Namespace, types.SimpleNamespace, dict, list, tuple, int, float]
    dates = (datetime.datetime, datetime.date, datetime.timedelta, datetime.timezone)
    paths = ("Path", "PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath")
    ignored = [
        *(f"{each.__module__}.{each.__name__}" for each in (*dates, decimal.Decimal, range, slice)),
        *(f"{module}.{name}" for module in (pathlib.__name__, "pathlib._local") for name in paths),
        *(
            f"numpy.{core}.multiarray.{name}"
            for core in ("core", "_core")
            for name in ("scalar", "_reconstruct")
        ),
        *(f"numpy.{each.__name__}" for each in (np.dtype, np.ndarray)),
        "builtins.frozenset",
        "torch.torch_version.TorchVersion",
    ]
    mappings = [
        f"{package}.AttributeDict"
        for package in (
            "lightning.fabric.utilities.data",
            "lightning_fabric.utilities.data",
            "pytorch_lightning.utilities.parsing",
        )
    ]
    stand_ins = [*((_Ignored, n) for n in ignored), *((OrderedDict, n) for n in mappings)]
    return [*kept, *stand_ins, (_plain_dict, "collections.defaultdict")]


def _tensor_dicts(
    content: Any, place: str, depth: int = 0
) -> Iterator[tuple[str, dict[str, Tensor]]]:
    """Every dict that holds tensors, with the keys that lead to it, each followed by a dot."""
    if depth > _MAX_DEPTH or not isinstance(content, Mapping | list | tuple):
        return
    items = content.items() if isinstance(content, Mapping) else list(enumerate(content[:8]))
    # torch.compile puts its own name before whichever module it wraps.
    tensors = {str(k).replace("_orig_mod.", ""): v for k, v in items if isinstance(v, Tensor)}
    if tensors:
        yield place, tensors
    for key, value in items:
        yield from _tensor_dicts(value, f"{place}{key}.", depth + 1)


def is_record(name: str) -> bool:
    """Return whether a tensor of this name is a loss's, a metric's or an optimiser's."""
    return bool(_RECORD.search(name))


def special_cause(names: list[str]) -> str:
    """Return what made one of these tensors, as the start of a sentence, or "" if that is
    unknown."""
    for pattern, cause in _CAUSES.items():
        if name := next((name for name in names if re.search(pattern, name)), None):
            return f"{name} {cause}"
    return ""


def unfollowed_argument(content: Any) -> str:
    """Return a recorded argument that building the plain architecture would ignore, or ""."""
    for name, value in _arguments(content):
        if name in _HARMLESS_VALUES and _is_set(value) and value not in _HARMLESS_VALUES[name]:
            return f"{name}={value!r}" + (", a kind of pooling" if name == "gp" else "")
    return ""


def recorded_pixels(content: Any) -> dict[str, Any]:
    """Return the recorded arguments that describe the network's input."""
    return {n: v for n, v in _arguments(content) if n in _PIXEL_SETTINGS and _is_set(v)}


def _is_set(value: Any) -> bool:
    return isinstance(value, str | int | float | list | tuple | Mapping) and bool(value)


def _arguments(content: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    items = content if isinstance(content, Mapping) else getattr(content, "__dict__", {})
    for name, value in items.items():
        yield str(name).lower(), value
        if depth < 3 and (depth or str(name).lower() in _SETTINGS) and not _is_trainers(str(name)):
            yield from _arguments(value, depth + 1)


def _is_trainers(name: str) -> bool:
    return bool(re.search("loss|criteri|optim|sched|distill", name, re.IGNORECASE))
