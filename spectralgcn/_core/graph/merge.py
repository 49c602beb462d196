"""From numbered edges to a matrix with one weight for each pair."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from spectralgcn._base.arrays import Floats, Rows, cache_blocks
from spectralgcn._base.checks import check_choice
from spectralgcn._base.threads import for_each, for_row_ranges, thread_count
from spectralgcn._core.graph.adjacency import are_allowed, bad_weight, check_size
from spectralgcn._core.graph.edges import Edges

_REDUCERS = {"sum": np.add, "mean": np.add, "max": np.maximum, "min": np.minimum}
_UNUSED = np.uint64(2**64 - 1)  # The mirror image of a self-loop.
KEY_BITS = 64
SPLIT_FROM = 200_000


def edge_matrix(
    edges: Edges, *, directed: bool, duplicates: str | None, signed: bool = False
) -> csr_array:
    """The weights in the form that `canonical` gives, symmetric unless `directed`."""
    check_choice("duplicates", duplicates, [None, *_REDUCERS])
    n = len(edges.nodes)
    if n == 0:
        raise ValueError("The graph has no nodes. Pass nodes= to make a graph that has no edges.")
    check_size(n, len(edges.ends))
    bits = (n - 1).bit_length()
    weights = None if edges.weights is None else _checked_weights(edges, directed, signed)
    keys, values = _sorted_pairs(edges, weights, bits, directed)
    repeats = keys[1:] == keys[:-1]
    if repeats.any():
        if duplicates is None:
            _check_repeats(keys, values, np.flatnonzero(repeats), edges, bits, directed)
        keys, values = _merge(keys, values, np.flatnonzero(np.r_[True, ~repeats]), duplicates)
    if values is not None and not values.all():
        keys, values = keys[values != 0], values[values != 0]
    return _matrix(keys, values, n, bits)


def _sorted_pairs(
    edges: Edges, weights: Floats | None, bits: int, directed: bool
) -> tuple[NDArray[np.int64], Floats | None]:
    """Each entry as one integer, row before column, in ascending order with its weight.

    Repeats keep the order of their edges, so that both sides of the diagonal add up alike.
    """
    m = len(edges.ends)
    if weights is None:
        return _sort(_keys(edges.ends, bits, 0, directed)).view(np.int64), None
    tag_bits = max(m, 1).bit_length()
    if 2 * bits + tag_bits > KEY_BITS:
        keys = _keys(edges.ends, bits, 0, directed)
        order = np.argsort(keys, kind="stable")[: np.count_nonzero(keys != _UNUSED)]
        return keys[order].view(np.int64), weights[order if directed else order // 2]
    # Sorting is several times faster than argsort, so each key carries its edge's number along.
    keys = _sort(_keys(edges.ends, bits, tag_bits, directed))
    values = np.empty(len(keys))

    def untag(first: int, last: int) -> None:
        for part in cache_blocks(first, last):
            tags = (keys[part] & ((1 << tag_bits) - 1)).view(np.int64)
            weights.take(tags, out=values[part], mode="clip")  # The mode that needs no buffer.
            keys[part] >>= tag_bits

    for_row_ranges(untag, len(keys), len(keys))
    return keys.view(np.int64), values


def _keys(
    ends: NDArray[np.integer], bits: int, tag_bits: int, directed: bool
) -> NDArray[np.uint64]:
    keys = np.empty((len(ends), 1 if directed else 2), dtype=np.uint64)

    def fill(first: int, last: int) -> None:
        for part in cache_blocks(first, last):
            sources, targets = (column.astype(np.uint64) for column in ends[part].T)
            tags = np.arange(part.start, part.stop, dtype=np.uint64) if tag_bits else 0
            keys[part, 0] = (sources << bits | targets) << tag_bits | tags
            if not directed:
                keys[part, 1] = (targets << bits | sources) << tag_bits | tags
                keys[part, 1][sources == targets] = _UNUSED

    for_row_ranges(fill, len(ends), len(ends))
    return keys.ravel()


def _sort(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Sort in place, on all cores, and leave the unused keys out."""
    parts = [keys]
    while len(parts) < thread_count() and len(parts[0]) > SPLIT_FROM:
        for_each(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in np.split(part, [len(part) // 2])]
    for_each(lambda part: part.sort(), parts)
    return keys[: np.searchsorted(keys, _UNUSED)]


def _merge(
    keys: NDArray[np.int64], values: Floats | None, starts: Rows, duplicates: str | None
) -> tuple[NDArray[np.int64], Floats | None]:
    if duplicates is None:
        return keys[starts], None if values is None else values[starts]
    with np.errstate(over="ignore"):  # Graph refuses the degree that results.
        merged = _REDUCERS[duplicates].reduceat(
            np.ones(len(keys)) if values is None else values, starts
        )
    if duplicates == "mean":
        merged /= np.diff(starts, append=len(keys))
    return keys[starts], merged


def _matrix(keys: NDArray[np.int64], values: Floats | None, n: int, bits: int) -> csr_array:
    check_size(n, len(keys))
    columns, indptr = np.empty(len(keys), dtype=np.int32), np.empty(n + 1, dtype=np.int32)
    weights = np.empty(len(keys)) if values is None else values

    def fill(first: int, last: int) -> None:
        entries = slice(*np.searchsorted(keys, [first << bits, last << bits]))
        starts = np.searchsorted(keys[entries], np.arange(first, last + 1, dtype=np.int64) << bits)
        indptr[first : last + 1] = entries.start + starts
        np.bitwise_and(keys[entries], (1 << bits) - 1, out=columns[entries], casting="unsafe")
        if values is None:
            weights[entries] = 1

    for_row_ranges(fill, n, n + len(keys))
    return csr_array((weights, columns, indptr), (n, n))


def _checked_weights(edges: Edges, directed: bool, signed: bool) -> Floats:
    values, ends = np.asarray(edges.weights), edges.ends
    if values.dtype.kind not in "biuf":
        raise TypeError(f"weights must be real numbers, got {values.dtype}. Convert them first.")
    if values.shape != (len(ends),):
        raise ValueError(
            f"weights must hold one number for each of the {len(ends):,} edges, "
            f"got shape {values.shape}."
        )
    if not are_allowed(values, signed=signed):
        mirrored = (ends[:, 0] != ends[:, 1]) & (not directed)
        pairs = np.r_[ends, ends[mirrored, ::-1]].T
        shape = (len(edges.nodes),) * 2
        raise bad_weight(
            coo_array((np.r_[values, values[mirrored]].astype(np.float64), pairs), shape),
            edges.nodes,
        )
    return np.ascontiguousarray(values, dtype=np.float64)


def _check_repeats(
    keys: NDArray[np.int64],
    values: Floats | None,
    repeats: Rows,
    edges: Edges,
    bits: int,
    directed: bool,
) -> None:
    if edges.repeats_count_once:
        if values is None:
            return
        repeats = repeats[~np.isclose(values[repeats], values[repeats + 1], rtol=1e-12, atol=0)]
    if len(repeats):
        first = repeats[0]
        source, target = divmod(int(keys[first]), 1 << bits)
        one, other = (1.0, 1.0) if values is None else values[first : first + 2]
        may_be_arcs = not directed and edges.directed is None
        arcs = ', or symmetrize="mean", "max" or "sum" if the edges are arcs'
        raise ValueError(
            f"The pair ({edges.nodes[source]!r}, {edges.nodes[target]!r}) is listed with the "
            f'weights {one} and {other}. Pass duplicates="sum", "mean", "max" or "min" to merge '
            "them" + (arcs + "." if may_be_arcs else ".")
        )
