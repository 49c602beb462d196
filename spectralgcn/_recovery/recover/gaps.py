"""Filling gaps, and nodes that have no value at all, by the blend that best fills made-up ones."""

import math
from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._recovery.recover.blend import Blend, best_shares, named
from spectralgcn._recovery.recover.field import FEW_COLUMNS, Bands, GaussianField, thinned
from spectralgcn._recovery.recover.geometry import MAX_DENSE_NODES, Geometry, known_mean

_LEAST_HELD_OUT, _MOST_HELD_OUT = 0.08, 0.15
"""Shares of the known values. Fewer would judge by chance, and more would make the task harder."""
_TRIAL_BUDGET, _MAX_TRIALS = 2 * 10**7, 5
"""A small signal gets several trials, since it has few values and they cost little."""
_DENSE_ROUNDS, _SPARSE_ROUNDS, _ROUNDS_TO_REFIT = 4, 2, 1
_SIMILAR, _SEARCHED, _WINDOW = 10, 50, 1000
_FALLBACK = "regression on neighbours"


def fill_gaps(
    geometry: Geometry,
    values: Floats,
    known: Mask,
    wanted: Mask,
    time: bool,
    rng: np.random.Generator,
) -> tuple[Blend, Floats]:
    """The blend, and the signal with plausible readings in its gaps, as noisy as the known ones.

    `wanted` marks the gaps whose error counts. Every row has a known value.
    """
    counted, trials = wanted if wanted.any() else ~known, []
    size = min(len(values), MAX_DENSE_NODES)
    cost = values.size * (size + 50) + 7 * size**3
    for _ in range(min(max(_TRIAL_BUDGET // cost, 1), _MAX_TRIALS)):
        held_out = _imitate_gaps(counted, known, rng)
        fillers = Fillers(geometry, time, rng)  # Those of an earlier trial have seen the answers.
        methods = fillers(values, known & ~held_out)
        guesses = np.array([method()[held_out] for method in methods.values()])
        trials.append((guesses, values[held_out], held_out.nonzero()[0]))
    guesses, truth, rows = map(np.hstack, zip(*trials, strict=True))

    methods = fillers(values, known)
    if not truth.size:  # No node has a value to spare, so nothing can be judged.
        filled = methods[_FALLBACK]()
        blend = Blend(filled, {_FALLBACK: 1.0}, float(values[known].var()))
        return blend, fillers.draw(filled, known)
    weights = best_shares(guesses - truth)
    shares, guess = named(list(methods), weights), weights @ guesses
    filled = np.where(known, values, sum(w * methods[name]() for name, w in shares.items()))
    middle, variances = np.median(truth), filled.var(axis=1)
    tried = _traits(guess - middle, variances[rows])
    real = _traits(filled[counted] - middle, variances[counted.nonzero()[0]])
    blend = Blend(filled, shares, _carry_over((guess - truth) ** 2, tried, real))
    return blend, fillers.draw(filled, known)


def _imitate_gaps(gaps: Mask, known: Mask, rng: np.random.Generator) -> Mask:
    """Known values to hold out, in the shape of the real gaps, at other times.

    Scattered values would flatter interpolation in time, which is far worse across an outage.
    """
    n_columns, n_known = gaps.shape[1], known.sum()
    held_out = np.zeros(gaps.shape, bool)
    # The first copies keep each gap at its node, since some nodes are much harder than others.
    for copy in range(min(200, 2 + 10**8 // gaps.size)):
        rows = gaps if copy < 2 else gaps[rng.permutation(len(gaps))]
        held_out |= np.roll(rows, rng.integers(1, n_columns), axis=1) & known
        if held_out.sum() >= _LEAST_HELD_OUT * n_known:
            break
    if held_out.sum() > _MOST_HELD_OUT * n_known:
        # Whole gaps are dropped, and those that start together stay or go together.
        starts = held_out & ~np.pad(held_out, [(0, 0), (1, 0)])[:, :-1]
        columns = np.arange(n_columns, dtype=np.int32)
        began = np.maximum.accumulate(np.where(starts, columns, 0), axis=1)
        luck = rng.permutation(n_columns)[began] + rng.random((len(gaps), 1))
        held_out &= luck <= np.quantile(luck[held_out], _MOST_HELD_OUT * n_known / held_out.sum())
    held_out[(held_out == known).all(axis=1)] = False
    return held_out


def _traits(departures: Floats, variances: Floats) -> Floats:
    """What makes a value hard to fill: an unusual level, or a node that varies much."""
    return np.array([np.ones(len(variances)), departures**2, variances]) + 1e-30


def _carry_over(squares: Floats, tried: Floats, real: Floats) -> float:
    """The mean squared error in the real gaps, by a regression on the traits of the made-up ones.

    In a skewed signal a few gaps at high levels make most of the error, and a trial may have none.
    """
    sizes = tried.mean(axis=1)
    slopes = np.ones(len(tried)) / sizes
    for _ in range(20):  # Poisson regression, which keeps the slopes positive and the total right.
        slopes *= tried @ (squares / (slopes @ tried + 1e-300)) / (len(squares) * sizes)
    return float(slopes @ real.mean(axis=1).clip(sizes / 10, sizes * 10))


class Fillers:
    """Gives the methods that suit a signal. A Gaussian field goes on from what it has learned."""

    def __init__(self, geometry: Geometry, time: bool, rng: np.random.Generator) -> None:
        self._geometry, self._time, self._rng = geometry, time, rng
        self._fields: dict[bool, GaussianField] = {}

    def __call__(self, values: Floats, known: Mask) -> dict[str, Callable[[], Floats]]:
        geometry, time, n_columns = self._geometry, self._time, values.shape[1]
        values = np.where(known, values, 0.0)
        guess = cache(lambda: _following_neighbours(geometry, values, known, time))
        methods = {"node mean": lambda: _node_means(values, known)}
        if time:
            methods["linear in time"] = lambda: _linear_in_time(values, known)
        methods[_FALLBACK] = guess
        if geometry.is_dense or n_columns < FEW_COLUMNS:
            methods["graph interpolation"] = lambda: geometry.interpolate(values, known)
        if n_columns < FEW_COLUMNS:
            return methods
        model = "learned covariance" if geometry.is_dense else "graph spectrum"
        if time:
            methods[f"{model} by octave"] = lambda: self._by_field(True, guess(), known)
            methods["mean over the cycle"] = lambda: _by_cycle(values, known)
        if geometry.is_dense or not time:
            methods[model] = lambda: self._by_field(False, guess(), known)
        if geometry.is_dense:
            methods["similar columns"] = lambda: _similar_columns(values, known)
        return methods

    def draw(self, filled: Floats, known: Mask) -> Floats:
        """The signal with a field's last draw in its gaps, if there is a field."""
        field = self._fields.get(self._time)
        if field is None or field.draw is None:
            return filled
        return np.where(known, filled, field.draw)

    def _by_field(self, time: bool, guess: Floats, known: Mask) -> Floats:
        was_fitted_in_trial = time in self._fields
        if was_fitted_in_trial:
            n_rounds = _ROUNDS_TO_REFIT
        elif self._geometry.is_dense:
            n_rounds = _DENSE_ROUNDS
        else:
            n_rounds = _SPARSE_ROUNDS
        if known.mean() > 0.99:  # So few gaps hardly bend the first estimate.
            n_rounds -= 1
        if known.mean() < 0.5 and self._geometry.is_dense:
            n_rounds *= 2
        fresh = GaussianField(self._geometry, Bands(guess.shape[1], time), self._rng)
        return self._fields.setdefault(time, fresh).fill(guess, ~known, n_rounds)


def _node_means(values: Floats, known: Mask) -> Floats:
    return np.where(known, values, known_mean(values, known, axis=1))


def _linear_in_time(values: Floats, known: Mask) -> Floats:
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


def _following_neighbours(geometry: Geometry, values: Floats, known: Mask, time: bool) -> Floats:
    """Regress each node on the mean of its neighbours, and fill what that leaves unexplained."""
    fill = _linear_in_time if time else _node_means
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


def _similar_columns(values: Floats, known: Mask) -> Floats:
    """The node's mean over the ten columns that are most like this one, of those that have it."""
    filled = _node_means(values, known)
    centred = np.where(known, filled - filled.mean(axis=1, keepdims=True), 0.0)
    # A long series is searched in stretches, so that the time grows only with its length.
    for some in np.array_split(np.arange(values.shape[1]), math.ceil(values.shape[1] / _WINDOW)):
        x, present = centred.T[some], known.T[some].astype(np.float64)
        squares, shared = x**2 @ present.T, present @ present.T
        distances = (squares + squares.T - 2 * x @ x.T) / np.maximum(shared, 1)
        distances[shared == 0] = np.inf
        totals, counts = np.zeros(x.shape), np.zeros(x.shape)
        # Rounded, so that ties fall the same way in any unit.
        for others in distances.round(9).argsort(axis=1, kind="stable").T[:_SEARCHED]:
            counted = np.where(counts < _SIMILAR, present[others], 0.0)
            totals += counted * x[others]
            counts += counted
        filled[:, some] += (totals / np.maximum(counts, 1)).T
    return np.where(known, values, filled)


def _by_cycle(values: Floats, known: Mask) -> Floats:
    flat = _node_means(values, known)
    period = find_period(flat)
    return flat if period is None else cycle_means(values, known, period)


def find_period(values: Floats) -> int | None:
    """The lag at which a complete signal repeats best, if a cycle fits into it four times."""
    from scipy.fft import irfft, rfft  # Slow to import.

    count, sample = values.shape[1], values[:: math.ceil(len(values) / 500)]
    power = np.square(abs(rfft(sample - sample.mean(axis=1, keepdims=True), 2 * count)))
    lagged = irfft(power.sum(axis=0))[: count // 4 + 1]
    # The rise above the lowest point so far tells a cycle from mere persistence.
    rise = lagged - np.minimum.accumulate(lagged)
    return int(rise.argmax()) if rise.max() > 0.05 * lagged[0] + 1e-20 else None


def cycle_means(values: Floats, known: Mask, period: int) -> Floats:
    """At every instant, the node's mean at the same phase of the cycle."""
    means = known_mean(values, known, axis=1)
    padding = [(0, 0), (0, -values.shape[1] % period)]
    departures = np.pad(values - means, padding).reshape(len(values), -1, period)
    present = np.pad(known, padding).reshape(departures.shape)
    profile = known_mean(departures, present, axis=1)[:, 0]
    return means + profile[:, np.arange(values.shape[1]) % period]


def fill_unseen(geometry: Geometry, values: Floats, seen: Mask, rng: np.random.Generator) -> Blend:
    """The rows outside `seen`, from `values`, which are the complete rows inside it."""
    if len(values) == 1:
        guess = np.repeat(values, (~seen).sum(), axis=0)
        return Blend(guess, {"column mean": 1.0}, float(values.var()))
    if geometry.is_dense:
        return _kriged(geometry, values, seen)
    return _interpolated(geometry, values, seen, rng)


def _kriged(geometry: Geometry, values: Floats, seen: Mask) -> Blend:
    """Kriging with the covariances (L + ε·I)⁻ᵖ, a nugget and an unknown constant."""
    n_seen, means = len(values), values.mean(axis=0)
    centred = values - means
    # The errors are linear in the rows, so a long signal can be replaced by its triangular factor.
    sample = np.transpose(np.linalg.qr(centred.T, mode="r"))
    maps, errors = [np.zeros((geometry.n - n_seen, n_seen))], [sample * n_seen / (n_seen - 1)]
    for exponent, shift in product((1, 2), (0.003, 0.1)):
        K = geometry.kernel((geometry.modes[0] + shift) ** -exponent)
        K /= np.median(K.diagonal())
        for nugget in (1e-6, 0.05):
            system = np.pad(K[seen][:, seen] + nugget * np.eye(n_seen), (0, 1), constant_values=1)
            system[-1, -1] = 0
            inverse = np.linalg.inv(system)[:, :-1]
            # The error at a node that is left out has this closed form (Dubrule, 1983).
            errors.append(inverse[:-1] @ sample / inverse.diagonal()[:, None])
            maps.append(K[~seen][:, seen] @ inverse[:-1] + inverse[-1])
    pooled = np.reshape(errors, (len(errors), -1))
    weights = best_shares(pooled)
    shares = named(["column mean", "kriging"], np.array([weights[0], weights[1:].sum()]))
    squared_error = float(np.square(weights @ pooled).sum() / values.size)
    return Blend(np.tensordot(weights, maps, 1) @ centred + means, shares, squared_error)


def _interpolated(
    geometry: Geometry, values: Floats, seen: Mask, rng: np.random.Generator
) -> Blend:
    """Interpolation, pulled toward the mean as far as some held-out nodes ask for."""

    def guesses(block: Floats, known: Mask, rows: Mask) -> Floats:
        smooth = geometry.interpolate(block, known[:, None])[rows]
        return np.array(np.broadcast_arrays(block[known].mean(axis=0), smooth))

    whole = np.zeros((geometry.n, values.shape[1]))
    whole[seen] = values
    sample = thinned(whole, min(16 * geometry.n, 2**18))
    order, errors = rng.permutation(np.flatnonzero(seen)), []
    for fold in np.array_split(order, min(10, len(order)))[: 1 + 3000 // len(order)]:
        held_out = np.isin(np.arange(geometry.n), fold)
        errors.append(guesses(sample, seen & ~held_out, held_out) - sample[held_out])
    pooled = np.hstack(errors).reshape(2, -1)
    weights = best_shares(pooled)
    filled = np.tensordot(weights, guesses(whole, seen, ~seen), 1)
    shares = named(["column mean", "graph interpolation"], weights)
    return Blend(filled, shares, float(np.mean((weights @ pooled) ** 2)))
