"""surf-explorer build"""

from typing import Annotated

from typer import Option

from explorer.cli import options
from explorer.cli.console import tell, track
from explorer.methods.registry import CONTROLS, METHODS, STARTING_METHODS
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.opening import Request
from explorer.workspace.progress import run_tasks
from explorer.workspace.sanity import sanity_plan
from explorer.workspace.shipping import SHIPPED_KS
from explorer.workspace.tasks import remaining


def build(
    folder: options.Folder = None,
    caltech101: options.Caltech = None,
    sample: options.Sample = False,
    model: Annotated[
        str | None, Option(metavar="SPEC", help="resnet50.a1_in1k (the default) or tiny.")
    ] = None,
    methods: options.Methods = None,
    k: options.Ks = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Finetune again, and remake everything that is shipped.")
    ] = False,
) -> None:
    """Create or complete a workspace: embed the photos, fit concepts and score them.

    A killed build resumes where it stopped.
    """
    chosen = None if methods is None else options.parse_methods(methods)
    ks = None if k is None else options.parse_ks(k)
    workspace = options.open_and_tell(Request(folder, caltech101, sample, model, retrain)).workspace
    everything = retrain and workspace.manifest.source == "caltech101"
    with_sanity_check = everything and not chosen
    chosen = chosen or list(METHODS if everything else STARTING_METHODS)
    ks = ks or list(SHIPPED_KS if everything else [DEFAULT_K])

    # Planned first, so that a method that can't run is refused before any long work.
    plans = {
        method: [
            task
            for each in ks
            for task in (*workspace.banks.plan(method, each), *workspace.scores.plan(method, each))
        ]
        for method in chosen
    }
    held_out = workspace.embeddings.tasks(workspace.images.held_out)
    run_tasks(remaining(held_out), "Embedding held-out photos", track)
    for method, tasks in plans.items():
        run_tasks(remaining(tasks), f"Fitting and scoring {method.title}", track)
    for control in CONTROLS:
        workspace.scores.task(control, DEFAULT_K).run()
    if with_sanity_check:
        run_tasks(sanity_plan(workspace), "Running the sanity check", track)
    tell(
        f"{workspace.folder} is ready. The model's class-balanced accuracy on the held-out "
        f"images is {workspace.predictions.accuracy:.1%}."
    )
