"""A part of a graph, which is a range of its rows, and all parts as the client sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats
from spectralgcn._stored import Stored, stored_tuple
from spectralgcn.distributed._tasks import (
    Offer,
    Outlets,
    Spillable,
    Tasks,
    as_array,
    exchange,
    new_names,
)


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
        shape = self.n_rows, self.n_rows + self.n_halo
        return csr_array((weights, self.columns, self.indptr()), shape)

    def sizes(self) -> "PartSizes":
        return PartSizes(
            n_links=len(self.columns),
            n_loops=int(np.count_nonzero(self.loops)),
            n_halo=self.n_halo,
            longest_row=int(self.lengths.max(initial=0)),
            largest_sum=float(self.sums.max(initial=0)),
            neighbours=tuple(self.outlets.spans),
        )


@stored_tuple
class PartSizes(NamedTuple):
    """What the client knows about a part."""

    n_links: int
    """The entries off the diagonal."""
    n_loops: int
    n_halo: int
    longest_row: int
    largest_sum: float
    neighbours: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Partitioning(Stored):
    """All parts of a graph, and the tasks that run beside them."""

    parts: Any
    """A persisted collection with a `Part` for each chunk."""
    chunks: tuple[int, ...]
    """The number of rows in each."""
    summaries: tuple[PartSizes, ...]
    homes: tuple[str, ...]
    """The worker that each was built on, if there is a cluster."""

    @property
    def n_links(self) -> int:
        return sum(part.n_links for part in self.summaries)

    @property
    def neighbours(self) -> list[tuple[int, ...]]:
        return [part.neighbours for part in self.summaries]

    def array(self, tasks: Tasks, name: str, inputs: Sequence[Any], chunks: Any, dtype: Any) -> Any:
        """As `as_array`, for tasks that may read the parts."""
        return as_array(tasks, name, [self.parts, *inputs], chunks, dtype, self.homes)

    def vector(self, field: str) -> Any:
        """A field of `Part` that has a number for each row, as a lazy vector."""
        return self._map(field, partial(_rows, field))

    def adjacency_product(self, vector: Any) -> Any:
        """The lazy product of the adjacency, without its self-loops, and a vector."""
        offers = self._map("offer", _offer, vector, dtype=object)
        return self._map("product", _product, vector, self._halos(offers))

    def halo_degrees(self) -> Any:
        """The degrees in each part's halo."""
        return self._halos(self._map("offer", _offer_degrees, dtype=object))

    def _map(
        self, purpose: str, function: Callable[..., Any], *inputs: Any, dtype: Any = float
    ) -> Any:
        """The lazy vector of a function of each part and its chunks of the inputs."""
        (name,), tasks = new_names(purpose), Tasks()
        for p in range(len(self.chunks)):
            tasks[name, p] = function, *((each.name, p) for each in (self.parts, *inputs))
        return self.array(tasks, name, inputs, (self.chunks,), dtype)

    def _halos(self, offers: Any) -> Any:
        """The lazy vector of what each part receives, from an array with an `Offer` for each."""
        (sent, name), tasks = new_names("send", "halo"), Tasks()
        for p, pieces in enumerate(exchange(tasks, sent, offers.__dask_keys__(), self.neighbours)):
            tasks[name, p] = np.concatenate, [np.empty(0), *pieces]
        sizes = tuple(part.n_halo for part in self.summaries)
        return self.array(tasks, name, [offers], (sizes,), float)


def _rows(field: str, part: Part) -> Floats:
    return part.by_row(getattr(part, field))


def _offer(part: Part, own: Floats) -> Offer:
    return Offer(own, part.outlets)


def _offer_degrees(part: Part) -> Offer:
    """It has no place for the nodes that no edge names, of which there may be billions."""
    rows = np.searchsorted(part.named, part.outlets.rows).astype(np.int32)
    return Offer(part.degrees, replace(part.outlets, rows=rows))


def _product(part: Part, own: Floats, halo: Floats) -> Floats:
    return part.links() @ np.concatenate([own, halo])
