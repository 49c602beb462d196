"""Filters that are polynomials of a sparse operator."""

import copy
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends import get_backend
from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array, read_only
from spectralgcn._base.checks import check_real
from spectralgcn._base.errors import warn
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.inverse import least_squares
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import SparseOperator, promoted
from spectralgcn._numerics.recurrences import clenshaw, forward
from spectralgcn._numerics.series import evaluate, series_frame_bounds, steepness

_ROUNDING_TO_REPORT = 1e-2
_SAFE_DEGREE = 200
"""By Markov's inequality, float32's rounding cannot grow that large up to this degree."""


class PolynomialFilter(Filter):
    """A filter Σ c_k·T_k(L̃), with L̃ = (2/lambda_max)·L − I.

    Applying it costs one sparse matrix product per degree. If ``L.interval`` does not start at 0,
    L̃ is L shifted and scaled so that the interval from its lower end to lambda_max becomes [−1, 1].

    `chebyshev_filter`, `first_order_filter` and `gcn_filter` make one.
    """

    _lower = 0.0  # Pickles of 0.1.0 have none.

    def __init__(
        self,
        operator: SparseOperator,
        nodes: Sequence[Hashable],
        interval: Interval,
        coefficients: NDArray[Any],
        error: float = 0.0,
    ) -> None:
        self._operator = operator
        self._nodes = nodes
        self._lower, self._upper = interval
        self._series = coefficients.reshape(len(coefficients), -1)
        self._error = error
        self._n_members = coefficients.shape[1] if coefficients.ndim == 2 else None
        self._is_complex = np.iscomplexobj(coefficients) or operator.dtype.kind == "c"

    @property
    def degree(self) -> int:
        """The degree of the polynomial, and the number of sparse products in a call."""
        return len(self._series) - 1

    @property
    def coefficients(self) -> NDArray[Any]:
        """c_0 … c_degree of the plain sum, with no halved term. A bank has a column for each."""
        return read_only(self._series if self._n_members else self._series[:, 0])

    @property
    def lambda_max(self) -> float:
        """The end of the interval [0, lambda_max] that `coefficients` refer to."""
        return self._upper

    @property
    def error_estimate(self) -> float:
        """max |h − p| over the interval, relative to max |h|. Rounding comes on top of it."""
        return self._error

    @property
    def frame_bounds(self) -> tuple[float, float]:
        """A and B, between which Σ_j |p_j(λ)|² lies on the whole interval."""
        coefficients = self.coefficients
        return series_frame_bounds(coefficients.reshape(len(coefficients), -1))

    def inverse(self, y: Any, *, tol: float = 1e-10) -> Any:
        solve = partial(self._least_squares, check_real("tol", tol, above=0, below=1))
        return self._map(solve, y, name="y", members_in=self._n_members)

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        offsets = np.asarray(lam, dtype=np.float64) - self._lower
        gains = evaluate(self._series, self._interval.width, offsets)
        return gains if self._n_members else gains[..., 0][()]

    def to(self, backend: str) -> Self:
        moved = copy.copy(self)
        moved._operator = self._operator.to(get_backend(backend))
        return moved

    @property
    def _backend(self) -> Backend:
        return self._operator.backend

    @property
    def _interval(self) -> Interval:
        return Interval(self._lower, self._upper)

    def _least_squares(self, tol: float, block: Array) -> Array:
        roots = self._operator.similarity()
        return least_squares(self, series_frame_bounds(self._series), roots, tol, block)

    def _apply(self, block: Array) -> Array:
        self._check_precision(block)
        block = promoted(block, self._operator)
        if self._n_members:
            return forward(self._operator, self._interval, self._series, block)
        return clenshaw(self._operator, self._interval, self._series, [block])

    def _apply_adjoint(self, block: Array) -> Array:
        self._check_precision(block)
        block = promoted(block, self._operator)
        blocks = [block[..., j] for j in range(self._n_members)] if self._n_members else [block]
        return clenshaw(self._operator.adjoint, self._interval, self._series.conj(), blocks)

    def _single_rounding(self, block: Array) -> float:
        """What single precision may cost, as a share of the largest gain, at a high degree."""
        if self.degree <= _SAFE_DEGREE or block.dtype not in (np.float32, np.complex64):
            return 0.0
        return float(np.finfo(np.float32).eps) * steepness(self._series)

    def _check_precision(self, block: Array) -> None:
        rounding = self._single_rounding(block)
        if rounding > _ROUNDING_TO_REPORT:
            warn(
                f"The signal is {block.dtype}, and this filter is so steep that rounding may reach "
                f"{rounding:.0e} of its largest gain. Pass the signal in double precision, or use "
                "a normalized Laplacian."
            )

    def __repr__(self) -> str:
        bank = f"bank of {self._n_members}, " if self._n_members else ""
        return (
            f"PolynomialFilter({bank}degree {self.degree:,} on {self._interval}, "
            f"error {self._error:.1e}, {len(self._nodes):,} nodes, backend={self.backend!r})"
        )
