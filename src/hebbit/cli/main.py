"""The entry point, and the one place where errors and warnings become messages."""

import importlib.util
import inspect
import os
import re
import sys
import warnings
from contextlib import nullcontext
from typing import Annotated, Any

import typer

import hebbit
from hebbit.checks import printable

COMMANDS = [
    "demo",
    "store",
    "recall",
    "evaluate",
    "show",
    "associate",
    "predict",
    "sweep",
    "compare",
    "design",
    "export",
    "solve",
]
COMMANDS = [name for name in COMMANDS if importlib.util.find_spec(f"hebbit.cli.{name}")]

app = typer.Typer(
    help="Associative memories with few-bit weights. Start with: hebbit demo",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_FUNCTIONS = [getattr(importlib.import_module(f"hebbit.cli.{name}"), name) for name in COMMANDS]
for _function in _FUNCTIONS:
    app.command()(_function)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hebbit {hebbit.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def in_command_words(message: str) -> str:
    """The library says levels=4 where the command's user would type --levels 4."""
    names = {name for function in _FUNCTIONS for name in inspect.signature(function).parameters}

    def as_option(match: re.Match[str]) -> str:
        value = "" if match[2] in (None, "True") else " " + match[2].strip("'")
        return f"--{match[1].replace('_', '-')}{value}"

    return re.sub(rf"(?<![^ (])({'|'.join(names)})=('[\w-]+'|\w+(?:\.\d+)?)?", as_option, message)


def _say(kind: str, message: object) -> None:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}."
    lines = [printable(line) for line in in_command_words(str(message)).splitlines()]
    print(f"{kind}: " + "\n".join(lines), file=sys.stderr)


def _show_warning(message: Warning | str, *_: Any) -> None:
    _say("Warning", message)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    only_help = not arguments or "--help" in arguments
    try:
        with warnings.catch_warnings(), nullcontext() if only_help else hebbit.show_progress():
            warnings.showwarning = _show_warning  # type: ignore[assignment]
            try:
                app(arguments, prog_name="hebbit")
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _say("Error", error if str(error) else "There is not enough memory for this.")
        sys.exit(2)
