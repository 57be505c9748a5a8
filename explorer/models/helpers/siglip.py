"""SigLIP, which puts pictures and words in one space. Needs the `transformers` extra."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from explorer.arrays import Array
from explorer.models.loading.hub import pretrained_file
from explorer.models.running.devices import best_device, reduced_precision

REPOSITORY = "google/siglip-base-patch16-224"
# The text tower reads its last position, and was trained only on texts padded to this length.
_TOKENS = 64
_PADDING = 1
_BATCH_SIZE = 16


class Siglip:
    """SigLIP's two towers.

    Each is loaded on first use, so a search never loads the one for pictures.
    """

    def __init__(self) -> None:
        self._device = best_device()

    @torch.inference_mode()
    def embed_pictures(self, pixels: Array) -> Array:
        """Return the (N, 768) embeddings of (N, S, S, 3) bytes.

        Position embeddings are interpolated to fit S.
        """
        inputs = torch.tensor(pixels, device=self._device).permute(0, 3, 1, 2) / 127.5 - 1
        return self._pooled(self._vision, inputs, interpolate_pos_encoding=True)

    @torch.inference_mode()
    def embed_texts(self, texts: Sequence[str]) -> Array:
        """Return the (N, 768) embeddings of texts, each cut off after 64 tokens."""
        tokens = [encoded.ids for encoded in self._tokenizer.encode_batch(list(texts))]
        return self._pooled(self._text, torch.tensor(tokens, device=self._device))

    def _pooled(self, tower: torch.nn.Module, inputs: torch.Tensor, **options: bool) -> Array:
        with reduced_precision(self._device):
            rows = [tower(batch, **options).pooler_output for batch in inputs.split(_BATCH_SIZE)]
        return torch.cat(rows).float().cpu().numpy()

    @cached_property
    def _vision(self) -> torch.nn.Module:
        from transformers import SiglipVisionModel

        return self._load(SiglipVisionModel)

    @cached_property
    def _text(self) -> torch.nn.Module:
        from transformers import SiglipTextModel

        return self._load(SiglipTextModel)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(pretrained_file(REPOSITORY, "tokenizer.json"))
        tokenizer.enable_truncation(_TOKENS)
        tokenizer.enable_padding(length=_TOKENS, pad_id=_PADDING)
        return tokenizer

    def _load(self, tower: Any) -> torch.nn.Module:
        from transformers import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        pretrained_file(REPOSITORY, "config.json")
        folder = Path(pretrained_file(REPOSITORY, "model.safetensors")).parent
        return tower.from_pretrained(folder).to(self._device).eval()
