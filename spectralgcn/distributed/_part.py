"""One part of a graph: a range of the rows of its adjacency."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._core.graph import Graph, graph_from_numbered, loop_weights, without_loops
from spectralgcn._core.graph.edges import Edges
from spectralgcn._stored import Stored, stored_tuple
from spectralgcn.distributed._edges import EdgeBatch
from spectralgcn.distributed._tasks import Outlets, Spillable


@dataclass(frozen=True, eq=False)
class Part(Spillable, Stored):
    """It stores nothing for a node that no edge names, and no weights if all of them are 1.

    The columns are the part's own nodes and then its halo, each in ascending order. A row keeps
    its entries in the order of their ids, so its sum rounds alike wherever the graph is cut.
    """

    n_rows: int
    n_halo: int
    named: NDArray[np.int32]
    """The rows that `lengths`, `loops`, `degrees` and `sums` describe."""
    lengths: NDArray[np.int32]
    loops: Floats
    degrees: Floats
    sums: Floats
    """The degrees without the self-loops. Subtracting a heavy loop would lose digits."""
    columns: NDArray[np.int32]
    weights: Floats | None
    outlets: Outlets

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values of the named rows, with zeros for the others."""
        spread = np.zeros(self.n_rows, values.dtype)
        spread[self.named] = values
        return spread

    def indptr(self) -> NDArray[np.int32]:
        starts = np.zeros(self.n_rows + 1, np.int32)
        np.cumsum(self.by_row(self.lengths), out=starts[1:])
        return starts

    def links(self) -> csr_array:
        """These rows of the adjacency, without the self-loops."""
        weights = np.ones(len(self.columns)) if self.weights is None else self.weights
        return csr_array(
            (weights, self.columns, self.indptr()), (self.n_rows, self.n_rows + self.n_halo)
        )


@stored_tuple
class Summary(NamedTuple):
    """What the client knows about a part."""

    n_links: int
    """The entries off the diagonal."""
    n_loops: int
    n_halo: int
    longest_row: int
    largest_sum: float
    neighbours: tuple[int, ...]


def build_part(
    cuts: Integers,
    symmetrize: str | None,
    duplicates: str | None,
    number: int,
    batches: Sequence[EdgeBatch],
) -> Part:
    """The edges that touch a part make a `Graph`, in which the part's own rows are complete.

    So repeats, arcs, self-loops and bad weights are treated by the same code as in memory.
    """
    start, stop = int(cuts[number]), int(cuts[number + 1])
    graph, ids = _touching_graph(batches, start, symmetrize, duplicates)
    own = slice(*np.searchsorted(ids, [start, stop]))
    links = without_loops(graph)
    entries = slice(links.indptr[own.start], links.indptr[own.stop])
    named = (ids[own] - start).astype(np.int32)

    # Since the matrix is symmetric, the rows outside the part say what it needs and what it gives.
    is_halo = np.diff(links.indptr) > 0
    is_halo[own] = False
    n_halo = int(is_halo.sum())
    column_of = np.zeros(len(ids), np.int32)
    column_of[own], column_of[is_halo] = named, stop - start + np.arange(n_halo)
    borders = links.indptr[np.searchsorted(ids, cuts)]
    wanted = {
        other: np.sort(pd.unique(column_of[links.indices[borders[other] : borders[other + 1]]]))
        for other in np.flatnonzero(np.diff(borders)).tolist()
        if other != number
    }

    weights = links.data[entries]
    return Part(
        n_rows=stop - start,
        n_halo=n_halo,
        named=named,
        lengths=np.diff(links.indptr[own.start : own.stop + 1]),
        loops=loop_weights(graph)[own].copy(),
        degrees=graph.degrees[own].copy(),
        sums=(links @ np.ones(len(ids)))[own].copy(),
        columns=column_of[links.indices[entries]],
        weights=None if (weights == 1).all() else weights.copy(),
        outlets=_outlets(wanted),
    )


def _touching_graph(
    batches: Sequence[EdgeBatch], start: int, symmetrize: str | None, duplicates: str | None
) -> tuple[Graph, Integers]:
    """The graph of these edges, and the ascending ids of its nodes."""
    # The part's first node is added, since a graph must have one.
    listed = np.concatenate([*(batch.ends.ravel() for batch in batches), [start]], dtype=np.int64)
    positions, ids = pd.factorize(listed, sort=True)
    del listed
    weights = [batch.weights for batch in batches if batch.weights is not None]
    labels: Any = memoryview(ids)  # Its items are plain integers, as an error should show them.
    edges = Edges(
        positions[:-1].reshape(-1, 2), np.concatenate(weights) if weights else None, labels
    )
    return graph_from_numbered(edges, symmetrize, duplicates), ids


def _outlets(wanted: dict[int, NDArray[np.int32]]) -> Outlets:
    ends = np.cumsum([len(rows) for rows in wanted.values()]).tolist()
    spans = {
        other: slice(end - len(wanted[other]), end) for other, end in zip(wanted, ends, strict=True)
    }
    return Outlets(np.concatenate([np.empty(0, np.int32), *wanted.values()]), spans)


def summarize(part: Part) -> Summary:
    return Summary(
        n_links=len(part.columns),
        n_loops=int(np.count_nonzero(part.loops)),
        n_halo=part.n_halo,
        longest_row=int(part.lengths.max(initial=0)),
        largest_sum=float(part.sums.max(initial=0)),
        neighbours=tuple(part.outlets.spans),
    )
