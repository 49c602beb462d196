"""The fused step, run many times by any number of threads without a return to Python.

A task is one step on one chunk of rows. It can start once the chunks within `reach`, the only
ones that share an edge with it, have finished the step before. That lets `depth` steps sweep the
rows together, each `lag` chunks behind the one before, on rows that are still in the cache.

The chunks are dealt into one region a thread, each with a queue of tasks. Neighbouring regions
are swept in opposite directions, so both sides of a border are at it at the same time, and the
earliest task of all the queues can always start. A thread keeps to its own region, whose rows
its cache holds, and takes from the others when it would have to wait. So it never depends on
another thread ever starting.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from spectralgcn._backends.cpu.native.jit import (
    TILE_BYTES,
    add_product,
    advance,
    compile_loop,
    inlined,
    item,
    load,
    load_rows,
    observe,
    prefetch,
    reads,
    spread,
    store,
    wide_zeros,
    writes,
    zeros,
)
from spectralgcn._backends.cpu.reference import RUN, longest_plain_row

SPACING = 16
"""The heads of the queues lie so many integers apart, on cache lines of their own."""

_PATIENCE = 5000
"""Fruitless looks at the queues, before a thread gives its core up to those that it waits for."""

SLICE = 8
"""So many rows have their entries interleaved."""
LOOK_AHEAD = 64
"""How many entries ahead a neighbour's row is prefetched. The indices are padded by as many."""
_LINES_AHEAD, _ENTRIES_AHEAD = 16, 512


@cache
def compile_sweeps(dtype: np.dtype, width: int, weighted: bool) -> Any:
    """The loop for panels of one width. It returns whether every task has been taken.

    `finished` counts the steps of each chunk, and `heads` the tasks taken from each queue.
    """
    rows = min(SLICE, TILE_BYTES // (width * dtype.itemsize))
    line, longest_plain = 64 // dtype.itemsize, longest_plain_row(dtype)

    def sweep(
        matrix: Any, plan: Any, factors: Any, blocks: Any, progress: Any, newest: int, home: int
    ) -> bool:
        chunk_starts, depth, lag, reach = plan
        finished, heads = progress
        n_steps, n_chunks, n_regions = len(factors[0]), len(finished), len(heads) // SPACING
        size = -(-n_chunks // n_regions)
        n_tasks = -(-n_steps // depth) * depth * (size + (depth - 1) * lag)
        tile = zeros(blocks, rows, width), rows, width, line, longest_plain
        all_reached = looks = drained = 0
        while drained < n_regions and looks < _PATIENCE:
            region = (home + looks) % n_regions
            task = observe(heads, region * SPACING)
            looks += 1
            drained = drained + 1 if task == n_tasks else 0
            if drained:
                continue
            step, chunk = _locate(task, region, size, depth, lag)
            exists = step < n_steps and 0 <= chunk < n_chunks
            if exists and step > all_reached:
                if not _have_reached(finished, step, chunk, reach):
                    continue
                if reach >= n_chunks:
                    all_reached = step
            if advance(heads, region * SPACING, task):
                looks = 0
                if exists:
                    first, last = chunk_starts[chunk], chunk_starts[chunk + 1]
                    step_rows(matrix, factors, blocks, tile, step, (newest + step) % 2, first, last)
                    advance(finished, chunk, step)
        return drained == n_regions

    numbers, integers = reads(dtype), reads(np.int32)
    values, row_factors = (numbers, types.none) if weighted else (types.none, numbers)
    arguments = [
        types.Tuple([numbers, row_factors, reads(np.int64), integers, integers, values]),
        types.Tuple([reads(np.int64), types.int64, types.int64, types.int64]),
        types.Tuple([numbers, numbers, numbers, reads(dtype, 2), reads(dtype, 2)]),
        writes(dtype, 2),
        types.UniTuple(writes(np.int64), 2),
        types.int64,
        types.int64,
    ]
    return compile_loop(sweep, arguments, dtype, width, weighted)


@inlined
def _locate(task: int, region: int, size: int, depth: int, lag: int) -> tuple[int, int]:
    """A task's step and chunk. The chunk is −1 where that step is outside the region."""
    sweeps_before, place = divmod(task, depth * (size + (depth - 1) * lag))
    front, level = divmod(place, depth)
    distance = front - level * lag
    chunk = region * size + (distance if region % 2 else size - 1 - distance)
    return sweeps_before * depth + level, chunk if 0 <= distance < size else -1


@inlined
def _have_reached(finished: Any, step: int, chunk: int, reach: int) -> bool:
    other, end = max(chunk - reach, 0), min(chunk + reach + 1, len(finished))
    while other < end and observe(finished, other) >= step:
        other += 1
    return other == end


@inlined
def step_rows(
    matrix: Any, factors: Any, blocks: Any, tile: Any, step: int, newest: int, first: int, last: int
) -> None:
    """Overwrite the older of blocks 0 and 1 with the next iterate. The others are the terms.

    `tile` holds constants: a tile of zeros, its rows and width, the numbers in a cache line, and
    the length of the longest row that needs no special care.
    """
    scales, shifts, carries, gather, scatter = factors
    zero, rows, width = tile[:3]
    scale, shift, carry = scales[step], shifts[step], carries[step]
    block_size = blocks.shape[1]
    current, previous = newest * block_size, (1 - newest) * block_size
    for row in range(first, last, rows):
        here = row * width
        new = zero
        if scale != 0:
            _stream(blocks, current + here, tile)
            new = add_product(new, scale, _multiply_rows(matrix, blocks, tile, current, row))
        if shift != 0:
            new = add_product(new, shift, load(blocks, current + here, zero))
        if carry != 0:
            new = add_product(new, carry, load(blocks, previous + here, zero))
        for j in range(gather.shape[1]):
            weight, term = item(gather, step * gather.shape[1] + j), (2 + j) * block_size + here
            if weight != 0:
                new = add_product(new, weight, load(blocks, term, zero))
                _stream(blocks, term, tile)
        store(blocks, previous + here, new)
        _stream(blocks, previous + here, tile)
        for j in range(scatter.shape[1]):
            weight, term = item(scatter, step * scatter.shape[1] + j), (2 + j) * block_size + here
            if weight != 0:
                store(blocks, term, add_product(load(blocks, term, zero), weight, new))
                _stream(blocks, term, tile)


@inlined
def _multiply_rows(matrix: Any, blocks: Any, tile: Any, current: int, row: int) -> Any:
    """A tile of the product. Its first row is its longest."""
    diagonal, row_factors, slice_starts, lengths = matrix[:4]
    zero, _, width, _, longest_plain = tile
    entry = item(slice_starts, row // SLICE) + row % SLICE
    length = item(lengths, row)
    end, here = entry + length * SLICE, current + row * width
    if length <= longest_plain:
        neighbours = _add_entries(zero, matrix, blocks, tile, current, entry, end)
        own = add_product(zero, spread(diagonal, row, zero), load(blocks, here, zero))
        return add_product(own, spread(row_factors, row, zero), neighbours)

    wide = total = wide_zeros(zero)
    for start in range(entry, end, RUN * SLICE):
        stop = min(start + RUN * SLICE, end)
        total = add_product(
            total, 1, _add_entries(wide, matrix, blocks, tile, current, start, stop)
        )
    # A Laplacian's diagonal cancels most of the sum, so it is added before anything is rounded.
    wide_own = add_product(wide, spread(diagonal, row, zero), load(blocks, here, zero))
    return add_product(zero, 1, add_product(wide_own, spread(row_factors, row, zero), total))


@inlined
def _add_entries(
    total: Any, matrix: Any, blocks: Any, tile: Any, current: int, entry: int, end: int
) -> Any:
    indices, values = matrix[4:]
    zero, rows, width, line, _ = tile
    while entry < end:
        if 2 * width >= line:  # For narrower rows a prefetch costs as much as the load.
            for lane in range(rows):
                ahead = current + item(indices, entry + LOOK_AHEAD + lane) * width
                for offset in range(0, width, line):
                    prefetch(blocks, ahead + offset)
        else:  # Then the matrix is most of the traffic, and the processor stops at each page's end.
            prefetch(indices, entry + _ENTRIES_AHEAD)
            prefetch(values, entry + _ENTRIES_AHEAD)
        neighbours = load_rows(indices, entry, blocks, current, zero)
        total = add_product(total, spread(values, entry, zero), neighbours)
        entry += SLICE
    return total


@inlined
def _stream(blocks: Any, start: int, tile: Any) -> None:
    _, rows, width, line, _ = tile
    for offset in range(0, rows * width, line):
        prefetch(blocks, start + offset + _LINES_AHEAD * line)
