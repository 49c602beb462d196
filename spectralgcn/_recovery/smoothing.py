"""The problem behind `denoise` and `interpolate`: known·(x − y) + τ·L·x = 0.

With τ = 0 it means: keep y where it is known, and make L·x zero at the other nodes. Conjugate
gradients solve it on the backend, with the preconditioner that `Solver` picks. Where rounding keeps
them from `tol`, an elimination on the host takes over, which loses no digits to any weights.
"""

import math
import reprlib
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import EPS, Array, Floats, Mask, Rows
from spectralgcn._base.errors import ConvergenceError, warn
from spectralgcn._core.laplacian import Laplacian, Spectrum, spectrum_of
from spectralgcn._numerics.lanczos import Product
from spectralgcn._numerics.operator import promoted
from spectralgcn._numerics.solve.elimination import factorize_accurately
from spectralgcn._numerics.solve.smoothing import SmoothingSystem, Solution

_JOINT_STEPS = 160


class Smoother:
    def __init__(self, L: Laplacian, tol: float) -> None:
        self._spectrum = spectrum_of(L)
        check_semidefinite(self._spectrum)
        self.backend = self._spectrum.backend
        self.makes_complex = self._spectrum.operator.dtype.kind == "c"
        self._nodes = L.graph.nodes
        self._tol = tol

    def __call__(self, block: Array, tau: Floats, known: Mask) -> Array:
        """`tau` is (1, width) and `known` is (n, width), on the host, or has one column for all."""
        backend, xp = self.backend, self.backend.xp
        block = promoted(block, self._spectrum.operator)
        is_known = backend.to_device(known)
        solvable = self._spectrum.components.totals(is_known.astype(np.float64)) > 0
        if not bool(solvable.all()):
            self._warn_of_empty(np.broadcast_to(backend.to_host(solvable), known.shape))
        kept = is_known & backend.to_device(tau == 0)
        free = solvable & ~kept

        # In double precision whatever the signal's, since these systems can lose seven digits.
        y = block if known.all() else xp.where(is_known, block, 0)
        y = y.astype(np.promote_types(block.dtype, np.float64), copy=False)
        with np.errstate(all="ignore"):  # What overflows has no proof, and is solved again.
            x, errors = self._solve(y, tau, known, is_known, free)
        unsure = np.flatnonzero(~(errors <= self._tol))
        if unsure.size:
            x, y, free = map(backend.to_host, (x, y, free))
            self._eliminate(x, errors, unsure, y, free, known, tau)
            x = backend.to_device(x)
            self._report(float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max()))
        if known.all() and tau.all():
            return x.astype(block.dtype, copy=False)
        return xp.where(kept, block, xp.where(solvable, x, np.nan).astype(block.dtype))

    def _solve(self, y: Array, tau: Floats, known: Mask, is_known: Array, free: Array) -> Solution:
        """Columns with the same gaps and about the same τ share a preconditioner."""
        no_gaps, width = bool(known.all()), y.shape[1]
        iterate = partial(self._iterate, no_gaps=no_gaps)
        if self.backend.name != "numpy":
            return iterate(y, tau, is_known, free)
        if known.shape[1] == tau.shape[1] == 1:
            return iterate(y, tau, known, free, inverse=self._inverse(tau, known, free, width))
        # Scattered gaps and small values of τ are solved fastest all together.
        x, errors = iterate(y, tau, known, free, max_steps=_JOINT_STEPS)
        groups = defaultdict(list)
        for j in np.flatnonzero(~(errors <= self._tol)).tolist():
            tau_j, known_j = (_columns(part, [j]) for part in (tau, known))
            groups[np.floor(np.log2(tau_j.item())), known_j.tobytes()].append(j)
        for group in groups.values():
            taus = _columns(tau, group)
            given, sought = _columns(known, group[:1]), _columns(free, group[:1])
            inverse = self._inverse(taus, given, sought, len(group))
            x[:, group], errors[group] = iterate(y[:, group], taus, given, sought, inverse=inverse)
        return Solution(x, errors)

    def _inverse(self, taus: Floats, known: Mask, free: Mask, width: int) -> Product | None:
        """The system's matrix is τ·M^½·(twin + known/τ)·M^½ at the free nodes."""
        spectrum, tau = self._spectrum, float(taus.mean())
        if not free.any():
            return None
        shift = known[:, 0] / tau if tau else 0.0
        solver = spectrum.solver(shift, free[:, 0])
        inverse = solver.inverse(solver.plan(width).method)
        if inverse is None:
            return None
        factors = math.sqrt(1 / tau if tau else spectrum.operator.unit)
        if spectrum.mass is not None:
            factors /= np.sqrt(spectrum.on_device("a linear system", self._constants)[1])

        def precondition(residual: Array) -> Array:
            solved = inverse(residual * factors)
            solved *= factors
            return solved

        return precondition

    def _iterate(
        self,
        y: Array,
        tau: Floats,
        known: Array,
        free: Array,
        *,
        no_gaps: bool,
        inverse: Product | None = None,
        max_steps: int | None = None,
    ) -> Solution:
        spectrum, backend, xp = self._spectrum, self.backend, self.backend.xp
        diagonal, mass, null, yardstick = spectrum.on_device("a linear system", self._constants)
        largest = backend.column_maxima(abs(y))
        # A null vector is solved exactly, so only the rest is left to the solver.
        weights = mass * known * null.conj()
        totals = spectrum.components.totals((weights * null).real.copy())
        shares, level = weights / xp.where(totals > 0, totals, 1.0), 0.0
        for _ in range(2):  # The second pass removes the rounding of the first.
            shift = null * spectrum.components.totals(shares * y)
            y, level = y - shift, level + shift
            if not no_gaps:
                y *= known
        spread = xp.minimum(backend.column_maxima(abs(y)), largest)
        spread = xp.maximum(spread, EPS * largest / self._tol)
        spread = xp.where(spread > 0, spread, 1.0)

        taus = backend.to_device(np.where(tau > 0, tau, 1 / spectrum.operator.unit))
        system = SmoothingSystem(spectrum.operator, diagonal, mass, taus, known, free, inverse)
        system.max_steps = max_steps or system.max_steps
        y /= spread
        if spectrum.edge_form is None:
            x, errors = system.solve_by_refinement(y, self._tol)
        else:
            x, errors = system.solve_with_proof(y, self._tol, yardstick if no_gaps else None)
        x *= spread
        x += level
        return Solution(x, errors)

    def _constants(self) -> list[NDArray[Any]]:
        """Columns: L's diagonal, the mass and the null vector, and a residual that leaves 1."""
        spectrum, n = self._spectrum, len(self._nodes)
        # The components are apart, so each may have its own scale.
        peaks = spectrum.components.peaks
        mass = np.ones(n) if spectrum.mass is None else spectrum.mass / peaks(spectrum.mass)
        null = np.zeros(n) if spectrum.null_vector is None else spectrum.null_vector
        null = null / np.where(peaks(null) > 0, peaks(null), 1.0)
        # With no gaps K·null = mass·null. A Hermitian K also has ‖K⁻¹‖₂ ≤ 1, which is the better
        # bound at the nodes where the null vector is tiny. With both, each may leave a half.
        yardstick = mass * abs(null)
        if spectrum.mass is None and yardstick.min() < n**-0.5:
            yardstick = np.maximum(yardstick, n**-0.5) / 2
        return [column[:, None] for column in (spectrum.operator.diagonal, mass, null, yardstick)]

    @np.errstate(all="ignore")
    def _eliminate(
        self,
        x: NDArray[Any],
        errors: Floats,
        columns: Rows,
        y: NDArray[Any],
        free: Mask,
        known: Mask,
        tau: Floats,
    ) -> None:
        """Solve some columns again for z = x/scale, and clear the errors of those that succeed."""
        form, mass = self._spectrum.edge_form, self._spectrum.mass
        if form is None:
            return
        scale = form.scale[:, None]
        weights = (scale if mass is None else mass[:, None] * scale) * scale
        shared = free.shape[1] == known.shape[1] == tau.shape[1] == 1
        free, known = (np.broadcast_to(mask, y.shape) for mask in (free, known))
        taus = np.broadcast_to(tau[0], y.shape[1])
        for group in [columns] if shared else columns[:, None]:
            is_free, j = free[:, group[0]], group[0]
            if is_free.any():
                rows, z = form.links[is_free], y[:, group] / scale
                ties, pull = rows[:, ~is_free], (weights * known[:, [j]])[is_free] / (taus[j] or 1)
                excess = pull[:, 0] + ties.sum(axis=1)
                solve = factorize_accurately(rows[:, is_free], excess)
                if solve is None:
                    return
                rhs = np.ascontiguousarray(pull * z[is_free] + ties @ z[~is_free])
                solved = np.ascontiguousarray(solve(rhs.view(np.float64))).view(rhs.dtype)
                if not np.isfinite(solved).all():
                    return
                x[np.ix_(is_free, group)] = solved * scale[is_free]
            errors[group] = 0

    def _report(self, error: float) -> None:
        if error == np.inf:
            raise ConvergenceError(
                "Conjugate gradients did not converge: part of the graph is tied too weakly to the "
                "known values, or tau is too large. Give that part a known value, drop the edges "
                "of negligible weight, or lower tau."
            )
        if error > self._tol:
            warn(
                f"Rounding leaves the solution sure only to {error:.1e} of the signal's range, not "
                f"to the tolerance {self._tol:g}: tau or some weights are very large, or some "
                "nodes are tied very weakly to the known values. Pass a larger tol= if that is "
                "enough."
            )

    def _warn_of_empty(self, solvable: Mask) -> None:
        labels = self._spectrum.components.labels
        empty = np.unique(labels[~solvable.all(axis=1)])
        members = [self._nodes[i] for i in np.flatnonzero(labels == empty[0]).tolist()]
        others = f", nor in {len(empty) - 1:,} more" if len(empty) > 1 else ""
        warn(
            f"y, or a column of it, has no known value in the component of the nodes "
            f"{reprlib.repr(members)}{others}. The result is NaN there. Give each component a "
            "value, or connect the graph."
        )


def _columns(block: NDArray[Any], chosen: list[int]) -> NDArray[Any]:
    return block if block.shape[1] == 1 else block[:, chosen]


def check_semidefinite(spectrum: Spectrum) -> None:
    interval = spectrum.interval
    if interval.lower < 0 and spectrum.bottom_estimate < -1e-10 * interval.radius:
        raise ValueError(
            f"L has a negative eigenvalue, {spectrum.bottom_estimate:.4g} or below, so xᵀLx is no "
            "measure of roughness. Use chebyshev_filter or exact_filter, or add a multiple of the "
            "mass to the matrix that makes it positive semidefinite."
        )
