"""surf-explorer build"""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.api.workspaces import Fitting, check_dry_run, run_dry
from explorer.cards.descriptions import model_quality
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.cli.ship import SCORED_KS, shipped_plan
from explorer.errors import UserError
from explorer.jobs import building as build_job
from explorer.jobs.console import tell, track
from explorer.methods.spec import CURVE_KS, DEFAULT_K
from explorer.models.inspection.anatomy import Token
from explorer.models.loading.choice import DEFAULT_PROMPT, InterpolationName, PreprocessingName
from explorer.models.loading.class_names import read_class_names
from explorer.models.training.recipe import PAPER_MODEL
from explorer.storage.tasks import Task
from explorer.workspace.building.options import BuildOptions, LabelSource
from explorer.workspace.manifest import HeadKind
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
    labels: Annotated[
        LabelSource | None,
        Option(
            help="Where a folder's classes come from, if that is not evident: its folders, its "
            "file names, or none. folders and none ignore the tables and lists in it."
        ),
    ] = None,
    group: Annotated[
        str,
        Option(
            metavar="COLUMN",
            help="A column, or for folders `folder`, `name` or a regular expression, whose photos "
            "stay on one side of the split; or none.",
        ),
    ] = "",
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Masks of the objects, named as their photos are.")
    ] = None,
    mask_value: Annotated[
        str,
        Option(
            metavar="V",
            help="The level (2), levels (1+3) or colour (255,0,0) that marks the object. "
            "Default: all but zero.",
        ),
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
        Token | None,
        Option(help="What a new head reads of a ViT. Default: the mean of its patch tokens."),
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
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say what is in the data. No network is loaded.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Write a dry run's table of photos, which --data reads."),
    ] = None,
    overwrite: options.Replace = False,
) -> None:
    """Create or complete a workspace: embed the images, fit concepts and score them.

    A killed build resumes where it stopped, and a damaged file is named and made again.
    """
    check_dry_run(dry_run, out)
    asked = BuildOptions.from_keywords(
        folder=folder,
        caltech101=caltech101,
        sample=sample,
        data=data,
        task=task,
        columns=options.comma_separated(columns, "--columns") if columns else (),
        labels=labels,
        group=group,
        masks=masks,
        mask_value=mask_value,
        titles=titles,
        upright=upright,
        pixel_range=pixel_range or None,
        model=model,
        architecture=arch,
        weights_key=weights_key,
        class_names=read_class_names(class_names) if class_names else (),
        head=head,
        only_classes=only_classes,
        zero_shot=zero_shot,
        prompts=prompt or (),
        token=token,
        finetune=finetune,
        preprocessing=preprocessing,
        size=size,
        resize=resize,
        interpolation=interpolation,
        mean=_levels(mean, "--mean"),
        std=_levels(std, "--std"),
        retrain=retrain,
        device=device,
        scheduler=scheduler,
        tell=tell,
    )
    names = None if methods is None else options.comma_separated(methods, "--methods")
    fitting = Fitting(names, [DEFAULT_K] if k is None else options.parse_ks(k), seeds, layer)
    fitting.check(asked.location)
    if dry_run:
        files = OutputFiles("build", overwrite)
        if out:
            files.check(out, ".csv")
        print(run_dry(asked, out, files.write))
        return

    plan = partial(_retraining_plan, fitting, k is not None) if retrain else fitting.plan
    workspace = build_job.build(asked, track, plan, fitting.judged).workspace
    quality = model_quality(workspace.predictions, beside=workspace.model.record.note)
    tell(f"{quality} Open the workspace with:")
    tell(f"  surf-explorer -w {shlex.quote(str(workspace.folder))}")


def _retraining_plan(fitting: Fitting, has_ks: bool, workspace: Workspace) -> dict[str, list[Task]]:
    """On Caltech-101's own model, what is not chosen defaults to what is shipped."""
    manifest = workspace.manifest
    if manifest.source != "caltech101" or manifest.model.backbone or fitting.layer is not None:
        return fitting.plan(workspace)
    if fitting == Fitting(ks=fitting.ks) and not has_ks:
        return shipped_plan(workspace)
    methods = fitting.methods or [method.name for method in SCORED_KS]
    return replace(fitting, methods=methods, ks=fitting.ks if has_ks else CURVE_KS).plan(workspace)


def _levels(text: str | None, option: str) -> tuple[float, ...] | None:
    try:
        return tuple(map(float, text.split(","))) if text else None
    except ValueError:
        raise UserError(
            f"{option} is {text!r}; give three numbers, as in 0.5,0.5,0.5, or one."
        ) from None
