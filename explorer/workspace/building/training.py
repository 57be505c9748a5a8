"""Training a workspace's model. Every shard and epoch is kept, so a killed run resumes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property

import numpy as np

from explorer.arrays import Array
from explorer.models.classifier import Classifier
from explorer.models.head import Head
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import Cut
from explorer.models.training.finetune import Examples, Trainer, choose_upper_layers, log_prior
from explorer.models.training.recipe import UPPER_LAYERS, Recipe
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import Task, remaining
from explorer.workspace import kinds
from explorer.workspace.manifest import Backbone, ModelRecord
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.shards import lower_half_name
from explorer.workspace.trained_weights import write_on_backbone


@dataclass(frozen=True, kw_only=True)
class Training:
    """Trains `classifier` and `head` on `photos`, keeping the frozen half's outputs on disk.

    Attributes:
        base_key: Names the classifier as it is before training.
        cut: At or below the lowest trained layer. Without one, the pixels are kept.
    """

    store: Store
    photos: Photos
    classifier: Classifier
    head: Head
    base_key: str
    cut: Cut | None
    seconds_an_image: float
    seed: int = 0
    track: Track

    def run(self, recipe: Recipe, images: Array) -> Trainer:
        """Train on these images, and return the trainer after its last epoch."""
        labelled = self.photos.images
        examples = Examples(
            rows=self._rows(recipe, images),
            targets=labelled.targets[images],
            outputs=labelled.outputs,
            cut=self.cut,
        )
        trainer = Trainer(self.classifier, self.head, recipe, examples, self.seed)
        lesson = self.photos.key(images), examples.targets.tolist(), self.head.bias.tolist()
        key = make_key(self.base_key, asdict(recipe), self.seed, *lesson)
        checkpoint = kinds.TRAINING.file(f"checkpoint-{key}")
        if self.store.has(checkpoint):
            trainer.resume(self.store.read_arrays(checkpoint))
        for _ in self.track(range(trainer.epoch, recipe.epochs), "Training"):
            trainer.train_epoch()
            self.store.write_arrays(checkpoint, trainer.checkpoint())
        return trainer

    def _rows(self, recipe: Recipe, images: Array) -> Callable[[Array], Array]:
        """From places in `images` to the trainer's inputs. Only embeddings are held in memory."""
        tasks = {shard: self._task(shard) for shard in self.photos.shards(images)}
        run_tasks(remaining(tasks.values()), "Reading training images", self.track)

        @cache
        def embeddings(shard: range) -> Array:
            maps = tasks[shard].arrays()["maps"]
            embedded = (
                self._frozen.upper_half(self.cut, maps) if self.cut else self._frozen.embed(maps)
            )
            return embedded["pooled"]

        def row(image: int) -> Array:
            (shard,) = self.photos.shards([image])
            if recipe.trains == "head":
                return embeddings(shard)[shard.index(image)]
            return tasks[shard].row("maps", shard.index(image))

        return lambda places: np.stack([row(image) for image in images[places].tolist()])

    @cached_property
    def _frozen(self) -> Embedder:
        return Embedder(self.classifier)

    @cached_property
    def _bytes_an_image(self) -> int:
        return self._maps(range(1)).nbytes

    def _maps(self, shard: range) -> Array:
        pixels = self.photos.pixels(shard)
        return self._frozen.lower_half(self.cut, pixels) if self.cut else pixels

    def _task(self, shard: range) -> Task:
        layer = self.cut.layer if self.cut else ""
        return Task(
            self.store,
            lower_half_name(self.base_key, layer, self.photos.key(shard)),
            "Reading training images",
            len(shard) * self.seconds_an_image,
            lambda: ({"maps": self._maps(shard)}, {}),
            size=len(shard) * self._bytes_an_image,
        )


def finetune(
    store: Store, photos: Photos, backbone: Backbone, head: Head, images: Array, track: Track
) -> ModelRecord:
    """Train on these `images`, from a `head` that already suits them, and store the model.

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
