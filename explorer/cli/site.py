"""surf-explorer site"""

from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.api.benchmarking import Wanted, run_benchmark
from explorer.cli import options
from explorer.errors import UserError
from explorer.jobs.console import tell, track
from explorer.jobs.plans import run_plan
from explorer.setup.request import Request
from explorer.views.wording import counted

_MOST_IMAGES = 200


def site(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or an earlier site.")],
    folder: options.Folder = None,
    methods: options.Methods = None,
    images: Annotated[int, Option(metavar="N", help="How many held-out images to show.")] = 16,
) -> None:
    """Write a static site, for any host or to open from a disk. It holds copies of the photos.

    Without --methods: the workspace's starting methods, and a benchmark of all that are scored.
    """
    from explorer.app.exports.excerpt import choose_excerpt, slider_plan
    from explorer.app.exports.site import check_folder, site_files, write_site

    if not 1 <= images <= _MOST_IMAGES:
        raise UserError(f"--images is {images}; give a number from 1 to {_MOST_IMAGES}.")
    check_folder(out)
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    named = None if methods is None else options.parse_methods(methods, workspace)
    shown = named or workspace.starting_methods
    if controls := [method.name for method in shown if method.scope == "control"]:
        raise UserError(f"{controls[0]} is a control, which has no patches to show; leave it out.")
    run_plan(slider_plan(workspace, shown), track)
    comparison = run_benchmark(workspace, Wanted(methods=shown), tell)
    if not named:
        comparison = run_benchmark(workspace, Wanted(), tell)
    excerpt = choose_excerpt(workspace, shown, images)
    files = site_files(workspace, excerpt, comparison, track)
    write_site(out, files)
    names = [workspace.images.names[image] for image in excerpt.images]
    tell(f"It holds {counted(len(names), 'whole photo')}, with these names: {', '.join(names)}.")
    tell("It also holds patches of training photos, without their names, and your concept names.")
    tell(f"Wrote {sum(map(len, files.values())) / 1e6:.0f} MB. Open {out / 'index.html'}")
