"""The commands `report` and `site`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from PIL import Image
from typer import Option

from explorer.benchmark.running import Wanted, run_benchmark, wanted_rows
from explorer.cards.puzzles import opening_image
from explorer.cli import options
from explorer.cli.output_files import OutputFiles
from explorer.concepts.explanation import Embedding
from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.jobs.console import tell, track
from explorer.storage.task_runner import run_plan
from explorer.workspace.building.options import BuildOptions

_MOST_IMAGES = 200


def report(
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    folder: options.Folder = None,
    methods: options.Methods = None,
    k: options.Ks = None,
    seeds: options.Seeds = 1,
    against: options.Against = None,
    images: Annotated[
        list[Path] | None,
        Option("--image", metavar="IMAGE", help="Show this photo's cards. May be repeated."),
    ] = None,
    overwrite: options.Replace = False,
) -> None:
    """Write one offline HTML file with findings, tables, cards, provenance and text for a paper.

    Without --methods: every method already scored, and the controls. Without --k: K = 5.
    Its cards hold the explained photos, with their names, and patches of the training photos.
    """
    from explorer.app.exports.report import carded_specs, report_html

    files = OutputFiles("report", overwrite)
    files.check(out, ".html", ".htm")
    ks = None if k is None else options.parse_ks(k)
    names = None if methods is None else options.comma_separated(methods, "--methods")
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
    images = images or [Path(workspace.images.names[opening_image(workspace)])]
    photos: dict[str, tuple[Image.Image, Embedding]] = {}
    for image in dict.fromkeys(images):
        # A file's folders may say who and where its owner is.
        is_inside = not image.is_absolute() and ".." not in image.parts
        is_known = image.as_posix() in workspace.images.index
        name = image.as_posix() if is_inside and is_known else image.name
        name = f"{len(photos) + 1}-{name}" if name in photos else name
        photos[name] = workspace.embeddings.of_path(image)
    wanted = replace(wanted_rows(workspace, names, against, None, tell), ks=ks, seeds=seeds)
    if wanted.layer:
        raise UserError(
            f"These concepts were imported at the layer {wanted.layer}, and a report is of the "
            "last layer; give them to `benchmark` or `explain`."
        )
    comparison = run_benchmark(workspace, wanted, tell)
    for spec in carded_specs(comparison):
        run_plan({f"Fitting {spec.title}": workspace.banks.plan(spec)}, track)

    listed = ",".join(dict.fromkeys(row.method for row in comparison.rows))
    command = ["surf-explorer", "report", "-w", "WORKSPACE", "--out", out.name, "--methods", listed]
    command += ["--k", ",".join(map(str, comparison.ks)), "--seeds", str(seeds)]
    command += ["--against", against] if against else []
    command += [word for name in photos for word in ("--image", name)]
    html = report_html(workspace, comparison, photos, shlex.join(command))
    files.write(out, html.encode())
    if carded_specs(comparison):
        tell(f"It holds {counted(len(photos), 'whole photo')}, by name: {', '.join(photos)}.")
        tell(
            "It also holds patches of training photos, without their names, and your concept names."
        )


def site(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or an earlier site.")],
    folder: options.Folder = None,
    methods: options.Methods = None,
    images: Annotated[int, Option(metavar="N", help="How many held-out images to show.")] = 16,
) -> None:
    """Write a static site, for any host or to open from a disk. It holds copies of the photos.

    Without --methods: the workspace's starting methods, and a benchmark of all that are scored.
    """
    from explorer.app.exports.site import check_folder, site_files, write_site
    from explorer.app.exports.site_contents import choose_excerpt, slider_plan

    if not 1 <= images <= _MOST_IMAGES:
        raise UserError(f"--images is {images}; give a number from 1 to {_MOST_IMAGES}.")
    check_folder(out)
    workspace = options.open_and_tell(BuildOptions(folder=folder, create=False)).workspace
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
