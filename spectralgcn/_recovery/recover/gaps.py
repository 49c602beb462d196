"""Filling the gaps of nodes that have some values, by the blend that best fills made-up gaps."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._recovery.recover import fillers
from spectralgcn._recovery.recover.bands import FEW_COLUMNS, Bands
from spectralgcn._recovery.recover.blend import Estimate, best_shares, named
from spectralgcn._recovery.recover.field import GaussianField
from spectralgcn._recovery.recover.geometry import MAX_DENSE_NODES, Geometry, known_mean

_LEAST_HELD_OUT, _MOST_HELD_OUT = 0.08, 0.15
"""Shares of the known values. Fewer would judge by chance, and more would make the task harder."""
_TRIAL_BUDGET, _MAX_TRIALS = 2 * 10**7, 5
"""A small signal gets several trials, since it has few values and they cost little."""
_FALLBACK = "regression on neighbours"


class GapFiller:
    def __init__(self, geometry: Geometry, time: bool, rng: np.random.Generator) -> None:
        self._geometry, self._time, self._rng = geometry, time, rng
        self._fields: dict[bool, GaussianField] = {}

    def __call__(self, values: Floats, known: Mask, wanted: Mask) -> Estimate:
        """`wanted` marks the gaps whose error counts. Every row has a known value."""
        counted = wanted if wanted.any() else ~known
        names, guesses, truth, rows = self._hold_out(values, known, counted)
        errors = guesses - truth
        # If no node has a value to spare, nothing can be judged.
        weights = best_shares(errors) if truth.size else np.equal(names, _FALLBACK) * 1.0
        shares, methods = named(names, weights), self._methods(values, known)
        filled = np.where(known, values, sum(w * methods[name]() for name, w in shares.items()))
        if not truth.size:
            return Estimate(filled, shares, float(values[known].var()))
        traits = partial(_traits, np.median(truth), filled.var(axis=1))
        tried, real = traits(weights @ guesses, rows), traits(filled[counted], counted.nonzero()[0])
        return Estimate(filled, shares, _carry_over((weights @ errors) ** 2, tried, real))

    def _hold_out(self, values: Floats, known: Mask, gaps: Mask) -> tuple[list[str], Any, Any, Any]:
        """The methods' names, and for the held-out values their guesses, the truth and the rows."""
        trials, n = [], len(values)
        cost = values.size * (min(n, MAX_DENSE_NODES) + 50) + 7 * min(n, MAX_DENSE_NODES) ** 3
        for _ in range(min(max(_TRIAL_BUDGET // cost, 1), _MAX_TRIALS)):
            held_out = imitate_gaps(gaps, known, self._rng)
            self._fields = {}  # Those of an earlier trial have seen this one's answers.
            methods = self._methods(values, known & ~held_out)
            guesses = np.array([method()[held_out] for method in methods.values()])
            trials.append((guesses, values[held_out], held_out.nonzero()[0]))
        guesses, truth, rows = map(np.hstack, zip(*trials, strict=True))
        return list(methods), guesses, truth, rows

    def draw(self, filled: Floats, known: Mask) -> Floats:
        """The signal with plausible readings in its gaps, as noisy as the known ones."""
        field = self._fields.get(self._time)
        return (
            filled if field is None or field.draw is None else np.where(known, filled, field.draw)
        )

    def _methods(self, values: Floats, known: Mask) -> dict[str, Callable[[], Floats]]:
        geometry, time, n_columns = self._geometry, self._time, values.shape[1]
        values = np.where(known, values, 0.0)
        guess = cache(lambda: fillers.following_neighbours(geometry, values, known, time))
        methods = {"node mean": lambda: fillers.node_means(values, known)}
        if time:
            methods["linear in time"] = lambda: fillers.linear_in_time(values, known)
        methods[_FALLBACK] = guess
        if geometry.is_dense or n_columns < FEW_COLUMNS:
            methods["graph interpolation"] = lambda: geometry.smooth(values, known, 0.0)
        if n_columns < FEW_COLUMNS:
            means = known_mean(values, known, axis=0)
            methods["column mean"] = lambda: np.broadcast_to(means, values.shape)
            return methods
        model = "learned covariance" if geometry.is_dense else "graph spectrum"
        if time:
            methods[f"{model} by octave"] = lambda: self._by_field(True, guess(), known)
            methods["mean over the cycle"] = lambda: _by_cycle(values, known)
        if geometry.is_dense or not time:
            methods[model] = lambda: self._by_field(False, guess(), known)
        if geometry.is_dense:
            methods["similar columns"] = lambda: fillers.similar_columns(values, known)
        return methods

    def _by_field(self, time: bool, guess: Floats, known: Mask) -> Floats:
        """A field that has been through the trial is nearly fitted, and needs few more rounds."""
        n_rounds = 1 if time in self._fields else 4 if self._geometry.is_dense else 2
        if known.mean() > 0.99:  # So few gaps hardly bend the first estimate.
            n_rounds -= 1
        if known.mean() < 0.5 and self._geometry.is_dense:
            n_rounds *= 2
        fresh = GaussianField(self._geometry, Bands(guess.shape[1], time), self._rng)
        return self._fields.setdefault(time, fresh).fill(guess, ~known, n_rounds)


def _by_cycle(values: Floats, known: Mask) -> Floats:
    flat = fillers.node_means(values, known)
    period = fillers.find_period(flat)
    return flat if period is None else fillers.cycle_means(values, known, period)


def _traits(middle: float, variances: Floats, guesses: Floats, rows: Any) -> Floats:
    """What makes a value hard to fill: an unusual level, or a node that varies much."""
    return np.array([np.ones(len(rows)), (guesses - middle) ** 2, variances[rows]]) + 1e-30


def _carry_over(squares: Floats, tried: Floats, real: Floats) -> float:
    """The mean squared error in the real gaps, by a regression on the traits of the made-up ones.

    In a skewed signal a few gaps at high levels make most of the error, and a trial may have none.
    """
    sizes = tried.mean(axis=1)
    slopes = np.ones(len(tried)) / sizes
    for _ in range(20):  # Poisson regression, which keeps the slopes positive and the total right.
        slopes *= tried @ (squares / (slopes @ tried + 1e-300)) / (len(squares) * sizes)
    return float(slopes @ real.mean(axis=1).clip(sizes / 10, sizes * 10))


def imitate_gaps(gaps: Mask, known: Mask, rng: np.random.Generator) -> Mask:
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
        began = np.maximum.accumulate(starts * np.arange(n_columns, dtype=np.int32), axis=1)
        luck = rng.permutation(n_columns)[began] + rng.random((len(gaps), 1))
        held_out &= luck <= np.quantile(luck[held_out], _MOST_HELD_OUT * n_known / held_out.sum())
    held_out[(held_out == known).all(axis=1)] = False
    return held_out
