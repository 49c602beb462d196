"""Where a divisor is zero, which is where a quotient has a pole."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Sampler, batches
from spectralgcn._numerics.interval import Interval

_CELLS = 2**12
_ZOOMS = 14
_DEPTH = 1e-6
"""A dip is a zero if its floor is this small beside the values one cell away on both sides."""


def find_zero(
    at: Callable[[Floats], Sampler], n_members: int, interval: Interval, marks: tuple[float, ...]
) -> float | None:
    """A λ where some member crosses or touches zero. A value that is merely tiny is no zero."""
    points = np.unique(np.r_[np.linspace(*interval, _CELLS + 1), marks].clip(*interval))
    sample = at(points)
    for members in batches(n_members, len(points)):
        for member, values in enumerate(sample(members).T, members.start):
            sizes = abs(values)
            if not sizes.all():
                return float(points[sizes.argmin()])
            # A zero may lie at a sharp local minimum of the size, or where the sign changes.
            before, after = np.r_[sizes[0], sizes[:-1]], np.r_[sizes[1:], sizes[-1]]
            dips = (sizes <= np.minimum(before, after)) & (sizes < 0.75 * np.maximum(before, after))
            dips[1:] |= np.diff(np.sign(values.real)) != 0
            if dips.any():
                (where,) = dips.nonzero()
                brackets = points[(where[:, None] + [-1, 1]).clip(0, len(points) - 1)]
                if len(zeros := _zeros_between(at, member, brackets, interval)):
                    return float(zeros[0])
    return None


def _zeros_between(
    at: Callable[[Floats], Sampler], member: int, brackets: Floats, interval: Interval
) -> Floats:
    def size_at(lam: Floats) -> NDArray[Any]:
        return abs(at(lam.ravel())(slice(member, member + 1))).reshape(np.shape(lam))

    # Close in on the smallest value in each bracket.
    for _ in range(_ZOOMS):
        points = np.linspace(brackets[:, 0], brackets[:, 1], 17, axis=1)
        best = size_at(points).argmin(axis=1)[:, None]
        brackets = np.take_along_axis(points, (best + np.array([-1, 1])).clip(0, 16), axis=1)
    lowest = np.take_along_axis(points, best, axis=1)[:, 0]
    sides = lowest[:, None] + interval.width / _CELLS * np.array([-1, 1])
    inside = (interval.lower <= sides) & (sides <= interval.upper)
    rim = np.where(inside, size_at(sides.clip(*interval)), np.inf).min(axis=1)
    # At an end of the interval the divisor may be heading for a zero that lies outside.
    interior = (interval.lower < lowest) & (lowest < interval.upper)
    return np.extract(size_at(lowest) <= _DEPTH * rim * interior, lowest)
