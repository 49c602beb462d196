"""The immutable, directed graph with weights of either sign."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_choice
from spectralgcn._core.graph.adjacency import (
    SYMMETRIZERS,
    as_square_matrix,
    canonical,
    check_weights,
    checked_degrees,
    reordered,
)
from spectralgcn._core.graph.base import BaseGraph
from spectralgcn._core.graph.edges import Edges
from spectralgcn._core.graph.foreign import edge_index_edges, networkx_edges
from spectralgcn._core.graph.graph import Graph, GraphLike
from spectralgcn._core.graph.listed import listed_edges
from spectralgcn._core.graph.merge import edge_matrix
from spectralgcn._core.graph.nodes import matched_nodes
from spectralgcn._core.graph.sources import read_source


class DiGraph(BaseGraph):
    """A directed graph with finite weights of either sign. Entry (i, j) is the arc from i to j.

    `magnetic_laplacian`, `signed_laplacian` and `gcn_filter` take one.

    Parameters
    ----------
    adjacency
        Anything that `Graph` accepts, but it need not be symmetric or free of negative weights.
        An undirected edge becomes two arcs.
    nodes
        A distinct, hashable label for each row. If `adjacency` has labels, listing these puts the
        nodes in that order, and a dict or Series from them gives each a new name.
    coords
        Positions for drawing, as in `Graph`.

    Examples
    --------
    >>> graph = sg.DiGraph([[0, 2], [0, 0]], nodes=["spring", "sea"])
    >>> graph
    DiGraph(2 nodes, 1 arc)
    >>> graph.symmetrized("mean").degrees
    array([1., 1.])
    """

    __slots__ = ()

    def __init__(
        self,
        adjacency: GraphLike,
        *,
        nodes: Iterable[Hashable] | None = None,
        coords: ArrayLike | None = None,
    ) -> None:
        given = read_source(adjacency, signed=True)
        matrix = as_square_matrix(given.matrix)
        labels, order = matched_nodes(given.nodes, nodes, matrix.shape[0])
        weights = reordered(canonical(matrix), order)
        check_weights(weights, labels, signed=True)
        if coords is None and given.coords is not None:
            coords = given.coords if order is None else given.coords[order]
        self._store(weights, labels, coords)

    @classmethod
    def _from_numbered(cls, edges: Edges, duplicates: str | None) -> Self:
        """The pairs are arcs, unless they are known to be undirected edges."""
        directed = edges.directed is not False
        matrix = edge_matrix(edges, directed=directed, duplicates=duplicates, signed=True)
        return cls(matrix, nodes=edges.nodes, coords=edges.coords)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Iterable[Hashable]] | ArrayLike,
        weights: ArrayLike | None = None,
        *,
        nodes: Iterable[Hashable] | None = None,
        coords: ArrayLike | None = None,
        duplicates: str | None = None,
    ) -> Self:
        """Make a directed graph from pairs (source, target) of labels.

        An arc that is repeated with the same weight counts once.

        Parameters
        ----------
        edges
            Pairs of hashable labels, or an array of shape (m, 2). A dict or Series from pairs to
            numbers gives the weights as well.
        weights
            One weight of either sign for each arc. The default is 1.
        nodes, coords
            As in `Graph.from_edges`.
        duplicates
            Merge the repeats of an arc by their ``"sum"``, ``"mean"``, ``"max"`` or ``"min"``.

        Returns
        -------
        DiGraph

        Examples
        --------
        >>> sg.DiGraph.from_edges([("a", "b"), ("b", "a")], [1.0, -2.0]).adjacency.toarray()
        array([[ 0.,  1.],
               [-2.,  0.]])
        """
        listed = listed_edges(edges, weights, nodes, are_arcs=True)
        return cls._from_numbered(listed._replace(coords=coords), duplicates)

    @classmethod
    def from_networkx(
        cls, graph: Any, *, weight: str | bool | None = None, duplicates: str | None = None
    ) -> Self:
        """Convert a NetworkX graph, keeping its labels and their order.

        Parameters
        ----------
        graph
            A graph of any of NetworkX's four classes. An undirected edge becomes two arcs.
        weight
            The edge attribute that holds the weights, or False to ignore them. The default is
            ``"weight"``. An edge that lacks the attribute weighs 1.
        duplicates
            How to merge parallel arcs, as in `from_edges`.

        Returns
        -------
        DiGraph

        Examples
        --------
        >>> import networkx as nx
        >>> sg.DiGraph.from_networkx(nx.cycle_graph(5, nx.DiGraph))
        DiGraph(5 nodes, 5 arcs)
        """
        return cls._from_numbered(networkx_edges(graph, weight), duplicates)

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Any,
        edge_weight: Any = None,
        *,
        n_nodes: int | None = None,
        duplicates: str | None = None,
    ) -> Self:
        """Make a directed graph from PyG's ``edge_index``.

        Parameters
        ----------
        edge_index
            The sources in the first row and the targets in the second, of shape (2, m).
        edge_weight
            One weight of either sign for each arc, of shape (m,). The default is 1.
        n_nodes
            The default is the largest index plus one, which misses isolated nodes at the end.
        duplicates
            How to merge repeated arcs, as in `from_edges`.

        Returns
        -------
        DiGraph
            Its nodes are 0 to n − 1.

        Examples
        --------
        >>> sg.DiGraph.from_edge_index([[0, 1], [1, 2]])
        DiGraph(3 nodes, 2 arcs)
        """
        return cls._from_numbered(edge_index_edges(edge_index, edge_weight, n_nodes), duplicates)

    @property
    def n_edges(self) -> int:
        """The number of arcs, self-loops included."""
        return int(self._adjacency.nnz)

    def symmetrized(self, how: str) -> Graph:
        """The undirected graph with the same labels and coordinates. No weight may be negative.

        Parameters
        ----------
        how
            ``"mean"`` is (A + Aᵀ)/2, ``"max"`` is max(A, Aᵀ) and ``"sum"`` is A + Aᵀ.

        Returns
        -------
        Graph

        Examples
        --------
        >>> sg.DiGraph([[0, 2], [1, 0]]).symmetrized("sum").degrees
        array([3., 3.])
        """
        check_choice("how", how, SYMMETRIZERS)
        return Graph(self, symmetrize=how)

    def __repr__(self) -> str:
        n, m = self.n_nodes, self.n_edges
        return f"DiGraph({n:,} node{'s' * (n != 1)}, {m:,} arc{'s' * (m != 1)})"


def is_directed(graph: DiGraph) -> bool:
    return (graph.adjacency != graph.adjacency.T).nnz > 0


def out_degrees(graph: DiGraph) -> Floats:
    """The weight that leaves each node. A negative weight is an error here."""
    check_weights(graph.adjacency, graph.nodes, signed=False)
    return checked_degrees(graph.adjacency @ np.ones(graph.n_nodes), graph.nodes)


def as_digraph(graph: GraphLike) -> DiGraph:
    return graph if isinstance(graph, DiGraph) else DiGraph(graph)
