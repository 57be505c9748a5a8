"""Which model the user asked for. Importable without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explorer.errors import UserError

if TYPE_CHECKING:
    from torch import nn

_WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt", ".tar")


@dataclass(frozen=True)
class ModelChoice:
    """Empty, it means the workspace's own model, or the default.

    Attributes:
        spec: A timm or torchvision name, or the path of a weights file.
        architecture: The timm or torchvision name that such a file fits.
        module: A live network, in place of `spec`.
        class_names: What its outputs stand for, in their order.
        preprocessing: Any of "size", "mean" and "std" that differ from the architecture's.
    """

    spec: str = ""
    architecture: str = ""
    module: "nn.Module | None" = None
    class_names: Sequence[str] = ()
    preprocessing: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.given and (self.architecture or self.class_names or self.preprocessing):
            raise UserError("--arch, --class-names, --size, --mean and --std need a --model.")
        if self.file and not self.file.is_file():
            raise UserError(f"There is no weights file {self.file}; check the path.")
        if self.file and not self.architecture:
            raise UserError(f"{self.file} holds only weights; name its architecture with --arch.")

    @property
    def given(self) -> bool:
        return bool(self.spec) or self.module is not None

    @property
    def file(self) -> Path | None:
        is_file = self.architecture or self.spec.lower().endswith(_WEIGHT_SUFFIXES)
        return Path(self.spec).expanduser() if is_file else None
