"""What the numerics ask of a matrix, and the sparse matrix in memory that offers it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, kron

from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._backends.protocol import Backend, Panel, PreparedMatrix, Steps
from spectralgcn._base.arrays import Array, Floats, Mask


class Operator(Protocol):
    """A square matrix M that is known through its products. The recurrences need no more."""

    @property
    def n(self) -> int: ...

    @property
    def dtype(self) -> np.dtype:
        """float64, or complex128 for a matrix whose blocks must be complex."""

    @property
    def backend(self) -> Backend: ...

    @property
    def n_entries(self) -> int:
        """The multiplications in a product with one column."""

    @property
    def unit(self) -> float:
        """The size of its entries. Panels multiply by M/unit."""

    @property
    def adjoint(self) -> "Operator": ...

    def multiply(self, block: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
        """(scale·M + shift·I)·block for a real or complex (n, width) block on the backend."""

    def panels(self, dtype: np.dtype, width: int, n_terms: int, n_steps: int) -> Iterator[Panel]:
        """As `PreparedMatrix.panels`, for the real columns that `real_columns` gives."""


class SparseOperator:
    """Prepares its matrix once for each precision, at first use, and pickles without that.

    What is prepared is the matrix divided by `unit`, a power of two near its largest entry, so
    that weights of any magnitude fit in float32.
    """

    dtype: np.dtype = np.dtype(np.float64)

    def __init__(
        self, matrix: ScaledAdjacency, backend: Backend, *, symmetric: bool, magnitude: float = 1.0
    ) -> None:
        self.matrix = matrix
        self.backend = backend
        self.symmetric = symmetric
        self.unit = 2.0 ** max(round(math.log2(magnitude)), -1000) if magnitude else 1.0
        self._prepared: dict[np.dtype, PreparedMatrix] = {}
        self._transposed: SparseOperator | None = None

    @property
    def n(self) -> int:
        return self.matrix.n

    @property
    def n_entries(self) -> int:
        return self.matrix.n_entries

    @property
    def adjoint(self) -> "SparseOperator":
        if self.symmetric:
            return self
        if self._transposed is None:
            self._transposed = type(self)(
                self.matrix.transposed(), self.backend, symmetric=False, magnitude=self.unit
            )
        return self._transposed

    def similarity(self) -> Floats | None:
        """The positive diagonal S for which S·M·S⁻¹ is symmetric, or None if none is of use."""
        if self.symmetric or not self.matrix.symmetric_links:
            return None
        return np.sqrt(abs(self.matrix.row_divisors)) / np.sqrt(self.matrix.column_divisors)

    def symmetrized(self) -> "SparseOperator":
        """S·M·S⁻¹, in which the row and the column divisors meet at their geometric mean."""
        rows, columns = self.matrix.row_divisors, self.matrix.column_divisors
        means = np.sqrt(abs(rows)) * np.sqrt(columns)
        matrix = replace(self.matrix, row_divisors=np.copysign(means, rows), column_divisors=means)
        return type(self)(matrix, self.backend, symmetric=True, magnitude=self.unit)

    @property
    def diagonal(self) -> Floats:
        return self.matrix.diagonal

    @property
    def is_linked(self) -> Mask:
        """The rows that have an entry off the diagonal."""
        return np.diff(self.matrix.links.indptr) > 0

    def multiply_on_host(self, vector: NDArray[Any]) -> NDArray[Any]:
        """M·vector, with nothing prepared."""
        matrix = self.matrix
        beside = matrix.links @ (vector / matrix.column_divisors) / matrix.row_divisors
        return matrix.diagonal * vector + beside

    def tocsr(self) -> csr_array:
        return self.matrix.tocsr()

    def to(self, backend: Backend) -> "SparseOperator":
        if backend.name == self.backend.name:
            return self
        return type(self)(self.matrix, backend, symmetric=self.symmetric, magnitude=self.unit)

    def prepared(self, dtype: np.dtype) -> PreparedMatrix:
        if dtype not in self._prepared:
            # Of two threads that race here, both go on with the first one's.
            self._prepared.setdefault(dtype, self._prepare(self.matrix.divided(self.unit), dtype))
        return self._prepared[dtype]

    def _prepare(self, matrix: ScaledAdjacency, dtype: np.dtype) -> PreparedMatrix:
        return self.backend.prepare(matrix, dtype)

    def panels(self, dtype: np.dtype, width: int, n_terms: int, n_steps: int) -> Iterator[Panel]:
        return self.prepared(dtype).panels(width, n_terms, n_steps)

    def multiply(self, block: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
        block = promoted(block, self)
        real = real_columns(block, self.backend)
        product = self.prepared(real.dtype).multiply(real, float(scale * self.unit), float(shift))
        return product.view(block.dtype)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_prepared": {}, "_transposed": None}


def promoted(block: Array, operator: Operator) -> Array:
    """A block in its own precision, made complex if the operator is."""
    if operator.dtype.kind != "c":
        return block
    return block.astype(np.promote_types(block.dtype, np.complex64), copy=False)


def real_columns(block: Array, backend: Backend) -> Array:
    """A complex (n, width) block as a real one of twice the width, as panels take it."""
    if block.dtype.kind != "c":
        return block
    return backend.xp.ascontiguousarray(block).view(np.finfo(block.dtype).dtype)


class ComplexOperator(SparseOperator):
    """Its links are Hermitian, so exchanging their divisors gives the conjugate transpose."""

    dtype = np.dtype(np.complex128)

    def _prepare(self, matrix: ScaledAdjacency, dtype: np.dtype) -> PreparedMatrix:
        inner = self.backend.prepare(_embedded(matrix), dtype)
        return _Embedded(inner, self.backend, self.n, dtype)


def real_embedding(matrix: csr_array) -> csr_array:
    """The real matrix in which rows 2i and 2i + 1 hold the two parts of node i."""
    real = kron(matrix.real, csr_array([[1, 0], [0, 1]]), "csr")
    imaginary = kron(matrix.imag, csr_array([[0, -1], [1, 0]]), "csr")
    return real + imaginary  # The sum drops the zeros.


def _embedded(matrix: ScaledAdjacency) -> ScaledAdjacency:
    by_node = matrix.diagonal, matrix.row_divisors, matrix.column_divisors
    diagonal, rows, columns = (np.repeat(values, 2) for values in by_node)
    return ScaledAdjacency(real_embedding(matrix.links), diagonal, rows, columns)


@dataclass(frozen=True)
class _Embedded:
    """Takes blocks of shape (n, 2·width), with the two parts of each column side by side."""

    inner: PreparedMatrix
    backend: Backend
    n: int
    dtype: np.dtype

    def multiply(self, signal: Array, scale: float, shift: float) -> Array:
        width = signal.shape[1] // 2
        stacked = signal.reshape(self.n, width, 2).swapaxes(1, 2).reshape(2 * self.n, width)
        image = self.inner.multiply(stacked, scale, shift).reshape(self.n, 2, width)
        return self.backend.xp.ascontiguousarray(image.swapaxes(1, 2)).reshape(signal.shape)

    def panels(self, width: int, n_terms: int, n_steps: int) -> Iterator[Panel]:
        stacked = self.backend.xp.empty((2 * self.n, width // 2), self.dtype)
        for panel in self.inner.panels(width // 2, n_terms, n_steps):
            yield _EmbeddedPanel(panel, stacked)


class _EmbeddedPanel:
    def __init__(self, inner: Panel, stacked: Array) -> None:
        first, last, _ = inner.columns.indices(stacked.shape[1])
        self.columns = slice(2 * first, 2 * last)
        self._inner = inner
        self._stacked = stacked

    def load(self, slot: int, signal: Array) -> None:
        for part in range(2):
            self._stacked[part::2, self._inner.columns] = signal[:, self.columns][:, part::2]
        self._inner.load(slot, self._stacked)

    def store(self, slot: int, result: Array) -> None:
        self._inner.store(slot, self._stacked)
        for part in range(2):
            result[:, self.columns][:, part::2] = self._stacked[part::2, self._inner.columns]

    def clear(self, slot: int) -> None:
        self._inner.clear(slot)

    def run(self, steps: Steps) -> None:
        self._inner.run(steps)
