"""Every way to apply a kernel, measured on one signal."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._analysis.compare import methods, plan
from spectralgcn._analysis.compare.comparison import Comparison
from spectralgcn._analysis.compare.trial import Trial
from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn._core.filters.base import Filter, action_of
from spectralgcn._core.fourier.solve import MAX_DENSE_NODES
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.series import MAX_DEGREE
from spectralgcn._signals import as_signal
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel, traits_of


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
        Whether to include `rational_filter`. The default is to do so if that takes only seconds,
        unless `degrees` is given.

    Returns
    -------
    Comparison
        It prints as a table, and has the `rows` and a `plot` method.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(50), "symmetric")
    >>> result = sg.compare(L, sg.kernels.Heat(5.0), degrees=[4, 16], ks=[])
    >>> [row.label for row in result.rows if row.error < 1e-3]
    ['exact', 'Chebyshev, degree 16']
    """
    spectrum = spectrum_of(L)
    h = as_kernel(kernel)
    n = L.graph.n_nodes
    degrees = _checked_counts("degrees", degrees, at_least=0, at_most=MAX_DEGREE)
    ks = _checked_counts("ks", ks, at_least=1, at_most=n)
    check_choice("damping", damping, [None, "jackson"])
    _check_switch("rational", rational)
    exact = _checked_exact(exact, n)
    _check_reference(reference, L, h)
    signal = _host_signal(L, x)
    affordable = plan.affordable_degree(spectrum.operator, signal.shape[1])

    trial = Trial(L, h, signal)
    source = "given" if reference else "exact" if exact else "chebyshev"
    if reference:
        trial.measure_against(reference, f"the given {reference!r}")
    elif not exact:
        methods.choose_polynomial_reference(trial, affordable)
    if exact:
        eigenvalues = methods.add_exact(trial)
        ks = plan.default_ks(eigenvalues) if ks is None else ks
    for k in ks or []:
        methods.add_partial(trial, k)
    wants_rational = degrees is None if rational is None else rational
    if degrees is None:
        degrees = plan.default_degrees(L, h, damping, affordable, signal.dtype)
    for degree in degrees:
        methods.add_chebyshev(trial, degree, damping)
    if wants_rational:
        methods.add_rational(trial, only_if_quick=rational is None)
    methods.add_fitted(trial)

    what = "white noise" if x is None else f"a {signal.dtype} signal of width {signal.shape[1]:,}"
    title = f"{h!r} on {what}\n{L.graph!r}, {L.kind} Laplacian, {L.backend} backend"
    measured = None if trial.reference is None else source
    return Comparison(title, tuple(trial.rows), measured, tuple(trial.notes), trial.responses())


def _checked_counts(name: str, counts: Iterable[int] | None, **limits: int) -> list[int] | None:
    if counts is None:
        return None
    if not isinstance(counts, Iterable):
        raise TypeError(f"{name} must list integers, such as [4, 16], got {counts!r}.")
    return sorted(set(map(partial(check_integer, f"Each of {name}", **limits), counts)))


def _check_switch(name: str, value: bool | None) -> None:
    if not isinstance(value, bool | np.bool_ | None):
        raise TypeError(f"{name} must be True, False or None, got {value!r}.")


def _checked_exact(exact: bool | None, n: int) -> bool:
    _check_switch("exact", exact)
    if exact and n > MAX_DENSE_NODES:
        raise ValueError(
            f"exact=True is refused above {MAX_DENSE_NODES:,} nodes, and this graph has {n:,}. "
            "Leave it out to measure against a Chebyshev filter."
        )
    return n <= plan.EXACT_UP_TO if exact is None else bool(exact)


def _check_reference(reference: Filter | None, L: Laplacian, h: Kernel) -> None:
    if reference is None:
        return
    if not isinstance(reference, Filter):
        raise TypeError(
            f"reference must be a filter, such as exact_filter(basis, kernel), got "
            f"{type(reference).__name__}."
        )
    action = action_of(reference)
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
