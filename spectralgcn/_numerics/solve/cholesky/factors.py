"""A triangular factor C with K = C·Cᵀ, its two substitutions, and an approximate such factor.

The approximation is randomized (Kyng and Sachdeva, 2016; Gao, Kyng and Spielman, 2023).
Eliminating a node joins its neighbours into a clique. Here a random tree on them stands in for the
clique, with the same weights on average. So the number of edges never grows, and the factor is a
preconditioner with which conjugate gradients take a few dozen steps on almost any graph.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numba import types
from scipy.sparse import csr_array

from spectralgcn._backends.cpu.compiled import local_order
from spectralgcn._backends.cpu.native.jit import (
    add_product,
    compile_loop,
    inlined,
    item,
    load,
    prefetch,
    reads,
    store,
    writes,
    zeros,
)
from spectralgcn._backends.cpu.native.structure import compile_load, compile_store
from spectralgcn._base.arrays import (
    Floats,
    Integers,
    aligned_empty,
    inverse_permutation,
    row_of_each_entry,
    slices,
)
from spectralgcn._base.threads import for_each
from spectralgcn._numerics.solve.cholesky.ordering import renumbered

PANEL = 8
"""So many columns are solved in one pass over the factor."""

_AHEAD = 24
_DOUBLE = np.dtype(np.float64)

_ROUNDS_PER_HALVING = 6
_ENTRIES_PER_CALL = 2 * 10**6


@dataclass(frozen=True, eq=False)
class CholeskyFactor:
    order: Integers
    shape: tuple[Any, ...]
    """The supernodes' first columns, where their rows start, the rows, and where `values` do."""
    values: Floats
    """Each supernode by rows, with its diagonal inverted and the sign of the rest changed."""

    @cached_property
    def _position(self) -> Integers:
        return inverse_permutation(self.order)

    def __call__(self, block: Floats, scale: Floats) -> Floats:
        """S·K⁻¹·S·block for a real (n, width) block, with `scale` the diagonal of S."""
        result, divisors, position = np.empty(block.shape), 1 / scale, self._position
        n, lanes = len(block), 1 if block.shape[1] == 1 else PANEL

        def solve_panel(columns: slice) -> None:
            panel = aligned_empty(n * lanes).reshape(n, lanes)
            compile_load(_DOUBLE)(block[:, columns], panel, position, divisors, 0, n)
            _compile_substitution(lanes)(self.shape, self.values, panel)
            compile_store(_DOUBLE)(result[:, columns], panel, position, scale, 0, n)

        for_each(solve_panel, slices(block.shape[1], PANEL))
        return result


@cache
def _compile_substitution(lanes: int) -> Any:
    def substitute(shape: Any, values: Any, x: Any) -> None:
        columns, row_starts, rows, value_starts = shape
        zero, last_entry = zeros(x, 1, lanes), len(rows) - 1
        for supernode in range(len(columns) - 1):
            first, place = np.int64(columns[supernode]), value_starts[supernode]
            width = columns[supernode + 1] - first
            if width == 1:
                _forward_column(shape, values, x, supernode, zero, lanes)
                continue
            for row in range(width):
                total = _row_times(values, place, row, x, first, first + row, zero, lanes)
                place += row + 1
                store(x, (first + row) * lanes, add_product(zero, item(values, place - 1), total))
            for entry in range(row_starts[supernode], row_starts[supernode + 1]):
                prefetch(x, np.int64(item(rows, min(entry + _AHEAD, last_entry))) * lanes)
                target = np.int64(item(rows, entry))
                total = _row_times(values, place, width, x, first, target, zero, lanes)
                store(x, target * lanes, total)
                place += width

        for supernode in range(len(columns) - 2, -1, -1):
            first, place = np.int64(columns[supernode]), value_starts[supernode + 1]
            width = columns[supernode + 1] - first
            if width == 1:
                _backward_column(shape, values, x, supernode, zero, lanes)
                continue
            for entry in range(row_starts[supernode + 1] - 1, row_starts[supernode] - 1, -1):
                prefetch(x, np.int64(item(rows, max(entry - _AHEAD, 0))) * lanes)
                place -= width
                solved = load(x, np.int64(item(rows, entry)) * lanes, zero)
                _add_row(values, place, width, x, first, solved, lanes)
            for row in range(width - 1, -1, -1):
                here = (first + row) * lanes
                solved = add_product(zero, item(values, place - 1), load(x, here, zero))
                store(x, here, solved)
                place -= row + 1
                _add_row(values, place, row, x, first, solved, lanes)

    integers, offsets = reads(np.int32), reads(np.int64)
    shape = types.Tuple([integers, offsets, integers, offsets])
    return compile_loop(substitute, [shape, reads(np.float64), writes(np.float64, 2)], lanes)


@inlined
def _forward_column(shape: Any, values: Any, x: Any, supernode: int, zero: Any, lanes: int) -> None:
    """A supernode of one column, whose solved value can stay in a register."""
    columns, row_starts, rows, value_starts = shape
    here, place = np.int64(item(columns, supernode)) * lanes, item(value_starts, supernode)
    solved = add_product(zero, item(values, place), load(x, here, zero))
    store(x, here, solved)
    for entry in range(item(row_starts, supernode), item(row_starts, supernode + 1)):
        prefetch(x, np.int64(item(rows, min(entry + _AHEAD, len(rows) - 1))) * lanes)
        place, target = place + 1, np.int64(item(rows, entry)) * lanes
        store(x, target, add_product(load(x, target, zero), item(values, place), solved))


@inlined
def _backward_column(
    shape: Any, values: Any, x: Any, supernode: int, zero: Any, lanes: int
) -> None:
    columns, row_starts, rows, value_starts = shape
    here, place = np.int64(item(columns, supernode)) * lanes, item(value_starts, supernode + 1) - 1
    total = load(x, here, zero)
    for entry in range(item(row_starts, supernode + 1) - 1, item(row_starts, supernode) - 1, -1):
        prefetch(x, np.int64(item(rows, max(entry - _AHEAD, 0))) * lanes)
        solved = load(x, np.int64(item(rows, entry)) * lanes, zero)
        total, place = add_product(total, item(values, place), solved), place - 1
    store(x, here, add_product(zero, item(values, place), total))


@inlined
def _row_times(
    values: Any, place: int, count: int, x: Any, first: int, target: int, zero: Any, lanes: int
) -> Any:
    """x[target] plus a row of the factor times x[first:]. Two sums hide each other's latency."""
    even, odd = load(x, target * lanes, zero), zero
    for k in range(0, count - 1, 2):
        here = (first + k) * lanes
        even = add_product(even, item(values, place + k), load(x, here, zero))
        odd = add_product(odd, item(values, place + k + 1), load(x, here + lanes, zero))
    if count % 2:
        last = load(x, (first + count - 1) * lanes, zero)
        odd = add_product(odd, item(values, place + count - 1), last)
    return add_product(even, 1, odd)


@inlined
def _add_row(
    values: Any, place: int, count: int, x: Any, first: int, solved: Any, lanes: int
) -> None:
    for k in range(count - 1, -1, -1):
        here = (first + k) * lanes
        store(x, here, add_product(load(x, here, solved), item(values, place + k), solved))


def factor_approximately(links: csr_array, excess: Floats) -> CholeskyFactor | None:
    """For links and an excess with no negative entry. None if the matrix is singular."""
    n, order = len(excess), _elimination_order(links)
    links = renumbered(links, order)
    # An edge is kept in a linked list at the end that goes first. A new edge reuses an old slot.
    is_later = links.indices > row_of_each_entry(links)
    starts = np.r_[0, is_later.cumsum()][links.indptr]
    edges = np.empty((starts[-1], 2), np.int32)
    edges[:, 0], edges[:, 1] = links.indices[is_later], np.arange(1, len(edges) + 1)
    has_edges = starts[1:] > starts[:-1]
    edges[starts[1:][has_edges] - 1, 1] = -1
    heads = np.where(has_edges, starts[:-1], -1).astype(np.int32)
    graph = heads, edges, links.data[is_later], excess[order]
    scratch = np.full(n, -1, np.int32), np.empty(n, np.int32), np.empty(n + 1)
    row_starts, rows, values = np.zeros(n + 1, np.int64), np.empty(0, np.int32), np.empty(0)
    node = 0
    while 0 <= node < n:
        if len(rows) < row_starts[node] + n:
            more = len(rows) + 3 * len(edges) + n
            rows = np.concatenate([rows[: row_starts[node]], np.empty(more, np.int32)])
            values = np.concatenate([values[: row_starts[node] + node], np.empty(more + n)])
        node = _compile_sampling()(graph, scratch, row_starts, rows, values, node)
    if node < 0:
        return None
    columns = np.arange(n + 1, dtype=np.int32)
    shape = columns, row_starts, rows[: row_starts[-1]].copy(), row_starts + columns
    return CholeskyFactor(order, shape, values[: row_starts[-1] + n].copy())


def _elimination_order(links: csr_array) -> Integers:
    """Low degrees first, and otherwise at random, in rounds that each keep neighbours close."""
    n, nearby = links.shape[0], local_order(links)
    keys = np.diff(links.indptr)[nearby] * (1 + np.random.default_rng(0).random(n))
    rounds = np.empty(n, np.uint8)
    rounds[keys.argsort()] = -_ROUNDS_PER_HALVING * np.log2(1 - np.arange(n) / n)
    return nearby[rounds.argsort(kind="stable")]


@cache
def _compile_sampling() -> Any:
    def eliminate(
        graph: Any, scratch: Any, row_starts: Any, rows: Any, values: Any, node: int
    ) -> int:
        """Go on for a while. Return the next node, or −1 at a pivot that is not positive."""
        heads, edges, weights, excess = graph
        _, slots, sums = scratch
        n = len(heads)
        pause = min(row_starts[node] + _ENTRIES_PER_CALL, len(rows) - n)
        while node < n and row_starts[node] <= pause:
            count = _gather_edges(graph, scratch, node)
            sums[count] = 0
            for k in range(count - 1, -1, -1):
                sums[k] = sums[k + 1] + weights[slots[k]]
            pivot, start = sums[0] + excess[node], row_starts[node]
            if not 0 < pivot < np.inf:
                return -1
            values[start + node] = inverse_root = 1 / math.sqrt(pivot)
            for k in range(count):
                end, weight = edges[slots[k], 0], weights[slots[k]]
                rows[start + k], values[start + node + 1 + k] = end, weight * inverse_root
                excess[end] += weight / pivot * excess[node]
            # Each neighbour is joined to one heavier neighbour, drawn in proportion to its weight.
            for k in range(count - 1):
                drawn = _first_below(sums, k + 2, count, _uniform(start + k) * sums[k + 1]) - 1
                slot, ends = slots[k], (rows[start + k], rows[start + drawn])
                weights[slot] *= sums[k + 1] / pivot
                edges[slot, 0], edges[slot, 1] = max(ends), heads[min(ends)]
                heads[min(ends)] = slot
            node += 1
            row_starts[node] = start + count
        return node

    integers, numbers = writes(np.int32), writes(np.float64)
    graph = types.Tuple([integers, writes(np.int32, 2), numbers, numbers])
    scratch = types.Tuple([integers, integers, numbers])
    arguments = [graph, scratch, writes(np.int64), integers, numbers, types.int64]
    return compile_loop(eliminate, arguments)


@inlined
def _gather_edges(graph: Any, scratch: Any, node: int) -> int:
    """Merge the node's parallel edges, and list their slots by ascending weight."""
    heads, edges, weights, _ = graph
    slot_of, slots, _ = scratch
    count, slot = 0, heads[node]
    while slot >= 0:
        end = edges[slot, 0]
        if slot_of[end] < 0:
            slot_of[end] = slots[count] = slot
            count += 1
        else:
            weights[slot_of[end]] += weights[slot]
        slot = edges[slot, 1]
    for k in range(count):
        slot_of[edges[slots[k], 0]] = -1
    gap = count
    while gap > 1:  # Shell's sort, since NumPy's would allocate.
        gap = 1 if gap < 16 else gap // 3 | 1
        for k in range(gap, count):
            slot, place = slots[k], k
            while place >= gap and weights[slots[place - gap]] > weights[slot]:
                slots[place] = slots[place - gap]
                place -= gap
            slots[place] = slot
    return count


@inlined
def _first_below(descending: Any, low: int, high: int, value: float) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if descending[middle] <= value else (middle + 1, high)
    return low


@inlined
def _uniform(number: int) -> float:
    """A fixed pseudo-random number in [0, 1) for each integer, by multiplicative hashing."""
    bits = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits >> np.uint64(11)) * 2.0**-53
