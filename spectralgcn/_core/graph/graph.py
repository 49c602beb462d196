"""The immutable, undirected, weighted graph."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, Rows, read_only
from spectralgcn._core.graph import exports, parts
from spectralgcn._core.graph.adjacency import (
    as_square_matrix,
    checked_degrees,
    clean_adjacency,
    reordered,
)
from spectralgcn._core.graph.base import BaseGraph, without_loops
from spectralgcn._core.graph.edges import Edges
from spectralgcn._core.graph.foreign import edge_index_edges, networkx_edges
from spectralgcn._core.graph.listed import listed_edges
from spectralgcn._core.graph.merge import edge_matrix
from spectralgcn._core.graph.nodes import matched_nodes, renamed_nodes
from spectralgcn._core.graph.sources import read_biadjacency, read_source

GraphLike: TypeAlias = Any
"""A `Graph`, or anything that `Graph` accepts."""


class Graph(BaseGraph):
    """An undirected graph whose weights are finite and not negative. It is immutable.

    Every function that asks for a graph also takes whatever this constructor takes.

    Parameters
    ----------
    adjacency
        The n × n matrix of weights, which is copied. It may be a SciPy or CuPy sparse matrix, a
        dense array, a torch tensor, nested lists, or a DataFrame or DataArray that is labelled on
        both sides. It may also be a graph of NetworkX, PyGSP or PyG, or an AnnData, whose labels
        and coordinates are kept. A weight of 0 or a masked entry means that there is no edge.
    nodes
        A distinct, hashable label for each row. The default is the adjacency's own labels, or
        ``range(n)``. This renames the rows by position. To reorder the nodes, use `subgraph`.
    coords
        Positions for drawing, of shape (n, d). A DataFrame, DataArray or dict is matched by label.
    symmetrize
        How to make a directed matrix undirected: ``"mean"`` is (A + Aᵀ)/2, ``"max"`` is
        max(A, Aᵀ) and ``"sum"`` is A + Aᵀ. Without it, asymmetry beyond rounding is an error.

    Examples
    --------
    >>> graph = sg.Graph([[0, 2, 0], [2, 0, 1], [0, 1, 0]], nodes=["a", "b", "c"])
    >>> graph
    Graph(3 nodes, 2 edges)
    >>> graph.degrees
    array([2., 3., 1.])
    """

    __slots__ = ("_degrees",)

    def __init__(
        self,
        adjacency: GraphLike,
        *,
        nodes: Iterable[Hashable] | None = None,
        coords: ArrayLike | None = None,
        symmetrize: str | None = None,
    ) -> None:
        given = read_source(adjacency, signed=False)
        matrix = as_square_matrix(given.matrix)
        labels = renamed_nodes(given.nodes, nodes, matrix.shape[0])
        positions = given.coords if coords is None else coords
        self._store(clean_adjacency(matrix, labels, symmetrize), labels, positions)

    def _store(
        self,
        adjacency: csr_array,
        nodes: Sequence[Hashable],
        coords: ArrayLike | None,
        degrees: Floats | None = None,
    ) -> None:
        super()._store(adjacency, nodes, coords)
        sums = adjacency @ np.ones(len(nodes)) if degrees is None else degrees
        self._degrees: Floats = checked_degrees(sums, nodes)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Iterable[Hashable]] | ArrayLike,
        weights: ArrayLike | None = None,
        *,
        nodes: Iterable[Hashable] | None = None,
        coords: ArrayLike | None = None,
        symmetrize: str | None = None,
        duplicates: str | None = None,
    ) -> "Graph":
        """Make a graph from pairs of labels.

        A pair that is repeated, in either direction, with the same weight counts once.

        Parameters
        ----------
        edges
            Pairs of hashable labels, or an array of shape (m, 2). A dict or Series from pairs to
            numbers gives the weights as well.
        weights
            One weight for each edge. The default is 1. A dict or Series is matched by its labels,
            if these are the pairs or the index of a table of `edges`.
        nodes
            All labels, isolated nodes too, in the order wanted. The default is the labels that
            appear: ascending if they are all integers, otherwise in order of appearance.
        coords
            Positions for drawing, in the order of the nodes.
        symmetrize
            Read the pairs as directed arcs, and make their matrix undirected as `Graph` does.
            Note that ``"mean"`` halves the weight of an arc that has no reverse.
        duplicates
            Merge the repeats of a pair (of an arc, with `symmetrize`) by their ``"sum"``,
            ``"mean"``, ``"max"`` or ``"min"``.

        Returns
        -------
        Graph

        Examples
        --------
        >>> sg.Graph.from_edges([("Oslo", "Bergen"), ("Oslo", "Bodø")], [2.0, 0.5]).nodes
        ('Oslo', 'Bergen', 'Bodø')
        """
        listed = listed_edges(edges, weights, nodes, are_arcs=symmetrize is not None)
        return graph_from_numbered(listed._replace(coords=coords), symmetrize, duplicates)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: str | bool | None = None,
        symmetrize: str | None = None,
        duplicates: str | None = None,
    ) -> "Graph":
        """Convert a NetworkX graph, as ``Graph(graph)`` does, with a choice of the weights.

        The nodes keep their labels and order. Their attribute ``pos``, or ``x`` and ``y``, gives
        the coordinates.

        Parameters
        ----------
        graph
            A graph of any of NetworkX's four classes.
        weight
            The edge attribute that holds the weights, or False for none. The default is
            ``"weight"``. An edge that lacks it weighs 1.
        symmetrize, duplicates
            As in `from_edges`. Pass `symmetrize` if an arc may lack its reverse, and `duplicates`
            if there are parallel edges.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import networkx as nx
        >>> sg.Graph.from_networkx(nx.karate_club_graph(), weight=False).degrees[:3]
        array([16.,  9., 10.])
        """
        return graph_from_numbered(networkx_edges(graph, weight), symmetrize, duplicates)

    @classmethod
    def from_edge_index(
        cls,
        edge_index: Any,
        edge_weight: Any = None,
        *,
        n_nodes: int | None = None,
        symmetrize: str | None = None,
        duplicates: str | None = None,
    ) -> "Graph":
        """Make a graph from PyG's ``edge_index``, which lists each undirected edge both ways.

        Parameters
        ----------
        edge_index
            The sources in the first row and the targets in the second, of shape (2, m).
        edge_weight
            One weight for each arc, of shape (m,). The default is 1.
        n_nodes
            The default is the largest index plus one, which misses isolated nodes at the end.
        symmetrize, duplicates
            As in `from_edges`. Pass `symmetrize` if an arc may lack its reverse, and `duplicates`
            if an arc may be repeated.

        Returns
        -------
        Graph
            Its nodes are 0 to n − 1.

        Examples
        --------
        >>> sg.Graph.from_edge_index([[0, 1], [1, 0]], n_nodes=3)
        Graph(3 nodes, 1 edge)
        """
        edges = edge_index_edges(edge_index, edge_weight, n_nodes)
        return graph_from_numbered(edges, symmetrize, duplicates)

    @classmethod
    def from_biadjacency(
        cls,
        biadjacency: Any,
        *,
        nodes: Iterable[Hashable] | None = None,
        coords: ArrayLike | None = None,
    ) -> "Graph":
        """Make a bipartite graph, such as that of people and the films that they rated.

        Parameters
        ----------
        biadjacency
            The n × m weights between the two sides, in any container that `Graph` accepts. The
            nodes are its rows and then its columns, with their labels or else numbered from 0 to
            n + m − 1. A label on both sides is an error.
        nodes, coords
            As in `DiGraph`, for all n + m nodes.

        Returns
        -------
        Graph

        Examples
        --------
        >>> sg.Graph.from_biadjacency([[1, 0, 2], [0, 3, 0]]).degrees
        array([3., 3., 1., 3., 2.])
        """
        given = read_biadjacency(biadjacency)
        labels, order = matched_nodes(given.nodes, nodes, given.matrix.shape[0])
        return cls(reordered(given.matrix, order), nodes=labels, coords=coords)

    def subgraph(self, nodes: Iterable[Hashable]) -> "Graph":
        """The graph of some nodes and the edges among them, with their labels and coordinates.

        Parameters
        ----------
        nodes
            Labels, in the order wanted. A set of labels or a boolean mask keeps the graph's order.

        Returns
        -------
        Graph

        Examples
        --------
        >>> part = sg.graphs.path(5).subgraph([4, 3, 0])
        >>> part.nodes, part.degrees
        ((4, 3, 0), array([1., 1., 0.]))
        """
        rows = parts.chosen_rows(self._nodes, nodes)
        return self._part(reordered(self._adjacency, rows), rows)

    def components(self) -> list["Graph"]:
        """The connected components, with their labels and coordinates.

        Returns
        -------
        list of Graph
            The largest comes first. The nodes of each keep their order.

        Examples
        --------
        >>> graph = sg.Graph.from_edges([("a", "b"), ("x", "y"), ("y", "z")])
        >>> [component.nodes for component in graph.components()]
        [('x', 'y', 'z'), ('a', 'b')]
        """
        return [self._part(matrix, rows) for matrix, rows in parts.components(self._adjacency)]

    def without_self_loops(self) -> "Graph":
        """Remove every edge from a node to itself.

        Returns
        -------
        Graph
            A new graph with the same labels and coordinates.

        Examples
        --------
        >>> sg.Graph([[5, 1], [1, 0]]).without_self_loops().degrees
        array([1., 1.])
        """
        return adopted_graph(without_loops(self), self._coords, self._nodes)

    def _part(self, adjacency: csr_array, rows: Rows) -> "Graph":
        coords = None if self._coords is None else self._coords[rows]
        is_whole = np.array_equal(rows, np.arange(len(rows))) and len(rows) == self.n_nodes
        labels = self._nodes if is_whole else tuple(self._nodes[row] for row in rows.tolist())
        return adopted_graph(adjacency, coords, labels)

    def to_networkx(self) -> Any:
        """Convert the graph for NetworkX.

        Returns
        -------
        networkx.Graph
            It has these labels, the edge attribute ``weight``, and any coordinates as ``pos``.

        Examples
        --------
        >>> sg.Graph.from_edges([("a", "b")], [2.0]).to_networkx()["a"]["b"]
        {'weight': 2.0}
        """
        return exports.to_networkx(self)

    def to_pygsp(self) -> Any:
        """Convert the graph for PyGSP.

        Returns
        -------
        pygsp.graphs.Graph
            It has these weights and coordinates. PyGSP does not store labels.

        Examples
        --------
        >>> sg.graphs.ring(5).to_pygsp().W.shape
        (5, 5)
        """
        return exports.to_pygsp(self)

    def to_edge_index(self) -> tuple[NDArray[np.int64], Floats]:
        """Convert the graph for PyG, listing each edge in both directions.

        Returns
        -------
        edge_index : numpy.ndarray
            The row numbers of the sources and the targets, of shape (2, m).
        edge_weight : numpy.ndarray
            The weights, of shape (m,).

        Examples
        --------
        >>> sg.Graph([[0, 2], [2, 0]]).to_edge_index()
        (array([[0, 1], [1, 0]]), array([2., 2.]))
        """
        return exports.to_edge_index(self)

    @property
    def degrees(self) -> Floats:
        """The sum of the weights at each node, of shape (n,). A self-loop counts once."""
        return read_only(self._degrees)

    @property
    def n_edges(self) -> int:
        """The number of undirected edges. A self-loop counts as one edge."""
        return (self._adjacency.nnz + int(np.count_nonzero(self._loops))) // 2

    def __repr__(self) -> str:
        n, m = self.n_nodes, self.n_edges
        return f"Graph({n:,} node{'s' * (n != 1)}, {m:,} edge{'s' * (m != 1)})"


def adopted_graph(
    adjacency: csr_array,
    coords: ArrayLike | None = None,
    nodes: Sequence[Hashable] | None = None,
    degrees: Floats | None = None,
) -> Graph:
    """A graph that owns, unchecked, a matrix in the form that `clean_adjacency` gives."""
    graph = Graph.__new__(Graph)
    graph._store(adjacency, range(adjacency.shape[0]) if nodes is None else nodes, coords, degrees)
    return graph


def graph_from_numbered(edges: Edges, symmetrize: str | None, duplicates: str | None) -> Graph:
    directed = symmetrize is not None if edges.directed is None else edges.directed
    matrix = edge_matrix(edges, directed=directed, duplicates=duplicates)
    if directed or symmetrize is not None:
        return Graph(matrix, nodes=edges.nodes, coords=edges.coords, symmetrize=symmetrize)
    # Without weights, a degree is the length of a row, which saves a pass over the matrix.
    counted = edges.weights is None and duplicates is None
    degrees = np.diff(matrix.indptr).astype(np.float64) if counted else None
    return adopted_graph(matrix, edges.coords, edges.nodes, degrees)


def as_graph(graph: GraphLike) -> Graph:
    return graph if isinstance(graph, Graph) else Graph(graph)
