"""Removing noise by the blend with the least SURE, Stein's unbiased estimate of the risk.

For noise of unit variance on N values, the mean squared error of f(y) is on average
‖f(y) − y‖²/N − 1 + 2·div f/N. The gains depend on y, so the divergence is taken of the whole
procedure, by a finite difference along random signs (Ramani, Blu and Unser, 2008).
"""

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._recovery.recover.blend import Estimate, best_shares, named
from spectralgcn._recovery.recover.geometry import Geometry
from spectralgcn._recovery.recover.shrinkers import LEAST_SCORED, Shrinkers

_STEP = 0.1
_PROBED_VALUES, _MAX_PROBES = 30_000, 8
_MAX_SCORED = 2**20


def remove_noise(
    geometry: Geometry, y: Floats, draw: Floats, noise: float, time: bool, rng: np.random.Generator
) -> Estimate:
    """`y` has its gaps filled with their means, and `draw` with plausible noisy readings.

    The means are no readings, so it is the draw that sets the gains and is scored.
    """
    guide = draw / noise
    shrinkers = Shrinkers(geometry, guide, time)
    methods = shrinkers(guide)
    if y.size < LEAST_SCORED and not time and len(methods) == 2:
        del methods["unchanged"]
    rows = np.s_[:: -(-y.size // _MAX_SCORED)]
    results = np.array([method(guide)[rows].flatten() for method in methods.values()])

    n_probes = min(-(-_PROBED_VALUES // y.size), _MAX_PROBES)
    divergences = np.zeros(len(methods))
    for _ in range(n_probes):
        signs = rng.integers(2, size=y.shape, dtype=np.int8) * 2 - 1
        moved = guide + _STEP * signs
        again = shrinkers(moved)
        slopes = (
            np.array([again[name](moved)[rows].flatten() for name in methods]) - results
        ) / _STEP
        divergences += slopes @ signs[rows].ravel() / (slopes.shape[1] * n_probes)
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
    return Estimate(clean * noise, shares, float(risk * noise**2))
