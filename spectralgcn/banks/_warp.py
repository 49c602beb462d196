"""A kernel on a bent λ axis."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Sampler
from spectralgcn._numerics.interval import Interval
from spectralgcn.banks._design import PIECEWISE_TOL
from spectralgcn.kernels import Kernel

_BISECTIONS = 64


class Warped(Kernel):
    """h(w(λ)), where w is the monotone cubic through (knots, images), and constant beyond them."""

    _start = 0.0  # Pickles of 0.1.0 have none.

    def __init__(self, kernel: Kernel, knots: Floats, images: Floats) -> None:
        self._kernel = kernel
        self._start, self._end = float(knots[0]), float(knots[-1])
        self._points = self._fraction(knots), np.array(images)

    @cached_property
    def _curve(self) -> Any:
        from scipy.interpolate import PchipInterpolator  # Slow to import.

        return PchipInterpolator(*self._points)

    def __getstate__(self) -> dict[str, Any]:
        """SciPy's curves may not open in its other versions. One from 0.1.0 has no points."""
        state = vars(self).copy()
        curve = state.pop("_curve", None)
        return state if "_points" in state else state | {"_points": (curve.x, curve(curve.x))}

    def _fraction(self, lam: Floats) -> Floats:
        return ((lam - self._start) / (self._end - self._start)).clip(0, 1)

    def _bend(self, lam: Floats) -> Floats:
        return self._curve(self._fraction(lam))

    def _unbend(self, images: tuple[float, ...]) -> tuple[float, ...]:
        """The last λ that is sent to no more than each image."""
        low, high = np.full(len(images), self._start), np.full(len(images), self._end)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            below = self._bend(middle) <= np.array(images)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return tuple(low.tolist())

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        return self._kernel._evaluate(self._bend(lam))

    def _at(self, lam: Floats) -> Sampler:
        return self._kernel._at(self._bend(lam))

    def _pole_in(self, interval: Interval) -> float | None:
        pole = self._kernel._pole_in(Interval(*self._bend(np.array(interval))))
        return None if pole is None else self._unbend((pole,))[0]

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return (self._kernel,)

    @cached_property
    def _breakpoints(self) -> tuple[float, ...]:
        return self._unbend(self._kernel._breakpoints)

    @cached_property
    def _landmarks(self) -> tuple[float, ...]:
        return (*self._unbend(self._kernel._landmarks), self._end)

    @property
    def _default_tol(self) -> float:
        return PIECEWISE_TOL

    @property
    def _design_end(self) -> float:
        return self._end

    @property
    def _covered_up_to(self) -> float:
        return math.inf

    @property
    def _n_members(self) -> int | None:
        return self._kernel._n_members

    def __repr__(self) -> str:
        return f"warp({self._kernel!r})"
