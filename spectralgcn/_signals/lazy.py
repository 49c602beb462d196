"""Dask signals: one task for each chunk of columns, all sharing one copy of the operator."""

import math
import os
import sys
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Array
from spectralgcn._base.threads import limit_threads, thread_count


def is_lazy(signal: Any) -> bool:
    module = sys.modules.get("dask.array")  # Whoever holds a Dask array has imported it.
    return module is not None and isinstance(signal, module.Array)


def map_chunks(
    function: Callable[..., Array],
    signal: Any,
    per_column: NDArray[Any] | None,
    n_rows: int,
    dtype: np.dtype,
    members_in: int | None,
    members_out: int | None,
) -> Any:
    """Apply ``function(chunk, per_column=its share)`` lazily, for `n_rows` rows of `dtype`."""
    dask = sys.modules["dask.array"]
    columns = tuple(range(1, signal.ndim - (members_in is not None)))
    whole = {axis: -1 for axis in range(signal.ndim) if axis not in columns}
    if any(signal.numblocks[axis] > 1 for axis in whole):
        signal = signal.rechunk(whole | dict.fromkeys(columns, "auto"))
    rows, members = signal.ndim, signal.ndim + 1
    new_axes = {rows: n_rows} | ({} if members_out is None else {members: members_out})
    axes = (rows, *columns, *([] if members_out is None else [members]))

    shares: tuple[Any, Any] = (None, None)
    if per_column is not None:
        shares = (
            dask.from_array(per_column[None], (1, *signal.chunks[1 : len(columns) + 1])),
            (members + 1, *columns),
        )

    # As a node of the task graph, it goes to each worker once, and keeps what it prepares there.
    token = uuid.uuid4().hex
    shared = sys.modules["dask"].delayed(_Job(function, signal.npartitions), f"operator-{token}")
    return dask.blockwise(
        _run,
        axes,
        *(signal, tuple(range(signal.ndim))),
        *(shared, None),
        *shares,
        name=f"spectralgcn-{token}",
        new_axes=new_axes,
        concatenate=True,
        meta=np.empty_like(signal._meta, dtype, shape=(0,) * len(axes)),
    )


def check_known_shape(signal: Any, name: str) -> None:
    if any(map(math.isnan, signal.shape)):
        raise ValueError(
            f"{name} has the unknown shape {signal.shape}. Call its compute_chunk_sizes() first."
        )


class _Job:
    """Opaque to Dask, which would look inside a partial or a tuple."""

    def __init__(self, function: Callable[..., Array], n_chunks: int) -> None:
        self.function = function
        self.n_chunks = n_chunks


def _run(chunk: Array, job: _Job, per_column: NDArray[Any] | None) -> Array:
    with share_of_cores(job.n_chunks):
        return job.function(
            chunk, per_column=None if per_column is None else np.asarray(per_column[0])
        )


def share_of_cores(n_tasks: int) -> AbstractContextManager[None]:
    """Limit the threads of one of `n_tasks` Dask tasks that could run at the same time."""
    return limit_threads(max(1, thread_count() // _tasks_at_once(n_tasks)))


def _tasks_at_once(n_tasks: int) -> int:
    """How many tasks may be sharing the cores that `thread_count` counts."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return n_tasks
    # Only OMP_NUM_THREADS says which share of its machine a worker has.
    return worker.state.nthreads if os.environ.get("OMP_NUM_THREADS") else thread_count()
