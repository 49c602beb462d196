"""The prepared matrix and its panels on a GPU."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spectralgcn._backends.cuda.launch import bind
from spectralgcn._backends.cuda.layout import Layout, lay_out
from spectralgcn._backends.cuda.memory import Resident, columns_at_once, upload
from spectralgcn._backends.cuda.runtime import load_cupy
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._backends.protocol import CURRENT, Steps
from spectralgcn._base.arrays import Array

_NO_TERMS = None, 0, 0, 0, 0


class CudaMatrix:
    """It keeps only what is never written, so any number of threads and streams may share it."""

    def __init__(self, matrix: ScaledAdjacency, dtype: np.dtype) -> None:
        layout = lay_out(matrix, dtype)
        self._arrays = Resident("the graph's matrix", *layout)
        self._dtype = dtype
        self._n = matrix.n
        self._n_chunks = len(layout.lengths) - matrix.n

    def multiply(self, signal: Array, scale: float, shift: float) -> Array:
        cupy = load_cupy()
        result = cupy.empty(signal.shape, self._dtype)
        if result.size == 0:
            return result
        width = signal.shape[1]
        at_once = columns_at_once(self._n_chunks * self._dtype.itemsize, width)
        if at_once < width:  # In a dense graph the chunks far outnumber the rows.
            for first in range(0, width, at_once):
                columns = slice(first, first + at_once)
                result[:, columns] = self.multiply(signal[:, columns], scale, shift)
            return result
        layout = Layout(*self._arrays())
        partials = cupy.empty((self._n_chunks, width), self._dtype)
        step = _bind_step(layout, cupy.ascontiguousarray(signal), result, partials, layout.order)
        step(float(scale), float(shift), 0.0, *_NO_TERMS)
        return result

    def panels(self, width: int, n_terms: int, n_steps: int) -> Iterator["CudaPanel"]:
        if width == 0:
            return
        layout = Layout(*self._arrays())
        shapes = [(self._n,), (self._n,), (self._n_chunks,), (n_terms, self._n)]
        sizes = [math.prod(shape) for shape in shapes]
        at_once = columns_at_once(sum(sizes) * self._dtype.itemsize, width)
        buffers = [load_cupy().empty(size * at_once, self._dtype) for size in sizes]
        for first in range(0, width, at_once):
            count = min(at_once, width - first)
            blocks = [
                buffer[: size * count].reshape(*shape, count)
                for buffer, size, shape in zip(buffers, sizes, shapes, strict=True)
            ]
            yield CudaPanel(layout, slice(first, first + count), *blocks)


class CudaPanel:
    """Row-major blocks with their rows in the layout's order."""

    def __init__(
        self,
        layout: Layout,
        columns: slice,
        current: Array,
        previous: Array,
        partials: Array,
        terms: Array,
    ) -> None:
        self.columns = columns
        self._layout = layout
        self._terms = terms
        # Two blocks take turns as the newest iterate, and each has the step that reads it.
        self._iterates = current, previous
        self._steps = [
            _bind_step(layout, source, target, partials, terms=terms)
            for source, target in [(current, previous), (previous, current)]
        ]
        self._newest = 0

    def load(self, slot: int, signal: Array) -> None:
        signal[:, self.columns].take(self._layout.order, axis=0, out=self._block(slot))

    def store(self, slot: int, result: Array) -> None:
        self._block(slot).take(self._layout.position, axis=0, out=result[:, self.columns])

    def clear(self, slot: int) -> None:
        self._block(slot).fill(0)

    def run(self, steps: Steps) -> None:
        factors = steps.scale.tolist(), steps.shift.tolist(), steps.carry.tolist()
        term_arguments = _term_arguments(steps, self._terms.dtype)
        for scale, shift, carry, of_terms in zip(*factors, term_arguments, strict=True):
            self._steps[self._newest](float(scale), float(shift), float(carry), *of_terms)
            self._newest = 1 - self._newest

    def _block(self, slot: int) -> Array:
        return self._iterates[self._newest] if slot == CURRENT else self._terms[slot]


def _term_arguments(steps: Steps, dtype: np.dtype) -> list[tuple[Any, ...]]:
    """For each step, where its weights are, and the range of terms outside which they are 0."""
    gathers = steps.gather is not None
    table = steps.gather if gathers else steps.scatter
    if table is None or table.size == 0:
        return [_NO_TERMS] * len(steps.scale)
    weights, used, n_terms = upload(np.ascontiguousarray(table, dtype)), table != 0, table.shape[1]
    firsts = used.argmax(axis=1).tolist()
    ends = np.where(used.any(axis=1), n_terms - used[:, ::-1].argmax(axis=1), 0).tolist()
    return [(weights, int(gathers), k * n_terms, firsts[k], ends[k]) for k in range(len(table))]


def _bind_step(
    layout: Layout,
    current: Array,
    previous: Array,
    partials: Array,
    order: Array = None,
    terms: Array = None,
) -> Callable[..., None]:
    """What writes the next iterate over `previous`, given the last parameters of step.cu's `step`.

    With `order`, blocks are in the nodes' own order.
    """
    n, width = current.shape
    dtype = layout.values.dtype
    arrays = layout._asdict() | {"order": order, "current": current, "partials": partials}
    step = bind("step", n, width, dtype, **arrays, previous=previous, terms=terms)
    if len(partials) == 0:
        return step
    sum_chunks = bind("sum_chunks", len(partials), width, dtype, **arrays)

    def step_with_hubs(scale: float, *rest: Any) -> None:
        if scale:
            sum_chunks(n)
        step(scale, *rest)

    return step_with_hubs
