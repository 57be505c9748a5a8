"""Finding any network's final linear layer and feature grid, by watching it run on real images."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from explorer.arrays import Array
from explorer.data.decoding.framing import Size
from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.head import Head
from explorer.models.inspection.anatomy import Anatomy, Cells, Layout, Token
from explorer.models.inspection.final_layer import (
    Call,
    FinalLayer,
    NoFinalLayer,
    close,
    find_final_layer,
    is_linear,
    probed_head,
)
from explorer.models.preprocessing import Preprocessing
from explorer.models.running.devices import attempt, best_device, running
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import add_tap, as_grid, head_input, listen
from explorer.models.running.layer_masking import masked_embeddings
from explorer.option_names import option

_MAX_LEADING_TOKENS = 8
_RANDOM = "The model gives different results for the same images; turn off its randomness."
_UNKNOWN = Anatomy(head="", grid="", layout="channels-first", cells="crops", folded=False)


class Dissected(NamedTuple):
    """A classifier, its head, and `notes` in sentences on how its logits were read."""

    classifier: Classifier
    head: Head
    notes: list[str]


@torch.inference_mode()
def dissect(
    network: nn.Module, preprocessing: Preprocessing, pixels: Array, outputs: int | None = None
) -> Dissected:
    """Find a network's head and grid by running it on (N, H, W, 3) pixels.

    Refuse one whose logits are not W h + b.

    `outputs` is the number of class names, which tells the logits from other tensors.
    """
    with running(best_device()):
        try:
            return _dissect(network, preprocessing, pixels, outputs, _UNKNOWN)
        except NoFinalLayer:
            with attempt(Exception):  # the user's own code may raise anything
                subject = Embedder(Classifier(network, preprocessing, _UNKNOWN))
                tap = add_tap(subject.network, ())
                subject.network(subject.inputs(pixels))
                tapped = replace(_UNKNOWN, product=list(tap.weight.shape))
                return _dissect(network, preprocessing, pixels, outputs, tapped)
            raise


def _dissect(
    network: nn.Module,
    preprocessing: Preprocessing,
    pixels: Array,
    outputs: int | None,
    start: Anatomy,
) -> Dissected:
    try:
        with attempt():
            subject = Embedder(Classifier(network, preprocessing, start))
            returned, calls = _trace(subject, pixels)
    except UserError:
        raise
    except Exception as error:  # the user's own code may raise anything
        reason = str(error).partition("\n")[0]
        raise UserError(
            f"The model cannot be copied and run on a batch of {preprocessing.channels} × "
            f"{preprocessing.framing.size} images ({type(error).__name__}: {reason}); check the "
            "model and its input size."
        ) from error
    try:
        final = find_final_layer(returned, calls, len(pixels), outputs)
    except NoFinalLayer:
        if not (
            probed := probed_head(subject.network, subject.inputs(pixels), returned, calls, outputs)
        ):
            raise
        final = probed
    head, *others = final.names
    found = replace(
        start,
        head=head,
        second_head="".join(others),
        head_layout=final.layout,
        head_reads=final.reads,
        unit_length=bool((final.embeddings.norm(dim=1) - 1).abs().max() < 1e-4),
    )
    found = replace(found, takes_one=_takes_one(subject, found, pixels, final.embeddings))
    with attempt(Exception):  # a network that can't be sped up is run as it is
        fast = Embedder(Classifier(network, preprocessing, replace(found, folded=True)))
        fast_calls = _trace(fast, pixels)[1]
        arguments = {name: fast_calls[name].side(final.reads) for name in final.names}
        if close(head_input(arguments, found), final.embeddings):
            subject, calls, found = fast, fast_calls, fast.anatomy

    for anatomy in _possible_anatomies(found, calls, final.embeddings, preprocessing.framing.size):
        subject.anatomy = anatomy
        with attempt(RuntimeError, ValueError, AssertionError):
            pooled, cells = subject.pooled_and_cells(subject.inputs(pixels))
            if close(pooled, final.embeddings) and math.prod(cells.shape[1:3]) > 1:
                break
    else:
        raise UserError(_RANDOM)
    anatomy = replace(
        anatomy,
        nonnegative=bool(pooled.min() >= 0 and cells.min() >= 0),
        maskable=anatomy.cells == "averaged" and _masking_agrees(subject, pixels[0], pooled[0]),
    )
    layer = Head(final.weight.cpu().numpy(), final.bias.cpu().numpy())
    return Dissected(Classifier(network, preprocessing, anatomy), layer, _notes(final))


def _takes_one(subject: Embedder, found: Anatomy, pixels: Array, expected: Tensor) -> bool:
    """Whether it runs on one image. Refuses it if an image's h depends on the rest of its batch."""

    def first_of(batch: Array) -> Tensor:
        return listen(subject.network, replace(found, grid=found.head), subject.inputs(batch))[0][0]

    if not close(first_of(pixels[[0, 0]]), expected[0]):
        if not close(first_of(pixels), expected[0]):
            raise UserError(_RANDOM)
        raise UserError(
            "The model's answer for an image depends on the other images in its batch, as with "
            "batch norm that has track_running_stats=False; give one that answers each on its own."
        )
    with attempt(Exception):  # the user's own code may raise anything
        return close(first_of(pixels[:1]), expected[0])
    return False


def _notes(final: FinalLayer) -> list[str]:
    notes = []
    if final.place:
        notes.append(
            f"The model returns several linear outputs; {final.place} is taken as its logits."
        )
    if final.ending:
        notes.append(f"The model ends in a {final.ending}; the logits before it are explained.")
    return notes


def _trace(subject: Embedder, pixels: Array) -> tuple[Any, dict[str, Call]]:
    """What the network returns, and each module's last call in the order that they ended."""
    calls: dict[str, Call] = {}

    def record(name: str, module: nn.Module, arguments: tuple[Any, ...], output: Any) -> None:
        calls.pop(name, None)
        # What follows a linear layer may overwrite its output, which would hide that step.
        kept = output.clone() if is_linear(module) else output
        calls[name] = Call(module, next(iter(arguments), None), kept)

    with ExitStack() as hooks:
        for name, module in subject.network.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(record, name)))
        return subject.network(subject.inputs(pixels)), calls


def _possible_anatomies(
    found: Anatomy, calls: Mapping[str, Call], embeddings: Tensor, size: Size
) -> Iterator[Anatomy]:
    """Best first, and nearest the head first. As a grid, the head stands for its own input."""
    earlier = list(calls)[: list(calls).index(found.head)][::-1]
    outputs = {name: calls[name].output for name in earlier}
    if found.head_layout:
        outputs = {found.head: calls[found.head].side(found.head_reads)} | outputs
    grids = [
        replace(found, grid=name, layout=layout, sequence_grid=shape)
        for name, output in outputs.items()
        for layout, shape in grid_layouts(output, size)
    ]

    def is_h(vectors: Tensor) -> bool:
        return close(nn.functional.normalize(vectors) if found.unit_length else vectors, embeddings)

    for grid in grids:
        output = outputs[grid.grid]
        mean = as_grid(output, grid.layout, grid.sequence_grid).mean(dim=(1, 2))
        if is_h(mean):
            if not found.second_head:
                yield replace(grid, cells="averaged")
        elif grid.layout == "sequence":
            if is_h(output[:, : len(found.heads)].flatten(1)):
                yield replace(grid, cells="tokens")
            elif is_h(torch.cat([output[:, 0], mean], dim=1)):
                yield replace(grid, cells="token and mean")
            for name, call in calls.items():
                pooled = call.output if _is_tail(call.argument, output) else None
                if isinstance(pooled, Tensor) and pooled.ndim == 2 and is_h(pooled):
                    yield replace(grid, cells="pooled", pool=name)
    if grids and not found.head_layout:
        yield replace(grids[0], cells="carried")
    yield replace(found, grid=found.head, cells="crops")


def _is_tail(argument: Any, tokens: Tensor) -> bool:
    """Return whether this is the (N, P, D) tokens, or a slice that drops only leading ones."""
    if not isinstance(argument, Tensor) or argument.ndim != 3:
        return False
    return argument.data_ptr() == tokens[:, -argument.shape[1] :].data_ptr()


def grid_layouts(output: Any, size: Size) -> list[tuple[Layout, tuple[int, ...]]]:
    """Return the ways in which a tensor could be a grid over an input of this size."""
    if not isinstance(output, Tensor) or not output.is_floating_point():
        return []
    if output.ndim == 3:
        return [("sequence", shape) for shape in _token_grids(output.shape[1], size)[:1]]
    if output.ndim != 4:
        return []
    shapes: dict[Layout, torch.Size] = {
        "channels-first": output.shape[2:],
        "channels-last": output.shape[1:3],
    }
    return [(layout, ()) for layout, shape in shapes.items() if _could_cover(Size(*shape), size)]


def _could_cover(grid: Size, size: Size) -> bool:
    """A square may come from adaptive pooling. Strides and padding move a side by a cell or two."""
    if grid.height == grid.width or size.height == size.width:
        return grid.height == grid.width > 1
    stride = max(size) / max(grid)
    return all(abs(cells - pixels / stride) <= 2 for cells, pixels in zip(grid, size, strict=True))


def _token_grids(tokens: int, size: Size) -> list[tuple[int, ...]]:
    """Grids of square patches that leave only a few tokens over, the fewest first."""
    if size.height == size.width:
        shapes = {(math.isqrt(tokens),) * 2}
    else:
        shapes = {
            (whole(size.height / patch), whole(size.width / patch))
            for patch in range(1, min(size) + 1)
            for whole in (math.floor, math.ceil)
        }
    fitting = [s for s in shapes if max(2, tokens - _MAX_LEADING_TOKENS) <= math.prod(s) <= tokens]
    return sorted(fitting, key=lambda shape: (-math.prod(shape), shape))


def _masking_agrees(subject: Embedder, pixels: Array, embedding: Tensor) -> bool:
    """With nothing masked, layer masking must give the image's own embedding."""
    everything = torch.ones(1, *pixels.shape[:2], dtype=torch.bool, device=subject.device)
    with attempt(AttributeError, RuntimeError, TypeError, IndexError):
        return close(masked_embeddings(subject, pixels, everything)[0], embedding)
    return False


def has_tokens(classifier: Classifier) -> bool:
    """Return whether the network is a ViT whose head reads more than its patch tokens' mean."""
    anatomy = classifier.anatomy
    if anatomy.layout != "sequence" or anatomy.cells in ("averaged", "crops"):
        return False
    # The last tokens to be seen may be the keys inside an attention pool.
    return not isinstance(classifier.network.get_submodule(anatomy.grid), nn.Linear)


def with_token(classifier: Classifier, token: Token) -> Anatomy:
    """Return the anatomy under which a new head reads these tokens of a ViT.

    Where the ViT pools its tokens in some other way, "class" stands for that pooling.
    """
    cells: dict[Token, Cells] = {"class": "tokens", "mean": "averaged", "both": "token and mean"}
    anatomy = classifier.anatomy
    has_class_token = anatomy.cells in ("tokens", "token and mean") and not anatomy.second_head
    if not has_tokens(classifier) or (token == "both" and not has_class_token):
        raise UserError(f"This model's head reads no class token; drop {option('--token')}.")
    if anatomy.cells == cells[token] or (token == "class" and not has_class_token):
        return anatomy
    return replace(
        anatomy, cells=cells[token], token=token, unit_length=False, second_head="", pool=""
    )
