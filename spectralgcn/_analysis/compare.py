"""`compare`, and what it chooses when it is not told: the reference, the degrees and the bases."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._analysis.comparison import Comparison, Responses
from spectralgcn._analysis.trial import Trial
from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn._core.filters.base import Filter, action_of
from spectralgcn._core.filters.chebyshev import chebyshev_filter
from spectralgcn._core.fourier.solve import MAX_DENSE_NODES
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.series import MAX_DEGREE
from spectralgcn._signals import as_signal
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel, traits_of

# Each of these three is some seconds of work on two cores.
_EXACT_UP_TO = 3_000
_MULTIPLICATIONS = 2e10
_RATIONAL_COST = 2e9

_REFERENCE_DEGREES = (256, 30_000)
_ROUNDING = 1e-14
_WORST_REFERENCE = 1e-4
_TOP_DEGREE = 1024
_MOST_DEGREES = 7
_MOST_ZEROS = 128


def compare(
    L: Laplacian,
    kernel: KernelLike,
    x: Any = None,
    *,
    degrees: Iterable[int] | None = None,
    ks: Iterable[int] | None = None,
    damping: str | None = None,
    exact: bool | None = None,
    reference: Filter | None = None,
    rational: bool | None = None,
) -> Comparison:
    """Measure how far each approximation is from the exact filter, and what it costs.

    There is a row for the exact filter, each partial basis, each Chebyshev degree, the rational
    filter, the first-order filter and, on the symmetric Laplacian, the GCN rule. The last two get
    the weights that suit this signal best. A row's error is ‖y − h(L)·x‖ / ‖h(L)·x‖.

    Without the exact filter, h(L)·x comes from a Chebyshev filter at rounding level, or the best
    one that takes seconds. If none is close, as for a kernel that jumps, no error is measured.
    The notes under the table say which it was.

    Parameters
    ----------
    L
        The Laplacian. The filters run on its backend, and transfers are left out of the times.
    kernel
        Any function of λ, or a `kernels.Bank`.
    x
        The signal, of shape (n,) or (n, ...). The default is seeded white noise, which weighs all
        frequencies alike.
    degrees
        The Chebyshev degrees. The default is powers of two, until one is accurate or slow.
    ks
        The sizes of the partial bases, of the smallest eigenvalues. The default is about 16 and
        64 beside the exact filter, and otherwise none.
    damping
        As in `chebyshev_filter`, for the Chebyshev rows.
    exact
        Whether to compute the full basis. The default is to do so up to 3,000 nodes.
    reference
        A filter of your own to measure the errors against.
    rational
        Whether to include `rational_filter`. The default is to do so if that takes only seconds.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(50), "symmetric")
    >>> result = sg.compare(L, sg.kernels.Heat(5.0), degrees=[4, 16], ks=[])
    >>> [row.label for row in result.rows if row.error < 1e-3]
    ['exact', 'Chebyshev, degree 16', 'rational, 11 solves']
    """
    n_entries, n, h = spectrum_of(L).operator.n_entries, L.graph.n_nodes, as_kernel(kernel)
    degrees = _checked_counts("degrees", degrees, at_least=0, at_most=MAX_DEGREE)
    ks = _checked_counts("ks", ks, at_least=1, at_most=n)
    check_choice("damping", damping, [None, "jackson"])
    _check_switches(n, exact, rational)
    if reference is not None:
        _check_reference(reference, L, h)
    signal = _host_signal(L, x)
    width = signal.shape[1]
    affordable = int(np.clip(_MULTIPLICATIONS // (n_entries * width), *_REFERENCE_DEGREES))
    if exact is None:
        exact = n <= _EXACT_UP_TO

    trial = Trial(L, h, signal)
    source: str | None = "exact"
    if reference is not None:
        source = "given"
        trial.measure_against(reference, f"the given {reference!r}")
    elif not exact:
        source = _measure_against_polynomial(trial, affordable)
    if exact:
        eigenvalues = trial.add_exact()
        ks = _default_ks(eigenvalues) if ks is None else ks
    for k in ks or []:
        trial.add_partial(k)
    if degrees is None:
        degrees = _default_degrees(L, h, damping, affordable, signal.dtype)
    for degree in degrees:
        trial.add_chebyshev(degree, damping)
    if rational or rational is None:
        trial.add_rational(budget=math.inf if rational else _RATIONAL_COST)
    trial.add_fitted()

    what = "white noise" if x is None else f"a {signal.dtype} signal of width {width:,}"
    title = f"{h!r} on {what}\n{L.graph!r}, {L.kind} Laplacian, {L.backend} backend"
    responses = Responses(trial.lam, trial.gains, tuple(trial.responses))
    return Comparison(title, tuple(trial.rows), source, tuple(trial.notes), responses)


def _measure_against_polynomial(trial: Trial, affordable: int) -> str | None:
    """Take the most accurate Chebyshev filter that is affordable, unless even that is far off."""
    reachable = chebyshev_filter(trial.L, trial.h, degree=affordable).error_estimate
    if reachable > _WORST_REFERENCE:
        remedy = "reference=" if trial.L.graph.n_nodes > MAX_DENSE_NODES else "exact=True"
        trial.notes.append(
            f"No error was measured: there is no exact filter, and the kernel jumps or is too "
            f"sharp for a Chebyshev filter of degree {affordable:,} to stand in for it. Estimates "
            f"are relative to the signal. To measure errors, pass {remedy}."
        )
        return None
    f = chebyshev_filter(trial.L, trial.h, tol=max(2 * reachable, _ROUNDING))
    trial.measure_against(f, f"a Chebyshev filter of degree {f.degree:,}")
    accuracy = "and is accurate to rounding"
    if f.error_estimate >= 100 * _ROUNDING:
        accuracy = f"but resolves only errors above {trial.worst_error(f.error_estimate):.0e}"
    trial.notes.append(f"It stands in for the exact filter, {accuracy}.")
    return f.method


def _default_degrees(
    L: Laplacian, h: Kernel, damping: str | None, affordable: int, dtype: np.dtype
) -> list[int]:
    """Powers of two, up to the first that is accurate or the last that is quick."""
    tol = max(traits_of(h).default_tol, float(np.finfo(dtype).eps))
    degrees = [1]
    while 2 * degrees[-1] <= min(_TOP_DEGREE, affordable // 4):
        if chebyshev_filter(L, h, degree=degrees[-1], damping=damping).error_estimate <= tol:
            break
        degrees.append(2 * degrees[-1])
    return degrees if len(degrees) <= _MOST_DEGREES else degrees[::-2][::-1]


def _default_ks(eigenvalues: Floats) -> list[int]:
    """Up to 16 and 64, and one more for each further component, cutting no eigenspace."""
    n = len(eigenvalues)
    repeated_zeros = int(np.clip((eigenvalues == 0).sum() - 1, 0, _MOST_ZEROS))
    ends = 1 + np.flatnonzero(np.diff(eigenvalues) > 1e-6 * abs(eigenvalues).max())
    below = [ends[ends <= wanted + repeated_zeros] for wanted in (min(16, n // 4), min(64, n // 2))]
    return sorted({int(choices[-1]) for choices in below if choices.size})


def _checked_counts(name: str, counts: Iterable[int] | None, **limits: int) -> list[int] | None:
    if counts is None:
        return None
    if not isinstance(counts, Iterable):
        raise TypeError(f"{name} must list integers, such as [4, 16], got {counts!r}.")
    return sorted({check_integer(f"Each of {name}", count, **limits) for count in counts})


def _check_switches(n: int, exact: bool | None, rational: bool | None) -> None:
    for name, value in [("exact", exact), ("rational", rational)]:
        if not isinstance(value, bool | np.bool_ | None):
            raise TypeError(f"{name} must be True, False or None, got {value!r}.")
    if exact and n > MAX_DENSE_NODES:
        raise ValueError(
            f"exact=True is refused above {MAX_DENSE_NODES:,} nodes, and this graph has {n:,}. "
            "Leave it out to measure against a Chebyshev filter."
        )


def _check_reference(reference: Filter, L: Laplacian, h: Kernel) -> None:
    action = action_of(reference, "reference")
    fits = action.n_members == traits_of(h).n_members and not action.n_times
    if not fits or tuple(action.nodes) != tuple(L.graph.nodes):
        raise ValueError(
            f"reference is {reference!r}, which has other nodes than L or other members than the "
            "kernel. Make it from the same Laplacian and kernel."
        )


def _host_signal(L: Laplacian, x: Any) -> NDArray[Any]:
    """The signal as a row-major (n, width) block."""
    if x is None:
        return np.random.default_rng(0).standard_normal((L.graph.n_nodes, 1))
    backend = spectrum_of(L).backend
    signal = backend.to_host(as_signal(x, backend, L.graph.nodes, name="x"))
    if not signal.any():
        raise ValueError(
            "x is zero or empty, so every filter is right on it. Pass another signal, or none to "
            "use white noise."
        )
    return np.ascontiguousarray(signal.reshape(len(signal), -1))
