"""An order of elimination that keeps the factor sparse, and a matrix with its nodes in an order.

The order is by approximate minimum degree (Amestoy, Davis and Duff, 1996), with nodes ranked by
the fill that they would add (Rothberg and Eisenstat, 1998). Eliminating a node joins its
neighbours into a clique, which is stored as a list of them under that node's number. So a node
that is left lists its cliques first, and then the neighbours that share none with it. Nodes with
equal lists are merged into one, whose weight counts them.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from scipy.sparse import csr_array

from spectralgcn._backends.cpu.native.jit import (
    compile_loop,
    inlined,
    item,
    prefetch,
    reads,
    writes,
)
from spectralgcn._base.arrays import Integers, inverse_permutation
from spectralgcn._base.threads import for_row_ranges

# The columns of a node's record. A clique uses DEGREE for its weight, and NEXT as scratch space.
START, LENGTH, CLIQUES, WEIGHT, DEGREE, MARK, NEXT, PREVIOUS = range(8)
# The state that lasts between calls of the loop.
FREE, LEFT, LOWEST, STAMP, N_PIVOTS, VISITS, LAST_DEGREE = range(7)
_ABSORBED = -1
_VISITS_PER_CALL = 2 * 10**6
_HUB_FACTOR = 0.5
"""A hub has more neighbours than this times √n."""


class Tree(NamedTuple):
    """Groups of nodes that are eliminated together, each before the group that is its parent."""

    pivots: Integers
    """The node that stands for each group, in the order of elimination."""
    sizes: Integers
    degrees: Integers
    """How many later nodes each group is linked to when its turn comes, hubs aside."""
    parents: Integers
    """For each node: the node that it was merged into, its parent's pivot, or −1."""
    visits: int
    """The work that the search took."""


def renumbered(links: csr_array, order: Integers) -> csr_array:
    """Row i of the result is row order[i], and likewise for the columns. Rows are left unsorted."""
    indptr = np.r_[0, np.diff(links.indptr)[order].cumsum()].astype(np.int32)
    indices, weights = np.empty(links.nnz, np.int32), np.empty(links.nnz)
    source, target = (links.indptr, links.indices, links.data), (indptr, indices, weights)
    copy = partial(_compile_renumbering(), *source, *target, order, inverse_permutation(order))
    for_row_ranges(copy, len(order), links.nnz)
    return csr_array((weights, indices, indptr), links.shape)


@cache
def _compile_renumbering() -> Any:
    def copy_rows(
        indptr: Any,
        indices: Any,
        weights: Any,
        new_indptr: Any,
        new_indices: Any,
        new_weights: Any,
        order: Any,
        position: Any,
        first: int,
        last: int,
    ) -> None:
        for row in range(first, last):
            prefetch(indptr, order[min(row + 16, last - 1)])
            upcoming = indptr[order[min(row + 8, last - 1)]]
            prefetch(indices, upcoming)
            prefetch(weights, upcoming)
            offset = np.int64(indptr[order[row]]) - new_indptr[row]
            for entry in range(new_indptr[row], new_indptr[row + 1]):
                new_indices[np.uint32(entry)] = item(position, item(indices, entry + offset))
                new_weights[np.uint32(entry)] = item(weights, entry + offset)

    integers = reads(np.int32)
    source = [integers, integers, reads(np.float64)]
    target = [integers, writes(np.int32), writes(np.float64)]
    return compile_loop(copy_rows, [*source, *target, integers, integers, types.int64, types.int64])


def minimum_fill(rows: csr_array, is_affordable: Callable[[int, float], bool]) -> Tree | None:
    """Order all nodes but the hubs, which belong last and would make each step slow.

    It gives up once `is_affordable(visits, multiplications)` is false for the work that the
    search has taken and the work that the factorization is already sure to take.
    """
    n, lengths = len(rows.indptr) - 1, np.diff(rows.indptr)
    records = np.zeros((n, 8), np.int32)
    records[:, START], records[:, LENGTH], records[:, DEGREE] = rows.indptr[:-1], lengths, lengths
    records[:, WEIGHT] = lengths <= max(_HUB_FACTOR * math.isqrt(n), 4 * lengths.mean(), 32)
    parents, pivots = np.full(n, -1, np.int32), np.empty(n, np.int32)
    heads, table = np.full(n + 1, -1, np.int32), np.zeros(4 * n, np.int32)
    state = np.zeros(7, np.int64)
    state[[FREE, LEFT]] = len(rows.indices), records[:, WEIGHT].sum()
    lists, multiplications = rows.indices, float(n - state[LEFT]) ** 3 / 6
    while state[LEFT]:
        if len(lists) < state[FREE] + 2 * n:
            if state[FREE] + 2 * n > 2**30:
                return None
            lists = np.concatenate([lists[: state[FREE]], np.empty(state[FREE] + 2 * n, np.int32)])
        multiplications += _compile()(records, lists, heads, table, parents, pivots, state)
        # The newest clique has yet to be eliminated.
        certain = multiplications + float(state[LAST_DEGREE]) ** 3 / 6
        if not is_affordable(int(state[VISITS]), certain):
            return None
    pivots = pivots[: state[N_PIVOTS]]
    sizes, degrees = -records[pivots, WEIGHT], records[pivots, DEGREE]
    return Tree(pivots, sizes, degrees, parents, int(state[VISITS]))


@cache
def _compile() -> Any:
    def eliminate(
        nodes: Any, lists: Any, heads: Any, table: Any, parents: Any, pivots: Any, state: Any
    ) -> float:
        """Go on for a while. Return the multiplications that these pivots will cost."""
        if state[N_PIVOTS] == 0:
            for node in range(len(nodes)):
                if nodes[node, WEIGHT]:
                    _enqueue(nodes, heads, node, nodes[node, DEGREE])
        multiplications, pause = 0.0, state[VISITS] + _VISITS_PER_CALL
        while state[LEFT] and state[VISITS] < pause and state[FREE] + len(nodes) <= len(lists):
            while heads[state[LOWEST]] < 0:
                state[LOWEST] += 1
            pivot = heads[state[LOWEST]]
            _dequeue(nodes, heads, pivot)
            first = state[FREE]
            last = _form_clique(nodes, lists, heads, parents, pivot, first)
            _weigh_other_cliques(nodes, lists, state, first, last)
            _update_lists(nodes, lists, table, parents, state, pivot, first, last)
            size = -nodes[pivot, WEIGHT]
            state[LEFT] -= size
            degree = _requeue(nodes, lists, heads, state, pivot, first, last)
            multiplications += ((degree + size + 0.0) ** 3 - (degree + 0.0) ** 3) / 6
            pivots[state[N_PIVOTS]], state[LAST_DEGREE] = pivot, degree
            state[N_PIVOTS] += 1
        return multiplications

    return compile_loop(eliminate, [writes(np.int32, 2), *[writes(np.int32)] * 5, writes(np.int64)])


@inlined
def _enqueue(nodes: Any, heads: Any, node: int, rank: int) -> None:
    """The nodes of each rank form a doubly linked list, whose first one points to the rank."""
    following = heads[rank]
    nodes[node, NEXT], nodes[node, PREVIOUS], heads[rank] = following, -1 - rank, node
    if following >= 0:
        nodes[following, PREVIOUS] = node


@inlined
def _dequeue(nodes: Any, heads: Any, node: int) -> None:
    before, after = nodes[node, PREVIOUS], nodes[node, NEXT]
    if after >= 0:
        nodes[after, PREVIOUS] = before
    if before >= 0:
        nodes[before, NEXT] = after
    else:
        heads[-1 - before] = after


@inlined
def _form_clique(nodes: Any, lists: Any, heads: Any, parents: Any, pivot: int, free: int) -> int:
    """List the pivot's neighbours from `free` on, and mark them by a negative weight."""
    nodes[pivot, WEIGHT] = -nodes[pivot, WEIGHT]
    start, n_cliques = nodes[pivot, START], nodes[pivot, CLIQUES]
    for slot in range(start, start + n_cliques + 1):
        begin, end = slot, start + nodes[pivot, LENGTH]
        if slot < start + n_cliques:
            clique = lists[slot]
            begin, end = nodes[clique, START], nodes[clique, START] + nodes[clique, LENGTH]
            nodes[clique, MARK], parents[clique] = _ABSORBED, pivot
        for node in lists[begin:end]:
            if nodes[node, WEIGHT] > 0:
                nodes[node, WEIGHT] = -nodes[node, WEIGHT]
                _dequeue(nodes, heads, node)
                lists[free] = node
                free += 1
    return free


@inlined
def _weigh_other_cliques(nodes: Any, lists: Any, state: Any, first: int, last: int) -> None:
    """For each clique that meets the new one, leave in NEXT the weight that lies outside it."""
    state[STAMP] += 1
    stamp = state[STAMP]
    for node in lists[first:last]:
        start, weight = nodes[node, START], -nodes[node, WEIGHT]
        state[VISITS] += nodes[node, LENGTH] + 4
        for clique in lists[start : start + nodes[node, CLIQUES]]:
            if nodes[clique, MARK] == stamp:
                nodes[clique, NEXT] -= weight
            elif nodes[clique, MARK] != _ABSORBED:
                nodes[clique, MARK], nodes[clique, NEXT] = stamp, nodes[clique, DEGREE] - weight


@inlined
def _update_lists(
    nodes: Any, lists: Any, table: Any, parents: Any, state: Any, pivot: int, first: int, last: int
) -> None:
    """Drop from each member's list what the new clique covers, and merge members that are alike."""
    mask = 1
    while mask < last - first:
        mask = 2 * mask + 1
    for bucket in range(mask + 1):
        table[bucket] = -1
    for node in lists[first:last]:
        start = end = np.int64(nodes[node, START])
        middle, outside, checksum = start + nodes[node, CLIQUES], 0, 0
        for clique in lists[start:middle]:
            if nodes[clique, MARK] == _ABSORBED:
                continue
            if nodes[clique, NEXT] == 0:
                nodes[clique, MARK], parents[clique] = _ABSORBED, pivot
                continue
            lists[end] = clique
            end, outside, checksum = end + 1, outside + nodes[clique, NEXT], checksum + clique
        after_cliques = end
        for other in lists[middle : start + nodes[node, LENGTH]]:
            if nodes[other, WEIGHT] > 0:
                lists[end] = other
                end, outside, checksum = end + 1, outside + nodes[other, WEIGHT], checksum + other
        twin = pivot  # A member with nothing outside the clique goes with the pivot.
        if end > start:
            # There is room for the pivot, since it or one of its cliques has left this list.
            lists[end] = lists[after_cliques]
            lists[after_cliques] = pivot
            nodes[node, LENGTH], nodes[node, CLIQUES] = end + 1 - start, after_cliques + 1 - start
            nodes[node, DEGREE] = min(nodes[node, DEGREE], outside)
            nodes[node, PREVIOUS] = checksum & 0x7FFFFFFF
            twin = table[checksum & mask]
            while twin >= 0 and not _are_alike(nodes, lists, table, state, node, twin):
                twin = nodes[twin, NEXT]
        if twin < 0:
            nodes[node, NEXT], table[checksum & mask] = table[checksum & mask], node
        else:
            nodes[twin, WEIGHT] += nodes[node, WEIGHT]
            nodes[node, WEIGHT], parents[node] = 0, twin


@inlined
def _are_alike(nodes: Any, lists: Any, table: Any, state: Any, node: int, other: int) -> bool:
    """Whether two lists hold the same entries. The top quarter of `table` marks those of one."""
    length, marks = nodes[node, LENGTH], 3 * len(nodes)
    if nodes[node, PREVIOUS] != nodes[other, PREVIOUS] or length != nodes[other, LENGTH]:
        return False
    state[STAMP] += 1
    for entry in lists[nodes[node, START] : nodes[node, START] + length]:
        table[marks + entry] = state[STAMP]
    shared = 0
    for entry in lists[nodes[other, START] : nodes[other, START] + length]:
        shared += table[marks + entry] == state[STAMP]
    return shared == length


@inlined
def _requeue(
    nodes: Any, lists: Any, heads: Any, state: Any, pivot: int, first: int, last: int
) -> int:
    """Store the clique, rank its members anew, and return its weight."""
    total, end = 0, first
    for node in lists[first:last]:
        total -= nodes[node, WEIGHT]
    for node in lists[first:last]:
        weight = nodes[node, WEIGHT] = -nodes[node, WEIGHT]
        if weight:
            inside = total - weight
            degree = max(min(nodes[node, DEGREE] + inside, state[LEFT] - weight), inside)
            # The pairs of its neighbours that are not in this clique, for each node that goes.
            rank = int(math.sqrt((degree * degree - inside * inside) / weight))
            nodes[node, DEGREE], lists[end] = degree, node
            _enqueue(nodes, heads, node, rank)
            state[LOWEST] = min(state[LOWEST], rank)
            end += 1
    nodes[pivot, START], nodes[pivot, LENGTH], nodes[pivot, DEGREE] = first, end - first, total
    state[FREE] = end
    return total
