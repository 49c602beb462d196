"""Signals for the tasks that take, or give, something for each column."""

import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._signals.containers import (
    Contents,
    axes_of,
    is_data_array,
    is_table,
    masked_as_nan,
    unpack,
)
from spectralgcn._signals.door import checked_signal, map_signal, working_dtype
from spectralgcn._signals.lazy import check_known_shape, is_lazy
from spectralgcn._signals.matching import Matched, match_axes, match_nodes
from spectralgcn._signals.results import only_row


def reduce_columns(
    function: Callable[[Array], Array],
    signal: Any,
    backend: Backend,
    nodes: Sequence[Hashable],
    name: str,
) -> Any:
    """The signal without its first axis, by a function from (n, width) to a real (1, width)."""
    row = map_signal(function, signal, backend, nodes, name=name, rows_out=[None])
    return only_row(declared_real(row))


def declared_real(result: Any) -> Any:
    """Give a real result a real dtype. A lazy one was declared with its signal's dtype."""
    return result.real if is_lazy(result.data if is_data_array(result) else result) else result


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


def for_columns_of(signal: Any, container: Any, name: str) -> Any:
    """The values of an argument that has one for each column of a signal, in the columns' order."""
    contents = unpack(with_dimensions_of(signal, container, first=1), name)
    strict = is_table(signal) and is_table(container)
    return match_axes(contents, axes_of(signal)[1:], name, "column", extra=True, strict=strict)


def with_columns_of(signal: Any, values: Any, container: Any, name: str) -> Any:
    """The values of a container of the signal's shape, with its columns in the signal's order."""
    contents = Contents(values, (None, *axes_of(container)[1:]))
    strict = is_table(signal) and is_table(container)
    return match_axes(contents, (None, *axes_of(signal)[1:]), name, "column", strict=strict)


def with_dimensions_of(signal: Any, container: Any, first: int = 0) -> Any:
    """A DataArray that has the signal's dimensions from `first` on, with them in that order."""
    both = is_data_array(signal) and is_data_array(container)
    if both and set(container.dims) == set(signal.dims[first:]):
        return container.transpose(*signal.dims[first:])
    return container


def combine(
    function: Callable[[Any, Array, Array], Array],
    values: Any,
    companion: NDArray[Any],
    backend: Backend,
    last_axis: int | None = None,
) -> Any:
    """``function(xp, values, companion)`` where the values live, and lazily if they are lazy.

    The companion is a host array with the values' shape, or with one row for all of theirs. The
    result has the values' shape and dtype, and one more axis if `last_axis` gives its length.
    """
    work = partial(_combine_chunk, function, backend)
    if not is_lazy(values):
        return work(values, companion)
    dask = sys.modules["dask.array"]
    axes, last = tuple(range(values.ndim)), {} if last_axis is None else {values.ndim: last_axis}
    rows = values.chunks[0] if len(companion) == values.shape[0] else (1,)
    chunked = dask.from_array(companion, (rows, *values.chunks[1:]))
    meta = np.empty_like(values._meta, shape=(0,) * (values.ndim + len(last)))
    return dask.blockwise(
        work, (*axes, *last), values, axes, chunked, axes, new_axes=last, meta=meta
    )


def _combine_chunk(
    function: Callable[[Any, Array, Array], Array], backend: Backend, values: Any, companion: Any
) -> Array:
    values = backend.accept(masked_as_nan(values))
    if isinstance(values, np.ndarray):
        return function(np, values, companion)
    return function(backend.xp, values, backend.to_device(companion))
