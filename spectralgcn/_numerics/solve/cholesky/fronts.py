"""The multifrontal Cholesky factorization (Duff and Reid, 1983).

Each supernode gathers its links, and the triangles that its children left on a stack, into a dense
matrix: its front. It eliminates its own columns there, and leaves the rest on the stack. A front is
stored by columns. It has no diagonal, and one more row, which holds each node's excess as if that
were a link to the ground. A pivot is then the sum of its column.
"""

import math
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numba import types

from spectralgcn._backends.cpu.native.jit import (
    add_product,
    compile_loop,
    inlined,
    item,
    load,
    reads,
    store,
    writes,
    zeros,
)
from spectralgcn._base.arrays import Floats, aligned_empty
from spectralgcn._base.threads import for_each
from spectralgcn._numerics.solve.cholesky.analysis import Analysis
from spectralgcn._numerics.solve.cholesky.factors import CholeskyFactor

_TILE_ROWS, _TILE_COLUMNS = 8, 4
_BLOCK = 64
"""So many columns update the rest of a front in one pass over it."""
_LEAST_TASK, _LARGEST_TASK = 10**7, 2 * 10**9
_TASKS = 16
_WORK_PER_ENTRY = 30
"""Moving an entry of a front takes as long as so many multiplications."""


class _NotPositive(Exception):
    """A pivot was not positive."""


def factor(analysis: Analysis, excess: Floats) -> CholeskyFactor | None:
    """The factors, or None if the matrix is not positive definite. Threads change no digit."""
    rows, values = analysis.rows(), np.empty(analysis.n_entries)
    shape = analysis.columns, analysis.row_starts, rows, analysis.value_starts
    links = analysis.links
    matrix = links.indptr, links.indices, links.data, excess[analysis.order]
    heights, front_sizes = analysis.stack_heights, np.add(*analysis.shapes)

    def run(first: int, last: int, stack: Floats, top: int) -> int:
        stride = _TILE_ROWS * (int(front_sizes[first:last].max()) // _TILE_ROWS + 1)
        front = aligned_empty(stride * (stride + _TILE_COLUMNS))
        scratch = front, np.empty(len(excess), np.int32), np.empty(stride, np.int32), stack
        top = _compile()(matrix, shape, analysis.lowest, values, scratch, first, last, top)
        if top < 0:
            raise _NotPositive
        return top

    def run_subtrees(task: tuple[int, int]) -> None:
        first, last = task
        stack = np.empty(heights[first : last + 1].max() - heights[first])
        left[first] = stack[: run(first, last, stack, 0)].copy()

    tasks, is_top = _plan_tasks(analysis)
    left: dict[int, Floats] = {}
    stack = np.empty(heights.max())
    try:
        for_each(run_subtrees, [task for task in tasks if not is_top[task[0]]])
        for first, last in tasks:
            if is_top[first]:
                run(first, last, stack, heights[first])
            else:
                stack[heights[first] : heights[last]] = left.pop(first)
    except _NotPositive:
        return None
    return CholeskyFactor(analysis.order, shape, values)


def _plan_tasks(analysis: Analysis) -> tuple[list[tuple[int, int]], Any]:
    """Runs of supernodes. Each is a set of whole subtrees, or lies above all such sets."""
    work = analysis.multiplications + _WORK_PER_ENTRY * (np.add(*analysis.shapes) + 4.0) ** 2
    before = np.r_[0, work.cumsum()]
    share = np.clip(before[-1] / _TASKS, _LEAST_TASK, _LARGEST_TASK)
    is_top = np.r_[before[1:] - before[analysis.lowest] > share, True]
    # A run may end wherever the stack holds nothing that a later subtree needs.
    ends = np.flatnonzero(is_top[analysis.parents]) + 1
    starts = np.r_[0, ends[:-1]]
    is_new = np.diff(2 * (before[starts] // share) + is_top[starts], prepend=-1) != 0
    return list(pairwise([*starts[is_new].tolist(), len(work)])), is_top


@cache
def _compile() -> Any:
    def factor_fronts(
        matrix: Any,
        shape: Any,
        lowest: Any,
        values: Any,
        scratch: Any,
        first: int,
        last: int,
        top: int,
    ) -> int:
        """Return the new height of the stack, or −1 at a pivot that is not positive."""
        columns, row_starts, _, value_starts = shape
        front, _, _, stack = scratch
        for supernode in range(first, last):
            width = columns[supernode + 1] - columns[supernode]
            size = width + row_starts[supernode + 1] - row_starts[supernode]
            stride = _TILE_ROWS * (size // _TILE_ROWS + 1)
            top = _assemble(matrix, shape, lowest, scratch, supernode, size, stride, top)
            if not _eliminate(front, width, size, stride):
                return -1
            place = value_starts[supernode]
            for row in range(size):
                for column in range(min(row + 1, width)):
                    values[np.uint64(place + column)] = item(front, column * stride + row)
                place += min(row + 1, width)
            for column in range(width, size):
                for row in range(size - column):
                    stack[np.uint64(top + row)] = item(front, column * (stride + 1) + 1 + row)
                top += size - column
        return top

    integers, offsets, numbers = reads(np.int32), reads(np.int64), reads(np.float64)
    space, places = writes(np.float64), writes(np.int32)
    arguments = [
        types.Tuple([integers, integers, numbers, numbers]),
        types.Tuple([integers, offsets, integers, offsets]),
        integers,
        space,
        types.Tuple([space, places, places, space]),
    ]
    return compile_loop(factor_fronts, [*arguments, types.int64, types.int64, types.int64])


@inlined
def _assemble(
    matrix: Any,
    shape: Any,
    lowest: Any,
    scratch: Any,
    supernode: int,
    size: int,
    stride: int,
    top: int,
) -> int:
    indptr, indices, weights, excess = matrix
    columns, row_starts, rows, _ = shape
    front, place_of, places, stack = scratch
    zero = zeros(front, 1, _TILE_ROWS)
    for column in range(size + _TILE_COLUMNS):
        for row in range(column - column % _TILE_ROWS, stride, _TILE_ROWS):
            store(front, column * stride + row, zero)
    first, width = columns[supernode], columns[supernode + 1] - columns[supernode]
    for place in range(size):
        is_own = place < width
        place_of[first + place if is_own else rows[row_starts[supernode] + place - width]] = place
    for column in range(width):
        node = first + column
        front[column * stride + size] = excess[node]
        for entry in range(indptr[node], indptr[node + 1]):
            if item(indices, entry) > node:
                place = column * stride + item(place_of, item(indices, entry))
                front[np.uint64(place)] = item(weights, entry)

    child = supernode - 1
    while child >= lowest[supernode]:
        height = row_starts[child + 1] - row_starts[child]
        for row in range(height):
            places[row] = item(place_of, item(rows, row_starts[child] + row))
        places[height] = size
        top -= height * (height + 1) // 2
        source = top
        for column in range(height):
            target = item(places, column) * stride
            for row in range(column + 1, height + 1):
                front[np.uint64(target + item(places, row))] += item(stack, source)
                source += 1
        child = lowest[child] - 1
    return top


@inlined
def _eliminate(front: Any, width: int, size: int, stride: int) -> bool:
    """Scale each of the first columns by 1/√pivot, which is left on the diagonal."""
    for block in range(0, width, _BLOCK):
        stop, group = min(block + _BLOCK, width), block
        while group < size:
            if group > block:
                _update(front, stride, group, block, min(group, stop))
            for column in range(group, min(group + _TILE_COLUMNS, stop)):
                here, pivot = column * stride, 0.0
                for row in range(column + 1, size + 1):
                    pivot += item(front, here + row)
                if not 0 < pivot < np.inf:
                    return False
                front[here + column] = inverse_root = 1 / math.sqrt(pivot)
                for row in range(column + 1, size + 1):
                    front[np.uint64(here + row)] *= inverse_root
                for later in range(column + 1, min(group + _TILE_COLUMNS, size)):
                    factor = item(front, here + later)
                    for row in range(later + 1, size + 1):
                        front[np.uint64(later * stride + row)] += factor * item(front, here + row)
            group += _TILE_COLUMNS
    return True


@inlined
def _update(front: Any, stride: int, group: int, first: int, last: int) -> None:
    """Add to four columns the outer products of the finished columns from `first` to `last`."""
    zero = zeros(front, 1, _TILE_ROWS)
    for row in range(group - group % _TILE_ROWS, stride, _TILE_ROWS):
        a = b = c = d = zero
        for source in range(first * stride, last * stride, stride):
            tile = load(front, source + row, zero)
            a = add_product(a, item(front, source + group), tile)
            b = add_product(b, item(front, source + group + 1), tile)
            c = add_product(c, item(front, source + group + 2), tile)
            d = add_product(d, item(front, source + group + 3), tile)
        here = group * stride + row
        store(front, here, add_product(a, 1, load(front, here, zero)))
        store(front, here + stride, add_product(b, 1, load(front, here + stride, zero)))
        store(front, here + 2 * stride, add_product(c, 1, load(front, here + 2 * stride, zero)))
        store(front, here + 3 * stride, add_product(d, 1, load(front, here + 3 * stride, zero)))
