"""The choice between plain iteration, an approximate factorization and an exact one."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spectralgcn._base.arrays import Array, Floats, Mask
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._numerics.edge_form import EdgeForm
from spectralgcn._numerics.operator import SparseOperator
from spectralgcn._numerics.solve import costs, difficulty
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients
from spectralgcn._numerics.solve.elimination import envelope_work, factorize_accurately
from spectralgcn._numerics.solve.row_form import RowForm, ScaledSolve, row_form

if TYPE_CHECKING:
    from spectralgcn._numerics.solve.cholesky import Analysis

DIAGONAL, APPROXIMATE, EXACT = "diagonal", "approximate Cholesky", "Cholesky"

COMPILED_FROM = 100_000
"""A matrix with fewer entries goes to SuperLU, unless its hubs or its fill would make that slow."""
BASE_BYTES, BYTES_PER_ENTRY = 2 * 2**30, 200
"""The memory that an exact factorization may take."""

_SUPERLU_WORK = 3e9
_NEGLIGIBLE = 2e6
"""No plan is worth making for a job that costs less."""
_LEAST_GAIN = 1.5
"""Factors take memory, so they must be this many times faster than plain iteration."""
_ORDERING_SHARE = 0.5
_FEWEST_STEPS = 30


class Plan(NamedTuple):
    method: str
    cost: float
    """Of the set-up and all the solves, in the units of `costs`."""


class Solver:
    """Solves with K = operator + diag(shift), which must be Hermitian and positive definite.

    With a mask `free`, K has only those rows and columns, and solutions are 0 at the other nodes.
    `edge_form` is that of the operator, if it has one. A job is `count` solves of `width` columns
    each, and its method depends on nothing else. What has been set up is kept for the next job.
    """

    def __init__(
        self,
        operator: SparseOperator,
        edge_form: EdgeForm | None,
        shift: float | Floats,
        free: Mask | None = None,
    ) -> None:
        self.operator, self._edge_form = operator, edge_form
        self.shift = np.broadcast_to(shift, operator.n)
        self.free = None if free is None or free.all() else free
        self._analysis: Analysis | None = None
        self._refused_budget = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker sets up its own factors."""
        return Solver, (self.operator, self._edge_form, self.shift, self.free)

    def is_like(self, other: "Solver") -> bool:
        """Whether it has the same shift and free nodes."""
        masks: list[Any] = [self.free, other.free]
        return np.array_equal(self.shift, other.shift) and np.array_equal(*masks)

    def plan(self, width: int, count: int = 1) -> Plan:
        """The cheapest method. A GPU always iterates, so that the work stays on the card."""
        step = count * self._step(width)
        best = Plan(DIAGONAL, step * difficulty.most_steps(self.operator, self.shift, self.free))
        least = max(_NEGLIGIBLE, _LEAST_GAIN * costs.ordering(*self._sizes, 0))
        if self.operator.backend.name != "numpy" or best.cost < least:
            return best
        # A small matrix is factored in about the time that it would take to probe it.
        if self._superlu_cost is None or self._superlu_cost > 2 * _FEWEST_STEPS * self._step(1):
            best = Plan(DIAGONAL, min(best.cost, step * self._likely_steps))
        budget = best.cost / _LEAST_GAIN
        if self._edge_form is not None and self._superlu_cost is None and self._can_compile:
            n, n_entries = self._sizes
            each = step + count * costs.substitution(n, n_entries, width)
            cost = costs.approximation(n, n_entries) + costs.APPROXIMATE_STEPS * each
            if cost < budget:
                best, budget = Plan(APPROXIMATE, cost), cost
        exact = self.cost_of_exact(budget, width, count)
        return best if exact is None else Plan(EXACT, exact)

    def least_cost(self, width: int, count: int) -> float:
        """About the least that `plan` could find, with no look at the graph."""
        n, n_entries = self._sizes
        exact = costs.ordering(n, n_entries, n_entries) + costs.factorization(n, 2 * n_entries, 0)
        exact += count * costs.substitution(n, 2 * n_entries, width)
        steps = min(difficulty.most_steps(self.operator, self.shift, self.free), _FEWEST_STEPS)
        return min(exact, count * steps * self._step(width))

    def cost_of_exact(self, budget: float, width: int, count: int) -> float | None:
        """The cost of a job with the exact factors, or None if it is over the budget or memory."""
        n, n_entries = self._sizes
        if budget < costs.superlu(n_entries, 0) / 10:
            return None
        if self._superlu_cost is not None:
            cost = self._superlu_cost + count * costs.superlu_substitution(n_entries, width)
        elif (analysis := self._analyse(budget)) is not None:
            cost = costs.ordering(n, n_entries, analysis.visits)
            cost += costs.factorization(n, analysis.n_entries, analysis.multiplications.sum())
            cost += count * costs.substitution(n, analysis.n_entries, width)
        else:
            return None
        return cost if cost <= budget else None

    def inverse(self, method: str) -> Callable[[Array], Array] | None:
        """K⁻¹ on host blocks in double precision, or roughly so, by a method that was planned.

        It is None for plain iteration, and for a matrix that is singular to rounding.
        """
        if method == DIAGONAL:
            return None
        solve = self._exact if method == EXACT else self._approximate
        return None if solve is None else partial(self._form.solve, solve)

    def solve(self, block: Array, tol: float, count: int = 1) -> Array:
        """K⁻¹·block in double precision, to a residual of `tol` times the norm of each column."""
        backend, method = self.operator.backend, self.plan(block.shape[1], count).method
        block = block.astype(np.promote_types(block.dtype, self.operator.dtype), copy=False)
        inverse = self.inverse(method)
        if inverse is not None and method == EXACT:
            return inverse(block)
        # Sizes near 1, since the iteration squares them.
        shift, pivots, free = self._columns
        unit, sizes = self.operator.unit, backend.column_maxima(abs(block))
        sizes = backend.xp.where(sizes > 0, sizes, 1.0)

        def product(x: Array) -> Array:
            image = self.operator.multiply(x, 1 / unit)
            image += shift * x
            return image if self.free is None else image * free

        def precondition(residual: Array) -> Array:
            return residual / pivots if inverse is None else inverse(residual) * unit

        def squares() -> Array:
            return backend.column_dots(iteration.residual, iteration.residual)

        iteration = ConjugateGradients(backend, product, block / sizes * free, precondition)
        target, stride = tol**2 * squares(), 4 if inverse is None else 1
        most = min(1000 + 20 * self.operator.n, difficulty.MAX_STEPS)
        if not iteration.run(lambda: ~(squares() <= target), most, stride):
            raise ConvergenceError(
                f"Conjugate gradients did not solve a system of the Laplacian in {most:,} steps: "
                "its weights span too many orders of magnitude. Drop the edges of negligible "
                'weight, or use backend="numpy", which can factor the matrix.'
            )
        return iteration.solution * (sizes / unit)

    @cached_property
    def accurate_inverse(self) -> Callable[[Array], Array] | None:
        """K⁻¹ on host blocks with no digit lost to the weights, at almost any cost, or None."""
        if self._edge_form is None:
            return None
        solve = factorize_accurately(self._form.links, self._form.excess)
        if solve is None:
            return None
        return partial(self._form.solve, lambda b, s: s[:, None] * solve(s[:, None] * b))

    def _step(self, width: int) -> float:
        operator = self.operator
        return costs.iteration_step(operator.n, operator.n_entries, width, operator.backend.name)

    @cached_property
    def _columns(self) -> list[Array]:
        """On the backend: the shift and K's diagonal, both over the unit, and the free nodes."""
        shift = self.shift / self.operator.unit
        pivots = self.operator.diagonal / self.operator.unit + shift
        free = np.ones(len(shift), bool) if self.free is None else self.free
        columns = shift, np.where(pivots > 0, pivots, 1.0), free
        return [self.operator.backend.to_device(column[:, None]) for column in columns]

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        """About how many rows and entries the real matrix has that would be factored."""
        share = 1.0 if self.free is None else float(self.free.mean())
        parts = 2 if self.operator.dtype.kind == "c" else 1
        return int(share * parts * self.operator.n), int(share * parts**2 * self.operator.n_entries)

    @cached_property
    def _likely_steps(self) -> float:
        return difficulty.likely_steps(self.operator, self.shift, self.free)

    @cached_property
    def _form(self) -> RowForm:
        return row_form(self.operator, self._edge_form, self.shift, self.free)

    @cached_property
    def _superlu_cost(self) -> float | None:
        """SuperLU can be neither stopped nor asked for its fill, so it gets only easy matrices."""
        if self._sizes[1] >= COMPILED_FROM:
            return None
        links = self._form.links
        hub_work = 30 * float(np.square(np.diff(links.indptr), dtype=np.float64).sum())
        work = envelope_work(links) + hub_work
        return costs.superlu(self._sizes[1], work) if work <= _SUPERLU_WORK else None

    @property
    def _can_compile(self) -> bool:
        return _compiled().is_enabled()

    def _analyse(self, budget: float) -> "Analysis | None":
        n, n_entries = self._sizes

        def is_affordable(visits: int, multiplications: float) -> bool:
            ordering = costs.ordering(n, n_entries, visits)
            # On a graph with no good order the search itself is slow, so it gets only a share.
            searching = (ordering - costs.ordering(n, n_entries, 0)) / _ORDERING_SHARE
            return max(searching, ordering + costs.factorization(n, 0, multiplications)) <= budget

        if budget <= self._refused_budget or not is_affordable(0, 0) or not self._can_compile:
            return None
        if self._analysis is None:
            self._analysis = _compiled().analyse(self._form.links, is_affordable)
        analysis = self._analysis
        if analysis is None:
            self._refused_budget = budget
        elif analysis.n_bytes > BASE_BYTES + BYTES_PER_ENTRY * n_entries:
            self._analysis, self._refused_budget = None, math.inf
        elif is_affordable(analysis.visits, 0):  # As if it had not been kept from another job.
            return analysis
        return None

    @cached_property
    def _exact(self) -> ScaledSolve | None:
        if self._superlu_cost is not None:
            return self._form.factor_with_superlu()
        factors = _compiled().factor(self._analysis, self._form.excess)
        return None if factors is None else factors.solve

    @cached_property
    def _approximate(self) -> ScaledSolve | None:
        factors = _compiled().factor_approximately(self._form.links, self._form.excess)
        return None if factors is None else factors.solve


def _compiled() -> Any:
    from spectralgcn._numerics.solve import cholesky  # It loads Numba, which small jobs never need.

    return cholesky
