"""The `shardwright` command. Only the module of the command that is asked for is imported."""

import importlib
import logging
import sys
from collections.abc import Collection
from typing import Annotated

import typer

import shardwright
from shardwright.engine.tuning import tune_memory
from shardwright.errors import ShardwrightError, from_os_error

#: Each command is the function `command` of the module of its name.
_COMMANDS = {
    "prepare": "Build, validate and publish a dataset, as a Prefect flow.",
    "build": "Fetch, check and generate datasets, with no orchestrator.",
    "plan": "Show what a build would do, and what it needs.",
    "validate": "Run the quality gate and write the report.",
    "publish": "Publish a built and validated version.",
    "verify": "Check a version's files against their hashes.",
    "withdraw": "Take a published version back.",
    "diff": "Show how two versions differ.",
    "list": "List versions, and the datasets that can be built.",
    "info": "Describe a built or published version.",
    "show": "Write a page of examples, by class, finding, key or condition.",
    "new": "Write a definition to start from.",
    "gc": "Show or free what builds left behind.",
    "serve": "Start the Prefect UI, with a deployment for each dataset.",
    "demo": "Take an offline tour.",
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"shardwright {shardwright.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Prepare, validate and publish datasets in the TensorFlow Datasets format."""


def make_app(loaded: Collection[str] = _COMMANDS.keys()) -> typer.Typer:
    """Make the command line. Commands outside `loaded` are only listed, which keeps it quick."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={
            "help_option_names": ["-h", "--help"],
            # TFDS spells its flags with underscores.
            "token_normalize_func": lambda token: token.replace("_", "-"),
        },
    )
    for name, summary in _COMMANDS.items():
        module = importlib.import_module(f"shardwright.cli.{name}") if name in loaded else None
        app.command(name, short_help=summary)(module.command if module else lambda: None)
    return app


def main() -> None:
    """Run the command, and show a failure as one message with no traceback."""
    tune_memory()
    log = logging.getLogger("shardwright")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        make_app(sys.argv[1:3])(prog_name="shardwright")
    except (ShardwrightError, OSError) as error:
        failure = from_os_error(error) if isinstance(error, OSError) else error
        print(f"Error: {failure}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(failure.exit_status)
