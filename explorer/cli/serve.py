"""surf-explorer serve"""

import os
import subprocess
import sys
from pathlib import Path

from typer import Exit

import explorer.app
from explorer.cli import options
from explorer.cli.console import track
from explorer.cli.ports import free_port
from explorer.methods.registry import CONTROLS, STARTING_METHODS
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.opening import Request
from explorer.workspace.progress import run_tasks

ROUTER = Path(explorer.app.__file__).parent / "router" / "main.py"


def serve(
    folder: options.Folder = None,
    caltech101: options.Caltech = None,
    sample: options.Sample = False,
    port: options.Port = None,
    host: options.Host = "127.0.0.1",
) -> None:
    """Open the explorer in a browser. This is the default command."""
    port, on_loopback = free_port(host, port, first=8501)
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
