"""Device memory: what stays there, how much a job takes, and what to do when it runs out."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from spectralgcn._backends.cuda.runtime import load_cupy
from spectralgcn._base.arrays import Array

WORKING_BYTES = 4 * 2**30
"""Wider jobs go in panels. It is not read from the card, so that their width is repeatable."""
_LARGEST_STAGED = 2**24
"""The size in bytes above which `upload` avoids CuPy's page-locked buffer."""


def upload(array: Array) -> Array:
    """An array on the current device, copied only if it is not there.

    `cupy.asarray` stages a host array in page-locked memory, which CuPy rounds up to a power of two
    and keeps. A large one is left to the driver, which passes it through small buffers of its own.
    """
    cupy = load_cupy()
    if not isinstance(array, np.ndarray) or array.nbytes <= _LARGEST_STAGED:
        return cupy.asarray(array)
    order: Any = "F" if array.flags.f_contiguous else "C"
    host = np.asarray(array, array.dtype.newbyteorder("="), order)
    on_device = cupy.empty(host.shape, host.dtype, order)
    on_device.set(host)
    cupy.cuda.get_current_stream().synchronize()  # The caller may now change or free the source.
    return on_device


class Resident:
    """Constant host arrays, uploaded to each device at their first use there. A call gets them."""

    def __init__(self, purpose: str, *arrays: Array) -> None:
        self._purpose = purpose
        self._host = arrays
        self._by_device: dict[int, tuple[Array, ...]] = {}

    def __call__(self) -> tuple[Array, ...]:
        cupy = load_cupy()
        device = cupy.cuda.Device()
        if device.id not in self._by_device:
            megabytes = sum(array.nbytes for array in self._host) / 1e6
            wanted = f"{self._purpose} ({megabytes:,.1f} MB)"
            with explain_shortage(wanted, "A float32 signal needs less than a float64 one."):
                arrays = tuple(map(upload, self._host))
            cupy.cuda.get_current_stream().synchronize()  # Other streams will not wait for it.
            if self._by_device.setdefault(device.id, arrays) is arrays:
                weakref.finalize(self, _release, device, arrays).atexit = False
        return self._by_device[device.id]


def _release(device: Any, arrays: tuple[Array, ...]) -> None:
    """Hold the arrays until no stream reads them. CuPy's pool tracks only the allocating stream."""
    device.synchronize()


def columns_at_once(bytes_per_column: int, width: int) -> int:
    fitting = max(1, WORKING_BYTES // max(1, bytes_per_column))  # A block may have no rows.
    if fitting >= width:
        return width
    return fitting - fitting % 4 or fitting  # Four columns are loaded as one.


@contextmanager
def explain_shortage(wanted: str, remedy: str) -> Iterator[None]:
    """Add to CuPy's out-of-memory error what the memory was for, and a way out."""
    try:
        yield
    except load_cupy().cuda.memory.OutOfMemoryError as error:
        raise MemoryError(
            f"The GPU has too little free memory for {wanted}. {error} {remedy} Or free other "
            'device arrays, or run on the CPU with .to("numpy").'
        ) from error
