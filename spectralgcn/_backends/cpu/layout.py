"""Choices that change the speed of the compiled step but never its result.

The nodes are numbered in an order that is kind to the cache, and cut into slices and chunks.
A slice is SLICE rows whose entries are interleaved, so that one loop sums them all. Its shorter
rows are padded with entries that point to a row of zeros after the last node. A chunk is a run of
slices that one thread takes at a time.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._backends.cpu.native.step import SLICE
from spectralgcn._backends.cpu.native.structure import compile_clustering, compile_search
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._base.arrays import Integers

CHUNK_COST = 8192
"""Entries in one task: some microseconds of work, beside a tenth of one to draw it."""
_ROW_COST = 4
_HUB_LENGTH = 64
_MOST_PADDING = 0.2
_EVEN_DEGREES = 10
_NEAR = 4096
"""A neighbour within so many rows is likely to be in the cache."""

_CACHE_BYTES = 8 * 2**20
"""What one thread's sweep may count on keeping in the last-level cache."""
_PANEL_BYTES = 128


@dataclass(frozen=True, eq=False)
class HostLayout:
    order: Integers
    """The node in each row."""
    position: Integers
    """The row of each node."""
    lengths: Integers
    """The entries of each row, padding rows too. They descend within a slice."""
    slice_starts: NDArray[np.int64]
    chunk_starts: NDArray[np.int64]


def lay_out(matrix: ScaledAdjacency) -> HostLayout:
    links = matrix.links
    lengths = np.diff(links.indptr)
    order = local_order(matrix.undirected_pattern())
    layout = _arrange(order, lengths)
    if layout.slice_starts[-1] > (1 + _MOST_PADDING) * links.nnz + CHUNK_COST:
        # A hub pads its whole slice, so put the hubs side by side.
        is_hub = lengths[order] > _HUB_LENGTH
        hubs = order[is_hub]
        layout = _arrange(np.r_[hubs[_longest_first(lengths[hubs])], order[~is_hub]], lengths)
    return layout


def measure_reach(layout: HostLayout, spans: Integers) -> int:
    """The most chunks that an entry spans, given the first and last row that each slice reads."""
    firsts = layout.chunk_starts[:-1] // SLICE
    ends = np.minimum.reduceat(spans[:, 0], firsts), np.maximum.reduceat(spans[:, 1], firsts)
    chunks = np.searchsorted(layout.chunk_starts, ends, side="right") - 1
    return int(abs(chunks - np.arange(len(firsts))).max())


def local_order(links: csr_array) -> Integers:
    """Breadth first for a mesh. A small world keeps a local order, or else has its hubs first."""
    n = links.shape[0]
    order = np.empty(n + 1, np.int32)
    widest = n // 12
    if compile_search()(links.indptr, links.indices, order, np.zeros(n, np.int8), widest) <= widest:
        return order[:n]
    sample = np.linspace(0, links.nnz - 1, min(links.nnz, 4096)).astype(np.int32)
    rows = np.searchsorted(links.indptr, sample, side="right") - 1
    if 2 * np.count_nonzero(abs(links.indices[sample] - rows) <= _NEAR) >= len(sample):
        return np.arange(n, dtype=np.int32)
    # Points in a few dimensions have no short breadth-first fronts, but they have tight clusters.
    lengths = np.diff(links.indptr)
    if lengths.max() <= _EVEN_DEGREES * lengths.mean():
        compile_clustering()(links.indptr, links.indices, order, np.zeros(n, np.int64), _NEAR)
        return order[:n]
    return _longest_first(lengths).astype(np.int32)


def _arrange(order: Integers, lengths: Integers) -> HostLayout:
    """Cut an order into chunks, and sort each by length so that its slices need little padding."""
    n = len(order)
    n_rows = (n // SLICE + 1) * SLICE
    lengths = lengths[order]
    costs = np.cumsum(np.add.reduceat(lengths, np.arange(0, n, SLICE)) + SLICE * _ROW_COST)
    cuts = SLICE * np.searchsorted(costs, np.arange(CHUNK_COST, costs[-1], CHUNK_COST))
    chunk_starts = np.unique(np.r_[0, cuts, n_rows]).astype(np.int64)

    numbers = np.arange(len(chunk_starts) - 1, dtype=np.min_scalar_type(len(chunk_starts)))
    chunk = np.repeat(numbers, np.diff(chunk_starts))
    by_length = _longest_first(lengths)
    within_chunks = by_length[np.argsort(chunk[by_length], kind="stable")]
    order, lengths = order[within_chunks], np.pad(lengths[within_chunks], (0, n_rows - n))

    position = np.empty(n, np.int32)
    position[order] = np.arange(n, dtype=np.int32)
    slice_starts = np.r_[0, SLICE * np.cumsum(lengths[::SLICE], dtype=np.int64)]
    return HostLayout(order, position, lengths, slice_starts, chunk_starts)


def _longest_first(lengths: Integers) -> NDArray[Any]:
    # NumPy sorts keys of up to 16 bits in linear time.
    longest = int(lengths.max(initial=0))
    return np.argsort((longest - lengths).astype(np.min_scalar_type(longest)), kind="stable")


def panel_widths(width: int, itemsize: int) -> list[int]:
    """Powers of two, widest first, that cover `width` columns."""
    widest = _PANEL_BYTES // itemsize
    full, rest = divmod(width, widest)
    return [widest] * full + [1 << (rest - 1).bit_length()] * (rest > 0)


def plan_sweeps(
    layout: HostLayout, reach: int, row_bytes: int, n_steps: int
) -> tuple[int, int, int]:
    """How many steps sweep the rows together, how many chunks apart, and how far a task looks."""
    n_chunks = len(layout.chunk_starts) - 1
    if reach > n_chunks // 4:  # Then one look at all chunks serves a whole step.
        return 1, 0, n_chunks
    chunk_bytes = row_bytes * len(layout.order) // n_chunks + 8 * CHUNK_COST
    # One more than the reach, so that a second thread can help with a region.
    lag = reach + 1
    return max(1, min(_CACHE_BYTES // (lag * chunk_bytes), n_steps)), lag, reach
