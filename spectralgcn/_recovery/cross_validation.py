"""Tikhonov's τ by generalized cross-validation (Golub, Heath and Wahba, 1979).

The residual and the trace are both sums over the spectrum, so one set of Chebyshev moments gives
them for every τ up to a limit that grows with the square of the degree. Where the spectrum
is too long for that, moments of the resolvent (I + γL)⁻¹ give them for the values of τ around γ.
"""

import math
from typing import Any

import numpy as np

from spectralgcn._analysis.density.probes import SpectrumSampler, spectral_range, squeezing_gamma
from spectralgcn._base.arrays import Array, Floats
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.moments import quadrature
from spectralgcn._recovery.smoothing import check_semidefinite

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


class CrossValidation:
    """A function from a block to its τ for each column, as a row on the backend."""

    def __init__(self, L: Laplacian, seed: int) -> None:
        spectrum = spectrum_of(L)
        check_semidefinite(spectrum)
        self._spectrum, self._backend = spectrum, spectrum.backend
        self._sampler = SpectrumSampler(spectrum)
        self._seed = seed

    def __call__(self, block: Array) -> Array:
        # The null part is never smoothed, and an offset would drown the rest in rounding.
        backend, whole = self._backend, self._sampler.symmetric(block)
        largest = backend.column_maxima(abs(whole))
        whole /= backend.xp.where(largest > 0, largest, 1.0)
        varying = self._sampler.without_null_part(whole)
        taus = np.zeros(block.shape[1])
        pending = np.flatnonzero(backend.to_host(backend.column_maxima(abs(varying))) > 1e-13)
        if len(pending):
            search = self._by_solves if squeezing_gamma(self._spectrum) else self._by_products
            steps, settled = search(varying[:, backend.to_device(pending)])
            taus[pending] = _stretch(steps) / self._spectrum.interval.upper
            if not settled.all():
                warn(
                    f"Cross-validation stopped at its limit, tau={taus.max():.3g}, and might "
                    "smooth more. The signal may be all noise; if not, pass tau=."
                )
        return backend.to_device(taus[None])

    def _by_products(self, block: Array) -> tuple[Array, Array]:
        """Each column's best step, and whether it is sure. The degree grows until it is."""
        lower, upper = self._spectrum.interval
        enough_for_most = _DEGREE_PER_ROOT * math.sqrt(100 * spectral_range(self._spectrum))
        degree = math.ceil(min(enough_for_most, MAX_MOMENTS))
        best, settled = np.zeros(block.shape[1], int), np.zeros(block.shape[1], bool)
        while len(pending := np.flatnonzero(~settled)):
            end = math.ceil(2 * math.log10(degree / _DEGREE_PER_ROOT) * _TAUS_PER_DECADE)
            steps = np.arange(_LEAST_STEP, end)
            moments = self._moments(self._sampler, block, pending, degree)
            points, weights = quadrature(moments, Interval(lower / upper, 1.0))
            scores, floor = _scores(np.outer(_stretch(steps), points.clip(0)), weights, len(block))
            best[pending] = steps[scores.argmin(axis=0)]
            is_clear = best[pending] < end - _CLEAR_MINIMUM
            settled[pending] = is_clear | (scores.min(axis=0) <= floor)
            if degree == MAX_MOMENTS:
                break
            degree = 3 * degree if 6 * degree < MAX_MOMENTS else MAX_MOMENTS
        return best, settled

    def _by_solves(self, block: Array) -> tuple[Array, Array]:
        """The same, from a γ that suits a typical node, moved on while the best τ is at an end."""
        width, upper = block.shape[1], self._spectrum.interval.upper
        best, least, floors = np.zeros(width, int), np.full(width, np.inf), np.zeros(width)
        offsets = np.arange(-_REACH, _REACH + 1)
        degree = math.ceil(_DEGREE_PER_ROOT * math.sqrt(_stretch(_REACH)))

        def look_around(middle: int, columns: Array) -> None:
            sampler = SpectrumSampler(self._spectrum, float(_stretch(middle)) / upper)
            s, weights = quadrature(
                self._moments(sampler, block, columns, degree), sampler.interval
            )
            products = np.outer(_stretch(offsets), s / (1 - s))  # γλ is s/(1 − s).
            scores, floor = _scores(products, weights, len(block))
            scores[middle + offsets < _LEAST_STEP] = np.inf
            is_better = scores.min(axis=0) < least[columns]
            best[columns[is_better]] = middle + offsets[scores.argmin(axis=0)[is_better]]
            least[columns] = np.minimum(least[columns], scores.min(axis=0))
            floors[columns] = np.maximum(floors[columns], floor)

        low = high = first = round(math.log10(spectral_range(self._spectrum)) * _TAUS_PER_DECADE)
        look_around(first, np.arange(width))
        while low - _REACH > _LEAST_STEP and (open_ := best < low - _REACH + _CLEAR_MINIMUM).any():
            low -= 2 * _REACH
            look_around(low, np.flatnonzero(open_))
        while (open_ := (best > high + _REACH - _CLEAR_MINIMUM) & (least > floors)).any():
            high += 2 * _REACH
            if high > first + _MOST_STEPS:
                break
            look_around(high, np.flatnonzero(open_))
        return best, ~open_

    def _moments(
        self, sampler: SpectrumSampler, block: Array, columns: Array, degree: int
    ) -> Floats:
        """Those of the trace, and then those of the columns."""
        n_probes = len(block) if len(block) <= _EXACT_UP_TO else _PROBES
        probed = sampler.trace_moments(degree, n_probes, self._seed, as_signals=True)
        chosen = block[:, self._backend.to_device(columns)]
        return np.c_[probed.mean(axis=1), sampler.moments(chosen, degree)]


def _stretch(steps: Any) -> Any:
    """τ times the interval's upper end, at these steps of the grid."""
    return 10 ** (steps / _TAUS_PER_DECADE)


def _scores(products: Floats, weights: Floats, n: int) -> tuple[Floats, Floats]:
    """From τλ at each τ and point: each column's scores, and one that no larger τ beats by much."""
    removed = products / (1 + products)
    residuals = removed**2 @ weights[:, 1:]
    # With τ the residual only grows, and the trace stays below its limit, the sum of its weights.
    floor = residuals[-1] / weights[:, 0].sum() ** 2
    return residuals / (removed @ weights[:, :1]) ** 2, floor * (1 + max(1e-4, 0.5 / n))
