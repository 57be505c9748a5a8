"""Matching a data set's classes to a model's outputs by name, never by position."""

from collections.abc import Sequence

from explorer.data.listing import folded
from explorer.errors import UserError


def match_outputs(classes: Sequence[str], aliases: Sequence[Sequence[str]]) -> dict[str, int]:
    """The output of each class that has one. An output's first name counts before its others."""
    by_first: dict[str, list[int]] = {}
    by_any: dict[str, list[int]] = {}
    for output, names in enumerate(aliases):
        by_first.setdefault(folded(names[0]), []).append(output)
        for name in set(map(folded, names)):
            by_any.setdefault(name, []).append(output)
    found = {
        c: by_first.get(folded(c)) or by_any[folded(c)] for c in classes if folded(c) in by_any
    }
    if len(found) == len(classes):
        for name, outputs in found.items():
            if len(outputs) > 1:
                choices = " or ".join(aliases[output][-1] for output in outputs)
                raise UserError(f"The model has several outputs named {name!r}; call it {choices}.")
            if len(twins := [other for other in found if found[other] == outputs]) > 1:
                raise UserError(f"{' and '.join(twins)} are one class to the model; merge them.")
    return {name: outputs[0] for name, outputs in found.items()}


def output_names(outputs: Sequence[int], aliases: Sequence[Sequence[str]]) -> list[str]:
    """A distinct name for each of these outputs."""
    firsts = [folded(names[0]) for names in aliases]
    return [
        aliases[o][0] if firsts.count(firsts[o]) == 1 else f"{aliases[o][0]} ({o})" for o in outputs
    ]
