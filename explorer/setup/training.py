"""Training a workspace's model. Every shard and epoch is kept, so a killed run resumes."""

from dataclasses import asdict
from functools import cached_property

import numpy as np
from timm.models.resnet import ResNet

from explorer.arrays import Array, Arrays
from explorer.data.image_set import Role
from explorer.measures.accuracy import balanced_accuracy
from explorer.models.embedder import Embedder
from explorer.models.finetune import Trainer, even_out_classes
from explorer.models.network import create_network, trained_weights
from explorer.models.recipe import Recipe
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import Task, remaining
from explorer.workspace.photos import Photos
from explorer.workspace.training_cache import SCRATCH, trunk_name

_SECONDS_AN_IMAGE = 0.05
_BYTES_AN_IMAGE = 14 * 14 * 1024 * 2


class Training:
    """Trains on `photos`, keeping what the frozen layers compute under `SCRATCH`."""

    def __init__(self, store: Store, photos: Photos, base: str, seed: int, track: Track) -> None:
        self._store, self._photos, self._base, self._seed = store, photos, base, seed
        self._track = track

    def validation_accuracy(self, recipe: Recipe) -> float:
        """Class-balanced, on the validation images, of a model trained without them."""
        _, trainer = self._train(recipe, "train")
        validation = self._photos.images.having("validation")
        predictions = trainer.predict(self._inputs(recipe, validation, "Validating"))
        return balanced_accuracy(predictions, self._photos.images.labels[validation])

    def final_weights(self, recipe: Recipe) -> Arrays:
        """Of a model trained on everything that is not held out."""
        network, _ = self._train(recipe, "validation", "train")
        return trained_weights(network, recipe)

    def _train(self, recipe: Recipe, *roles: Role) -> tuple[ResNet, Trainer]:
        images = self._photos.images
        chosen = images.first_of_each_class(recipe.images_per_class, *roles)
        network = create_network(self._base, len(images.classes), self._seed)
        inputs = self._inputs(recipe, chosen, "Reading training images")
        trainer = Trainer(network, recipe, inputs, images.labels[chosen], self._seed)

        key = make_key(self._base, asdict(recipe), self._seed, self._photos.key(chosen))
        checkpoint = f"{SCRATCH}/checkpoint-{key}.safetensors"
        if self._store.has(checkpoint):
            trainer.resume(self._store.read_arrays(checkpoint))
        for _ in self._track(range(trainer.epoch, recipe.epochs), "Training"):
            trainer.train_epoch()
            self._store.write_arrays(checkpoint, trainer.checkpoint())
        if recipe.balanced:
            even_out_classes(network, images.labels[chosen])
        return network, trainer

    @cached_property
    def _frozen(self) -> Embedder:
        return Embedder(create_network(self._base, len(self._photos.images.classes)))

    def _inputs(self, recipe: Recipe, images: Array, description: str) -> Array:
        if recipe.trains == "all":
            return self._photos.pixels(images)
        shards = self._photos.shards(images)
        tasks = [self._trunk_maps(shard) for shard in shards]
        run_tasks(remaining(tasks), description, self._track)
        parts = []
        for shard, task in zip(shards, tasks, strict=True):
            part = task.arrays()["maps"][np.isin(shard, images)]
            if recipe.trains == "head":
                part = self._frozen.embed_from_trunk(part)["pooled"]
            parts.append(part)
        return np.concatenate(parts)

    def _trunk_maps(self, shard: range) -> Task:
        return Task(
            self._store,
            trunk_name(self._base, self._photos.key(shard)),
            "Reading training images",
            len(shard) * _SECONDS_AN_IMAGE,
            lambda: ({"maps": self._frozen.trunk_maps(self._photos.pixels(shard))}, {}),
            size=len(shard) * _BYTES_AN_IMAGE,
        )
