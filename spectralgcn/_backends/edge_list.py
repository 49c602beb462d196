"""The product on the host with a layer's list of edges, used too seldom to repay sorting it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from spectralgcn._backends.cpu.backend import numba_is_enabled
from spectralgcn._base.threads import for_each, thread_count

COMPILED_FROM = 100_000
"""Far lower than for a filter, since a layer in training runs often enough to repay Numba."""

_BATCH = 2048
_WORK_PER_THREAD = 10_000_000
_MOST_THREADS = 16
"""Each thread reads the whole list to find the edges of its rows, so more would gain little."""


def listed_product(
    sources: NDArray[np.int32],
    targets: NDArray[np.int32],
    weights: NDArray[Any],
    signal: NDArray[Any],
    scale: float,
) -> NDArray[Any]:
    """scale·M·signal for a real (n, width) signal. The ends of the edges must all be below n."""
    n, work = len(signal), len(sources) * signal.shape[1]
    weights = np.ascontiguousarray(weights, signal.dtype)
    if work < COMPILED_FROM or not numba_is_enabled():
        matrix = coo_array((scale * weights, (targets, sources)), (n, n))
        return (matrix @ signal).reshape(signal.shape)
    from spectralgcn._backends.cpu.native.products import compile_scatter

    loop, edges = compile_scatter(signal.dtype), (sources, targets, weights)
    signal = np.require(signal, requirements=["C", "A"])
    result = np.empty(signal.shape, signal.dtype)
    parts = min(thread_count(), _MOST_THREADS, work // _WORK_PER_THREAD + 1)

    def fill(part: int) -> None:
        workspace = np.empty(_BATCH, np.uint64)
        loop(edges, scale, signal, result, workspace, n * part // parts, n * (part + 1) // parts)

    for_each(fill, range(parts))
    return result
