"""Where training keeps the frozen layers' outputs, which also spare the first embedding."""

from explorer.storage.store import make_key
from explorer.workspace import kinds

SCRATCH = kinds.TRAINING.folder


def lower_half_name(base: str, layer: str, shard_key: str) -> str:
    return kinds.TRAINING.file(f"trunk-{make_key(base, layer, shard_key)}")
