"""From pairs of labels to node numbers."""

import reprlib
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._base.arrays import cache_blocks
from spectralgcn._base.threads import for_row_ranges
from spectralgcn._core.graph.adjacency import check_size
from spectralgcn._signals.containers import is_data_array, on_host, plain_array
from spectralgcn._signals.selection import as_labels


class Edges(NamedTuple):
    """Edges whose ends, of shape (m, 2), are positions in `nodes`."""

    ends: NDArray[np.integer]
    weights: ArrayLike | None
    nodes: Sequence[Hashable]
    directed: bool | None = None
    """None for a plain list, whose pairs are arcs only if the caller asks to symmetrize them."""
    repeats_count_once: bool = True
    """False where parallel edges may be meant to add up, so that the caller has to say."""
    coords: Any = None


def number_nodes(
    edges: Any, nodes: Iterable[Hashable] | None
) -> tuple[NDArray[np.integer], Sequence[Hashable]]:
    """The edges as an (m, 2) array of positions, and the labels that these refer to."""
    edges = on_host(edges.data if is_data_array(edges) else edges)
    if hasattr(edges, "__array__"):
        edges = plain_array(edges, "edges")
        holds_tuples = edges.ndim == 1 and edges.dtype == object  # As a MultiIndex does.
        if edges.size and edges.shape[1:] != (2,) and not holds_tuples:
            raise ValueError(
                f"edges must have shape (m, 2), got {edges.shape}. Transpose a (2, m) array, "
                "and pass a column of weights as weights=."
            )
        if edges.dtype.kind in "iu" and edges.size:
            return _relabel(*_number_integers(edges), nodes)
        edges = edges.tolist()
    seen: dict[Any, int] = {}
    ends = [seen.setdefault(label, len(seen)) for edge in edges for label in _pair(edge)]
    if nodes is None and all(isinstance(label, Integral) for label in seen):
        nodes = sorted(map(int, seen))
    return _relabel(np.array(ends, dtype=np.int64).reshape(-1, 2), tuple(seen), nodes)


def _pair(edge: Any) -> tuple[Hashable, ...]:
    pair = tuple(edge) if isinstance(edge, Iterable) and not isinstance(edge, str) else ()
    if len(pair) != 2:
        raise ValueError(
            f"Each edge must be a pair of labels, got {reprlib.repr(edge)}. "
            "Pass weights on their own, as weights=."
        )
    if any(map(_is_missing, pair)):
        raise ValueError(f"The edge {pair!r} lacks an end. Drop the edges with missing values.")
    return pair


def _is_missing(label: Any) -> bool:
    try:
        return label is None or label is np.ma.masked or bool(label != label)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True


def _number_integers(edges: NDArray[Any]) -> tuple[NDArray[np.integer], Sequence[Hashable]]:
    most = int(edges.max())
    if edges.min() >= 0 and most <= 4 * edges.size:  # A lookup table is faster than a sort.
        appears = np.zeros(most + 1, dtype=bool)
        flat = edges.ravel(order="K")

        def mark(first: int, last: int) -> None:
            for part in cache_blocks(first, last):  # NumPy is fastest with its own index type.
                appears[flat[part].astype(np.intp)] = True

        for_row_ranges(mark, len(flat), len(flat))
        if appears.all():
            return edges, range(len(appears))
        return (np.cumsum(appears, dtype=np.int32) - 1)[edges], as_labels(np.flatnonzero(appears))
    labels, ends = np.unique(edges, return_inverse=True)
    return ends.reshape(-1, 2), as_labels(labels)


def _relabel(
    ends: NDArray[np.integer], seen: Sequence[Hashable], nodes: Iterable[Hashable] | None
) -> tuple[NDArray[np.integer], Sequence[Hashable]]:
    if nodes is None:
        return ends, seen
    labels = as_labels(nodes)
    check_size(len(labels), 0)
    position = {label: index for index, label in enumerate(labels)}
    try:
        return np.array([position[label] for label in seen], dtype=np.int64)[ends], labels
    except KeyError as error:
        raise ValueError(
            f"An edge names {error.args[0]!r}, which is not in nodes. Add it, or drop the edge."
        ) from None
