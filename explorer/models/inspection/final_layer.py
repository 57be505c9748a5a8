"""Finding, in a traced forward pass, the linear map that gives a network's logits."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from explorer.errors import UserError
from explorer.models.inspection.anatomy import Layout
from explorer.models.running.devices import attempt
from explorer.models.running.hooks import ProductTap, one_vector

_ENDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "softmax": lambda logits: logits.softmax(dim=1),
    "log-softmax": lambda logits: logits.log_softmax(dim=1),
    "sigmoid": Tensor.sigmoid,
}
_LAYERS_PAIRED = 4
_MODULES_TRIED = 10
_WIDEST = 8192
_SIDES: tuple[Literal["input", "output"], ...] = ("output", "input")


class Call(NamedTuple):
    """One call of a module, with its first argument and its output."""

    module: nn.Module
    argument: Any
    output: Any

    def side(self, which: str) -> Any:
        """Return the call's "output", or else its input."""
        return self.output if which == "output" else self.argument


class NoFinalLayer(UserError):
    """The error for a network whose logits come from no linear step."""


@dataclass(frozen=True, kw_only=True)
class FinalLayer:
    """A linear step whose logits are `embeddings` @ `weight`.T + `bias`.

    Attributes:
        names: The linear layer, or the two whose inputs stand side by side in the embeddings.
        layout: It is applied at every place of such a grid, and its outputs are averaged.
        ending: What the model then does to the logits.
        place: Where that is in what the model returns, if it has a choice of logits.
    """

    names: tuple[str, ...]
    layout: Layout | None
    embeddings: Tensor
    weight: Tensor
    bias: Tensor
    ending: str = ""
    place: str = ""
    reads: Literal["input", "output"] = "input"

    @property
    def logits(self) -> Tensor:
        """Return the (N, C) logits of the traced images."""
        return self.embeddings @ self.weight.T + self.bias


def is_linear(module: nn.Module) -> bool:
    """Return whether a module is a linear layer, or a 1 × 1 convolution that acts as one."""
    return isinstance(module, nn.Linear | ProductTap) or (
        isinstance(module, nn.Conv2d) and module.kernel_size == (1, 1) and module.groups == 1
    )


def close(found: Tensor, expected: Tensor) -> bool:
    """Return whether two tensors have one shape, and differ only by rounding."""
    if found.shape != expected.shape:
        return False
    return bool((found - expected).abs().max() <= 2e-4 * expected.abs().max())


def find_final_layer(
    returned: Any, calls: Mapping[str, Call], images: int, outputs: int | None = None
) -> FinalLayer:
    """Find the linear step that gives a network's logits, from one traced pass.

    It refuses a network that returns nothing of the form W h + b, or a softmax or sigmoid of it.
    `outputs` is the number of class names, if there are any.
    """
    if not (tensors := output_tensors(returned, images)):
        raise UserError("The model's output is not a tensor of finite numbers; return its logits.")
    layers = list(_linear_maps(calls, images))
    found = [
        replace(layer, place=place)
        for place, tensor in tensors.items()
        if (layer := _map_giving(tensor, layers))
    ]
    # Features are returned beside the logits, and may come from a linear layer too.
    found = [each for each in found if not _feeds_another(each, layers, calls)] or (
        found if len(tensors) == 1 else []
    )
    if not found:
        reason = "no linear layer reads one vector an image"
        if layers:
            last = layers[0].names[0]
            reason = (
                f"its output is not that of its last linear layer, {last!r}: something else follows"
            )
        raise NoFinalLayer(
            f"SURF holds only at a final linear layer, and in this model {reason}; give a model "
            "that returns a linear layer's output."
        )
    best = min(found, key=lambda each: _preference(each, outputs))
    return best if len({each.names for each in found}) > 1 else replace(best, place="")


def output_tensors(returned: Any, images: int) -> dict[str, Tensor]:
    """Return the (N, C) tensors in what a network returned, by the way to each."""
    return {
        place: tensor.reshape(images, -1)
        for place, tensor in _tensors(returned, "output")
        if tensor.shape[:1] == (images,) and tensor.is_floating_point() and tensor.isfinite().all()
    }


def _tensors(value: Any, place: str) -> Iterator[tuple[str, Tensor]]:
    """Every tensor in nested tuples, mappings and objects, with the way to it."""
    if isinstance(value, Tensor):
        yield place, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _tensors(item, f"{place}[{key!r}]")
    elif isinstance(value, tuple | list):
        for index, item in enumerate(value):
            step = f".{value._fields[index]}" if hasattr(value, "_fields") else f"[{index}]"
            yield from _tensors(item, place + step)
    else:
        for name, item in getattr(value, "__dict__", {}).items():
            if isinstance(item, Tensor):
                yield f"{place}.{name}", item


def _preference(layer: FinalLayer, outputs: int | None) -> tuple[bool, ...]:
    """Lower is better. Among equals, the first that the model returns is taken."""
    width, words = len(layer.bias), f"{layer.place} {layer.names}".lower()
    fits_names = outputs is None or outputs == width or (outputs, width) == (2, 1)
    return not fits_names, "aux" in words, "logits" not in layer.place.lower()


def _feeds_another(layer: FinalLayer, layers: list[FinalLayer], calls: Mapping[str, Call]) -> bool:
    """Whether a later linear layer reads these outputs, as they are or after an activation."""
    order = list(calls)
    for other in layers:
        later = order.index(other.names[0]) > max(map(order.index, layer.names))
        if later and other.embeddings.shape == layer.logits.shape:
            pair = torch.stack([other.embeddings.flatten(), layer.logits.flatten()])
            if torch.corrcoef(pair)[0, 1] > 0.5:
                return True
    return False


def _linear_maps(calls: Mapping[str, Call], images: int) -> Iterator[FinalLayer]:
    """Every linear layer, as a map of one vector an image. The last to be called comes first."""
    for name, (module, argument, _) in reversed(list(calls.items())):
        if not is_linear(module) or not isinstance(argument, Tensor) or len(argument) != images:
            continue
        weight = module.state_dict().get("weight", module.weight).flatten(1)
        bias = module.bias if isinstance(module.bias, Tensor) else weight.new_zeros(len(weight))
        layout: Layout | None
        if argument.numel() == images * weight.shape[1]:
            layout = None
        elif isinstance(module, nn.Conv2d):
            layout = "channels-first"
        elif argument.ndim in (3, 4):
            layout = "sequence" if argument.ndim == 3 else "channels-last"
        else:
            continue
        embeddings = one_vector(argument, layout)
        yield FinalLayer(
            names=(name,), layout=layout, embeddings=embeddings, weight=weight, bias=bias
        )


def _map_giving(output: Tensor, layers: list[FinalLayer]) -> FinalLayer | None:
    """One layer's, or a weighted sum of two, with or without an ending."""
    fitting = [layer for layer in layers if len(layer.bias) == output.shape[1]]
    pairs = combinations(fitting[:_LAYERS_PAIRED][::-1], 2)
    groups = [(one,) for one in fitting] + [(a, b) for a, b in pairs if a.layout == b.layout]
    for group in groups:
        shares = dict.fromkeys([1.0, 1 / len(group)])
        for layer in (_weighted(group, [share] * len(group)) for share in shares):
            if close(layer.logits, output):
                return layer
            for name, ending in _ENDINGS.items():
                if _same_ending(ending(layer.logits), output):
                    return replace(layer, ending=name)
    for group in groups:
        # A temperature, or unequal shares.
        if (fitted := _fitted(group, output, lambda each: each)) and close(fitted.logits, output):
            return fitted
        for name, logs in {"softmax": output.log(), "log-softmax": output}.items():
            fitted = _fitted(group, logs, _centred) if logs.isfinite().all() else None
            if fitted and _same_ending(_ENDINGS[name](fitted.logits), output):
                return replace(fitted, ending=name)
    return None


def _fitted(
    group: tuple[FinalLayer, ...], logits: Tensor, seen: Callable[[Tensor], Tensor]
) -> FinalLayer | None:
    """Return the weighted sum of these layers whose logits, as `seen`, are nearest to these."""
    terms = torch.stack([seen(layer.logits).flatten() for layer in group], dim=1).cpu().double()
    solved = torch.linalg.lstsq(terms, seen(logits).reshape(-1, 1).cpu().double()).solution
    layer = _weighted(group, [float(f"{share:.6g}") for share in solved.flatten().tolist()])
    return layer if len(terms) > len(group) + 1 and layer.weight.any() else None


def _centred(logits: Tensor) -> Tensor:
    """Return the part of (N, C) logits that a softmax keeps."""
    return logits - logits.mean(dim=1, keepdim=True)


def _same_ending(found: Tensor, output: Tensor) -> bool:
    """Probabilities are compared by their logs, since confident ones all look alike."""
    if output.min() < 0 or found.min() < 0:
        return close(found, output)
    return close(found.clamp(min=1e-30).log(), output.clamp(min=1e-30).log())


def _weighted(group: tuple[FinalLayer, ...], shares: list[float]) -> FinalLayer:
    first = group[0]
    weights = [share * layer.weight for share, layer in zip(shares, group, strict=True)]
    bias = torch.stack([share * layer.bias for share, layer in zip(shares, group, strict=True)])
    if all(layer.embeddings.equal(first.embeddings) for layer in group):
        return replace(first, weight=torch.stack(weights).sum(dim=0), bias=bias.sum(dim=0))
    return replace(
        first,
        names=tuple(layer.names[0] for layer in group),
        embeddings=torch.cat([layer.embeddings for layer in group], dim=1),
        weight=torch.cat(weights, dim=1),
        bias=bias.sum(dim=0),
    )


def probed_head(
    network: nn.Module,
    inputs: Tensor,
    returned: Any,
    calls: Mapping[str, Call],
    outputs: int | None,
) -> FinalLayer | None:
    """Return the map from a late tensor h, or from h / ‖h‖, to the logits, if it is linear.

    Plus and minus each unit vector is put in h's place, which gives W and b if there are any. They
    count only if they give the network's own logits on the real `inputs`.
    """
    logits = output_tensors(returned, len(inputs))
    logits = {place: each for place, each in logits.items() if outputs in (None, each.shape[1])}
    for name, call in list(calls.items())[-2 : -2 - _MODULES_TRIED : -1]:
        for side in _SIDES:
            with attempt(Exception):  # the user's own code may raise anything on such a batch
                for layer in _probed_layers(network, inputs, name, call, side):
                    if layer.place in logits and close(layer.logits, logits[layer.place]):
                        return replace(layer, place="")
    return None


def _probed_layers(
    network: nn.Module, inputs: Tensor, name: str, call: Call, side: Literal["input", "output"]
) -> Iterator[FinalLayer]:
    heard = call.side(side)
    if not isinstance(heard, Tensor) or heard.ndim not in (2, 4) or heard.shape[1] > _WIDEST:
        return
    units = torch.eye(heard.shape[1]).to(heard)
    probes = torch.cat([units, -units]).reshape(-1, len(units), *[1] * (heard.ndim - 2))
    if side == "output":
        hook = call.module.register_forward_hook(lambda *_: probes)
    else:
        hook = call.module.register_forward_pre_hook(lambda _, given: (probes, *given[1:]))
    with hook:
        answers = output_tensors(network(inputs[:2]), len(probes))
    layout: Literal["channels-first"] | None = (
        "channels-first" if heard[0].numel() > len(units) else None
    )
    vectors = one_vector(heard, layout)
    for place, answer in answers.items():
        above, below = answer.chunk(2)
        weight, bias = (above - below).T / 2, (above + below).mean(dim=0) / 2
        # The logits, before a last scaling, are no embedding.
        if len(weight) != len(units) or not close(weight.diagonal().diag(), weight):
            for embeddings in (vectors, nn.functional.normalize(vectors)):
                yield FinalLayer(
                    names=(name,),
                    layout=layout,
                    embeddings=embeddings,
                    weight=weight,
                    bias=bias,
                    place=place,
                    reads=side,
                )
