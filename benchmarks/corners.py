"""What black corners, as on Caltech-101's rotated photos, do to a model and to its edits.

python benchmarks/corners.py WORKSPACE [EDITED ...]

Evaluation photos that have no such corners get them painted on. A class's effect is the rise of its
logit, less the mean over classes. The control paints the same corners white.
"""

import sys
from pathlib import Path

import numpy as np
from harness import sized
from PIL import Image

from explorer.arrays import Array
from explorer.measures.intervals import bootstrap_mean
from explorer.workspace.workspace import Workspace

PHOTOS, CLASSES_SHOWN, DEGREES = sized(100, 4), 4, 30
_BLACK = 16


def with_corners(views: Array, level: int) -> Array:
    """(N, H, W, 3) with what a rotation would leave empty set to this level."""
    kept = np.asarray(Image.new("1", views.shape[2:0:-1], 1).rotate(DEGREES))
    return np.where(kept[..., None], views, level).astype(views.dtype)


def main(workspaces: list[Workspace]) -> None:
    first = workspaces[0]
    images = np.random.default_rng(0).permutation(first.images.scored)
    views = first.photos.pixels(images)
    views = views[views[:, [0, 0, -1, -1], [0, -1, 0, -1]].min(axis=(1, 2)) > _BLACK][:PHOTOS]
    plain, black, white = (
        first.model.embedder().embed(list(each))["pooled"]
        for each in (views, with_corners(views, 0), with_corners(views, 255))
    )

    def effects(workspace: Workspace, painted: Array) -> Array:
        shifts = workspace.head.logits(painted) - workspace.head.logits(plain)
        return shifts - shifts.mean(axis=1, keepdims=True)

    targets = np.argsort(-effects(first, black).mean(axis=0))[:CLASSES_SHOWN].tolist()
    print("Workspace | Corners", *(first.titles[target] for target in targets), sep=" | ")
    for workspace in workspaces:
        for name, painted in (("black", black), ("white", white)):
            estimates = (bootstrap_mean(effects(workspace, painted)[:, each]) for each in targets)
            cells = ("{:+.2f} [{:.2f}, {:.2f}]".format(*each) for each in estimates)
            print(workspace.folder.name, name, *cells, sep=" | ")


if __name__ == "__main__":
    main([Workspace(Path(folder)) for folder in sys.argv[1:]])
