"""Choosing which layers of any network are finetuned, and where it can be cut below them."""

import numpy as np
import torch
from torch import nn

from explorer.arrays import Array
from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.running.cuts import Cut, call_order, within
from explorer.models.running.devices import attempt
from explorer.models.running.embedder import Embedder
from explorer.option_names import option

_TRAINED_SHARE = 0.25
_CUTS_TRIED = 4


def choose_upper_layers(classifier: Classifier, pixels: Array) -> tuple[str, Cut | None]:
    """Return the lowest layer to train, and the cut at it if the network can be run from there.

    It is the last block from which on a quarter of the weights below the head lie.
    """
    embedder = Embedder(classifier)
    blocks = _blocks(classifier, call_order(embedder.network, embedder.inputs(pixels[:1])))
    if not blocks:
        raise UserError(
            f"This model has no layers below its head to finetune; drop {option('--finetune')}."
        )
    expected = embedder.embed(pixels[:2])["pooled"]
    for layer in blocks[:_CUTS_TRIED]:
        for cut in _cuts(embedder, layer, pixels):
            with attempt(Exception):  # the user's own code may raise anything
                found = embedder.upper_half(cut, embedder.lower_half(cut, pixels[:2]))["pooled"]
                # The lower half's output is rounded to float16.
                gap = np.abs(found - expected).max() / np.abs(expected).max()
                if found.shape == expected.shape and gap < 5e-3:
                    return layer, cut
    return blocks[0], None


def _blocks(classifier: Classifier, order: list[str]) -> list[str]:
    """Members of the network or of its lists that have enough weights above them, last first."""
    network, heads = classifier.network, classifier.anatomy.heads
    order = order[: order.index(classifier.anatomy.head)]
    sizes = {
        name: sum(p.numel() for p in module.parameters(recurse=False))
        for name, module in network.named_modules()
        if not within(name, *heads) and within(name, *order[1:])
    }
    found = []
    for place, name in reversed(list(enumerate(order))[1:]):
        parent = network.get_submodule(name.rpartition(".")[0])
        if parent is network or isinstance(parent, nn.Sequential | nn.ModuleList):
            above = sum(size for owner, size in sizes.items() if within(owner, *order[place:]))
            if above and above >= _TRAINED_SHARE * sum(sizes.values()):
                found.append(name)
        if len(found) == _CUTS_TRIED:
            break
    return found


@torch.inference_mode()
def _cuts(embedder: Embedder, layer: str, pixels: Array) -> list[Cut]:
    """The ways of cutting there, the cheapest first."""
    with attempt(IndexError, AttributeError):  # it is not given a tensor
        plain = Cut(layer=layer, channels_last=False)
        maps = plain.lower_half(embedder.network, embedder.inputs(pixels[:1]))
        is_last = maps.ndim == 4 and maps.is_contiguous(memory_format=torch.channels_last)
        return [Cut(layer=layer, channels_last=is_last, blank_images=count) for count in (0, 1)]
    return []
