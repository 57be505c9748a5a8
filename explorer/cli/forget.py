"""surf-explorer forget"""

from typing import Annotated

from typer import Argument

from explorer.cli import options
from explorer.jobs.console import tell
from explorer.setup.request import Request


def forget(
    method: Annotated[str, Argument(help="An imported or registered method.")],
    folder: options.Folder = None,
) -> None:
    """Delete one of your own methods from a workspace, with its concepts and scores."""
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    workspace.methods.remove(method)
    tell(f"Forgot {method}. Names that you gave its concepts are kept, in case it comes back.")
