"""The sanity check, run on a workspace's model and stored."""

from dataclasses import asdict

from explorer.arrays import Array
from explorer.measures.sanity import SEEDS, SanityRow, sanity_check
from explorer.methods.base import Source
from explorer.methods.controls import SANITY_CONTROLS
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import Input
from explorer.workspace.workspace import Workspace

SANITY = Kind(name="sanity", path="checks/sanity-{}.safetensors", needs=(Input.HEAD,), revision=1)
_TRAINING_IMAGES_A_CLASS = 20


def sanity_rows(workspace: Workspace) -> list[SanityRow]:
    _, details = sanity_task(workspace).result()
    return [SanityRow(**row) for row in details["rows"]]


def sanity_plan(workspace: Workspace) -> list[Task]:
    if (task := sanity_task(workspace)).done:
        return []
    images = [*_training_images(workspace), *workspace.images.scored]
    return remaining([*workspace.embeddings.tasks(images), task])


def sanity_task(workspace: Workspace) -> Task:
    def check() -> Result:
        head, evaluation = workspace.head, workspace.images.scored
        layer = workspace.model.last_layer
        sources = [Source(layer=layer, readout=head, seed=seed) for seed in range(SEEDS)]
        banks = {
            control.name: [control.fit(source, {}, 1) for source in sources]
            for control in SANITY_CONTROLS
        }
        embeddings = map(workspace.embeddings.pooled, (_training_images(workspace), evaluation))
        training, held_out = embeddings
        rows = sanity_check(banks, head, training, held_out, workspace.images.labels[evaluation])
        return {}, {"rows": [asdict(row) for row in rows]}

    key = SANITY.key(workspace.inputs, [control.revision for control in SANITY_CONTROLS])
    seconds = 5 + 0.4 * len(workspace.images.classes)
    return Task(workspace.store, SANITY.file(key), "Checking", seconds, check)


def _training_images(workspace: Workspace) -> Array:
    return workspace.images.first_of_each_class(_TRAINING_IMAGES_A_CLASS, "train")
