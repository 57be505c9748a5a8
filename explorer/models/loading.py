"""Building the network that a user named, or whose weights they saved."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import timm
import torch
import torchvision
from safetensors.torch import load_file
from timm.data import ImageNetInfo, infer_imagenet_subset
from torch import Tensor, nn

from explorer.errors import Unavailable, UserError
from explorer.models.choice import ModelChoice
from explorer.models.network import create_network
from explorer.models.preprocessing import Preprocessing
from explorer.models.pretrained import pretrained_file
from explorer.models.recipe import TINY

TORCHVISION = "torchvision:"
_WRAPPERS = ("module.", "_orig_mod.", "model.")
_CONTAINERS = ("state_dict", "model_state_dict", "model")


class Loaded(NamedTuple):
    """`aliases` holds, for each output, the names that it goes by; or nothing if unknown."""

    network: nn.Module
    architecture: str
    aliases: list[list[str]]


def load_choice(choice: ModelChoice) -> Loaded:
    if choice.module is not None:
        if not isinstance(choice.module, nn.Module):
            raise UserError("The model is not a torch.nn.Module; give one, or a model's name.")
        loaded = Loaded(choice.module, "", [])
    elif choice.file:
        loaded = from_state(choice.architecture, _read_state(choice.file))
    else:
        loaded = load_named(choice.spec)
    given = [[name] for name in choice.class_names]
    return loaded._replace(aliases=given or loaded.aliases)


def load_named(name: str) -> Loaded:
    """With its pretrained weights. A name that both libraries know is timm's."""
    architecture = _architectures(name)[0]
    if architecture == TINY:
        return Loaded(create_network(TINY, 2), TINY, [])
    if architecture.startswith(TORCHVISION):
        try:
            network = torchvision.models.get_model(
                name.removeprefix(TORCHVISION), weights="DEFAULT"
            )
        except OSError as error:
            raise Unavailable(
                f"The weights of {architecture} could not be downloaded from pytorch.org; connect "
                "to the internet, or give a weights file with --arch."
            ) from error
        return Loaded(network, architecture, imagenet_aliases("imagenet-1k"))
    config = timm.get_pretrained_cfg(architecture)
    if not config or not config.hf_hub_id:
        raise UserError(f"timm has no weights for {name}; give a weights file with --arch {name}.")
    overlay = {"file": pretrained_file(config.hf_hub_id, "model.safetensors"), "custom_load": False}
    network = timm.create_model(architecture, pretrained=True, pretrained_cfg_overlay=overlay)
    subset = infer_imagenet_subset(network)
    return Loaded(network, architecture, imagenet_aliases(subset) if subset else [])


def from_state(name: str, state: Mapping[str, Tensor]) -> Loaded:
    """The number of outputs is read from the weights."""
    problem = ""
    for architecture in _architectures(name):
        with torch.device("meta"):
            probe = _create(architecture, 1234).state_dict()
        sized = [key for key, tensor in probe.items() if tensor.shape[:1] == (1234,)]
        network = _create(architecture, next((len(state[k]) for k in sized if k in state), 1000))
        expected = network.state_dict()
        wrong = [
            *(f"{k} is missing" for k in expected if k not in state and "num_batches" not in k),
            *(f"{key} has no place" for key in state if key not in expected),
            *(
                f"{key} is {tuple(state[key].shape)}, not {tuple(tensor.shape)}"
                for key, tensor in expected.items()
                if key in state and state[key].shape != tensor.shape
            ),
        ]
        if not wrong:
            network.load_state_dict(state, strict=False)
            return Loaded(network, architecture, [])
        problem = problem or wrong[0]
    raise UserError(f"The weights do not fit {name} ({problem}); check --arch.")


def default_preprocessing(network: nn.Module) -> Preprocessing:
    if config := getattr(network, "pretrained_cfg", None):
        return Preprocessing.through_224(
            config["input_size"][-1], tuple(config["mean"]), tuple(config["std"])
        )
    return Preprocessing.through_224()


def imagenet_aliases(subset: str) -> list[list[str]]:
    """Each synonym, all of them together, and the WordNet ID alone and before the first."""
    info, aliases = ImageNetInfo(subset), []
    for synset in info.label_names():
        synonyms = info.label_name_to_description(synset).split(", ")
        aliases.append([*synonyms, ", ".join(synonyms), f"{synset} {synonyms[0]}", synset])
    return aliases


def weights_digest(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(network.state_dict().items()):
        if isinstance(tensor, Tensor) and tensor.is_floating_point():
            digest.update(name.encode() + tensor.float().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


def _architectures(name: str) -> list[str]:
    """What the name can mean."""
    theirs = torchvision.models.list_models(torchvision.models)
    plain = name.removeprefix("timm:").removeprefix("timm/")
    found = [TINY] * (name == TINY)
    with suppress(RuntimeError):  # an unknown tag
        found += [plain] if timm.is_model(plain) and timm.get_pretrained_cfg(plain) else []
    if name.removeprefix(TORCHVISION) in theirs:
        found.append(TORCHVISION + name.removeprefix(TORCHVISION))
    if not found:
        known = [*timm.list_pretrained(), *timm.list_models(), *(TORCHVISION + n for n in theirs)]
        (nearest,) = get_close_matches(name, known, n=1, cutoff=0)
        raise UserError(f"Neither timm nor torchvision has a model {name!r}; try {nearest!r}.")
    return found


def _create(architecture: str, outputs: int) -> nn.Module:
    if architecture == TINY:
        return create_network(TINY, outputs)
    if architecture.startswith(TORCHVISION):
        name = architecture.removeprefix(TORCHVISION)
        return torchvision.models.get_model(name, num_classes=outputs)
    return timm.create_model(architecture, num_classes=outputs)


def _read_state(path: Path) -> dict[str, Tensor]:
    remedy = "save the model's state_dict() with torch.save, or as safetensors"
    try:
        if path.suffix.lower() == ".safetensors":
            content: Any = load_file(path)
        else:
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # each format has errors of its own
        raise UserError(
            f"{path} is damaged, or holds Python objects, which are never loaded; {remedy}."
        ) from error
    if isinstance(content, dict):
        content = next(
            (content[k] for k in _CONTAINERS if isinstance(content.get(k), dict)), content
        )
    if not isinstance(content, dict) or not all(isinstance(t, Tensor) for t in content.values()):
        raise UserError(f"{path} is not a state dict; {remedy}.")
    while wrapper := next((w for w in _WRAPPERS if all(k.startswith(w) for k in content)), ""):
        if not content:
            break
        content = {key.removeprefix(wrapper): tensor for key, tensor in content.items()}
    return content
