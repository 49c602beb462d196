"""The shape of a Cholesky factor, and so its time and memory, before any of it is computed.

A supernode is a run of columns that share their rows below the diagonal. The supernodes form a
tree, and are numbered so that each subtree is a run of them that ends at its root.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._backends.cpu.compiled import local_order
from spectralgcn._backends.cpu.native.jit import compile_loop, reads, writes
from spectralgcn._backends.matrix import ranks_within
from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._numerics.solve.cholesky.ordering import Tree, minimum_fill, renumbered

WIDEST = 256
"""Columns in a supernode: few enough for the cache, and for a prompt Ctrl-C."""
_SHARE_OF_ZEROS, _FREE_ZEROS = 0.06, 4
_VISITS_PER_CALL = 3 * 10**7


@dataclass(frozen=True, eq=False)
class Analysis:
    order: Integers
    """The node of each column."""
    links: csr_array
    """The matrix in that order."""
    columns: Integers
    """The first column of each supernode, and last the number of columns."""
    parents: Integers
    lowest: Integers
    """The first supernode of each subtree."""
    row_starts: NDArray[np.int64]
    visits: int
    """The work that finding the order took."""

    @cached_property
    def shapes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each supernode's number of columns, and of rows below them."""
        return np.diff(self.columns).astype(np.int64), np.diff(self.row_starts)

    @cached_property
    def value_starts(self) -> NDArray[np.int64]:
        widths, heights = self.shapes
        return np.r_[0, (widths * (widths + 1) // 2 + widths * heights).cumsum()]

    @cached_property
    def update_sizes(self) -> NDArray[np.int64]:
        """The entries of the triangle that each supernode passes to its parent."""
        return self.shapes[1] * (self.shapes[1] + 1) // 2

    @cached_property
    def stack_heights(self) -> NDArray[np.int64]:
        """The entries of all the triangles that wait for their parents, before each supernode."""
        taken = np.bincount(self.parents, self.update_sizes, len(self.parents) + 1)[:-1]
        return np.r_[0, (self.update_sizes - taken.astype(np.int64)).cumsum()]

    @cached_property
    def multiplications(self) -> Floats:
        widths, heights = (part.astype(np.float64) for part in self.shapes)
        return ((widths + heights) ** 3 - heights**3) / 6

    @property
    def n_entries(self) -> int:
        return int(self.value_starts[-1])

    @property
    def n_bytes(self) -> int:
        """The memory that the factorization takes at its peak."""
        workspace = int(np.add(*self.shapes).max()) ** 2 + 2 * int(self.stack_heights.max())
        return 8 * (self.n_entries + workspace) + 4 * int(self.row_starts[-1])

    def rows(self) -> Integers:
        """The ascending rows below each supernode, one supernode after another."""
        rows = np.empty(self.row_starts[-1], np.int32)
        _trace_rows(self.links, self.columns, self.parents, self.row_starts[:-1].copy(), rows)
        return rows


def analyse(links: csr_array, is_affordable: Callable[[int, float], bool]) -> Analysis | None:
    """None if `is_affordable`, as `minimum_fill` asks it, stops the search for an order."""
    n, nearby = links.shape[0], local_order(links)
    local = renumbered(links, nearby)
    tree = minimum_fill(local, is_affordable)
    if tree is None:
        return None
    order, starts, parent_columns, subtree_columns = _supernodes(tree, n)
    # A wide supernode becomes a chain, whose first link takes over its children.
    pieces = -(-np.diff(starts) // WIDEST)
    whole = np.repeat(np.arange(len(pieces)), pieces)
    firsts = starts[whole] + WIDEST * ranks_within(pieces)
    columns = np.r_[firsts, n].astype(np.int32)
    is_last = columns[1:] == starts[whole + 1]
    numbers = np.empty(n + 1, np.int32)
    numbers[columns] = np.arange(len(columns))
    parents = numbers[np.where(is_last, parent_columns[whole], columns[1:])]
    ordered = renumbered(local, order)
    counts = np.zeros(len(firsts), np.int64)
    _trace_rows(ordered, columns, parents, counts, np.empty(0, np.int32))
    lowest, row_starts = numbers[subtree_columns[whole]], np.r_[0, counts.cumsum()]
    return Analysis(nearby[order], ordered, columns, parents, lowest, row_starts, tree.visits)


def _supernodes(tree: Tree, n: int) -> tuple[Integers, Integers, Integers, Integers]:
    """The order, and the first column of each supernode, of its parent and of its subtree."""
    # The hubs are one more group, which is the parent of all the roots. It may be empty.
    count = len(tree.pivots)
    group_of = np.full(n + 1, count, np.int32)
    group_of[tree.pivots] = np.arange(count)
    parents = np.r_[group_of[tree.parents[tree.pivots]], count].astype(np.int32)
    sizes = np.r_[tree.sizes, n - tree.sizes.sum()].astype(np.int32)
    firsts, subtrees = np.zeros((2, count + 1), np.int32)
    _compile_placing()(parents, sizes, tree.degrees, np.zeros(count + 1), firsts, subtrees)

    pivot_of = np.where((group_of[:n] < count) | (tree.parents < 0), np.arange(n), tree.parents)
    while not np.array_equal(further := pivot_of[pivot_of], pivot_of):
        pivot_of = further
    order = np.argsort(firsts[group_of[pivot_of]], kind="stable").astype(np.int32)
    kept = np.flatnonzero(sizes)
    kept = kept[firsts[kept].argsort()]
    parent_columns = np.where(kept == count, n, firsts[parents[kept]])
    return order, np.r_[firsts[kept], n], parent_columns, subtrees[kept]


@cache
def _compile_placing() -> Any:
    def place_groups(
        parents: Any, sizes: Any, degrees: Any, zeros: Any, firsts: Any, subtrees: Any
    ) -> None:
        """Merge groups into their parents where that stores few zeros, and give out the columns."""
        root = len(parents) - 1
        for group in range(root):
            parent, size = parents[group], sizes[group]
            subtrees[parent] += subtrees[group] + size
            if parent == root:
                continue
            width = np.int64(size) + sizes[parent]
            added = size * (np.float64(sizes[parent]) + degrees[parent] - degrees[group])
            stored = zeros[group] + zeros[parent] + added
            if stored <= _SHARE_OF_ZEROS * width * (width / 2 + degrees[parent]) + _FREE_ZEROS:
                subtrees[parent] -= size
                sizes[parent], sizes[group], zeros[parent] = width, 0, stored
        # From the top down, each subtree takes the last columns that its parent has left, and
        # `subtrees` changes from a count of descendants to the end of the columns left for them.
        firsts[root] = subtrees[root]
        for group in range(root - 1, -1, -1):
            parent = parents[group]
            if parent != root and sizes[parent] == 0:
                parent = parents[group] = parents[parent]
            if sizes[group] == 0:
                firsts[group] = firsts[parent]
                continue
            firsts[group] = subtrees[parent] - sizes[group]
            subtrees[parent] = firsts[group] - subtrees[group]
            subtrees[group] = firsts[group]

    integers = writes(np.int32)
    arguments = [integers, integers, reads(np.int32), writes(np.float64), integers, integers]
    return compile_loop(place_groups, arguments)


def _trace_rows(
    links: csr_array, columns: Integers, parents: Integers, ends: Any, rows: Any
) -> None:
    """Advance each supernode's `ends` by its rows, and write them unless `rows` is empty."""
    owners = np.repeat(np.arange(len(parents), dtype=np.int32), np.diff(columns))
    arrays = links.indptr, links.indices, owners, parents, np.full_like(parents, -1), ends, rows
    row = 0
    while row < len(owners):
        row = _compile_tracing()(*arrays, row)


@cache
def _compile_tracing() -> Any:
    def trace_rows(
        indptr: Any,
        indices: Any,
        owners: Any,
        parents: Any,
        seen: Any,
        ends: Any,
        rows: Any,
        row: int,
    ) -> int:
        """A row is in every supernode on the way up from one of its entries to its own."""
        visits = 0
        while row < len(owners) and visits < _VISITS_PER_CALL:
            for column in indices[indptr[row] : indptr[row + 1]]:
                supernode = owners[column]
                while supernode < owners[row] and seen[supernode] != row:
                    if len(rows):
                        rows[ends[supernode]] = row
                    seen[supernode] = row
                    ends[supernode] += 1
                    supernode = parents[supernode]
                    visits += 1
            row += 1
        return row

    written = [writes(np.int32), writes(np.int64), writes(np.int32)]
    return compile_loop(trace_rows, [*[reads(np.int32)] * 4, *written, types.int64])
