"""Automatic masks from Segment Anything 2.1. Needs the `transformers` extra."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision.ops import masks_to_boxes, nms

from explorer.arrays import Array
from explorer.data.decoding.framing import Framing
from explorer.models.classifier import normalise
from explorer.models.helpers.regions import disjoint_regions
from explorer.models.loading.hub import pretrained_file
from explorer.models.running.devices import best_device, reduced_precision

REPOSITORY = "facebook/sam2.1-hiera-tiny"
REGION_MAP_SIZE = 112

_INPUT_SIZE = 512
_GRID = 6
_POINTS_AT_ONCE = 6
_MIN_PREDICTED_IOU = 0.4
_MIN_STABILITY = 0.6
_MAX_BOX_OVERLAP = 0.7
_MIN_AREA = 0.004


class Segmenter:
    """SAM at half its usual resolution, prompted with a 6 x 6 grid of points.

    At this size SAM's own thresholds (0.88 and 0.95) keep almost no mask, so they are lower.
    """

    def __init__(self) -> None:
        from transformers import Sam2Config, Sam2Model, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        pretrained_file(REPOSITORY, "config.json")
        folder = Path(pretrained_file(REPOSITORY, "model.safetensors")).parent
        config = Sam2Config.from_pretrained(folder).to_dict()
        config["prompt_encoder_config"]["image_size"] = _INPUT_SIZE
        config["vision_config"]["backbone_feature_sizes"] = [
            [_INPUT_SIZE // stride] * 2 for stride in (4, 8, 16)
        ]
        self._device = best_device()
        model: torch.nn.Module = Sam2Model.from_pretrained(
            folder, config=Sam2Config.from_dict(config)
        )
        self._model = model.to(self._device).eval()
        steps = (torch.arange(_GRID, device=self._device) + 0.5) * _INPUT_SIZE / _GRID
        self._points = torch.cartesian_prod(steps, steps)[None, :, None]

    @torch.inference_mode()
    def regions(self, photo: Image.Image, framing: Framing) -> Array:
        """Return a (112, 112) map of disjoint regions over the classifier's view of the photo."""
        view = framing.picture(photo, size=_INPUT_SIZE).resize((_INPUT_SIZE, _INPUT_SIZE))
        pixels = np.asarray(view)[None]
        with reduced_precision(self._device):
            embeddings = self._model.get_image_embeddings(normalise(pixels, self._device))  # type: ignore[operator]
            outputs = [
                self._model(image_embeddings=embeddings, input_points=points, multimask_output=True)
                for points in self._points.split(_POINTS_AT_ONCE, dim=1)
            ]
        logits = torch.cat([output.pred_masks.flatten(0, 2) for output in outputs]).float()
        quality = torch.cat([output.iou_scores.flatten() for output in outputs]).float()

        stability = (logits > 1).sum(dim=(1, 2)) / (logits > -1).sum(dim=(1, 2)).clamp(min=1)
        masks = (
            torch.nn.functional.interpolate(logits[None], REGION_MAP_SIZE, mode="bilinear")[0] > 0
        )
        good = (quality > _MIN_PREDICTED_IOU) & (stability > _MIN_STABILITY)
        good &= masks.float().mean(dim=(1, 2)) > _MIN_AREA
        masks, quality = masks[good].cpu(), quality[good].cpu()
        best_first = nms(masks_to_boxes(masks), quality, _MAX_BOX_OVERLAP)
        return disjoint_regions(masks[best_first].numpy(), REGION_MAP_SIZE)
