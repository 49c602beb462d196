"""Breadth-first search from many nodes at once, each stopping at a fixed number of nodes."""

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Integers

_CANDIDATES = 2**20
"""Roughly the largest number of candidate nodes that one batch of searches holds at a time."""


def nearest_by_hops(adjacency: csr_array, roots: Integers, size: int) -> tuple[Integers, Integers]:
    """For each root the first `size` nodes by hops and then by number, and their hops.

    Both are −1 once the root's component is used up. The adjacency has sorted indices.
    """
    # The first `size` neighbours of a node can fill any field, so a hub costs no more than that.
    reach = np.minimum(np.diff(adjacency.indptr), size)
    found, hops = np.full((2, len(roots), size), -1)
    batch = 1 + _CANDIDATES // (size * int(reach.max(initial=1)))
    for start in range(0, len(roots), batch):
        rows = slice(start, start + batch)
        _search(adjacency, reach, roots[rows], found[rows], hops[rows])
    return found, hops


def _search(
    adjacency: csr_array, reach: Integers, roots: Integers, found: Integers, hops: Integers
) -> None:
    """Fill `found` and `hops` a level at a time. A key is field·n + node, so keys sort by both."""
    n, size = adjacency.shape[0], found.shape[1]
    filled = np.zeros(len(roots), dtype=np.int64)
    level, previous = np.arange(len(roots)) * n + roots, roots[:0]
    for distance in range(size):
        fields, nodes = np.divmod(level, n)
        counts = np.bincount(fields, minlength=len(roots))
        slots = _ranges(filled, counts)
        fits = slots < size
        found[fields[fits], slots[fits]] = nodes[fits]
        hops[fields[fits], slots[fits]] = distance
        filled += counts

        unfinished = filled[fields] < size
        if not unfinished.any():
            return
        fields, nodes = fields[unfinished], nodes[unfinished]
        neighbours = adjacency.indices[_ranges(adjacency.indptr[nodes], reach[nodes])]
        keys = np.sort(np.repeat(fields * n, reach[nodes]) + neighbours)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        # A neighbour that is not new lies in this level or the one before.
        level, previous = np.setdiff1d(keys, np.r_[previous, level], assume_unique=True), level


def _ranges(starts: Integers, lengths: Integers) -> Integers:
    """range(start, start + length) for each pair, end to end."""
    offsets = np.cumsum(lengths) - lengths
    return np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())
