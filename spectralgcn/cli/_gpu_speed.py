"""A filter's time on the GPU, beside a plain CuPy loop and the CPU."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from spectralgcn import graphs, kernels
from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Array
from spectralgcn._core.filters.chebyshev import chebyshev_filter
from spectralgcn._core.laplacian import laplacian
from spectralgcn.cli._gpu_agreement import relative_difference

DEGREE, WIDTH = 30, 16
SIZES = (10_000, 100_000, 1_000_000)

_MOST_CALLS = 20
_STOP_AFTER_SECONDS = 5
"""The next graph takes about ten times as long, so a slow machine stops early."""


class Timing(NamedTuple):
    n_nodes: int
    gpu: float
    loop: float
    cpu: float


def time_growing_graphs() -> Iterator[Timing]:
    """Seconds for a prepared filter, whose signal is already where it runs."""
    for n in SIZES:
        started = time.perf_counter()
        timing = _time_graph(n)
        yield timing
        # The first graph's total includes compiling, which does not come again.
        spent = 3 * sum(timing[1:]) if n == SIZES[0] else time.perf_counter() - started
        if spent > _STOP_AFTER_SECONDS:
            return


def cupy_loop(shifted: sparse.csr_array, coefficients: list[float]) -> Callable[[Array], Array]:
    """Clenshaw's recurrence in `shifted` by ``A @ X``, which need not copy column-major blocks."""
    from cupyx.scipy.sparse import csr_matrix

    cupy, doubled = get_backend("cupy").xp, csr_matrix(2 * shifted)

    def apply(x: Array) -> Array:
        columns = cupy.ascontiguousarray(x.T)
        newer, older = coefficients[-1] * columns, cupy.zeros_like(columns)
        # b_k = c_k·x + 2·A·b_(k+1) − b_(k+2), and the last step takes A in place of 2·A.
        for k in reversed(range(len(coefficients) - 1)):
            new = (doubled @ newer.T).T
            if k == 0:
                new *= 0.5
            new -= older
            new += cupy.multiply(columns, coefficients[k], out=older)
            newer, older = new, newer
        return newer.T

    return apply


def _time_graph(n: int) -> Timing:
    gpu = get_backend("cupy")
    L = laplacian(graphs.sensor(n, seed=0), "symmetric")
    on_cpu = chebyshev_filter(L, kernels.Heat(10.0), degree=DEGREE)
    shifted = (L.matrix - sparse.eye_array(n)).astype(np.float32)
    x = np.random.default_rng(0).standard_normal((n, WIDTH), np.float32)
    cpu_seconds, expected = _best_time(on_cpu, x)
    seconds = []
    methods: dict[str, Callable[[Array], Array]] = {
        "GPU": on_cpu.to("cupy"),
        "CuPy loop": cupy_loop(shifted, on_cpu.coefficients.tolist()),
    }
    for name, method in methods.items():
        least, result = _best_time(method, gpu.to_device(x))
        difference = relative_difference(gpu.to_host(result), expected)
        if difference > 1e-4:
            raise ArithmeticError(
                f"On {n:,} nodes the {name} differs from the CPU by {difference:.0e}."
            )
        seconds.append(least)
    return Timing(n, seconds[0], seconds[1], cpu_seconds)


def _best_time(function: Callable[[Array], Array], x: Array) -> tuple[float, Array]:
    """The least time of the calls that follow a first one, and their result."""
    gpu = get_backend("cupy")
    times: list[float] = []
    while len(times) < 2 or (len(times) < _MOST_CALLS and sum(times[1:]) < 0.3):
        gpu.synchronize()
        started = time.perf_counter()
        result = function(x)
        gpu.synchronize()
        times.append(time.perf_counter() - started)
    return min(times[1:]), result
