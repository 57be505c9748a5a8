"""surf-explorer serve"""

import ipaddress
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import explorer.app
from explorer.cli import options
from explorer.cli.console import track
from explorer.errors import UserError
from explorer.methods.registry import CONTROLS, STARTING_METHODS
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.opening import Request
from explorer.workspace.progress import run_tasks

ROUTER = Path(explorer.app.__file__).parent / "router" / "main.py"
_DEFAULT_PORTS = range(8501, 8601)


def serve(
    folder: options.Folder = None,
    caltech101: options.Caltech = None,
    sample: options.Sample = False,
    port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="Default: the first free from 8501.")
    ] = None,
    host: Annotated[str, Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Open the explorer in a browser. This is the default command."""
    port, on_loopback = _free_port(host, port)
    opened = options.open_and_tell(Request(folder, caltech101, sample))
    workspace = opened.workspace
    if workspace.manifest.source == "sample":
        for method in (*STARTING_METHODS, *CONTROLS):
            run_tasks(workspace.scores.plan(method, DEFAULT_K), f"Scoring {method.title}", track)

    command = [sys.executable, "-P", "-m", "streamlit", "run", str(ROUTER)]
    command += [f"--server.address={host}", f"--server.port={port}"]
    if on_loopback:
        # Stops a web page from reaching the server through a name that it points here.
        command += [f"--server.allowedHosts={name}" for name in {host, "localhost", "127.0.0.1"}]
    environment = os.environ | {
        "SURF_WORKSPACE": str(workspace.folder),
        "SURF_FALLBACK_REASONS": "\n".join(opened.fallback_reasons),
    }
    if sys.platform == "win32":
        raise Exit(subprocess.call(command, env=environment))
    # Replacing this process frees whatever building the workspace loaded.
    os.execve(sys.executable, command, environment)


def _free_port(host: str, port: int | None) -> tuple[int, bool]:
    """A port that can be listened on, and whether the host is a loopback address."""
    reason = ""
    for candidate in [port] if port else _DEFAULT_PORTS:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            with socket.create_server((host, candidate), family=family) as probe:
                return candidate, ipaddress.ip_address(probe.getsockname()[0]).is_loopback
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
    raise UserError(
        f"Cannot listen on {host}, port {port or _DEFAULT_PORTS[0]} ({reason}); choose another "
        "--port or --host."
    )
