"""A caller's Dask array as a block with a chunk of rows for each part, and the way back."""

import math
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np

from spectralgcn._backends import get_backend
from spectralgcn._core.graph.partitioned import WHAT_RUNS
from spectralgcn._signals.containers import is_data_array, is_lazy, masked_as_nan
from spectralgcn._signals.door import (
    check_fits,
    check_known_shape,
    check_rows,
    checked_signal,
    column_shape,
    working_dtype,
)
from spectralgcn._signals.matching import Matched, goes_by_position, match_nodes
from spectralgcn._signals.results import relabel, split_members


def map_parts(
    function: Callable[[Any], Any],
    signal: Any,
    part_rows: tuple[int, ...],
    *,
    name: str = "x",
    members_in: int | None = None,
    members_out: int | None = None,
    makes_complex: bool = False,
    overflow_hint: str = "",
) -> Any:
    """As `map_signal`, for a function of lazy blocks. Values are checked when they are computed."""
    n = sum(part_rows)
    given = _matched(signal, n, name)
    values = masked_as_nan(given.values if members_in is None else split_members(given))
    check_known_shape(values, name)
    check_rows(values.shape, n, name)
    inner = column_shape(values.shape, members_in, name)
    dtype = working_dtype(values.dtype, name)
    last_in = () if members_in is None else (members_in,)
    last_out = () if members_out is None else (members_out,)
    chunks = (*values.chunks[: 1 + len(inner)], *((count,) for count in last_out))

    if width := math.prod(inner):
        # Chunks of columns stay apart, so that a task holds only one of them.
        wanted = {0: part_rows} | dict.fromkeys(range(2, values.ndim), -1)
        if inner:
            wanted[1] = tuple(filter(None, values.chunks[1]))
        by_part = values.rechunk(wanted, method="tasks")
        meta = np.empty((0,) * values.ndim, dtype)
        block = by_part.map_blocks(_checked, f"a chunk of {name}", dtype, meta=meta)
        result = function(block.reshape(n, width, *last_in))
        result = result.map_blocks(_finite, name, overflow_hint, meta=result._meta)
        result = result.reshape(n, *inner, *last_out).rechunk(chunks, method="tasks")
    else:
        dtype = np.promote_types(dtype, np.complex64 if makes_complex else dtype)
        result = da.empty((n, *inner, *last_out), dtype=dtype, chunks=chunks)
    return relabel(result, given, None, members_in, members_out)


def _matched(signal: Any, n: int, name: str) -> Matched:
    values = signal.data if is_data_array(signal) else signal
    if not is_lazy(values):
        raise TypeError(
            f"On a partitioned graph, {name} must be a Dask array, got {type(values).__name__}. "
            f"Make one with dask.array.from_zarr or from_array. {WHAT_RUNS}"
        )
    # With no labels to match, `match_nodes` would compute a DataArray.
    if goes_by_position(signal, range(n)):
        return Matched(values)
    return match_nodes(signal, range(n), name)


def _checked(chunk: Any, name: str, declared: np.dtype, block_info: Any = None) -> Any:
    nodes = range(*block_info[0]["array-location"][0])
    values = checked_signal(chunk, get_backend("numpy"), nodes, name)
    # Dask does not check that a chunk has its array's dtype, and all parts must agree.
    return values.astype(declared, casting="same_kind", copy=False)


def _finite(chunk: Any, name: str, hint: str) -> Any:
    check_fits(chunk, get_backend("numpy"), name, hint)
    return chunk
