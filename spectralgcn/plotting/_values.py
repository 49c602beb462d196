"""A caller's signal, ready to be drawn."""

from typing import Any

from numpy.typing import NDArray

from spectralgcn._core.graph import Graph
from spectralgcn._signals import as_signal
from spectralgcn._signals.containers import on_host


def host_signal(x: Any, graph: Graph, *, allow_nan: bool = False) -> NDArray[Any]:
    """The checked signal on the host, wherever it lives."""
    return on_host(as_signal(x, None, graph.nodes, name="x", allow_nan=allow_nan))
