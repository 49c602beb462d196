"""The matrix as the CUDA step reads it: sliced ELLPACK, with hub rows cut into chunks.

Rows are stored in slices of 32, in which the k-th entries of all rows are adjacent. So a warp's
loads coalesce even when each of its threads has a row of its own, as at width 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._backends.matrix import ScaledAdjacency, ranks_within
from spectralgcn._base.arrays import Array, Integers

SLICE = 32

_WINDOW = 512
"""Rows are sorted by length in windows of this many, so that a warp's threads finish together."""
_LONGEST_ROW = 96
"""A longer row is a hub. A launch lasts as long as its slowest thread, so hubs are shared out."""
_REORDER_FROM = 4096
"""The iterate of a smaller graph stays in the cache in any order."""
_MESH_DEGREE = 1024
"""A longer row marks a small world, where Cuthill-McKee gains little and takes quadratic time."""


class Layout(NamedTuple):
    """Arrays that are all on the host or all on one device."""

    order: Array
    """The node in each row."""
    position: Array
    """The row of each node."""
    diagonal: Array
    slice_starts: Array
    lengths: Array
    """Of the n rows, then of the chunks. A hub has minus the number of its chunks."""
    indices: Array
    """The row that an entry multiplies, or in a hub the chunk."""
    values: Array


def lay_out(matrix: ScaledAdjacency, dtype: np.dtype) -> Layout:
    links = matrix.links
    starts = links.indptr[:-1].astype(np.int64)
    lengths = np.diff(links.indptr).astype(np.int64)
    hubs = np.flatnonzero(lengths > _LONGEST_ROW)
    # One thread adds up each chunk, and one adds up a hub's chunks. Chunks of √length entries
    # give both the same work.
    chunk_limits = np.maximum(_LONGEST_ROW, np.ceil(np.sqrt(lengths[hubs])).astype(np.int64))
    counts = -(-lengths[hubs] // chunk_limits)
    # Chunk r of a hub's c chunks starts at entry ⌊length·r/c⌋, so the chunks are nearly equal.
    ranks = ranks_within(counts)
    shares, totals = np.repeat([counts, lengths[hubs]], counts, axis=1)
    skipped = totals * ranks // shares
    chunk_starts = np.repeat(starts[hubs], counts) + skipped
    chunk_lengths = totals * (ranks + 1) // shares - skipped

    # A hub becomes a short row that adds its chunks up, by entries appended to the matrix's own.
    starts[hubs] = links.nnz + np.cumsum(counts) - counts
    lengths[hubs] = counts
    order = _local_order(matrix.undirected_pattern())
    order = order[np.lexsort((-lengths[order], np.arange(matrix.n) // _WINDOW))]
    position = _inverse(order)
    indices = np.concatenate([position[links.indices], np.arange(len(skipped))], dtype=np.int32)
    values = np.concatenate([matrix.off_diagonal(), np.ones(len(skipped))], dtype=dtype)

    lengths = np.concatenate([lengths[order], chunk_lengths])
    slice_starts, *entries = _interleave(
        np.concatenate([starts[order], chunk_starts]), lengths, indices, values
    )
    lengths[position[hubs]] *= -1
    diagonal = matrix.diagonal[order].astype(dtype)
    return Layout(order, position, diagonal, slice_starts, lengths.astype(np.int32), *entries)


def _interleave(starts: Integers, lengths: Integers, *pools: Array) -> list[Array]:
    """Where each slice starts, and each pool with the rows pool[start:start + length] sliced."""
    rows = np.arange(len(lengths))
    sizes = SLICE * np.maximum.reduceat(lengths, rows[::SLICE])
    slice_starts = np.cumsum(sizes) - sizes
    ranks = ranks_within(lengths)
    sources = np.repeat(starts, lengths) + ranks
    targets = np.repeat(slice_starts[rows // SLICE] + rows % SLICE, lengths) + SLICE * ranks
    sliced = [np.zeros(sizes.sum(), pool.dtype) for pool in pools]
    for target, pool in zip(sliced, pools, strict=True):
        target[targets] = pool[sources]
    return [slice_starts, *sliced]


def _local_order(links: csr_array) -> Integers:
    """The given order or reverse Cuthill-McKee's, whichever keeps neighbours nearer."""
    given = np.arange(links.shape[0], dtype=np.int32)
    if len(given) < _REORDER_FROM or not 0 < np.diff(links.indptr).max() <= _MESH_DEGREE:
        return given
    from scipy.sparse.csgraph import reverse_cuthill_mckee  # Slow to import.

    # A sample of the entries is enough to compare the two orders.
    entries = np.random.default_rng(0).integers(links.nnz, size=4096)
    rows, columns = np.searchsorted(links.indptr, entries, side="right") - 1, links.indices[entries]

    def distance(order: Integers) -> float:
        position = _inverse(order)
        return float(abs(position[rows] - position[columns]).mean())

    return min(given, reverse_cuthill_mckee(links, True).astype(np.int32), key=distance)


def _inverse(order: Integers) -> Integers:
    position = np.empty_like(order)
    position[order] = np.arange(len(order))
    return position
