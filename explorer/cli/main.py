"""The entry point: picks the command, and turns a user's mistake into one sentence."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper
from pkgutil import resolve_name

from typer import Typer

from explorer import __version__
from explorer.errors import UserError

# Each command's place in the package, and its line in --help. Only the one that runs is imported.
COMMANDS = {
    "serve": ("cli.serve:serve", "Open the explorer in a browser. This is the default."),
    "build": ("cli.build:build", "Create or complete a workspace."),
    "explain": ("cli.explain:explain", "Explain photos, beside the model's own answers."),
    "benchmark": ("benchmark.command:benchmark", "Print SURF scores with 95% intervals."),
    "mistakes": ("audit.commands:mistakes", "Say what the model gets wrong, or doubt the labels."),
    "audit": ("audit.commands:audit", "Test the model on altered photos, masks and columns."),
    "compare": ("audit.commands:compare", "Say what changed from one model to another."),
    "layers": ("layers.command:layers", "List the layers that can be explained."),
    "concepts": ("atlas.commands:concepts", "List or search a method's concepts."),
    "edit": ("atlas.commands:edit", "Refit the model's head, so that it ignores something."),
    "report": ("cli.documents:report", "Write the findings, tables and cards as one HTML file."),
    "site": ("cli.documents:site", "Write a static site."),
    "export": ("cli.banks:export", "Save a method's concepts, with embeddings and logits."),
    "import": ("cli.banks:import_file", "Add your own concepts, or a published SAE."),
    "forget": ("cli.banks:forget", "Delete one of your own methods from a workspace."),
    "study": ("study.commands:study", "Create, serve and analyse a user study."),
}


def program(*chosen: str) -> Typer:
    """Return the program with the `chosen` commands loaded, and the others only listed."""
    app = Typer(
        help="Browse concept-based explanations, and measure how faithful they are with SURF.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, (place, summary) in COMMANDS.items():
        command = resolve_name(f"explorer.{place}") if name in chosen else lambda: None
        if isinstance(command, Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=summary)(command)
    return app


def _one_line(message: Warning | str, *origin: object, **line: object) -> str:
    """A warning without the file and line of code, which mean nothing to a command's user."""
    return f"Warning: {message}\n"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that the arguments name, or `serve`. A user's mistake exits with 2."""
    if arguments is None:
        # Searching the imported modules for garbage, as they load and at exit, would take a fifth
        # of a quick command's time.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments == ["--version"]:
        print(f"surf-explorer {__version__}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "serve")
    warnings.formatwarning = _one_line
    for stream in (sys.stdout, sys.stderr):
        # Redirected, they have the system's code page on Windows, which lacks most letters.
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        program(arguments[0])(arguments, prog_name="surf-explorer")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.filename is None:
            raise
        reason = f"Cannot use {error.filename} ({error.strerror}); check the path."
        print(f"Error: {reason}", file=sys.stderr)
        sys.exit(2)
