"""What undirected and directed graphs have in common."""

from collections.abc import Hashable, Sequence
from typing import Any

from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, read_only, read_only_matrix, without_diagonal
from spectralgcn._core.graph.nodes import checked_coords
from spectralgcn._stored import Immutable


class BaseGraph(Immutable):
    """A matrix in the form that `canonical` gives, with labels and perhaps positions."""

    __slots__ = ("_adjacency", "_coords", "_loops", "_nodes")

    def _store(self, adjacency: csr_array, nodes: Sequence[Hashable], coords: Any) -> None:
        self._nodes: Sequence[Hashable] = nodes
        self._coords: Floats | None = checked_coords(coords, nodes)
        self._adjacency: csr_array = adjacency
        self._loops: Floats = adjacency.diagonal()

    @property
    def adjacency(self) -> csr_array:
        """The n × n sparse matrix of weights in float64. It is read-only, so edit a ``.copy()``."""
        return read_only_matrix(self._adjacency)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self._nodes)

    @property
    def nodes(self) -> Sequence[Hashable]:
        """The labels, in the order of the rows of the adjacency and of every signal."""
        return self._nodes

    @property
    def coords(self) -> Floats | None:
        """The positions of the nodes, of shape (n, d), or None."""
        return None if self._coords is None else read_only(self._coords)


def without_loops(graph: BaseGraph) -> csr_array:
    """The adjacency without its self-loops. It may be the graph's own, so do not change it."""
    return without_diagonal(graph._adjacency) if graph._loops.any() else graph._adjacency


def loop_weights(graph: BaseGraph) -> Floats:
    return read_only(graph._loops)
