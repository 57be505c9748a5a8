"""DINOv2, which judges how alike patches look. Needs the `transformers` extra."""

from pathlib import Path

import torch

from explorer.arrays import Array
from explorer.models.classifier import normalise
from explorer.models.loading.hub import pretrained_file
from explorer.models.running.devices import best_device, reduced_precision

REPOSITORY = "facebook/dinov2-small"
INPUT_SIZE = 112
_BATCH_SIZE = 16


class Dinov2:
    """DINOv2, loaded and ready to embed patches."""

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
