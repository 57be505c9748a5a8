"""What a table of scores was made from, so that someone else can make it again."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from explorer import __version__
from explorer.workspace.workspace import Workspace


def provenance(workspace: Workspace, seeds: int = 1) -> dict[str, Any]:
    """Plain JSON. `images_hash` covers the images' contents, labels and split."""
    model, images = workspace.manifest.model, workspace.images
    facts = {
        "package_version": __version__,
        "source": workspace.manifest.source,
        "model": model.title,
        "model_hash": model.key,
        "images_hash": hashlib.sha256(json.dumps(images.contents).encode()).hexdigest()[:12],
        "images": len(images.names),
        "preprocessing": asdict(model.preprocessing),
        "settings": asdict(workspace.manifest.settings),
        "seeds": list(range(seeds)),
    }
    return json.loads(json.dumps(facts))
