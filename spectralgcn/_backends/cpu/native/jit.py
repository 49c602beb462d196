"""What the loops are made of: their compilation, and instructions that Numba has no words for.

The disk cache is safe to share, to damage and to do without. The instructions, most of them on
short vectors of fixed length, are generic LLVM, which lowers them to AVX2, NEON or whatever the
processor has. Arrays are contiguous and are indexed flat, with no checks.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from spectralgcn._backends.cpu import reference

# Numba's cache notices edits to a function's own file only, so its name carries all of them.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(reference.__file__)]
_REVISION = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:8]

# LLVM inlines these, which compiles much faster than when Numba does.
inlined = numba.njit(
    forceinline=True,
    error_model="numpy",
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)

TILE_BYTES = 256
"""Half of the vector registers of AVX2 or NEON."""
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def compile_loop(function: Callable[..., Any], arguments: list[Any], *variant: object) -> Any:
    """Compile for one signature, without the GIL.

    Each variant gets a cache file of its own: processes that add different entries to one file
    at the same moment can end up with each other's code.
    """
    function.__qualname__ = "_".join(map(str, [function.__name__, *variant, _REVISION]))
    # No loop allocates. With its runtime, Numba would count references atomically for each row.
    options = {"nogil": True, "error_model": "numpy", "_nrt": False}
    signature = tuple(arguments)
    try:
        loop = numba.njit(cache=True, **options)(function)
        try:
            loop.compile(signature)
        except Exception:  # Unpickling a damaged file can raise anything.
            loop.recompile()  # This empties the cache's index, so the files are written afresh.
            loop.compile(signature)
    except (RuntimeError, OSError):  # No folder is writable, or the disk is full.
        return numba.njit(signature, **options)(function)
    loop.disable_compile()
    return loop


def is_enabled() -> bool:
    """False under NUMBA_DISABLE_JIT. The loops cannot run as plain Python."""
    return not numba.config.DISABLE_JIT


def reads(dtype: Any, ndim: int = 1, layout: str = "C") -> Any:
    """The type of an array argument that is only read. It accepts writable arrays too."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout, readonly=True)


def writes(dtype: Any, ndim: int = 1, layout: str = "C") -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout)


class Lanes(types.Type):
    """A tile of `rows` × `width` numbers that stays in registers."""

    def __init__(self, dtype: Any, rows: int, width: int) -> None:
        self.dtype, self.rows, self.width = dtype, rows, width
        super().__init__(f"Lanes({dtype}, {rows}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.rows * lanes.width))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of `array[offset]`, these being an intrinsic's first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(array.data, [offset], inbounds=True)


def _load_vector(builder: Any, address: Any, element: Any, count: int) -> Any:
    return builder.load(
        builder.bitcast(address, ir.VectorType(element, count).as_pointer()), align=4
    )


def _pick(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(places)), places)
    return builder.shuffle_vector(first, second, mask)


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, rows: Any, width: Any) -> Any:
    """A tile of zeros of the array's dtype. Both sizes are constant powers of two."""
    lanes = Lanes(array.dtype, rows.literal_value, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(lanes), None)

    return lanes(array, rows, width), emit


@intrinsic
def wide_zeros(_: Any, like: Any) -> Any:
    """A tile of zeros of the same shape in float64."""
    lanes = Lanes(types.float64, like.rows, like.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(lanes), None)

    return lanes(like), emit


@intrinsic
def load(_: Any, array: Any, offset: Any, like: Any) -> Any:
    """The tile that starts at array[offset]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return _load_vector(builder, address, values[2].type.element, values[2].type.count)

    return like(array, offset, like), emit


@intrinsic
def spread(_: Any, array: Any, offset: Any, like: Any) -> Any:
    """The tile whose row r is array[offset + r] throughout, or ones if the array is None."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tile = values[2].type
        if isinstance(array, types.NoneType):
            return ir.Constant(tile, [1.0] * tile.count)
        address = _address(context, builder, signature, values)
        column = _load_vector(builder, address, tile.element, like.rows)
        return _pick(builder, column, column, [lane // like.width for lane in range(tile.count)])

    return like(array, offset, like), emit


@intrinsic
def load_rows(_: Any, indices: Any, offset: Any, array: Any, start: Any, like: Any) -> Any:
    """The tile whose row r is row indices[offset + r] of the block at array[start]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = _address(context, builder, signature, values)
        block = builder.gep(
            context.make_array(array)(context, builder, values[2]).data, [values[3]]
        )
        parts = []
        for row in range(like.rows):
            index = builder.zext(builder.load(builder.gep(numbers, [_INT64(row)])), _INT64)
            address = builder.gep(block, [builder.mul(index, _INT64(like.width))])
            parts.append(_load_vector(builder, address, values[4].type.element, like.width))
        while len(parts) > 1:
            both = list(range(2 * parts[0].type.count))
            parts = [
                _pick(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return like(indices, offset, array, types.int64, like), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        vector = builder.bitcast(address, values[2].type.as_pointer())
        builder.store(values[2], vector, align=array.dtype.bitwidth // 8)

    return types.none(array, offset, lanes), emit


@intrinsic
def item(_: Any, array: Any, offset: Any) -> Any:
    """array[offset], with no test for a negative offset."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return array.dtype(array, offset), emit


@intrinsic
def add_product(_: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """total + factor·lanes, in the precision of `total`, for a number or a tile as the factor."""

    def convert(builder: Any, value: Any, kind: Lanes, tile: Any) -> Any:
        if kind.dtype == total.dtype:
            return value
        return (builder.fpext if total.dtype == types.float64 else builder.fptrunc)(value, tile)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tile, factors = values[0].type, values[1]
        if isinstance(factor, Lanes):
            factors = convert(builder, factors, factor, tile)
        else:
            scalar = context.cast(builder, factors, factor, total.dtype)
            first = builder.insert_element(ir.Constant(tile, None), scalar, _INT32(0))
            factors = _pick(builder, first, first, [0] * tile.count)
        product = builder.fmul(
            factors, convert(builder, values[2], lanes, tile), flags=["contract"]
        )
        return builder.fadd(values[0], product, flags=["contract"])

    return total(total, factor, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring array[offset] into the cache, unless the array is None. It never faults."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if isinstance(array, types.NoneType):
            return
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.none(array, offset), emit


@intrinsic
def advance(_: Any, counters: Any, offset: Any, seen: Any) -> Any:
    """Add 1 to counters[offset] if it still is `seen`, releasing earlier writes, and say if so."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        following = builder.add(values[2], _INT64(1))
        outcome = builder.cmpxchg(address, values[2], following, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(counters, offset, types.int64), emit


@intrinsic
def observe(_: Any, counters: Any, offset: Any) -> Any:
    """Read counters[offset], acquiring the writes that were released with it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, values), "acquire", 8)

    return types.int64(counters, offset), emit
