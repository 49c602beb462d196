"""Loops that find an order of the nodes, and copy a matrix or a signal into it and back.

The copies walk the caller's rows in order, which suits row-major and column-major signals alike.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from spectralgcn._backends.cpu.native.jit import (
    compile_loop,
    inlined,
    item,
    prefetch,
    reads,
    writes,
)
from spectralgcn._backends.cpu.native.step import SLICE

_INTEGERS = reads(np.int32)
_RANGE = [types.int64, types.int64]

_ROWS_AHEAD = 16


@cache
def compile_search() -> Any:
    def breadth_first(indptr: Any, indices: Any, order: Any, seen: Any, widest: int) -> int:
        """Fill `order`, a component at a time. Return the longest queue, or stop past `widest`."""
        head = tail = longest = 0
        for root in range(len(seen)):
            if seen[root]:
                continue
            order[tail], seen[root] = root, 1
            tail += 1
            while head < tail:
                prefetch(indptr, order[min(head + 16, tail - 1)])
                prefetch(indices, item(indptr, order[min(head + 8, tail - 1)]))
                node = order[head]
                head += 1
                for entry in range(item(indptr, node), item(indptr, node + 1)):
                    # With no branch to mispredict: a node seen before is overwritten by the next.
                    neighbour = np.uint32(item(indices, entry))
                    order[np.uint64(tail)] = neighbour
                    tail += 1 - seen[neighbour]
                    seen[neighbour] = 1
                longest = max(longest, tail - head)
                if longest > widest:
                    return longest
        return longest

    arguments = [_INTEGERS, _INTEGERS, writes(np.int32), writes(np.int8), types.int64]
    return compile_loop(breadth_first, arguments)


@cache
def compile_clustering() -> Any:
    def grow_clusters(indptr: Any, indices: Any, order: Any, votes: Any, size: int) -> None:
        """Fill `order` with clusters of about `size` nodes, each grown around the first free node.

        A node joins a young cluster at once, and later only when three members have linked to it.
        """
        head = tail = 0
        for root in range(len(votes)):
            if votes[root] < 0:
                continue
            first, order[tail], votes[root] = tail, root, -1
            tail += 1
            while head < tail:
                prefetch(indices, item(indptr, order[min(head + 4, tail - 1)]))
                node = order[head]
                head += 1
                if tail - first >= size:
                    continue
                for entry in range(item(indptr, node), item(indptr, node + 1)):
                    neighbour = np.uint32(item(indices, entry))
                    if votes[neighbour] >= 0:
                        votes[neighbour] = max(votes[neighbour], 4 * np.int64(first)) + 1
                        if tail - head < 64 or votes[neighbour] >= 4 * np.int64(first) + 3:
                            order[tail], votes[neighbour] = neighbour, -1
                            tail += 1

    arguments = [_INTEGERS, _INTEGERS, writes(np.int32), writes(np.int64), types.int64]
    return compile_loop(grow_clusters, arguments)


@cache
def compile_slicing(dtype: np.dtype) -> Any:
    def fill_slices(source: Any, numbering: Any, target: Any, first: int, last: int) -> None:
        """Write some slices' indices and, unless `values` is empty, their divided weights.

        A row keeps the order of its entries, so no numbering changes how a sum rounds. `spans`
        gets the first and the last row that each slice reads, its own included.
        """
        indptr, indices, weights, row_divisors, column_divisors = source
        order, position, slice_starts = numbering
        new_indices, values, spans = target
        n, weighted = len(order), len(values) > 0
        for row in range(first * SLICE, last * SLICE):
            prefetch(indptr, item(order, min(row + 16, n - 1)))
            upcoming = item(indptr, item(order, min(row + 8, n - 1)))
            prefetch(indices, upcoming)
            prefetch(weights, upcoming * weighted)
            place = slice_starts[row // SLICE] + row % SLICE
            if row % SLICE == 0:
                lowest = highest = np.int32(row)
            if row < n:
                for entry in range(np.int64(indptr[order[row]]), indptr[order[row] + 1]):
                    column = item(position, item(indices, entry))
                    new_indices[np.uint64(place)] = column
                    lowest, highest = min(lowest, column), max(highest, column)
                    if weighted:
                        divisor = item(row_divisors, row) * item(column_divisors, column)
                        values[np.uint64(place)] = item(weights, entry) / divisor
                    place += SLICE
            for padding in range(place, slice_starts[row // SLICE + 1], SLICE):
                new_indices[padding] = n
                if weighted:
                    values[padding] = 0
            spans[row // SLICE, 0], spans[row // SLICE, 1] = lowest, highest

    numbers = reads(np.float64)
    arguments = [
        types.Tuple([_INTEGERS, _INTEGERS, numbers, numbers, numbers]),
        types.Tuple([_INTEGERS, _INTEGERS, reads(np.int64)]),
        types.Tuple([writes(np.int32), writes(dtype), writes(np.int32, 2)]),
    ]
    return compile_loop(fill_slices, [*arguments, *_RANGE], dtype)


@cache
def compile_load(dtype: np.dtype) -> Any:
    def load_rows(
        signal: Any, block: Any, position: Any, divisors: Any, first: int, last: int
    ) -> None:
        for row in range(first, last):
            _prefetch_row(block, position[min(row + _ROWS_AHEAD, last - 1)])
            target, factor = np.uint32(position[row]), 1 / divisors[row]
            for column in range(signal.shape[1]):
                block[target, column] = signal[row, column] * factor
            for column in range(signal.shape[1], block.shape[1]):
                block[target, np.uint32(column)] = 0

    return compile_loop(load_rows, [reads(dtype, 2, "A"), writes(dtype, 2), *_rest(dtype)], dtype)


@cache
def compile_store(dtype: np.dtype) -> Any:
    def store_rows(
        result: Any, block: Any, position: Any, divisors: Any, first: int, last: int
    ) -> None:
        for row in range(first, last):
            _prefetch_row(block, position[min(row + _ROWS_AHEAD, last - 1)])
            source, divisor = np.uint32(position[row]), divisors[row]
            for column in range(result.shape[1]):
                result[row, column] = block[source, column] * divisor

    return compile_loop(store_rows, [writes(dtype, 2, "A"), reads(dtype, 2), *_rest(dtype)], dtype)


def _rest(dtype: np.dtype) -> list[Any]:
    return [reads(np.int32), reads(dtype), types.int64, types.int64]


@inlined
def _prefetch_row(block: Any, row: int) -> None:
    prefetch(block, row * block.shape[1])
    prefetch(block, (row + 1) * block.shape[1] - 1)
