"""The results that are shipped in `assets/`: `python -m explorer.cli.ship WORKSPACE`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from explorer.atlas.atlas import Atlas
from explorer.atlas.concept_evidence import Evidence
from explorer.atlas.concept_search import Search, found_concepts
from explorer.audit.audit import Audit
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.doubts import LabelDoubts
from explorer.benchmark import paper
from explorer.benchmark.checks.paper_checks import paper_checks_task
from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.checks.sanity import sanity_plan, sanity_task
from explorer.benchmark.checks.stability import checks_plan, stability_of
from explorer.cards.html.concept_strips import STRIP_HEATMAPS
from explorer.cards.puzzles import opening_classes, opening_image, puzzle_images
from explorer.data.decoding.framing import VIEWS
from explorer.jobs.console import track
from explorer.layers.features import layers_of
from explorer.layers.plans import layer_specs, layers_plan
from explorer.methods import registry
from explorer.methods.autoencoders.batch_topk import BATCH_TOPK
from explorer.methods.autoencoders.mp_sae import MP_SAE
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.base import Method
from explorer.methods.controls import RANDOM
from explorer.methods.craft import CRAFT
from explorer.methods.exact import EXACT
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import CURVE_KS, DEFAULT_K, BankSpec
from explorer.storage.store import Store
from explorer.storage.task_runner import run_plan
from explorer.storage.tasks import Result, Task
from explorer.study.slides.slide_choice import suggested_images, tour_image
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.building.presets import SAMPLE
from explorer.workspace.building.shipping import READY_WEIGHTS, RESULTS, SHIPPED, sizes_name
from explorer.workspace.manifest import IMAGES
from explorer.workspace.names.vocabulary import built_in_phrases
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

EVERY_K = range(1, max(paper.KS) + 1)
# A method is shipped only if it is listed here. Each gets its cards at the default K.
SCORED_KS: dict[Method, Sequence[int]] = {
    registry.CDISCO: paper.KS,
    registry.CDISCO_RELEASED: paper.KS,
    ICE: EVERY_K,
    CRAFT: EVERY_K,
    registry.CSHAP: paper.KS,
    registry.MCD: paper.KS,
    registry.HUMCD: paper.KS,
    SAE: paper.KS,
    registry.ACE: (DEFAULT_K,),
    PURSUIT: EVERY_K,
    EXACT: CURVE_KS,
}
# Their banks are large, so only their scores and checks at the default K are shipped.
_SCORED_ONLY = (BATCH_TOPK, MP_SAE)
LAYERS = ("layer2", "layer3", "layer4.0", "layer4.1", "layer4")
_SEEDS = 3
_SEEDED = (ICE, PURSUIT, registry.CDISCO, registry.CDISCO_RELEASED, RANDOM)
_NAMED = (PURSUIT, ICE, CRAFT, SAE)
_CHECKED = [BankSpec(method) for method in (*SCORED_KS, *_SCORED_ONLY)]
_FIRST_PUZZLES = 3


def shipped_plan(workspace: Workspace) -> dict[str, list[Task]]:
    """Return the fits, scores and checks among `shipped_tasks` in short steps, by description."""
    plan = {
        f"Fitting and scoring {method.title}": [
            task
            for spec in _scored_specs()
            if spec.method == method
            for task in workspace.scores.plan(spec)
        ]
        for method in (*SCORED_KS, *_SCORED_ONLY, *CONTROLS)
    }
    checks = [task for spec in _CHECKED for task in checks_plan(workspace, spec)]
    checks += [task for spec in _CHECKED for task in picture_match_of(workspace).plan(spec)]
    return plan | {"Checking the methods": [*checks, *sanity_plan(workspace)]}


def last_plan(workspace: Workspace) -> dict[str, list[Task]]:
    """Return the work that is left after `shipped_plan`, by description."""
    layers = layers_plan(workspace, layer_specs(LAYERS, [DEFAULT_K]))
    tests = {"Testing the model": Audit(workspace).tests_plan()}
    return layers | tests | {"Completing what is shipped": shipped_tasks(workspace)}


def shipped_names(workspace: Workspace) -> list[str]:
    """Return the names of the shipped files, besides the manifest and the list of images."""
    results = (task.name for task in shipped_tasks(workspace))
    return [weights_name(workspace.manifest.model.key), sizes_name(workspace.images), *results]


def shipped_tasks(workspace: Workspace) -> list[Task]:
    """Return a task for each shipped result."""
    specs, opening = list(map(BankSpec, SCORED_KS)), opening_classes(workspace)
    banks, atlases = workspace.banks, [Atlas(workspace, BankSpec(each)) for each in _NAMED]
    examples = examples_of(workspace)
    return [
        workspace.predictions_task(),
        *_first_views(workspace),
        *workspace.segments.tasks(),
        *map(banks.task, specs),
        *(banks.part(BankSpec(CRAFT, k), t) for k in EVERY_K if k != DEFAULT_K for t in opening),
        *map(examples.task, specs),
        *(examples.task(BankSpec(CRAFT, k), opening) for k in EVERY_K if k != DEFAULT_K),
        layers_of(workspace).list_task(),
        *map(workspace.scores.task, [*_scored_specs(), *layer_specs(LAYERS, [DEFAULT_K])]),
        *map(stability_of(workspace).task, _CHECKED),
        *map(picture_match_of(workspace).task, _CHECKED),
        workspace.pictured.task(BankSpec(EXACT)),
        sanity_task(workspace),
        paper_checks_task(workspace),
        workspace.proposals.words_task(built_in_phrases()),
        *(workspace.proposals.task(atlas.spec) for atlas in atlases),
        *(task for atlas in atlases for task in (atlas.measured.summary_task(), atlas.map_task())),
        atlases[0].measured.table_task(whole=True),
        MistakeConcepts(workspace).task,
        LabelDoubts(workspace).task,
        *(test.task for test in Audit(workspace).tests),
    ]


def _scored_specs() -> list[BankSpec]:
    return [
        *(BankSpec(method, k) for method, ks in SCORED_KS.items() for k in ks),
        *(BankSpec(method, seed=seed) for method in _SEEDED for seed in range(1, _SEEDS)),
        *map(BankSpec, (*_SCORED_ONLY, *CONTROLS)),
    ]


def _first_views(workspace: Workspace) -> list[Task]:
    """The embeddings that the pages open on, so that none of them has to load the network."""
    opening, *puzzles = puzzle_images(workspace)[:_FIRST_PUZZLES]
    examples = workspace.predictions.held_out_examples(workspace.images.labels[opening])
    slides = suggested_images(workspace)
    images = [*puzzles, workspace.images.held_out[0], *examples[:STRIP_HEATMAPS]]
    images += [*slides, tour_image(workspace, slides)]
    atlas = Atlas(workspace, BankSpec(PURSUIT))
    first = found_concepts(atlas, Search(), by_looks=False)[0]
    weaker = Evidence(atlas, first, np.arange(len(workspace.images.names))).weaker_images()
    images += chain(*weaker.values())
    views = [(opening, view) for view in VIEWS] + [(int(image), VIEWS[0]) for image in images]
    return [workspace.embeddings.view_task(*each) for each in dict.fromkeys(views)]


def ship(workspace: Workspace, destination: Store) -> None:
    """Put a complete workspace's shipped results in place of the `destination`'s."""
    store, images, manifest = workspace.store, workspace.images, workspace.manifest

    def sizes() -> Result:
        paths = (workspace.photos.root / name for name in images.names)
        return {"sizes": np.array([path.stat().st_size for path in paths], np.uint32)}, {}

    store.ensure(sizes_name(images), sizes)
    # All are read first, so that a missing one leaves the destination as it was.
    contents = {
        name: (store.root / name).read_bytes() for name in [IMAGES, *shipped_names(workspace)]
    }
    for folder in {name.partition("/")[0] for name in destination.names(RESULTS)}:
        destination.remove(folder)
    for name, data in contents.items():
        destination.write_bytes(name, data)
    replace(manifest, photos="", model=replace(manifest.model, shipped=True)).write(destination)
    destination.remove("locks")


def sample_tasks(workspace: Workspace) -> list[Task]:
    """Return a task for each result that the sample's first page shows."""
    spec, opening = BankSpec(workspace.opening_method), opening_image(workspace)
    views = [workspace.embeddings.view_task(opening, view) for view in VIEWS]
    cards = [workspace.banks.task(spec), examples_of(workspace).task(spec)]
    return [workspace.predictions_task(), *views, *cards]


def ship_sample(workspace: Workspace, destination: Store) -> None:
    """Put a sample's weights and its first page's results in place of the `destination`'s."""
    store, tasks = workspace.store, sample_tasks(workspace)
    run_plan({"Completing what is shipped": tasks}, track)
    for name in destination.names(RESULTS):
        destination.remove(name)
    destination.copy_results(store, [task.name for task in tasks])
    weights = store.root / weights_name(workspace.manifest.model.key)
    destination.write_bytes(READY_WEIGHTS, weights.read_bytes())
    destination.remove("locks")


def main(folder: str) -> None:
    """Complete a workspace of Caltech-101 or the sample, and put its results in `assets/`."""
    made = Workspace(Path(folder))
    if SAMPLE.trained and made.manifest.source == SAMPLE.source:
        ship_sample(made, Store(SAMPLE.trained / made.manifest.model.base))
        return
    run_plan(last_plan(made), track)
    ship(made, SHIPPED)


if __name__ == "__main__":
    main(sys.argv[1])
