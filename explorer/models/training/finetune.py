"""Training a network's upper layers, an epoch at a time so that a killed run can resume."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from explorer.arrays import Array, Arrays
from explorer.data.output_types import CLASSES, OutputType
from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.head import Head
from explorer.models.running import speedups
from explorer.models.running.devices import attempt, best_device, reduced_precision
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import Cut, call_order, listen, within
from explorer.models.training.recipe import Recipe
from explorer.option_names import option

_WARM_UP_SHARE = 0.25
_TRAINED_SHARE = 0.25
_CUTS_TRIED = 4


@dataclass(frozen=True, kw_only=True)
class Examples:
    """The inputs and targets that a network is trained on.

    Attributes:
        rows: From places among the examples to their inputs. Those are embeddings h if only the
            head is trained; otherwise the `cut`'s lower half's outputs, or without one, pixels.
        targets: (N,) class numbers, or (N, C) attributes or amounts, with NaN where unknown.
    """

    rows: Callable[[Array], Array]
    targets: Array
    outputs: OutputType = CLASSES
    cut: Cut | None = None


class Trainer:
    """A training run on copies of `head` and of the classifier's layers from `recipe.trains`
    upward.

    The head is kept apart from the network, so the form of the network's own does not matter.
    """

    def __init__(
        self, classifier: Classifier, head: Head, recipe: Recipe, examples: Examples, seed: int = 0
    ) -> None:
        self.epoch = 0
        self._classifier, self._recipe, self._examples = classifier, recipe, examples
        self._seed, self._device = seed, best_device()
        self._network = classifier.copy_on(self._device)
        if self._device.type == "mps":
            speedups.suit_to_mps(self._network)
        elif classifier.anatomy.folded:
            speedups.put_channels_last(self._network)
        self._head = [
            nn.Parameter(torch.tensor(part, dtype=torch.float32, device=self._device))
            for part in (head.weight, head.bias)
        ]
        self._modules = self._trained_modules()
        body = [
            p.requires_grad_() for name, p in self._network.named_parameters() if self._owns(name)
        ]
        groups: list[dict[str, Any]] = [{"params": self._head}, {"params": body}]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)

    def train_epoch(self) -> None:
        """Train on every example once."""
        count = len(self._examples.targets)
        order = np.random.default_rng([self._seed, self.epoch]).permutation(count)
        batches = np.array_split(order, math.ceil(count / self._recipe.batch_size))
        for name in self._modules:
            self._network.get_submodule(name).train(self._recipe.updates_statistics)
        for step, batch in enumerate(batches):
            self._set_rates((self.epoch + (step + 0.5) / len(batches)) / self._recipe.epochs)
            with reduced_precision(self._device):
                logits = self._forward(self._examples.rows(batch))
            loss = self._loss(logits.float(), self._examples.targets[batch])
            if not loss.isfinite():
                raise UserError(
                    "Training diverged; check the model's preprocessing and the labels."
                )
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
        self._network.eval()
        self.epoch += 1

    def head(self) -> Head:
        """Return the head as it is now."""
        weight, bias = (_array(part) for part in self._head)
        return Head(weight, bias - self._prior())

    def layers(self) -> Arrays:
        """Return the entries of the network's state dict that training changes."""
        return {
            name: _array(tensor)
            for name, tensor in self._network.state_dict().items()
            if self._owns(name) and tensor.is_floating_point()
        }

    def checkpoint(self) -> Arrays:
        """Return all that `resume` needs to go on from here."""
        arrays = {f"layers/{name}": array for name, array in self.layers().items()}
        arrays |= {f"head/{index}": _array(part) for index, part in enumerate(self._head)}
        for index, moments in self._optimiser.state_dict()["state"].items():
            arrays |= {f"optimiser/{index}/{name}": _array(m) for name, m in moments.items()}
        return arrays | {"epoch": np.array([self.epoch])}

    @torch.no_grad()
    def resume(self, checkpoint: Arrays) -> None:
        """Go on from a `checkpoint`, as if the run had never stopped."""
        self.epoch = int(checkpoint["epoch"][0])
        layers = {name: torch.tensor(checkpoint[f"layers/{name}"]) for name in self.layers()}
        self._network.load_state_dict(layers, strict=False)
        for index, part in enumerate(self._head):
            part.copy_(torch.tensor(checkpoint[f"head/{index}"]))
        parameters = [p for group in self._optimiser.param_groups for p in group["params"]]
        for index, parameter in enumerate(parameters):
            saved = f"optimiser/{index}/"
            if saved + "step" not in checkpoint:  # h does not depend on it
                continue
            state = self._optimiser.state[parameter]
            state["step"] = torch.tensor(checkpoint[saved + "step"], device=self._device)
            for name in ("exp_avg", "exp_avg_sq"):
                # The fused optimiser needs moments laid out in memory as their parameter is.
                moment = torch.tensor(checkpoint[saved + name])
                state[name] = torch.empty_like(parameter).copy_(moment)

    def _trained_modules(self) -> list[str]:
        if self._recipe.trains == "head":
            return []
        if self._recipe.trains == "all":
            return [""]
        blank = np.zeros((1, *self._classifier.preprocessing.framing.size, 3), np.uint8)
        order = call_order(self._network, self._classifier.inputs(blank, self._device))
        return order[order.index(self._recipe.trains) :]

    def _owns(self, name: str) -> bool:
        return within(name, *self._modules) and not within(name, *self._classifier.anatomy.heads)

    def _prior(self) -> Array:
        """What a balanced recipe takes off the biases."""
        count = len(self._head[1])
        if not self._recipe.balanced:
            return np.zeros(count, np.float32)
        return log_prior(self._examples.targets, count)

    def _set_rates(self, progress: float) -> None:
        """One cycle: a linear rise to the peak rate, then a cosine fall to zero."""
        fallen = (progress - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE)
        share = progress / _WARM_UP_SHARE if fallen < 0 else (1 + math.cos(math.pi * fallen)) / 2
        head, body = self._optimiser.param_groups
        head["lr"], body["lr"] = share * self._recipe.head_rate, share * self._recipe.body_rate

    def _forward(self, rows: Array) -> Tensor:
        classifier, network, cut = self._classifier, self._network, self._examples.cut
        if self._recipe.trains == "head":
            pooled = torch.tensor(rows, device=self._device).float()
        elif cut:
            with cut.upper_half(network, classifier.preprocessing, rows, self._device) as blank:
                pooled, _ = listen(network, classifier.anatomy, blank)
        else:
            pooled, _ = listen(network, classifier.anatomy, classifier.inputs(rows, self._device))
        return nn.functional.linear(pooled, *self._head)

    def _loss(self, logits: Tensor, batch: Array) -> Tensor:
        if self._examples.outputs.exclusive:
            labels = torch.tensor(batch, device=self._device)
            smoothing = self._recipe.label_smoothing
            return nn.functional.cross_entropy(logits, labels, label_smoothing=smoothing)
        values = torch.tensor(batch, dtype=torch.float32, device=self._device)
        known, values = values.isfinite(), values.nan_to_num()
        if self._examples.outputs.discrete:
            losses = nn.functional.binary_cross_entropy_with_logits(
                logits, values, reduction="none"
            )
        else:
            # Each amount counts alike, whatever its unit.
            spread = np.nanstd(self._examples.targets, axis=0)
            losses = ((logits - values) / values.new_tensor(np.where(spread > 0, spread, 1))) ** 2
        return (losses * known).mean()


def log_prior(labels: Array, class_count: int) -> Array:
    """Return the (C,) leaning log(n_c / mean n) that training on class counts n teaches."""
    counts = np.bincount(labels, minlength=class_count).clip(min=1)
    return np.log(counts / counts.mean()).astype(np.float32)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().contiguous().numpy().copy()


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
