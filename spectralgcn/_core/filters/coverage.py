"""Whether a kernel, the interval that it is fitted on and the true spectrum suit each other."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from spectralgcn._base.errors import ConvergenceError, warn
from spectralgcn._core.laplacian import Spectrum
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.series import Series, fit_to_tolerance
from spectralgcn.kernels import Bank, Kernel

_DESIGN_SLACK = 0.02
"""An estimate of the largest eigenvalue falls short by a smaller share, which does no harm."""
_HARMLESS_INFLATION = 1.5
_FINEST_TOL = 1e-14
_SAMPLES = 257


def fit_on_spectrum(
    h: Kernel,
    spectrum: Spectrum,
    interval: Interval,
    tol: float,
    fit: Callable[[float], Series] | None = None,
) -> Series:
    """A series whose error is at most `tol` times the largest gain on the spectrum itself.

    `fit` gives the series for a tolerance, if it is not the plain Chebyshev series.
    """
    fit = fit or partial(fit_to_tolerance, h._target(interval))
    series = fit(tol)
    ratio = inflation(h, spectrum, interval, series)
    if series.error * ratio > tol:
        with suppress(ConvergenceError):
            series = fit(max(tol / ratio, _FINEST_TOL))
    error = max(series.error, _FINEST_TOL / 10) * ratio if ratio > 1 else series.error
    if ratio > 1 and error > tol:
        warn(
            f"The kernel {h!r} is {ratio:.0e} times larger at an end of the interval {interval} "
            f"than on the eigenvalues, which lie in about {inhabited(spectrum)}. So the filter's "
            f"error may be {error:.0e} of its largest gain, above tol={tol:g}. Use exact_filter, "
            "or pass a lambda_max= just above the largest eigenvalue if that is the loose end."
        )
    return series._replace(error=error)


def inflation(h: Kernel, spectrum: Spectrum, interval: Interval, series: Series) -> float:
    """How many times the largest gain on the interval exceeds that on the spectrum.

    It is measured only for a kernel that amplifies, and does so most at an end of the interval.
    A gain of 1 always counts as reached, so that a band with no eigenvalue in it is no cause.
    """
    peak = float(series.peaks.max())
    ends = np.array([interval.upper] if spectrum.has_null_space else interval)
    if peak <= _HARMLESS_INFLATION or abs(h._sample(ends)).max() < 0.99 * peak:
        return 1.0
    points = np.linspace(*inhabited(spectrum), _SAMPLES).clip(*interval)
    ratio = peak / max(float(abs(h._sample(points)).max()), 1.0)
    return ratio if ratio > _HARMLESS_INFLATION else 1.0


def inhabited(spectrum: Spectrum) -> Interval:
    """From the least eigenvalue to the largest, both estimated from inside."""
    return Interval(spectrum.bottom_estimate, spectrum.top_estimate)


def is_beyond_design(h: Kernel, eigenvalues: Interval) -> bool:
    return (
        max(-eigenvalues.lower, eigenvalues.upper - h._covered_up_to)
        > _DESIGN_SLACK * h._covered_up_to
    )


def warn_of_short_design(h: Kernel, eigenvalues: Interval, spectrum: Spectrum) -> None:
    """The spectrum reaches at least as far as `eigenvalues`."""
    if not is_beyond_design(h, eigenvalues):
        return
    found, remedy = eigenvalues.upper, f"lambda_max=L.spectral_bound, {spectrum.interval.upper:g}"
    if -eigenvalues.lower > _DESIGN_SLACK * h._covered_up_to:
        found = eigenvalues.lower
        remedy = "spectral_density(L).warp(bank), since a plain design starts at 0"
    warn(
        f"The bank was designed for lambda_max={h._covered_up_to:g}, but L has an eigenvalue of "
        f"{found:.4g}, so it misses or lumps together some frequencies. Design it with {remedy}."
    )


def warn_of_poor_fit(h: Kernel, spectrum: Spectrum, interval: Interval, series: Series) -> None:
    warn_of_missed_band(h, series, interval)
    if is_beyond_design(h, interval):
        warn_of_short_design(h, inhabited(spectrum), spectrum)


def warn_of_missed_band(kernel: Kernel, series: Series, interval: Interval) -> None:
    for member, peak in zip(_members(kernel), series.peaks, strict=True):
        if peak == 0 and member._is_opaque and interval.width > 0:
            warn(
                f"The kernel {member!r} is zero wherever it was sampled on {interval}, so its "
                "filter is zero. A narrow band can be missed: write it with kernels.Gaussian or "
                "kernels.BandPass, which declare where they lie."
            )
            return


def _members(kernel: Kernel) -> list[Kernel]:
    """The kernel that gives each column of values."""
    if type(kernel) is Bank:
        return [member for part in kernel._parts for member in _members(part)]
    return [kernel] * (kernel._n_members or 1)
