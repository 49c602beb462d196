"""The library's one exception, and its warnings."""

import sys
import warnings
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


def warn(message: str) -> None:
    """Issue a UserWarning from the first frame outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "spectralgcn":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
