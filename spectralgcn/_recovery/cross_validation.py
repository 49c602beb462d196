"""Tikhonov's τ by generalized cross-validation (Golub, Heath and Wahba, 1979).

The residual and the trace are both sums over the spectrum, so one set of Chebyshev moments gives
them for every τ up to a limit that grows with the square of the degree. Where the spectrum
is too long for that, moments of the resolvent (I + γL)⁻¹ give them for the values of τ around γ.
"""

import math
from typing import NamedTuple

import numpy as np

from spectralgcn._analysis.density.probes import SpectrumSampler, spectral_range, squeezing_gamma
from spectralgcn._base.arrays import Array, Floats, Integers, Mask
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Spectrum
from spectralgcn._numerics.moments import quadrature

MAX_MOMENTS = 2**14

_DEGREE_PER_ROOT = 12
"""At this many times √(τ·upper), the series of the residual's kernel is within about 1e-9."""
_TAUS_PER_DECADE = 32
_LEAST_STEP = -3 * _TAUS_PER_DECADE
_CLEAR_MINIMUM = _TAUS_PER_DECADE // 2
"""A minimum is accepted once the search has gone this many steps, a factor of 3, beyond it."""
_PROBES = 8
"""The data are as noisy as one probe, so these add only an eighth to the score's variance."""
_EXACT_UP_TO = 256
_REACH = 2 * _TAUS_PER_DECADE
"""The moments of one resolvent serve for this many steps of τ on either side of its γ."""
_MOST_STEPS = 8 * _TAUS_PER_DECADE
"""The largest γ, in steps above one over a typical eigenvalue."""


class _Window(NamedTuple):
    """Steps on the grid of τ, and the moments that give their scores."""

    first: int
    last: int
    degree: int
    gamma: float = 0.0


def best_taus(spectrum: Spectrum, seed: int, block: Array) -> Array:
    """The τ for each column, as a row on the backend."""
    backend, sampler = spectrum.backend, SpectrumSampler(spectrum)
    # The null part is never smoothed, and an offset would drown the rest in rounding.
    whole = sampler.symmetric(block)
    largest = backend.column_maxima(abs(whole))
    whole /= backend.xp.where(largest > 0, largest, 1.0)
    varying = sampler.without_null_part(whole)
    taus = np.zeros(block.shape[1])
    pending = np.flatnonzero(backend.to_host(backend.column_maxima(abs(varying))) > 1e-13)
    if len(pending):
        steps, unsettled = _search(spectrum, seed, varying[:, backend.to_device(pending)])
        taus[pending] = _stretch(steps) / spectrum.interval.upper
        if unsettled.any():
            warn(
                f"Cross-validation stopped at its limit, tau={taus.max():.3g}, and might "
                "smooth more. The signal may be all noise; if not, pass tau=."
            )
    return backend.to_device(taus[None])


def _search(spectrum: Spectrum, seed: int, block: Array) -> tuple[Integers, Mask]:
    """Each column's best step, and whether a larger one might still beat it.

    A column goes on to another window only while its best step is near that end of those seen.
    """
    width, windows = block.shape[1], _windows(spectrum)
    best, least, floors = np.zeros(width, int), np.full(width, np.inf), np.zeros(width)
    low, high = windows[0].first, windows[0].last
    may_fall, may_rise = np.ones(width, bool), np.ones(width, bool)
    for window in windows:
        columns = np.flatnonzero(may_fall if window.first < low else may_rise)
        if not len(columns):
            continue
        part = block[:, spectrum.backend.to_device(columns)]
        scores, floor = _scores(spectrum, seed, part, window)
        is_better = scores.min(axis=0) < least[columns]
        best[columns[is_better]] = window.first + scores.argmin(axis=0)[is_better]
        least[columns] = np.minimum(least[columns], scores.min(axis=0))
        floors[columns] = np.maximum(floors[columns], floor)
        low, high = min(low, window.first), max(high, window.last)
        may_fall = best < low + _CLEAR_MINIMUM
        may_rise &= (best > high - _CLEAR_MINIMUM) & (least > floors)
    return best, may_rise


def _scores(spectrum: Spectrum, seed: int, block: Array, window: _Window) -> tuple[Floats, Floats]:
    """Each column's score at each step, and one that no larger τ beats by much."""
    n, sampler = len(block), SpectrumSampler(spectrum, window.gamma)
    n_probes = n if n <= _EXACT_UP_TO else _PROBES
    probed = sampler.trace_moments(window.degree, n_probes, seed, as_signals=True)
    moments = np.c_[probed.mean(axis=1), sampler.moments(block, window.degree)]
    points, weights = quadrature(moments, sampler.interval)
    lam = points / (1 - points) / window.gamma if window.gamma else points.clip(0)
    stretches = _stretch(np.arange(window.first, window.last + 1))
    products = np.outer(stretches, lam / spectrum.interval.upper)
    removed = products / (1 + products)
    traces, residuals = removed @ weights[:, :1], removed**2 @ weights[:, 1:]
    # With τ the residual only grows, and the trace stays below the sum of its weights.
    floor = residuals[-1] / weights[:, 0].sum() ** 2
    return residuals / traces**2, floor * (1 + max(1e-4, 0.5 / n))


def _windows(spectrum: Spectrum) -> list[_Window]:
    """The one that suits most signals, then those below it, and then those above it."""
    ratio = spectral_range(spectrum)
    if squeezing_gamma(spectrum):
        typical = round(math.log10(ratio) * _TAUS_PER_DECADE)
        below = range(typical, _LEAST_STEP - _REACH, -2 * _REACH)
        above = range(typical + 2 * _REACH, typical + _MOST_STEPS + 1, 2 * _REACH)
        degree = math.ceil(_DEGREE_PER_ROOT * math.sqrt(_stretch(_REACH)))
        gammas = {step: _stretch(step) / spectrum.interval.upper for step in (*below, *above)}
        return [
            _Window(max(step - _REACH, _LEAST_STEP), step + _REACH, degree, gamma)
            for step, gamma in gammas.items()
        ]
    degrees = [math.ceil(min(_DEGREE_PER_ROOT * math.sqrt(100 * ratio), MAX_MOMENTS))]
    while degrees[-1] < MAX_MOMENTS:
        degrees.append(3 * degrees[-1] if 6 * degrees[-1] < MAX_MOMENTS else MAX_MOMENTS)
    ends = [2 * math.log10(degree / _DEGREE_PER_ROOT) * _TAUS_PER_DECADE for degree in degrees]
    return [
        _Window(_LEAST_STEP, math.ceil(end) - 1, degree)
        for end, degree in zip(ends, degrees, strict=True)
    ]


def _stretch(steps: Array) -> Array:
    """τ times the interval's upper end, at these steps of the grid."""
    return 10 ** (steps / _TAUS_PER_DECADE)
