"""The one way into the CUDA code: the fused step, and reductions down the columns of a block.

CuPy checks no argument of a launch, so `bind` does.

CuPy spreads a reduction over its results, so it gives a narrow block to a single thread block.
Here a first pass reduces many parts of each column at once, and further passes reduce the parts.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from spectralgcn._backends.cuda.runtime import load_cupy
from spectralgcn._base.arrays import Array

PACK_SIZES = {"float": (4, 2, 1), "double": (2, 1)}
"""The columns that one thread may take: up to 16 bytes, the widest load."""

C_TYPES = {np.dtype(np.float32): "float", np.dtype(np.float64): "double"}
THREADS = 256
_WARP = 32
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
_MAX_GRID_Y = 65_535

# The arrays of step.cu, which follow the numbers of rows and packs. A block is (..., width).
_PRODUCT = {
    "slice_starts": "int64[]",
    "lengths": "int32[]",
    "indices": "int32[]",
    "values": "real[]",
    "order": "int32[]",
    "current": "block",
    "partials": "block",
}
PARAMETERS = {
    "sum_chunks": _PRODUCT,
    "step": _PRODUCT | {"diagonal": "real[]", "previous": "block", "terms": "block"},
}

INSTANCES = (
    *(
        f"{function}<{c_type}, {size}>"
        for function in PARAMETERS
        for c_type, sizes in PACK_SIZES.items()
        for size in sizes
    ),
    *(f"reduce_columns<{c_type}>" for c_type in PACK_SIZES),
)

_SUM, _MAXIMUM, _DOT = range(3)
_MOST_THREADS = 2**18
"""About as many as the largest cards hold at once."""
_FIRST_ROWS, _LATER_ROWS = 8, 64
"""The rows of a part: few at first, to spread the reading, and then more, to save launches."""
_FEWEST_BLOCKS, _FEWEST_THREADS = 16, 4
"""A small pass gets small thread blocks, so that it still spreads over the card."""


def read_source() -> str:
    folder = files(__package__)
    return "".join((folder / name).read_text("utf-8") for name in ["step.cu", "reductions.cu"])


def bind(
    function: str, n_rows: int, width: int, dtype: np.dtype, **arrays: Any
) -> Callable[..., None]:
    """A function of step.cu on these arrays, of which one that is left unread may be None.

    Each call of the result queues a launch on the current stream, and passes its own arguments
    last: Python's ints and floats. Checking takes far longer than launching, so it is done once.
    """
    cupy = load_cupy()
    device = cupy.cuda.get_device_id()
    array_types = {"int64[]": _INT64, "int32[]": _INT32, "real[]": dtype, "block": dtype}
    alignment = width * dtype.itemsize
    for name, kind in PARAMETERS[function].items():
        array = arrays[name]
        if array is None:
            continue
        if not (
            isinstance(array, cupy.ndarray)
            and array.data.device_id == device
            and array.dtype == array_types[kind]
            and array.flags.c_contiguous
            and (kind != "block" or array.shape[-1] == width)
        ):
            raise TypeError(
                f"{function} needs {name} as a row-major {array_types[kind]} array "
                f"on GPU {device}, got a {type(array).__module__} array of {array.dtype} with "
                f"shape {array.shape} and strides {array.strides}. This is a fault in "
                "spectralgcn; please report it."
            )
        if kind == "block":
            alignment |= array.data.ptr

    c_type = C_TYPES[dtype]
    # `alignment` is the bitwise OR of the row's length in bytes and of every block's address, so a
    # power of two divides it only if it divides them all. The widest such load is chosen.
    size = next(size for size in PACK_SIZES[c_type] if alignment % (size * dtype.itemsize) == 0)
    packs = width // size
    compiled = compile_instance(cupy, f"{function}<{c_type}, {size}>")
    grid, block = _tile(n_rows, packs)
    first = int(n_rows), int(packs), *map(arrays.get, PARAMETERS[function])
    return lambda *rest: compiled(grid, block, first + rest)


def _tile(n_rows: int, packs: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The grid and the block. A row's packs are shared evenly among tiles of up to a warp."""
    tiles = -(-packs // _WARP)
    lanes = -(-packs // tiles)
    rows = THREADS // lanes
    return (-(-n_rows // rows), min(tiles, _MAX_GRID_Y)), (lanes, rows)


@cache
def compile_instance(cupy: Any, instance: str) -> Any:
    """CuPy keeps the binary on disk, and loads it on each device that it is launched on."""
    return cupy.RawModule(code=read_source(), name_expressions=[instance]).get_function(instance)


def column_sums(block: Array) -> Array:
    if block.dtype.kind == "c":
        if block.flags.c_contiguous:
            return column_sums(block.view(block.real.dtype)).view(block.dtype)
        return column_sums(block.real) + 1j * column_sums(block.imag)
    return _reduce(_SUM, block)


def column_maxima(block: Array) -> Array:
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
    return _reduce(_DOT, left, right)


def _reduce(reduction: int, left: Array, right: Array = None) -> Array:
    if left.dtype not in C_TYPES or left.size == 0:
        values = left if right is None else left * right
        return values.max(axis=0) if reduction == _MAXIMUM else values.sum(axis=0)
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
