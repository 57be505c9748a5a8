"""What loading a model gives, what training changes, and what embedding takes."""

import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from explorer.arrays import Array, Arrays
from explorer.data.decoding.framing import Size, View, zoomed
from explorer.errors import UserError
from explorer.models.inspection.anatomy import Anatomy
from explorer.models.preprocessing import BUILT_IN, Prepare, Preprocessing
from explorer.models.running.hooks import add_tap


@dataclass(frozen=True)
class Classifier:
    """A network, what it is fed, and where its head and grid are. The network is never changed."""

    network: nn.Module
    preprocessing: Preprocessing
    anatomy: Anatomy
    transform: Prepare | None = None

    def pixels(self, photo: Image.Image, view: View = "plain") -> Array:
        """Return a photo's (H, W, 3) levels.

        Where the user gave a `transform`, `inputs` turns them into its very tensor.
        """
        framing = self.preprocessing.framing
        if not self.transform:
            return framing.pixels(photo, view)
        try:
            levels = self.preprocessing.levels(self.transform(part := zoomed(photo, view)))
            if levels.shape[:2] != framing.size and part.size != photo.size:
                # A transform that does not resize takes only photos of the set's one size.
                enlarged = part.resize(photo.size, Image.Resampling.BICUBIC)
                levels = self.preprocessing.levels(self.transform(enlarged))
        except Exception as error:  # the user's own code may raise anything
            raise UserError(f"The transform failed on a photo ({error}); mend it.") from error
        if levels.shape[:2] != framing.size:
            raise UserError(
                f"The transform gives {Size(*levels.shape[:2])} px for one photo, and "
                f"{framing.size} px for the others; give photos of one size, or add a resize and "
                "a crop to the transform."
            )
        return np.ascontiguousarray(levels[:, ::-1] if "mirrored" in view else levels)

    def copy_on(self, device: torch.device) -> nn.Module:
        """Return a copy of the network in float32 and evaluation mode, with every parameter
        frozen."""
        # Pruning and weight norm keep weights that are computed, which deepcopy refuses.
        values = (value for module in self.network.modules() for value in vars(module).values())
        computed = {
            id(v): v.detach().clone() for v in values if isinstance(v, Tensor) and not v.is_leaf
        }
        network = copy.deepcopy(self.network, computed).eval().requires_grad_(False)
        if self.anatomy.product:
            add_tap(network, self.anatomy.product)
        return network.to(device, torch.float32)

    def state(self) -> Arrays:
        """Return the network's state dict, for reading only."""
        return {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}

    def with_layers(self, layers: Arrays) -> Self:
        """Return a copy in which these entries of the state dict are replaced."""
        network = self.copy_on(torch.device("cpu"))
        trained = {name: torch.tensor(array) for name, array in layers.items()}
        network.load_state_dict(network.state_dict() | trained)
        return replace(self, network=network)

    def inputs(self, pixels: Array | Tensor, device: torch.device) -> Tensor:
        """Return (N, H, W, 3) pixels as the network takes them, resized bilinearly if need be."""
        inputs, size = (
            normalise(pixels, device, self.preprocessing),
            self.preprocessing.framing.size,
        )
        if Size(*inputs.shape[2:]) != size:
            inputs = resize(inputs, size)
        return inputs if self.anatomy.folded and device.type != "mps" else inputs.contiguous()


def normalise(
    pixels: Array | Tensor, device: torch.device, levels: Preprocessing = BUILT_IN
) -> Tensor:
    """Standardise (N, H, W, 3) levels from 0 to 255 to an (N, channels, H, W) tensor, with channels
    last in memory."""
    mean = torch.tensor(levels.mean, device=device)
    deviation = torch.tensor(levels.std, device=device)
    if not isinstance(pixels, Tensor):
        pixels = torch.tensor(pixels, device=device)
    scaled = pixels[..., : levels.channels] / 255
    if levels.bgr:
        scaled = scaled.flip(-1)
    return ((scaled - mean) / deviation).permute(0, 3, 1, 2)


def resize(inputs: Tensor, size: tuple[int, int]) -> Tensor:
    """Resize (N, C, H, W) inputs bilinearly.

    Antialiasing changes no enlargement, but makes it round alike on any number of threads.
    """
    return nn.functional.interpolate(inputs, size, mode="bilinear", antialias=True)
