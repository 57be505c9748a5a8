"""CLIP and SigLIP, as an image tower whose head is made from the classes' names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from explorer.errors import UserError
from explorer.models.head import Head
from explorer.models.loading.architectures import import_transformers
from explorer.models.loading.choice import ZERO_SHOT
from explorer.models.loading.published import Published
from explorer.option_names import option

TEXT_MODELS = ("clip", "siglip")
_OPEN_CLIP = "open_clip:"
_OPEN_CLIP_CONFIG = "open_clip_config.json"
_TEXTS_AT_ONCE = 32


def probe_note() -> str:
    """Return the sentence that says that a model of images and texts is used without its texts."""
    return (
        "Only its image tower is used, under a probe that is trained here; with "
        f"{option('--zero-shot')}, its own text tower makes the head."
    )


class ImageTower(nn.Module):
    """An image tower under a stand-in head, which reads the unit-length embedding as the real
    logits do."""

    def __init__(self, tower: nn.Module, width: int) -> None:
        super().__init__()
        self.tower, self.classifier = tower, nn.Linear(width, 2)

    def forward(self, pixels: Tensor) -> Tensor:
        """Return the stand-in head's (N, 2) logits."""
        return self.classifier(normalize(self.tower(pixels), dim=-1))


class _Projected(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision, self.projection = model.vision_model, getattr(model, "visual_projection", None)

    def forward(self, pixels: Tensor) -> Tensor:
        pooled = self.vision(pixel_values=pixels).pooler_output
        return pooled if self.projection is None else self.projection(pooled)


@dataclass(frozen=True, kw_only=True)
class ZeroShotModel:
    """A model of images and texts.

    Attributes:
        architecture: The name that loads it again.
        encode: Takes N texts to their (N, D) embeddings.
        options: How it was built, where its name and weights do not say.
    """

    architecture: str
    title: str
    model: Any
    tower: nn.Module
    encode: Callable[[list[str]], Tensor]
    processor: Callable[[], Callable[..., Any] | None]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def width(self) -> int:
        """Return the width D of the embeddings that images and texts share."""
        with torch.inference_mode():
            return self.encode(["a"]).shape[1]

    @torch.inference_mode()
    def head(self, titles: Sequence[str], prompts: Sequence[str]) -> Head:
        """Return the (C, D) head.

        As in CLIP, a class's unit text embeddings are averaged and rescaled.
        """
        texts = [prompt.replace("{}", title) for title in titles for prompt in prompts]
        batches = (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
        units = normalize(torch.cat([self.encode(batch) for batch in batches]), dim=-1)
        rows = normalize(units.unflatten(0, (len(titles), -1)).mean(dim=1), dim=-1)
        bias = getattr(self.model, "logit_bias", None)
        biases = torch.full((len(titles),), 0.0 if bias is None else float(bias))
        return Head((rows * self.model.logit_scale.exp()).numpy(), biases.numpy())


@lru_cache(maxsize=1)
def zero_shot_model(architecture: str) -> ZeroShotModel:
    """Load the model named by "zero-shot:" and then an ID, a folder, or open_clip:MODEL/WEIGHTS."""
    spec = architecture.removeprefix(ZERO_SHOT)
    if spec.startswith(_OPEN_CLIP):
        name, _, weights = spec.removeprefix(_OPEN_CLIP).partition("/")
        if not weights:
            raise UserError(f"Name its weights too, as in {_OPEN_CLIP}ViT-B-32/laion2b_s34b_b79k.")
        return _open_clip(architecture, spec, name, weights)
    if not (published := Published.at(spec)):
        raise UserError(
            f"{option('--zero-shot')} needs a CLIP or SigLIP model, such as "
            "google/siglip-base-patch16-224."
        )
    architecture = ZERO_SHOT + str(
        published.folder.resolve() if published.folder else published.name
    )
    if published.file("config.json", _OPEN_CLIP_CONFIG).name == _OPEN_CLIP_CONFIG:
        place = f"local-dir:{published.folder}" if published.folder else f"hf-hub:{published.name}"
        return _open_clip(architecture, published.name, place, None)
    return _transformers(architecture, published)


def _transformers(architecture: str, published: Published) -> ZeroShotModel:
    if (kind := published.config().get("model_type")) == "siglip2":
        raise UserError(
            f"{published.name} takes photos of any shape as a list of patches (NaFlex); choose a "
            "SigLIP 2 of one size, such as google/siglip2-base-patch16-224."
        )
    if kind not in TEXT_MODELS:
        raise UserError(
            f"{published.name} is neither a CLIP nor a SigLIP model; drop {option('--zero-shot')}."
        )
    library, folder = import_transformers(), published.weights().parent
    source: Path | str = published.folder or published.name
    try:
        model = library.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
        tokenizer = library.AutoTokenizer.from_pretrained(source)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(
            f"{published.name} or its tokenizer cannot be loaded ({reason})."
        ) from error
    length = model.config.text_config.max_position_embeddings

    def encode(texts: list[str]) -> Tensor:
        # SigLIP reads its last position, and was trained only on lower-case texts of the full
        # length. SigLIP 2's tokenizer does not lower the case itself.
        padding = "max_length" if kind == "siglip" else "longest"
        texts = [text.lower() for text in texts] if kind == "siglip" else texts
        tokens = tokenizer(
            texts, padding=padding, truncation=True, max_length=length, return_tensors="pt"
        )
        return model.get_text_features(**tokens).pooler_output

    return ZeroShotModel(
        architecture=architecture,
        title=published.name,
        model=model,
        tower=_Projected(model),
        encode=encode,
        processor=published.processor,
    )


def _open_clip(architecture: str, title: str, name: str, weights: str | None) -> ZeroShotModel:
    try:
        import open_clip

        # Weights trained with QuickGELU fit the plain architecture too, and open_clip only warns.
        needs_quick = weights and open_clip.get_pretrained_cfg(name, weights).get("quick_gelu")
        is_plain = needs_quick and not (open_clip.get_model_config(name) or {}).get("quick_gelu")
        options = {"force_quick_gelu": True} if is_plain else {}
        model, _, transform = open_clip.create_model_and_transforms(name, weights, **options)
        tokenizer = open_clip.get_tokenizer(name)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise UserError(
            f"open_clip cannot load {title} ({reason}); check the name, and that the transformers "
            "extra is installed."
        ) from error
    return ZeroShotModel(
        architecture=architecture,
        title=title,
        model=model.eval(),
        tower=model.visual,
        encode=lambda texts: model.encode_text(tokenizer(texts)),
        processor=lambda: transform,
        options=options,
    )
