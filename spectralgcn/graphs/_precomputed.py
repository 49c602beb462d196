"""Distances that the caller has computed, between all pairs or only some."""

import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, row_of_each_entry
from spectralgcn._base.errors import warn
from spectralgcn._core.graph.adjacency import as_matrix, check_size
from spectralgcn._core.graph.sources import read_matrix
from spectralgcn.graphs._assemble import directed_pattern, undirected_pattern

_CHUNK = 2**20
"""Entries of a dense matrix that are copied at once."""
_ROUNDING = 1e-5
"""Of the largest distance. 1 − cos in single precision comes out this far below 0."""


class AllDistances:
    """A dense matrix, with the methods of `Euclidean`. An infinite entry is no neighbour."""

    coords = None

    def __init__(self, matrix: NDArray[Any], nodes: Sequence[Hashable] | None) -> None:
        self._matrix, self.n, self.nodes = matrix, len(matrix), nodes

    def nearest(self, k: int) -> csr_array:
        targets = np.concatenate(
            [np.argpartition(rows, k - 1)[:, :k].copy() for rows in self._rows()]
        )
        sources = np.broadcast_to(np.arange(self.n)[:, None], targets.shape)
        is_near = (self._matrix[sources, targets] < np.inf) & (sources != targets)
        return directed_pattern(self.n, sources[is_near], targets[is_near])

    def within(self, r: float) -> csr_array:
        check_size(self.n, sum(int(np.count_nonzero(rows <= r)) for rows in self._rows()))
        arcs = sparse.vstack([csr_array(rows <= r) for rows in self._rows()], format="csr")
        return arcs + arcs.T

    def lengths(self, pattern: csr_array) -> Floats:
        """The distance at each entry of a pattern: the shorter of its two directions."""
        i, j = row_of_each_entry(pattern), pattern.indices
        return np.minimum(self._matrix[i, j], self._matrix[j, i]).astype(np.float64).clip(0)

    def least_positive(self) -> Floats:
        least = np.concatenate(
            [rows.min(1, where=rows > 0, initial=np.inf) for rows in self._rows()]
        )
        return np.where(least < np.inf, least, 0)

    def _rows(self) -> Iterator[Floats]:
        """Copies of a few rows at a time, in which no point is near itself."""
        step = max(1, _CHUNK // self.n)
        for first in range(0, self.n, step):
            rows = self._matrix[first : first + step].astype(np.float64)
            np.fill_diagonal(rows[:, first:], np.inf)
            yield rows


class StoredDistances:
    """A sparse matrix, with the methods of `Euclidean`. A stored 0 is a distance too."""

    coords = None

    def __init__(self, entries: sparse.coo_array, nodes: Sequence[Hashable] | None) -> None:
        self.n: int = entries.shape[0]
        self.nodes = nodes
        # Not through CSR, which would add up a distance that is stored twice.
        kept = entries.row != entries.col
        keys = self._key(entries.row[kept], entries.col[kept])
        self._keys, places = np.unique(keys, return_inverse=True)
        self._lengths = np.full(len(self._keys), np.inf)
        np.minimum.at(self._lengths, places, entries.data[kept].astype(np.float64).clip(0))
        self._sources, self._targets = np.divmod(self._keys, self.n)

    def nearest(self, k: int) -> csr_array:
        counts = np.bincount(self._sources, minlength=self.n)
        if counts.min() < k:
            raise ValueError(
                f"k={k:,}, but row {counts.argmin():,} of points stores only {counts.min():,} "
                "distances to other points. Lower k, store more neighbours (a distance of 0 must "
                "be stored too), or use radius to keep all that are stored."
            )
        chosen = np.arange(len(self._keys))
        if counts.max() > k:
            rank = chosen - (np.cumsum(counts) - counts)[self._sources]
            # By row and then by length, as two plain sorts: np.lexsort is several times slower.
            by_length, size = np.argsort(self._lengths), len(chosen)
            chosen = by_length[np.sort(self._sources[by_length] * size + chosen)[rank < k] % size]
        chosen = chosen[self._lengths[chosen] < np.inf]
        return directed_pattern(self.n, self._sources[chosen], self._targets[chosen])

    def within(self, r: float) -> csr_array:
        is_near = self._lengths <= r
        return undirected_pattern(self.n, self._sources[is_near], self._targets[is_near])

    def lengths(self, pattern: csr_array) -> Floats:
        """The distance at each entry of a pattern: the shorter of the stored directions."""
        i, j = row_of_each_entry(pattern), pattern.indices
        backwards = self._key(j, i)
        order = np.argsort(backwards)  # A search for keys in ascending order stays in the cache.
        lengths = self._look_up(self._key(i, j))
        lengths[order] = np.minimum(lengths[order], self._look_up(backwards[order]))
        return lengths

    def least_positive(self) -> Floats:
        least, is_positive = np.full(self.n, np.inf), self._lengths > 0
        for ends in self._sources, self._targets:
            np.minimum.at(least, ends[is_positive], self._lengths[is_positive])
        return np.where(least < np.inf, least, 0)

    def _key(self, sources: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.int64]:
        return sources.astype(np.int64) * self.n + targets

    def _look_up(self, keys: NDArray[np.int64]) -> Floats:
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._lengths[places], np.inf)


def precomputed(distances: Any) -> AllDistances | StoredDistances:
    given = read_matrix(distances, "points", masked=np.inf)
    matrix = _as_square(as_matrix(given.matrix, "points"))
    _check_distances(matrix)
    nodes = None if given.nodes == tuple(range(matrix.shape[0])) else given.nodes
    return (StoredDistances if sparse.issparse(matrix) else AllDistances)(matrix, nodes)


def _as_square(matrix: Any) -> Any:
    if matrix.ndim == 1 and math.comb(math.isqrt(2 * matrix.shape[0]) + 1, 2) == matrix.shape[0]:
        from scipy.spatial.distance import squareform  # Slow to import.

        return squareform(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(
            'With metric="precomputed", points must be an n × n matrix of distances or the result '
            f"of SciPy's pdist, got shape {matrix.shape}. For coordinates, choose another metric."
        )
    return sparse.coo_array(matrix) if sparse.issparse(matrix) else matrix


def _check_distances(matrix: Any) -> None:
    values = matrix.data if sparse.issparse(matrix) else matrix
    largest = values.max(initial=0)
    if not largest < np.inf:
        largest = values.max(where=values < np.inf, initial=0)
    rounding = _ROUNDING * float(largest)
    if not values.min(initial=0) >= -rounding:
        first = (values >= -rounding).argmin()
        is_sparse = sparse.issparse(matrix)
        i, j = (matrix.row[first], matrix.col[first]) if is_sparse else divmod(first, len(matrix))
        raise ValueError(
            f"points[{i}, {j}] is {values.flat[first]}, but a distance must be a number that is "
            "not negative. Use infinity for a pair that must not be joined."
        )
    diagonal = matrix.diagonal()
    if ((diagonal > 100 * rounding) & (diagonal < np.inf)).all():
        warn(
            f"points[0, 0] is {diagonal[0]}, but the distance from a point to itself is 0. If "
            "these are similarities, the least similar points are joined: turn them into "
            "distances first. Otherwise set the diagonal to 0."
        )
