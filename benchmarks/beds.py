"""Pursuit and its rivals on six models, and the attacks on Pursuit.

    python benchmarks/beds.py FOLDER PHOTOS [bars] [scores] [attacks] [BED ...]

PHOTOS holds caltech101, clothes, coffee and imagenette. The workspaces are kept in FOLDER. `bars`
measures Pursuit on the scored images, with each class weighing the same in the first three:

    bars alone    How often the bars, without the constant, give the model's answer.
    constant      How often the constant, without the bars, does. It is the trivial control.
    agreement     Of two images with one predicted class, of which only one has a concept's bar, how
                  often that one has the higher presence.
    any concept   EMD and agreement if pursuit may choose all concepts alike, and the share of its
                  bars that are then loose likenesses.

The attacks ask whether a good score is the head in disguise, or only "looks like the class":

    head cosine   The largest cosine of a class's centred weights with any concept, on average.
    top bar       The share of the predicted class's bars that its largest takes.
    random        The EMD of as many random directions, under Pursuit's offset and metric.
    one a class   Pursuit, started from one concept a class.
    shuffled      Picture match with each concept given another's patches.

`bars` prints the first three of these too, since they cost little.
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
from explorer.measures.intervals import bootstrap_mean
from explorer.measures.metrics import METRICS
from explorer.methods.autoencoders.batch_topk import BATCH_TOPK
from explorer.methods.autoencoders.mp_sae import MP_SAE
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.cdisco import CDISCO
from explorer.methods.controls import RANDOM
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.workspace import Workspace

BEDS: dict[str, dict[str, Any]] = {
    "caltech101": {},
    "resnet18": {"data": "clothes", "model": "resnet18.a1_in1k"},
    "dinov2": {"data": "clothes", "model": "facebook/dinov2-small"},
    "siglip": {"data": "clothes", "model": "google/siglip-base-patch16-224", "zero_shot": True},
    "coffee": {"data": "coffee/labels.csv", "model": "resnet18.a1_in1k"},
    "imagenette": {"data": "imagenette", "model": "resnet50.a1_in1k"},
}
RIVALS = sized((CDISCO, ICE, SAE, BATCH_TOPK, MP_SAE, PURSUIT), (CDISCO, PURSUIT))


def opened(folder: Path, photos: Path, bed: str) -> Workspace:
    if (folder / bed).exists():
        return Workspace(folder / bed)
    if not (options := BEDS[bed]):
        return open_workspace(BuildOptions(folder=folder / bed, caltech101=photos)).workspace
    explorer.build_workspace(folder / bed, **options | {"data": photos / options["data"]})
    return Workspace(folder / bed)


def scores(workspace: Workspace) -> None:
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
        *_attacked(workspace, spec),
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


def attacks(workspace: Workspace) -> None:
    """Print the EMD and picture match of Pursuit, and of what should do worse."""
    centred = float(workspace.banks.get(BankSpec(PURSUIT)).is_centred)
    specs = {
        "Pursuit": BankSpec(PURSUIT),
        "one a class": BankSpec(PURSUIT, options=(("centred", centred), ("concepts_a_class", 1))),
        "random concepts": BankSpec(RANDOM),
    }
    matches = picture_match_of(workspace)
    for title, spec in specs.items():
        run_tasks(workspace.scores.plan(spec) + matches.plan(spec), "", silently)
        match = matches.stored(spec)
        emd = workspace.scores.summary(spec).metrics["emd"].mean
        shown = match and METRICS["picture_match"].with_interval(match)
        print(f"{title} | emd {emd:.3f} | match {shown}", flush=True)
    bank = workspace.banks.get(BankSpec(PURSUIT))
    others = np.random.default_rng(0).permutation(bank.vectors.shape[1])
    shuffled = matches.by_class(BankSpec(PURSUIT), lambda c, k: bank.patches_of(c, others[k]))
    print(f"shuffled {shuffled.mean():.2f}" if len(shuffled) else "shuffled undefined", flush=True)


def _attacked(workspace: Workspace, spec: BankSpec) -> list[str]:
    bank, head, scored = workspace.banks.get(spec), workspace.head, workspace.images.scored
    pooled, (vectors,) = workspace.embeddings.pooled(scored), bank.vectors
    logits, rows = head.logits(pooled), unit_rows(head.weight - head.weight.mean(axis=0))
    amounts = bank.scores(pooled, workspace.banks.presence(spec, scored))[:, 0]
    sizes = np.abs(amounts * bank.importances[logits.argmax(axis=1)])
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
    steps = {step.__name__: step for step in (bars, scores, attacks)}
    for bed in [word for word in words if word not in steps] or BEDS:
        print(f"# {bed}")
        for name in [word for word in words if word in steps] or steps:
            steps[name](opened(Path(folder), Path(photos), bed))
