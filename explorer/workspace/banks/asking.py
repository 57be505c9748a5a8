"""From the method, K and layer that someone names to the bank that answers."""

from collections.abc import Callable

from explorer.errors import UserError
from explorer.methods.asked_k import fixed_k_note
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.layers import LAST_LAYER
from explorer.workspace.workspace import Workspace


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
