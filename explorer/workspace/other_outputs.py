"""The model's outputs that have no images. SURF leaves them out, but they may be its answer."""

from dataclasses import dataclass

import numpy as np

from explorer.models.head import Head
from explorer.models.loading.output_matching import output_names, without_line_numbers
from explorer.storage.store import Store
from explorer.workspace.manifest import ModelRecord


@dataclass(frozen=True)
class OtherOutputs:
    """Their `head` has a row for each of the `names`. Most workspaces have none."""

    head: Head
    names: list[str]


def other_outputs(store: Store, record: ModelRecord, width: int) -> OtherOutputs:
    if not (record.backbone and record.covered):
        return OtherOutputs(Head(np.empty((0, width), np.float32), np.empty(0, np.float32)), [])
    own = store.read_arrays(record.backbone.head_file)
    aliases = without_line_numbers(store.read_details(record.backbone.head_file)["aliases"])
    rows = np.setdiff1d(np.arange(len(own["bias"])), record.covered).tolist()
    return OtherOutputs(Head(own["weight"][rows], own["bias"][rows]), output_names(rows, aliases))
