"""A matrix written as a sum over edges of weighted, squared differences."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, row_of_each_entry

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
        for (_, _, weights), differences in self._differences(block):
            differences *= np.sqrt(weights)[:, None]
            total += differences.T @ differences
        return total

    def energies(self, block: Floats) -> Floats:
        """xᵀ·S·x for each column."""
        total = np.zeros(block.shape[1])
        for (_, _, weights), differences in self._differences(block):
            total += np.square(np.sqrt(weights)[:, None] * differences).sum(axis=0)
        return total

    def _differences(self, block: Floats) -> Iterator[tuple[list[Any], Floats]]:
        values = block / self.scale[:, None]
        size = max(_CHUNK_ENTRIES // max(block.shape[1], 1), 1024)
        for first in range(0, len(self.edges.starts), size):
            chunk: list[Any] = [part[first : first + size] for part in self.edges]
            yield chunk, values[chunk[1]] - values[chunk[0]]
