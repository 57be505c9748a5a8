"""Making a workspace by training its model: on the drawn sample, or on Caltech-101 afresh."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from explorer.data import caltech101
from explorer.data.image_set import split_folders
from explorer.models.recipe import FINETUNE, FROM_SCRATCH, HEAD_ONLY, TINY, Recipe
from explorer.workspace.manifest import Manifest, ModelRecord, Settings, write_images
from explorer.workspace.model import weights_name
from explorer.workspace.photos import Photos
from explorer.workspace.progress import Track
from explorer.workspace.store import Store, make_key

# Fewer crops keep the sample's first build within a minute and a half.
SAMPLE_SETTINGS = Settings(crop_images=4, segment_images=4)
_SAMPLE_PHOTOS = "photos"


def create_sample(store: Store, base: str, track: Track, per_class: int = 60) -> None:
    from explorer.data.sample import CLASSES, write_sample

    root = store.root / _SAMPLE_PHOTOS
    for _ in track([root], "Drawing the sample"):
        write_sample(root, per_class)
    recipes = [FROM_SCRATCH if base == TINY else HEAD_ONLY]
    model = _train(store, Photos(root, split_folders(root, CLASSES)), base, recipes, track)
    Manifest("sample", _SAMPLE_PHOTOS, model, SAMPLE_SETTINGS).write(store)


def retrain_caltech101(store: Store, root: Path, base: str, track: Track) -> None:
    images = split_folders(root, caltech101.class_names(root), hold_out={caltech101.HELICOPTER})
    recipes = [FROM_SCRATCH] if base == TINY else [FINETUNE, HEAD_ONLY]
    model = _train(store, Photos(root, images), base, recipes, track)
    Manifest("caltech101", str(root.resolve()), model, Settings()).write(store)


def _train(
    store: Store, photos: Photos, base: str, recipes: Sequence[Recipe], track: Track
) -> ModelRecord:
    """Choose a recipe on the validation images, then train it with those images included."""
    from explorer.workspace.training import Training

    training = Training(store, photos, base, Settings().seed, track)
    validation = {r.name: training.validation_accuracy(r) for r in recipes if len(recipes) > 1}
    best = max(recipes, key=lambda recipe: validation.get(recipe.name, 0))
    weights = training.final_weights(best)
    digests = {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in weights.items()}
    key = make_key(base, digests)
    store.write_arrays(weights_name(key), weights)
    write_images(store, photos.images)
    return ModelRecord(base, key, best, validation)
