"""Checking a signal's shape, dtype and values, and running a function on its columns.

A Dask signal gets one task for each chunk of columns, and all share one copy of the function.
"""

import math
import os
import sys
import uuid
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._base.threads import limit_threads, thread_count
from spectralgcn._signals.containers import (
    backend_of,
    computed,
    is_data_array,
    is_lazy,
    is_table,
    masked_as_nan,
)
from spectralgcn._signals.matching import Matched, match_nodes
from spectralgcn._signals.results import relabel, split_members


def map_signal(
    function: Callable[..., Array],
    signal: Any,
    backend: Backend,
    nodes: Sequence[Hashable],
    *,
    name: str = "x",
    per_column: NDArray[Any] | None = None,
    members_in: int | None = None,
    members_out: int | None = None,
    rows_out: Sequence[Hashable] | None = None,
    allow_nan: bool = False,
    makes_complex: bool = False,
    overflow_hint: str = "",
) -> Any:
    """Apply a function of blocks with independent columns to a caller's signal.

    `function` gets a floating (n, width) block on the backend, which it must not change, and
    returns a new one. `members_in` and `members_out` are the lengths of a bank's last axis on
    either, and `rows_out` labels the result's rows where they are not the nodes.
    `makes_complex` says that the result of a real block is complex. A result that is not finite
    is an error, which `overflow_hint` explains; `allow_nan` lets NaN through, in and out.
    `per_column` is a host array with a value for each column, so shaped like the signal without
    its first axis. The call is then ``function(block, row)``, with the block's own values in a
    host row of shape (1, width).
    For a Dask signal the result is lazy, and `function` may be pickled.
    """
    n_rows = len(nodes if rows_out is None else rows_out)
    least = np.complex64 if makes_complex else np.float32
    given = match_nodes(signal, nodes, name)
    values = masked_as_nan(given.values if members_in is None else split_members(given))

    if is_lazy(values):
        check_known_shape(values, name)
        check_rows(values.shape, len(nodes), name)
        _check_per_column(per_column, column_shape(values.shape, members_in, name), name)
        dtype = np.promote_types(working_dtype(values.dtype, name), least)
        eager = partial(
            map_signal,
            function,
            backend=backend,
            nodes=nodes,
            name=f"a chunk of {name}",
            members_in=members_in,
            members_out=members_out,
            rows_out=range(n_rows),
            allow_nan=allow_nan,
            makes_complex=makes_complex,
            overflow_hint=overflow_hint,
        )
        result = _map_chunks(eager, values, per_column, n_rows, dtype, members_in, members_out)
        return relabel(result, given, rows_out, members_in, members_out)

    array = checked_signal(values, backend, nodes, name, allow_nan)
    inner = column_shape(array.shape, members_in, name)
    _check_per_column(per_column, inner, name)
    last_in = () if members_in is None else (members_in,)
    last_out = () if members_out is None else (members_out,)
    width = math.prod(inner)
    if width:
        copies = 4 + 2 * (members_out or 0) + n_rows // max(len(nodes), 1)
        block = array.reshape(len(nodes), width, *last_in)
        rows = [] if per_column is None else [per_column.reshape(1, width)]
        with np.errstate(over="ignore", invalid="ignore"):
            result = backend.map_columns(function, block, copies, *rows)
        check_fits(result, backend, name, overflow_hint, allow_nan)
    else:
        result = array.astype(np.promote_types(array.dtype, least))
    result = result.reshape(n_rows, *inner, *last_out)
    return relabel(result, given, rows_out, members_in, members_out)


def reduce_columns(
    function: Callable[[Array], Array],
    signal: Any,
    backend: Backend,
    nodes: Sequence[Hashable],
    name: str,
) -> Any:
    """The signal without its first axis, by a function from (n, width) to a real (1, width)."""
    row = declared_real(map_signal(function, signal, backend, nodes, name=name, rows_out=[None]))
    if is_table(row):
        return row.iloc[0]
    if is_data_array(row):
        return row.isel({row.dims[0]: 0}, drop=True)
    return row[None] if isinstance(row, dict) else row[0]


def declared_real(result: Any) -> Any:
    """Give a real result a real dtype. A lazy one was declared with its signal's dtype."""
    return result.real if is_lazy(result.data if is_data_array(result) else result) else result


def combine(
    function: Callable[[Any, Array, Array], Array],
    values: Any,
    companion: NDArray[Any],
    backend: Backend,
) -> Any:
    """``function(xp, values, companion)`` where the values live, and lazily if they are lazy.

    The companion is a host array. It and the result have the values' shape.
    """
    work = partial(_combine_chunk, function, backend)
    if not is_lazy(values):
        return work(values, companion)
    dask = sys.modules["dask.array"]
    chunked = dask.from_array(companion, values.chunks)
    return dask.map_blocks(work, values, chunked, meta=values._meta)


def _combine_chunk(
    function: Callable[[Any, Array, Array], Array], backend: Backend, values: Any, companion: Any
) -> Array:
    values = backend.accept(masked_as_nan(values))
    if isinstance(values, np.ndarray):
        return function(np, values, companion)
    return function(backend.xp, values, backend.to_device(companion))


def as_signal(
    signal: Any,
    backend: Backend | None,
    nodes: Sequence[Hashable],
    *,
    name: str,
    allow_nan: bool = False,
) -> Array:
    """A checked floating array, nodes first, still where it lives. It may be the caller's own.

    A Dask array is computed. With no backend it may live anywhere.
    """
    values = computed(match_nodes(signal, nodes, name).values)
    return checked_signal(values, backend or backend_of(values), nodes, name, allow_nan)


def matched_signal(
    y: Any, backend: Backend, nodes: Sequence[Hashable], *, allow_nan: bool = False
) -> Matched:
    """The signal with floating values, which are checked unless they are lazy."""
    given = match_nodes(y, nodes, "y")
    if not is_lazy(given.values):
        return given._replace(values=checked_signal(given.values, backend, nodes, "y", allow_nan))
    check_known_shape(given.values, "y")
    values = masked_as_nan(given.values)
    return given._replace(values=values.astype(working_dtype(values.dtype, "y")))


def checked_signal(
    values: Any, backend: Backend, nodes: Sequence[Hashable], name: str, allow_nan: bool = False
) -> Array:
    """As `as_signal`, for values that are in the order of the nodes already."""
    values = masked_as_nan(computed(values))
    if sparse.issparse(values):
        values = values.toarray()
    elif getattr(values, "requires_grad", False):
        raise TypeError(
            f"{name} is a tensor that requires a gradient, which would be lost here. Use "
            f"spectralgcn.torch.apply_filter, or pass {name}.detach()."
        )
    array = backend.accept(values)
    dtype = working_dtype(array.dtype, name)
    check_rows(array.shape, len(nodes), name)
    array = array.astype(dtype, copy=False)
    if not _has_valid_values(array, backend, allow_nan):
        raise _bad_value(backend.to_host(array), nodes, name, allow_nan)
    return array


def check_fits(
    result: Array, backend: Backend, name: str, hint: str = "", allow_nan: bool = False
) -> None:
    """Refuse a result that overflowed. Its input was finite, so even a NaN comes from that."""
    if _has_valid_values(result, backend, allow_nan):
        return
    limits = np.finfo(result.dtype)
    wider = " or pass it in double precision" if limits.bits < 64 else ""
    raise ValueError(
        f"The result, or a step on the way to it, overflows {result.dtype}, whose largest number "
        f"is {limits.max:.1e}. {hint or 'The weights or gains are too large for this signal.'} "
        f"You can also scale {name} down{wider}."
    )


def working_dtype(dtype: np.dtype, name: str) -> np.dtype:
    """The precision in which a signal of this dtype is processed and returned."""
    if dtype.kind in "biu":
        return np.dtype(np.float64)
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    if dtype.kind == "c":
        return np.dtype(np.complex64 if dtype.itemsize <= 8 else np.complex128)
    raise TypeError(f"{name} must hold numbers, got dtype {dtype}. Convert it to floats first.")


def check_rows(shape: tuple[int, ...], n: int, name: str) -> None:
    """Refuse a shape whose first axis does not have one row per node."""
    if shape[:1] != (n,):
        remedy = "Transpose it." if n in shape else "Check that it belongs to this graph."
        raise ValueError(
            f"{name} must have shape ({n},) or ({n}, ...), its {n:,} rows first, got {shape}. "
            + remedy
        )


def check_known_shape(signal: Any, name: str) -> None:
    if any(map(math.isnan, signal.shape)):
        raise ValueError(
            f"{name} has the unknown shape {signal.shape}. Call its compute_chunk_sizes() first."
        )


def column_shape(shape: tuple[int, ...], members: int | None, name: str) -> tuple[int, ...]:
    """The axes between the nodes and a bank's members."""
    if members is None:
        return shape[1:]
    if shape[1:][-1:] != (members,):
        raise ValueError(
            f"{name} must have a last axis of {members}, one entry for each member of the "
            f"bank, got shape {shape}. Pass what the bank's filter returned."
        )
    return shape[1:-1]


def _check_per_column(values: NDArray[Any] | None, shape: tuple[int, ...], name: str) -> None:
    if values is not None and values.shape != shape:
        raise ValueError(
            f"There must be one value for each column of {name}, in shape {shape}, got shape "
            f"{values.shape}."
        )


def _has_valid_values(array: Array, backend: Backend, allow_nan: bool) -> bool:
    """Whether it is finite, or with `allow_nan` not infinite. The array stays where it lives."""
    if not allow_nan:
        return backend.all_finite(array)
    xp = np if isinstance(array, np.ndarray) else backend.xp
    return not xp.isinf(array).any()


def _bad_value(array: Array, nodes: Sequence[Hashable], name: str, allow_nan: bool) -> ValueError:
    bad = np.isinf(array) if allow_nan else ~np.isfinite(array)
    index = np.unravel_index(bad.argmax(), bad.shape)
    remedy = (
        "Fill unknown values first, with spectralgcn.interpolate."
        if np.isnan(array[index])
        else "A signal must be finite: clip it, or mark the value as NaN and interpolate."
    )
    where = ", ".join(map(str, index))
    return ValueError(f"{name}[{where}], at node {nodes[index[0]]!r}, is {array[index]}. {remedy}")


def _map_chunks(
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
    rows, members, only_row = range(signal.ndim, signal.ndim + 3)
    new_axes = {rows: n_rows} | ({} if members_out is None else {members: members_out})
    axes = (rows, *columns, *([] if members_out is None else [members]))
    shares: tuple[Any, Any] = (None, None)
    if per_column is not None:
        chunks = (1, *(signal.chunks[axis] for axis in columns))
        shares = (dask.from_array(per_column[None], chunks), (only_row, *columns))

    # As a node of the task graph, it goes to each worker once, and keeps what it prepares there.
    token = uuid.uuid4().hex
    job = sys.modules["dask"].delayed(_Job(function, signal.npartitions), f"operator-{token}")
    meta = np.empty_like(signal._meta, dtype, shape=(0,) * len(axes))
    arguments = (job, None, signal, tuple(range(signal.ndim)), *shares)
    name = f"spectralgcn-{token}"
    return dask.blockwise(
        _Job.run, axes, *arguments, name=name, new_axes=new_axes, concatenate=True, meta=meta
    )


class _Job:
    """Opaque to Dask, which would look inside a partial or a tuple."""

    def __init__(self, function: Callable[..., Array], n_chunks: int) -> None:
        self._function, self._n_chunks = function, n_chunks

    def run(self, chunk: Array, share: NDArray[Any] | None) -> Array:
        with share_of_cores(self._n_chunks):
            return self._function(chunk, per_column=None if share is None else share[0, ...])


def share_of_cores(n_tasks: int) -> AbstractContextManager[None]:
    """Limit the threads of one of `n_tasks` Dask tasks that could run at the same time."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        at_once = n_tasks
    else:  # Only OMP_NUM_THREADS says which share of its machine a worker has.
        at_once = worker.state.nthreads if os.environ.get("OMP_NUM_THREADS") else thread_count()
    return limit_threads(max(1, thread_count() // at_once))
