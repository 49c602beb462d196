"""The contracts on a signal's shape, dtype, values and device, in one place."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._signals.containers import backend_of, computed, masked_as_nan
from spectralgcn._signals.lazy import check_known_shape, is_lazy, map_chunks
from spectralgcn._signals.matching import match_nodes
from spectralgcn._signals.results import relabel, split_members

_EXACT_IN_FLOAT32 = 2**24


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
        result = map_chunks(eager, values, per_column, n_rows, dtype, members_in, members_out)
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
        if per_column is not None:
            block = _numbered(block, backend)
            function = partial(_call_with_row, function, per_column.reshape(1, width), backend)
        with np.errstate(over="ignore", invalid="ignore"):
            result = backend.map_columns(function, block, copies)
        check_fits(result, backend, name, overflow_hint, allow_nan)
    else:
        result = array.astype(np.promote_types(array.dtype, least))
    result = result.reshape(n_rows, *inner, *last_out)
    return relabel(result, given, rows_out, members_in, members_out)


def _check_per_column(values: NDArray[Any] | None, shape: tuple[int, ...], name: str) -> None:
    if values is not None and values.shape != shape:
        raise ValueError(
            f"There must be one value for each column of {name}, in shape {shape}, got shape "
            f"{values.shape}."
        )


def _numbered(block: Array, backend: Backend) -> Array:
    """The block with each column's number below it, since a backend may split it by columns.

    The number has two digits, each of which float32 holds exactly.
    """
    xp = np if isinstance(block, np.ndarray) else backend.xp
    digits = np.empty((2, *block.shape[1:]), block.dtype)
    digits.T[...] = np.column_stack(divmod(np.arange(block.shape[1]), _EXACT_IN_FLOAT32))
    return xp.concatenate([block, xp.asarray(digits)])


def _call_with_row(
    function: Callable[..., Array], row: NDArray[Any], backend: Backend, numbered: Array
) -> Array:
    digits = backend.to_host(numbered[-2:]).real.astype(np.intp)
    high, low = digits.reshape(2, numbered.shape[1], -1)[:, :, 0]
    return function(numbered[:-2], row[:, high * _EXACT_IN_FLOAT32 + low])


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
