"""Fetching pretrained weights from the Hugging Face Hub."""

from explorer.errors import Unavailable


def pretrained_file(repository: str, name: str) -> str:
    """The path of one file of a model, downloaded only if it is not on disk already."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return cached
    try:
        # One plain request first: the download retries for half a minute before it gives up.
        address = hub.hf_hub_url(repository, name)
        hub.get_hf_file_metadata(address, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
        return hub.hf_hub_download(repository, name)
    except Exception as error:  # the hub's client raises its own, httpx's and the system's
        raise Unavailable(
            f"The weights of {repository} could not be downloaded from huggingface.co; "
            "connect to the internet and try again."
        ) from error


def base_weights(base: str) -> str:
    """The path of a timm model's weights."""
    return pretrained_file(f"timm/{base}", "model.safetensors")
