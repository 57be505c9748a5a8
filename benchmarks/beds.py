"""Pursuit and its rivals on five models, and the attacks on each of Pursuit's variants.

    python benchmarks/beds.py FOLDER PHOTOS [scores] [attacks] [BED ...]

PHOTOS holds caltech101, clothes and imagenette. The workspaces are kept in FOLDER. The attacks ask
whether a good score is the head in disguise, or only "looks like the class":

    head cosine   The largest cosine of a class's centred weights with any concept, on average.
    top bar       The share of the predicted class's bars that its largest takes.
    random        The EMD of as many random directions, under the variant's offset and metric.
    one a class   The variant, started from one concept a class.
    shuffled      Picture match with each concept given another's patches.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from harness import sized

import explorer
from explorer.arrays import unit_rows
from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.rows import score_row
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.measures import surf
from explorer.measures.bank_checks import rebuilds_head
from explorer.measures.metrics import METRICS
from explorer.methods.autoencoders.batch_topk import BATCH_TOPK
from explorer.methods.autoencoders.mp_sae import MP_SAE
from explorer.methods.autoencoders.sae import SAE
from explorer.methods.cdisco import CDISCO
from explorer.methods.controls import RANDOM
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.pursuit_variants import VARIANTS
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


def attacks(workspace: Workspace) -> None:
    chosen = VARIANTS[int(workspace.banks.get(BankSpec(PURSUIT)).facts["variant"])]
    specs = {
        "as found": BankSpec(PURSUIT, options=(("variant", "as found"),)),
        chosen.name: BankSpec(PURSUIT),
    }
    specs["one a class"] = BankSpec(
        PURSUIT, options=(("variant", chosen.name), ("concepts_a_class", 1))
    )
    for title, spec in (specs | {"random concepts": BankSpec(RANDOM)}).items():
        run_tasks(
            workspace.scores.plan(spec) + picture_match_of(workspace).plan(spec), "", silently
        )
        match = picture_match_of(workspace).stored(spec)
        cells = [
            f"emd {workspace.scores.summary(spec).metrics['emd'].mean:.3f}",
            f"match {match and METRICS['picture_match'].with_interval(match)}",
        ]
        if spec.method == PURSUIT:
            cells += _attacked(workspace, spec)
        print(title, *cells, sep=" | ", flush=True)


def _attacked(workspace: Workspace, spec: BankSpec) -> list[str]:
    bank, head, random = workspace.banks.get(spec), workspace.head, np.random.default_rng(0)
    pooled, (vectors,) = workspace.embeddings.pooled(workspace.images.scored), bank.vectors
    logits, rows = head.logits(pooled), unit_rows(head.weight - head.weight.mean(axis=0))
    bars = np.abs(bank.scores(pooled)[:, 0] * bank.importances[logits.argmax(axis=1)])
    assert isinstance(bank.projection, Pursuit)
    noise = unit_rows(random.standard_normal(vectors.shape))
    dictionary = Dictionary(noise, bank.projection.dictionary.metric)
    centred = bank.centred(pooled, 0)
    rebuilt = dictionary.pursue(centred, spec.k).rebuilt(noise) + pooled - centred
    others = random.permutation(len(vectors))
    shuffled = picture_match_of(workspace).by_class(
        spec, lambda c, k: bank.patches_of(c, others[k])
    )
    return [
        f"shuffled {shuffled.mean():.2f}" if len(shuffled) else "shuffled undefined",
        f"head cosine {np.abs(rows @ vectors.T).max(axis=1).mean():.2f}",
        f"rebuilds head {rebuilds_head(bank, head)}",
        f"top bar {(bars.max(axis=1) / bars.sum(axis=1).clip(min=1e-30)).mean():.0%}",
        f"random {surf.emd(logits, head.logits(rebuilt)).mean():.3f}",
    ]


if __name__ == "__main__":
    folder, photos, *words = sys.argv[1:]
    steps = [step for step in (scores, attacks) if step.__name__ in words] or [scores, attacks]
    for bed in [word for word in words if word not in ("scores", "attacks")] or BEDS:
        print(f"# {bed}")
        for step in steps:
            step(opened(Path(folder), Path(photos), bed))
