"""Which model the user asked for. Importable without torch."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

from explorer.data.decoding.framing import Size
from explorer.errors import UserError
from explorer.models.inspection.anatomy import Token
from explorer.models.loading.class_names import in_output_order
from explorer.models.loading.other_formats import refuse_other_format
from explorer.models.loading.own_code import OwnCode, Returned
from explorer.option_names import option
from explorer.paths import expanded

if TYPE_CHECKING:
    from torch import nn

InterpolationName: TypeAlias = Literal["bilinear", "bicubic", "nearest"]
PreprocessingName: TypeAlias = Literal["architecture"]
Sides: TypeAlias = int | str | Sequence[int]

ZERO_SHOT = "zero-shot:"
DEFAULT_PROMPT = "a photo of a {}."
_WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt", ".tar")


def read_sides(value: Sides | None, typed_as: str) -> int | Size | None:
    """Read one side from N, or both from "HxW" or (H, W)."""
    if value is None:
        return None
    parts = value if isinstance(value, tuple | list) else re.split("[xX×,]", str(value))
    texts = [str(part).strip() for part in parts]
    if len(texts) not in (1, 2) or not all(t.isdecimal() and len(t) < 9 and int(t) for t in texts):
        raise UserError(
            f"{typed_as} is {value!r}; give pixels as N or HxW, such as 224 or 256x128."
        )
    return int(texts[0]) if len(texts) == 1 else Size(*map(int, texts))


@dataclass(frozen=True, kw_only=True)
class PixelChoice:
    """What the user said about preprocessing. What is left out is the model's own.

    Attributes:
        resize: The shorter side, or both.
        transform: All of it at once, as a function of a Pillow image.
        preprocessing: What is left out is as the architecture's published weights expect.
    """

    size: Size | None = None
    resize: int | Size | None = None
    interpolation: InterpolationName | None = None
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    transform: Callable[..., Any] | None = None
    preprocessing: PreprocessingName | None = None

    def __post_init__(self) -> None:
        if self.preprocessing not in (None, *get_args(PreprocessingName)):
            raise UserError(
                f"There is no preprocessing {self.preprocessing!r}; choose architecture."
            )
        if self.interpolation not in (None, *get_args(InterpolationName)):
            raise UserError(
                f"There is no interpolation {self.interpolation!r}; choose bilinear, bicubic or "
                "nearest."
            )
        if self.transform is not None and not callable(self.transform):
            raise UserError("transform is not callable; give a transform or an image processor.")
        if self.transform is not None and len(self.given) > 1:
            other = next(name for name in self.given if name != "transform")
            raise UserError(f"transform already settles the {other}; give only one of them.")

    @property
    def is_complete(self) -> bool:
        """Return whether it says all that matters, with no help from the model."""
        return self.transform is not None or None not in (self.resize, self.mean, self.std)

    @property
    def settles_crop(self) -> bool:
        """Return whether it says which part of a photo the network gets."""
        return any(each is not None for each in (self.resize, self.transform, self.preprocessing))

    @property
    def given(self) -> list[str]:
        """Return the names of the settings that the user gave."""
        return [each.name for each in fields(self) if getattr(self, each.name) is not None]


def choose_pixels(size: Sides | None, resize: Sides | None, **others: Any) -> PixelChoice:
    """Return the choice that these sizes, as typed, and other settings amount to."""
    sides = read_sides(size, option("--size"))
    both = Size(sides, sides) if isinstance(sides, int) else sides
    return PixelChoice(size=both, resize=read_sides(resize, option("--resize")), **others)


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    """The model that the user asked for.

    If it is empty, that is the workspace's own, or the default.

    Attributes:
        spec: A timm or torchvision name, a Hugging Face ID or folder, a weights file's path, or
            FILE.py:FUNCTION.
        folder: Where such a function runs, if not in the current folder.
        architecture: The name of the model that such a file fits.
        weights_key: Which of the file's sets of weights is meant.
        module: A live network, in place of `spec`.
        class_names: What its outputs stand for, in their order.
        finetune: Its upper layers are to be trained on the images.
        zero_shot: It is a model of images and texts, whose head is made from `prompts`.
        token: What a new head reads of a ViT.
    """

    spec: str = ""
    folder: Path | None = None
    architecture: str = ""
    weights_key: str = ""
    module: "nn.Module | None" = None
    class_names: Sequence[str] = ()
    pixels: PixelChoice = field(default_factory=PixelChoice)
    finetune: bool = False
    zero_shot: bool = False
    prompts: Sequence[str] = ()
    token: Token | None = None

    def __post_init__(self) -> None:
        if not self.given and (self.architecture or self.pixels.given or self.token):
            raise UserError(
                f"{option('--arch')}, {option('--token')} and the preprocessing options need a "
                f"{option('--model')}."
            )
        if self.token not in (None, *get_args(Token)):
            raise UserError(f"There is no token {self.token!r}; choose class, mean or both.")
        for prompt in self.prompts:
            if prompt.count("{}") != 1:
                raise UserError(
                    f"The prompt {prompt!r} needs one {{}} for the class, as in {DEFAULT_PROMPT!r}."
                )
        if self.prompts and self.given and not self.zero_shot:
            raise UserError(f"{option('--prompt')} needs {option('--zero-shot')}.")
        is_own = self.code or self.file or self.module is not None
        if self.zero_shot and (is_own or self.token or self.finetune):
            raise UserError(
                f"{option('--zero-shot')} takes a CLIP or SigLIP model as it is, by its ID or "
                "folder."
            )
        if self.code and (self.architecture or self.weights_key):
            raise UserError(
                f"{self.code.title} builds the model itself; drop {option('--arch')} and "
                f"{option('--weights-key')}."
            )
        if not self.code and self.spec and os.path.exists(path := expanded(self.spec)):  # noqa: PTH110
            refuse_other_format(path, bool(self.architecture))
        if self.weights_key and not self.file:
            raise UserError(
                f"{option('--weights-key')} chooses among a file's weights; give one as "
                f"{option('--model')}."
            )
        if self.file and self.file.is_dir():
            raise UserError(
                f"{self.file} is a folder, which names its own architecture; drop "
                f"{option('--arch')}."
            )
        if self.file and not self.file.is_file():
            raise UserError(f"There is no weights file {self.file}; check the path.")
        if self.file and not self.architecture:
            has_config = self.file.with_name("config.json").is_file()
            other = f", or give its folder as {option('--model')}" if has_config else ""
            raise UserError(
                f"{self.file} holds only weights; name its architecture with "
                f"{option('--arch')}{other}."
            )

    @property
    def given(self) -> bool:
        """Return whether the user named a model."""
        return bool(self.spec) or self.module is not None

    def refuse_orphans(self) -> None:
        """Refuse class names and prompts that were given without a model."""
        if self.zero_shot or self.prompts:
            raise UserError(
                f"{option('--zero-shot')} and {option('--prompt')} need a CLIP or SigLIP "
                f"{option('--model')}, such as google/siglip-base-patch16-224."
            )
        if self.class_names:
            raise UserError(
                f"{option('--class-names')} names a model's outputs; give its "
                f"{option('--model')} too."
            )

    @cached_property
    def code(self) -> OwnCode | None:
        """Return the user's function, if that is what `spec` names."""
        code = OwnCode.named(self.spec)
        return replace(code, folder=self.folder) if code and self.folder else code

    def with_returned(self, returned: Returned) -> Self:
        """Return the choice with what its code returned. Names that were given come first."""
        assert self.code
        module, transform, names, _ = returned
        if not hasattr(module, "named_modules"):
            raise UserError(
                f"{self.code.title} returns a {type(module).__name__} as the model; return the "
                "torch.nn.Module itself."
            )
        return replace(
            self,
            module=module,
            class_names=self.class_names or in_output_order(names, self.code.title),
            pixels=replace(self.pixels, transform=transform),
        )

    @property
    def file(self) -> Path | None:
        """Return the weights file, if that is what `spec` names."""
        is_file = self.architecture or self.spec.lower().endswith(_WEIGHT_SUFFIXES)
        return expanded(self.spec) if is_file and self.spec else None
