"""Carrying a caller's signal from one graph to another."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from numpy.typing import NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._signals import map_signal
from spectralgcn._signals.containers import backend_of, is_data_array

HostMap = Callable[[NDArray[Any]], NDArray[Any]]


def transfer(
    function: HostMap,
    signal: Any,
    nodes: Sequence[Hashable],
    nodes_out: Sequence[Hashable] | None = None,
    name: str = "x",
) -> Any:
    """Apply a map of host blocks. The result has the signal's precision, device and container."""
    backend = backend_of(signal.data if is_data_array(signal) else signal)
    apply = partial(_on_host, function, backend)
    return map_signal(apply, signal, backend, nodes, name=name, rows_out=nodes_out)


def _on_host(function: HostMap, backend: Backend, block: Array) -> Array:
    return backend.to_device(function(backend.to_host(block)).astype(block.dtype, copy=False))
