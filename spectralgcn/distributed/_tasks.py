"""The pieces of every task graph here: a value for each part, and rows sent between the parts.

No task changes its inputs, so Dask may move, spill or repeat any of them. The second item of each
task's key is the number of its part.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.sizeof import sizeof
from numpy.typing import NDArray

from spectralgcn._stored import Stored

Key: TypeAlias = tuple[Any, ...]
Tasks: TypeAlias = dict[Key, Any]


class Spillable:
    """Tells Dask the size of its arrays, by which Dask decides what to move and what to spill."""

    def __sizeof__(self) -> int:
        return sum(map(sizeof, vars(self).values()))


@dataclass(frozen=True, eq=False)
class Outlets(Spillable, Stored):
    """The rows of one part that other parts need."""

    rows: NDArray[np.int32]
    spans: dict[int, slice]
    """For each part that this one touches, in ascending order, its share of `rows`."""


@dataclass(frozen=True, eq=False)
class Offer(Spillable):
    """One part's rows of a signal, from which its neighbours take theirs."""

    values: NDArray[Any]
    outlets: Outlets


def exchange(
    tasks: Tasks, name: str, offers: Sequence[Key], neighbours: Sequence[Sequence[int]]
) -> list[list[Key]]:
    """Add a task for each ordered pair of parts that touch, and list what each part receives.

    Such a task depends on its offer alone, so it runs where that is, and only its rows travel.
    Joined in the order given, they are the receiver's halo: its neighbours in other parts.
    """
    halos: list[list[Key]] = [[] for _ in offers]
    for sender, offer in enumerate(offers):
        for receiver in neighbours[sender]:
            key = name, *offer[1:], receiver
            tasks[key] = partial(_send, receiver), offer
            halos[receiver].append(key)
    return halos


def _send(receiver: int, offer: Offer) -> NDArray[Any]:
    return offer.values.take(offer.outlets.rows[offer.outlets.spans[receiver]], axis=0)


def new_names(*purposes: str) -> list[str]:
    """Names for the tasks of one call. Dask times and displays tasks by the purpose."""
    token = uuid.uuid4().hex
    return [f"{purpose}-{token}" for purpose in purposes]


def as_array(
    tasks: Tasks,
    name: str,
    inputs: Sequence[Any],
    chunks: Any,
    dtype: Any,
    homes: Sequence[str] = (),
) -> Any:
    """The Dask array whose chunks are the tasks called `name`.

    With the dtype `object` a chunk may be any value. The task with the key (name, part, ...)
    prefers the worker homes[part], and runs elsewhere if that one is lost.
    """
    hints = {"workers": partial(_home, homes), "allow_other_workers": True} if homes else None
    layer = MaterializedLayer(tasks, annotations=hints)
    graph = HighLevelGraph.from_collections(name, layer, dependencies=inputs)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def _home(homes: Sequence[str], key: Key) -> list[str]:
    return [homes[key[1]]]


def persist(array: Any) -> Any:
    """Dask's optimizer would drop the preferred workers."""
    return array.persist(optimize_graph=False)
