"""Whether a proposed name picks out its own concept from patches that it was not chosen on.

python benchmarks/naming.py WORKSPACE [METHOD ...]

Each name is set against fresh patches of its concept and of nine others, drawn from the named ones.
The judge is the SigLIP that proposed it, so this shows consistency, not that people would agree.
"""

import sys
from pathlib import Path

import numpy as np
from harness import sized

from explorer.arrays import Array, unit_rows
from explorer.measures.intervals import bootstrap_mean
from explorer.methods.spec import BankSpec
from explorer.workspace.atlas.atlas import Atlas
from explorer.workspace.names.proposals import NAMING_PATCHES, embed_words
from explorer.workspace.workspace import Workspace

CONCEPTS, CHOICES, DRAWS = sized(60, 3), sized(10, 2), 200


def picked(likeness: Array, random: np.random.Generator) -> str:
    """How often a name, a row of the (M, M) likeness, prefers the concept on the diagonal."""
    shares = []
    for name, row in enumerate(likeness):
        rivals = random.permuted(np.tile(np.delete(row, name), (DRAWS, 1)), axis=1)
        shares.append(100 * (rivals[:, : CHOICES - 1].max(axis=1) < row[name]).mean())
    return "{:.0f}% [{:.0f}, {:.0f}]".format(*bootstrap_mean(np.array(shares)))


def measure(atlas: Atlas) -> None:
    random, names = np.random.default_rng(0), atlas.names(range(len(atlas)))
    named = [concept for concept, name in enumerate(names) if name.origin == "model"]
    fresh = {each: atlas.patches(each)[NAMING_PATCHES:][:NAMING_PATCHES] for each in named}
    drawn = random.permutation([each for each in named if fresh[each]])[:CONCEPTS].tolist()
    embed = atlas.workspace.proposals.embed_patches
    looks = unit_rows(np.array([embed(fresh[each]).sum(axis=0) for each in drawn]))
    likeness = embed_words([names[each].text for each in drawn]) @ looks.T
    own, shuffled = picked(likeness, random), picked(random.permutation(likeness), random)
    print(
        f"{atlas.spec.method.title}: {len(named)} of {len(atlas)} named. Own concept picked: "
        f"{own}; shuffled names: {shuffled}",
        flush=True,
    )


if __name__ == "__main__":
    workspace = Workspace(Path(sys.argv[1]))
    for method in sys.argv[2:] or ["pursuit", "ice", "craft", "sae"]:
        measure(Atlas(workspace, BankSpec(workspace.method(method))))
