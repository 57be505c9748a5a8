"""The tables of docs/evidence/pursuit.md: Pursuit on six models, at K = 5.

    python benchmarks/pursuit.py FOLDER PHOTOS [STEP ...] [MODEL ...]

PHOTOS holds the folders caltech101, clothes, coffee and imagenette. Each model's workspace is built
in FOLDER, or reused from there. The models are the keys of MODELS, and the steps are:

    bars        What Pursuit's bars say, and whether they are the head in disguise.
    rivals      The other methods' scores.
    ablations   The EMD of Pursuit with one of its parts changed.
    pictures    The picture match of Pursuit, and of what should do worse.

All models and all steps are run, unless some are named.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from harness import sized

import explorer
from explorer.arrays import Array, unit_rows
from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.rows import score_row
from explorer.concepts.likeness import LEAST_PRESENCE
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.measures import surf
from explorer.measures.bank_checks import rebuilds_head
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.metrics import METRICS
from explorer.methods.autoencoders.batch_topk import BATCH_TOPK
from explorer.methods.autoencoders.mp_sae import MP_SAE
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.cdisco import CDISCO
from explorer.methods.controls import RANDOM
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT, concepts_a_class
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.workspace import Workspace

MODELS: dict[str, dict[str, Any]] = {
    "caltech101": {},
    "resnet18": {"data": "clothes", "model": "resnet18.a1_in1k"},
    "dinov2": {"data": "clothes", "model": "facebook/dinov2-small"},
    "siglip": {"data": "clothes", "model": "google/siglip-base-patch16-224", "zero_shot": True},
    "coffee": {"data": "coffee/labels.csv", "model": "resnet18.a1_in1k"},
    "imagenette": {"data": "imagenette", "model": "resnet50.a1_in1k"},
}
RIVALS = sized((CDISCO, ICE, SAE, BATCH_TOPK, MP_SAE, PURSUIT), (CDISCO, PURSUIT))


def opened(folder: Path, photos: Path, model: str) -> Workspace:
    """Return a model's workspace, building it if it is not there."""
    if (folder / model).exists():
        return Workspace(folder / model)
    if not (options := MODELS[model]):
        return open_workspace(BuildOptions(folder=folder / model, caltech101=photos)).workspace
    explorer.build_workspace(folder / model, **options | {"data": photos / options["data"]})
    return Workspace(folder / model)


def rivals(workspace: Workspace) -> None:
    """Print each method's EMD, and its Top-1 on the model's mistakes."""
    for method in (each for each in RIVALS if not workspace.unavailable(each)):
        run_tasks(workspace.scores.plan(spec := BankSpec(method)), "", silently)
        summary = score_row(workspace, spec).summary
        cells = (
            f"{name} {METRICS[name].with_interval(summary.metrics[name])}"
            for name in ("emd", "mistakes_top1")
            if name in summary.metrics
        )
        print(method.title, *cells, dict(summary.facts), sep=" | ", flush=True)


def bars(workspace: Workspace) -> None:
    """Print how much Pursuit's bars say, and how well they go with what is in the photo."""
    run_tasks(workspace.scores.plan(spec := BankSpec(PURSUIT)), "", silently)
    bank, head, images = workspace.banks.get(spec), workspace.head, workspace.images
    pooled = workspace.embeddings.pooled(images.scored)
    presence, logits = workspace.banks.presence(spec, images.scored), head.logits(pooled)
    assert presence is not None
    answers, constants = logits.argmax(axis=1), bank.constants(head.bias)
    own, free = (bank.scores(pooled, each) for each in (presence, np.ones_like(presence)))

    def mean(values: Array) -> str:
        return "{:.3f} [{:.3f}, {:.3f}]".format(*bootstrap_mean(values, images.scored_strata))

    print(
        f"{'centred' if bank.is_centred else 'plain'}, {bank.vectors.shape[1]} concepts",
        f"emd {mean(surf.emd(logits, constants + bank.totals(own)))}",
        f"bars alone {mean(1.0 * (bank.totals(own).argmax(axis=1) == answers))}",
        f"constant {mean(1.0 * (constants.argmax() == answers))}",
        f"agreement {agreement(own[:, 0] > 0, presence, answers):.0%}",
        f"any concept: emd {mean(surf.emd(logits, constants + bank.totals(free)))}",
        f"agreement {agreement(free[:, 0] > 0, presence, answers):.0%}",
        f"loose {(presence[free[:, 0] > 0] < LEAST_PRESENCE).mean():.0%}",
        *_disguise_checks(workspace, spec),
        sep=" | ",
        flush=True,
    )


def agreement(has_bar: Array, presence: Array, classes: Array) -> float:
    """Return how often a bar's image has more presence than one of its class without that bar.

    The first two are (N, M), and the classes (N,). Every bar weighs the same.
    """
    shares = []
    for image, concept in np.argwhere(has_bar):
        others = presence[(classes == classes[image]) & ~has_bar[:, concept], concept]
        if len(others):
            shares.append((presence[image, concept] > others).mean())
    return float(np.mean(shares))


def ablations(workspace: Workspace) -> None:
    """Print the EMD of Pursuit's variants, and of plain pursuit over other methods' concepts."""

    def show(title: str, emd: Estimate) -> None:
        print(f"{title} | emd {METRICS['emd'].with_interval(emd)}", flush=True)

    centred = workspace.banks.get(BankSpec(PURSUIT)).is_centred
    specs = {
        "Pursuit": BankSpec(PURSUIT),
        "plain fit" if centred else "centred fit": _variant(workspace, centred=not centred),
        "no merging": _variant(workspace, duplicate_cosine=1),
        "one concept a class": _variant(workspace, concepts_a_class=1),
    }
    for title, spec in specs.items():
        run_tasks(workspace.scores.plan(spec), "", silently)
        show(title, workspace.scores.summary(spec).metrics["emd"])

    head, images = workspace.head, workspace.images
    pooled, strata = workspace.embeddings.pooled(images.scored), images.scored_strata
    for spec in (BankSpec(ICE, concepts_a_class(len(images.classes))), BankSpec(SAE)):
        if not workspace.unavailable(spec.method):
            run_tasks(workspace.banks.plan(spec), "", silently)
            vectors = workspace.banks.get(spec).vectors.reshape(-1, pooled.shape[1])
            rebuilt = Dictionary(vectors).pursue(pooled, DEFAULT_K).rebuilt(vectors)
            errors = surf.emd(head.logits(pooled), head.logits(rebuilt))
            show(f"pursuit over {spec.method.title}'s concepts", bootstrap_mean(errors, strata))


def pictures(workspace: Workspace) -> None:
    """Print the picture match of Pursuit and of three controls, with intervals over classes."""
    matches, bank = picture_match_of(workspace), workspace.banks.get(own := BankSpec(PURSUIT))
    specs = {
        "Pursuit": own,
        "one concept a class": _variant(workspace, concepts_a_class=1),
        "random concepts": BankSpec(RANDOM),
    }
    found = {}
    for title, spec in specs.items():
        run_tasks(matches.plan(spec), "", silently)
        found[title] = matches.stored(spec)
    others = np.random.default_rng(0).permutation(bank.vectors.shape[1])
    shuffled = matches.by_class(own, lambda target, k: bank.patches_of(target, others[k]))
    found["shuffled examples"] = bootstrap_mean(shuffled) if len(shuffled) else None
    for title, match in found.items():
        print(title, METRICS["picture_match"].with_interval(match) if match else "–", sep=" | ")


def _variant(workspace: Workspace, **changes: float) -> BankSpec:
    """Return Pursuit with these options. It keeps the workspace's fit, unless that is changed."""
    options = {"centred": workspace.banks.get(BankSpec(PURSUIT)).is_centred} | changes
    return BankSpec(
        PURSUIT, options=tuple((name, float(options[name])) for name in sorted(options))
    )


def _disguise_checks(workspace: Workspace, spec: BankSpec) -> list[str]:
    """Return the figures that would show a bank to be the head in disguise."""
    bank, head, scored = workspace.banks.get(spec), workspace.head, workspace.images.scored
    pooled, (vectors,) = workspace.embeddings.pooled(scored), bank.vectors
    logits, rows = head.logits(pooled), unit_rows(head.weight - head.weight.mean(axis=0))
    scores = bank.scores(pooled, workspace.banks.presence(spec, scored))[:, 0]
    sizes = np.abs(scores * bank.importances[logits.argmax(axis=1)])
    assert isinstance(bank.projection, Pursuit)
    noise = unit_rows(np.random.default_rng(0).standard_normal(vectors.shape))
    dictionary = Dictionary(noise, bank.projection.dictionary.metric)
    centred = bank.centred(pooled, 0)
    rebuilt = dictionary.pursue(centred, spec.k).rebuilt(noise) + pooled - centred
    return [
        f"head cosine {np.abs(rows @ vectors.T).max(axis=1).mean():.2f}",
        f"rebuilds head {rebuilds_head(bank, head)}",
        f"top bar {(sizes.max(axis=1) / sizes.sum(axis=1).clip(min=1e-30)).mean():.0%}",
        f"random {surf.emd(logits, head.logits(rebuilt)).mean():.3f}",
    ]


if __name__ == "__main__":
    folder, photos, *words = sys.argv[1:]
    steps = {step.__name__: step for step in (bars, rivals, ablations, pictures)}
    for model in [word for word in words if word not in steps] or MODELS:
        print(f"# {model}")
        for name in [word for word in words if word in steps] or steps:
            steps[name](opened(Path(folder), Path(photos), model))
