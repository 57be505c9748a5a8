"""Finetuning a user's network: its upper layers are trained together with its head."""

from dataclasses import replace

import numpy as np

from explorer.arrays import Array
from explorer.models.head import Head
from explorer.models.training.finetune import log_prior
from explorer.models.training.recipe import UPPER_LAYERS
from explorer.models.training.upper_layers import choose_upper_layers
from explorer.setup.training import Training
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Backbone, ModelRecord
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import write_on_backbone


def finetune(
    store: Store, photos: Photos, backbone: Backbone, head: Head, images: Array, track: Track
) -> ModelRecord:
    """The stored model after training on these `images`, from a `head` that already suits them.

    A random head would send large, meaningless gradients into the layers below.
    """
    classifier = Model(store, ModelRecord(backbone.title, "", backbone=backbone)).classifier()
    photos = replace(photos, preprocessing=backbone.preprocessing, model_pixels=classifier.pixels)
    layer, cut = choose_upper_layers(classifier, photos.pixels(images[np.array([0, -1])]))
    recipe = replace(UPPER_LAYERS, trains=layer, balanced=photos.images.outputs.exclusive)
    if recipe.balanced:
        # Training takes the classes' prior off the biases when it ends.
        head = Head(
            head.weight, head.bias + log_prior(photos.images.labels[images], len(head.bias))
        )
    training = Training(
        store=store,
        photos=photos,
        classifier=classifier,
        head=head,
        base_key=backbone.key,
        cut=cut,
        seconds_an_image=backbone.seconds_an_image,
        track=track,
    )
    trainer = training.run(recipe, images)
    key = write_on_backbone(store, backbone, trainer.head(), trainer.layers())
    note = (
        f"The model was finetuned: its layers from {layer} upward were trained with the head, for "
        f"{recipe.epochs} epochs on {len(images):,} images."
    )
    return ModelRecord(
        backbone.title, key, recipe, backbone=backbone, head_origin="finetuned", description=note
    )
