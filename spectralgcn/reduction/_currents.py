"""Effective resistances from linear solves: one for each pair, or fewer with random currents."""

from bisect import bisect_left

import numpy as np

from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn.reduction._circuit import Circuit, squared_drops

_SOLVER_SHARE = 0.04
"""The part of `tol` that is left for the error of the linear solves."""
_MOST_WORK = 5e10
"""Solves times edges, which is about an hour."""
_RESIDUALS = (1e-4, 1e-6, 1e-9, 1e-12)
_MOST_CORRECTIONS = 5


@np.errstate(over="ignore", invalid="ignore")  # What overflows fails its check.
def solved_resistances(
    edges: EdgeList,
    n: int,
    starts: Integers,
    ends: Integers,
    tol: float,
    risk: float,
    rng: np.random.Generator,
) -> Floats:
    """Those of pairs that each lie within a component. Each misses `tol` with the chance `risk`."""
    count = _solves_needed(len(starts), tol, risk)
    if count * len(edges.weights) > _MOST_WORK:
        raise ValueError(
            f"At this tol, {len(starts):,} pairs need {count:,} linear solves on "
            f"{len(edges.weights):,} edges, which would take hours. Raise tol, or pass fewer pairs."
        )
    circuit = Circuit(edges, n, count)
    if count == len(starts):
        return _by_pairs(circuit, starts, ends, tol)
    return _by_projections(circuit, starts, ends, tol, count, rng)


def _solves_needed(n_pairs: int, tol: float, risk: float) -> int:
    """The least number of projections, or one solve for each pair if that is fewer."""
    from scipy.special import chdtr, chdtrc  # Slow to import.

    def is_enough(k: int) -> bool:
        # Each estimate over its true value is χ²_k/k.
        margin = k * tol * (1 - _SOLVER_SHARE)
        return chdtr(k, k - margin) + chdtrc(k, k + margin) <= risk

    return 1 + bisect_left(range(1, n_pairs), True, key=is_enough)


def _by_pairs(circuit: Circuit, starts: Integers, ends: Integers, tol: float) -> Floats:
    """Send a unit current through each pair, and correct the potentials until they settle."""
    resistances, gradient = np.empty(len(starts)), circuit.gradient
    for first in range(0, len(starts), circuit.width):
        block = slice(first, first + circuit.width)
        columns = np.arange(len(starts[block]))
        sources, sinks = (starts[block], columns), (ends[block], columns)
        currents = np.zeros((circuit.n, len(columns)))
        currents[sources], currents[sinks] = 1, -1
        x = circuit.potentials(currents, 1e-8)
        for _ in range(_MOST_CORRECTIONS):
            step = circuit.potentials(currents - gradient.T @ (gradient @ x), 1e-4)
            x += step
            resistances[block] = x[sources] - x[sinks]
            if (abs(step[sources] - step[sinks]) < tol / 10 * resistances[block]).all():
                break
        else:
            raise rounding_error(circuit.edges)
    return resistances


def _by_projections(
    circuit: Circuit,
    starts: Integers,
    ends: Integers,
    tol: float,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    total, residual = np.zeros(len(starts)), None
    for flows in circuit.noise(count, rng):
        residual = residual or _residual_needed(circuit, flows, starts, ends, tol)
        total += squared_drops(
            circuit.potentials(circuit.gradient.T @ flows, residual), starts, ends
        )
    return total / count


def _residual_needed(
    circuit: Circuit, flows: Floats, starts: Integers, ends: Integers, tol: float
) -> float:
    """How closely to solve. A correction shows the error on one block, and all blocks are alike."""
    gradient = circuit.gradient
    for residual in _RESIDUALS if circuit.is_tame else _RESIDUALS[-1:]:
        x = circuit.potentials(gradient.T @ flows, residual)
        error = circuit.potentials(gradient.T @ (flows - gradient @ x), residual)
        # A relative error in the potentials is doubled in their squares.
        allowed = (_SOLVER_SHARE * tol / 2) ** 2 * squared_drops(x, starts, ends)
        if (squared_drops(error, starts, ends) < allowed).all():
            return residual
    raise rounding_error(circuit.edges)


def rounding_error(edges: EdgeList) -> ConvergenceError:
    weights = edges.weights
    return ConvergenceError(
        "Rounding keeps some resistances from meeting tol: the weights run from "
        f"{weights.min():.1e} to {weights.max():.1e}, and part of the graph hangs on the lightest. "
        "Raise tol, or drop the edges of negligible weight, which cuts that part off."
    )
