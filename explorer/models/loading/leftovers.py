"""Telling a training run's records from things in a file that could change the network's output."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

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
