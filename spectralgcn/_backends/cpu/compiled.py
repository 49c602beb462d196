"""The matrices of the compiled loops: one renumbered for long jobs, and one for single products."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends.cpu.layout import lay_out, measure_reach, panel_widths, plan_sweeps
from spectralgcn._backends.cpu.native.jit import TILE_BYTES
from spectralgcn._backends.cpu.native.products import compile_product
from spectralgcn._backends.cpu.native.step import LOOK_AHEAD, SPACING, compile_sweeps
from spectralgcn._backends.cpu.native.structure import compile_load, compile_slicing, compile_store
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._backends.protocol import CURRENT, Steps
from spectralgcn._base.threads import for_row_ranges, run_together, thread_count

_WORK_PER_CALL = 2 * 10**9
"""Multiplications between two chances to notice Ctrl-C: a fraction of a second."""
_STEPS_PER_CALL = 1024
_CHUNKS_PER_THREAD = 4


class CompiledMatrix:
    """M, renumbered. Where all weights are equal, it is C⁻¹·M·C with C the column divisors.

    In that form a row's entries are all the same, so none is stored, and the panels apply C⁻¹ on
    the way in and C on the way out.
    """

    def __init__(self, matrix: ScaledAdjacency, dtype: np.dtype) -> None:
        links = matrix.links
        self.dtype = dtype
        self.layout = layout = lay_out(matrix)
        self.weighted = not _has_equal_weights(matrix)
        rows, columns = matrix.row_divisors[layout.order], matrix.column_divisors[layout.order]
        n_entries = int(layout.slice_starts[-1])
        indices = np.zeros(n_entries + LOOK_AHEAD, np.int32)
        values = np.empty(n_entries if self.weighted else 0, dtype)
        spans = np.empty((len(layout.slice_starts) - 1, 2), np.int32)
        source = links.indptr, links.indices, links.data, rows, columns
        numbering = layout.order, layout.position, layout.slice_starts
        fill = partial(compile_slicing(dtype), source, numbering, (indices, values, spans))
        for_row_ranges(fill, len(spans), n_entries)
        row_factors = None
        if self.weighted:
            self.divisors = np.ones(matrix.n, dtype)
        else:
            has_entries = layout.lengths[: matrix.n] > 0
            row_factors = self._padded(has_entries * links.data[0] / (rows * columns))
            self.divisors = (matrix.column_divisors / abs(columns).min()).astype(dtype)
        diagonal = self._padded(matrix.diagonal[layout.order])
        pattern = layout.slice_starts, layout.lengths, indices
        self.arrays = diagonal, row_factors, *pattern, values if self.weighted else None
        self.reach = measure_reach(layout, spans)

    def panels(self, width: int, n_terms: int) -> Iterator["CompiledPanel"]:
        widths = panel_widths(width, self.dtype.itemsize)
        n, n_rows = len(self.layout.order), len(self.layout.lengths)
        memory = _aligned_empty((n_terms + 2, n_rows * widths[0]), self.dtype)
        start = 0
        for panel_width in widths:
            memory[:, n * panel_width : n_rows * panel_width] = 0
            yield CompiledPanel(self, memory, slice(start, start + panel_width))
            start += panel_width

    def _padded(self, by_row: NDArray[Any]) -> NDArray[Any]:
        padded = np.zeros(len(self.layout.lengths), self.dtype)
        padded[: len(by_row)] = by_row
        return padded


class CompiledPanel:
    """Rows 0 and 1 of `blocks` take turns as the newest iterate, and the terms follow them."""

    def __init__(self, matrix: CompiledMatrix, blocks: NDArray[Any], columns: slice) -> None:
        self.columns = columns
        self._matrix = matrix
        self._blocks = blocks
        self._width = columns.stop - columns.start
        self._newest = 0

    def load(self, slot: int, signal: NDArray[Any]) -> None:
        self._copy(compile_load(self._matrix.dtype), slot, signal)

    def store(self, slot: int, result: NDArray[Any]) -> None:
        self._copy(compile_store(self._matrix.dtype), slot, result)

    def clear(self, slot: int) -> None:
        block = self._block(slot)
        for_row_ranges(lambda first, last: block[first:last].fill(0), len(block), block.size)

    def run(self, steps: Steps) -> None:
        n_steps = len(steps.scale)
        absent = np.empty((n_steps, 0))
        factors = [
            np.ascontiguousarray(absent if array is None else array, self._matrix.dtype)
            for array in (steps.scale, steps.shift, steps.carry, steps.gather, steps.scatter)
        ]
        work = (int(self._matrix.layout.slice_starts[-1]) + 1) * self._width
        batch = min(max(_WORK_PER_CALL // work, 8), _STEPS_PER_CALL)
        for start in range(0, n_steps, batch):
            self._run_batch(tuple(array[start : start + batch] for array in factors))

    def _run_batch(self, factors: tuple[NDArray[Any], ...]) -> None:
        matrix, n_steps = self._matrix, len(factors[0])
        layout, row_bytes = matrix.layout, len(self._blocks) * self._width * matrix.dtype.itemsize
        loop = compile_sweeps(matrix.dtype, self._width, matrix.weighted)
        plan = layout.chunk_starts, *plan_sweeps(layout, matrix.reach, row_bytes, n_steps)
        n_chunks = len(layout.chunk_starts) - 1
        n_regions = min(thread_count(), n_chunks // _CHUNKS_PER_THREAD + 1)
        progress = np.zeros(n_chunks, np.int64), np.zeros(n_regions * SPACING, np.int64)
        sweep = partial(loop, matrix.arrays, plan, factors, self._blocks, progress, self._newest)

        def work(home: int) -> None:
            while not sweep(home):
                time.sleep(2e-5)

        run_together(work, n_regions)
        self._newest = (self._newest + n_steps) % 2

    def _block(self, slot: int) -> NDArray[Any]:
        n = len(self._matrix.divisors)
        memory = self._blocks[self._newest if slot == CURRENT else 2 + slot]
        return memory[: n * self._width].reshape(n, self._width)

    def _copy(self, loop: Any, slot: int, outer: NDArray[Any]) -> None:
        matrix, block = self._matrix, self._block(slot)
        copy = partial(loop, outer[:, self.columns], block, matrix.layout.position, matrix.divisors)
        for_row_ranges(copy, len(block), 2 * block.size)


def _has_equal_weights(matrix: ScaledAdjacency) -> bool:
    """Whether the weights are equal, and the column divisors near enough to scale float32 by."""
    weights, divisors = matrix.links.data, abs(matrix.column_divisors)
    if weights.size == 0 or divisors.max() / 1e7 > divisors.min():
        return False
    return bool(weights[0] == weights[-1] and weights.min() == weights.max())


def _aligned_empty(shape: tuple[int, int], dtype: np.dtype) -> NDArray[Any]:
    """Rows that start on cache lines, and that do not compete for the same cache sets."""
    row_bytes = (shape[1] * dtype.itemsize // 4096 + 1) * 4096 + 1152
    memory = np.empty(shape[0] * row_bytes + 128, np.uint8)
    start = -memory.ctypes.data % 128
    return memory[start : start + shape[0] * row_bytes].view(dtype).reshape(shape[0], -1)


class DirectMatrix:
    def __init__(self, matrix: ScaledAdjacency, dtype: np.dtype) -> None:
        links = matrix.links
        values = matrix.off_diagonal().astype(dtype, copy=False)
        self._arrays = links.indptr, links.indices, values, matrix.diagonal.astype(dtype)
        self._n_entries = matrix.n_entries

    def multiply(self, signal: NDArray[Any], scale: float, shift: float) -> NDArray[Any]:
        n, width = signal.shape
        tile = min(1 << (width.bit_length() - 1), TILE_BYTES // signal.itemsize)
        signal = np.require(signal, requirements=["C", "A"])
        result = np.empty_like(signal)
        loop = compile_product(signal.dtype, tile)
        multiply = partial(loop, self._arrays, scale, shift, signal, result)
        for_row_ranges(multiply, n, self._n_entries * width)
        return result
