"""Opening and building workspaces from Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from explorer.api import arguments
from explorer.api.arguments import write_file
from explorer.api.given_data import given_data
from explorer.api.opened import OpenWorkspace
from explorer.benchmark.running import named_methods
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.jobs.building import Built, build, build_plan
from explorer.jobs.console import tell, track
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.inspection.anatomy import Token
from explorer.models.loading.choice import InterpolationName, PreprocessingName, Sides
from explorer.models.loading.class_names import in_output_order
from explorer.option_names import asked_from, option
from explorer.storage.store import Store
from explorer.storage.tasks import Task
from explorer.workspace.banks.asking import check_seeds, earlier_layers, seeded
from explorer.workspace.banks.catalogue import Catalogue
from explorer.workspace.building import opening
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.options import BuildOptions, LabelSource
from explorer.workspace.building.preview import preview
from explorer.workspace.manifest import HeadKind
from explorer.workspace.migration.steps import is_outdated
from explorer.workspace.workspace import Workspace

if TYPE_CHECKING:
    import torch
    from pandas import DataFrame
    from torch import nn
    from torchvision.datasets import ImageFolder


class BuiltWorkspace(OpenWorkspace):
    """What `build_workspace` returns: an open workspace, with the `findings` of its build."""

    def __init__(self, built: Built) -> None:
        super().__init__(built.workspace)
        self.findings = built.findings


@dataclass(frozen=True)
class Fitting:
    """Which concepts a build fits and scores. By default, the starting methods' at K = 5."""

    methods: Sequence[str] | None = None
    ks: Sequence[int] = (DEFAULT_K,)
    seeds: int = 1
    layer: str | None = None

    def check(self, folder: Path) -> None:
        """Refuse a misspelt name, or a number out of range, before a long build and not after."""
        check_seeds(self.seeds)
        store = Store(folder)
        if self.layer is None and not is_outdated(store):
            for name in self.methods or ():
                if name.lower() != "all":
                    Catalogue(store).named(name)

    def plan(self, workspace: Workspace) -> dict[str, list[Task]]:
        """Return the work that is left, by description."""
        if self.layer is not None:
            layer = earlier_layers().layer_named(workspace, self.layer).name
            specs = earlier_layers().layer_specs(
                [layer], self.ks, earlier_layers().layer_methods(workspace, layer, self.methods)
            )
            return earlier_layers().layers_plan(
                workspace, [run for s in specs for run in seeded(s, self.seeds)]
            )
        methods = workspace.starting_methods
        if self.methods is not None:
            methods = named_methods(workspace, self.methods, tell)
        plan = build_plan(workspace, methods, self.ks)
        specs = [BankSpec(method, k) for method in methods for k in self.ks]
        runs = (run for spec in specs for run in seeded(spec, self.seeds)[1:])
        plan["Fitting with other seeds"] = [t for run in runs for t in workspace.scores.plan(run)]
        return plan

    def judged(self, workspace: Workspace) -> list[BankSpec]:
        """Return the banks to warn of if they are poor: at the usual K, or else the largest."""
        asked = {name.lower() for name in self.methods or ()}
        named = [m for m in workspace.methods.all() if asked & {m.name, "all"} and not m.is_control]
        k = DEFAULT_K if DEFAULT_K in self.ks else max(self.ks)
        return [BankSpec(method, k) for method in (named if asked else workspace.starting_methods)]


@asked_from("python")
def open_workspace(
    folder: str | Path | None = None,
    *,
    model: "nn.Module | None" = None,
    transform: Callable[..., Any] | None = None,
) -> OpenWorkspace:
    """Open an existing workspace, or Caltech-101. Give a live `model` and `transform` again."""
    options = BuildOptions(
        folder=Path(folder) if folder else None,
        create=False,
        tell=tell,
        attached=model,
        attached_transform=transform,
    )
    return OpenWorkspace(opening.open_workspace(options, track).workspace)


@asked_from("python")
def build_workspace(
    folder: str | Path | None = None,
    data: "str | Path | DataFrame | ImageFolder | None" = None,
    model: "str | Path | nn.Module | None" = None,
    *,
    caltech101: str | Path | None = None,
    sample: bool = False,
    task: TaskKind | None = None,
    columns: Sequence[str] = (),
    labels: LabelSource | None = None,
    group: str = "",
    masks: str | Path | None = None,
    mask_value: str | int | None = None,
    titles: str | Path | Mapping[str, str] | None = None,
    upright: bool | None = None,
    pixel_range: Sequence[float] | None = None,
    architecture: str = "",
    weights_key: str = "",
    class_names: Sequence[str] | Mapping[Any, Any] = (),
    head: HeadKind | None = None,
    only_classes: bool | None = None,
    zero_shot: bool = False,
    prompts: str | Sequence[str] = (),
    token: Token | None = None,
    finetune: bool = False,
    preprocessing: PreprocessingName | None = None,
    size: Sides | None = None,
    resize: Sides | None = None,
    interpolation: InterpolationName | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    transform: Callable[..., Any] | None = None,
    methods: Sequence[str] | None = None,
    k: int | Sequence[int] = DEFAULT_K,
    seeds: int = 1,
    layer: str | None = None,
    retrain: bool = False,
    device: "str | torch.device | None" = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    out: str | Path | None = None,
) -> Any:
    """Create or complete a workspace, as `surf-explorer build` does, and return it open.

    Its `findings` say what was found. A `dry_run` returns only those, and makes no workspace.

    `model` may also be a live module, which is only copied. `transform` is the torchvision or timm
    transform, or the Hugging Face processor, that the model is evaluated with. `device` holds for
    the rest of this process.
    """
    if isinstance(class_names, str) or isinstance(columns, str) or isinstance(methods, str):
        raise UserError("class_names, columns and methods are lists; put a single name in one.")
    table = None if out is None else arguments.path(out, "out")
    check_dry_run(dry_run, table)
    place, frame = given_data(data)
    options = BuildOptions.from_keywords(
        folder=folder,
        caltech101=caltech101,
        sample=sample,
        data=place,
        frame=frame,
        task=task,
        columns=columns,
        labels=labels,
        group=group,
        masks=masks,
        mask_value=None if mask_value is None else str(mask_value),
        titles=titles,
        upright=upright,
        pixel_range=pixel_range,
        model=model,
        architecture=architecture,
        weights_key=weights_key,
        class_names=in_output_order(class_names, "class_names"),
        head=head,
        only_classes=only_classes,
        zero_shot=zero_shot,
        prompts=arguments.texts(prompts, "prompts", may_be_empty=True),
        token=token,
        finetune=finetune,
        preprocessing=preprocessing,
        size=size,
        resize=resize,
        interpolation=interpolation,
        mean=mean,
        std=std,
        transform=transform,
        retrain=retrain,
        device=str(device or ""),
        scheduler=scheduler,
        tell=tell,
    )
    fitting = Fitting(
        None if methods is None else arguments.texts(methods, "methods", may_be_empty=True),
        [arguments.whole_number(each, "k") for each in arguments.several(k, "k")],
        arguments.whole_number(seeds, "seeds"),
        None if layer is None else arguments.text(layer, "layer"),
    )
    fitting.check(options.location)
    if dry_run:
        findings = run_dry(options, table, write_file)
        tell(str(findings))
        return findings
    return BuiltWorkspace(build(options, track, fitting.plan, fitting.judged))


def check_dry_run(dry_run: bool, table: Path | None) -> None:
    """Refuse a file for the table of the photos, unless it is a CSV that a dry run is to write."""
    if table and not dry_run:
        raise UserError(f"{option('--out')} is a dry run's table; add {option('--dry-run')}.")
    if table and table.suffix.lower() != ".csv":
        raise UserError(f"{table} is to hold a table; end its name in .csv.")


def run_dry(
    options: BuildOptions, table: Path | None, write: Callable[[Path, bytes], object]
) -> Findings:
    """Return what a build would find in the images, and `write` their `table` if it is wanted."""
    if table and options.data and table.resolve() == options.data.resolve():
        raise UserError(f"{table} is the table that is read; give {option('--out')} another name.")
    with TemporaryDirectory(prefix="surf-explorer-") as scratch:
        previewed = preview(options, Path(scratch), track)
        if table:
            write(table, previewed.table_for(table).encode())
    return previewed.findings
