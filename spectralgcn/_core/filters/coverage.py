"""Whether a kernel, the interval that it is fitted on and the true spectrum suit each other."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import ConvergenceError, warn
from spectralgcn._core.laplacian import Spectrum
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.series import Series, fit_to_tolerance
from spectralgcn.kernels import Kernel
from spectralgcn.kernels._composite import source_of_each_column
from spectralgcn.kernels._kernel import gains_at, target_of, traits_of

_DESIGN_SLACK = 0.02
"""An estimate of the largest eigenvalue falls short by a smaller share, which does no harm."""
_HARMLESS_INFLATION = 1.5
_FINEST_TOL = 1e-14
_SAMPLES = 257
_FRACTIONS = np.r_[np.geomspace(1e-16, 1, 4097), np.linspace(0, 1, 16385)]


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
    fit = fit or partial(fit_to_tolerance, target_of(h, interval))
    series = fit(tol)
    ratio = inflation(h, spectrum, interval, series)
    if series.error * ratio > tol:
        with suppress(ConvergenceError):
            series = fit(max(tol / ratio, _FINEST_TOL))
    error = max(series.error, _FINEST_TOL / 10) * ratio if ratio > 1 else series.error
    if ratio > 1 and error > tol:
        warn(
            f"The kernel {h!r} is {ratio:.0e} times larger at an end of the interval {interval} "
            f"than on the eigenvalues, which lie in about {_inhabited(spectrum)}. So the filter's "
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
    if peak <= _HARMLESS_INFLATION or abs(gains_at(h, ends)).max() < 0.99 * peak:
        return 1.0
    points = np.linspace(*_inhabited(spectrum), _SAMPLES).clip(*interval)
    ratio = peak / max(float(abs(gains_at(h, points)).max()), 1.0)
    return ratio if ratio > _HARMLESS_INFLATION else 1.0


def _inhabited(spectrum: Spectrum) -> Interval:
    """From the least eigenvalue to the largest, both estimated from inside."""
    return Interval(spectrum.bottom_estimate, spectrum.top_estimate)


def dense_points(h: Kernel, interval: Interval) -> Floats:
    """Ascending values of λ that show every feature of a kernel, however close to the lower end."""
    marks = np.array(traits_of(h).marks)
    lam = np.r_[interval.lower + interval.width * _FRACTIONS, marks, np.nextafter(marks, np.inf)]
    return np.unique(lam.clip(*interval))


def _is_beyond_design(h: Kernel, eigenvalues: Interval) -> bool:
    end = traits_of(h).covered_up_to
    return max(-eigenvalues.lower, eigenvalues.upper - end) > _DESIGN_SLACK * end


def warn_of_short_design(h: Kernel, eigenvalues: Interval, spectrum: Spectrum) -> None:
    """The spectrum reaches at least as far as `eigenvalues`."""
    if not _is_beyond_design(h, eigenvalues):
        return
    found, remedy = eigenvalues.upper, f"lambda_max=L.spectral_bound, {spectrum.interval.upper:g}"
    end = traits_of(h).covered_up_to
    if -eigenvalues.lower > _DESIGN_SLACK * end:
        found = eigenvalues.lower
        remedy = "spectral_density(L).warp(bank), since a plain design starts at 0"
    warn(
        f"The bank was designed for lambda_max={end:g}, but L has an eigenvalue of "
        f"{found:.4g}, so it misses or lumps together some frequencies. Design it with {remedy}."
    )


def warn_of_poor_fit(h: Kernel, spectrum: Spectrum, interval: Interval, series: Series) -> None:
    for member, peak in zip(source_of_each_column(h), series.peaks, strict=True):
        if peak == 0 and traits_of(member).is_opaque and interval.width > 0:
            warn(
                f"The kernel {member!r} is zero wherever it was sampled on {interval}, so its "
                "filter is zero. A narrow band can be missed: write it with kernels.Gaussian or "
                "kernels.BandPass, which declare where they lie."
            )
            break
    if _is_beyond_design(h, interval):
        warn_of_short_design(h, _inhabited(spectrum), spectrum)
