"""Simple ways to fill gaps. Each takes values with a mask, in which every row has a known one."""

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._recovery.recover.geometry import Geometry, known_mean

_SIMILAR, _SEARCHED, _WINDOW = 10, 50, 1000


def node_means(values: Floats, known: Mask) -> Floats:
    return np.where(known, values, known_mean(values, known, axis=1))


def linear_in_time(values: Floats, known: Mask) -> Floats:
    """Straight lines across the gaps of each row, and the nearest value beyond its ends."""
    filled = np.array(values, order="C")
    rows = np.arange(len(values))
    anchors = known.copy()
    # With both ends of each row known, the rows can be interpolated as one long series.
    filled[:, 0] = values[rows, known.argmax(axis=1)]
    filled[:, -1] = values[rows, -1 - known[:, ::-1].argmax(axis=1)]
    anchors[:, [0, -1]] = True
    missing, present = np.flatnonzero(~anchors), np.flatnonzero(anchors)
    filled.reshape(-1)[missing] = np.interp(missing, present, filled.take(present))
    return filled


def following_neighbours(geometry: Geometry, values: Floats, known: Mask, time: bool) -> Floats:
    """Regress each node on the mean of its neighbours, and fill what that leaves unexplained."""
    fill = linear_in_time if time else node_means
    anomalies = fill(values, known) - known_mean(values, known, axis=1)
    trust = np.where(known, 1.0, 0.05)
    # All other nodes count as one more faint neighbour, which an isolated node needs.
    anomalies *= trust
    guide = geometry.links @ anomalies + 0.05 * (anomalies.mean(axis=0) - anomalies / geometry.n)
    guide /= abs(geometry.links) @ trust + 0.05 * trust.mean(axis=0)
    del anomalies, trust
    guide -= known_mean(guide, known, axis=1)
    power = known_mean(guide**2, known, axis=1) + 1e-30
    slopes = known_mean(guide * (values - known_mean(values, known, axis=1)), known, 1) / power
    counts = known.sum(axis=1, keepdims=True)
    guide *= (counts * slopes.clip(0, 10) + 3 * np.median(slopes).clip(0, 1)) / (counts + 3)
    return np.where(known, values, guide + fill(values - guide, known))


def similar_columns(values: Floats, known: Mask) -> Floats:
    """The node's mean over the ten columns that are most like this one, of those that have it."""
    filled = node_means(values, known)
    centred = (filled - filled.mean(axis=1, keepdims=True)) * known
    # A long series is searched in stretches, so that the time grows only with its length.
    for some in np.array_split(np.arange(values.shape[1]), -(-values.shape[1] // _WINDOW)):
        x, present = centred.T[some], known.T[some].astype(np.float64)
        squares, shared = x**2 @ present.T, present @ present.T
        distances = (squares + squares.T - 2 * x @ x.T) / np.maximum(shared, 1)
        distances[shared == 0] = np.inf
        totals, counts = np.zeros(x.shape), np.zeros(x.shape)
        # Rounded, so that ties fall the same way in any unit.
        for others in distances.round(9).argsort(axis=1, kind="stable").T[:_SEARCHED]:
            counted = present[others] * (counts < _SIMILAR)
            totals += counted * x[others]
            counts += counted
        filled[:, some] += (totals / np.maximum(counts, 1)).T * ~known[:, some]
    return filled


def find_period(values: Floats) -> int | None:
    """The lag at which a complete signal repeats best, if a cycle fits into it four times."""
    from scipy.fft import irfft, rfft  # Slow to import.

    count, sample = values.shape[1], values[:: -(-len(values) // 500)]
    power = np.square(abs(rfft(sample - sample.mean(axis=1, keepdims=True), 2 * count)))
    lagged = irfft(power.sum(axis=0))[: count // 4 + 1]
    # The rise above the lowest point so far tells a cycle from mere persistence.
    rise = lagged - np.minimum.accumulate(lagged)
    return int(rise.argmax()) if rise.max() > 0.05 * lagged[0] + 1e-20 else None


def cycle_means(values: Floats, known: Mask, period: int) -> Floats:
    """At every instant, the node's mean at the same phase of the cycle."""
    means = known_mean(values, known, axis=1)
    padding = [(0, 0), (0, -values.shape[1] % period)]
    departures, present = (
        np.pad(a, padding).reshape(len(a), -1, period) for a in (values - means, known)
    )
    profile = known_mean(np.asarray(departures, float), present.astype(bool, copy=False), axis=1)[
        :, 0
    ]
    return means + profile[:, np.arange(values.shape[1]) % period]
