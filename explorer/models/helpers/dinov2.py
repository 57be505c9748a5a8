"""DINOv2, which judges how alike patches look, and finds the object. Needs the `transformers`
extra."""

from pathlib import Path

import torch
from torch.nn.functional import normalize

from explorer.arrays import Array
from explorer.models.classifier import normalise
from explorer.models.loading.hub import pretrained_file
from explorer.models.running.devices import best_device, reduced_precision

REPOSITORY = "facebook/dinov2-small"
INPUT_SIZE = 112
_BATCH_SIZE = 16
_SEED_SHARE = 0.2


class Judge:
    """DINOv2, loaded and ready to embed patches and to find a photo's object."""

    def __init__(self) -> None:
        from transformers import Dinov2Model, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        pretrained_file(REPOSITORY, "config.json")
        folder = Path(pretrained_file(REPOSITORY, "model.safetensors")).parent
        self._device = best_device()
        model: torch.nn.Module = Dinov2Model.from_pretrained(folder)
        self._model = model.to(self._device).eval()

    @torch.inference_mode()
    def embed(self, pixels: Array) -> Array:
        """Return the (N, 384) class tokens of (N, 112, 112, 3) bytes."""
        batches = normalise(pixels, self._device).split(_BATCH_SIZE)
        with reduced_precision(self._device):
            tokens = [self._model(pixel_values=batch).pooler_output for batch in batches]
        return torch.cat(tokens).float().cpu().numpy()

    @torch.inference_mode()
    def foreground(self, pixels: Array) -> Array:
        """Return which of the (N, 16, 16) places in (N, 224, 224, 3) bytes show the object.

        The fifths of the tokens that the class token attends to most and least stand for the object
        and the rest, and each token goes to the nearer of their means.
        """
        masks = []
        self._model.set_attn_implementation("eager")  # type: ignore[operator]
        for batch in normalise(pixels, self._device).split(4):
            output = self._model(pixel_values=batch, output_attentions=True)
            tokens = normalize(output.last_hidden_state[:, 1:], dim=-1)
            order = output.attentions[-1][:, :, 0, 1:].mean(dim=1).argsort(dim=1)
            few, rows = round(_SEED_SHARE * order.shape[1]), torch.arange(len(batch))[:, None]
            rest, thing = (
                normalize(tokens[rows, part].mean(dim=1))
                for part in (order[:, :few], order[:, -few:])
            )
            masks.append((tokens @ (thing - rest)[..., None] > 0).reshape(len(batch), 16, 16))
        return torch.cat(masks).cpu().numpy()
