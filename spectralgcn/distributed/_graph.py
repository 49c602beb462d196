"""The partitioned graph as users hold it."""

from typing import Any

from spectralgcn._core.filters.gcn import POWERS
from spectralgcn._core.graph import Graph
from spectralgcn._core.graph.partitioned import GraphInParts, cannot_run
from spectralgcn._stored import Immutable
from spectralgcn.distributed._filters import PartitionedGcnFilter, check_backend
from spectralgcn.distributed._laplacian import PartitionedLaplacian
from spectralgcn.distributed._layout import Layout, halo_degrees
from spectralgcn.distributed._operator import PartitionedOperator
from spectralgcn.distributed._rules import Rule


class PartitionedGraph(GraphInParts, Immutable):
    """An undirected graph whose rows are spread over Dask's workers. `partition` makes one.

    The workers free its parts once it, its Laplacians, its filters and their results are gone.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._halo_degrees = halo_degrees(layout)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self._layout.n

    @property
    def nodes(self) -> range:
        """The ids, which are the rows of every signal."""
        return range(self.n_nodes)

    @property
    def n_edges(self) -> int:
        """The number of undirected edges, a self-loop counting as one."""
        return self._layout.n_links // 2 + sum(part.n_loops for part in self._layout.summaries)

    @property
    def degrees(self) -> Any:
        """The sum of the weights at each node, as a lazy Dask array."""
        return self._layout.vector("degrees")

    @property
    def n_parts(self) -> int:
        """The number of parts."""
        return len(self._layout.chunks)

    @property
    def part_rows(self) -> tuple[int, ...]:
        """The number of nodes in each part. A signal with these row chunks is not rechunked."""
        return self._layout.chunks

    @property
    def part_entries(self) -> tuple[int, ...]:
        """The entries of each part: two for each edge in all, and the diagonal of each row."""
        layout = self._layout
        return tuple(
            n + part.n_links for n, part in zip(layout.chunks, layout.summaries, strict=True)
        )

    @property
    def exchanged_rows(self) -> int:
        """The rows of a signal that the parts send each other for each degree of a filter."""
        return sum(part.n_halo for part in self._layout.summaries)

    def _operator(self, rule: Rule) -> PartitionedOperator:
        return PartitionedOperator(self._layout, self._halo_degrees, rule)

    def laplacian(self, kind: str, backend: str) -> PartitionedLaplacian:
        check_backend(backend)
        return PartitionedLaplacian(self, kind)

    def gcn_filter(
        self, hops: int, self_loops: float, normalization: str, backend: str
    ) -> PartitionedGcnFilter:
        check_backend(backend)
        operator: Any = self._operator(Rule(*POWERS[normalization], self_loops=self_loops))
        return PartitionedGcnFilter(operator, self.nodes, hops, normalization)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(Graph, name):
            raise AttributeError(*cannot_run(f"Graph.{name}").args)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        counts = {"node": self.n_nodes, "edge": self.n_edges, "part": self.n_parts}
        listed = ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
        return f"PartitionedGraph({listed})"
