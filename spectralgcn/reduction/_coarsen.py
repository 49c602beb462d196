"""A smaller graph whose nodes are connected groups of the original ones."""

import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Rows, read_only
from spectralgcn._base.checks import check_integer
from spectralgcn._core.graph import Graph, GraphLike, adopted_graph, as_graph
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn._stored import Immutable
from spectralgcn.reduction._edges import (
    component_numbers,
    contracted,
    edges_of,
    links_of,
    mean_matrix,
    rescaled,
)
from spectralgcn.reduction._merging import Level, merge_pass
from spectralgcn.reduction._modes import smooth_modes
from spectralgcn.reduction._transfer import transfer

_SHARE = 0.3
"""The share of the nodes that a pass may merge before the costs are worked out again."""


class Coarsening(Immutable):
    """A coarse graph, and the maps of signals to it and back, as `coarsen` returns them."""

    def __init__(self, graph: Graph, assignment: Rows, nodes: Sequence[Hashable]) -> None:
        self._graph = graph
        self._assignment = assignment
        self._fine_nodes = nodes

    @property
    def graph(self) -> Graph:
        """The coarse graph. An edge weighs as much as all the edges between its two groups."""
        return self._graph

    @property
    def assignment(self) -> Rows:
        """For each original node, in their order, the row of its group in `graph`."""
        return read_only(self._assignment)

    def restrict(self, x: Any) -> Any:
        """The mean of a signal over each group.

        Parameters
        ----------
        x
            A signal on the original graph, of shape (n,) or (n, ...).

        Returns
        -------
        array
            The signal on the coarse graph, in the container and precision of `x`.

        Examples
        --------
        >>> sg.reduction.coarsen(sg.graphs.path(4), 2).restrict([1.0, 3.0, 5.0, 9.0])
        array([2., 7.])
        """
        means = mean_matrix(self._assignment, np.ones(len(self._assignment)))
        return transfer(partial(csr_array.dot, means), x, self._fine_nodes, self._graph.nodes)

    def lift(self, x: Any) -> Any:
        """Copy the value of each group to all its members.

        Parameters
        ----------
        x
            A signal on the coarse graph, with a row for each of its nodes.

        Returns
        -------
        array
            The signal on the original graph, in the container and precision of `x`.

        Examples
        --------
        >>> sg.reduction.coarsen(sg.graphs.path(4), 2).lift([2.0, 7.0])
        array([2., 2., 7., 7.])
        """
        copy = partial(np.take, indices=self._assignment, axis=0)
        return transfer(copy, x, self._graph.nodes, self._fine_nodes)

    def __repr__(self) -> str:
        return f"Coarsening({len(self._assignment):,} → {self._graph.n_nodes:,} nodes)"


def coarsen(graph: GraphLike, n_nodes: int) -> Coarsening:
    """Merge neighbouring nodes into groups, so that smooth signals change as little as possible.

    Like the local variation method of Loukas (2019), it merges the nodes on which the lowest
    eigenvectors of the combinatorial Laplacian differ least. It only estimates these, so its
    time is about proportional to the number of edges. The same graph always gives the same groups.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts. Self-loops are dropped.
    n_nodes
        The number of groups. Each is connected, so there must be one for every connected component.

    Returns
    -------
    Coarsening
        Its graph has the Laplacian PᵀLP, where P is the matrix of `lift`. A group lies at the mean
        of its members' coordinates, and has the label of its first member. If the nodes are only
        numbered, the groups are numbered from 0 too.

    Examples
    --------
    >>> coarse = sg.reduction.coarsen(sg.graphs.path(4), 2)
    >>> coarse.graph, coarse.assignment
    (Graph(2 nodes, 1 edge), array([0, 0, 1, 1]))
    """
    graph = as_graph(graph)
    n, edges = graph.n_nodes, edges_of(graph.adjacency)
    n_nodes = check_integer("n_nodes", n_nodes, at_least=1, at_most=n)
    n_components = int(component_numbers(edges.starts, edges.ends, n).max()) + 1
    if n_nodes < n_components:
        raise ValueError(
            f"n_nodes={n_nodes:,} is fewer than the graph's {n_components:,} connected components, "
            f"which are never merged. Pass at least {n_components:,}, or coarsen only the largest "
            "of graph.components()."
        )
    groups = _groups(edges, n, n_nodes) if n_nodes < n else np.arange(n)

    # Number the groups in the order of their first members.
    firsts, assignment = np.unique(
        np.unique(groups, return_index=True)[1][groups], return_inverse=True
    )
    is_numbered = list(graph.nodes) == list(range(n))
    labels = None if is_numbered else tuple(graph.nodes[row] for row in firsts.tolist())
    coords = None if graph.coords is None else mean_matrix(assignment, np.ones(n)) @ graph.coords
    links = links_of(contracted(edges, assignment, n_nodes), n_nodes)
    return Coarsening(adopted_graph(links, coords, labels), assignment, graph.nodes)


def _groups(edges: EdgeList, n: int, n_groups: int) -> NDArray[Any]:
    rng = np.random.default_rng(0)
    level = Level(rescaled(edges, 1e100), np.ones(n), smooth_modes(edges, n, rng))
    assignment: NDArray[Any] = np.arange(n)
    while (count := len(level.sizes)) > n_groups:
        level, groups = merge_pass(level, min(count - n_groups, math.ceil(_SHARE * count)), rng)
        assignment = groups[assignment]
    return assignment
