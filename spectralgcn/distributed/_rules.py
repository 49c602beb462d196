"""How a part's rows of the adjacency become those of a Laplacian, or of the GCN rule's matrix.

The entries are divided as a step reads them, so no matrix needs a copy of the graph.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats
from spectralgcn._core.laplacian import degree_divisors
from spectralgcn._stored import Stored
from spectralgcn.distributed._part import Part


class Scaling(NamedTuple):
    """Where each row of a part starts, and its vectors of a `ScaledAdjacency`."""

    indptr: NDArray[np.int32]
    diagonal: Floats
    row_divisors: Floats
    column_divisors: Floats


@dataclass(frozen=True)
class Rule(Stored):
    """D⁻ᵃ·(D − A)·D⁻ᵇ / unit, or with `self_loops` D̃⁻ᵃ·Ã·D̃⁻ᵇ / unit for Ã = A + self_loops·I."""

    row_power: float
    column_power: float
    unit: float = 1.0
    self_loops: float | None = None

    def transposed(self) -> Self:
        return replace(self, row_power=self.column_power, column_power=self.row_power)

    def scaling(self, part: Part, halo_degrees: Floats) -> Scaling:
        degrees = np.concatenate([part.by_row(part.degrees), halo_degrees])
        if self.self_loops is None:
            sign, diagonal = -1, part.by_row(part.sums)
        else:
            sign, diagonal = 1, part.by_row(part.loops) + self.self_loops
            degrees += self.self_loops
        powers = self.row_power, self.row_power + self.column_power
        rows, both = degree_divisors(degrees[: part.n_rows], *powers)
        (columns,) = degree_divisors(degrees, self.column_power)
        return Scaling(part.indptr(), diagonal / both / self.unit, sign * self.unit * rows, columns)
