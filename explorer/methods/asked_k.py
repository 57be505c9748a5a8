"""From the K and the seeds that someone asks for to the banks that answer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.controls import BIAS_ONLY, PERFECT
from explorer.methods.spec import BankSpec

MAX_SEEDS = 20


def check_seeds(seeds: int) -> None:
    """Refuse a number of seeds that is out of range."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise UserError(f"{seeds} seeds is out of range; choose from 1 to {MAX_SEEDS}.")


def seeded(spec: BankSpec, seeds: int) -> list[BankSpec]:
    """Return the bank at seeds 0 to `seeds` - 1. One that no seed can change is repeated."""
    check_seeds(seeds)
    if spec.method.imported or spec.method.name in (PERFECT.name, BIAS_ONLY.name):
        return [spec] * seeds
    return [replace(spec, seed=seed) for seed in range(seeds)]


def fixed_k_note(methods: Iterable[Method], ks: Sequence[int]) -> str:
    """Say which methods are given at their own K and not at those asked for. Empty if none."""
    fixed = [
        f"{method.title} exists only at K = {method.fixed_k}"
        for method in dict.fromkeys(methods)
        if method.fixed_k is not None and set(ks) - {method.fixed_k}
    ]
    if not fixed:
        return ""
    return f"{'; '.join(fixed)}. That K is used, though you asked for {', '.join(map(str, ks))}."
