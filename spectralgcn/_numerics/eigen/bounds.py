"""A close interval for a Hermitian matrix of which nothing else is known.

Gershgorin's discs can reach far below the spectrum, where a kernel such as exp(−tλ) is huge.
"""

import math

import numpy as np

from spectralgcn._numerics.interval import Interval, gershgorin_interval
from spectralgcn._numerics.lanczos import seeded_lanczos
from spectralgcn._numerics.operator import SparseOperator
from spectralgcn._numerics.solve.solver import Solver

DENSE_UP_TO = 1000

_ROUNDING = 1e-13
"""A lower end within this share of the width from 0 is 0. No polynomial notices the difference."""
_STEPS = 200
_FAILURE = 1e-12
_LOOSE = 1.1
_FACTORIZATION_BUDGET = 5e9
"""For each bound that is tried, in the units of the solver's costs: some seconds."""


def tight_interval(operator: SparseOperator, twin: SparseOperator) -> Interval:
    """An operator and its Hermitian twin share their eigenvalues, but not their discs."""
    bounds = [gershgorin_interval(each.matrix) for each in {operator, twin}]
    lower, upper = max(bound.lower for bound in bounds), min(bound.upper for bound in bounds)
    rounding = _ROUNDING * (upper - lower)
    if lower < -rounding and twin.n <= DENSE_UP_TO:
        values = np.linalg.eigvalsh(twin.tocsr().toarray())
        margin = _ROUNDING / 2 * abs(values).max()
        lower, upper = max(lower, values[0] - margin), min(upper, values[-1] + margin)
    elif lower < -rounding:
        inner, slack = _ritz_interval(twin)
        lower, upper = max(lower, inner.lower - slack), min(upper, inner.upper + slack)
        lower = _raised_by_factorizing(twin, lower, min(inner.lower, -rounding))
    return Interval(0.0 if -rounding <= lower < 0 < upper else float(lower), float(upper))


def _ritz_interval(twin: SparseOperator) -> tuple[Interval, float]:
    """The extreme Ritz values, and how far beyond them the spectrum may reach.

    From a random start, k steps fall short by more than a share s of the width with a probability
    of at most 1.648·√n·exp(−(2k − 1)·√s) (Kuczyński and Woźniakowski, 1992).
    """
    lanczos = seeded_lanczos(twin, _STEPS)
    for _ in lanczos:
        pass
    inner = Interval(*(twin.unit * lanczos.ritz_pair(end)[0] for end in (0, -1)))
    share = (math.log(1.648 * math.sqrt(2 * twin.n) / _FAILURE) / (2 * _STEPS - 1)) ** 2
    return inner, inner.width * share / (1 - 2 * share)


def _raised_by_factorizing(twin: SparseOperator, lower: float, hoped: float) -> float:
    """Bisect between two negative numbers. Positive pivots of L − σ·I prove that σ is a bound."""
    shift = hoped  # Tried first, since many matrices are semidefinite.
    while lower < _LOOSE * hoped:
        verdict = Solver(twin, None, -shift).is_positive_definite(_FACTORIZATION_BUDGET)
        if verdict is None:
            break
        lower, hoped = (shift, hoped) if verdict else (lower, shift)
        shift = -math.sqrt(-lower) * math.sqrt(-hoped)
    return lower
