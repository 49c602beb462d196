"""The `Operator` protocol on Dask arrays: where a recurrence would compute, it writes tasks."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import dask.array as da
import numpy as np

from spectralgcn._backends.protocol import CURRENT, Steps
from spectralgcn._numerics.operator import real_columns
from spectralgcn._stored import Stored
from spectralgcn.distributed import _state
from spectralgcn.distributed._layout import Layout
from spectralgcn.distributed._rules import Rule
from spectralgcn.distributed._step import Factors, Job, advance
from spectralgcn.distributed._tasks import Key, Tasks, exchange, new_names


class Result:
    """What a recurrence takes for an empty array. A panel gives it its value, a Dask array.

    That of a bank has one of these for each member, since a slice of a Dask array is no view.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.shape, self.dtype = shape, dtype
        self.value: Any = None
        self._members = [Result(shape[:2], dtype) for _ in range(sum(shape[2:]))]

    def lazy(self) -> Any:
        return da.stack([each.value for each in self._members], 2) if self._members else self.value

    def view(self, dtype: np.dtype) -> Any:
        return self.lazy() if dtype == self.dtype else self.lazy().view(dtype)

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        return self._members[index[-1]] if isinstance(index[-1], int) else self.lazy()[index]


class LazyBackend:
    """As much of a backend as the recurrences use. Dask's `view` makes each chunk contiguous."""

    name = "numpy"
    xp = SimpleNamespace(empty=Result, ascontiguousarray=lambda block: block)


class PartitionedOperator(Stored):
    """Blocks are Dask arrays of shape (n, width), with a chunk of rows for each part."""

    dtype = np.dtype(np.float64)
    backend: Any = LazyBackend()

    def __init__(self, layout: Layout, halo_degrees: Any, rule: Rule) -> None:
        self.layout, self.halo_degrees, self.rule = layout, halo_degrees, rule

    @property
    def unit(self) -> float:
        return self.rule.unit

    @property
    def n(self) -> int:
        return self.layout.n

    @property
    def n_entries(self) -> int:
        return self.layout.n_entries

    @property
    def adjoint(self) -> "PartitionedOperator":
        return PartitionedOperator(self.layout, self.halo_degrees, self.rule.transposed())

    def multiply(self, block: Any, scale: float = 1.0, shift: float = 0.0) -> Any:
        signal = real_columns(block, self.backend)
        result, panel = Result(signal.shape, signal.dtype), LazyPanel(self)
        panel.load(CURRENT, signal)
        panel.run(Steps(np.array([scale * self.unit]), np.array([shift]), np.zeros(1)))
        panel.store(CURRENT, result)
        return result.view(block.dtype)

    def panels(self, dtype: np.dtype, width: int, n_terms: int, n_steps: int) -> Iterator[Any]:
        yield LazyPanel(self)


class LazyPanel:
    """It runs once. Each chunk of columns goes through the steps on its own.

    A step needs only the state before it and the rows sent from that. Dask frees both when it is
    done, and a part cannot get ahead of its neighbours, so memory does not grow with the degree.
    """

    columns = slice(None)

    def __init__(self, operator: PartitionedOperator) -> None:
        self._operator = operator
        self._loaded: dict[int, Any] = {}

    def load(self, slot: int, signal: Any) -> None:
        self._loaded[slot] = self._like = signal.rechunk({0: self._operator.layout.chunks})

    def clear(self, slot: int) -> None:
        """A term that was not loaded starts at zero."""

    def run(self, steps: Steps) -> None:
        layout, like = self._operator.layout, self._like
        reserved, loaded, sent, stepped, last = new_names("reserve", "load", "send", "step", "step")
        job = Job(layout.n_entries * like.shape[1] * len(steps.scale), like.npartitions)
        tasks: Tasks = {}
        for batch in range(like.numblocks[1]):
            states = self._start(tasks, [reserved, loaded], steps, batch)
            for k in range(len(steps.scale)):
                step = partial(advance, Factors.of(steps, k), job)
                neighbours = layout.neighbours if steps.scale[k] else [()] * len(states)
                for p, halo in enumerate(exchange(tasks, sent, states, neighbours)):
                    is_last = k == len(steps.scale) - 1
                    key = (last, p, batch) if is_last else (stepped, p, batch, k)
                    tasks[key] = step, (layout.parts.name, p), states[p], halo
                    states[p] = key
        inputs = [self._operator.halo_degrees, *self._loaded.values()]
        self._states = layout.array(tasks, last, inputs, like.chunks, object)

    def store(self, slot: int, result: Result) -> None:
        pick = partial(_state.stored, slot)
        result.value = self._states.map_blocks(pick, meta=np.empty((0, 0), result.dtype))

    def _start(self, tasks: Tasks, names: list[str], steps: Steps, batch: int) -> list[Key]:
        """Add the tasks that make the first state of each part, and list their keys."""
        operator, like = self._operator, self._like
        shape = _state.Shape.of(steps, like.chunks[1][batch], like.dtype)
        reserve = partial(_state.reserve, operator.rule, shape)
        parts, halo_degrees = operator.layout.parts.name, operator.halo_degrees.name
        states: list[Key] = []
        for p in range(like.numblocks[0]):
            reserved, loaded = ((name, p, batch) for name in names)
            chunks = {slot: (signal.name, p, batch) for slot, signal in self._loaded.items()}
            tasks[reserved] = reserve, (parts, p), (halo_degrees, p)
            tasks[loaded] = _state.load, reserved, chunks.pop(CURRENT, None), [*chunks.values()]
            states.append(loaded)
        return states
