"""Options that several commands share, and what they mean."""

import ipaddress
import socket
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.benchmark.running import named_methods
from explorer.concepts.bank import MAX_K
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.figures.printing.formats import Width
from explorer.figures.wording import counted
from explorer.jobs.console import tell, track
from explorer.methods.base import Method
from explorer.workspace.building.opening import Opened, open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.scan import SCAN, skipped_files
from explorer.workspace.workspace import Workspace

Folder = Annotated[
    Path | None,
    Option("--workspace", "-w", metavar="DIR", help="Workspace folder. Default: your data folder."),
]
Caltech = Annotated[
    Path | None,
    Option(
        "--caltech101",
        metavar="PATH",
        help="Caltech-101, as a folder or its archive. Default: SURF_CALTECH101, or a download.",
    ),
]
Sample = Annotated[bool, Option("--sample", help="Use the built-in drawn sample.")]
Data = Annotated[
    Path | None,
    Option("--data", metavar="PATH", help="Your images: a folder, or a CSV of paths and labels."),
]
Task = Annotated[
    TaskKind | None, Option("--task", help="What the CSV's, or the sample's, labels are.")
]
OneMethod = Annotated[str | None, Option("--method", metavar="M", help="A method or a control.")]
OneK = Annotated[
    int | None, Option("--k", metavar="K", help=f"Number of concepts, 1 to {MAX_K}. Default: 5.")
]
Methods = Annotated[
    str | None, Option("--methods", metavar="A,B", help="Methods and controls, or 'all'.")
]
Ks = Annotated[str | None, Option("--k", metavar="1,5,10", help="Concepts a class.")]
Port = Annotated[
    int | None, Option("--port", min=1, max=65535, metavar="N", help="Default: a free one.")
]
Host = Annotated[str, Option("--host", metavar="H", help="The address to listen on.")]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster."),
]
Seeds = Annotated[
    int, Option("--seeds", metavar="N", help="Fit each method this many times, and average.")
]
Against = Annotated[
    str | None, Option("--against", metavar="M", help="Add paired differences from this method.")
]
FigureWidth = Annotated[
    Width | None, Option("--width", help="A figure's width in a two-column paper.")
]
Layer = Annotated[
    str | None, Option("--layer", metavar="NAME", help="An earlier layer, as `layers` lists them.")
]
AtlasMethod = Annotated[str | None, Option("--method", metavar="M", help="Default: pursuit.")]
Replace = Annotated[
    bool, Option("--replace", help="Overwrite a file even if this command did not write it.")
]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def open_and_tell(options: BuildOptions) -> Opened:
    """Open a workspace for a command, and say what it leaves out or stands in for."""
    opened = open_workspace(replace(options, tell=tell), track)
    if skipped := skipped_files(opened.workspace.store):
        tell(f"{opened.workspace.folder / SCAN} lists the {counted(len(skipped), 'skipped item')}.")
    for line in opened.notices:
        tell(line)
    return opened


def comma_separated(text: str, option: str) -> list[str]:
    """Return the distinct items of an option's list, which must not be empty."""
    items = list(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))
    if not items:
        raise UserError(f"{option} is empty; give values separated by commas.")
    return items


def parse_methods(text: str, workspace: Workspace) -> list[Method]:
    """Return the methods that `--methods` names."""
    return named_methods(workspace, comma_separated(text, "--methods"), tell)


def parse_ks(text: str) -> list[int]:
    """Return the numbers that `--k` lists, in rising order."""
    items = comma_separated(text, "--k")
    if not all(item.isdecimal() and len(item) < 9 and 1 <= int(item) <= MAX_K for item in items):
        raise UserError(f"--k is {text!r}; give whole numbers from 1 to {MAX_K}, such as 1,5,10.")
    return sorted({int(item) for item in items})


def check_one_format(as_json: bool, as_csv: bool) -> None:
    """Refuse `--json` together with `--csv`."""
    if as_json and as_csv:
        raise UserError("--json and --csv are different formats; give only one.")


def free_port(host: str, port: int | None, first: int) -> tuple[int, bool]:
    """Return a port to listen on, and whether the host is a loopback address.

    The port is `port`, or else the first free one from `first`.
    """
    family, reason = socket.AF_INET6 if ":" in host else socket.AF_INET, ""
    for candidate in [port] if port else range(first, first + 100):
        try:
            with socket.create_server((host, candidate), family=family) as probe:
                return candidate, ipaddress.ip_address(probe.getsockname()[0]).is_loopback
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
    raise UserError(
        f"Cannot listen on {host}, port {port or first} ({reason}); choose another --port or "
        "--host."
    )
