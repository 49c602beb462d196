"""Loops that work on the caller's own arrays, for jobs that cannot repay a copy into panels.

They are one product with a sparse matrix, one with an unsorted list of edges, and the fused step
for one part of a graph. A Dask task must leave its inputs intact, so that step reads each operand
where it lies, the halo too, and writes new arrays.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from spectralgcn._backends.cpu.native.jit import (
    TILE_BYTES,
    add_product,
    compile_loop,
    inlined,
    item,
    load,
    prefetch,
    reads,
    store,
    wide_zeros,
    writes,
    zeros,
)
from spectralgcn._backends.cpu.reference import RUN, longest_plain_row

_ENTRIES_AHEAD = 12

_ROWS_AHEAD = 8


def widest_tile(dtype: np.dtype, width: int) -> int:
    """The largest power of two that fits both the signal's columns and the registers."""
    return min(1 << (width.bit_length() - 1), TILE_BYTES // dtype.itemsize)


@cache
def compile_product(dtype: np.dtype, tile: int) -> Any:
    """result = (scale·M + shift·I)·signal on some rows, for a signal at least `tile` wide."""
    line = 64 // dtype.itemsize
    prefetched = tile if tile >= line // 2 else 0
    longest_plain = longest_plain_row(dtype)

    def multiply_rows(
        matrix: Any, scale: float, shift: float, signal: Any, result: Any, first: int, last: int
    ) -> None:
        indptr, _, _, diagonal = matrix
        width = signal.shape[1]
        zero = zeros(signal, 1, tile)
        constants = zero, prefetched, line
        for row in range(first, last):
            entry, end = item(indptr, row), item(indptr, row + 1)
            for start in range(0, width, tile):
                column = min(start, width - tile)  # The last tile overlaps the one before.
                here = row * width + column
                if end - entry <= longest_plain:
                    total = _add_entries(zero, matrix, signal, constants, column, entry, end)
                    on_own = scale * item(diagonal, row) + shift
                    new = add_product(zero, scale, total)
                    new = add_product(new, on_own, load(signal, here, zero))
                else:
                    wide, own = wide_zeros(zero), load(signal, here, zero)
                    long = add_product(wide, item(diagonal, row), own)
                    for begin in range(entry, end, RUN):
                        stop = min(begin + RUN, end)
                        run = _add_entries(wide, matrix, signal, constants, column, begin, stop)
                        long = add_product(long, 1, run)
                    new = add_product(add_product(zero, scale, long), shift, own)
                store(result, here, new)

    numbers, integers = reads(dtype), reads(np.int32)
    matrix = types.Tuple([integers, integers, numbers, numbers])
    arguments = [matrix, numbers.dtype, numbers.dtype, reads(dtype, 2), writes(dtype, 2)]
    return compile_loop(multiply_rows, [*arguments, types.int64, types.int64], dtype, tile)


@inlined
def _add_entries(
    total: Any, matrix: Any, signal: Any, constants: Any, column: int, first: int, last: int
) -> Any:
    _, indices, values, _ = matrix
    zero, prefetched, line = constants
    width, last_entry = signal.shape[1], len(indices) - 1
    for entry in range(first, last):
        ahead = item(indices, min(entry + _ENTRIES_AHEAD, last_entry)) * width + column
        for offset in range(0, prefetched, line):
            prefetch(signal, ahead + offset)
        neighbour = load(signal, item(indices, entry) * width + column, zero)
        total = add_product(total, item(values, entry), neighbour)
    return total


@cache
def compile_scatter(dtype: np.dtype) -> Any:
    """result = scale·M·signal on some rows. Each row adds its edges in the order of the list.

    `own` is workspace for the numbers of a batch of edges.
    """
    line = 64 // dtype.itemsize  # The numbers in a cache line.

    def scatter_rows(
        edges: Any, scale: float, signal: Any, result: Any, own: Any, first: int, last: int
    ) -> None:
        sources, targets, weights = edges
        width, batch = signal.shape[1], len(own)
        zero, whole_lines = zeros(signal, 1, line), width - width % line
        for row in range(first, last):
            for column in range(width):
                result[np.uint64(row), column] = 0
        for start in range(0, len(sources), batch):
            # Picking this thread's edges without a branch spares a misprediction for each.
            count = 0
            for edge in range(start, min(start + batch, len(sources))):
                own[np.uint64(count)] = edge
                count += (first <= item(targets, edge)) & (item(targets, edge) < last)
            for place in range(count):
                here, ahead = item(own, place), item(own, min(place + _ENTRIES_AHEAD, count - 1))
                source, target = item(sources, here), item(targets, here)
                next_source, next_target = item(sources, ahead), item(targets, ahead)
                weight = scale * item(weights, here)
                for column in range(0, whole_lines, line):
                    prefetch(signal, next_source * width + column)
                    prefetch(result, next_target * width + column)
                    total = load(result, target * width + column, zero)
                    neighbour = load(signal, source * width + column, zero)
                    store(result, target * width + column, add_product(total, weight, neighbour))
                for column in range(whole_lines, width):
                    result[target, column] += weight * item(signal, source * width + column)

    numbers, nodes = reads(dtype), reads(np.int32)
    arguments = [types.Tuple([nodes, nodes, numbers]), numbers.dtype, reads(dtype, 2)]
    arguments += [writes(dtype, 2), writes(np.uint64), types.int64, types.int64]
    return compile_loop(scatter_rows, arguments, dtype)


def compile_step(dtype: np.dtype, width: int) -> Any:
    """The step on a range of rows. It takes any width, a tile of columns at a time."""
    return _compile_part_step(dtype, widest_tile(dtype, width))


@cache
def _compile_part_step(dtype: np.dtype, tile: int) -> Any:
    itemsize = dtype.itemsize
    line, longest_plain = 64 // itemsize, longest_plain_row(dtype)
    prefetched = tile if tile >= line // 2 else 0

    def step_part(
        matrix: Any, factors: Any, inputs: Any, outputs: Any, first: int, last: int
    ) -> None:
        numbers, gather, scatter = factors
        current, halo, previous, terms = inputs
        result, new_terms = outputs
        scale, shift, carry = numbers[0], numbers[1], numbers[2]
        width, size = result.shape[1], result.size
        zero = zeros(result, 1, tile)
        constants = zero, prefetched, line, longest_plain
        # The halo is addressed from `current`, since a choice of arrays for each entry is slow.
        to_halo = (np.int64(halo.ctypes.data) - np.int64(current.ctypes.data)) // itemsize - size
        for row in range(first, last):
            for start in range(0, width, tile):
                column = min(start, width - tile)  # The last tile overlaps the one before.
                here, new = row * width + column, zero
                ahead = here + _ROWS_AHEAD * width
                if scale != 0:
                    product = _multiply_part_row(matrix, (current, column, to_halo), constants, row)
                    new = add_product(new, scale, product)
                if shift != 0:
                    new = add_product(new, shift, load(current, here, zero))
                if carry != 0:
                    _fetch(previous, ahead, prefetched, line)
                    new = add_product(new, carry, load(previous, here, zero))
                for j in range(len(gather)):
                    _fetch(terms, j * size + ahead, prefetched, line)
                    new = add_product(new, item(gather, j), load(terms, j * size + here, zero))
                _fetch(result, ahead, prefetched, line)
                store(result, here, new)
                for j in range(len(scatter)):
                    _fetch(terms, j * size + ahead, prefetched, line)
                    total = add_product(load(terms, j * size + here, zero), item(scatter, j), new)
                    store(new_terms, j * size + here, total)

    integers, vector, block = reads(np.int32), reads(np.float64), reads(dtype, 2)
    arguments = [
        types.Tuple([integers, vector, integers, vector, vector, vector]),
        types.UniTuple(vector, 3),
        types.Tuple([block, block, block, reads(dtype, 3)]),
        types.Tuple([writes(dtype, 2), writes(dtype, 3)]),
    ]
    return compile_loop(step_part, [*arguments, types.int64, types.int64], dtype, tile)


@inlined
def _multiply_part_row(matrix: Any, source: Any, constants: Any, row: int) -> Any:
    """A tile of the product. A hub's row is added up in float64, a run of entries at a time."""
    indptr, diagonal = matrix[2], matrix[3]
    current, column, _ = source
    zero, _, _, longest_plain = constants
    entry, end = item(indptr, row), item(indptr, row + 1)
    own = load(current, row * current.shape[1] + column, zero)
    if end - entry <= longest_plain:
        neighbours = _add_part_entries(zero, matrix, source, constants, row, entry, end)
        return add_product(neighbours, item(diagonal, row), own)
    wide = total = wide_zeros(zero)
    for begin in range(entry, end, RUN):
        run = _add_part_entries(wide, matrix, source, constants, row, begin, min(begin + RUN, end))
        total = add_product(total, 1, run)
    return add_product(zero, 1, add_product(total, item(diagonal, row), own))


@inlined
def _add_part_entries(
    total: Any, matrix: Any, source: Any, constants: Any, row: int, first: int, last: int
) -> Any:
    """There are no weights if all of them are 1."""
    columns, weights, _, _, row_divisors, column_divisors = matrix
    current, column, to_halo = source
    zero, prefetched, line, _ = constants
    n_rows, width = current.shape
    row_divisor = item(row_divisors, row)
    for entry in range(first, last):
        node = item(columns, min(entry + _ENTRIES_AHEAD, len(columns) - 1))
        _fetch(current, node * width + column + (node >= n_rows) * to_halo, prefetched, line)
        prefetch(column_divisors, node)

        node = item(columns, entry)
        neighbour = load(current, node * width + column + (node >= n_rows) * to_halo, zero)
        weight = item(weights, entry) if len(weights) else 1.0
        total = add_product(total, weight / (row_divisor * item(column_divisors, node)), neighbour)
    return total


@inlined
def _fetch(block: Any, start: int, count: int, line: int) -> None:
    for offset in range(0, count, line):
        prefetch(block, start + offset)
