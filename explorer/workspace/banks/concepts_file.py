"""Reading a file of concepts that were made elsewhere."""

import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.given import KEYS
from explorer.errors import UserError

MAX_IMPORT_GIGABYTES = 2
# What `export` writes beside the concepts.
_EXPORTED = {
    *("format", "method", "task", "note", "split", "k", "images", "labels", "embeddings", "offset"),
    *("head_weight", "head_bias", "model_logits", "surrogate_logits", "contributions"),
}


def tell_unused(keys: Collection[str], tell: Callable[[str], None]) -> None:
    """Name the keys that an import does not read, since one may be a bias under another name."""
    unused = [key for key in keys if key not in KEYS]
    if unused := [key for key in unused if "format" not in keys or key not in _EXPORTED]:
        tell(f"Not used: {', '.join(map(repr, unused))}. An import reads {', '.join(KEYS)}.")


def read_concepts(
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
