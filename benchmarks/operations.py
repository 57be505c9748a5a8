"""How long single operations take, once their images are embedded and their models loaded.

python benchmarks/operations.py WORKSPACE
"""

import os
import statistics
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from harness import linked_copy, print_machine, sized, timed

import explorer
from explorer.atlas.atlas import Atlas
from explorer.atlas.concept_search import Search, found_concepts
from explorer.atlas.editing.edit import Edit
from explorer.atlas.editing.removal import Removal
from explorer.atlas.editing.report import report_on
from explorer.layers.features import layers_of
from explorer.layers.tracing import trace
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

BATCH, TRACES, READ = sized(1000, 4), sized(10, 2), sized(100_000, 100)
WORDS = ("a wheel", "black corner", "something striped", "yellow petals", "the night sky")


def time_explaining(workspace: Workspace) -> None:
    opened, images = explorer.open_workspace(workspace.folder), workspace.images
    names = [images.names[image] for image in images.held_out[:BATCH]]
    opened.explain(names[0], "pursuit")
    print(f"Explaining {len(names):,} images: {timed(opened.explain, names, 'pursuit')[1]:.2f} s")
    bank, pooled = (
        workspace.banks.get(BankSpec(PURSUIT)),
        workspace.embeddings.pooled(images.held_out),
    )
    presence = workspace.banks.presence(BankSpec(PURSUIT), images.held_out)
    assert presence is not None
    rows = (slice(place, place + 1) for place in range(len(names)))
    seconds = [timed(bank.contributions, pooled[row], presence[row])[1] for row in rows]
    print(f"Pursuit's bars for one embedding: {1000 * statistics.median(seconds):.1f} ms")

    tracemalloc.start()
    size = workspace.embeddings.pooled(np.resize(images.held_out, READ)).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"Reading {READ:,} embeddings: {peak / size:.2f} times their size in memory")


def time_fixing(workspace: Workspace) -> None:
    atlas = Atlas(workspace, BankSpec(PURSUIT))
    edit = Edit(atlas.workspace, Removal(atlas, [int(atlas.reliance.max(axis=0).argmax())]))
    print(f"Editing the head, with its report: {timed(report_on, edit)[1]:.1f} s")
    if workspace.proposals.has(atlas.spec):
        seconds = [timed(found_concepts, atlas, Search(words=each), True)[1] for each in WORDS]
        print(f"Searching by words: {1000 * statistics.median(seconds):.0f} ms")


def time_tracing(workspace: Workspace) -> None:
    """At the layer nearest to 80% of the depth, on one class's held-out images."""
    images, cells = workspace.images, layers_of(workspace)
    layer = min(cells.listed.usable, key=lambda each: abs(each.depth - 0.8))
    target = images.classes.index("helicopter")
    cells.halves()
    photos = map(
        workspace.photos.open, images.held_out[images.labels[images.held_out] == target][:TRACES]
    )
    runs = [
        timed(trace, workspace, p, layer, target, workspace.head.weight[target]) for p in photos
    ]
    first, *later = (seconds for _, seconds in runs)
    gap = max(abs(each.summed / each.total - 1) for each, _ in runs)
    print(
        f"Tracing to {layer.name}: {first:.1f} s at first, then {statistics.median(later):.1f} s "
        f"(slowest {max(later):.1f} s). The bars miss the total by up to {gap:.1%}"
    )


if __name__ == "__main__":
    print_machine()
    built = Path(sys.argv[1])
    with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
        # Traces and searches are cached, and a second run would time only that.
        os.environ["SURF_CACHE_DIR"] = str(Path(scratch, "cache"))
        kept = "photos", "model", "embeddings", "banks", "atlas", "proposals"
        copy = Workspace(linked_copy(built, Path(scratch), *kept))
        for measure in (time_explaining, time_fixing, time_tracing):
            measure(copy)
