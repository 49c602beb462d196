"""Conjugate gradients on all the columns of a block at once.

The columns share each product with the matrix, but have their own step lengths, so that none
depends on its neighbours and each may have a matrix of its own.
"""

from collections.abc import Callable

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._numerics.lanczos import Product


class ConjugateGradients:
    """The iteration for M·solution = rhs from zero. `precondition` applies a rough M⁻¹."""

    def __init__(
        self, backend: Backend, product: Product, rhs: Array, precondition: Product | None = None
    ) -> None:
        self._xp, self._dots = backend.xp, backend.column_dots
        self._product, self._precondition = product, precondition
        self.solution = backend.xp.zeros(rhs.shape, rhs.dtype)
        self.residual = rhs.copy()
        self.n_steps = 0
        self._direction: Array = None
        self._energy: Array = None

    def run(self, is_open: Callable[[], Array], max_steps: int, stride: int = 1) -> bool:
        """Step the columns that `is_open` marks, asking every `stride` steps. True if all close."""
        active = is_open()
        for _ in range(0, max_steps, stride):
            if not bool(active.any()):
                break
            for _ in range(stride):
                self._step(active)
            active = active & is_open()
        return not bool(active.any())

    def _step(self, active: Array) -> None:
        descent = self._precondition(self.residual) if self._precondition else self.residual
        energy = self._dots(self.residual, descent)
        if self._direction is None:
            self._direction = descent.copy() if descent is self.residual else descent
        else:
            self._direction *= self._ratio(energy, self._energy, active)
            self._direction += descent
        self._energy = energy
        image = self._product(self._direction)
        alpha = self._ratio(energy, self._dots(self._direction, image), active)
        image *= alpha
        self.residual -= image
        self.solution += self._xp.multiply(self._direction, alpha, out=image)
        self.n_steps += 1

    def _ratio(self, above: Array, below: Array, active: Array) -> Array:
        """0 for a column at rest, or one that is solved exactly."""
        usable = active & (below > 0)
        return above * usable / self._xp.where(usable, below, 1.0)
