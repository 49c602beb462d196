"""Filters run on one signal against the clock, and judged against a reference."""

import math
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from spectralgcn._analysis.compare.result import ComparisonRow, Responses
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn.kernels import Kernel
from spectralgcn.kernels._kernel import gains_at, traits_of

_VANISHED = 1e-13
_MOST_RUNS = 9
_ENOUGH_SECONDS = 0.02

T = TypeVar("T")


class Trial:
    """Collects a row and a response for each filter. It keeps no filter, and no other result."""

    def __init__(self, L: Laplacian, h: Kernel, signal: NDArray[Any]) -> None:
        self.L, self.h = L, h
        self.backend = spectrum_of(L).backend
        self.signal = signal
        self.lam = response_grid(spectrum_of(L).interval, traits_of(h).marks)
        self.gains = gains_at(h, self.lam)
        self.peak = float(abs(self.gains).max())
        self.reference: NDArray[Any] | None = None
        self.rows: list[ComparisonRow] = []
        self.notes: list[str] = []
        self._responses: list[NDArray[Any]] = []
        self._on_device = self.backend.to_device(signal)
        self._unit = _norm(signal)
        self._reach = _reach(L, signal) * math.sqrt(self.gains.shape[1])

    def measure_against(self, f: Filter, name: str) -> None:
        """Make f(x), in double precision, the reference."""
        self.reference = f(self.signal.astype(np.result_type(self.signal, np.float64), copy=False))
        self.notes.append(f"Errors are measured against {name}.")
        size = _norm(self.reference)
        if size > _VANISHED * self.peak * _norm(self.signal):
            self._unit = size
        else:
            self.notes.append(
                "Its result is zero to rounding, so errors are relative to the signal."
            )

    def best_weights(self, *results: NDArray[Any]) -> list[float]:
        """The real weights of the sum of `results` that is nearest to the reference."""
        assert self.reference is not None
        dtype = self.reference.dtype
        *columns, target = (
            block.astype(dtype).ravel().view(np.float64) for block in (*results, self.reference)
        )
        return np.linalg.lstsq(np.column_stack(columns), target)[0].tolist()

    def worst_error(self, gain_error: float) -> float:
        """The largest relative error of a filter whose gains are off by at most `gain_error`."""
        return gain_error * self._reach / self._unit

    def add(
        self,
        method: str,
        f: Filter,
        setup_seconds: float,
        gain_error: float | None = None,
        *,
        degree: int | None = None,
        k: int | None = None,
        weights: tuple[float, ...] | None = None,
        factor: float = 1.0,
    ) -> None:
        """Time `f`, and judge `factor` times its result."""
        result, apply_seconds = self.best_time(partial(f, self._on_device))
        error = None
        if self.reference is not None:
            error = _norm(factor * self.backend.to_host(result) - self.reference) / self._unit
        estimate = None if gain_error is None else self.worst_error(gain_error)
        degree = getattr(f, "degree", degree)
        self.rows.append(
            ComparisonRow(method, degree, k, error, estimate, setup_seconds, apply_seconds, weights)
        )
        self._responses.append(f.response(self.lam).reshape(self.gains.shape) * factor)

    def responses(self) -> Responses:
        return Responses(self.lam, self.gains, tuple(self._responses))

    def time(self, action: Callable[[], T]) -> tuple[T, float]:
        self.backend.synchronize()
        start = perf_counter()
        result = action()
        self.backend.synchronize()
        return result, perf_counter() - start

    def best_time(self, action: Callable[[], T]) -> tuple[T, float]:
        """The least of several runs, after one that imports, compiles and prepares matrices."""
        result = action()
        times: list[float] = []
        while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
            times.append(self.time(action)[1])
        return result, min(times)


def response_grid(interval: Interval, marks: tuple[float, ...] = ()) -> NDArray[np.float64]:
    """Points that crowd at both ends, as a polynomial's ripples do, and beside the marks."""
    angles = np.linspace(0, np.pi / 2, 2049)
    points = np.r_[
        interval.lower + interval.width * np.sin(angles) ** 2, marks, np.nextafter(marks, np.inf)
    ]
    return np.unique(points.clip(*interval))


def _reach(L: Laplacian, signal: NDArray[Any]) -> float:
    """The largest ‖g(L)·x‖ with |g| ≤ 1. With a mass M, g(L) is M^-½·g(twin)·M^½."""
    roots = spectrum_of(L).roots
    if roots is None:
        return _norm(signal)
    return _norm(signal * (roots / roots.min())[:, None])


def _norm(values: NDArray[Any]) -> float:
    """The 2-norm of all entries, whose squares might overflow."""
    largest = float(abs(values).max())
    return largest * float(np.linalg.norm(values / np.float64(largest))) if largest else 0.0
