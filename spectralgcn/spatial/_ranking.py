"""Rankings of the nodes: a score for each, the highest first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Rows
from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn._core.graph import Graph, GraphLike, as_graph
from spectralgcn._signals import as_signal
from spectralgcn._signals.containers import is_mapping, on_host
from spectralgcn._signals.matching import match_nodes


def weisfeiler_lehman(graph: GraphLike, rounds: int = 8) -> NDArray[np.int64]:
    """Colour the nodes by the refinement of Weisfeiler and Lehman (1968).

    The first colours order the nodes by their number of neighbours. Each round then splits the
    nodes of one colour by their neighbours' colours, which are compared from the highest down.
    The result depends neither on the order of the nodes nor on the weights.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts.
    rounds
        The largest number of rounds. Each looks one hop further, and the refinement stops early
        once no colour splits.

    Returns
    -------
    array
        The colour 0, 1, … of each node, of shape (n,). It can serve as a `ranking`.

    Examples
    --------
    >>> sg.spatial.weisfeiler_lehman(sg.graphs.path(7))
    array([0, 1, 2, 3, 2, 1, 0])
    """
    rounds = check_integer("rounds", rounds)
    adjacency = as_graph(graph).adjacency
    counts, colours = np.unique(np.diff(adjacency.indptr), return_inverse=True)
    groups = np.split(np.argsort(colours), np.cumsum(np.bincount(colours))[:-1])
    # Nodes with equally many neighbours form a table, whose rows hold a node's neighbours and then
    # the node itself. No colour ever spans two tables, so each is refined on its own.
    tables = []
    for nodes, count in zip(groups, counts, strict=True):
        neighbours = adjacency.indices[adjacency.indptr[nodes, None] + np.arange(count)]
        tables.append(np.column_stack([neighbours, nodes]))
    for _ in range(rounds):
        refined = np.empty_like(colours)
        n_colours = 0
        for table in tables:
            signatures = colours[table]
            signatures[:, :-1].sort(axis=1)
            ranks = _dense_ranks(signatures)
            refined[table[:, -1]] = n_colours + ranks
            n_colours += ranks.max() + 1
        if n_colours == colours.max() + 1:
            break
        colours = refined
    return colours


def _dense_ranks(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many distinct rows are smaller than each, the last column counting most."""
    # As big-endian bytes a row compares in one step, however many neighbours a hub has.
    packed = np.ascontiguousarray(rows[:, ::-1], dtype=">u4").view(f"V{4 * rows.shape[1]}")
    return np.unique(packed.ravel(), return_inverse=True)[1]


def ranked_nodes(graph: Graph, ranking: Any) -> Rows:
    """The positions of the nodes from the highest score down, tied ones in their own order."""
    if isinstance(ranking, str):
        check_choice("ranking", ranking, ["degree", "weisfeiler_lehman"])
        ranking = graph.degrees if ranking == "degree" else weisfeiler_lehman(graph)
    elif callable(ranking):
        ranking = ranking(graph)
    given = match_nodes(ranking, graph.nodes, "ranking", extra=is_mapping(ranking), entry="score")
    scores = on_host(as_signal(given.values, None, graph.nodes, name="ranking"))
    if scores.ndim != 1 or scores.dtype.kind == "c":
        raise ValueError(
            f"ranking must hold one real score a node, got {scores.dtype} of shape {scores.shape}."
        )
    return np.argsort(-scores, kind="stable")
