"""What an eigensolver is given and returns, and the algebra of its orthonormal blocks.

Blocks stay on the backend. The small matrices that they give are on the host, in double precision.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._backends.protocol import CURRENT, Steps
from spectralgcn._base.arrays import EPS, Array, Floats
from spectralgcn._numerics.edge_form import EdgeForm
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.null_space import NullSpace
from spectralgcn._numerics.operator import SparseOperator, real_columns
from spectralgcn._numerics.solve import Solver
from spectralgcn._numerics.tall import inner, rotate, subtract_product

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)

FINEST_TOL = 1e-13

_CHUNK_ENTRIES = 2**22
_DENSE_FROM = 0.05
"""The share of stored entries from which a dense product is the faster."""
_SMALL = 200
_JOB_LENGTH = 100
"""Every run of steps is part of a long job, and the backend should prepare for one."""

_WELL_CONDITIONED = 0.01
"""A pass that keeps this share of every direction's squared length loses at most two digits."""
_PASSES_BEFORE_REFILL = 4
_QR_UP_TO = 200


class Hermitian(NamedTuple):
    """A Hermitian matrix L, with what is known of it beforehand."""

    operator: SparseOperator
    interval: Interval
    null: NullSpace
    edge_form: EdgeForm | None
    roots: Floats | None
    """M^½, if L is the twin of a Laplacian with a mass, whose eigenvectors are divided by it."""

    @property
    def scale(self) -> float:
        """Residuals are relative to it."""
        return self.interval.radius or 1.0

    def scaled(self) -> csr_array:
        """L/scale on the host."""
        matrix = self.operator.tocsr()
        matrix.data /= self.scale
        return matrix

    def dense(self) -> NDArray[Any]:
        """The same as an array."""
        matrix = self.operator.matrix.toarray()
        matrix /= self.scale
        return matrix

    def residuals(self, values: Floats, vectors: NDArray[Any]) -> Floats:
        """‖L·u − λ·u‖/scale for each pair on the host."""
        n, norms = self.operator.n, np.empty(len(values))
        is_dense = n <= _SMALL or self.operator.n_entries > _DENSE_FROM * n**2
        matrix = self.dense() if is_dense else self.scaled()
        width = min(max(_CHUNK_ENTRIES // self.operator.n, 1), 256)
        for start in range(0, len(values), width):
            block, shifts = vectors[:, start : start + width], values[start : start + width]
            misfit = matrix @ block - block * (shifts / self.scale)
            norms[start : start + width] = np.linalg.norm(misfit, axis=0)
        return norms


class Eigenpairs(NamedTuple):
    """Eigenvalues, orthonormal columns and residuals relative to the interval, on the host."""

    values: Floats
    vectors: NDArray[Any]
    residuals: Floats

    def take(self, which: slice | NDArray[np.intp]) -> "Eigenpairs":
        """Some of the pairs, holding on to no memory of the others."""
        vectors = np.array(self.vectors[:, which])
        return Eigenpairs(self.values[which].copy(), vectors, self.residuals[which].copy())


class Problem:
    """One end of the spectrum of L, as the low end of a matrix A with eigenvalues in [0, 1].

    A is L with `interval` mapped to [0, 1], backwards for the largest eigenvalues. The null space
    is kept out, and so are the `locked` eigenvectors, whose eigenvalues may lie beyond `interval`.
    `report` is given the worst residual so far, every second or so.
    """

    def __init__(
        self,
        matrix: Hermitian,
        interval: Interval,
        *,
        largest: bool,
        seed: int,
        report: Callable[[float], None] | None = None,
        locked: Array = None,
    ) -> None:
        self.operator = matrix.operator
        self.backend = matrix.operator.backend
        self.n = matrix.operator.n
        self.largest = largest
        self.locked = locked
        self.dimension = self.n - matrix.null.dimension - (0 if locked is None else locked.shape[1])
        self.width = interval.width or 1.0
        self.finest = max(FINEST_TOL, 10 * EPS * matrix.scale / self.width)
        """The least residual that rounding allows."""
        self.residual = 1.0
        """The worst one of the latest Ritz vectors."""
        self._null, self._edge_form, self._report = matrix.null, matrix.edge_form, report
        self._origin = interval.upper if largest else interval.lower
        self._slope = -self.width if largest else self.width
        self._rng = np.random.default_rng(seed)

    def tick(self) -> None:
        if self._report is not None:
            self._report(self.residual)

    def eigenvalue(self, value: Any) -> Any:
        """The eigenvalue of L that belongs to one of A."""
        return self._origin + self._slope * value

    def dtype(self, precision: np.dtype) -> np.dtype:
        """That of a block in single or double precision."""
        is_complex = self.operator.dtype.kind == "c"
        return np.promote_types(precision, np.complex64) if is_complex else precision

    def random_block(self, width: int, precision: np.dtype) -> Array:
        """Columns of length near 1. Uniform integers are several times quicker than normals."""
        parts = self.operator.dtype.itemsize // DOUBLE.itemsize
        integers = self._rng.integers(-(2**15), 2**15, (self.n, parts * width), np.int16)
        block = self.backend.to_device(integers).astype(precision)
        block *= (3 / self.n / parts) ** 0.5 / 2**15
        return block.view(self.dtype(precision))

    def deflate(self, block: Array) -> None:
        """Take the null space and the locked vectors out of a block, in place."""
        self._null.remove(block)
        if self.locked is not None:
            subtract_product(block, self.locked, inner(self.locked, block))

    def multiply(self, block: Array) -> Array:
        return self.run(block, np.ones(1), np.zeros(1), np.zeros(1))

    def run(self, block: Array, scale: Floats, shift: Floats, carry: Floats) -> Array:
        """The last iterate of new = (scale·A + shift·I)·current + carry·previous."""
        stretch, centre = self.operator.unit / self._slope, self._origin / self._slope
        steps = Steps(scale * stretch, shift - scale * centre, carry)
        signal = real_columns(block, self.backend)
        result = self.backend.xp.empty(signal.shape, signal.dtype)
        for panel in self.operator.panels(signal.dtype, signal.shape[1], 0, _JOB_LENGTH):
            panel.load(CURRENT, signal)
            panel.run(steps)
            panel.store(CURRENT, result)
        result = result.view(block.dtype)
        if self.locked is not None:  # One product magnifies their rounding by many digits.
            self.deflate(result)
        return result

    def solver(self, shift: float) -> Solver:
        """That of width·(A + shift·I). L does not keep it, since its factors may be vast."""
        if not self.largest:
            return Solver(self.operator, self._edge_form, shift * self.width - self._origin)
        negated = type(self.operator)(
            self.operator.matrix.divided(-1),
            self.backend,
            symmetric=True,
            magnitude=self.operator.unit,
        )
        return Solver(negated, None, shift * self.width + self._origin)


def precision_of(block: Array) -> np.dtype:
    return np.finfo(block.dtype).dtype


def column_groups(stop: int, width: int, start: int = 0) -> Iterator[slice]:
    return (slice(first, min(first + width, stop)) for first in range(start, stop, width))


def orthonormalize(
    problem: Problem, block: Array, earlier: Array, companion: Array | None = None
) -> None:
    """Make `block` orthonormal, and orthogonal to `earlier` and to the null space, in place.

    It is Cholesky QR, shifted so that it cannot break down and repeated until it is accurate.
    The columns of `companion` are combined in the same way.
    """
    width, eps = block.shape[1], float(np.finfo(block.dtype).eps)
    if companion is not None:
        _deflate(problem, companion, earlier)
    passes, independence = 0, 0.0
    while independence < _WELL_CONDITIONED:
        passes += 1
        if passes > _PASSES_BEFORE_REFILL:  # Not even rounding has filled the lost directions.
            block += problem.random_block(width, precision_of(block))
        before = squared_lengths(problem, block)
        lengths = np.sqrt(np.where(before > 0, before, 1))
        _deflate(problem, block, earlier)
        gram = inner_products(problem, block, block) / np.outer(lengths, lengths)
        independence = float(np.linalg.eigvalsh(gram)[0])
        if independence < _WELL_CONDITIONED:
            gram += (eps * gram.trace().real + eps**2 + 2 * max(-independence, 0)) * np.eye(width)
        factor = np.linalg.inv(np.linalg.cholesky(gram)).conj().T / lengths[:, None]
        factor = problem.backend.to_device(factor.astype(block.dtype))
        rotate(block, factor)
        if companion is not None:
            rotate(companion, factor)


def rayleigh_ritz(problem: Problem, block: Array, width: int) -> Floats:
    """Turn an orthonormal block into its Ritz vectors, in place, and return their values."""
    values, rotation = small_eigh(projection(problem, block, width))
    rotate(block, problem.backend.to_device(rotation.astype(block.dtype)))
    return values.clip(0, 1)


def projection(problem: Problem, block: Array, width: int) -> Floats:
    """The upper triangle of blockᴴ·A·block."""
    size = block.shape[1]
    projected = np.zeros((size, size), problem.operator.dtype)
    for group in column_groups(size, width):
        image = problem.multiply(block[:, group])
        projected[: group.stop, group] = inner_products(problem, block[:, : group.stop], image)
    return projected


def residual_norms(problem: Problem, block: Array, values: Floats, width: int) -> Floats:
    """‖A·x − θ·x‖ for the first columns, one for each of `values`."""
    norms = np.empty(len(values))
    for group in column_groups(len(values), width):
        residuals = problem.multiply(block[:, group])
        shifts = problem.backend.to_device(np.diag(values[group]).astype(block.dtype))
        subtract_product(residuals, block[:, group], shifts)
        norms[group] = np.sqrt(squared_lengths(problem, residuals))
    return norms


def inner_products(problem: Problem, left: Array, right: Array) -> Floats:
    return problem.backend.to_host(inner(left, right)).astype(problem.operator.dtype)


def squared_lengths(problem: Problem, block: Array) -> Floats:
    return inner_products(problem, block, block).diagonal().real


def small_eigh(upper_triangle: Floats) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh  # Slow to import.

    # Divide and conquer would wake the BLAS's threads, which then spin; it pays only when large.
    driver = "ev" if len(upper_triangle) <= _QR_UP_TO else "evd"
    return eigh(upper_triangle, lower=False, driver=driver)


def _deflate(problem: Problem, block: Array, earlier: Array) -> None:
    problem.deflate(block)
    if earlier.shape[1]:
        subtract_product(block, earlier, inner(earlier, block))
