"""Filters that are a Chebyshev series in an operator: the Laplacian, or its resolvent."""

from collections.abc import Hashable, Sequence
from functools import singledispatch
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Array, Floats, read_only
from spectralgcn._base.errors import warn
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.inverse import least_squares
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import Operator, SparseOperator, promoted
from spectralgcn._numerics.recurrences import clenshaw, forward
from spectralgcn._numerics.series import evaluate, series_frame_bounds, steepness
from spectralgcn._numerics.solve.resolvent import Resolvent

_ROUNDING_TO_REPORT = 1e-2
_SAFE_DEGREE = 200
"""By Markov's inequality, float32's rounding cannot grow that large up to this degree."""


class SeriesFilter(Filter):
    """Σ c_k·T_k of an operator whose eigenvalues lie in `domain`, with a column of c a member."""

    def __init__(
        self,
        operator: SparseOperator | Resolvent,
        nodes: Sequence[Hashable],
        interval: Interval,
        domain: Interval,
        coefficients: NDArray[Any],
        error: float,
    ) -> None:
        n_members = coefficients.shape[1] if coefficients.ndim == 2 else None
        is_complex = np.iscomplexobj(coefficients) or operator.dtype.kind == "c"
        super().__init__(nodes, operator.backend, interval, n_members, is_complex)
        self._operator = operator
        self._domain = domain
        self._coefficients = coefficients
        self._series = coefficients.reshape(len(coefficients), -1)
        self._error = error

    @property
    def error_estimate(self) -> float:
        return self._error

    @property
    def frame_bounds(self) -> tuple[float, float]:
        """A and B, between which the sum of the members' squared gains lies on the interval."""
        return series_frame_bounds(self._series)

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        offsets = np.asarray(lam, dtype=np.float64) - self._interval.lower
        gains = evaluate(self._series, self._domain.width, self._variable(offsets))
        return gains if self._n_members else gains[..., 0][()]

    def _variable(self, offsets: Floats) -> Floats:
        """The operator's eigenvalues for those of L, each measured from its lower end."""
        return offsets

    def _apply(self, block: Array) -> Array:
        return self._sum(self._operator, block)

    def _apply_adjoint(self, block: Array) -> Array:
        return self._adjoint_sum(self._operator, block)

    def _sum(self, operator: Operator, block: Array) -> Array:
        block = promoted(block, operator)
        if self._n_members:
            return forward(operator, self._domain, self._series, block)
        return clenshaw(operator, self._domain, self._series, [block])

    def _adjoint_sum(self, operator: Operator, block: Array) -> Array:
        block = promoted(block, operator)
        blocks = [block[..., j] for j in range(self._n_members)] if self._n_members else [block]
        return clenshaw(operator.adjoint, self._domain, self._series.conj(), blocks)

    def _invert(self, tol: float, block: Array) -> Array:
        bounds, roots = series_frame_bounds(self._series), self._operator.similarity()
        return least_squares(self._action(), bounds, roots, tol, block)


class PolynomialFilter(SeriesFilter):
    """A filter Σ c_k·T_k(L̃), with L̃ = (2/lambda_max)·L − I.

    Applying it costs one sparse matrix product per degree. If ``L.interval`` does not start at 0,
    L̃ is L shifted and scaled so that the interval from its lower end to lambda_max becomes [−1, 1].

    `chebyshev_filter`, `first_order_filter` and `gcn_filter` make one.
    """

    _operator: SparseOperator

    def __init__(
        self,
        operator: SparseOperator,
        nodes: Sequence[Hashable],
        interval: Interval,
        coefficients: NDArray[Any],
        error: float = 0.0,
        method: str = "chebyshev",
    ) -> None:
        super().__init__(operator, nodes, interval, interval, coefficients, error)
        self._method = method

    @property
    def method(self) -> str:
        return self._method

    @property
    def degree(self) -> int:
        """The degree of the polynomial, and the number of sparse products in a call."""
        return len(self._series) - 1

    @property
    def coefficients(self) -> NDArray[Any]:
        """c_0 … c_degree of the plain sum, with no halved term. A bank has a column for each."""
        return read_only(self._coefficients)

    @property
    def lambda_max(self) -> float:
        """The end of the interval [0, lambda_max] that `coefficients` refer to."""
        return self._interval.upper

    def to(self, backend: str) -> Self:
        operator = self._operator.to(get_backend(backend))
        series = self._interval, self._coefficients, self._error, self._method
        return type(self)(operator, self._nodes, *series)

    def _apply(self, block: Array) -> Array:
        self._check_precision(block)
        return super()._apply(block)

    def _apply_adjoint(self, block: Array) -> Array:
        self._check_precision(block)
        return super()._apply_adjoint(block)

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
        details = f"degree {self.degree:,} on {self._interval}, error {self._error:.1e}"
        return self._describe("PolynomialFilter", details)


@singledispatch
def polynomial_filter(operator: SparseOperator, *arguments: Any) -> PolynomialFilter:
    """An operator that is spread over workers registers a filter class of its own here."""
    return PolynomialFilter(operator, *arguments)
