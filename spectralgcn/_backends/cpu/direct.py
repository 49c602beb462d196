"""The compiled product in the caller's own order."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends.cpu.native.lanes import TILE_BYTES
from spectralgcn._backends.cpu.native.product import compile_product
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._base.threads import for_row_ranges


class DirectMatrix:
    def __init__(self, matrix: ScaledAdjacency, dtype: np.dtype) -> None:
        links = matrix.links
        values = matrix.off_diagonal().astype(dtype, copy=False)
        self._arrays = links.indptr, links.indices, values, matrix.diagonal.astype(dtype)
        self._n_entries = matrix.n_entries

    def multiply(self, signal: NDArray[Any], scale: float, shift: float) -> NDArray[Any]:
        n, width = signal.shape
        tile = min(1 << (width.bit_length() - 1), TILE_BYTES // signal.itemsize)
        signal = np.require(signal, requirements=["C", "A"])
        result = np.empty_like(signal)
        loop = compile_product(signal.dtype, tile)
        multiply = partial(loop, self._arrays, scale, shift, signal, result)
        for_row_ranges(multiply, n, self._n_entries * width)
        return result
