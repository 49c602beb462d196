"""Linear systems of a Laplacian plus a diagonal, solved to a known error at every node.

With an edge form, the matrix K of such a system has an inverse with no negative entry. So if
K·t ≥ w > 0 for some vector t, then a residual r leaves an error of at most max(t)·max(|r|/w) at
every node, however weakly a part of the graph is tied to the data.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spectralgcn._base.arrays import EPS, Array, Floats
from spectralgcn._numerics.lanczos import Product
from spectralgcn._numerics.operator import Operator
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients
from spectralgcn._numerics.solve.difficulty import MAX_STEPS

_RESTARTS = 3
_MOST_PRECONDITIONED_STEPS = 1000
_STRIDE = 8
"""Steps between looks at the residual, which cost a pass over it and a wait for the device."""
_REDUCTION = 1e-6
"""Of the residual in each correction, where the size of the next one measures the error."""


class Solution(NamedTuple):
    x: Array
    errors: Floats
    """The most that any node is off in each column, on the host. It is infinite on failure."""


class _Stalled(Exception):
    """Conjugate gradients cannot go on, because the matrix is singular to rounding."""


class SmoothingSystem:
    """M·(known·(x − y) + tau·L·x) = 0 at the free nodes, and x = y at the others.

    The mass M makes it Hermitian. Each array is on the backend, with a column for each signal or
    one that all share. `diagonal` is that of L. `inverse` applies a rough inverse of the system's
    matrix, where there is a better one than its diagonal.
    """

    def __init__(
        self,
        operator: Operator,
        diagonal: Array,
        mass: Array,
        tau: Array,
        known: Array,
        free: Array,
        inverse: Product | None = None,
    ) -> None:
        self._inverse = inverse
        self.max_steps = _MOST_PRECONDITIONED_STEPS if inverse else MAX_STEPS
        self._operator, self._backend, self._free = operator, operator.backend, free
        self._fidelity, self._stiffness = mass * (known & free), tau * mass * free
        self._has_fixed_nodes = not bool(free.all())
        pivots = self._fidelity + self._stiffness * diagonal
        self._diagonal = self._backend.xp.where(pivots > 0, pivots, 1.0)

    def solve_with_proof(self, y: Array, tol: float, yardstick: Array = None) -> Solution:
        """x for a block of magnitude at most 1. A residual within `yardstick` leaves at most 1."""
        x, errors = y * ~self._free, np.full(y.shape[1], np.inf)
        with suppress(_Stalled):
            if yardstick is None:
                yardstick = self._diagonal / self._reach()
            residual = self._residual(x, y) if self._has_fixed_nodes else self._fidelity * y
            for _ in range(_RESTARTS):
                x += self._correction(residual, yardstick, tol / 2)
                residual = self._residual(x, y)
                doubt = abs(x)
                doubt *= EPS * self._diagonal * self._free  # The residual's own rounding.
                doubt += abs(residual)
                doubt /= yardstick
                errors = self._backend.to_host(self._backend.column_maxima(doubt))
                if errors.max() <= tol:
                    break
        return Solution(x, errors)

    def solve_by_refinement(self, y: Array, tol: float) -> Solution:
        """x where there is no maximum principle. The last correction estimates its error."""
        x, errors = y * ~self._free, np.full(y.shape[1], np.inf)
        with suppress(_Stalled):
            for _ in range(_RESTARTS + 2):
                residual = self._residual(x, y)
                target = _REDUCTION * self._largest(residual, self._diagonal)
                correction = self._correction(residual, self._diagonal, target)
                x = x + correction
                errors = self._backend.to_host(self._backend.column_maxima(abs(correction)))
                if errors.max() <= tol:
                    break
        return Solution(x, errors)

    def _product(self, block: Array) -> Array:
        image = self._operator.multiply(block)
        image *= self._stiffness
        image += self._fidelity * block
        return image

    def _residual(self, x: Array, y: Array) -> Array:
        residual = self._fidelity * y
        residual -= self._product(x)
        return residual

    def _largest(self, block: Array, yardstick: Array) -> Array:
        sizes = abs(block)
        sizes /= yardstick
        return self._backend.column_maxima(sizes)

    def _reach(self) -> Array:
        """max(t) for a t with K·t ≥ diagonal: about how long a random walk takes to find data."""
        xp, diagonal = self._backend.xp, self._diagonal
        times = self._correction(diagonal * self._free, diagonal, 0.25)
        shortfall = xp.where(self._free, 1 - self._product(times) / diagonal, 0.0)
        attained = 1 - self._backend.column_maxima(shortfall)
        if not bool((attained > 0).all()):
            raise _Stalled
        return xp.maximum(self._backend.column_maxima(times) / attained, 1.0)

    def _correction(self, rhs: Array, yardstick: Array, target: Array) -> Array:
        backend = self._backend
        precondition = self._inverse or (lambda residual: residual / self._diagonal)
        iteration = ConjugateGradients(backend, self._product, rhs, precondition)

        def is_open() -> Array:
            # A step that is this long comes from a matrix that is singular to rounding.
            is_due = iteration.n_steps % _STRIDE == 0 and iteration.n_steps
            if is_due and not float(backend.column_maxima(abs(iteration.solution)).max()) < 1 / EPS:
                raise _Stalled
            return self._largest(iteration.residual, yardstick) > target

        limits = min(1000 + 20 * self._operator.n, self.max_steps), 1 if self._inverse else _STRIDE
        if not iteration.run(is_open, *limits):
            raise _Stalled
        return iteration.solution
