"""A list of edges on the host, as the linear maps that torch's side of the library runs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from spectralgcn._backends import get_backend
from spectralgcn._backends.edge_list import listed_product
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._base.arrays import Array
from spectralgcn._base.threads import for_each
from spectralgcn._numerics.operator import SparseOperator, real_columns
from spectralgcn.torch._linear import LinearMap, Side

_HOST = get_backend("numpy")
_VALUES_IN_A_TASK = 2**17


@dataclass(frozen=True, eq=False)
class Pattern:
    """One matrix for each edge, with a single 1. Their weighted sum is the graph's matrix.

    Written in this way it is a `Family` whose coefficients are the edge weights, so the autograd
    functions of a Chebyshev series also give the gradient for those weights.
    """

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    n: int

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def transposed(self) -> "Pattern":
        return Pattern(self.targets, self.sources, self.n)

    def series(self, coefficients: NDArray[Any], scale: float = 1.0) -> LinearMap:
        there, back = (
            partial(each._product, coefficients, scale) for each in (self, self.transposed)
        )
        return LinearMap(there, back, Side(self.n), Side(self.n), _HOST)

    def moments(self, x: Array, y: Array) -> Array:
        """Re ⟨y[target], x[source]⟩ for each edge, with only a few edges' rows in memory."""
        x, y = (
            real_columns(np.ascontiguousarray(each.reshape(self.n, -1)), _HOST) for each in (x, y)
        )
        dots, step = np.empty(len(self), x.dtype), _VALUES_IN_A_TASK // x.shape[1] + 1

        def fill(start: int) -> None:
            some = slice(start, start + step)
            rows = x.take(self.sources[some], axis=0), y.take(self.targets[some], axis=0)
            np.einsum("ec,ec->e", *rows, out=dots[some])

        for_each(fill, range(0, len(self), step))
        return dots

    def operator(self, weights: NDArray[Any]) -> SparseOperator:
        """The matrix in the form that the library's recurrences take."""
        sources, targets, n = self.sources, self.targets, self.n
        weights, loops = weights.astype(np.float64, copy=False), sources == targets
        diagonal = np.bincount(sources[loops], weights[loops], n).astype(np.float64, copy=False)
        links = coo_array((weights[~loops], (targets[~loops], sources[~loops])), (n, n)).tocsr()
        matrix = ScaledAdjacency(links, diagonal, np.ones(n), np.ones(n), symmetric_links=False)
        return SparseOperator(matrix, _HOST, symmetric=False)

    def _product(self, weights: NDArray[Any], scale: float, block: Array) -> Array:
        signal = real_columns(block, _HOST)
        return listed_product(self.sources, self.targets, weights, signal, scale).view(block.dtype)
