"""The files of saev, ViT-Prisma and Overcomplete, in the keys that an import reads."""

import io
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.given import as_array
from explorer.concepts.projections import Greedy, JumpRelu, LayerNormed, TopK
from explorer.data.labels.spelling import some
from explorer.errors import UserError
from explorer.option_names import option

_USUAL = ("W_enc", "b_enc", "W_dec", "b_dec")
_THRESHOLDS = ("activation.threshold", "threshold")
_BLOCK = "encoder.final_block."
_BATCH_NORM_EPSILON = 1e-5
_CONFIGS = ("config.json", "cfg.json")


def read_published(
    state: Arrays, settings: Mapping[str, Any], path: Path, active: int | None
) -> dict[str, Arrays]:
    """Each way in which the file may be meant, by a few words on it."""
    if "dictionary._weights" in state:
        return {"": _overcomplete(state, active, path)}
    if not set(_USUAL) <= state.keys():
        raise UserError(
            f"{path.name} holds {some(state) or 'no arrays'}; an SAE of saev or ViT-Prisma "
            f"has {', '.join(_USUAL)}, and one of Overcomplete has dictionary._weights."
        )
    _refuse_others(state.keys() - {*_USUAL, *_THRESHOLDS, "k", "top_k"}, path)
    decoder, bias = state["W_dec"], state["b_dec"]
    encoder = (
        state["W_enc"]
        if state["W_enc"].shape == decoder.shape != decoder.T.shape
        else state["W_enc"].T
    )
    if encoder.shape != decoder.shape or bias.shape != decoder.shape[1:]:
        raise UserError(f"The shapes of W_enc, W_dec and b_dec in {path.name} do not agree.")
    plain = {"concept_vectors": decoder, "encoder": encoder, "encoder_bias": state["b_enc"]}
    plain |= _activation(state, settings, active, path)
    centred = plain | {"encoder_bias": state["b_enc"] - encoder @ bias}

    if (norm := str(settings.get("normalize_activations") or "none").lower()) == "layer_norm":
        vectors = np.vstack([decoder, bias, np.ones_like(bias)])
        return {
            "": centred | {"concept_vectors": vectors, "projection": np.array(LayerNormed.name)}
        }
    if norm != "none":
        raise UserError(
            f"{path.name} normalises its input by {norm}, which is not read here; save an "
            ".npz file with input_mean and input_scale."
        )
    readings = {
        "with b_dec taken off its input": centred | {"decoder_bias": bias},
        "with b_dec only added back": plain | {"decoder_bias": bias},
    }
    # saev stopped taking it off without changing its files' schema.
    return {"": next(iter(readings.values()))} if "activation_fn_str" in settings else readings


def state_and_settings(data: bytes, path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Its arrays, and the settings in its first line or beside it. No code is unpickled."""
    import torch
    from safetensors.torch import load

    settings: dict[str, Any] = {}
    try:
        if path.suffix.lower() != ".safetensors" and data.startswith(b"{"):
            line, _, data = data.partition(b"\n")
            settings = (header := json.loads(line)) | header.get("cfg", {})
        elif path.is_absolute() and (
            beside := [p for n in _CONFIGS if (p := path.with_name(n)).is_file()]
        ):
            settings = json.loads(beside[0].read_text("utf-8"))
        if path.suffix.lower() == ".safetensors":
            state: Any = load(data)
        else:
            state = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        state = state.get("state_dict", state)
        arrays = {
            key: as_array(value, key) for key, value in state.items() if torch.is_tensor(value)
        }
    except Exception as error:  # each format has errors of its own
        raise UserError(
            f"{path.name} or its settings are damaged, or it holds Python objects, which are "
            "never loaded; save the SAE's state_dict() alone, with its settings in "
            "config.json."
        ) from error
    return arrays, settings


def _activation(
    state: Arrays, settings: Mapping[str, Any], active: int | None, path: Path
) -> Arrays:
    given = settings.get("activation")
    nested = given | given.get("params", {}) if isinstance(given, dict) else {}
    known = {**state, **settings, **(settings.get("activation_fn_kwargs") or {}), **nested}
    kind = str(known.get("activation_fn_str") or known.get("key") or known.get("cls") or "relu")
    kind = re.sub(r"[\W_]|sparseautoencoderconfig", "", kind.lower()) or "relu"
    if kind not in ("relu", "topk", "batchtopk", "jumprelu"):
        raise UserError(f"{path.name} has the activation {kind}, which is not read here.")
    threshold = next((state[key] for key in _THRESHOLDS if key in state), None)
    if threshold is None and ("topk" in kind or not settings):
        active = active or known.get("top_k") or known.get("k")
    return _topk_or_jump(active, threshold, len(state["b_enc"]))


def _topk_or_jump(active: Any, threshold: Array | None, size: int) -> Arrays:
    if active:
        return {"projection": np.array(TopK.name), "active": np.array(active)}
    floor = np.broadcast_to(0.0 if threshold is None else threshold.clip(min=0), size)
    return {"projection": np.array(JumpRelu.name), "threshold": floor}


def _overcomplete(state: Arrays, active: int | None, path: Path) -> Arrays:
    units = unit_rows(state["dictionary._weights"])
    linear = [f"{_BLOCK}0.weight", f"{_BLOCK}0.bias"]
    norm = [
        f"{_BLOCK}1.{name}"
        for name in ("running_mean", "running_var", "weight", "bias", "num_batches_tracked")
    ]
    norm = norm if norm[0] in state else []
    _refuse_others(
        state.keys()
        - {"dictionary._weights", "dictionary.multiplier", "thresholds", *linear, *norm},
        path,
    )
    vectors = units * np.exp(state.get("dictionary.multiplier", 0))
    if linear[0] not in state:
        if not active:
            raise UserError(
                f"{path.name} is an MP-SAE, whose file does not hold its K; give "
                f"{option('--active')}."
            )
        return {
            "concept_vectors": vectors,
            "projection": np.array(Greedy.name),
            "active": np.array(active),
        }
    encoder, bias = (state[key] for key in linear)
    if norm:
        mean, variance, gain, shift, _ = (state[key] for key in norm)
        gain = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        encoder, bias = encoder * gain[:, None], (bias - mean) * gain + shift
    threshold = np.exp(state["thresholds"]) if "thresholds" in state else None
    arrays = {"concept_vectors": vectors, "encoder": encoder, "encoder_bias": bias}
    return arrays | _topk_or_jump(active, threshold, len(bias))


def _refuse_others(keys: Collection[str], path: Path) -> None:
    if keys:
        raise UserError(
            f"{path.name} also holds {some(sorted(keys))}, which could change its codes; only "
            "a linear encoder with ReLU, Top-K or JumpReLU is read."
        )
