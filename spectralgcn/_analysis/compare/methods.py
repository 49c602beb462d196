"""The rows of a comparison: each function makes one kind of filter and adds it to the trial."""

from functools import partial

import numpy as np

from spectralgcn._analysis.compare import plan
from spectralgcn._analysis.compare.trial import Trial
from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.chebyshev import chebyshev_filter
from spectralgcn._core.filters.exact import exact_filter
from spectralgcn._core.filters.gcn import first_order_filter, gcn_filter
from spectralgcn._core.filters.rational import RationalFilter, fit_rational, least_cost, set_up
from spectralgcn._core.filters.series import PolynomialFilter
from spectralgcn._core.fourier import fourier_basis
from spectralgcn._core.fourier.solve import MAX_DENSE_NODES
from spectralgcn._core.laplacian import Laplacian, laplacian, spectrum_of
from spectralgcn.kernels._kernel import gains_at, traits_of


def choose_polynomial_reference(trial: Trial, affordable: int) -> None:
    f = plan.polynomial_reference(trial.L, trial.h, affordable)
    if f is None:
        remedy = " To measure errors, pass exact=True."
        if trial.L.graph.n_nodes > MAX_DENSE_NODES:
            remedy = " To measure errors, pass reference=."
        trial.notes.append(
            f"No error was measured: there is no exact filter, and the kernel jumps or is too "
            f"sharp for a Chebyshev filter of degree {affordable:,} to stand in for it. Estimates "
            "are relative to the signal." + remedy
        )
        return
    trial.measure_against(f, f"a Chebyshev filter of degree {f.degree:,}")
    floor = trial.worst_error(f.error_estimate * trial.peak)
    accuracy = (
        "and is accurate to rounding"
        if f.error_estimate < 1e-12
        else f"but resolves only errors above {floor:.0e}"
    )
    trial.notes.append(f"It stands in for the exact filter, {accuracy}.")


def add_exact(trial: Trial) -> Floats:
    """Add the exact filter, as the reference unless there is one. Return the eigenvalues."""
    L, n = trial.L, trial.L.graph.n_nodes
    # A full basis is too slow to make twice, so load its solver on a small one.
    fourier_basis(laplacian(1 - np.eye(3), backend=L.backend))
    basis, basis_seconds = trial.time(partial(fourier_basis, L))
    f, seconds = trial.time(partial(exact_filter, basis, trial.h))
    if trial.reference is None:
        trial.measure_against(f, "the exact filter")
    trial.add("exact", f, basis_seconds + seconds, k=n)
    return basis.eigenvalues


def add_partial(trial: Trial, k: int) -> None:
    try:
        basis, basis_seconds = trial.best_time(partial(fourier_basis, trial.L, k))
    except ConvergenceError:
        trial.notes.append(f"The partial basis of {k:,} vectors did not converge, and has no row.")
        return
    f, seconds = trial.time(partial(exact_filter, basis, trial.h))
    last = basis.eigenvalues[-1:]
    dropped = np.vstack([gains_at(trial.h, last), trial.gains[trial.lam > last]])
    trial.add("partial", f, basis_seconds + seconds, float(abs(dropped).max()), k=k)


def add_chebyshev(trial: Trial, degree: int, damping: str | None) -> None:
    make = partial(chebyshev_filter, trial.L, trial.h, degree=degree, damping=damping)
    f, seconds = trial.best_time(make)
    trial.add("chebyshev", f, seconds, f.error_estimate * trial.peak)


def add_rational(trial: Trial, *, only_if_quick: bool) -> None:
    """Its set-up includes the solver's, which a filter otherwise leaves to its first call."""

    def make() -> RationalFilter:
        spectrum_of(trial.L).forget_solver()
        f = fit_rational(trial.L, trial.h, None)
        set_up(f, trial.signal.shape[1])
        return f

    try:
        f = fit_rational(trial.L, trial.h, None)
    except ConvergenceError:
        trial.notes.append("The kernel is too rough for a rational filter, so that has no row.")
        return
    if only_if_quick and least_cost(f, trial.signal.shape[1]) > plan.RATIONAL_BUDGET:
        trial.notes.append("The rational filter would be slow. To measure it, pass rational=True.")
        return
    f, seconds = trial.best_time(make)
    trial.add("rational", f, seconds, f.error_estimate * trial.peak, degree=f.n_solves)


def add_fitted(trial: Trial) -> None:
    """Add the filters that have weights instead of a kernel, if there is something to fit."""
    if trial.reference is None:
        return
    if traits_of(trial.h).n_members or np.iscomplexobj(trial.gains):
        trial.notes.append("First order and the GCN rule fit one real kernel, so they have no row.")
        return
    L = trial.L
    theta0, theta1 = trial.best_weights(trial.signal, _first_order(L, 0.0, 1.0)(trial.signal))
    f, seconds = trial.best_time(partial(_first_order, L, theta0, theta1))
    trial.add("first-order", f, seconds, weights=(theta0, theta1))
    fitted = f"Weights fitted to this signal: first order ({theta0:.3g}, {theta1:.3g})"
    if spectrum_of(L).is_renormalizable:
        f, seconds = trial.best_time(partial(gcn_filter, L.graph, backend=L.backend))
        (theta,) = trial.best_weights(f(trial.signal))
        trial.add("gcn", f, seconds, weights=(theta,), factor=theta)
        fitted += f", GCN rule {theta:.3g}"
    trial.notes.append(fitted + ".")


def _first_order(L: Laplacian, theta0: float, theta1: float) -> Filter:
    """θ0·I + θ1·L̃, which on the symmetric Laplacian is `first_order_filter`."""
    if spectrum_of(L).is_renormalizable:
        return first_order_filter(L.graph, theta0, theta1, backend=L.backend)
    spectrum, coefficients = spectrum_of(L), np.array([theta0, theta1])
    return PolynomialFilter(
        spectrum.operator, L.graph.nodes, spectrum.interval, coefficients, method="first-order"
    )
