"""surf-explorer serve"""

import os
import re
import secrets
import subprocess
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from typer import Exit, Option

import explorer.app
from explorer.app.server import access
from explorer.cli import options
from explorer.cli.options import free_port
from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.jobs.console import tell, track
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import BankSpec
from explorer.storage.task_runner import run_tasks
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.workspace import Workspace

ROUTER = Path(explorer.app.__file__).parent / "router" / "main.py"
_LAUNCHER = ROUTER.with_name("launcher.py")


def serve(
    folder: options.Folder = None,
    caltech101: options.Caltech = None,
    sample: options.Sample = False,
    data: options.Data = None,
    task: options.Task = None,
    port: options.Port = None,
    host: options.Host = "127.0.0.1",
    public_name: Annotated[
        list[str] | None,
        Option(metavar="HOST", help="The name by which a proxy serves it. May be repeated."),
    ] = None,
    read_only: Annotated[
        bool | None,
        Option(
            "--read-only/--allow-changes",
            help="Default: read-only with --public, --public-name or a --host that others reach.",
        ),
    ] = None,
    public: Annotated[
        bool,
        Option("--public", help="Show this workspace and its photos to anybody, without a token."),
    ] = False,
) -> None:
    """Open the explorer in a browser. This is the default command."""
    port, on_loopback = free_port(host, port, first=8501)
    public_names = list(map(_bare_name, public_name or ()))
    opened = options.open_and_tell(
        BuildOptions(folder=folder, caltech101=caltech101, sample=sample, data=data, task=task)
    )
    workspace = opened.workspace
    if read_only is None and (public or public_names or not on_loopback):
        read_only = True
        tell("Others may reach this address, so the app is read-only; --allow-changes lifts that.")
    _start_fitting(workspace, bool(read_only))
    if public:
        tell(_what_is_public(workspace, bool(read_only)))
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(_LAUNCHER)]
    command += [f"--server.address={host}", f"--server.port={port}"]
    # Streamlit would print and open the address without the token.
    command += ["--server.headless=true", "--logger.hideWelcomeMessage=true"]
    for name in public_names:
        command += [f"--server.corsAllowedOrigins={each}://{name}" for each in ("http", "https")]
    hosts = [host, "localhost", "127.0.0.1", "::1", *public_names] if on_loopback else []
    address, token = _address(host, port), os.environ.get(access.TOKEN) or secrets.token_urlsafe(24)
    # In a read-only app that is public, the token would open nothing more.
    query = "" if public and read_only else f"?token={token}"
    print(f"SURF Explorer is at {address}{query}", flush=True)
    for name in public_names:
        print(
            f"Through your proxy, it is at https://{name}{urlsplit(address).path}{query}",
            flush=True,
        )
    environment = os.environ | {
        "SURF_WORKSPACE": str(workspace.folder),
        access.READ_ONLY: "1" if read_only else "",
        access.PUBLISHED: "1" if public else "",
        access.TOKEN: token,
        access.HOSTS: " ".join(hosts),
        access.PUBLIC_NAMES: " ".join(public_names),
        "SURF_PORT": str(port),
        "SURF_BROWSE": address if _has_screen() else "",
        "SURF_FALLBACK_REASONS": "\n".join(opened.fallback_reasons),
    }
    if sys.platform == "win32":
        raise Exit(subprocess.call(command, env=environment))
    # Replacing this process frees whatever building the workspace loaded.
    os.execve(sys.executable, command, environment)


def _start_fitting(workspace: Workspace, read_only: bool) -> None:
    """Score the starting methods, unless they are shipped. The worker does the sample's."""
    is_built_in = workspace.model.record.as_built_in
    if not workspace.store.writable:
        tell(f"{workspace.folder} is read-only, so the app shows only what is computed already.")
    elif is_built_in and workspace.manifest.source != "sample":
        return
    elif read_only or not is_built_in:
        for method in (*workspace.starting_methods, *CONTROLS):
            run_tasks(workspace.scores.plan(BankSpec(method)), f"Scoring {method.title}", track)
    elif (job := Job("starting")).plan(workspace):
        JobQueue(workspace).confirm(job)


def _what_is_public(workspace: Workspace, read_only: bool) -> str:
    text = (
        f"Anybody who can reach this address can see the workspace {workspace.folder.name}: its "
        f"{counted(len(workspace.images.names), 'photo')} with their labels and file names "
        f"(such as {workspace.images.names[0]}), the model's answers, its concepts and their "
        "names, its scores and its talk. They can also run the model on photos of their own."
    )
    if not read_only:
        text += " They can start fits, but changing anything takes the link below."
    return f"{text} Studies, other workspaces and this machine's paths stay private."


def _bare_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name := name.strip().lower()):
        raise UserError(f"--public-name is {name!r}; give a name alone, such as surf.example.org.")
    return name


def _address(host: str, port: int) -> str:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    prefix = os.environ.get("STREAMLIT_SERVER_BASE_URL_PATH", "").strip("/")
    return f"http://{f'[{name}]' if ':' in name else name}:{port}/{prefix}".rstrip("/") + "/"


def _has_screen() -> bool:
    if os.environ.get("STREAMLIT_SERVER_HEADLESS", "").lower() in ("true", "1"):
        return False
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
