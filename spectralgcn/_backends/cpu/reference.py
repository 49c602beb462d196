"""The step in plain SciPy: the path of small jobs, and the reference for every other step."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from spectralgcn._backends.cpu.long_rows import SplitMatrix, with_accurate_sums
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._backends.protocol import PlainPanel


class ScipyMatrix:
    def __init__(self, matrix: ScaledAdjacency, dtype: np.dtype) -> None:
        self._shape, self._dtype = (matrix.n,), dtype
        # A recurrence has two pairs of factors, and saves two passes a step by folding them in.
        self.shifted = lru_cache(maxsize=3)(partial(_shifted, matrix, dtype))

    def multiply(self, signal: NDArray[Any], scale: float, shift: float) -> NDArray[Any]:
        result = self.shifted(1.0, 0.0) @ signal
        if scale != 1:
            result *= scale
        if shift != 0:
            result += shift * signal
        return result

    def panels(self, width: int, n_terms: int) -> Iterator[PlainPanel]:
        shape = self._shape if width == 1 else (*self._shape, width)  # SciPy is quicker on vectors.
        yield PlainPanel(self._product, list(np.empty((n_terms + 2, *shape), self._dtype)))

    def _product(self, block: NDArray[Any], scale: float, shift: float) -> NDArray[Any]:
        return self.shifted(scale, shift) @ block


def _shifted(
    matrix: ScaledAdjacency, dtype: np.dtype, scale: float, shift: float
) -> csr_array | SplitMatrix:
    shifted = matrix.tocsr()
    shifted.data *= scale
    if shift:
        shifted = shifted + shift * eye_array(matrix.n, format="csr")
    return with_accurate_sums(shifted, dtype)
