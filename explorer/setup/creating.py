"""Making a workspace by training its model: on the drawn sample, or on Caltech-101 afresh."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from explorer.data import caltech101
from explorer.data.image_set import ImageSet, split_folders
from explorer.models.recipe import FINETUNE, FROM_SCRATCH, HEAD_ONLY, TINY, Recipe
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import Manifest, ModelRecord, Settings, write_images
from explorer.workspace.model import weights_name
from explorer.workspace.photos import Photos

# Fewer crops keep the sample's first build within a minute and a half.
SAMPLE_SETTINGS = Settings(crop_images=4, segment_images=4)
SAMPLE_PHOTOS = "photos"


def draw_sample(store: Store, track: Track, per_class: int = 60) -> dict[str, str]:
    """Returns the names of its label tables, by task."""
    from explorer.data.sample import TABLES, write_sample

    for root in track([store.root / SAMPLE_PHOTOS], "Drawing the sample"):
        write_sample(root, per_class)
    return TABLES


def create_sample(store: Store, base: str, track: Track, per_class: int = 60) -> None:
    from explorer.data.sample import CLASSES

    draw_sample(store, track, per_class)
    root, recipes = store.root / SAMPLE_PHOTOS, [FROM_SCRATCH if base == TINY else HEAD_ONLY]
    model = _train(store, Photos(root, split_folders(root, CLASSES)), base, recipes, track)
    Manifest("sample", SAMPLE_PHOTOS, model, SAMPLE_SETTINGS).write(store)


def caltech101_images(root: Path) -> ImageSet:
    return split_folders(root, caltech101.class_names(root), hold_out={caltech101.HELICOPTER})


def retrain_caltech101(store: Store, root: Path, base: str, track: Track) -> None:
    recipes = [FROM_SCRATCH] if base == TINY else [FINETUNE, HEAD_ONLY]
    model = _train(store, Photos(root, caltech101_images(root)), base, recipes, track)
    Manifest("caltech101", str(root.resolve()), model, Settings()).write(store)


def _train(
    store: Store, photos: Photos, base: str, recipes: Sequence[Recipe], track: Track
) -> ModelRecord:
    """Choose a recipe on the validation images, then train it with those images included."""
    from explorer.setup.training import Training

    training = Training(store, photos, base, Settings().seed, track)
    validation = {r.name: training.validation_accuracy(r) for r in recipes if len(recipes) > 1}
    best = max(recipes, key=lambda recipe: validation.get(recipe.name, 0))
    weights = training.final_weights(best)
    digests = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in weights.items()}
    key = make_key(base, digests)
    store.write_arrays(weights_name(key), weights)
    write_images(store, photos.images)
    return ModelRecord(base, key, best, validation)
