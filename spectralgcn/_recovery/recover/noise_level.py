"""The standard deviation of white noise, measured where the signal itself is quietest."""

from collections.abc import Iterator

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._recovery.recover.bands import Bands, from_cosines
from spectralgcn._recovery.recover.geometry import Geometry

_QUIET_SHARE = 0.1
_LEAST_SAMPLE = 400
"""A standard deviation from this many values is sure to about 4%."""
_WINDOW = 24
_MAX_SAMPLE = 10**5
_LEAST_HEIGHT = 0.05


def estimate_noise(geometry: Geometry, y: Floats, known: Mask, time: bool) -> float:
    """White noise has the same power in every direction, so the least power bounds it.

    The directions are chosen on every other column and measured on the rest, because the quietest
    of many would otherwise be quiet by chance.
    """
    block = Bands(y.shape[1], time).analyze(y)
    if time:
        block = from_cosines(block[:, y.shape[1] // 2 :])
    alive: Mask = np.ptp(y, axis=1) > 1e-9  # A sensor that is stuck says nothing of the others.
    if not alive.any():
        return 0.0
    powers = []
    for chosen, measured in [(block[:, ::2], block[:, 1::2]), (block[:, 1::2], block[:, ::2])]:
        views = [(chosen[alive], measured[alive])]
        if geometry.is_dense:
            axes = np.linalg.eigh(chosen[alive] @ chosen[alive].T)[1]
            views.append((axes.T @ chosen[alive], axes.T @ measured[alive]))
        if alive.all():
            views.append((_rough_part(geometry, chosen), _rough_part(geometry, measured)))
        found = [_quietest(*view) for view in views]
        if time and block.shape[1] >= 4 * _WINDOW:
            width = block.shape[1] // 2 // _WINDOW * _WINDOW
            found.append(_quietest(*(half[:, :width].reshape(-1, _WINDOW) for half in views[0])))
        powers.append(found)
    noise = float(np.sqrt(np.mean(powers, axis=0).min()))
    return min(noise, *(_sharpest(view, noise) for view in _unit_contrasts(y[alive], known[alive])))


def _unit_contrasts(y: Floats, known: Mask) -> Iterator[Floats]:
    """The known values, and their first and second differences, each with the noise's variance."""
    rows = np.s_[:: -(-y.size // _MAX_SAMPLE)]
    values = np.where(known[rows], y[rows], np.nan)
    for order, squares in enumerate([1, 2, 6]):
        differences = np.diff(values, order) / np.sqrt(squares)
        yield differences[~np.isnan(differences)]


def _sharpest(sample: Floats, bound: float) -> float:
    """A bound on σ from the sharpest peak of a histogram, such as the zeros of rainfall or counts.

    Normal noise multiplies the characteristic function by exp(−σ²t²/2), so the function is never
    higher than that. It is followed only while it falls, since rounded values make it rise again.
    """
    chance, height, least = 1 / np.sqrt(2 * len(sample) + 1), 1.0, bound
    if len(sample) < _LEAST_SAMPLE or bound == 0:
        return bound
    for t in np.geomspace(0.5, 50, 30) / bound:
        before, height = height, float(abs(np.exp(1j * t * sample).mean()))
        if height < max(_LEAST_HEIGHT, 8 * chance) or height > before + 3 * chance:
            break
        least = min(least, np.sqrt(-2 * np.log(height - 2 * chance)) / t)
    return float(least)


def guess_noise(geometry: Geometry, y: Floats, known: Mask) -> float:
    """Two fifths of the signal's roughness, which a few columns cannot tell from noise."""
    rough = _differences(geometry, y)[known & geometry.spectrum.operator.is_linked[:, None]]
    return float(np.median(abs(rough)) / 0.6745 / 2.5) if rough.size else 0.0


def _rough_part(geometry: Geometry, block: Floats) -> Floats:
    if geometry.is_dense:
        return geometry.modes[1].T @ block
    linked = geometry.spectrum.operator.is_linked
    return np.where(linked[:, None], _differences(geometry, block), block)


def _differences(geometry: Geometry, block: Floats) -> Floats:
    """L·block, with rows of unit length, so that white noise keeps its power."""
    matrix = geometry.laplacian.matrix
    norms = np.sqrt(matrix.power(2).sum(axis=1))
    return matrix @ block / np.where(norms > 0, norms, 1.0)[:, None]


def _quietest(chosen: Floats, measured: Floats) -> float:
    count = max(int(_QUIET_SHARE * len(chosen)), -(-_LEAST_SAMPLE // (2 * measured.shape[1])))
    return float(np.square(measured[np.square(chosen).sum(axis=1).argsort()[:count]]).mean())
