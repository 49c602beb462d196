"""Ways to remove white noise of unit variance. Each learns its gains from a guide signal."""

from collections.abc import Callable
from functools import partial

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._recovery.power import PowerEstimator
from spectralgcn._recovery.recover import fillers
from spectralgcn._recovery.recover.bands import (
    FEW_COLUMNS,
    Bands,
    blurred,
    cosines,
    from_cosines,
    row_scales,
    thinned,
)
from spectralgcn._recovery.recover.covariance import LearnedCovariance
from spectralgcn._recovery.recover.geometry import Geometry
from spectralgcn._recovery.recover.snapshots import with_likely_spectrum
from spectralgcn._recovery.total_variation import TotalVariation

LEAST_SCORED = 1000
"""On fewer values SURE is so noisy that its choice does worse than the likeliest spectrum."""

_SAMPLE = 2**19
_VARIATION_TOL = 1e-3

Shrinker = Callable[[Floats], Floats]
Guided = Callable[[Floats, Floats], Floats]
"""From a block of the guide and one of the signal to the latter, shrunk."""


class Shrinkers:
    """Gives the methods for a guide. What is chosen and not estimated stays as for the first."""

    def __init__(self, geometry: Geometry, first: Floats, time: bool) -> None:
        self._geometry, self._time = geometry, time
        self._has_history = first.shape[1] >= FEW_COLUMNS
        self._bands = Bands(first.shape[1], time)
        self._covariance = LearnedCovariance(geometry)
        self._period = fillers.find_period(first) if time and self._has_history else None
        self._power = None if geometry.is_dense else PowerEstimator(geometry.spectrum, 32, 0)

    def __call__(self, guide: Floats) -> dict[str, Shrinker]:
        """The part of a name after a colon tells the settings of one method apart."""
        methods: dict[str, Shrinker] = {"unchanged": np.copy}
        if self._time:
            for width in (0.7, 2.0):
                methods[f"Gaussian in time:{width}"] = partial(blurred, width=width)
        if not self._has_history:
            return methods | self._on_graph(guide)
        coefficients = self._bands.analyze(guide)
        blocks = [coefficients[:, band] for band in self._bands.slices]

        def by_band(shrink: Guided, bases: list[Floats] | None = None) -> Shrinker:
            return partial(_by_band, self._bands, blocks, shrink, bases)

        methods["Wiener at each node"] = by_band(_at_rows)
        methods["keeping spikes"] = partial(_keeping_spikes, guide)
        if self._time:
            methods["Wiener in a sliding window"] = by_band(_in_window)
        if self._period is not None:
            methods["mean over the cycle"] = partial(_about_cycle, self._period, guide)
        if not self._geometry.is_dense:
            return methods | {"Wiener on the graph": by_band(self._by_polynomial)}

        modes = [self._geometry.modes[1]] * len(blocks)
        methods["Wiener on the graph"] = by_band(_at_rows, modes)
        scales = [row_scales(block) for block in blocks]
        scaled = [block / scale for block, scale in zip(blocks, scales, strict=True)]
        covariances = self._covariance(scaled, refit=False)
        pairs = [np.linalg.eigh(s * C * s.T) for s, C in zip(scales, covariances, strict=True)]
        axes = [vectors for _, vectors in pairs]
        # A guide whose power along each axis is the model's own, and not the measured one.
        ideal = [vectors @ np.sqrt(powers.clip(0))[:, None] for powers, vectors in pairs]
        methods["learned covariance:modelled"] = partial(
            _by_band, self._bands, ideal, _at_rows, axes
        )
        methods["learned covariance"] = by_band(_at_rows, axes)
        if self._time:
            methods["Wiener on the graph and in time"] = by_band(_by_frequency, modes)
            methods["learned covariance:by frequency"] = by_band(_by_frequency, axes)
            methods["learned covariance in a sliding window"] = by_band(_in_window, axes)
        return methods

    def _on_graph(self, guide: Floats) -> dict[str, Shrinker]:
        geometry, everywhere = self._geometry, np.ones((len(guide), 1), bool)
        methods: dict[str, Shrinker] = {}
        if geometry.is_dense:
            methods["Wiener on the graph"] = partial(with_likely_spectrum, geometry, guide)
        else:
            methods["Wiener on the graph"] = partial(self._by_polynomial, guide)
            for tau in (0.5, 4.0, 30.0):
                methods[f"Tikhonov:{tau}"] = partial(geometry.smooth, known=everywhere, tau=tau)
        if guide.size >= LEAST_SCORED and geometry.spectrum.edge_form is not None:
            flatten = TotalVariation(geometry.laplacian, None, _VARIATION_TOL)
            for tau in (1.5, 4.0):
                methods[f"total variation:{tau}"] = partial(flatten, taus=np.array([[tau]]))
        return methods

    def _by_polynomial(self, guide: Floats, block: Floats) -> Floats:
        assert self._power is not None
        return self._power.wiener(thinned(guide, _SAMPLE), 1.0)(block)


def _by_band(
    bands: Bands, guides: list[Floats], shrink: Guided, bases: list[Floats] | None, y: Floats
) -> Floats:
    coefficients = bands.analyze(y)
    for b, band in enumerate(bands.slices):
        guide, block = guides[b], coefficients[:, band]
        if bases is None:
            coefficients[:, band] = shrink(guide, block)
        else:
            coefficients[:, band] = bases[b] @ shrink(bases[b].T @ guide, bases[b].T @ block)
    return bands.synthesize(coefficients) + y.mean(axis=1, keepdims=True)


def _gains(power: Floats) -> Floats:
    """Wiener's, for a power that includes that of the noise."""
    return 1 - 1 / np.maximum(power, 1.0)


def _at_rows(guide: Floats, block: Floats) -> Floats:
    return block * _gains(np.square(guide).mean(axis=1, keepdims=True))


def _by_frequency(guide: Floats, block: Floats) -> Floats:
    return block * _gains(blurred(blurred(guide**2, 2.0), 0.7, axis=0))


def _in_window(guide: Floats, block: Floats) -> Floats:
    """The inverse transform of one band is a series in time, with fewer and longer steps."""
    return cosines(from_cosines(block) * _gains(blurred(from_cosines(guide) ** 2, 3.0)))


def _keeping_spikes(guide: Floats, y: Floats) -> Floats:
    """Pull toward the node's usual level all but the values that stand out of the noise."""
    level = guide.mean(axis=1, keepdims=True)
    for _ in range(3):
        level = level + (guide - level).clip(-1.5, 1.5).mean(axis=1, keepdims=True)
    odds = np.exp(np.minimum(np.square(guide - level) / 2 - 3.5, 30))
    return level + (y - level) * (odds / (1 + odds))


def _about_cycle(period: int, guide: Floats, y: Floats) -> Floats:
    """Keep the mean at each phase, and as much of the rest as that phase has above the noise."""
    everywhere = np.ones(y.shape, bool)
    cycle = partial(fillers.cycle_means, known=everywhere, period=period)
    power, profile = cycle(np.square(guide - cycle(guide))), cycle(y)
    return profile + (y - profile) * _gains(blurred(power, 1.0))
