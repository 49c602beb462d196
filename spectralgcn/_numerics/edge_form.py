"""A matrix written as a sum over edges of weighted, squared differences."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, row_of_each_entry, slices

_CHUNK_ENTRIES = 2**20


class EdgeList(NamedTuple):
    """Each edge once, from its lower node to its higher one, in the order of the rows."""

    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    weights: Floats


@dataclass(frozen=True, eq=False)
class EdgeForm:
    """xᵀ·S·x = Σ w_ij·(x_j/scale_j − x_i/scale_i)² over the edges, with weights w above 0.

    Taking the differences first keeps the digits that a plain product with S loses wherever
    neighbours are nearly equal. Everything here runs on the host.
    """

    links: csr_array
    scale: Floats

    @cached_property
    def edges(self) -> EdgeList:
        rows = row_of_each_entry(self.links)
        upper = rows < self.links.indices
        return EdgeList(rows[upper], self.links.indices[upper], self.links.data[upper])

    def __getstate__(self) -> dict[str, Any]:
        return {"links": self.links, "scale": self.scale}

    def gram(self, block: Floats) -> Floats:
        """blockᵀ·S·block."""
        total = np.zeros((block.shape[1], block.shape[1]))
        for slopes in self._slopes(block):
            total += slopes.T @ slopes
        return total

    def energies(self, block: Floats) -> Floats:
        """xᵀ·S·x for each column."""
        total = np.zeros(block.shape[1])
        for slopes in self._slopes(block):
            total += np.square(slopes).sum(axis=0)
        return total

    def _slopes(self, block: Floats) -> Iterator[Floats]:
        """The differences times the roots of their weights, for some edges at a time."""
        (starts, ends, weights), values = self.edges, block / self.scale[:, None]
        for some in slices(len(starts), max(_CHUNK_ENTRIES // max(block.shape[1], 1), 1024)):
            slopes = values[ends[some]] - values[starts[some]]
            slopes *= np.sqrt(weights[some])[:, None]
            yield slopes
