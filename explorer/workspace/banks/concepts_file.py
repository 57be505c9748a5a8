"""Reading concepts that were made elsewhere: what their file states, and what the user adds."""

import zipfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, NamedTuple, get_args

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Tokens
from explorer.concepts.given import KEYS, as_array
from explorer.concepts.projections import Greedy, JumpRelu, LayerNormed, Pursuit, TopK
from explorer.errors import UserError
from explorer.models.layers import LAST_LAYER
from explorer.option_names import option, surface
from explorer.workspace.banks.published_saes import PublishedSae, published_sae, state_and_settings

MAX_IMPORT_GIGABYTES = 2
PUBLISHED_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors")
# What `export` writes beside the concepts.
_EXPORTED = {
    *("format", "method", "task", "note", "split", "k", "images", "labels", "embeddings", "offset"),
    *("head_weight", "head_bias", "model_logits", "surrogate_logits", "contributions", "presence"),
}


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The flags of `import` that say how to read the concepts. None is one that was not given.

    Attributes:
        input_mean: One number, or (D,).
    """

    projection: str | None = None
    layer: str | None = None
    tokens: Tokens | None = None
    active: int | None = None
    threshold: float | None = None
    subtract_bias: bool | None = None
    input_mean: Array | None = None
    input_scale: float | None = None

    def __post_init__(self) -> None:
        if self.tokens not in (None, *get_args(Tokens)):
            raise UserError(f"tokens is {self.tokens!r}; choose all, patches or class.")
        if self.subtract_bias not in (None, True, False):
            raise UserError(f"subtract_bias is {self.subtract_bias!r}; give True or False.")

    def arrays(self, *keys: str) -> Arrays:
        """Return those of these options that were given, as arrays under their own names."""
        given = {key: getattr(self, key) for key in keys}
        return {key: as_array(value, key) for key, value in given.items() if value is not None}


class GivenConcepts(NamedTuple):
    """Concepts under the keys that `export` writes, with the `sae` that they came from, if any."""

    arrays: Arrays
    options: ImportOptions
    sae: PublishedSae | None = None


def read_concepts(
    file: Path | IO[bytes], options: ImportOptions, tell: Callable[[str], None]
) -> GivenConcepts:
    """Read an .npz file or a published SAE, and refuse one that needs more options."""
    path = file.absolute() if isinstance(file, Path) else Path(Path(getattr(file, "name", "")).name)
    if path.name.lower().endswith((".pkl", ".pkl.gz")):
        raise UserError(
            f"{path.name} is a pickle, which is never loaded; save the SAE under a name that ends "
            "in .pt."
        )
    if path.suffix.lower() not in PUBLISHED_SUFFIXES:
        return given_concepts(_read_npz(file, tell), options, tell)
    state, settings = state_and_settings(_read_bytes(file), path)
    if "concept_vectors" in state:
        return given_concepts(state, options, tell)
    sae = _completed(published_sae(state, settings, path.name), options, path.name)
    arrays = _sae_arrays(sae, options.projection) | options.arrays("input_mean", "input_scale")
    if options.projection not in (None, found := str(arrays["projection"])):
        raise UserError(
            f"{path.name} is read as {found}, not {options.projection}; leave out "
            f"{option('--projection')}."
        )
    return GivenConcepts(arrays, options, sae)


def given_concepts(
    concepts: Mapping[str, Any], options: ImportOptions, tell: Callable[[str], None]
) -> GivenConcepts:
    """Take concepts under the keys that `export` writes. An option overrides its own key."""
    if options.subtract_bias is not None:
        raise UserError(
            f"{option('--subtract-bias')} is for a published SAE's b_dec; leave it out, and take "
            "encoder · decoder_bias off encoder_bias."
        )
    _tell_unused(concepts, tell)
    arrays = {key: as_array(concepts[key], key) for key in KEYS if key in concepts}
    arrays |= options.arrays("projection", "active", "input_mean", "input_scale")
    if options.threshold is not None:
        arrays["threshold"] = np.full(np.shape(arrays.get("encoder_bias", 0)), options.threshold)
    return GivenConcepts(arrays, options)


def read_mean(given: Any) -> Array | None:
    """Return an input mean from a number, a (D,) array, or a .npy or .pt file that holds one."""
    if not isinstance(given, str | Path):
        return None if given is None else as_array(given, "input_mean")
    try:
        return np.array(float(str(given)))
    except ValueError:
        path = Path(given).expanduser()
    try:
        if path.suffix.lower() == ".npy":
            return np.load(path, allow_pickle=False)
        import torch

        return as_array(torch.load(path, map_location="cpu", weights_only=True), "input_mean")
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except Exception as error:  # NumPy and torch each fail in their own ways
        raise UserError(
            f"{path.name} is not one array in a .npy or .pt file; save the mean with numpy.save."
        ) from error


def _completed(sae: PublishedSae, options: ImportOptions, name: str) -> PublishedSae:
    """Fill in what the file leaves unsaid, or ask in one sentence for all that is still missing."""
    _refuse_contradictions(sae, options, name)
    said = {key: getattr(options, key) for key in ("active", "threshold", "subtract_bias")}
    sae = replace(sae, **{key: value for key, value in said.items() if value is not None})
    missing = _missing_coding(sae, options.projection)
    if sae.subtract_bias is None and sae.decoder_bias.any():
        choices = "True or False" if surface() == "python" else " yes or no"
        missing.append(
            f"whether b_dec is taken off its input ({option('--subtract-bias')}{choices})"
        )
    if sae.lacks_normalisation and options.input_mean is None:
        missing.append(
            f"the mean that was taken off its input ({option('--input-mean')}, 0 if none)"
        )
    if sae.lacks_normalisation and options.input_scale is None:
        missing.append(f"what its input was divided by ({option('--input-scale')}, 1 if nothing)")
    if sae.needs_layer and sae.block is None and options.layer is None:
        missing.append(f"its layer ({option('--layer')}, '{LAST_LAYER}' for the head's input)")
    if not missing:
        return sae
    listed = " or ".join(filter(None, [", ".join(missing[:-1]), missing[-1]]))
    remedy = "give that" if len(missing) == 1 else "give these"
    if sae.lacks_config:
        remedy = f"put its config.json beside it if it is ViT-Prisma's, or else {remedy}"
    raise UserError(f"{name} does not state {listed}; {remedy}.")


def _missing_coding(sae: PublishedSae, projection: str | None) -> list[str]:
    """Return what is still to be said of how the latents are chosen, with the flags that say it."""
    active, threshold = option("--active"), option("--threshold")
    if sae.encoder is None:
        greedy, pursuit = option("--projection greedy"), option("--projection pursuit")
        kind = f"{greedy} for MpSAE, {pursuit} for OMPSAE"
        missing = [] if projection else [f"which pursuit codes it ({kind})"]
        return missing + ([] if sae.active is not None else [f"its K ({active})"])
    if sae.active is not None or sae.threshold is not None:
        return []
    if TopK.name in (sae.activation, projection):
        return [f"its K ({active})"]
    if JumpRelu.name in (sae.activation, projection):
        return [f"its threshold ({threshold})"]
    return [f"its activation ({active} for Top-K's K, or {threshold} for BatchTopK, 0 for ReLU)"]


def _refuse_contradictions(sae: PublishedSae, options: ImportOptions, name: str) -> None:
    """Refuse an option that goes against the file, or against another option."""

    def differs(key: str) -> bool:
        stated = getattr(sae, key)
        return stated is not None and bool(np.any(stated != getattr(options, key)))

    takes_k = sae.activation == TopK.name or sae.active is not None or sae.encoder is None
    takes_threshold = sae.activation == JumpRelu.name or sae.threshold is not None
    coding = "its activation" if sae.active is None else f"that its K is {sae.active}"
    conflicts = {
        "active": (takes_threshold or differs("active"), coding),
        "threshold": (takes_k or differs("threshold"), coding),
        "subtract_bias": (differs("subtract_bias"), "whether b_dec is taken off its input"),
        "tokens": (differs("tokens"), f"its tokens ({sae.tokens})"),
        "input_mean": (sae.layer_norm, "its own normalisation"),
        "input_scale": (sae.layer_norm, "its own normalisation"),
    }
    for key, (conflicting, stated) in conflicts.items():
        if conflicting and getattr(options, key) is not None:
            raise UserError(
                f"{name} states {stated}; leave out {option('--' + key.replace('_', '-'))}."
            )
    if options.active is not None and options.threshold is not None:
        raise UserError(
            f"An SAE has a K or a threshold; leave out {option('--active')} or "
            f"{option('--threshold')}."
        )
    if sae.encoder is None and options.projection not in (None, Greedy.name, Pursuit.name):
        raise UserError(
            f"{name} has no encoder, so its projection is greedy or pursuit, not "
            f"{options.projection}."
        )


def _sae_arrays(sae: PublishedSae, projection: str | None) -> Arrays:
    """Return an SAE of which all is known, under the keys that `export` writes."""
    arrays: dict[str, Any] = {"concept_vectors": sae.decoder}
    if sae.encoder is None or sae.encoder_bias is None:
        arrays |= {"projection": projection, "active": sae.active}
    else:
        shift = sae.encoder @ sae.decoder_bias if sae.subtract_bias else 0
        arrays |= {"encoder": sae.encoder, "encoder_bias": sae.encoder_bias - shift}
        if sae.threshold is None:
            arrays |= {"projection": TopK.name, "active": sae.active}
            arrays |= {"signed": 1} if sae.signed else {}
        else:
            single = np.size(sae.threshold) == 1
            threshold = np.full(len(sae.encoder), sae.threshold) if single else sae.threshold
            arrays |= {"projection": JumpRelu.name, "threshold": threshold}
    if sae.layer_norm:
        vectors = np.vstack([sae.decoder, sae.decoder_bias, np.ones_like(sae.decoder_bias)])
        arrays |= {"concept_vectors": vectors, "projection": LayerNormed.name}
    elif sae.decoder_bias.any():
        arrays["decoder_bias"] = sae.decoder_bias
    return {key: np.asarray(value) for key, value in arrays.items()}


def _tell_unused(keys: Collection[str], tell: Callable[[str], None]) -> None:
    """Name the keys that an import does not read, since one may be a bias under another name."""
    unused = [key for key in keys if key not in KEYS]
    if unused := [key for key in unused if "format" not in keys or key not in _EXPORTED]:
        tell(f"Not used: {', '.join(map(repr, unused))}. An import reads {', '.join(KEYS)}.")


def _read_bytes(file: Path | IO[bytes]) -> bytes:
    try:
        if isinstance(file, Path) and file.stat().st_size > MAX_IMPORT_GIGABYTES * 2**30:
            raise UserError(
                f"{file.name} holds over {MAX_IMPORT_GIGABYTES} GB of concepts; give fewer."
            )
        return file.read_bytes() if isinstance(file, Path) else file.read()
    except OSError as error:
        raise UserError(f"Cannot read {file} ({error.strerror}); check the path.") from error


def _read_npz(file: Path | IO[bytes], tell: Callable[[str], None]) -> Arrays:
    """Return the arrays of an .npz file that describe concepts."""
    name = getattr(file, "name", "The file")
    try:
        with zipfile.ZipFile(file) as archive:
            members = {m.filename.removesuffix(".npy").lower(): m for m in archive.infolist()}
            wanted = {key: members[key] for key in KEYS if key in members}
            if sum(member.file_size for member in wanted.values()) > MAX_IMPORT_GIGABYTES * 2**30:
                raise UserError(
                    f"{name} holds over {MAX_IMPORT_GIGABYTES} GB of concepts; give fewer."
                )
            arrays = {
                key: np.lib.format.read_array(archive.open(member), allow_pickle=False)
                for key, member in wanted.items()
            }
    except UserError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError(f"Cannot read {file} ({error.strerror}); check the path.") from error
    except Exception as error:  # zipfile, its decompressors and NumPy each fail in their own ways
        raise UserError(
            f"{name} is damaged, or is not an .npz file of plain arrays ({error}); save it with "
            "numpy.savez, without Python objects."
        ) from error
    _tell_unused(members, tell)
    return arrays
