"""Reading a file of concepts that were made elsewhere."""

import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.given import KEYS
from explorer.errors import UserError
from explorer.option_names import option
from explorer.workspace.banks.published_saes import read_published, state_and_settings

MAX_IMPORT_GIGABYTES = 2
PUBLISHED_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors")
# What `export` writes beside the concepts.
_EXPORTED = {
    *("format", "method", "task", "note", "split", "k", "images", "labels", "embeddings", "offset"),
    *("head_weight", "head_bias", "model_logits", "surrogate_logits", "contributions"),
}


class GivenConcepts(NamedTuple):
    """The arrays for each way of reading a file, by a few words on it. Most files have one."""

    readings: dict[str, Arrays]
    published: bool = False
    class_token_only: bool = False


def tell_unused(keys: Collection[str], tell: Callable[[str], None]) -> None:
    """Name the keys that an import does not read, since one may be a bias under another name."""
    unused = [key for key in keys if key not in KEYS]
    if unused := [key for key in unused if "format" not in keys or key not in _EXPORTED]:
        tell(f"Not used: {', '.join(map(repr, unused))}. An import reads {', '.join(KEYS)}.")


def read_concepts(
    file: Path | IO[bytes],
    projection: str | None,
    tell: Callable[[str], None],
    active: int | None = None,
) -> GivenConcepts:
    """From an .npz file or a published SAE. `projection` and `active` override the file's."""
    path = file.absolute() if isinstance(file, Path) else Path(Path(getattr(file, "name", "")).name)
    if path.suffix.lower() not in PUBLISHED_SUFFIXES:
        arrays = _read_npz(file, projection, tell)
        return GivenConcepts({"": arrays | ({"active": np.array(active)} if active else {})})
    try:
        if isinstance(file, Path) and file.stat().st_size > MAX_IMPORT_GIGABYTES * 2**30:
            raise UserError(
                f"{file.name} holds over {MAX_IMPORT_GIGABYTES} GB of concepts; give fewer."
            )
        data = file.read_bytes() if isinstance(file, Path) else file.read()
    except OSError as error:
        raise UserError(f"Cannot read {file} ({error.strerror}); check the path.") from error
    state, settings = state_and_settings(data, path)
    if "concept_vectors" in state:
        tell_unused(state, tell)
        asked = {"projection": projection, "active": active}
        return GivenConcepts({"": state | {k: np.array(v) for k, v in asked.items() if v}})
    readings = read_published(state, settings, path, active)
    if projection and projection != (found := str(next(iter(readings.values()))["projection"])):
        raise UserError(
            f"{path.name} is read as {found}, not {projection}; a Top-K SAE whose file lacks "
            f"its K needs {option('--active')}."
        )
    return GivenConcepts(readings, True, bool(settings.get("cls_token_only")))


def _read_npz(
    file: Path | IO[bytes], projection: str | None, tell: Callable[[str], None]
) -> Arrays:
    """The arrays of an .npz file that describe concepts. `projection` overrides the file's."""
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
    tell_unused(members, tell)
    return arrays | ({"projection": np.array(projection)} if projection else {})
