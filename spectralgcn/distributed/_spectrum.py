"""What `chebyshev_filter` asks about a spectrum, answered with vectors that stay on the workers.

Each answer comes from the same iteration as in memory, so the filter is the same polynomial.
"""

import copy
import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from spectralgcn._core.graph.partitioned import Partitioned
from spectralgcn._core.laplacian import KINDS
from spectralgcn._numerics.interval import Interval, scaled_disc_bound
from spectralgcn._numerics.lanczos import Lanczos
from spectralgcn.distributed._layout import Layout
from spectralgcn.distributed._operator import PartitionedOperator
from spectralgcn.distributed._rules import Rule
from spectralgcn.distributed._tasks import Tasks, as_array, new_names, persist


class PartitionedSpectrum(Partitioned):
    """Its attributes mean what those of `Spectrum` do."""

    backend = PartitionedOperator.backend
    has_null_space = True
    bottom_estimate = 0.0

    def __init__(self, graph: Any, kind: str) -> None:
        layout: Layout = graph._layout
        self._layout, self._is_normalized = layout, sum(KINDS[kind]) == 1
        magnitude = 1 if self._is_normalized else max(p.largest_sum for p in layout.summaries)
        unit = 2.0 ** max(round(math.log2(magnitude or 1)), -1000)
        self.operator = graph._operator(Rule(*KINDS[kind], unit))
        power = sum(KINDS[kind]) / 2
        self.twin = graph._operator(Rule(power, power, unit))

    @cached_property
    def interval(self) -> Interval:
        layout = self._layout
        if layout.n_links == 0 or self._is_normalized:
            return Interval(0.0, 2.0 if layout.n_links else 0.0)
        sums = persist(layout.vector("sums"))

        def multiply(vector: Any) -> Any:
            return persist(layout.adjacency_product(vector) + sums * vector)

        longest_row = max(part.longest_row for part in layout.summaries)
        return Interval(0.0, scaled_disc_bound(multiply, sums, sums, longest_row))

    @cached_property
    def top_estimate(self) -> float:
        return min(self.top_ritz_value(300, 1e-4), self.interval.upper)

    def top_ritz_value(self, n_steps: int, tol: float = 1e-10) -> float:
        """As `extreme_ritz_value` of the Hermitian twin, from the same random vector."""
        twin = self.twin

        def product(vector: _Vector) -> _Vector:
            return _Vector(persist(twin.multiply(vector.array, 1 / twin.unit)))

        lanczos = Lanczos(product, _Vector(_normal_column(self._layout.chunks)), n_steps)
        return lanczos.extreme_value(-1, tol) * twin.unit


def _normal_column(chunks: tuple[int, ...]) -> Any:
    """The numbers of ``default_rng(0)``. The client skims them to find each part's beginning."""
    (name,), rng = new_names("normal"), np.random.default_rng(0)
    tasks: Tasks = {}
    for part, n_rows in enumerate(chunks):
        tasks[name, part, 0] = (partial(_draw, copy.deepcopy(rng), n_rows),)
        rng.standard_normal(n_rows)
    return as_array(tasks, name, [], (chunks, (1,)), np.float64)


def _draw(rng: np.random.Generator, n_rows: int) -> Any:
    return copy.deepcopy(rng).standard_normal((n_rows, 1))


class _Vector:
    """A Dask array for `Lanczos`. Normalizing persists it, so no step repeats the ones before."""

    dtype = np.dtype(np.float64)

    def __init__(self, array: Any) -> None:
        self.array = array

    def __truediv__(self, length: float) -> "_Vector":
        return _Vector(persist(self.array / length))

    def __rmul__(self, factor: float) -> "_Vector":
        return _Vector(factor * self.array)

    def __sub__(self, other: "_Vector") -> "_Vector":
        return _Vector(self.array - other.array)

    def __mul__(self, other: "_Vector") -> Any:
        return self.array * other.array
