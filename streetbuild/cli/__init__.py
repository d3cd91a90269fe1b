"""The command line. Each module here parses one command's arguments, and imports its function only when called."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from streetbuild import COMMANDS
from streetbuild.errors import InputError, StreetbuildError

app = typer.Typer(
    help="Building heights, floor heights and flood loss from footprints and street imagery.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    callback=lambda: None,
)
for name in COMMANDS:
    if find_spec(f"streetbuild.cli.{name}"):
        app.command(name)(import_module(f"streetbuild.cli.{name}").command)


def main() -> None:
    try:
        app()
    except StreetbuildError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
