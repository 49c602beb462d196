"""The rows of a graph's subgraphs and connected components."""

from collections.abc import Hashable, Iterator, Sequence, Set
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Rows
from spectralgcn._core.graph.adjacency import reordered
from spectralgcn._signals.selection import is_mask, node_mask, node_positions


def chosen_rows(nodes: Sequence[Hashable], chosen: Any, name: str = "nodes") -> Rows:
    """The rows of listed nodes in that order, or those of a set or a mask in their own."""
    if isinstance(chosen, Set) or is_mask(chosen):
        mask = node_mask(chosen, nodes, name, None)
        if mask.ndim != 1:
            raise ValueError(f"{name} must mark each node once, got a mask of shape {mask.shape}.")
        rows = np.flatnonzero(mask)
    else:
        rows = node_positions(nodes, chosen, name)
    if len(rows) == 0:
        raise ValueError(f"{name} is empty, but a graph needs at least one node.")
    counts = np.bincount(rows)
    if counts.max() > 1:
        raise ValueError(
            f"{name} holds {nodes[int(counts.argmax())]!r} more than once. List it once, or if it "
            "is meant as a mask, convert it with .astype(bool)."
        )
    return rows


def components(adjacency: csr_array) -> Iterator[tuple[csr_array, Rows]]:
    """The matrix and the rows of each component, the largest first and equal ones in order."""
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    _, numbers = connected_components(adjacency, directed=False)
    sizes = np.bincount(numbers)
    order = np.lexsort((numbers, -sizes[numbers]))
    # One reordering makes each component a block, however many there are.
    blocks, first = reordered(adjacency, order), 0
    for size in np.sort(sizes)[::-1].tolist():
        starts = blocks.indptr[first : first + size + 1]
        entries = slice(starts[0], starts[-1])
        arrays = blocks.data[entries].copy(), blocks.indices[entries] - first, starts - starts[0]
        yield csr_array(arrays, (size, size)), order[first : first + size]
        first += size
