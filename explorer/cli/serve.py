"""surf-explorer serve"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import explorer.app
from explorer.cli import options
from explorer.cli.ports import free_port
from explorer.jobs.console import tell, track
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import BankSpec
from explorer.setup.request import Request
from explorer.storage.task_runner import run_tasks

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
    read_only: Annotated[
        bool | None,
        Option(
            "--read-only/--allow-changes",
            help="Default: read-only unless the host is a loopback address.",
        ),
    ] = None,
) -> None:
    """Open the explorer in a browser. This is the default command."""
    port, on_loopback = free_port(host, port, first=8501)
    opened = options.open_and_tell(
        Request(folder=folder, caltech101=caltech101, sample=sample, data=data, task=task)
    )
    workspace = opened.workspace
    if not workspace.store.writable:
        tell(f"{workspace.folder} is read-only, so the app shows only what is computed already.")
    elif workspace.manifest.source == "sample" or not workspace.model.record.as_built_in:
        for method in (*workspace.starting_methods, *CONTROLS):
            run_tasks(workspace.scores.plan(BankSpec(method)), f"Scoring {method.title}", track)

    if read_only is None and not on_loopback:
        read_only = True
        tell("Others can reach this address, so the app is read-only; --allow-changes lifts that.")
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(_LAUNCHER)]
    command += [f"--server.address={host}", f"--server.port={port}"]
    if on_loopback:
        # Stops a web page from reaching the server through a name that it points here.
        command += [f"--server.allowedHosts={name}" for name in {host, "localhost", "127.0.0.1"}]
    if read_only:
        command.append("--client.showErrorDetails=none")
    environment = os.environ | {
        "SURF_WORKSPACE": str(workspace.folder),
        "SURF_READ_ONLY": "1" if read_only else "",
        "SURF_FALLBACK_REASONS": "\n".join(opened.fallback_reasons),
    }
    if sys.platform == "win32":
        raise Exit(subprocess.call(command, env=environment))
    # Replacing this process frees whatever building the workspace loaded.
    os.execve(sys.executable, command, environment)
