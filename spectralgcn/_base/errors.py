"""The library's one exception, and its warnings."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class ConvergenceError(RuntimeError):
    """A tolerance could not be met.

    Attributes
    ----------
    partial
        What had been found when the method gave up, or None.
    """

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


class EmptyComponentWarning(UserWarning):
    """A connected component has no known value, so its gaps stay empty."""


def warn(message: str, category: type[UserWarning] = UserWarning) -> None:
    """Issue a warning from the first frame outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "spectralgcn":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional package, so that its absence names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs the package {error.name!r}, which comes with spectralgcn's {extra!r} "
            f'extra. In a clone of spectralgcn, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
