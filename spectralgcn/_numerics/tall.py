"""Products of tall blocks with each other and with small matrices.

After a threaded call, a BLAS keeps its threads spinning for some 0.1 s, which halves the speed of
the sparse steps that follow. So on the host a product is a stack of slabs, each too small for the
BLAS to thread, and the library's own threads share the stack.
"""

from collections.abc import Callable

import numpy as np

from spectralgcn._base.arrays import Array
from spectralgcn._base.threads import for_each

_UNTHREADED_WORK = 2**18
_SLAB_ROWS = 16, 128
_PIECE_ROWS = 4096
_DEVICE_PIECES = 8


def inner(left: Array, right: Array) -> Array:
    """leftᴴ·right."""
    if left.dtype.kind == "c":
        return _transposed_product(left, right.conj()).conj()
    return _transposed_product(left, right)


def _transposed_product(left: Array, right: Array) -> Array:
    if not isinstance(left, np.ndarray):
        return left.T @ right
    parts = {}

    def add(start: int, a: Array, b: Array) -> None:
        parts[start] = (a.swapaxes(1, 2) @ b).sum(axis=0)

    _for_slabs(add, left, right)
    return sum(parts[start] for start in sorted(parts))


def subtract_product(block: Array, tall: Array, small: Array) -> None:
    """block −= tall·small."""

    def subtract(start: int, a: Array, b: Array) -> None:
        a -= b @ small

    _for_slabs(subtract, block, tall)


def rotate(block: Array, small: Array) -> None:
    """block ← block·small."""

    def replace(start: int, a: Array, b: Array) -> None:
        a[...] = b @ small

    _for_slabs(replace, block, block)


def _for_slabs(function: Callable[[int, Array, Array], None], a: Array, b: Array) -> None:
    """Call `function` with a first row and views of the rows from there, until all are covered."""
    n = len(a)
    if not isinstance(a, np.ndarray):
        size = max(n // _DEVICE_PIECES, _PIECE_ROWS)
        for start in range(0, n, size):
            function(start, a[start : start + size], b[start : start + size])
        return
    rows = min(_UNTHREADED_WORK // (a.shape[1] * b.shape[1]), _SLAB_ROWS[1])
    wide = rows < _SLAB_ROWS[0]  # Then the product outweighs the spinning.
    rows = _PIECE_ROWS if wide else 1 << (rows.bit_length() - 1)
    starts = sorted({*range(0, n, _PIECE_ROWS), n - n % rows} - {n})
    stops = dict(zip(starts, [*starts[1:], n], strict=True))

    def call(start: int) -> None:
        piece, height = slice(start, stops[start]), min(rows, stops[start] - start)
        function(start, *(x[piece].reshape(-1, height, x.shape[1]) for x in (a, b)))

    if wide or n <= _PIECE_ROWS:
        for start in starts:
            call(start)
    else:
        for_each(call, starts)
