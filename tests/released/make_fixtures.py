"""Makes COMMIT.tar.xz with a release's own code: python make_fixtures.py CHECKOUT_OF_THAT_COMMIT

The archive holds what users stored with that release, and in expected.json what it answered.
Every picture is drawn, and every participant simulated. A grid stands in for SAM's regions, since
only their stored form matters here. The script is written for the latest release. Each earlier
archive was made by the version of it that was committed with that archive.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

CHECKOUT = Path(sys.argv[1]).resolve()
COMMIT = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=CHECKOUT, text=True)[:7]
sys.path[:0] = [str(CHECKOUT), str(Path(__file__).resolve().parents[1])]

from released import replaying  # noqa: E402
from released.replaying import BOAT, BUILD_OWN, CLASSES, OWN_MODEL, command, output  # noqa: E402
from support import serving  # noqa: E402

IMAGENET_LEVELS = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
METHODS = "cdisco,ice,craft,cshap,mcd,humcd,sae,exact"
SMALL = f"{OWN_MODEL} --preprocessing architecture --size 64 --methods ice"
LINES = [
    f"benchmark -w sample --methods {METHODS},random,bias-only,mine,mine-shared,svd --json",
    "benchmark -w sample --methods ice,svd --k 3,5 --csv",
    *(
        f"explain {BOAT} -w sample --method {method} --classes boat,bus --json"
        for method in ("craft", "sae", "mine", "mine-shared", "svd")
    ),
    f"explain {BOAT} -w sample --method ice --k 3 --out numbers.json",
    f"explain {BOAT} -w sample --method ice --out numbers.csv",
    "export -w sample --method craft --out arrays.npz",
    "export -w sample --method sae --k 5 --out arrays.npz",
    "benchmark -w own --methods ice,exact,craft,bias-only --json",
    "explain wide.jpg -w own --method ice --json",
    "benchmark -w live --methods ice --json",
    *(
        line
        for task in ("attributes", "regression")
        for line in (
            f"benchmark -w {task} --methods ice --json",
            f"explain {BOAT} -w {task} --method ice --json",
            f"export -w {task} --method ice --out arrays.npz",
        )
    ),
    "study report study --json",
    "benchmark -w sample --methods ice,pursuit --seeds 2 --against ice --json",
    f"explain {BOAT} -w sample --versus bus --json",
    "concepts -w sample --class boat --json",
    "concepts -w sample --images 1 --json",
    "edit -w sample --remove 1 --json",
    "benchmark -w edited --methods ice --json",
    "benchmark -w finetuned --methods ice --json",
    "benchmark -w frame --methods ice --json",
    "mistakes -w patients --json",
    "mistakes -w patients --labels --json",
    "compare edited -w own --json",
]


def draw_sample_with(pictures_a_class):
    from explorer.data.datasets import sample
    from explorer.data.datasets.sample.pictures import write_sample

    sample.write_sample = lambda root, usual_count: write_sample(root, pictures_a_class)


def make_sample(root):
    from safetensors.numpy import load_file, save_file

    import explorer
    from explorer.workspace.banks.segments import Segments

    grid = np.kron(np.arange(1, 5).reshape(2, 2), np.ones((56, 56))).astype(np.uint8)
    Segments._segmenter = SimpleNamespace(regions=lambda *photo: grid)

    draw_sample_with(10)
    command(root, f"build -w sample --sample --model tiny --methods {METHODS}")
    command(root, "benchmark -w sample --methods ice --k 3")
    command(root, "benchmark -w sample --methods face,pursuit")
    command(root, "export -w sample --method ice --k 3 --split evaluation --out exported.npz")
    command(root, "import exported.npz -w sample --name mine")
    command(root, "export -w sample --method sae --split evaluation --out exported-shared.npz")
    command(root, "import exported-shared.npz -w sample --name mine-shared")
    explorer.register_method("svd", replaying.principal_directions)
    for k in (3, 5):
        explorer.open_workspace(root / "sample").score("svd", k)
    sys.modules["explorer.methods.own.plugins"].REGISTERED.clear()
    (weights,) = root.glob("sample/model/weights-*")
    save_file(load_file(weights), root / "mine.safetensors")


def drawn(root, name, number, size):
    return Image.open(root / f"sample/photos/{name}/image_{number:04d}.png").resize(size)


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)


def make_own_workspaces(root):
    import explorer

    sizes = [(300, 200), (150, 230), (90, 70), (256, 256)]
    for name in ("boat", "bus", "helicopter"):
        for number in range(1, 9):
            save(
                drawn(root, name, number, sizes[number % 4]), root / f"pictures/{name}/{number}.jpg"
            )
    (root / "pictures/bus/torn.jpg").write_bytes(b"not a picture")
    drawn(root, "car", 1, (550, 350)).save(root / "wide.jpg", quality=50)

    command(root, f"{BUILD_OWN} --preprocessing architecture --methods ice,exact,craft")
    command(root, f"build -w attributes --data sample/photos/parts.csv {SMALL}")
    draw_sample_with(3)
    command(root, f"build -w regression --sample --task regression {SMALL}")
    module, names = replaying.live_module(), replaying.LIVE_CLASSES
    pixels = {"size": 64, "resize": 67, "interpolation": "bicubic", **IMAGENET_LEVELS}
    explorer.build_workspace(
        "live", "pictures", module, class_names=names, methods=["ice"], **pixels
    )


def make_awkward_workspaces(root):
    """Data that the first release misread, each with a head that is trained on it."""
    rows = ["path,label"]
    for label, name in (("-1", "boat"), ("0", "bus"), ("1", "helicopter")):
        rows += [f"pictures/{name}/{number}.jpg,{label}" for number in range(1, 9)]
    (root / "signs.csv").write_text("\n".join(rows))
    command(root, f"build -w signs --data signs.csv {SMALL}")
    command(root, "export -w signs --method ice --k 2 --out arrays.npz")
    command(root, "import arrays.npz -w signs --name mine")

    for name, kind in (("light", "boat"), ("heavy", "truck"), ("unseen", "car")):
        for number in range(1, 11):
            picture = drawn(root, kind, number, (64, 64))
            part = "test" if number > 7 or name == "unseen" else "train"
            save(picture, root / f"given/{part}/{name}/{number}.jpg")
            if name != "unseen":
                levels = np.asarray(picture.convert("L")).astype(np.uint16) * 16
                save(Image.fromarray(levels), root / f"scans/{name}/{number}.png")
    command(root, f"build -w split --data given {SMALL}")
    command(root, f"build -w deep --data scans {SMALL}")


def make_changed_models(root):
    """Returns the edited head."""
    import explorer

    (root / "sample/vocabulary.txt").write_text("a bilge pump\n")
    command(root, "edit -w own --method ice --remove boat:1 --out edited")
    command(root, f"build -w finetuned --data given {SMALL} --finetune")
    edited = explorer.open_workspace(root / "edited")
    return {"head_weight": edited.head_weight.tolist(), "head_bias": edited.head_bias.tolist()}


def make_labelled_workspaces(root):
    """Returns the held-out images of a table with patients, whose labels get two decisions."""
    import pandas as pd

    import explorer
    from explorer.audit.doubts import LabelDoubts
    from explorer.workspace.workspace import Workspace

    rows = [
        (f"pictures/{name}/{number}.jpg", name, f"p{number}", "north" if number % 2 else "south")
        for name in ("boat", "bus", "helicopter")
        for number in range(1, 9)
    ]
    table = pd.DataFrame(rows, columns=["image", "label", "patient", "site"])
    table.to_csv(root / "patients.csv", index=False)
    (root / "titles.json").write_text('{"bus": "Coach"}')
    options = "--head new --upright --titles titles.json --columns label"
    command(root, f"build -w patients --data patients.csv {SMALL} {options}")
    doubts = LabelDoubts(workspace := Workspace(root / "patients"))
    doubts.decide(workspace.images.index["pictures/boat/1.jpg"], 1)
    doubts.decide(workspace.images.index["pictures/bus/2.jpg"], 1)

    model = {"architecture": "tiny", "class_names": CLASSES, "preprocessing": "architecture"}
    frame = table[["image", "label"]]
    explorer.build_workspace("frame", frame, "mine.safetensors", size=64, methods=["ice"], **model)
    return [workspace.images.names[image] for image in workspace.images.held_out]


def make_inner_import(root):
    """Returns the layer for which an autoencoder was imported."""
    from safetensors.numpy import save_file

    from explorer.workspace.workspace import Workspace

    layer = Workspace(root / "own").layers.listed.usable[-2]
    decoder = np.concatenate([np.eye(layer.width), -np.eye(layer.width)]).astype(np.float32)
    biases = {"b_enc": decoder[:, 0] * 0, "b_dec": decoder[0] * 0}
    save_file({"W_enc": decoder.T.copy(), "W_dec": decoder, **biases}, root / "inner.safetensors")
    command(root, f"import inner.safetensors -w own --name inner --layer {layer.name}")
    return layer.name


def prepare_talk_and_draft(root):
    """Stores what the Study page keeps. Returns the talk's images."""
    from explorer.workspace.workspace import Workspace

    workspace = Workspace(root / "sample")
    tour, *images = (workspace.images.names[image] for image in workspace.images.held_out[:3])
    workspace.store.write_json("talk.json", {"address": {"images": images, "tour": [tour]}})
    draft = {"arms": ["ice:3", "none"], "consent": "A draft.", "completion_code": "DRAFT7"}
    workspace.store.write_json("study-draft.json", {"values": draft})
    return images


def give_names(root):
    """Returns each name, with an image whose card for the named class has it as its largest bar."""
    from explorer.methods.spec import BankSpec
    from explorer.workspace.names.concept_labels import ConceptLabels
    from explorer.workspace.workspace import Workspace

    names = [
        ("sample", BOAT, "boat", "ice", 5, "hull"),
        ("sample", BOAT, "boat", "ice", 3, "keel"),
        ("sample", BOAT, "boat", "sae", 5, "Wellen über Bord"),
        ("sample", BOAT, "boat", "mine", 3, "mast"),
        ("sample", BOAT, "boat", "svd", 5, "deck"),
        ("sample", BOAT, "boat", "face", 5, "bow"),
        ("sample", BOAT, "boat", "pursuit", 5, "wake"),
        ("own", "boat/1.jpg", "boat", "ice", 5, "porthole"),
        ("live", "boat/1.jpg", "boat", "ice", 5, "anchor"),
        ("signs", "pictures/bus/1.jpg", "0", "ice", 5, "windscreen"),
    ]
    for folder, image, owner, method, k, name in names:
        line = f"explain {image} -w {folder} --method {method} --k {k} --classes {owner} --json"
        (explanation,) = output(root, line)["explanations"]
        concept = explanation["concepts"][np.abs(explanation["contributions"]).argmax()]
        workspace = Workspace(root / folder)
        spec, target = BankSpec(workspace.method(method), k), workspace.images.classes.index(owner)
        ConceptLabels(workspace, spec, target).rename(concept, name)
    return names


def make_study(root):
    """Returns the journeys of one participant who resumes and three who are new."""
    design = "test_trials = 4\npractice_trials = 1\nattention_checks = 1\n"
    design += 'completion_code = "DONE42"\nconsent = "A simulated study. Nobody takes part."\n'
    (root / "design.toml").write_text(design + "check_understanding = false\n")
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


def pack(root):
    # The two that took the network to make are kept. The rest are large, and are made again.
    for folder in root.glob("*/prepared/*"):
        if not folder.name.startswith(("craft-", "humcd-")):
            shutil.rmtree(folder)
    for name in ("numbers.json", "numbers.csv", "arrays.npz", "trials.csv"):
        (root / name).unlink()
    replaying.replace_in_text(root, str(root), replaying.ROOT_MARK)
    files = [path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"]
    with tarfile.open(replaying.archive(COMMIT), "w:xz", preset=9) as archive:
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
    make_awkward_workspaces(root)
    expected = {"names": give_names(root), "journeys": make_study(root)}
    expected["edited"] = make_changed_models(root)
    expected["held_out_patients"] = make_labelled_workspaces(root)
    expected["inner_layer"] = make_inner_import(root)
    expected["talk"] = prepare_talk_and_draft(root)
    expected["keys"] = {line: replaying.key_paths(output(root, line)) for line in LINES}
    expected["answers"] = {line: output(root, line) for line in replaying.STUDY_EXPORTS}
    expected["surf_score"] = replaying.plain_scores()
    expected["template"] = command(root, "study template")
    (root / "expected.json").write_text(json.dumps(expected))
    pack(root)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
