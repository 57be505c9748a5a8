"""Moving the precomputed parts of the Caltech-101 workspaces into and out of `assets/`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from explorer.methods.base import Method
from explorer.methods.inner import LAYER_KS
from explorer.methods.registry import (
    ACE,
    CDISCO,
    CDISCO_RELEASED,
    CONTROLS,
    CRAFT,
    EXACT,
    FACE,
    ICE,
    METHODS,
    PURSUIT,
    RANDOM,
    SAE,
)
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.recipe import PAPER_MODEL, RESNET50
from explorer.paths import PAPER_MODEL_FOLDER, SHIPPED_FOLDER
from explorer.setup.paper_table import table_tasks
from explorer.storage.progress import Track, silently
from explorer.storage.store import Store
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import Task, remaining
from explorer.workspace import kinds
from explorer.workspace.atlas import Atlas
from explorer.workspace.layers.planning import layer_specs
from explorer.workspace.manifest import IMAGES, Manifest
from explorer.workspace.paper_checks import paper_checks_task
from explorer.workspace.puzzles import opening_classes
from explorer.workspace.sanity import sanity_plan, sanity_task
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.vocabulary import built_in_phrases
from explorer.workspace.workspace import Workspace

SHIPPED = Store(SHIPPED_FOLDER)
SHIPPED_MODELS = {RESNET50: SHIPPED, PAPER_MODEL: Store(PAPER_MODEL_FOLDER)}
# ACE and FACE embed thousands of pieces, and are fitted when somebody asks for them.
SHIPPED_METHODS = tuple(method for method in METHODS if method not in (ACE, FACE))
SHIPPED_KS = (1, 2, 3, 5, 10, 15, 20, 30)
SHIPPED_SEEDS = 3
SHIPPED_LAYERS = ("layer2", "layer3", "layer4.0", "layer4.1", "layer4")
_SEEDED = (ICE, PURSUIT, CDISCO, CDISCO_RELEASED, RANDOM)
_NAMED = (PURSUIT, ICE, CRAFT, SAE)
_OTHER_KS = [k for k in range(1, max(SHIPPED_KS) + 1) if k != DEFAULT_K]
_RESULTS = "*/**/*.safetensors"


def shipped_ks(method: Method) -> Sequence[int]:
    """Every K of the app's slider where one fit serves them all, and otherwise a few."""
    return range(1, max(SHIPPED_KS) + 1) if method.one_dictionary else SHIPPED_KS


def checks_plan(workspace: Workspace) -> dict[str, list[Task]]:
    """What is shipped besides banks and their scores at SHIPPED_KS, by description."""
    qualities = [workspace.qualities_plan(BankSpec(each)) for each in (*SHIPPED_METHODS, RANDOM)]
    return {
        "Scoring other K and seeds": [t for s in _scored() for t in workspace.scores.plan(s)],
        "Running the sanity check": sanity_plan(workspace),
        "Comparing with the paper": [paper_checks_task(workspace)],
        "Measuring distinctness and stability": [task for tasks in qualities for task in tasks],
    }


def shipped_tasks(workspace: Workspace) -> list[Task]:
    """The results that users get without computing them."""
    if workspace.manifest.model.variant:
        return table_tasks(workspace)
    specs, opening = map(BankSpec, SHIPPED_METHODS), opening_classes(workspace)
    banks, atlases = workspace.banks, [Atlas(workspace, BankSpec(each)) for each in _NAMED]
    return [
        workspace.predictions_task(),
        *(t for s in specs for t in (banks.task(s), *_qualities(workspace, s))),
        *map(workspace.scores.task, [*_scored(), *layer_specs(SHIPPED_LAYERS, LAYER_KS)]),
        *workspace.segments.tasks(),
        workspace.distinctness.task(BankSpec(RANDOM)),
        workspace.distinctness.fixed_positions_task(),
        workspace.pictured.task(BankSpec(EXACT)),
        sanity_task(workspace),
        paper_checks_task(workspace),
        *(banks.part(BankSpec(CRAFT, k), target) for k in _OTHER_KS for target in opening),
        workspace.proposals.words_task(built_in_phrases()),
        *(workspace.proposals.task(atlas.spec) for atlas in atlases),
        *(task for atlas in atlases for task in (atlas.measured.summary_task(), atlas.map_task())),
        atlases[0].measured.table_task(whole=True),
        banks.inner.cells.list_task(),
    ]


def shipped_names(workspace: Workspace) -> list[str]:
    return [weights_name(workspace.manifest.model.key), *(t.name for t in shipped_tasks(workspace))]


def _scored() -> list[BankSpec]:
    return [
        *(BankSpec(method, k) for method in SHIPPED_METHODS for k in shipped_ks(method)),
        *(BankSpec(method, seed=seed) for method in _SEEDED for seed in range(1, SHIPPED_SEEDS)),
        *map(BankSpec, CONTROLS),
    ]


def _qualities(workspace: Workspace, spec: BankSpec) -> list[Task]:
    return [workspace.distinctness.task(spec), workspace.stability.task(spec)]


def start_from_shipped(store: Store, photos: Path, model: str = RESNET50) -> None:
    store.copy_from(SHIPPED, IMAGES)
    replace(Manifest.read(SHIPPED_MODELS[model]), photos=str(photos)).write(store)


def copy_shipped_results(store: Store) -> None:
    """Copy what the workspace lacks. Copies keep it whole when a later release ships others."""
    model = Manifest.read(store).model
    # SAM's regions do not depend on the model.
    wanted = [(SHIPPED, kinds.SEGMENTS.pattern)]
    if model.shipped:
        wanted.append((SHIPPED_MODELS[model.name], _RESULTS))
    for shipped, pattern in wanted:
        for name in shipped.names(pattern):
            if not store.has(name):
                store.for_results.copy_from(shipped, name)


def ship(workspace: Workspace, destination: Store, track: Track = silently) -> None:
    run_tasks(remaining(shipped_tasks(workspace)), "Completing what is shipped", track)
    names = [IMAGES, *shipped_names(workspace)]
    contents = {name: (workspace.folder / name).read_bytes() for name in names}
    for name in destination.names(_RESULTS):
        destination.remove(name)
    for name, data in contents.items():
        destination.write_bytes(name, data)
    manifest = workspace.manifest
    replace(manifest, photos="", model=replace(manifest.model, shipped=True)).write(destination)
    # Every shipped model has the first one's split, so one list of images serves them all.
    if manifest.model.variant:
        destination.remove(IMAGES)
    destination.remove("locks")
