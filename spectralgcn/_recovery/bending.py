"""Interpolation of the second order, which keeps ‖L·x‖² small: known·(x − y) + τ·L²·x = 0.

It starts from harmonic interpolation and solves for the difference. Conjugate gradients on the
backend do that where gaps are small. Their steps grow with the square of a gap's width, so a sparse
factorization on the host takes over where they are slow.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from spectralgcn._base.arrays import Array, Floats, Mask
from spectralgcn._base.errors import ConvergenceError, warn
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.solve import EXACT
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients
from spectralgcn._recovery.smoothing import Smoother

_FEW_STEPS, _MANY_STEPS = 400, 50_000
_ROUNDS = 8
_REDUCTION = 1e-6
"""Of the residual in each round of refinement."""
_MAX_ENTRIES, _MAX_WORK = 10**8, 1e11
"""Of L², and of its factorization in the units of the solver's costs: a few minutes."""
_USELESS = 0.01

Correct = Callable[[Array], Array | None]
"""From a residual to the correction that removes it, or None if that failed."""


class _Problem(NamedTuple):
    """(fidelity + stiffness·L²)·change = −stiffness·L·bend, which is Hermitian and positive."""

    bend: Array
    fidelity: Array
    stiffness: Array
    """It is 0 at the nodes that may not change."""

    def of_columns(self, some: Array) -> "_Problem":
        return _Problem(*(part if part.shape[1] == 1 else part[:, some] for part in self))


class Unbender:
    """It is called as a `Smoother` is, with one τ for all columns."""

    def __init__(self, L: Laplacian, tol: float) -> None:
        self._harmonic, self._tol = Smoother(L, tol), tol
        self.backend, self.makes_complex = self._harmonic.backend, self._harmonic.makes_complex
        self._operator = spectrum_of(L).operator
        self._mass = L.mass / L.mass.max()
        self._matrix = csr_array(L.matrix / self._operator.unit)
        self._pivots = abs(self._matrix).power(2).T @ self._mass / self._mass  # The diagonal of L².

    def __call__(self, block: Array, tau: Floats, known: Mask) -> Array:
        backend, xp = self.backend, self.backend.xp
        wide = block.astype(np.promote_types(block.dtype, np.float64))
        start = self._harmonic(wide, np.zeros((1, 1)), known)
        is_known, solvable = backend.to_device(known), ~xp.isnan(start)
        level = backend.column_sums(xp.where(is_known, wide, 0)) / backend.to_device(
            np.maximum(known.sum(axis=0), 1)
        )
        spread = backend.column_maxima(xp.where(is_known, abs(wide - level), 0.0))
        spread = xp.maximum(spread, 1e-6 * abs(level)) + 1e-300

        unit, mass = self._operator.unit, backend.to_device(self._mass[:, None])
        free = solvable[:, : known.shape[1]] & ~(is_known & bool(tau.item() == 0))
        weight = min(max(tau.item() * unit * unit, 1e-100), 1e100) if tau.item() else 1.0
        bend = self._times(xp.where(solvable, start, 0) / spread)
        change = self._solve(_Problem(bend, mass * (is_known & free), weight * mass * free))
        dtype = np.promote_types(block.dtype, np.complex64) if self.makes_complex else block.dtype
        return xp.where(free, start + change * spread, start).astype(dtype)

    def _solve(self, problem: _Problem) -> Array:
        change, errors = self._refine(problem, partial(self._iterate, problem, _FEW_STEPS))
        unsure = np.flatnonzero(~(errors <= self._tol))
        is_shared = problem.stiffness.shape[1] == 1
        for group in [unsure] if is_shared and unsure.size else unsure[:, None]:
            columns = self.backend.to_device(group)
            part = problem.of_columns(columns)
            correct = self._factorized(part) or partial(self._iterate, part, _MANY_STEPS)
            change[:, columns], errors[group] = self._refine(part, correct)
        self._report(float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max()))
        return change

    @np.errstate(all="ignore")
    def _refine(self, problem: _Problem, correct: Correct) -> tuple[Array, Floats]:
        """The solution and its estimated error.

        A weakly tied part of the graph can be far off and leave no residual to show it. So the
        problem is solved from two starts, which differ by 1 at every free node, and must agree.
        """
        backend, (bend, fidelity, stiffness) = self.backend, problem
        results, errors = [], np.zeros(bend.shape[1])
        for offset in (0.0, 1.0):
            change = backend.xp.zeros(bend.shape, bend.dtype) + offset * (stiffness > 0)
            for _ in range(_ROUNDS):
                residual = -fidelity * change - stiffness * self._times(bend + self._times(change))
                if (correction := correct(residual)) is None:
                    return change, errors + np.inf
                change += correction
                last = self._relative(correction, change)
                if last.max() <= self._tol / 4:
                    break
            results.append(change)
            errors = np.maximum(errors, last)
        return results[0], np.maximum(errors, self._relative(results[1] - results[0], results[0]))

    def _relative(self, error: Array, change: Array) -> Floats:
        largest = self.backend.column_maxima
        return self.backend.to_host(largest(abs(error)) / largest(abs(change)).clip(1, None))

    def _times(self, block: Array) -> Array:
        return self._operator.multiply(block, 1 / self._operator.unit)

    def _iterate(self, problem: _Problem, max_steps: int, residual: Array) -> Array | None:
        backend, (_, fidelity, stiffness) = self.backend, problem
        pivots = fidelity + stiffness * backend.to_device(self._pivots[:, None])
        pivots = backend.xp.where(pivots > 0, pivots, 1.0)

        def product(block: Array) -> Array:
            return fidelity * block + stiffness * self._times(self._times(block))

        def size() -> Array:
            return backend.column_maxima(abs(iteration.residual) / pivots)

        iteration = ConjugateGradients(backend, product, residual, lambda r: r / pivots)
        target = _REDUCTION * size()
        return iteration.solution if iteration.run(lambda: size() > target, max_steps, 8) else None

    def _factorized(self, problem: _Problem) -> Correct | None:
        """For columns that share their gaps. It is None if the factors would be too large."""
        backend = self.backend
        fidelity, stiffness = (backend.to_host(part)[:, 0] for part in problem[1:])
        free = stiffness > 0
        columns = self._matrix[:, free]
        if np.square(np.diff(columns.indptr), dtype=float).sum() > _MAX_ENTRIES:
            return None
        square = diags_array(stiffness[free]) @ self._matrix[free] @ columns
        matrix = csr_array(square + diags_array(fidelity[free]))
        roots = np.sqrt(matrix.diagonal().real)
        scaling = diags_array(1 / np.where(roots > 0, roots, np.inf))
        # A little more on the diagonal keeps the pivots positive. Refinement takes it out again.
        matrix = scaling @ matrix @ scaling + diags_array(np.where(roots > 0, 1e-15, 1.0))
        solver = spectrum_of(Laplacian.from_matrix((matrix + matrix.conj().T) / 2)).solver(0.0)
        is_affordable = solver.cost_of_exact(_MAX_WORK, problem.bend.shape[1], _ROUNDS) is not None
        if not is_affordable or (solve := solver.inverse(EXACT)) is None:
            return None

        def correct(residual: Array) -> Array:
            correction: Any = np.zeros(residual.shape, residual.dtype)
            correction[free] = scaling @ solve(scaling @ backend.to_host(residual)[free])
            return backend.to_device(correction)

        return correct

    def _report(self, error: float) -> None:
        cause = "some nodes are far from the known values, or tied to them very weakly"
        if error > max(_USELESS, self._tol):
            raise ConvergenceError(
                f"Interpolation with order=2 did not converge: {cause}. Use order=1, which takes "
                "weights of any range, or drop the edges of negligible weight."
            )
        if error > self._tol:
            warn(
                f"Rounding leaves the solution sure only to about {error:.1e} of the signal's "
                f"range, not to tol={self._tol:g}: {cause}. Pass a larger tol= if that is enough."
            )
