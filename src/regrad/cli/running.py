"""What all commands share: errors as one line, and progress on standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import typer

from regrad.core.errors import RegradError
from regrad.core.processes import LOG_FORMAT, parallel_map

Item = TypeVar("Item")
EXTRAS = {"matplotlib": "train", "ray": "ray"}


def make_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def run(app: typer.Typer) -> None:
    logging.basicConfig(format=LOG_FORMAT)
    try:
        app()
    except (RegradError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in EXTRAS:
            raise
        sys.exit(f'error: this needs {package}; in the checkout, run: pip install ".[{EXTRAS[package]}]"')


def each(
    run: Callable[[Item], Any], items: Sequence[Item], workers: int | None, description: str = "Scenes"
) -> Iterator[Any]:
    return progress(parallel_map(run, items, workers), description, len(items))


def progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    yield from track(items, description, total, console=console, disable=not console.is_terminal, transient=True)
