"""A network with an edited head, as a state dict that PyTorch loads without this package."""

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from explorer.arrays import Array
from explorer.atlas.editing.edit import Edit
from explorer.errors import UserError
from explorer.models.inspection.final_layer import is_linear


def plain_weights(edit: Edit) -> bytes:
    """Return a .safetensors file of the whole network.

    Where the model's own head is explained, the edited rows take their places in it, and it keeps
    its shape. Any other head replaces the final layer, with one output for each class.
    """
    workspace, head = edit.workspace, edit.head
    classifier = workspace.model.classifier()
    network, name = classifier.copy_on(torch.device("cpu")), classifier.anatomy.head
    layer = network.get_submodule(name)
    is_layer = is_linear(layer) and "weight" in layer.state_dict()
    if not is_layer or classifier.anatomy.head_reads == "output" or classifier.anatomy.token:
        raise _not_plain("This model's head is not a plain linear layer")
    own = _weight_of(layer)
    _check_plain(edit, own)
    weight, bias = head.weight, head.bias
    if (rows := _places(edit.first_weight, own)) is not None:
        weight, bias = own.copy(), np.zeros(len(own), np.float32)
        if (own_bias := layer.state_dict().get("bias")) is not None:
            bias[:] = own_bias.numpy()
        weight[rows], bias[rows] = head.weight, head.bias
    state = network.state_dict()
    state[f"{name}.weight"] = torch.tensor(weight).reshape(-1, *state[f"{name}.weight"].shape[1:])
    if bias.any() or f"{name}.bias" in state:
        state[f"{name}.bias"] = torch.tensor(bias)
    return save({key: tensor.contiguous().clone() for key, tensor in state.items()})


def _weight_of(layer: nn.Module) -> Array:
    return layer.state_dict()["weight"].flatten(1).numpy()


def _places(rows: Array, among: Array) -> list[int] | None:
    """Where each of these rows stands among the others, if they all do."""
    places = {row.tobytes(): place for place, row in enumerate(among.astype(np.float32))}
    found = [places.get(row.tobytes(), -1) for row in rows.astype(np.float32)]
    return None if -1 in found else found


def _check_plain(edit: Edit, own: Array) -> None:
    store, backbone = edit.workspace.store, edit.workspace.manifest.model.backbone
    if not backbone or not backbone.has_head or len(own) == 1:
        return
    found = store.read_arrays(backbone.head_file)["weight"]
    if found.shape != own.shape or not np.allclose(found, own, atol=1e-6):
        raise _not_plain("This model scales its final layer's output, or averages two")


def _not_plain(cause: str) -> UserError:
    return UserError(
        f"{cause}, so no state dict of it holds the edited head; take head_weight and head_bias "
        "from the new workspace."
    )
