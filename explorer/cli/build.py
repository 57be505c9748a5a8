"""surf-explorer build"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.api.benchmarking import named_methods
from explorer.api.layers import layer_methods, layer_named
from explorer.cli import options
from explorer.cli.shipped_results import SCORED_KS, shipped_plan
from explorer.data.decoding.levels import given_range
from explorer.data.labels.title_files import read_titles
from explorer.errors import UserError
from explorer.jobs.cluster import on_cluster
from explorer.jobs.console import tell, tell_estimate, track
from explorer.jobs.plans import all_tasks, build_plan, run_plan
from explorer.methods.asked_k import check_seeds, seeded
from explorer.methods.spec import CURVE_KS, DEFAULT_K, BankSpec
from explorer.models.inspection.anatomy import Token
from explorer.models.loading.choice import (
    DEFAULT_PROMPT,
    InterpolationName,
    ModelChoice,
    PreprocessingName,
    choose_pixels,
)
from explorer.models.loading.class_names import read_class_names
from explorer.models.training.recipe import PAPER_MODEL
from explorer.setup.migration.steps import is_outdated
from explorer.setup.request import Request
from explorer.storage.kinds import KINDS
from explorer.storage.store import Store
from explorer.storage.tasks import Task
from explorer.views.descriptions import model_quality
from explorer.workspace.banks.catalogue import Catalogue
from explorer.workspace.layers.plans import layer_specs, layers_plan
from explorer.workspace.manifest import HeadKind
from explorer.workspace.names.notices import carry_names
from explorer.workspace.workspace import Workspace

Levels = Annotated[
    str | None, Option(metavar="R,G,B", help="Input normalisation. Default: the model's.")
]


def build(
    folder: options.Folder = None,
    caltech101: options.Caltech = None,
    sample: options.Sample = False,
    data: options.Data = None,
    task: options.Task = None,
    columns: Annotated[str, Option(metavar="A,B", help="The CSV's label columns.")] = "",
    group: Annotated[
        str,
        Option(metavar="COLUMN", help="Keep each patient, say, on one side of the split; or none."),
    ] = "",
    titles: Annotated[
        Path | None, Option(metavar="FILE", help="A table of each class and its readable name.")
    ] = None,
    upright: Annotated[
        bool | None,
        Option(
            "--upright/--as-saved",
            help="Turn photos, and lay them over white, for your own model too.",
        ),
    ] = None,
    pixel_range: Annotated[
        str, Option(metavar="LOW,HIGH", help="Black and white in images of more than 8 bits.")
    ] = "",
    model: Annotated[
        str,
        Option(
            metavar="SPEC",
            help="A timm or torchvision name, a Hugging Face ID or folder, a file, "
            "FILE.py:FUNCTION, or "
            f"{PAPER_MODEL}.",
        ),
    ] = "",
    arch: Annotated[str, Option(metavar="NAME", help="The architecture of a weights file.")] = "",
    weights_key: Annotated[
        str, Option(metavar="KEY", help="Which of a checkpoint's sets of weights to use.")
    ] = "",
    class_names: Annotated[
        str, Option(metavar="A,B|FILE", help="The model's outputs in order; in a file, one a line.")
    ] = "",
    head: Annotated[
        HeadKind | None,
        Option(help="Explain the model's own head, or train a new one. Default: by class names."),
    ] = None,
    only_classes: Annotated[
        bool | None,
        Option(
            "--only-classes/--all-outputs",
            help="Whether the model may answer only with classes that have images. Default: no.",
        ),
    ] = None,
    zero_shot: Annotated[
        bool, Option("--zero-shot", help="Make CLIP's or SigLIP's head from the class titles.")
    ] = False,
    prompt: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT",
            help=f"With {{}} for the class; may be repeated. Default: {DEFAULT_PROMPT}",
        ),
    ] = None,
    token: Annotated[
        Token | None, Option(help="What a new head reads of a ViT. Default: what its own does.")
    ] = None,
    finetune: Annotated[
        bool, Option("--finetune", help="Train the model's upper layers on these images.")
    ] = False,
    preprocessing: Annotated[
        PreprocessingName | None,
        Option(help="Prepare photos as the architecture's published weights expect."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="N|HxW", help="What the network receives, in pixels.")
    ] = None,
    resize: Annotated[
        str | None,
        Option(metavar="N|HxW", help="The shorter side, or both, before the crop to --size."),
    ] = None,
    interpolation: Annotated[InterpolationName | None, Option(help="For resizing.")] = None,
    mean: Levels = None,
    std: Levels = None,
    methods: options.Methods = None,
    k: options.Ks = None,
    seeds: options.Seeds = 1,
    layer: options.Layer = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Replace the model; on Caltech-101, remake what is shipped.")
    ] = False,
    device: Annotated[
        str, Option(metavar="D", help="cpu, cuda, cuda:1 or mps. Default: the best there is.")
    ] = "",
    scheduler: options.Scheduler = None,
) -> None:
    """Create or complete a workspace: embed the images, fit concepts and score them.

    A killed build resumes where it stopped, and a damaged file is named and made again.
    """
    names = read_class_names(class_names) if class_names else ()
    pixels = choose_pixels(
        size,
        resize,
        preprocessing=preprocessing,
        interpolation=interpolation,
        mean=_levels(mean, "--mean"),
        std=_levels(std, "--std"),
    )
    choice = ModelChoice(
        spec=model,
        architecture=arch,
        weights_key=weights_key,
        class_names=names,
        pixels=pixels,
        finetune=finetune,
        zero_shot=zero_shot,
        prompts=prompt or (),
        token=token,
    )
    request = Request(
        folder=folder,
        caltech101=caltech101,
        sample=sample,
        model=choice,
        retrain=retrain,
        data=data,
        task=task,
        columns=options.comma_separated(columns, "--columns") if columns else (),
        head=head,
        group=group,
        upright=upright,
        titles=read_titles(titles) if titles else {},
        only_classes=only_classes,
        pixel_range=given_range(pixel_range) if pixel_range else None,
    )
    store = Store(request.location)
    if methods is not None and layer is None and not is_outdated(store):
        options.check_methods(methods, Catalogue(store))
    ks = None if k is None else options.parse_ks(k)
    check_seeds(seeds)
    if device:
        from explorer.models.running.devices import choose_device

        choose_device(device)

    with on_cluster(scheduler):
        workspace = options.open_and_tell(request, builds=True).workspace
        workspace.store.discard_damaged(*(kind.pattern for kind in KINDS.values() if kind.remade))
        wanted = None if methods is None else options.comma_separated(methods, "--methods")
        if layer is not None:
            plan = _layer_plan(workspace, layer, wanted, ks or [DEFAULT_K], seeds)
        else:
            plan = _plan(workspace, wanted, ks, seeds, retrain)
        tell_estimate(all_tasks(plan))
        run_plan(plan, track)
    for line in carry_names(workspace):
        tell(line)
    tell(f"{model_quality(workspace.predictions)} Open the workspace with:".strip())
    tell(f"  surf-explorer -w {shlex.quote(str(workspace.folder))}")


def _plan(
    workspace: Workspace, names: list[str] | None, ks: list[int] | None, seeds: int, retrain: bool
) -> dict[str, list[Task]]:
    manifest = workspace.manifest
    remakes_shipped = retrain and manifest.source == "caltech101" and not manifest.model.backbone
    if remakes_shipped and names is None and ks is None and seeds == 1:
        return shipped_plan(workspace)
    chosen = list(SCORED_KS) if remakes_shipped else workspace.starting_methods
    chosen = chosen if names is None else named_methods(workspace, names, tell)
    ks = ks or (list(CURVE_KS) if remakes_shipped else [DEFAULT_K])
    plan = build_plan(workspace, chosen, ks)
    others = (run for each in chosen for k in ks for run in seeded(BankSpec(each, k), seeds)[1:])
    plan["Fitting with other seeds"] = [t for run in others for t in workspace.scores.plan(run)]
    return plan


def _layer_plan(
    workspace: Workspace, layer: str, names: list[str] | None, ks: list[int], seeds: int
) -> dict[str, list[Task]]:
    layer = layer_named(workspace, layer).name
    specs = layer_specs([layer], ks, layer_methods(workspace, layer, names))
    return layers_plan(workspace, [run for spec in specs for run in seeded(spec, seeds)])


def _levels(text: str | None, option: str) -> tuple[float, ...] | None:
    try:
        return tuple(map(float, text.split(","))) if text else None
    except ValueError:
        raise UserError(
            f"{option} is {text!r}; give three numbers, as in 0.5,0.5,0.5, or one."
        ) from None
