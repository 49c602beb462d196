"""What goes to standard error: mistakes, warnings and progress, in the command line's words."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from spectralgcn._base.errors import ConvergenceError

_MISTAKES = (ValueError, TypeError, OSError, ImportError, MemoryError, ConvergenceError)

TABLE_KEYWORDS = ["decimal", "encoding", "header", "separator", "sheet", "skip_rows", "variable"]
_KEYWORDS = [
    *TABLE_KEYWORDS,
    *("columns", "gaps", "match", "node_column", "nodes_in"),
    *("duplicates", "format", "source", "symmetrize", "target", "weight"),
    *("backend", "damping", "degree", "degrees", "exact", "ks", "method", "metric", "tau", "tol"),
]
FLAGS = {keyword: "--" + keyword.replace("_", "-") for keyword in _KEYWORDS} | {"k": "-k"}
_OPPOSITES = {"weight": "--unweighted"}


def with_flags(message: str, flags: Mapping[str, str] = FLAGS) -> str:
    """A message of the library, followed by the flag for each keyword that it names."""
    named = re.findall(r"\b(\w+)(=False|=| must be)", message)
    spelled = {
        f"{keyword} is {flags[keyword]}"
        if ending != "=False"
        else f"{keyword}=False is {_OPPOSITES.get(keyword, '--no-' + keyword)}": None
        for keyword, ending in named
        if keyword in flags
    }
    return f"{message} (Here {', '.join(spelled)}.)" if spelled else message


def say(message: str) -> None:
    """Write to standard error. Control characters from a user's file are shown, not obeyed."""
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    _console().print(shown, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def reporting(**renamed: str) -> Iterator[None]:
    """Turn warnings into lines, and a user's mistake into one line and the status 1.

    `renamed` gives the keywords that have other flags here than in `FLAGS`.
    """
    flags = FLAGS | renamed
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda warning, *_: say(f"Warning: {_explain(warning, flags)}")
        try:
            yield
        except BrokenPipeError:  # Such as `| head`, which Typer ends quietly.
            raise
        except _MISTAKES as error:
            say(f"Error: {_explain(error, flags)}")
            raise typer.Exit(1) from error


@contextmanager
def working(task: str) -> Iterator[None]:
    """On a terminal, show what is under way and for how long, and then clear that line."""
    if not on_terminal():
        yield
        return
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=_console(), transient=True, redirect_stdout=False) as progress:
        progress.add_task(task, total=None)
        yield


def on_terminal() -> bool:
    return _console().is_terminal


def _console() -> Console:
    return Console(stderr=True)


def _explain(error: Any, flags: Mapping[str, str]) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return with_flags(str(error), flags) or "There is not enough memory for this."
