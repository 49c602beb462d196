"""The graphs, undirected and directed, and the ways to make one.

`sources`, `foreign` and `edges` turn what a caller has into a matrix, `nodes` labels its rows, and
`adjacency` checks it.
"""

from spectralgcn._core.graph.adjacency import MAX_SIZE
from spectralgcn._core.graph.digraph import DiGraph
from spectralgcn._core.graph.graph import (
    Graph,
    GraphLike,
    adopted_graph,
    as_graph,
    graph_from_numbered,
    graph_on_rows,
    loop_weights,
    without_loops,
)
