"""An interval that holds a spectrum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._base.arrays import EPS, Array, Floats


class Interval(NamedTuple):
    lower: float
    upper: float

    @property
    def width(self) -> float:
        return self.upper - self.lower

    @property
    def radius(self) -> float:
        """The largest magnitude in it, which sets the scale of rounding errors."""
        return max(-self.lower, self.upper)

    def __str__(self) -> str:
        return f"[{self.lower:.4g}, {self.upper:.4g}]"


_BOUND_ITERATIONS = 8


def gershgorin_interval(matrix: ScaledAdjacency, lower: float | None = None) -> Interval:
    """An interval that holds the spectrum. A `lower` end that is known already is kept."""
    magnitudes = matrix.links
    is_plain = (abs(matrix.row_divisors) == 1).all() and (matrix.column_divisors == 1).all()
    if not is_plain or magnitudes.dtype.kind == "c" or magnitudes.data.min(initial=0) < 0:
        entries = abs(matrix.off_diagonal()), magnitudes.indices, magnitudes.indptr
        magnitudes = csr_array(entries, magnitudes.shape)
    if lower is None:
        lower = 0.0 - _upper_bound(magnitudes, -matrix.diagonal)
    return Interval(lower, _upper_bound(magnitudes, matrix.diagonal))


def _upper_bound(magnitudes: csr_array, diagonal: Floats) -> float:
    """A bound on the top eigenvalue of any such matrix with these magnitudes off its diagonal."""
    if magnitudes.nnz == 0:
        return float(diagonal.max())
    shift = max(-float(diagonal.min()), 0.0)  # It keeps the iterates positive.
    radii = magnitudes @ np.ones(len(diagonal))
    longest_row = int(np.diff(magnitudes.indptr).max())
    diagonal = diagonal + shift

    def multiply(vector: Floats) -> Floats:
        return magnitudes @ vector + diagonal * vector

    return scaled_disc_bound(multiply, diagonal, radii, longest_row) - shift


def scaled_disc_bound(
    multiply: Callable[[Array], Array], diagonal: Array, radii: Array, longest_row: int
) -> float:
    """The same for a diagonal that is not negative. The vectors may be Dask arrays.

    `multiply` applies the diagonal plus the magnitudes, whose row sums `radii` are not all 0.
    For any positive v, Gershgorin's discs of diag(v)⁻¹·M·diag(v) end at the largest
    diagonal_i + (magnitudes·v)_i / v_i. Power iteration finds a v that makes this tight.
    """
    bound, largest = float((diagonal + radii).max()), float(radii.max())
    vector = radii / largest
    for _ in range(_BOUND_ITERATIONS):
        # The floor keeps v positive on zero rows, and the products clear of underflow.
        vector = np.maximum(vector, max(1e-100, 1e-290 / largest))
        image = multiply(vector)
        previous, bound = bound, min(bound, float((image / vector).max()))
        if 0.995 * previous < bound < previous:
            break
        vector = image / float(image.max())
    return bound * (1 + 2 * (longest_row + 2) * EPS)
