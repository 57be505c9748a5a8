"""The names of networks, and building one without its weights."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import timm
import torchvision
from torch import nn

from explorer.data.decoding.framing import Size
from explorer.errors import UserError, install_hint
from explorer.models.built_in import create_network
from explorer.models.training.recipe import TINY
from explorer.option_names import option

TORCHVISION = "torchvision:"
TRANSFORMERS = "transformers:"
# Their pretrained forms rescale the input themselves, which their weights do not show.
RESCALE_INPUT = (f"{TORCHVISION}inception_v3", f"{TORCHVISION}googlenet")


def known_architectures(name: str) -> list[str]:
    """Return what the name can mean in timm and then in torchvision, which may be nothing."""
    plain = name.removeprefix("timm:").removeprefix("timm/")
    found = [TINY] if name == TINY else []
    with suppress(RuntimeError):  # an unknown tag
        if "/" not in plain and timm.is_model(plain) and timm.get_pretrained_cfg(plain):
            found.append(plain)
    if name.removeprefix(TORCHVISION) in torchvision.models.list_models(torchvision.models):
        found.append(TORCHVISION + name.removeprefix(TORCHVISION))
    return found


def all_names() -> list[str]:
    """Return every name that timm or torchvision knows."""
    theirs = torchvision.models.list_models(torchvision.models)
    return [*timm.list_pretrained(), *timm.list_models(), *(TORCHVISION + name for name in theirs)]


def size_options(architecture: str, size: Size | None) -> dict[str, Any]:
    """Return the arguments that build a network for this input, if it is built for one size."""
    if not size or architecture == TINY or architecture.startswith(TRANSFORMERS):
        return {}
    if architecture.startswith(TORCHVISION):
        return {"image_size": size.height} if architecture.startswith(f"{TORCHVISION}vit_") else {}
    config = timm.get_pretrained_cfg(architecture)
    if config and config.fixed_input_size and tuple(config.input_size[1:]) != size:
        return {"img_size": size.height if size.height == size.width else list(size)}
    return {}


def is_tied_to_its_size(architecture: str) -> bool:
    """Return whether a timm or torchvision name's weights are for one input size only.

    A plain timm ViT is not, since timm resamples its positions for the size that it is built at.
    """
    if architecture.startswith(TORCHVISION):
        return architecture.removeprefix(TORCHVISION).startswith(("vit_", "maxvit"))
    config = timm.get_pretrained_cfg(architecture) if timm.is_model(architecture) else None
    if not config or not config.fixed_input_size:
        return False
    return not timm.models.is_model_in_modules(architecture, ["vision_transformer", "deit"])


def create(architecture: str, outputs: int, options: Mapping[str, Any]) -> nn.Module:
    """Build a network with random weights.

    The `options` are the library's own arguments, or its configuration.
    """
    if architecture == TINY:
        return create_network(TINY, outputs)
    try:
        if architecture.startswith(TRANSFORMERS):
            library = import_transformers()
            config = library.AutoConfig.for_model(**options, num_labels=outputs)
            return library.AutoModelForImageClassification.from_config(config).float()
        if architecture.startswith(TORCHVISION):
            name = architecture.removeprefix(TORCHVISION)
            quick = {"init_weights": False} if architecture in RESCALE_INPUT else {}
            return torchvision.models.get_model(name, num_classes=outputs, **options, **quick)
        return timm.create_model(architecture, **{**options, "num_classes": outputs})
    except (AssertionError, TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise UserError(
            f"{architecture} cannot be built ({reason}); check {option('--arch')} and "
            f"{option('--size')}."
        ) from error


def import_transformers() -> Any:
    """Return the transformers package, made quiet, or say how to install it."""
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            f"Hugging Face models need the transformers extra; {install_hint('transformers')}"
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def first_convolution(network: nn.Module) -> tuple[str, nn.Conv2d] | None:
    """Return the name and module of the network's first convolution, if it has any."""
    layers = network.named_modules()
    return next(((name, layer) for name, layer in layers if isinstance(layer, nn.Conv2d)), None)
