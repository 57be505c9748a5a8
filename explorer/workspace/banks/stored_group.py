"""What a workspace hands to a method: the training images predicted as one class."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from explorer.arrays import Array
from explorer.concepts.patches import squares_around
from explorer.data.decoding.framing import VIEW_SIZE, crops_of
from explorer.data.decoding.superpixels import cut_outs, superpixel_masks
from explorer.methods.base import Pieces
from explorer.workspace.banks.features import Features
from explorer.workspace.embedded_set import EmbeddedSet


@dataclass(frozen=True)
class StoredGroup:
    """One class's training images at one layer, as a `Group`.

    At seed 0 it has all that the layer offers; other seeds leave out a fifth.
    """

    embedded: EmbeddedSet
    features: Features
    target: int
    seed: int = 0
    limit: int | None = field(default=None, kw_only=True)

    @cached_property
    def images(self) -> Array:
        """Return its (n,) indices into the image set."""
        return self._resampled(self.features.fitting_images(self.target)[: self.limit])

    def cells(self) -> Array:
        """Return its images' (n, ..., D) cells."""
        return self.features.cells(self.target, self.images)

    def pooled(self) -> Array:
        """Return its images' (n, D) embeddings."""
        return self.features.pooled(self.target, self.images)

    def rivals(self) -> Array:
        """Return (n,) rival images, evenly spread over the classes."""
        images = self.embedded.predictions.rival_images(self.target)
        count = min(len(images), self.embedded.manifest.settings.fit_images)
        return self._resampled(images[np.linspace(0, len(images) - 1, count).astype(int)])

    def cells_of(self, images: Array) -> Array:
        """Return the last layer's (n, G, G, D) cells of any images."""
        return self.embedded.embeddings.cells(images)

    def random_pooled(self, count: int) -> Array:
        """Return up to (count, D) embeddings of training images of any class."""
        training = self.embedded.images.having("train")
        images = np.random.default_rng(self.seed).permutation(training)[:count].tolist()
        return np.array([self.embedded.embeddings.of_image(image).pooled for image in images])

    def crops(self, boxes: Array) -> Pieces:
        """Embed these (m, 3) squares of each of its first few images."""
        images = self.images[: self.embedded.manifest.settings.crop_images]
        runner, views = self.embedded.model.runner(), self.embedded.photos.pixels(images)
        embeddings = [runner.pieces(crops_of(view, boxes)) for view in views]
        return Pieces(
            images.repeat(len(boxes)), np.tile(boxes, (len(images), 1)), np.concatenate(embeddings)
        )

    def superpixels(self, images: int, count: int) -> Pieces:
        """Embed about `count` superpixels of each of its first `images`, on grey."""
        runner, chosen, parts = self.embedded.model.runner(), self.images[:images], []
        for image, view in zip(chosen, self.embedded.photos.pixels(chosen), strict=True):
            masks = superpixel_masks(view, count)
            embeddings = runner.pieces(cut_outs(view, masks))
            parts.append(Pieces(np.full(len(masks), image), squares_around(masks), embeddings))
        return Pieces(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def segments(self) -> Pieces:
        """Embed SAM's regions of those of its images that are segmented, by layer masking."""
        from explorer.models.helpers.regions import region_masks
        from explorer.models.running.layer_masking import embed_segments

        embedded = self.embedded
        width = embedded.model.last_layer.width
        parts = [Pieces(np.empty(0, int), np.empty((0, 3), int), np.empty((0, width), np.float32))]
        segmented = embedded.segments.images(self.target)
        for image, regions in zip(segmented, embedded.segments.regions(self.target), strict=True):
            masks = region_masks(regions, VIEW_SIZE)
            masks = masks[masks.any(axis=(1, 2))]
            if image in self.images and len(masks):
                (pixels,) = embedded.photos.pixels([image])
                embeddings = embed_segments(embedded.model.embedder(), pixels, masks)
                parts.append(Pieces(np.full(len(masks), image), squares_around(masks), embeddings))
        return Pieces(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def _resampled(self, images: Array) -> Array:
        """Drawn without replacement, since a repeated image would cluster with its own copy."""
        if not self.seed or len(images) < 2:
            return images
        order = np.random.default_rng([self.seed, self.target]).permutation(len(images))
        return np.delete(images, order[: max(1, len(images) // 5)])
