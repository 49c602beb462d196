"""What goes to standard error: mistakes, warnings and progress.

The library's messages name its keywords. They are shown as they are, and a second line gives the
flag for each keyword.
"""

import re
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from spectralgcn._base.errors import ConvergenceError

_MISTAKES = (ValueError, TypeError, OSError, ImportError, MemoryError, ConvergenceError)

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE = rf"{_QUOTED}|True|False|-?\d(?:[-+.,]?\w)*"
_KEYWORD = re.compile(
    rf"{_QUOTED}|(?<![-\w])([a-z_]+)(?:=({_VALUE}|)|(?= must be )|(?<=_filter)\b)"
)
"""The library quotes the user's text, so the first branch passes over whatever is in quotes."""

_NAMES: ContextVar[tuple[dict[str, str], list[Path]]] = ContextVar("flags and paths")


class Mistake(ValueError):
    """An error in the command line's own words, which needs no second line."""


@contextmanager
def reporting(flags: dict[str, str], paths: Iterable[Path]) -> Iterator[None]:
    """Print warnings, and end with the status 1 at a user's mistake.

    `flags` gives the flag for each keyword. The names of `paths` are never read as keywords.
    """
    token = _NAMES.set((flags, list(paths)))
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda warning, *_: say(f"Warning: {_explain(warning)}")
        try:
            yield
        except BrokenPipeError:  # Such as `| head`, which Typer ends quietly.
            raise
        except _MISTAKES as error:
            say(f"Error: {_explain(error)}")
            raise typer.Exit(1) from error
        finally:
            _NAMES.reset(token)


def reporting_for(prefix: str, shared: Iterable[str]) -> AbstractContextManager[None]:
    """As `reporting`, for a file whose options start with `prefix`, but for the `shared` ones."""
    flags, paths = _NAMES.get()
    own = {name.removeprefix(prefix): flags[name] for name in flags if name.startswith(prefix)}
    return reporting({name: flags[name] for name in shared} | own, paths)


def with_flags(message: str, separator: str = "\n") -> str:
    """A message of the library, followed by the flag for each keyword that it names."""
    flags, paths = _NAMES.get()
    words = message
    for path in sorted(map(str, paths), key=len, reverse=True):
        words = words.replace(f"{path}:", "")
    named = (match.groups() for match in _KEYWORD.finditer(words) if match[1])
    spelled = dict.fromkeys(filter(None, (_as_flag(flags, *keyword) for keyword in named)))
    return f"{message}{separator}On the command line, {'; '.join(spelled)}." if spelled else message


def _as_flag(flags: dict[str, str], keyword: str, value: str | None) -> str | None:
    """How to type `keyword=value`, if that needs saying. With no "=", `value` is None."""
    flag = flags.get("exact" if keyword == "exact_filter" else keyword, "")
    if not flag.startswith("-"):
        return f"{keyword}={value} has no flag" if value in ("", "True") else None
    if value is None:
        return None if flag.lstrip("-") == keyword else f"{keyword} is {flag}"
    if value == "False":
        flag = "--unweighted" if keyword == "weight" else f"--no-{flag[2:]}"
    elif value.startswith(("'", '"')):
        flag += f" {shlex.quote(value[1:-1])}"
    elif value not in ("", "True"):
        flag += f" {value.replace(',', '')}"
    return f"{keyword}={value} is {flag}"


def _explain(error: Any) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, Mistake | OSError):
        return str(error)
    return with_flags(str(error)) or "There is not enough memory for this."


def say(message: str) -> None:
    """Write to standard error. Control characters from a user's file are shown, not obeyed."""
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    Console(stderr=True).print(shown, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def working(task: str) -> Iterator[None]:
    """On a terminal, show what is under way and for how long, and then clear that line."""
    if not on_terminal():
        yield
        return
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        progress.add_task(task, total=None)
        yield


def on_terminal() -> bool:
    return Console(stderr=True).is_terminal
