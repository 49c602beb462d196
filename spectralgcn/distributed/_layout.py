"""The parts of a graph as the client sees them, and the tasks that run beside them.

The second item of each task's key is the number of its part.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._stored import Stored
from spectralgcn.distributed._part import Part, Summary
from spectralgcn.distributed._tasks import Offer, Tasks, as_array, exchange, new_names, persist


@dataclass(frozen=True, eq=False)
class Layout(Stored):
    parts: Any
    """A persisted collection with a `Part` for each chunk."""
    chunks: tuple[int, ...]
    """The number of rows in each."""
    summaries: tuple[Summary, ...]
    homes: tuple[str, ...]
    """The worker that each was built on, if there is a cluster."""

    @property
    def n(self) -> int:
        return sum(self.chunks)

    @property
    def n_links(self) -> int:
        return sum(part.n_links for part in self.summaries)

    @property
    def n_entries(self) -> int:
        return self.n_links + self.n

    @property
    def neighbours(self) -> list[tuple[int, ...]]:
        return [part.neighbours for part in self.summaries]

    def array(self, tasks: Tasks, name: str, inputs: Sequence[Any], chunks: Any, dtype: Any) -> Any:
        """As `as_array`, for tasks that may read the parts."""
        return as_array(tasks, name, [self.parts, *inputs], chunks, dtype, self.homes)

    def vector(self, field: str) -> Any:
        """A field of `Part` that has a number for each row, as a lazy vector."""
        (name,), rows = new_names(field), partial(_rows, field)
        tasks: Tasks = {(name, p): (rows, (self.parts.name, p)) for p in range(len(self.chunks))}
        return self.array(tasks, name, [], (self.chunks,), np.float64)

    def adjacency_product(self, vector: Any) -> Any:
        """The lazy product of the adjacency, without its self-loops, and a vector."""
        name, offered, sent = new_names("product", "offer", "send")
        tasks: Tasks = {}
        offers = [(offered, p) for p in range(len(self.chunks))]
        for p, halo in enumerate(exchange(tasks, sent, offers, self.neighbours)):
            part, own = (self.parts.name, p), (vector.name, p)
            tasks[offered, p] = _offer, part, own
            tasks[name, p] = _product, part, [own, *halo]
        return self.array(tasks, name, [vector], vector.chunks, np.float64)


def halo_degrees(layout: Layout) -> Any:
    """The degrees in each part's halo, persisted beside it."""
    name, offered, sent = new_names("halo", "offer", "send")
    tasks: Tasks = {}
    offers = [(offered, p) for p in range(len(layout.chunks))]
    for p, halo in enumerate(exchange(tasks, sent, offers, layout.neighbours)):
        tasks[offered, p] = _offer_degrees, (layout.parts.name, p)
        tasks[name, p] = _joined, halo
    sizes = tuple(part.n_halo for part in layout.summaries)
    return persist(layout.array(tasks, name, [], (sizes,), np.float64))


def _rows(field: str, part: Part) -> Floats:
    return part.by_row(getattr(part, field))


def _offer(part: Part, values: Floats) -> Offer:
    return Offer(values, part.outlets)


def _offer_degrees(part: Part) -> Offer:
    """It has no place for the nodes that no edge names, of which there may be billions."""
    rows = np.searchsorted(part.named, part.outlets.rows).astype(np.int32)
    return Offer(part.degrees, replace(part.outlets, rows=rows))


def _joined(pieces: Sequence[Floats]) -> Floats:
    return np.concatenate([np.empty(0), *pieces])


def _product(part: Part, pieces: Sequence[Floats]) -> Floats:
    return part.links() @ _joined(pieces)
