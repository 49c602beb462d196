"""Removing noise of unit variance from columns that each stand alone, on a small graph.

One column is too little to measure the power at each frequency, or to choose τ by SURE. So a family
of models is weighted by its likelihood instead.
"""

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._recovery.recover.geometry import Geometry

_SPREADS = np.array([0.1, 0.4, 1.0, 3.0, 12.0])
"""How many times further than the model expects a node may stray from the others, in variance."""
_PRIOR_COUNTS = np.array([1.0, 1.6, 4.0, 1.1, 0.3])
"""Of nodes with each spread. They keep a small graph close to the Gaussian model."""


def with_likely_spectrum(geometry: Geometry, guide: Floats, y: Floats) -> Floats:
    """Wiener's filter, but a node that stands far out from its neighbours is believed."""
    modes = geometry.modes[1]
    removed = _removed_shares(geometry, guide)
    # With Q the inverse covariance, the filter takes Q·y away. Node i lies (Q·y)ᵢ/Qᵢᵢ from what
    # the others predict of it, where the model expects a variance of 1/Qᵢᵢ, the noise included.
    expected = 1 / (modes**2 @ removed)
    pulls = [modes @ (removed * (modes.T @ (a - a.mean(axis=0)))) for a in (guide, y)]
    return y - pulls[1] * expected * _mean_precision(pulls[0] * expected, expected)


def _removed_shares(geometry: Geometry, guide: Floats) -> Floats:
    """1 − Wiener's gain at each frequency, averaged over the spectra a·(λ + ε)⁻ᵖ."""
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
