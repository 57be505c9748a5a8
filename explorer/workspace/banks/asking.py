"""From the method, K and layer that someone names to the bank that answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, Protocol

from PIL.Image import Image

from explorer.concepts.bank import Tokens
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.controls import BIAS_ONLY, PERFECT
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.layers import LAST_LAYER, InnerLayer
from explorer.storage.tasks import Task
from explorer.workspace.workspace import Workspace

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


def asked_spec(
    workspace: Workspace,
    name: str | None,
    k: int | None = None,
    warn: Callable[[str], None] = lambda message: None,
    *,
    layer: str | None = LAST_LAYER,
) -> BankSpec:
    """Return the bank of the method of this name, or of the workspace's default method.

    It is refused unless it is at `layer`, which must be a layer's own name. So a caller that knows
    only the last layer is never handed another's concepts. With `layer=None`, the method's own
    layer is taken. `warn` hears if the method exists only at another K.
    """
    method = workspace.method(name)
    layer = method.layer if layer is None else layer
    if method.layer not in (LAST_LAYER, layer):
        where = "the last layer" if layer == LAST_LAYER else layer
        raise UserError(
            f"{method.title} was imported at the layer {method.layer}, and this needs concepts of "
            f"{where}; give it to `explain`, or alone to `benchmark`."
        )
    if layer != LAST_LAYER and (obstacle := workspace.banks.obstacle(method, layer)):
        raise UserError(obstacle)
    if k is not None and (note := fixed_k_note([method], [k])):
        warn(note)
    workspace.methods.announce(method)
    return BankSpec(method, DEFAULT_K if k is None else k, layer=layer)


def token_places(layer: InnerLayer, tokens: Tokens) -> slice:
    """Return where these tokens lie among a layer's P cells. Registers count only as "all"."""
    return {"all": slice(None), "patches": slice(layer.leading, None), "class": slice(1)}[tokens]


class Traced(Protocol):
    """One logit, shared out among the concepts of an earlier layer."""

    def record(self, classes: Sequence[str]) -> dict[str, Any]:
        """Return it as in `explain --json`."""

    def text(self, title: str) -> str:
        """Return it as the command prints it, for the class of this title."""


class EarlierLayers(Protocol):
    """All that the commands and Python know of the subject that works before the last layer."""

    def layer_named(self, workspace: Workspace, name: str) -> InnerLayer:
        """Return the layer of this name or alias, or refuse it."""

    def block_output(self, workspace: Workspace, block: int) -> InnerLayer | None:
        """Return the output of a transformer's block of this index, if it can be told by name."""

    def layer_methods(
        self, workspace: Workspace, layer: str, names: Sequence[str] | None
    ) -> list[BankSpec]:
        """Return the rows of these names at a layer, or else those of all its methods."""

    def layer_specs(
        self, layers: Sequence[str], ks: Sequence[int], asked: Sequence[BankSpec] = ()
    ) -> list[BankSpec]:
        """Return these rows at each layer and K, with those without which they can't be read."""

    def layers_plan(self, workspace: Workspace, specs: Sequence[BankSpec]) -> dict[str, list[Task]]:
        """Return the work that is left before these rows are scored, by description."""

    def traced_logit(self, workspace: Workspace, photo: Image, layer: str, target: int) -> Traced:
        """Share out a photo's logit for one class among a layer's concepts."""


def earlier_layers() -> EarlierLayers:
    """Return that subject. It is found by name, so that nothing else has to import it."""
    return resolve_name("explorer.layers.plans")
