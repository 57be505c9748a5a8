"""What each method fits to the released sample, kept in goldens/NAME-REVISION.npz.

For a new method, or after raising a revision: python tests/methods/golden_fits.py

That records the fits that are missing and deletes those of earlier revisions. It overwrites none.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import explorer
from explorer.methods import craft
from explorer.methods.registry import CONTROLS, METHODS
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

GOLDENS = Path(__file__).with_name("goldens")
BUILT_IN = {method.name: method for method in (*METHODS, *CONTROLS)}
_KEPT = ("concept_vectors", "importances", "surrogate_logits")


def golden_file(name):
    return GOLDENS / f"{name}-{BUILT_IN[name].revision}.npz"


def unfitted_sample(folder):
    """Returns a folder whose workspace `sample` has embeddings and regions, and nothing fitted."""
    from released.replaying import unpack

    explorer.open_workspace(unpack("06d2858", folder) / "sample")
    for kind in ("prepared", "parts", "banks", "scores"):
        shutil.rmtree(folder / "sample" / kind, ignore_errors=True)
    return folder


def fit(folder, name):
    """Returns the method's concepts at K = 3, and what they make of the evaluation images."""
    from released.replaying import command

    # Crops are embedded on the processor, whatever the machine has.
    with mock.patch.dict(os.environ, SURF_DEVICE="cpu"):
        command(
            folder, f"export -w sample --method {name} --k 3 --split evaluation --out fitted.npz"
        )
        found = {"stiffer": stiffer_craft(folder)} if name == craft.CRAFT.name else {}
    with np.load(folder / "fitted.npz") as arrays:
        return found | {key: arrays[key].astype(np.float32) for key in _KEPT}


def stiffer_craft(folder):
    """Returns each class's summed concepts under ten times the penalty.

    On this sample, the penalty itself moves the fit little more than rounding does.
    """
    spec = BankSpec(craft.CRAFT, 3, options=(("penalty", 10 * craft.PENALTY),))
    return Workspace(folder / "sample").banks.get(spec).vectors.sum(axis=1)


def record_missing():
    for outdated in set(GOLDENS.glob("*.npz")) - set(map(golden_file, BUILT_IN)):
        outdated.unlink()
        print(f"Deleted {outdated}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SURF_DATA_DIR"] = os.environ["SURF_CACHE_DIR"] = scratch
        folder = unfitted_sample(Path(scratch, "released"))
        for name in BUILT_IN:
            if not golden_file(name).exists():
                np.savez_compressed(golden_file(name), **fit(folder, name))
                print(f"Recorded {golden_file(name)}")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    record_missing()
