"""A triangular factor C with K = C·Cᵀ, and the two substitutions that solve with it."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numba import types

from spectralgcn._backends.cpu.native.copies import compile_load, compile_store
from spectralgcn._backends.cpu.native.jit import compile_loop, inlined, reads, writes
from spectralgcn._backends.cpu.native.lanes import add_product, item, load, prefetch, store, zeros
from spectralgcn._base.arrays import Floats, Integers, aligned_empty
from spectralgcn._base.threads import for_each

PANEL = 8
"""So many columns are solved in one pass over the factor."""

_AHEAD = 24
_DOUBLE = np.dtype(np.float64)


@dataclass(frozen=True, eq=False)
class Factors:
    order: Integers
    shape: tuple[Any, ...]
    """The supernodes' first columns, where their rows start, the rows, and where `values` do."""
    values: Floats
    """Each supernode by rows, with its diagonal inverted and the sign of the rest changed."""

    @cached_property
    def _position(self) -> Integers:
        position = np.empty_like(self.order)
        position[self.order] = np.arange(len(position), dtype=np.int32)
        return position

    def solve(self, block: Floats, scale: Floats) -> Floats:
        """S·K⁻¹·S·block for a real (n, width) block, with `scale` the diagonal of S."""
        result = np.empty(block.shape)
        solve = partial(self._solve_panel, block, result, scale, 1 / scale, self._position)
        for_each(solve, range(0, block.shape[1], PANEL))
        return result

    def _solve_panel(
        self,
        block: Floats,
        result: Floats,
        scale: Floats,
        divisors: Floats,
        position: Integers,
        first: int,
    ) -> None:
        n, columns = len(block), slice(first, first + PANEL)
        width = 1 if block.shape[1] == 1 else PANEL
        panel = aligned_empty(n * width).reshape(n, width)
        compile_load(_DOUBLE)(block[:, columns], panel, position, divisors, 0, n)
        _compile(width)(self.shape, self.values, panel)
        compile_store(_DOUBLE)(result[:, columns], panel, position, scale, 0, n)


@cache
def _compile(lanes: int) -> Any:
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
