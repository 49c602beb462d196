"""Removing noise by the blend with the least SURE, Stein's unbiased estimate of the risk.

For noise of unit variance on N values, the mean squared error of f(y) is on average
‖f(y) − y‖²/N − 1 + 2·div f/N. The gains depend on y, so the divergence is taken of the whole
procedure, by a finite difference along random signs (Ramani, Blu and Unser, 2008).
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._recovery.power import PowerEstimator
from spectralgcn._recovery.recover.blend import Blend, best_shares, named
from spectralgcn._recovery.recover.field import (
    FEW_COLUMNS,
    SAMPLE,
    Bands,
    LearnedCovariance,
    blurred,
    cosines,
    from_cosines,
    row_scales,
    thinned,
)
from spectralgcn._recovery.recover.gaps import cycle_means, find_period
from spectralgcn._recovery.recover.geometry import Geometry
from spectralgcn._recovery.total_variation import TotalVariation

_STEP = 0.1
_PROBED_VALUES, _MAX_PROBES = 30_000, 8
_LEAST_SCORED, _MAX_SCORED = 1000, 2**20
"""On fewer values SURE is so noisy that its choice does worse than the likeliest spectrum."""
_TOL = 1e-3
_SPREADS = np.array([0.1, 0.4, 1.0, 3.0, 12.0])
"""How many times further than the model expects a node may stray from the others, in variance."""
_PRIOR_COUNTS = np.array([1.0, 1.6, 4.0, 1.1, 0.3])
"""Of nodes with each spread. They keep a small graph close to the Gaussian model."""

Shrinker = Callable[[Floats], Floats]
Guided = Callable[[Floats, Floats], Floats]
"""From a block of the guide and one of the signal to the latter, shrunk."""


def remove_noise(
    geometry: Geometry, y: Floats, draw: Floats, noise: float, time: bool, rng: np.random.Generator
) -> Blend:
    """`y` has its gaps filled with their means, and `draw` with plausible noisy readings.

    The means are no readings, so it is the draw that sets the gains and is scored.
    """
    guide = draw / noise
    shrinkers = Shrinkers(geometry, guide, time)
    methods = shrinkers(guide)
    rows = np.s_[:: math.ceil(y.size / _MAX_SCORED)]
    results = np.array([method(guide)[rows].flatten() for method in methods.values()])

    n_probes = min(math.ceil(_PROBED_VALUES / y.size), _MAX_PROBES)
    divergences = np.zeros(len(methods))
    for _ in range(n_probes):
        signs = rng.integers(2, size=y.shape, dtype=np.int8) * 2 - 1
        moved = guide + _STEP * signs
        again = shrinkers(moved)
        slopes = np.array([again[name](moved)[rows].flatten() for name in methods])
        slopes -= results
        divergences += slopes @ signs[rows].ravel() / (_STEP * slopes.shape[1] * n_probes)
    del moved, again, slopes

    removed = results - guide[rows].ravel()
    weights = best_shares(removed, 2 * divergences)
    risk = np.mean((weights @ removed) ** 2) - 1 + 2 * weights @ divergences
    # SURE is a small difference of large terms. An ideal Wiener filter's risk is div f/N.
    risk = max(risk, weights @ divergences * 0.6)
    shares, signal = named(list(methods), weights), y / noise
    clean = np.asarray(sum(share * methods[name](signal) for name, share in shares.items()))
    # The draw stood in for the missing readings. What it changed is error that SURE did not see.
    risk += np.mean((clean[rows].ravel() - weights @ results) ** 2)
    return Blend(clean * noise, shares, float(risk * noise**2))


class Shrinkers:
    """Gives the methods that remove noise of unit variance, with their gains learned from a guide.

    What is chosen and not estimated stays as it was for the first guide.
    """

    def __init__(self, geometry: Geometry, first: Floats, time: bool) -> None:
        self._geometry, self._time = geometry, time
        self._has_history = first.shape[1] >= FEW_COLUMNS
        self._bands = Bands(first.shape[1], time)
        self._covariance = LearnedCovariance(geometry)
        self._period = find_period(first) if time and self._has_history else None
        self._power = None if geometry.is_dense else PowerEstimator(geometry.laplacian, 32, 0)

    def __call__(self, guide: Floats) -> dict[str, Shrinker]:
        """The part of a name after a colon tells the settings of one method apart."""
        methods: dict[str, Shrinker] = {"unchanged": np.copy}
        if self._time:
            methods["Gaussian in time"] = partial(blurred, width=2.0)
        if self._has_history:
            return methods | self._for_series(guide)
        if self._time:  # On so few instants, the wider window leaves little but the mean.
            methods["Gaussian in time:narrow"] = partial(blurred, width=0.7)
        elif self._geometry.is_dense and guide.size < _LEAST_SCORED:
            return self._for_snapshots(guide)
        return methods | self._for_snapshots(guide)

    def _for_series(self, guide: Floats) -> dict[str, Shrinker]:
        coefficients = self._bands.analyze(guide)
        blocks = [coefficients[:, band] for band in self._bands.slices]

        def by_band(shrink: Guided, axes: list[Floats] | None = None) -> Shrinker:
            return partial(_by_band, self._bands, blocks, shrink, axes)

        methods = {"Wiener at each node": by_band(_at_rows)}
        methods["keeping spikes"] = partial(_keeping_spikes, guide)
        if self._time:
            methods["Wiener in a sliding window"] = by_band(_in_window)
        if self._period is not None:
            methods["mean over the cycle"] = partial(_about_cycle, self._period, guide)
        if not self._geometry.is_dense:
            return methods | {"Wiener on the graph": by_band(self._by_polynomial)}

        modes = [self._geometry.modes[1]] * len(blocks)
        methods["Wiener on the graph"] = by_band(_at_rows, modes)
        if self._time and len(blocks) == 1:  # No octaves tell slow changes from fast ones.
            methods["Wiener on the graph and in time"] = by_band(_by_frequency, modes)
        scales = [row_scales(block) for block in blocks]
        scaled = [block / scale for block, scale in zip(blocks, scales, strict=True)]
        covariances = self._covariance(scaled, refit=False)
        axes = [np.linalg.eigh(s * C * s.T)[1] for s, C in zip(scales, covariances, strict=True)]
        methods["learned covariance"] = by_band(_at_rows, axes)
        if self._time:
            methods["learned covariance in a sliding window"] = by_band(_in_window, axes)
        return methods

    def _for_snapshots(self, guide: Floats) -> dict[str, Shrinker]:
        geometry = self._geometry
        methods: dict[str, Shrinker] = {}
        if geometry.is_dense:
            methods["Wiener on the graph"] = partial(_with_likely_spectrum, geometry, guide)
        else:
            methods["Wiener on the graph"] = partial(self._by_polynomial, guide)
        if guide.size >= _LEAST_SCORED and geometry.spectrum.edge_form is not None:
            flatten = TotalVariation(geometry.laplacian, None, _TOL)
            for tau in (1.5, 4.0):
                methods[f"total variation:{tau}"] = partial(flatten, taus=np.array([[tau]]))
        return methods

    def _by_polynomial(self, guide: Floats, block: Floats) -> Floats:
        assert self._power is not None
        return self._power.wiener(thinned(guide, SAMPLE), 1.0, _TOL)(block)


def _by_band(
    bands: Bands, guides: list[Floats], shrink: Guided, axes: list[Floats] | None, y: Floats
) -> Floats:
    """Shrink each band at the nodes, or along that band's own axes."""
    coefficients = bands.analyze(y)
    for b, band in enumerate(bands.slices):
        guide, block = guides[b], coefficients[:, band]
        if axes is None:
            coefficients[:, band] = shrink(guide, block)
        else:
            coefficients[:, band] = axes[b] @ shrink(axes[b].T @ guide, axes[b].T @ block)
    return bands.synthesize(coefficients) + y.mean(axis=1, keepdims=True)


def _gains(power: Floats) -> Floats:
    """Wiener's, for a power that includes that of the noise."""
    return 1 - 1 / np.maximum(power, 1.0)


def _at_rows(guide: Floats, block: Floats) -> Floats:
    return block * _gains(np.square(guide).mean(axis=1, keepdims=True))


def _by_frequency(guide: Floats, block: Floats) -> Floats:
    return block * _gains(blurred(blurred(guide**2, 2.0).T, 0.7).T)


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
    cycle = partial(cycle_means, known=np.ones(y.shape, bool), period=period)
    power, profile = cycle(np.square(guide - cycle(guide))), cycle(y)
    return profile + (y - profile) * _gains(blurred(power, 1.0))


def _with_likely_spectrum(geometry: Geometry, guide: Floats, y: Floats) -> Floats:
    """Wiener's filter, but a node that stands far out from its neighbours is believed."""
    modes = geometry.modes[1]
    removed = _removed_shares(geometry, guide)
    # With Q the inverse covariance, the filter takes Q·y away. Node i lies (Q·y)ᵢ/Qᵢᵢ from what
    # the others predict of it, where the model expects a variance of 1/Qᵢᵢ, the noise included.
    expected = 1 / (modes**2 @ removed)
    pulls = [modes @ (removed * (modes.T @ (a - a.mean(axis=0)))) for a in (guide, y)]
    return y - pulls[1] * expected * _mean_precision(pulls[0] * expected, expected)


def _removed_shares(geometry: Geometry, guide: Floats) -> Floats:
    """1 − Wiener's gain at each frequency, averaged over the spectra a·(λ + ε)⁻ᵖ.

    One column is too little to measure the power, so each spectrum is weighted by its likelihood.
    """
    eigenvalues, modes = geometry.modes
    power = np.square(modes.T @ (guide - guide.mean(axis=0)))
    shapes = [(eigenvalues + shift) ** -p for shift in (0.01, 0.1, 1.0) for p in (0, 0.5, 1, 2, 3)]
    typical = [shape / np.median(shape) for shape in shapes]
    levels = np.geomspace(1e-4, max(10 * power.mean(), 1.0), 48)
    spectra = 1 + np.multiply.outer(levels, typical).reshape(-1, geometry.n)
    # The first mode held the mean, which is gone.
    scores = -(np.log(spectra[:, 1:]).sum(axis=1, keepdims=True) + (1 / spectra) @ power) / 2
    # The prior is flat in the signal's amplitude, and so leans toward changing little.
    scores += np.log(levels).repeat(len(typical))[:, None] / 2
    weights = np.exp(scores - scores.max(axis=0))
    return (1 / spectra).T @ (weights / weights.sum(axis=0))


def _mean_precision(misses: Floats, expected: Floats) -> Floats:
    """The posterior mean of 1/variance for each miss, under a fitted mixture of spreads."""
    variances = 1 + np.multiply.outer(np.maximum(expected - 1, 0), _SPREADS)
    scores = -(misses[..., None] ** 2 / variances + np.log(variances)) / 2
    likelihoods, counts = np.exp(scores - scores.max(axis=-1, keepdims=True)), _PRIOR_COUNTS
    for _ in range(15):
        posterior = likelihoods * counts
        posterior /= posterior.sum(axis=-1, keepdims=True)
        counts = posterior.sum(axis=0) + _PRIOR_COUNTS
    return (posterior / variances).sum(axis=-1)
