"""surf-explorer layers"""

import json

from explorer.cli import options
from explorer.jobs.console import print_table
from explorer.layers.plans import known_layers
from explorer.workspace.building.options import BuildOptions

_KEYS = ("name", "grid", "width", "depth")


def layers(folder: options.Folder = None, as_json: options.Json = False) -> None:
    """List the layers that --layer and --trace can name, from the input to the head."""
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    usable = known_layers(workspace).usable
    if as_json:
        shapes = [{key: getattr(each, key) for key in _KEYS} for each in usable]
        print(json.dumps({"layers": shapes}, indent=1))
        return
    rows = [[each.name, each.shape_text, f"{each.depth:.0%}"] for each in usable]
    note = "Depth is the share of the network's multiplications that come before the layer's end."
    print_table(["Layer", "Cells", "Depth"], rows, note)
