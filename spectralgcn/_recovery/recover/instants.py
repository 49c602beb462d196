"""Where the columns of a signal lie in time."""

import warnings
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Floats, Rows
from spectralgcn._base.errors import warn

_JITTER = 0.15
"""Of a step. Months pass as even, and so do days across a change of the clocks."""
_MAX_GROWTH = 4


def grid_positions(labels: Any, count: int) -> Rows:
    """The place of each column on an even grid, which may have instants that no column has."""
    times = _as_numbers(labels)
    if times is None or count < 2:
        return np.arange(count)
    order = times.argsort(kind="stable")
    steps = np.diff(times[order])
    if not (steps > 0).all():
        label = labels[order[1 + (steps > 0).argmin()]]
        raise ValueError(
            f"With time=True each column of y needs an instant of its own, but the label {label!r} "
            "is repeated or missing. Merge or drop those columns; if the clocks went back, use UTC."
        )
    usual = np.median(steps[steps < 1.5 * steps.min()])
    multiples = np.maximum(np.round(steps / usual), 1)
    is_on_grid = abs(steps / usual - multiples) <= _JITTER
    if not is_on_grid.all() or multiples.sum() >= _MAX_GROWTH * count:
        warn(
            f"The time steps of y are uneven: the longest is {steps.max() / steps.min():.3g} times "
            "the shortest. The columns are taken in order of time, as if evenly spaced. Resample y "
            "to even steps, with NaN where there is no reading, to have the distances count."
        )
        multiples = np.ones(count - 1)
    positions = np.empty(count, np.intp)
    positions[order] = np.r_[0, multiples.cumsum()]
    return positions


def _as_numbers(labels: Any) -> Floats | None:
    """Numbers, dates, durations and ISO dates in text say when. Other labels do not."""
    if labels is None or not len(labels):
        return None
    if hasattr(labels, "asi8") and labels.dtype.kind in "mMO" and labels.asi8 is not None:
        return np.where(labels.isna(), np.nan, labels.asi8 - labels.asi8[~labels.isna()][:1].sum())
    values = np.asarray(labels)
    if values.dtype.kind in "iuf":
        return (values - np.nanmin(values)).astype(np.float64)
    if not all(str(label)[4:5] == "-" for label in values):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns as it converts a zone to UTC.
            dates = values.astype(str).astype("datetime64")
    except ValueError:
        return None
    return (dates - dates.min()).astype(np.float64)
