"""Making a workspace by training its model: on the drawn sample, or on Caltech-101 afresh."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.data import caltech101
from explorer.data.image_set import ImageSet, split_folders
from explorer.models.head import Head
from explorer.models.recipe import (
    FROM_SCRATCH,
    HEAD_ONLY,
    PAPER,
    PAPER_MODEL,
    RESNET50,
    TINY,
    Recipe,
)
from explorer.models.weight_steps import to_steps
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Manifest, ModelRecord, Settings, write_images
from explorer.workspace.model import built_in_costs
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import write_built_in

if TYPE_CHECKING:
    from explorer.setup.training import Training

# Fewer crops keep the sample's first build within a minute and a half.
SAMPLE_SETTINGS = Settings(crop_images=4, segment_images=4)
CALTECH_SETTINGS = Settings(segment_images=30, sampled_cells=2000)
SAMPLE_PHOTOS = "photos"
_TRAINING_SEED = 0
_PAPER_NOTE = (
    "It is our run of the paper's recipe, not the authors' weights: layer3, layer4 and the head "
    "are finetuned on every training image."
)


def draw_sample(store: Store, track: Track, per_class: int = 60) -> dict[str, str]:
    """Returns the names of its label tables, by task."""
    from explorer.data.sample import TABLES, write_sample

    for root in track([store.root / SAMPLE_PHOTOS], "Drawing the sample"):
        write_sample(root, per_class)
    return TABLES


def sample_images(store: Store) -> ImageSet:
    from explorer.data.sample import CLASSES

    return split_folders(store.root / SAMPLE_PHOTOS, CLASSES)


def create_sample(store: Store, base: str, track: Track, per_class: int = 60) -> None:
    draw_sample(store, track, per_class)
    photos = Photos(store.root / SAMPLE_PHOTOS, sample_images(store))
    model = _train(store, photos, base, FROM_SCRATCH if base == TINY else HEAD_ONLY, track)
    Manifest("sample", SAMPLE_PHOTOS, model, SAMPLE_SETTINGS).write(store)


def caltech101_images(root: Path) -> ImageSet:
    return split_folders(root, caltech101.class_names(root), hold_out={caltech101.HELICOPTER})


def caltech101_recipe(name: str) -> Recipe:
    """How the built-in model of this name, as `--model` takes it, is trained on Caltech-101."""
    return FROM_SCRATCH if name == TINY else PAPER


def retrain_caltech101(store: Store, root: Path, name: str, track: Track) -> None:
    photos, recipe = Photos(root, caltech101_images(root)), caltech101_recipe(name)
    model = _train(store, photos, TINY if name == TINY else RESNET50, recipe, track)
    Manifest("caltech101", str(root.resolve()), model, CALTECH_SETTINGS).write(store)


def _train(store: Store, photos: Photos, base: str, recipe: Recipe, track: Track) -> ModelRecord:
    """The model after one run, with nothing chosen. The paper's is rounded, so that it can ship."""
    training = _training(store, photos, base, recipe, track)
    chosen = photos.images.first_of_each_class(recipe.images_per_class, "validation", "train")
    trainer = training.run(recipe, chosen)
    layers, record = trainer.layers(), ModelRecord(base, "", recipe)
    if recipe == PAPER:
        layers = to_steps(layers, training.classifier.state())
        record = replace(record, note=_PAPER_NOTE, variant=PAPER_MODEL)
    key = write_built_in(store, base, trainer.head(), layers)
    write_images(store, photos.images)
    return replace(record, key=key)


def _training(store: Store, photos: Photos, base: str, recipe: Recipe, track: Track) -> "Training":
    from explorer.models.cuts import Cut
    from explorer.models.network import built_in
    from explorer.setup.training import Training

    classifier = built_in(base, len(photos.images.classes), _TRAINING_SEED)
    random_head = classifier.network.get_submodule("fc").state_dict()
    return Training(
        store=store,
        photos=photos,
        classifier=classifier,
        head=Head(random_head["weight"].numpy(), random_head["bias"].numpy()),
        base_key=base,
        cut=Cut(layer=recipe.resnet_cut) if recipe.resnet_cut else None,
        seconds_an_image=built_in_costs(base)[0],
        seed=_TRAINING_SEED,
        track=track,
    )
