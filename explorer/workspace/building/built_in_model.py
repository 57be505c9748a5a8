"""A preset's own model: copied from `assets/`, or trained by its recipe."""

from dataclasses import replace
from typing import NamedTuple

from explorer.data.image_set import ImageSet
from explorer.errors import Unavailable, UserError
from explorer.models.head import Head
from explorer.models.loading.hub import fetch_base
from explorer.models.training.recipe import FROM_SCRATCH, PAPER, PAPER_MODEL, RESNET50, TINY, Recipe
from explorer.models.training.weight_steps import to_steps
from explorer.option_names import option
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.building import shipping
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import Preset
from explorer.workspace.manifest import Manifest, ModelRecord, read_images
from explorer.workspace.model import built_in_costs
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import has_weights, write_built_in

_SEED = 0
_PAPER_NOTE = (
    "It is our run of the paper's recipe, not the authors' weights: layer3, layer4 and the head "
    "are finetuned on every training image."
)


class Contents(NamedTuple):
    """What a workspace is to be of. Its model's weights are stored, or shipped."""

    manifest: Manifest
    images: ImageSet


def choose_base(
    preset: Preset, existing: Manifest | None, options: BuildOptions
) -> tuple[str, str]:
    """Return the network to start from, and why the tiny one stands in for it, if it does."""
    keeps_base = existing and (preset.is_shipped or not options.retrain)
    name = options.model.spec or (existing.model.base if existing and keeps_base else RESNET50)
    if name == TINY:
        return TINY, ""
    if options.retrain or not existing:
        try:
            fetch_base(RESNET50)
        except Unavailable as error:
            if preset.is_shipped or options.model.given or existing:
                raise
            return TINY, str(error)
    return RESNET50, ""


def needs_model(store: Store, preset: Preset, model: ModelRecord, base: str, retrain: bool) -> bool:
    """Return whether an existing workspace's built-in `model` has to be trained anew."""
    if not model.shipped and (model.base, model.recipe) == (base, _recipe(preset, base)):
        # Training is seeded, so retraining a model made here only resumes the rest of the build.
        return not has_weights(store, model)
    can_be_copied = model.shipped and has_weights(shipping.SHIPPED, model)
    if not (retrain or can_be_copied or has_weights(store, model)):
        raise UserError(
            f"The model's weights are missing from {store.root}; restore them from a backup, "
            f"or add {option('--retrain')} to replace the model."
        )
    return retrain


def is_shipped(preset: Preset, base: str) -> bool:
    """Return whether `assets/` holds the preset's model on this base."""
    return preset.is_shipped and base != TINY


def shipped_contents(store: Store, place: str) -> Contents:
    """Return the shipped model and images, provided that the photos in `place` are those."""
    images = read_images(shipping.SHIPPED)
    shipping.check_photos(store.root / place, images)
    return Contents(replace(Manifest.read(shipping.SHIPPED), photos=place), images)


def trained_contents(store: Store, preset: Preset, place: str, base: str) -> Contents:
    """Return the preset's images, with the weights that `train_built_in` once gave for them.

    The first page's results are copied too. Their names hash the pictures, so where another Pillow
    has drawn those differently, they are never read and the workspace computes its own.
    """
    assert preset.trained
    ready = Store(preset.trained / base)
    store.copy_results(ready, ready.names(shipping.RESULTS))
    weights = ready.read_arrays(shipping.READY_WEIGHTS)
    head = Head(weights.pop("fc.weight"), weights.pop("fc.bias"))
    record = ModelRecord(base, write_built_in(store, base, head, weights), _recipe(preset, base))
    manifest = Manifest(preset.source, place, record, preset.settings)
    return Contents(manifest, preset.images(store.root / place))


def train_built_in(store: Store, preset: Preset, place: str, base: str, track: Track) -> Contents:
    """Train by the preset's recipe, in one run. The paper's model is rounded, so that it ships."""
    from explorer.models.built_in import built_in
    from explorer.models.running.hooks import Cut
    from explorer.workspace.building.training import Training

    images, recipe = preset.images(store.root / place), _recipe(preset, base)
    classifier = built_in(base, len(images.classes), _SEED)
    random_head = classifier.network.get_submodule("fc").state_dict()
    training = Training(
        store=store,
        photos=Photos(store.root / place, images),
        classifier=classifier,
        head=Head(random_head["weight"].numpy(), random_head["bias"].numpy()),
        base_key=base,
        cut=Cut(layer=recipe.resnet_cut) if recipe.resnet_cut else None,
        seconds_an_image=built_in_costs(base)[0],
        seed=_SEED,
        track=track,
    )
    trainer = training.run(
        recipe, images.first_of_each_class(recipe.images_per_class, "validation", "train")
    )
    layers, record = trainer.layers(), ModelRecord(base, "", recipe)
    if recipe == PAPER:
        layers = to_steps(layers, classifier.state())
        record = replace(record, description=_PAPER_NOTE, variant=PAPER_MODEL)
    record = replace(record, key=write_built_in(store, base, trainer.head(), layers))
    return Contents(Manifest(preset.source, place, record, preset.settings), images)


def _recipe(preset: Preset, base: str) -> Recipe:
    return FROM_SCRATCH if base == TINY else preset.recipe
