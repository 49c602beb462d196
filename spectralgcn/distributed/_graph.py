"""The partitioned graph, its Laplacian and its filters, and the Dask arrays that they take."""

import math
from collections.abc import Callable
from typing import Any, NoReturn, Self

import dask.array as da
import numpy as np

from spectralgcn._backends import get_backend
from spectralgcn._base.checks import check_choice
from spectralgcn._core.filters.gcn import POWERS, GcnFilter
from spectralgcn._core.filters.series import PolynomialFilter, polynomial_filter
from spectralgcn._core.graph import Graph
from spectralgcn._core.graph.partitioned import WHAT_RUNS, GraphInParts, Partitioned, cannot_run
from spectralgcn._core.laplacian import Laplacian
from spectralgcn._signals.containers import is_data_array, is_lazy, masked_as_nan
from spectralgcn._signals.door import (
    check_fits,
    check_rows,
    checked_signal,
    column_shape,
    working_dtype,
)
from spectralgcn._signals.matching import Matched, goes_by_position, match_nodes
from spectralgcn._signals.results import relabel, split_members
from spectralgcn._stored import Immutable
from spectralgcn.distributed._operator import LazyResult, PartitionedOperator, PartitionedSpectrum
from spectralgcn.distributed._parts import Partitioning
from spectralgcn.distributed._step import MatrixRule


class PartitionedGraph(GraphInParts, Immutable):
    """An undirected graph whose rows are spread over Dask's workers. `partition` makes one.

    Its attributes are described there. The workers free its parts once it, its Laplacians, its
    filters and their results are gone.
    """

    def __init__(self, layout: Partitioning, halo_degrees: Any) -> None:
        self._layout, self._halo_degrees = layout, halo_degrees
        sizes = layout.summaries
        self.n_nodes = sum(layout.chunks)
        self.nodes = range(self.n_nodes)
        self.n_edges = layout.n_links // 2 + sum(part.n_loops for part in sizes)
        self.n_parts = len(sizes)
        self.part_rows = layout.chunks
        self.part_entries = tuple(n + sizes[p].n_links for p, n in enumerate(layout.chunks))
        self.exchanged_rows = sum(part.n_halo for part in sizes)

    @property
    def degrees(self) -> Any:
        return self._layout.vector("degrees")

    def laplacian(self, kind: str, backend: str) -> "PartitionedLaplacian":
        _check_backend(backend)
        return PartitionedLaplacian(self, kind)

    def gcn_filter(
        self, hops: int, self_loops: float, normalization: str, backend: str
    ) -> "PartitionedGcnFilter":
        _check_backend(backend)
        rule = MatrixRule(*POWERS[normalization], self_loops=self_loops)
        operator: Any = PartitionedOperator(self._layout, self._halo_degrees, rule)
        return PartitionedGcnFilter(operator, self.nodes, hops, normalization)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(Graph, name):
            raise AttributeError(*cannot_run(f"Graph.{name}").args)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        counts = {"node": self.n_nodes, "edge": self.n_edges, "part": self.n_parts}
        listed = ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
        return f"PartitionedGraph({listed})"


class PartitionedLaplacian(Partitioned, Laplacian):
    """``L @ x`` takes and returns a Dask array. Whatever needs the whole matrix is refused."""

    _spectrum: Any

    def __init__(self, graph: Any, kind: str) -> None:
        self._graph, self._kind = graph, kind
        self._spectrum = PartitionedSpectrum(graph._layout, graph._halo_degrees, kind)

    @property
    def matrix(self) -> NoReturn:
        raise cannot_run("L.matrix")

    @property
    def mass(self) -> NoReturn:
        raise cannot_run("L.mass")

    def as_linear_operator(self) -> NoReturn:
        raise cannot_run("as_linear_operator")

    def to(self, backend: str) -> Self:
        _check_backend(backend)
        return self

    def __matmul__(self, x: Any) -> Any:
        operator = self._spectrum.operator
        return _map_parts(operator.multiply, x, operator.layout.chunks)


class PartitionedFilter(Partitioned, PolynomialFilter):
    """A Chebyshev filter on a partitioned graph. It takes and returns Dask arrays."""

    _operator: Any

    def _map(self, function: Callable[[Any], Any], signal: Any, **options: Any) -> Any:
        def lazily(block: Any) -> Any:
            result = function(block)
            return result.lazy() if isinstance(result, LazyResult) else result

        options |= {"makes_complex": self._is_complex, "overflow_hint": self._overflow_hint}
        return _map_parts(lazily, signal, self._operator.layout.chunks, **options)

    def to(self, backend: str) -> Self:
        _check_backend(backend)
        return self

    def _action(self) -> NoReturn:
        raise cannot_run("This function")

    def __repr__(self) -> str:
        n_parts = len(self._operator.layout.chunks)
        return f"{super().__repr__()[:-1]}, {n_parts:,} part{'s' * (n_parts != 1)})"


class PartitionedGcnFilter(PartitionedFilter, GcnFilter):
    """The GCN rule on a partitioned graph."""

    _is_directed = False


polynomial_filter.register(PartitionedOperator, PartitionedFilter)


def _check_backend(backend: str) -> None:
    check_choice("backend", backend, ["numpy", "cupy", "auto"])
    if backend == "cupy":
        raise ValueError(
            'backend="cupy" cannot run on a partitioned graph, whose parts run on the CPU. Use '
            'backend="numpy".'
        )


def _map_parts(
    function: Callable[[Any], Any],
    signal: Any,
    part_rows: tuple[int, ...],
    *,
    name: str = "x",
    members_in: int | None = None,
    members_out: int | None = None,
    makes_complex: bool = False,
    overflow_hint: str = "",
) -> Any:
    """As `map_signal`, for a function of lazy blocks. Values are checked when they are computed."""
    n, array = sum(part_rows), signal.data if is_data_array(signal) else signal
    if not is_lazy(array):
        raise TypeError(
            f"On a partitioned graph, {name} must be a Dask array, got {type(array).__name__}. "
            f"Make one with dask.array.from_zarr or from_array. {WHAT_RUNS}"
        )
    # With no labels to match, `match_nodes` would compute a DataArray.
    by_position = goes_by_position(signal, range(n))
    given = Matched(array) if by_position else match_nodes(signal, range(n), name)
    values = masked_as_nan(given.values if members_in is None else split_members(given))
    check_rows(values.shape, n, name)
    inner = column_shape(values.shape, members_in, name)
    dtype = working_dtype(values.dtype, name)
    last_in = () if members_in is None else (members_in,)
    last_out = () if members_out is None else (members_out,)
    chunks = (*values.chunks[: 1 + len(inner)], *((count,) for count in last_out))

    if width := math.prod(inner):
        # Chunks of columns stay apart, so that a task holds only one of them.
        wanted = {0: part_rows} | dict.fromkeys(range(2, values.ndim), -1)
        if inner:
            wanted[1] = tuple(filter(None, values.chunks[1]))
        by_part = values.rechunk(wanted, method="tasks")
        meta = np.empty((0,) * values.ndim, dtype)
        block = by_part.map_blocks(_checked, f"a chunk of {name}", dtype, meta=meta)
        result = function(block.reshape(n, width, *last_in))
        result = result.map_blocks(_finite, name, overflow_hint, meta=result._meta)
        result = result.reshape(n, *inner, *last_out).rechunk(chunks, method="tasks")
    else:
        dtype = np.promote_types(dtype, np.complex64 if makes_complex else dtype)
        result = da.empty((n, *inner, *last_out), dtype=dtype, chunks=chunks)
    return relabel(result, given, None, members_in, members_out)


def _checked(chunk: Any, name: str, declared: np.dtype, block_info: Any = None) -> Any:
    nodes = range(*block_info[0]["array-location"][0])
    values = checked_signal(chunk, get_backend("numpy"), nodes, name)
    # Dask does not check that a chunk has its array's dtype, and all parts must agree.
    return values.astype(declared, casting="same_kind", copy=False)


def _finite(chunk: Any, name: str, hint: str) -> Any:
    check_fits(chunk, get_backend("numpy"), name, hint)
    return chunk
