"""Building the network that a user named, or whose weights they saved."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from torch import Tensor, nn

from explorer.data.decoding.framing import Size
from explorer.errors import Unavailable, UserError
from explorer.models.built_in import create_network
from explorer.models.loading.architectures import (
    RESCALE_INPUT,
    TORCHVISION,
    TRANSFORMERS,
    all_names,
    known_architectures,
    size_options,
)
from explorer.models.loading.checkpoints import Checkpoint
from explorer.models.loading.choice import ZERO_SHOT, ModelChoice
from explorer.models.loading.hub import download_failure, pretrained_file
from explorer.models.loading.output_names import (
    imagenet_aliases,
    synonyms_in,
    timm_aliases,
    transformers_aliases,
)
from explorer.models.loading.own_code import NeedsCode
from explorer.models.loading.published import Published, structure
from explorer.models.loading.weight_matching import fit_weights
from explorer.models.loading.zero_shot import TEXT_MODELS, ImageTower, probe_note, zero_shot_model
from explorer.models.training.recipe import TINY
from explorer.option_names import option
from explorer.paths import expanded


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """A network, and what came with it.

    Attributes:
        architecture, options: What builds it again. A live module has neither.
        aliases: For each output, the names that it goes by; or nothing if they are unknown.
        local: Its weights cannot be fetched again by name.
        bare: Its weights came without settings, so the user has to state them.
        has_head: If not, its head is a stand-in that marks where the features are.
        processor: Fetches its image processor, if it may have one.
        notes: What was left out, in sentences.
        recorded: The arguments in its file that describe its input.
    """

    network: nn.Module
    title: str
    architecture: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    aliases: list[list[str]] = field(default_factory=list)
    local: bool = False
    bare: bool = False
    has_head: bool = True
    processor: Callable[[], Callable[..., Any] | None] | None = None
    notes: Sequence[str] = ()
    recorded: Mapping[str, Any] = field(default_factory=dict)


def load_choice(choice: ModelChoice, size: Size | None = None) -> Loaded:
    """Load the chosen network.

    One that is built for one input size is built for `size`, if that is given.
    """
    if choice.module is not None:
        loaded = _live(choice.module, choice.code.title if choice.code else "")
    elif choice.zero_shot:
        return load_named(ZERO_SHOT + choice.spec, {})
    elif choice.file:
        loaded = _from_file(choice.file, choice, size)
    elif architectures := known_architectures(choice.spec):
        loaded = load_named(architectures[0], size_options(architectures[0], size))
    else:
        loaded = _from_published(_published(choice.spec), size)
    if choice.class_names and not loaded.has_head:
        raise UserError(
            f"{loaded.title} has no head, so no outputs to name; drop {option('--class-names')}."
        )
    given = [synonyms_in(name) or [name] for name in choice.class_names]
    if choice.file and given != loaded.aliases and sorted(given) == sorted(loaded.aliases):
        raise UserError(
            f"{choice.file.name} records these classes in another order; drop "
            f"{option('--class-names')} to follow the file."
        )
    return replace(loaded, aliases=given or loaded.aliases)


def load_named(architecture: str, options: Mapping[str, Any]) -> Loaded:
    """Load a published network with its pretrained weights."""
    named = partial(Loaded, title=architecture, architecture=architecture, options=dict(options))
    if architecture == TINY:
        return named(network=create_network(TINY, 2))
    if architecture.startswith(ZERO_SHOT):
        model = zero_shot_model(architecture)
        tower = ImageTower(model.tower, model.width)
        _fill_stand_in(tower.classifier)
        return named(
            network=tower,
            title=model.title,
            architecture=model.architecture,
            options=model.options,
            has_head=False,
            processor=model.processor,
        )
    if architecture.startswith(TRANSFORMERS):
        return _from_published(Published(architecture.removeprefix(TRANSFORMERS)), None)
    if architecture.startswith(TORCHVISION):
        return named(network=_torchvision(architecture), aliases=imagenet_aliases("imagenet-1k"))
    config = timm.get_pretrained_cfg(architecture)
    if not config or not config.hf_hub_id:
        raise UserError(
            f"timm has no weights for {architecture}; give a weights file with {option('--arch')}."
        )
    overlay = {"file": pretrained_file(config.hf_hub_id, "model.safetensors"), "custom_load": False}
    network: Any = timm.create_model(
        architecture, pretrained=True, pretrained_cfg_overlay=overlay, **options
    )
    if not network.num_classes:
        network.reset_classifier(2)
        _fill_stand_in(network.get_classifier())
        return named(network=network, has_head=False)
    return named(network=network, aliases=timm_aliases(network.pretrained_cfg))


def published_aliases(architecture: str) -> list[list[str]]:
    """Return the names of the outputs of a timm or torchvision model, without loading it."""
    if architecture.startswith(TORCHVISION):
        return imagenet_aliases("imagenet-1k")
    config = None if architecture == TINY else timm.get_pretrained_cfg(architecture)
    return timm_aliases(config.to_dict()) if config and config.num_classes else []


def weights_digest(network: nn.Module) -> str:
    """Return a hash of the network's floating-point tensors and their names."""
    digest = hashlib.sha256()
    for name, tensor in sorted(network.state_dict().items()):
        if isinstance(tensor, Tensor) and tensor.is_floating_point():
            digest.update(name.encode() + tensor.float().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


def _live(module: nn.Module, title: str) -> Loaded:
    if not isinstance(module, nn.Module):
        raise UserError("The model is not a torch.nn.Module; give one, or a model's name.")
    if any(isinstance(each, torch.jit.ScriptModule) for each in module.modules()):
        raise UserError(
            "The layers of a TorchScript module cannot be listened to; give the module that it "
            "was made from."
        )
    source = str(getattr(module, "name_or_path", ""))
    published = Published.at(source) if source else None
    return Loaded(
        network=module,
        title=title or type(module).__name__,
        aliases=transformers_aliases(module),
        bare=True,
        processor=published.processor if published else None,
    )


def _published(name: str) -> Published:
    if published := Published.at(name):
        return published
    if expanded(name).is_file():
        raise UserError(
            f"{name} is a file; if it holds weights, name their architecture with "
            f"{option('--arch')}."
        )
    if len(Path(name).parts) > 1 or name.startswith("."):
        raise UserError(f"There is no folder {name}; check the path.")
    (nearest,) = get_close_matches(name, all_names(), n=1, cutoff=0)
    raise UserError(
        f"Neither timm nor torchvision has a model {name!r}; try {nearest!r}, or a Hugging Face ID "
        "such as microsoft/resnet-50."
    )


def _torchvision(architecture: str) -> nn.Module:
    try:
        return torchvision.models.get_model(
            architecture.removeprefix(TORCHVISION), weights="DEFAULT"
        )
    except (OSError, RuntimeError) as error:
        raise Unavailable(
            f"The weights of {architecture} could not be downloaded from pytorch.org: "
            f"{download_failure(error, torch.hub.get_dir())}. Or give a weights file with "
            f"{option('--arch')}."
        ) from error


def _from_file(path: Path, choice: ModelChoice, size: Size | None) -> Loaded:
    """Of the architectures that the name can mean, the first that fits with nothing left out."""
    name, checkpoint = choice.architecture, Checkpoint(path)
    published, options = None, {a: size_options(a, size) for a in known_architectures(name)}
    if not options:
        config = (published := _published(name)).config()
        if "model_type" not in config:
            raise UserError(
                f"{name} is a timm model; give {option('--arch')} {config['architecture']}."
            )
        options = {TRANSFORMERS + published.name: structure(config)}
    find, misfits, fits = partial(checkpoint.weights_for, key=choice.weights_key), [], {}
    for architecture, given in options.items():
        rescaling = {"transform_input": True} if architecture in RESCALE_INPUT else {}
        try:
            fits[architecture] = fit_weights(architecture, given | rescaling, find)
        except NeedsCode as error:
            misfits.append(error)
        if architecture in fits and not fits[architecture].left_out:
            break
    if not fits:
        raise misfits[0]
    architecture = min(fits, key=lambda each: len(fits[each].left_out))
    if architecture in RESCALE_INPUT and not choice.pixels.preprocessing:
        raise NeedsCode(
            f"The weights of {architecture} do not show whether it has transform_input=True",
            f"add {option('--preprocessing architecture')} if it has, as the pretrained model does",
        )
    network, fitted_options, notes, _ = fits[architecture]
    return Loaded(
        network=network,
        title=f"{architecture.removeprefix(TRANSFORMERS)} ({path.name})",
        architecture=architecture,
        options=fitted_options,
        local=True,
        bare=True,
        aliases=[synonyms_in(each) or [each] for each in checkpoint.class_names],
        processor=published.processor if published else None,
        notes=notes,
        recorded=checkpoint.recorded_pixels,
    )


def _from_published(published: Published, size: Size | None) -> Loaded:
    config = published.config()
    if "model_type" not in config:
        return _from_timm_config(published, config, size)
    network, has_head = published.network()
    if not has_head:
        _fill_stand_in(*(m for name, m in network.named_children() if "classifier" in name))
    return Loaded(
        network=network,
        title=published.name,
        architecture=TRANSFORMERS + published.name,
        options=structure(config),
        aliases=transformers_aliases(network) if has_head else [],
        local=published.folder is not None,
        has_head=has_head,
        processor=published.processor,
        notes=[probe_note()] if config["model_type"] in TEXT_MODELS and not has_head else [],
    )


def _from_timm_config(published: Published, config: dict[str, Any], size: Size | None) -> Loaded:
    architecture = str(config["architecture"])
    if not timm.is_model(architecture):
        raise UserError(
            f"{published.name} is a {architecture}, which this timm lacks; upgrade timm."
        )
    settings = config.get("pretrained_cfg", {}) | config
    options = size_options(architecture, size) | (config.get("model_args") or {})
    if settings.get("global_pool") not in (None, "avg", "token"):
        options["global_pool"] = settings["global_pool"]
    fitted = fit_weights(architecture, options, Checkpoint(published.weights()).weights_for)
    network: Any = fitted.network
    network.pretrained_cfg = network.pretrained_cfg | settings
    return Loaded(
        network=network,
        title=published.name,
        architecture=architecture,
        options=fitted.options,
        aliases=timm_aliases(settings),
        local=True,
        notes=fitted.notes,
    )


@torch.no_grad()
def _fill_stand_in(*heads: nn.Module) -> None:
    """The same weights at every loading, since they are part of the network's hash."""
    for head in heads:
        for parameter in head.parameters():
            parameter.copy_(torch.arange(parameter.numel()).reshape(parameter.shape) % 7 - 3)
