"""A preset's own model: copied from `assets/`, or trained by its recipe."""

from dataclasses import replace

from explorer.errors import Unavailable, UserError
from explorer.models.head import Head
from explorer.models.loading.hub import fetch_base
from explorer.models.training.recipe import FROM_SCRATCH, PAPER, PAPER_MODEL, RESNET50, TINY, Recipe
from explorer.models.training.weight_steps import to_steps
from explorer.option_names import option
from explorer.setup.photo_changes import follow_photos
from explorer.setup.presets import Preset
from explorer.setup.request import Request
from explorer.setup.shipping import copy_shipped_results, start_from_shipped
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Manifest, ModelRecord, write_images
from explorer.workspace.model import built_in_costs
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import has_weights, write_built_in

_SEED = 0
_PAPER_NOTE = (
    "It is our run of the paper's recipe, not the authors' weights: layer3, layer4 and the head "
    "are finetuned on every training image."
)


def provide_built_in(
    store: Store,
    preset: Preset,
    place: str,
    existing: Manifest | None,
    request: Request,
    track: Track,
) -> list[str]:
    """Why the tiny network stands in for the model, if it does. The workspace then has a model."""
    keeps_base = existing and (preset.is_shipped or not request.retrain)
    name = request.model.spec or (existing.model.base if existing and keeps_base else RESNET50)
    base, reasons = TINY if name == TINY else RESNET50, []
    if base != TINY and (request.retrain or not existing):
        try:
            fetch_base(base)
        except Unavailable as error:
            if preset.is_shipped or request.model.given or existing:
                raise
            base, reasons = TINY, [str(error)]

    model = existing.model if existing else None
    trained_here = (
        model and not model.shipped and (model.base, model.recipe) == (base, _recipe(preset, base))
    )
    if not existing and preset.is_shipped and base != TINY and not request.retrain:
        start_from_shipped(store, store.root / place)
    elif existing and (trained_here or not request.retrain):
        # Training is seeded, so retraining a model made here only resumes the rest of the build.
        follow_photos(store, existing, place)
    else:
        train_built_in(store, preset, place, base, track)
    if preset.is_shipped:
        copy_shipped_results(store)
    if not has_weights(store, Manifest.read(store).model):
        if not trained_here:
            raise UserError(
                f"The model's weights are missing from {store.root}; restore them from a backup, "
                f"or add {option('--retrain')} to replace the model."
            )
        train_built_in(store, preset, place, base, track)
    return reasons


def train_built_in(store: Store, preset: Preset, place: str, base: str, track: Track) -> None:
    """One run, with nothing chosen. The paper's is rounded, so that it can ship."""
    from explorer.models.network import built_in
    from explorer.models.running.cuts import Cut
    from explorer.setup.training import Training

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
    write_images(store, images)
    Manifest(preset.source, place, record, preset.settings).write(store)


def _recipe(preset: Preset, base: str) -> Recipe:
    return FROM_SCRATCH if base == TINY else preset.recipe
