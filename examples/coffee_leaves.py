"""Prepare the coffee leaves of github.com/esgario/lara2018 for docs/learn/auditing.md.

    python examples/coffee_leaves.py lara2018 coffee

The leaves were photographed and labelled by Esgario and colleagues (Computers and Electronics in
Agriculture, 2020; MIT licence). Their repository keeps the classes in one place and the masks in
another. This script joins the two, and shrinks the photos.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

SIZE = (512, 256)
CLASSES = {0: "healthy", 1: "leaf miner", 2: "rust", 3: "phoma", 4: "cercospora"}
OTHER_COLUMNS = ["miner", "rust", "phoma", "cercospora", "severity"]


def prepare(source: Path, out: Path) -> int:
    """Write `images/`, `lesions/` and `labels.csv` into `out`, and return the number of leaves."""
    table = pd.read_csv(source / "classification/dataset/dataset.csv", index_col="id")
    # A leaf with several diseases and no main one has no class.
    table = table[table.predominant_stress.isin(CLASSES)]
    segmented = source / "segmentation/dataset"
    photos = {int(path.stem): path for path in segmented.glob("images/*/*.jpg")}
    (out / "images").mkdir(parents=True)
    (out / "lesions").mkdir()

    rows = []
    for number, leaf in table[table.index.isin(photos)].iterrows():
        side = photos[number].parent.name
        photo = Image.open(photos[number]).convert("RGB").resize(SIZE, Image.Resampling.LANCZOS)
        photo.save(out / f"images/{number}.jpg", quality=90)

        # Their masks show the leaf in green, and its symptoms in red.
        mask = Image.open(segmented / f"annotations/{side}/{number}_mask.png").convert("RGB")
        red = np.asarray(mask.resize(SIZE, Image.Resampling.NEAREST))[..., 0]
        Image.fromarray(red > 127).save(out / f"lesions/{number}_mask.png")

        row = {
            "image": f"images/{number}.jpg",
            "label": CLASSES[leaf.predominant_stress],
            "split": "train" if side == "train" else "test",
        }
        rows.append(row | leaf[OTHER_COLUMNS].to_dict())
    pd.DataFrame(rows).to_csv(out / "labels.csv", index=False)
    return len(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prepare the coffee leaves for the tutorial.")
    parser.add_argument("source", type=Path, help="a clone of github.com/esgario/lara2018")
    parser.add_argument("out", type=Path, help="a new folder")
    asked = parser.parse_args()
    if not (asked.source / "segmentation/dataset/images").is_dir():
        parser.error(f"{asked.source} has no segmentation/dataset/images; give the clone's folder")
    if asked.out.exists():
        parser.error(f"{asked.out} exists already; name a new folder")
    print(f"Wrote {prepare(asked.source, asked.out)} leaves to {asked.out}.")
