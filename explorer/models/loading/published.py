"""Models in the Hugging Face Hub's form, on the hub or in a folder: a config.json and weights."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn

from explorer.errors import UserError
from explorer.models.loading.architectures import import_transformers
from explorer.models.loading.checkpoints import is_record, special_cause
from explorer.models.loading.hub import NotPublished, pretrained_file
from explorer.models.loading.other_formats import refuse_other_format
from explorer.models.loading.own_code import NeedsCode
from explorer.option_names import option
from explorer.paths import expanded

_ID = re.compile(r"(?:hf[-_]hub:|hf:|https://huggingface\.co/)?(\w[\w.-]*/\w[\w.-]*)/?")
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
_PROCESSOR = ("preprocessor_config.json", "processor_config.json")
_NOT_STRUCTURE = ("id2label", "label2id", "num_labels", "_name_or_path", "transformers_version")


@dataclass(frozen=True)
class Published:
    """A model in the hub's form. `name` is its ID, or the name of its `folder`."""

    name: str
    folder: Path | None = None

    @classmethod
    def at(cls, spec: str) -> Self | None:
        """Return the model that `spec` names, or None if that is neither a folder nor shaped like
        an ID."""
        if (path := expanded(spec)).is_dir():
            return cls(path.resolve().name, path)
        return cls(found[1]) if (found := _ID.fullmatch(spec)) else None

    def file(self, *names: str) -> Path:
        """Return the first of these files that the model has."""
        if not self.folder:
            return Path(pretrained_file(self.name, *names))
        for name in names:
            if (self.folder / name).is_file():
                return self.folder / name
        if names[0] in ("config.json", _WEIGHTS[0]):
            # What was exported for another runtime keeps its config.json, or has none.
            for other in sorted(self.folder.glob("*.onnx")) + sorted(self.folder.glob("*.keras")):
                refuse_other_format(other, has_architecture=False)
        raise NotPublished(
            f"{self.folder} has no {names[0]}; give the folder that save_pretrained wrote, or a "
            f"weights file with {option('--arch')}."
        )

    def config(self) -> dict[str, Any]:
        """Return its config.json, which has a "model_type" for transformers and an "architecture"
        for timm."""
        if self.folder and (self.folder / "adapter_config.json").is_file():
            raise NeedsCode(
                f"{self.name} holds a LoRA or other PEFT adapter",
                "merge it with merge_and_unload()",
            )
        config = _read_json(path := self.file("config.json"))
        if not config.keys() & {"model_type", "architecture"}:
            raise UserError(
                f"{path} describes neither a transformers model nor a timm one; "
                f"give a weights file with {option('--arch')}."
            )
        return config

    def weights(self) -> Path:
        """Return the file of its weights or their index, once every shard is there."""
        path = self.file(*_WEIGHTS)
        if path.suffix == ".json":
            for shard in set(_read_json(path).get("weight_map", {}).values()):
                self.file(shard)
        return path

    def network(self) -> tuple[nn.Module, bool]:
        """Load it as a transformers classifier, and say whether its head was among the weights."""
        library, folder = import_transformers(), self.weights().parent
        try:
            network, report = library.AutoModelForImageClassification.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # the configuration, weights and model each have their own
            reason = str(error).partition("\n")[0][:200]
            raise NeedsCode(
                f"{self.name} cannot be loaded as an image classifier ({reason})"
            ) from error
        missing = sorted(name for name in report["missing_keys"] if "num_batches" not in name)
        if lacking := [name for name in missing if "classifier" not in name]:
            raise UserError(f"The weights of {self.name} lack {lacking[0]}; save them again.")
        # A checkpoint without a classifier is a base for a new head, and may have other parts.
        strays = [
            n for n in sorted(report["unexpected_keys"]) if not is_record(n) and "pooler" not in n
        ]
        if cause := special_cause(strays) or (
            strays and not missing and f"{strays[0]} has no place"
        ):
            raise NeedsCode(f"In {self.name}, {cause}")
        return network, not missing

    def processor(self) -> Callable[..., Any] | None:
        """Return its image processor, if it has one."""
        with suppress(NotPublished):
            folder = self.file(*_PROCESSOR).parent
            library = import_transformers()
            try:
                return library.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
            except (OSError, ValueError) as error:
                reason = str(error).partition("\n")[0][:200]
                raise UserError(
                    f"The image processor of {self.name} cannot be loaded ({reason}); "
                    "save it again."
                ) from error
        return None


def structure(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a transformers configuration, without what has no bearing on the network's layers."""
    return {key: value for key, value in config.items() if key not in _NOT_STRUCTURE}


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, RecursionError, TypeError, ValueError) as error:
        raise UserError(f"{path} cannot be read ({error}); save or download it again.") from error
