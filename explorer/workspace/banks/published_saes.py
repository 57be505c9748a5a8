"""The files of saev, ViT-Prisma and Overcomplete: what each states, and what it leaves unsaid."""

import io
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import Tokens
from explorer.concepts.given import as_array
from explorer.data.labels.spelling import some
from explorer.errors import UserError

_USUAL = ("W_enc", "b_enc", "W_dec", "b_dec")
_THRESHOLDS = ("activation.threshold", "threshold")
_ENCODER = "encoder.final_block."
_BATCH_NORM_EPSILON = 1e-5
_CONFIGS = ("config.json", "cfg.json")
# Overcomplete rescales its concepts at each training step, so one step leaves them this near 1.
_LENGTH_TOLERANCE = 0.1


@dataclass(frozen=True, kw_only=True)
class PublishedSae:
    """An SAE of M latents and width D, as its file states it. None is what the file leaves unsaid.

    Attributes:
        decoder, encoder: (M, D) each. One that codes by matching pursuit has no encoder.
        encoder_bias, decoder_bias: (M,) and (D,).
        activation: "relu", "topk", "batchtopk" or "jumprelu".
        active, threshold: A Top-K's K, or else the one or (M,) values that a latent must exceed.
        signed: No ReLU follows its Top-K.
        subtract_bias: The decoder's bias is taken off the input.
        layer_norm: Each input is normalised by its own mean and deviation, which are put back.
        lacks_normalisation: Its inputs may have been (x - mean) / scale, which it does not hold.
        block: The transformer block whose output it reads, counted from 0.
        needs_layer: It can't be taken to read the head's input unless the user says so.
        tokens, usual_tokens: Those that it states, and those that its library usually reads.
        model: The name of the model that it was trained on.
        lacks_config: It has the keys of saev and ViT-Prisma, and the settings of neither.
    """

    decoder: Array
    encoder: Array | None = None
    encoder_bias: Array | None = None
    decoder_bias: Array
    activation: str | None = None
    active: int | None = None
    threshold: Array | None = None
    signed: bool = False
    subtract_bias: bool | None = None
    layer_norm: bool = False
    lacks_normalisation: bool = False
    block: int | None = None
    needs_layer: bool = False
    tokens: Tokens | None = None
    usual_tokens: Tokens = "all"
    model: str | None = None
    lacks_config: bool = False


class _Inert:
    """Stands in for a pickled class of settings. It takes their values, and runs nothing."""

    def __init__(self, *arguments: object) -> None:
        pass


def state_and_settings(data: bytes, path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Return a file's arrays, and the settings in it or beside it. No code is unpickled."""
    import torch
    from safetensors.torch import load

    settings: dict[str, Any] = {}
    try:
        if path.suffix.lower() == ".safetensors":
            content: Any = load(data)
        elif data.startswith(b"{"):
            line, _, data = data.partition(b"\n")
            settings = (header := json.loads(line)) | header.get("cfg", {})
            content = _unpickled(data)
        else:
            content = _unpickled(data)
        if (config := content.get("cfg")) is not None:
            settings = dict(config if isinstance(config, dict) else vars(config))
        state = content.get("state_dict", content)
        arrays = {key: as_array(each, key) for key, each in state.items() if torch.is_tensor(each)}
    except Exception as error:  # each format has errors of its own
        raise UserError(
            f"{path.name} is damaged, or holds Python objects, which are never loaded; save the "
            "SAE's state_dict() alone, with its settings in config.json."
        ) from error
    return arrays, settings or (_settings_beside(path) if "W_dec" in arrays else {})


def published_sae(state: Arrays, settings: Mapping[str, Any], name: str) -> PublishedSae:
    """Return what the file of this name states, or refuse an SAE that can't be scored here."""
    if "dictionary._weights" in state:
        return _overcomplete(state, name)
    if not set(_USUAL) <= state.keys():
        raise UserError(
            f"{name} holds {some(state) or 'no arrays'}; an SAE of saev or ViT-Prisma has "
            f"{', '.join(_USUAL)}, and one of Overcomplete has dictionary._weights."
        )
    if settings.get("is_transcoder"):
        raise UserError(f"{name} is a transcoder, which does not rebuild its input; give an SAE.")
    _refuse_others(state.keys() - {*_USUAL, *_THRESHOLDS, "k", "top_k"}, name)
    try:
        sae = _weights(state, name)
        if "schema" in settings or "d_vit" in settings:
            sae = _saev(sae, settings)
        elif "activation_fn_str" in settings or "hook_point_layer" in settings:
            sae = _prisma(sae, settings, name)
        else:
            sae = replace(sae, lacks_config=True)
    except (TypeError, ValueError, AttributeError) as error:
        raise UserError(f"The settings of {name} are damaged ({error}); fetch it again.") from error
    if sae.activation not in (None, "relu", "topk", "batchtopk", "jumprelu"):
        raise UserError(f"{name} has the activation {sae.activation}, which is not read here.")
    if sae.activation == "relu":
        return replace(sae, active=None, threshold=np.zeros(()))
    return replace(sae, threshold=None) if sae.activation == "topk" else sae


def _unpickled(data: bytes) -> Any:
    """Load tensors and plain values, with each class of settings replaced by an inert one."""
    import torch
    from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

    named = get_unsafe_globals_in_checkpoint(io.BytesIO(data)) if data.startswith(b"PK") else []
    configs = [name for name in named if name.startswith("vit_prisma.") or name.endswith("Config")]
    with safe_globals([(_Inert, name) for name in configs]):
        return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)


def _settings_beside(path: Path) -> dict[str, Any]:
    for config in map(path.with_name, _CONFIGS if path.is_absolute() else ()):
        if config.is_file():
            try:
                return dict(json.loads(config.read_bytes()))
            except (OSError, ValueError, TypeError) as error:
                raise UserError(f"Cannot read {config} ({error}); fetch it again.") from error
    return {}


def _weights(state: Arrays, name: str) -> PublishedSae:
    """Return what the four usual keys state, with any K or threshold that is stored as a tensor."""
    encoder, encoder_bias, decoder, bias = (state[key] for key in _USUAL)
    encoder = encoder.T if encoder.T.shape == decoder.shape else encoder
    threshold = next((state[key].clip(min=0) for key in _THRESHOLDS if key in state), None)
    if not (encoder.shape == decoder.shape == encoder_bias.shape + bias.shape and bias.ndim == 1):
        raise UserError(f"The shapes of {', '.join(_USUAL)} in {name} do not agree.")
    active = state.get("k", state.get("top_k")) if threshold is None else None
    return PublishedSae(
        decoder=decoder,
        encoder=encoder,
        encoder_bias=encoder_bias,
        decoder_bias=bias,
        active=None if active is None else int(active.item()),
        threshold=threshold,
        needs_layer=True,
    )


def _saev(sae: PublishedSae, settings: Mapping[str, Any]) -> PublishedSae:
    """Add what saev's first line states, which never includes the layer or the normalisation."""
    nested = settings.get("activation") or {}
    known = {**settings, **nested, **nested.get("params", {})}
    kind = _bare_name(known.get("key") or known.get("cls") or "relu")
    kind = "relu" if kind == "sparseautoencoderconfig" else kind
    # Files of schemas 1 and 2 were written both by code that subtracts b_dec and by code that
    # does not. Earlier ones all subtract it, and later ones do not.
    schema = int(settings.get("schema", 0))
    return replace(
        sae,
        activation=kind,
        active=int(known["top_k"]) if kind == "topk" and "top_k" in known else None,
        signed=True,
        subtract_bias=None if schema in (1, 2) else schema == 0,
        lacks_normalisation="d_vit" in settings,
        usual_tokens="patches",
    )


def _prisma(sae: PublishedSae, settings: Mapping[str, Any], name: str) -> PublishedSae:
    """Add what ViT-Prisma's config states. A key that it lacks has that library's default."""
    norm = str(settings.get("normalize_activations", "layer_norm")).lower()
    if norm not in ("none", "layer_norm"):
        raise UserError(
            f"{name} normalises its input by {norm}, and only layer_norm is read here; give "
            "another SAE."
        )
    tokens: Tokens = "patches" if settings.get("use_patches_only") else "all"
    active = (settings.get("activation_fn_kwargs") or {}).get("k", settings.get("k", sae.active))
    kind = _bare_name(settings.get("activation_fn_str", "relu"))
    return replace(
        sae,
        activation="jumprelu" if kind == "relu" and sae.threshold is not None else kind,
        active=int(active) if kind == "topk" and active else None,
        subtract_bias=bool(settings.get("apply_b_dec_to_input", True)),
        layer_norm=norm == "layer_norm",
        block=_hooked_block(settings, name),
        tokens="class" if settings.get("cls_token_only") else tokens,
        model=settings.get("model_name"),
    )


def _hooked_block(settings: Mapping[str, Any], name: str) -> int | None:
    """Return the block whose output ViT-Prisma's hook reads, or refuse a hook inside a block."""
    if (index := settings.get("hook_point_layer")) is None:
        return None
    subtype = settings.get("layer_subtype", "hook_resid_post")
    hook = str(settings.get("hook_point") or f"blocks.{index}.{subtype}")
    if match := re.fullmatch(r"blocks\.(\d+)\.hook_resid_(post|pre)", hook):
        block = int(match[1]) if match[2] == "post" else int(match[1]) - 1
        if block >= 0:
            return block
    raise UserError(
        f"{name} reads {hook}, and only the whole output of a block can be scored, since the "
        "model's answer depends on that alone; give an SAE of hook_resid_post."
    )


def _overcomplete(state: Arrays, name: str) -> PublishedSae:
    """Return what Overcomplete's state_dict states. Only a JumpSAE's has its activation."""
    linear = [f"{_ENCODER}0.weight", f"{_ENCODER}0.bias"]
    norm = [f"{_ENCODER}1.{key}" for key in ("running_mean", "running_var", "weight", "bias")]
    linear, norm = (keys if set(keys) <= state.keys() else [] for keys in (linear, norm))
    read = {"dictionary._weights", "dictionary.multiplier", "thresholds", *linear, *norm}
    _refuse_others(state.keys() - read - {f"{_ENCODER}1.num_batches_tracked"}, name)
    weights = state["dictionary._weights"]
    if np.median(np.abs(np.linalg.norm(weights, axis=-1) - 1)) > _LENGTH_TOLERANCE:
        raise UserError(
            f"The concepts in {name} are not of unit length, and it does not state their "
            "normalization; save get_dictionary() as concept_vectors in an .npz file."
        )
    sae = PublishedSae(
        decoder=unit_rows(weights) * np.exp(state.get("dictionary.multiplier", 0)),
        decoder_bias=np.zeros(weights.shape[-1], np.float32),
    )
    if not linear:
        return sae
    encoder, bias = (state[key] for key in linear)
    if norm:
        mean, variance, gain, shift = (state[key] for key in norm)
        gain = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        encoder, bias = encoder * gain[:, None], (bias - mean) * gain + shift
    threshold = np.exp(state["thresholds"]) if "thresholds" in state else None
    return replace(sae, encoder=encoder, encoder_bias=bias, threshold=threshold)


def _bare_name(activation: object) -> str:
    return re.sub(r"[\W_]", "", str(activation).lower())


def _refuse_others(keys: Collection[str], name: str) -> None:
    if keys:
        gated = ", as a gated SAE does" if "b_gate" in keys else ""
        raise UserError(
            f"{name} also holds {some(sorted(keys))}{gated}, which could change its codes; only "
            "a linear encoder with ReLU, Top-K or JumpReLU is read."
        )
