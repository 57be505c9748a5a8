"""How one set of images differs from another, in sentences."""

from explorer.data.image_set import ImageSet
from explorer.data.labels.spelling import some


def image_changes(before: ImageSet, after: ImageSet) -> list[str]:
    """Return a sentence for each way in which the images, labels or split differ.

    Without labels, classes and the split follow the model's predictions, and are not compared.
    """
    pairs = {
        name: (n, after.index[name]) for name, n in before.index.items() if name in after.index
    }
    changes = {
        "Images added": [name for name in after.names if name not in pairs],
        "Images left out": [name for name in before.names if name not in pairs],
        "Images with other pixels": [
            name for name, (a, b) in pairs.items() if before.digests[a] != after.digests[b]
        ],
    }
    if before.labelled or after.labelled:
        learnt = [set(images.having("train", "validation").tolist()) for images in (before, after)]
        unscored = [set(images.having("copy", "related").tolist()) for images in (before, after)]
        used = (
            set(before.labels.tolist()) if before.outputs.exclusive else range(len(before.classes))
        )
        changes |= {
            "Classes added": [name for name in after.classes if name not in before.classes],
            "Classes gone": [
                name
                for n, name in enumerate(before.classes)
                if n in used and name not in after.classes
            ],
            "Images with another label": [
                name for name, (a, b) in pairs.items() if before.label_of(a) != after.label_of(b)
            ],
            "Images on the other side of the split": [
                name for name, (a, b) in pairs.items() if (a in learnt[0]) != (b in learnt[1])
            ],
            "Held-out images that would not be scored, being related to training images": [
                name for name, (a, b) in pairs.items() if a not in unscored[0] and b in unscored[1]
            ],
            "Held-out images that would now be scored": [
                name
                for name, (a, b) in pairs.items()
                if a in unscored[0] and b not in unscored[1] and b not in learnt[1]
            ],
        }
    return [f"{change}: {some(names)}." for change, names in changes.items() if names]
