"""Makes fixtures.tar.xz with the released code: python make_fixtures.py CHECKOUT_OF_123ad8c

The archive holds what users stored with that release, and in expected.json what it answered.
Every picture is drawn, and every participant simulated. A grid stands in for SAM's regions, and a
patch's mean colour for DINOv2, since only the stored form of those results matters here.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

CHECKOUT = Path(sys.argv[1]).resolve()
sys.path[:0] = [str(CHECKOUT), str(Path(__file__).resolve().parents[1])]

from released import replaying  # noqa: E402
from released.replaying import BUILD_OWN, CLASSES, OWN_MODEL, command, output  # noqa: E402
from support import serving  # noqa: E402

METHODS = "cdisco,ice,craft,cshap,mcd,humcd,sae,exact"
CONTROLS = "perfect,random-importance,random,bias-only"
BOAT = "boat/image_0001.png"
# These only read what is stored.
READING = [
    f"benchmark -w sample --methods {METHODS},{CONTROLS},mine,mine-shared,svd --json",
    "benchmark -w sample --methods ice,svd --k 3,5 --csv",
    "benchmark -w sample --methods ice --distinctness --json",
    *(
        f"explain {BOAT} -w sample --method {method} --classes boat,bus --json"
        for method in f"{METHODS},random,mine,mine-shared,svd".split(",")
    ),
    f"explain {BOAT} -w sample --method ice --k 3 --out numbers.json",
    f"explain {BOAT} -w sample --method ice --out numbers.csv",
    "export -w sample --method craft --out arrays.npz",
    "export -w sample --method sae --k 5 --out arrays.npz",
    "benchmark -w own --methods ice,exact,craft,bias-only --json",
    "explain pictures/bus/1.jpg -w own --method ice --json",
    "export -w own --method ice --out arrays.npz",
    "benchmark -w live --methods ice --json",
    *(
        line
        for task in ("attributes", "regression")
        for line in (
            f"benchmark -w {task} --methods ice,exact --json",
            f"explain {BOAT} -w {task} --method ice --json",
            f"export -w {task} --method ice --out arrays.npz",
        )
    ),
    "study report study --json",
    "study export study --out trials.csv",
    "study export study --out trials.csv --identified",
]
# These run the network on a photo that no workspace holds.
EMBEDDING = [
    f"explain {photo} -w {workspace} --method ice --json"
    for workspace in ("sample", "own", "attributes", "regression")
    for photo in ("wide.jpg", "tall.png")
]


def make_sample(root):
    from explorer.workspace.creating import create_sample
    from explorer.workspace.progress import silently
    from explorer.workspace.running import run_tasks
    from explorer.workspace.store import Store
    from safetensors.numpy import save_file

    import explorer
    from explorer.workspace.distinctness import Distinctness
    from explorer.workspace.model import weights_name
    from explorer.workspace.sanity import sanity_plan
    from explorer.workspace.segments import Segments
    from explorer.workspace.workspace import Workspace

    grid = np.kron(np.arange(1, 5).reshape(2, 2), np.ones((56, 56))).astype(np.uint8)
    Segments._segmenter = SimpleNamespace(regions=lambda photo: grid)
    Distinctness._judge = SimpleNamespace(embed=lambda pixels: pixels.mean(axis=(1, 2)) - 128)

    create_sample(Store(root / "sample"), "tiny", silently, per_class=10)
    command(root, f"build -w sample --methods {METHODS}")
    command(root, "benchmark -w sample --methods ice --k 3")
    command(root, "benchmark -w sample --methods ice --distinctness")
    command(root, "export -w sample --method ice --k 3 --out exported.npz")
    command(root, "import exported.npz -w sample --name mine")
    command(root, "export -w sample --method sae --out arrays.npz")
    command(root, "import arrays.npz -w sample --name mine-shared")
    explorer.register_method("svd", replaying.principal_directions)
    for k in (3, 5):
        explorer.open_workspace(root / "sample").score("svd", k)
    sys.modules["explorer.methods.plugins"].REGISTERED.clear()

    workspace = Workspace(root / "sample")
    run_tasks(sanity_plan(workspace), "Checking", silently)
    weights = workspace.store.read_arrays(weights_name(workspace.manifest.model.key))
    save_file(weights, root / "mine.safetensors")


def make_own_workspaces(root):
    from explorer.workspace.creating import draw_sample

    import explorer

    def drawn(name, number, size):
        return Image.open(root / f"sample/photos/{name}/image_{number:04d}.png").resize(size)

    # Of several shapes, so that any change to resizing or cropping shows.
    sizes = [(300, 200), (150, 230), (90, 70), (256, 256)]
    for name in ("boat", "bus", "helicopter"):
        (root / "pictures" / name).mkdir(parents=True)
        for number in range(1, 9):
            drawn(name, number, sizes[number % 4]).save(root / f"pictures/{name}/{number}.jpg")
    (root / "pictures/bus/torn.jpg").write_bytes(b"not a picture")
    drawn("car", 1, (1100, 700)).save(root / "wide.jpg", quality=50)
    drawn("truck", 1, (120, 190)).save(root / "tall.png")

    command(root, f"{BUILD_OWN} --methods ice,exact,craft")
    small = f"{OWN_MODEL} --size 64 --methods ice,exact"
    command(root, f"build -w attributes --data sample/photos/parts.csv {small}")
    draw_sample.__defaults__ = (3,)
    command(root, f"build -w regression --sample --task regression {small}")
    names = ["helicopter", "boat", "bus"]
    module = replaying.live_module()
    explorer.build_workspace(
        "live", "pictures", module, class_names=names, size=64, methods=["ice"]
    )


def give_names(root):
    from explorer.workspace.labels import ConceptLabels

    from explorer.workspace.workspace import Workspace

    names = [
        ("sample", BOAT, "ice", 5, "hull"),
        ("sample", BOAT, "ice", 3, "keel"),
        ("sample", BOAT, "sae", 5, "Wellen über Bord"),
        ("sample", BOAT, "mine", 3, "mast"),
        ("sample", BOAT, "svd", 5, "deck"),
        ("own", "boat/1.jpg", "ice", 5, "porthole"),
    ]
    for folder, image, method, k, name in names:
        line = f"explain {image} -w {folder} --method {method} --k {k} --classes boat --json"
        (explanation,) = output(root, line)["explanations"]
        concept = explanation["concepts"][np.abs(explanation["contributions"]).argmax()]
        workspace = Workspace(root / folder)
        boat = workspace.images.classes.index("boat")
        ConceptLabels(workspace, workspace.method(method), k, boat).rename(concept, name)
    return names


def make_study(root):
    """Returns the journeys of one participant who resumes and three who are new."""
    design = "test_trials = 4\npractice_trials = 1\nattention_checks = 1\n"
    (root / "design.toml").write_text(design + 'completion_code = "DONE42"\n')
    command(root, "study create study -w sample --arms ice:3,random:2,none --config design.toml")
    people = [{"id": f"simulated-{number}"} for number in range(15)]
    people[0] = {"PROLIFIC_PID": "simulated-0", "STUDY_ID": "a-study", "SESSION_ID": "a-session"}
    with serving("study", "serve", root / "study") as server:
        for number, query in enumerate(people[:12]):
            stop_after = 5 if number == 11 else 99
            replaying.take_part(server.address, root / "study", query, number != 4, stop_after)
    resumed = shutil.copytree(root / "study", root.parent / "resumed")
    with serving("study", "serve", resumed) as server:
        return [[each, replaying.take_part(server.address, resumed, each)] for each in people[11:]]


def python_results(root):
    import explorer

    sample = explorer.open_workspace(root / "sample")
    live = explorer.open_workspace(root / "live", model=replaying.live_module())
    return {
        "surf_score": replaying.plain_scores(),
        "classes": CLASSES,
        "accuracy": sample.accuracy,
        "score": replaying.estimates(sample.score("ice", 3)),
        "svd": replaying.estimates(sample.score("svd", 3)),
        "explain": replaying.result_values(sample.explain(BOAT, "ice", 3, ["boat", "bus"])),
        "live": replaying.result_values(live.explain(root / "wide.jpg", "ice")),
    }


def pack(root):
    # The two that took the network to make are kept. The rest are large, and are made again.
    for folder in root.glob("*/prepared/*"):
        if not folder.name.startswith(("craft-", "humcd-")):
            shutil.rmtree(folder)
    for name in ("numbers.json", "numbers.csv", "arrays.npz", "trials.csv"):
        (root / name).unlink()
    replaying.replace_in_json(root, str(root), replaying.ROOT_MARK)
    files = [path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"]
    with tarfile.open(replaying.ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(files):
            assert str(root.parent).encode() not in path.read_bytes(), path
            entry = tarfile.TarInfo(path.relative_to(root).as_posix())
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)


def main(scratch):
    (root := scratch / "fixtures").mkdir()
    os.chdir(root)
    os.environ.pop("SURF_CALTECH101", None)
    os.environ["PYTHONPATH"] = str(CHECKOUT)
    os.environ["SURF_DATA_DIR"] = str(scratch / "data")
    os.environ["SURF_CACHE_DIR"] = str(scratch / "cache")
    import explorer

    assert Path(explorer.__file__).is_relative_to(CHECKOUT)
    make_sample(root)
    make_own_workspaces(root)
    expected = {"names": give_names(root), "journeys": make_study(root)}
    expected["reading"] = {line: output(root, line) for line in READING}
    expected["embedding"] = {line: output(root, line) for line in EMBEDDING}
    expected["python"] = python_results(root)
    expected["template"] = command(root, "study template")
    (root / "expected.json").write_text(json.dumps(expected))
    pack(root)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
