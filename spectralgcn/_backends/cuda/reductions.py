"""Reductions down the columns of a tall block, on the whole card and without a copy.

CuPy spreads a reduction over its results, so it gives a narrow block to a single thread block.
Here a first pass reduces many parts of each column at once, and further passes reduce the parts.
"""

import numpy as np

from spectralgcn._backends.cuda.launch import C_TYPES, THREADS, compile_instance
from spectralgcn._backends.cuda.runtime import load_cupy
from spectralgcn._base.arrays import Array

_SUM, _MAXIMUM, _DOT = range(3)

_MOST_THREADS = 2**18
"""About as many as the largest cards hold at once."""
_FIRST_ROWS, _LATER_ROWS = 8, 64
"""The rows of a part: few at first, to spread the reading, and then more, to save launches."""
_FEWEST_BLOCKS, _FEWEST_THREADS = 16, 4
"""A small pass gets small thread blocks, so that it still spreads over the card."""


def column_sums(block: Array) -> Array:
    if block.dtype.kind == "c":
        if block.flags.c_contiguous:
            return column_sums(block.view(block.real.dtype)).view(block.dtype)
        return column_sums(block.real) + 1j * column_sums(block.imag)
    if block.dtype not in C_TYPES or block.size == 0:
        return block.sum(axis=0)
    return _reduce(_SUM, block)


def column_maxima(block: Array) -> Array:
    if block.dtype not in C_TYPES or block.size == 0:
        return block.max(axis=0)
    return _reduce(_MAXIMUM, block)


def column_dots(left: Array, right: Array) -> Array:
    if left.shape != right.shape:
        left, right = load_cupy().broadcast_arrays(left, right)
    dtype = np.promote_types(left.dtype, right.dtype)
    left, right = left.astype(dtype, copy=False), right.astype(dtype, copy=False)
    if dtype.kind == "c":
        if left.flags.c_contiguous and right.flags.c_contiguous:
            pairs = column_dots(left.view(left.real.dtype), right.view(left.real.dtype))
            return pairs[0::2] + pairs[1::2]
        return column_dots(left.real, right.real) + column_dots(left.imag, right.imag)
    if dtype not in C_TYPES or left.size == 0:
        return (left * right).sum(axis=0)
    return _reduce(_DOT, left, right)


def _reduce(reduction: int, left: Array, right: Array = None) -> Array:
    n, width = left.shape
    n_parts = max(1, min(n // _FIRST_ROWS, _MOST_THREADS // width))
    parts = _run_pass(reduction, n_parts, left, right)
    while len(parts) > 1:
        n_parts = -(-len(parts) // _LATER_ROWS)
        parts = _run_pass(_MAXIMUM if reduction == _MAXIMUM else _SUM, n_parts, parts)
    return parts[0].astype(left.dtype, copy=False)


def _run_pass(reduction: int, n_parts: int, left: Array, right: Array = None) -> Array:
    cupy, (n, width) = load_cupy(), left.shape
    parts = cupy.empty((n_parts, width), np.float64)
    threads = THREADS
    while threads > _FEWEST_THREADS and parts.size < _FEWEST_BLOCKS * threads:
        threads //= 2
    compiled = compile_instance(cupy, f"reduce_columns<{C_TYPES[left.dtype]}>")
    arguments = reduction, n, width, n_parts, *_with_strides(left), *_with_strides(right), parts
    compiled((-(-parts.size // threads), 1), (threads, 1), arguments)
    return parts


def _with_strides(block: Array) -> tuple[Array, int, int]:
    down, across = (0, 0) if block is None else (step // block.itemsize for step in block.strides)
    return block, down, across
