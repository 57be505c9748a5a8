"""The entry point: picks the command, and turns a user's mistake into one sentence."""

import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper

from typer import Typer

from explorer import __version__
from explorer.atlas.commands import concepts, edit
from explorer.audit.commands import audit, compare, mistakes
from explorer.benchmark.command import benchmark
from explorer.cli.banks import export, forget, import_file
from explorer.cli.build import build
from explorer.cli.documents import report, site
from explorer.cli.explain import explain
from explorer.cli.serve import serve
from explorer.errors import UserError
from explorer.jobs.console import tell
from explorer.layers.command import layers
from explorer.study.commands import study

app = Typer(
    help="Browse concept-based explanations, and measure how faithful they are with SURF.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    serve,
    build,
    explain,
    benchmark,
    mistakes,
    audit,
    compare,
    layers,
    concepts,
    edit,
    report,
    site,
    export,
):
    app.command()(command)
app.command("import")(import_file)
app.command()(forget)
app.add_typer(study, name="study")


def _one_line(message: Warning | str, *origin: object, **line: object) -> str:
    """A warning without the file and line of code, which mean nothing to a command's user."""
    return f"Warning: {message}\n"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that the arguments name, or `serve`. A user's mistake exits with 2."""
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
        app(arguments, prog_name="surf-explorer")
    except UserError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        if error.filename is None:
            raise
        tell(f"Error: Cannot use {error.filename} ({error.strerror}); check the path.")
        sys.exit(2)
