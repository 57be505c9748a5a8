"""Where training keeps the frozen layers' outputs, which also spare the first embedding."""

from explorer.storage.store import make_key

SCRATCH = "training"


def trunk_name(base: str, shard_key: str) -> str:
    return f"{SCRATCH}/trunk-{make_key(base, shard_key)}.safetensors"
