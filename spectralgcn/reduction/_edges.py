"""Edge lists, and the small graph operations on them that the reductions share."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, Integers, Mask, batches
from spectralgcn._core.graph import Graph, graph_on_rows
from spectralgcn._core.graph.adjacency import canonical
from spectralgcn._numerics.edge_form import EdgeForm, EdgeList


def edges_of(adjacency: csr_array) -> EdgeList:
    """Each edge but the self-loops once, in the order of `gradient`."""
    return EdgeForm(adjacency, np.ones(adjacency.shape[0])).edges


def select(edges: EdgeList, chosen: Any) -> EdgeList:
    return EdgeList(edges.starts[chosen], edges.ends[chosen], edges.weights[chosen])


def joined(parts: list[EdgeList]) -> EdgeList:
    return EdgeList(*map(np.concatenate, zip(*parts, strict=True)))


def one_way(edges: EdgeList, n: int) -> csr_array:
    """The matrix with each edge in one direction. Repeated edges are added up."""
    return csr_array((edges.weights, (edges.starts, edges.ends)), shape=(n, n))


def links_of(edges: EdgeList, n: int) -> csr_array:
    """The symmetric matrix of the edges, in the form that a `Graph` holds."""
    arcs = one_way(edges, n)
    return canonical(arcs + arcs.T)


def with_edges(graph: Graph, rows: Integers, edges: EdgeList) -> Graph:
    """A graph with new edges on some of a graph's nodes."""
    return graph_on_rows(graph, rows, links_of(edges, len(rows)))


def node_sums(edges: EdgeList, values: Floats, n: int) -> Floats:
    """For each node, the sum of the values on its edges."""
    at_starts, at_ends = np.bincount(edges.starts, values, n), np.bincount(edges.ends, values, n)
    return np.add(at_starts, at_ends, dtype=float)


def squared_drops(signals: Floats, starts: Integers, ends: Integers) -> Floats:
    """For each pair of nodes, the sum over the columns of the squared difference of its values."""
    sums = np.empty(len(starts))
    for block in batches(len(starts), 1):
        drops = signals[starts[block]] - signals[ends[block]]
        sums[block] = np.einsum("ij,ij->i", drops, drops)
    return sums


def contracted(edges: EdgeList, groups: Integers, n_groups: int) -> EdgeList:
    """The edges between groups of nodes, each weighing as much as all that it stands for."""
    starts, ends = groups[edges.starts], groups[edges.ends]
    ordered = EdgeList(np.minimum(starts, ends), np.maximum(starts, ends), edges.weights)
    return edges_of(one_way(select(ordered, starts != ends), n_groups))


def component_numbers(edges: EdgeList, n: int) -> Integers:
    """The connected component of each node, numbered in the order of their first nodes."""
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    pattern = csr_array((np.ones(len(edges.starts)), (edges.starts, edges.ends)), shape=(n, n))
    return connected_components(pattern, directed=False)[1]


def spanning_forest(edges: EdgeList, n: int, rng: np.random.Generator) -> Mask:
    """Marks the edges of a heaviest spanning forest. Chance decides between near ties."""
    from scipy.sparse.csgraph import minimum_spanning_tree  # Slow to import.

    # With its rank as its length, an edge of the forest can be recognized by that.
    order = np.argsort(-edges.weights * (1 + 1e-3 * rng.random(len(edges.weights))), kind="stable")
    ranked = select(edges, order)._replace(weights=np.arange(1.0, len(order) + 1))
    is_in_forest = np.zeros(len(order), bool)
    is_in_forest[order[minimum_spanning_tree(one_way(ranked, n)).data.astype(np.intp) - 1]] = True
    return is_in_forest


def larger_colour(forest: EdgeList, n: int) -> Mask:
    """Colour a forest so that neighbours differ, and mark the commoner colour of each tree.

    A tie leaves the tree's first node unmarked. An isolated node is marked.
    """
    # Take two copies of each node, and let each edge cross between the copies. A tree then falls
    # into two components, and a node's first copy lies in the one or the other by its colour.
    crossing = [forest._replace(ends=forest.ends + n), forest._replace(starts=forest.starts + n)]
    numbers = component_numbers(joined(crossing), 2 * n)
    own, other = numbers[:n], numbers[n:]
    sizes = np.bincount(own, minlength=2 * n)
    return (sizes[own] > sizes[other]) | ((sizes[own] == sizes[other]) & (own > other))


def mean_matrix(groups: Integers, masses: Floats) -> csr_array:
    """The matrix that takes a signal to its weighted mean over each group."""
    shares = masses / np.bincount(groups, masses)[groups]
    return csr_array((shares, (groups, np.arange(len(groups)))))
