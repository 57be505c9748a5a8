"""Format 1 scored only some held-out images, and dropped the outputs that had no images."""

import re
from dataclasses import replace

import numpy as np

from explorer.data.image_set import ImageSet
from explorer.data.labels.summary import describe_leak
from explorer.data.splits.split import with_copies_unscored
from explorer.setup.head_chooser import AMONG_ALL
from explorer.setup.scan import SCAN
from explorer.storage.store import Store
from explorer.workspace import kinds
from explorer.workspace.manifest import UNSCORED, Caveat, Manifest, ModelRecord
from explorer.workspace.shards import KEYS
from explorer.workspace.trained_weights import read_head, weights_name
from explorer.workspace.workspace import Workspace

_AMONG_COVERED = re.compile(r"Predictions and probabilities are among those[^.]*\.")


def widened(store: Store, manifest: Manifest, images: ImageSet) -> tuple[Manifest, ImageSet]:
    """The manifest and the images, in the same order, with today's scope."""
    if images.strata:
        copies: dict[str, dict[str, str]] = store.read_optional(SCAN, "copies", {})
        scored = with_copies_unscored(images, copies.get("originals", {}))
        images = scored if len(scored.scored) else images
    model = manifest.model
    if leak := describe_leak(images):
        others = (caveat for caveat in model.caveats if caveat.kind != UNSCORED)
        model = replace(model, caveats=(Caveat(UNSCORED, leak), *others))
    if covered := _covered_rows(store, model) if images.outputs.exclusive else []:
        description = _AMONG_COVERED.sub(AMONG_ALL, model.description)
        model = replace(model, covered=covered, description=description)
    return replace(manifest, model=model), images


def cut_shards_again(before: Workspace, after: Workspace) -> None:
    """A shard holds images of one role. They are copied, since a live module can't embed them."""
    for shard in after.photos.shards(range(len(after.images.names))):
        (task,), sources = after.embeddings.tasks(shard), before.embeddings.tasks(shard)
        if not task.done and all(source.done for source in sources):
            first = shard.start - before.photos.shard(shard.start).start
            stored = [source.arrays(*KEYS) for source in sources]
            joined = {key: np.concatenate([each[key] for each in stored]) for key in KEYS}
            after.store.write_arrays(
                task.name, {key: rows[first:][: len(shard)] for key, rows in joined.items()}
            )


def _covered_rows(store: Store, model: ModelRecord) -> list[int]:
    """Where the head's rows stand in the backbone's own head, if they are only some of those."""
    if not model.backbone or model.recipe:
        return []
    if not all(map(store.has, (model.backbone.head_file, weights_name(model.key)))):
        return []
    own = store.read_arrays(model.backbone.head_file)["weight"].astype(np.float32)
    rows = read_head(store, model).weight
    if model.edits:
        rows = store.read_arrays(kinds.REMOVED.file(model.key))["first_weight"]
    places = {row.tobytes(): place for place, row in enumerate(own)}
    found = [places.get(row.tobytes(), -1) for row in rows.astype(np.float32)]
    return [] if -1 in found or len(found) == len(own) else found
