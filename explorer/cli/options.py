"""Options that several commands share, and what they mean."""

from pathlib import Path
from typing import Annotated

from typer import Option

from explorer.cli.console import tell, track
from explorer.concepts.bank import MAX_K
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.registry import METHODS, method_named
from explorer.workspace.opening import Opened, Request, open_workspace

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
OneMethod = Annotated[str, Option("--method", metavar="M", help="A method or a control.")]
OneK = Annotated[int, Option("--k", metavar="K", help=f"Concepts a class, 1 to {MAX_K}.")]
Methods = Annotated[
    str | None, Option("--methods", metavar="A,B", help="Methods and controls, or 'all'.")
]
Ks = Annotated[str | None, Option("--k", metavar="1,5,10", help="Concepts a class.")]
Port = Annotated[
    int | None, Option("--port", min=1, max=65535, metavar="N", help="Default: a free one.")
]
Host = Annotated[str, Option("--host", metavar="H", help="The address to listen on.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def open_and_tell(request: Request) -> Opened:
    opened = open_workspace(request, track)
    for reason in opened.fallback_reasons:
        tell(reason)
    if opened.workspace.manifest.source == "sample":
        tell(
            f"Using the built-in drawn sample (model: {opened.workspace.manifest.model.base})."
            + (" For the real photos, give --caltech101 PATH." if opened.fallback_reasons else "")
        )
    return opened


def comma_separated(text: str, option: str) -> list[str]:
    items = list(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))
    if not items:
        raise UserError(f"{option} is empty; give values separated by commas.")
    return items


def parse_methods(text: str) -> list[Method]:
    methods: list[Method] = []
    for name in comma_separated(text, "--methods"):
        methods += METHODS if name.lower() == "all" else [method_named(name)]
    return list(dict.fromkeys(methods))


def parse_ks(text: str) -> list[int]:
    items = comma_separated(text, "--k")
    if not all(item.isdecimal() and len(item) < 9 and 1 <= int(item) <= MAX_K for item in items):
        raise UserError(f"--k is {text!r}; give whole numbers from 1 to {MAX_K}, such as 1,5,10.")
    return sorted({int(item) for item in items})


def check_output(path: Path, *suffixes: str) -> None:
    """Refuse before the work, not after it."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UserError(f"--out is {path}; give a file name that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist; create it or choose another.")


def write_output(path: Path, data: bytes) -> None:
    """An earlier file of that name survives a failed write."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise UserError(f"Cannot write {path} ({error.strerror}); choose another place.") from error
    tell(f"Wrote {path}")
