"""Some eigenpairs from one end of the spectrum: the null space, and an iteration for the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spectralgcn._base.arrays import Array, Floats
from spectralgcn._numerics.eigen.iteration import Iteration
from spectralgcn._numerics.eigen.light_nodes import refine_all_vectors
from spectralgcn._numerics.eigen.problem import DOUBLE, Eigenpairs, Hermitian, Problem
from spectralgcn._numerics.eigen.stiffness import inverse_iteration, refine_small_values
from spectralgcn._numerics.eigen.subspace import Subspace
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.tall import inner

_LOCKED_SHARE = 1e-2
_NARROWEST = 1e-11
"""In a narrower share of the interval, rounding would carry eigenvalues past its ends."""
_RESOLVED = 1e-4


class Outcome(NamedTuple):
    pairs: Eigenpairs
    finished: bool
    """Whether the iteration met its goal, and the guard found nothing."""
    blur: float = 0.0
    """How far the eigenvalues may be off, where that is much beside their own size."""


class Search:
    """The iteration, and what follows where the wanted eigenvalues are tiny beside the bound.

    `report` is given the worst residual so far, every second or so.
    """

    def __init__(
        self, matrix: Hermitian, tol: float, seed: int, report: Callable[[float], None]
    ) -> None:
        self._matrix = matrix
        self._tol = tol
        self._seed = seed
        self._report = report
        self._backend = matrix.operator.backend

    def find(self, count: int, *, largest: bool) -> Outcome:
        """`count` ascending pairs."""
        matrix, null = self._matrix, self._matrix.null.vectors
        n, nullity = null.shape
        n_null = max(count - (n - nullity), 0) if largest else min(count, nullity)
        found = Outcome(Eigenpairs(np.empty(0), np.empty((n, 0)), np.empty(0)), True)
        if count > n_null:
            found = (self._largest if largest else self._smallest)(count - n_null)
        vectors = np.zeros((n, count), matrix.operator.dtype)
        vectors[:, n_null:] = found.pairs.vectors
        values = np.r_[np.zeros(n_null), found.pairs.values]
        residuals = np.r_[np.zeros(n_null), found.pairs.residuals]
        found = found._replace(pairs=Eigenpairs(values, vectors, residuals))
        if refine_small_values(matrix, values[n_null:], vectors[:, n_null:]):
            residuals[n_null:] = matrix.residuals(values[n_null:], vectors[:, n_null:])

        entries = null[:, :n_null].tocoo()
        vectors[entries.row, entries.col] = entries.data
        # The components are apart, so one product gives the residuals of all their vectors.
        image = abs(matrix.operator.multiply_on_host(null.sum(axis=1))) / matrix.scale
        residuals[:n_null] = np.sqrt(np.bincount(entries.col, image[entries.row] ** 2, n_null))
        return found

    def _smallest(self, count: int) -> Outcome:
        matrix = self._matrix
        space, finished = self._iterate(matrix.interval, count, largest=False)
        problem, residual = space.problem, space.worst * space.problem.width
        size = max(abs(problem.eigenvalue(value)) for value in (space.edge, space.cut))
        is_blurred = space.worst <= self._tol and residual > max(_RESOLVED, self._tol**0.5) * size
        if is_blurred and matrix.edge_form is not None:
            start = self._backend.to_host(space.block + problem.random_block(space.size, DOUBLE))
            vectors = inverse_iteration(matrix, start, count, min(self._tol, 1e-8))
            if vectors is not None:
                return Outcome(self._ritz_pairs(self._backend.to_device(vectors)), True)
        return Outcome(self._wanted_pairs(space), finished, residual * is_blurred)

    def _largest(self, count: int) -> Outcome:
        """Lock the eigenvectors that dwarf the rest, and search the interval that they leave."""
        matrix, interval, locked = self._matrix, self._matrix.interval, None
        while True:
            space, finished = self._iterate(interval, count, largest=True, locked=locked)
            values, residual = space.problem.eigenvalue(space.values), space.worst * interval.width
            heights = (values[:count] - interval.lower) / space.problem.width
            n_high = int((heights > _LOCKED_SHARE).sum())
            if heights[-1] >= self._tol**0.5 or n_high == count:
                break
            slack = 10 * max(self._tol, space.problem.finest)
            width = max(interval.width * (heights[n_high] + slack), _NARROWEST * matrix.scale)
            if width > interval.width / 2:
                break
            locked = self._joined(locked, space.block[:, :n_high])
            interval, count = Interval(interval.lower, interval.lower + width), count - n_high
        blur = residual * (residual > max(10 * _RESOLVED, self._tol**0.5) * abs(values[count - 1]))
        if locked is None:
            return Outcome(self._wanted_pairs(space), finished, blur)
        pairs = self._ritz_pairs(self._joined(locked, space.block[:, :count]))
        return Outcome(pairs, finished, blur)

    def _iterate(
        self, interval: Interval, count: int, *, largest: bool, locked: Array = None
    ) -> tuple[Subspace, bool]:
        problem = Problem(self._matrix, interval, largest=largest, seed=self._seed, locked=locked)
        space = Subspace(problem, count)
        problem.tick = lambda: self._report(space.worst)
        finished = Iteration(space, self._tol * min(self._matrix.scale / problem.width, 1)).run()
        del problem.tick  # It would keep the block alive until the next garbage collection.
        return space, finished

    def _wanted_pairs(self, space: Subspace) -> Eigenpairs:
        problem = space.problem
        ascending = slice(None, None, -1 if problem.largest else 1)
        values = problem.eigenvalue(space.values[: space.count]).clip(*self._matrix.interval)
        vectors = self._backend.to_host(space.block)[:, : space.count]
        residuals = space.residuals * (problem.width / self._matrix.scale)
        return Eigenpairs(values[ascending], vectors[:, ascending], residuals[ascending])

    def _ritz_pairs(self, block: Array) -> Eigenpairs:
        matrix = self._matrix
        projected = self._backend.to_host(inner(block, matrix.operator.multiply(block)))
        values, rotation = np.linalg.eigh(projected)
        values, vectors = values.clip(*matrix.interval), self._backend.to_host(block) @ rotation
        return Eigenpairs(values, vectors, matrix.residuals(values, vectors))

    def _joined(self, locked: Array, block: Array) -> Array:
        if block.shape[1] == 0:
            return locked
        return block.copy() if locked is None else self._backend.xp.hstack([locked, block])


_CHUNK = 256


def dense_eigenpairs(matrix: Hermitian, roots: Floats | None, wanted: slice) -> Eigenpairs:
    """The `wanted` range of the ascending eigenpairs. They will be divided by `roots`."""
    backend, n, null = matrix.operator.backend, matrix.operator.n, matrix.null
    nullity, profile, owners = null.dimension, null.profile, null.owners
    dense = matrix.dense()
    # With the null space moved to −1, no small eigenvalue can mix with it.
    for start in range(0, n if nullity else 0, _CHUNK):
        rows = slice(start, start + _CHUNK)
        dense[rows] -= profile[rows, None] * profile.conj() * (owners[rows, None] == owners)
    values, vectors = map(backend.to_host, backend.eigh(backend.to_device(dense)))
    del dense
    values = (values * matrix.scale).clip(*matrix.interval)
    vectors[:, :nullity] = 0
    nodes = np.flatnonzero(profile)
    vectors[nodes, owners[nodes]] = profile[nodes]

    refine_small_values(matrix, values[nullity:], vectors[:, nullity:])
    if roots is not None:
        refine_all_vectors(matrix, roots, values, vectors)
    if len(values[wanted]) < n:
        values, vectors = values[wanted].copy(), np.array(vectors[:, wanted])
    return Eigenpairs(values, vectors, matrix.residuals(values, vectors))
