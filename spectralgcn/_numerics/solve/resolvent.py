"""S = I − (I + γ·(L − lower))⁻¹ as an operator, so that the Chebyshev recurrences can run on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from spectralgcn._backends.protocol import Backend, Panel, PlainPanel
from spectralgcn._base.arrays import Array, Floats, slices
from spectralgcn._base.errors import warn
from spectralgcn._numerics.operator import promoted
from spectralgcn._numerics.solve.solver import Solver

_PANEL_WIDTH = 32
_FINEST_TOL = 1e-60


@dataclass(frozen=True, eq=False)
class Resolvent:
    """A product is one solve. It works in double precision."""

    solver: Solver
    """That of the Hermitian twin M^½·L·M^-½, plus 1/γ − lower."""
    roots: Floats | None
    """M^½, if L has a mass."""
    gamma: float
    tol: float
    """Of each solve, relative to the block."""
    rounding: float = 0.0
    """What rounding in plain solves may cost the filter, if that is too much, and otherwise 0."""
    unit = 1.0

    @property
    def n(self) -> int:
        return self.solver.operator.n

    @property
    def dtype(self) -> np.dtype:
        return self.solver.operator.dtype

    @property
    def backend(self) -> Backend:
        return self.solver.operator.backend

    @cached_property
    def adjoint(self) -> "Resolvent":
        return replace(self, roots=None if self.roots is None else 1 / self.roots)

    @property
    def twin(self) -> "Resolvent":
        return replace(self, roots=None)

    def with_tol(self, tol: float) -> "Resolvent":
        return replace(self, tol=min(tol, self.tol))

    def similarity(self) -> Floats | None:
        return self.roots

    def job(self, width: int, n_steps: int) -> tuple[int, int]:
        """The width and the number of the solves in so many steps on so many columns."""
        return min(width, _PANEL_WIDTH), n_steps * -(-width // _PANEL_WIDTH)

    def prepare(self, width: int, n_steps: int) -> None:
        """Do now the set-up that such a job would begin with."""
        if not self._is_lossless:
            self.solver.inverse(*self.job(width, n_steps))

    def multiply(self, block: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
        return self._multiply(1, promoted(block, self), scale, shift)

    def panels(self, dtype: np.dtype, width: int, n_terms: int, n_steps: int) -> Iterator[Panel]:
        _, count = self.job(width, n_steps)

        def product(block: Array, scale: float, shift: float) -> Array:
            return self._multiply(count, block.view(self.dtype), scale, shift).view(dtype)

        for columns in slices(width, _PANEL_WIDTH):
            shape = self.n, columns.stop - columns.start
            blocks = [self.backend.xp.empty(shape, dtype) for _ in range(n_terms + 2)]
            yield PlainPanel(product, blocks, columns)

    def _multiply(self, count: int, block: Array, scale: float, shift: float) -> Array:
        solve = partial(self.solver.solve, count=count, lossless=self._is_lossless)
        if self.roots is None:
            solved = solve(block, self.tol)
        else:
            spread = float(self.roots.min() / self.roots.max())
            solved = solve(block * self._roots, max(self.tol * spread, _FINEST_TOL)) / self._roots
        solved *= -scale / self.gamma
        if scale + shift:
            solved += (scale + shift) * block
        return self.backend.xp.ascontiguousarray(solved)

    @cached_property
    def _roots(self) -> Array:
        assert self.roots is not None
        roots = self.roots[:, None] / np.sqrt(self.roots.min()) / np.sqrt(self.roots.max())
        return self.backend.to_device(roots)

    @cached_property
    def _is_lossless(self) -> bool:
        if not self.rounding:
            return False
        if self.solver.lossless_inverse is None:
            warn(
                f"The kernel is so sharp beside L's largest eigenvalue that rounding may reach "
                f"{self.rounding:.0e} of the filter's largest gain. Cap the heaviest weights, or "
                "pass a larger tol= if that is enough."
            )
        return self.solver.lossless_inverse is not None


def in_double(function: Callable[[Array], Array], block: Array) -> Array:
    """Apply a function that solves, which needs double precision, and return to the block's."""
    result = function(block.astype(np.promote_types(block.dtype, np.float64), copy=False))
    least = np.complex64 if result.dtype.kind == "c" else np.float32
    return result.astype(np.promote_types(block.dtype, least), copy=False)
