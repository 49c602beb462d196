"""Orthonormal blocks and their Ritz pairs. The small algebra is on the host, in double."""

from collections.abc import Iterator

import numpy as np

from spectralgcn._base.arrays import Array, Floats
from spectralgcn._numerics.eigen.problem import Problem, precision_of
from spectralgcn._numerics.tall import inner, rotate, subtract_product

_WELL_CONDITIONED = 0.01
"""A pass that keeps this share of every direction's squared length loses at most two digits."""
_PASSES_BEFORE_REFILL = 4
_QR_UP_TO = 200


def column_groups(stop: int, width: int, start: int = 0) -> Iterator[slice]:
    return (slice(first, min(first + width, stop)) for first in range(start, stop, width))


def orthonormalize(
    problem: Problem, block: Array, earlier: Array, companion: Array | None = None
) -> None:
    """Make `block` orthonormal, and orthogonal to `earlier` and to the null space, in place.

    It is Cholesky QR, shifted so that it cannot break down and repeated until it is accurate.
    The columns of `companion` are combined in the same way.
    """
    width, eps = block.shape[1], float(np.finfo(block.dtype).eps)
    if companion is not None:
        _deflate(problem, companion, earlier)
    passes, independence = 0, 0.0
    while independence < _WELL_CONDITIONED:
        passes += 1
        if passes > _PASSES_BEFORE_REFILL:  # Not even rounding has filled the lost directions.
            block += problem.random_block(width, precision_of(block))
        before = squared_lengths(problem, block)
        lengths = np.sqrt(np.where(before > 0, before, 1))
        _deflate(problem, block, earlier)
        gram = inner_products(problem, block, block) / np.outer(lengths, lengths)
        independence = float(np.linalg.eigvalsh(gram)[0])
        if independence < _WELL_CONDITIONED:
            gram += (eps * gram.trace().real + eps**2 + 2 * max(-independence, 0)) * np.eye(width)
        factor = np.linalg.inv(np.linalg.cholesky(gram)).conj().T / lengths[:, None]
        factor = problem.backend.to_device(factor.astype(block.dtype))
        rotate(block, factor)
        if companion is not None:
            rotate(companion, factor)


def rayleigh_ritz(problem: Problem, block: Array, width: int) -> Floats:
    """Turn an orthonormal block into its Ritz vectors, in place, and return their values."""
    values, rotation = small_eigh(projection(problem, block, width))
    rotate(block, problem.backend.to_device(rotation.astype(block.dtype)))
    return values.clip(0, 1)


def projection(problem: Problem, block: Array, width: int) -> Floats:
    """The upper triangle of blockᴴ·A·block."""
    size = block.shape[1]
    projected = np.zeros((size, size), problem.operator.dtype)
    for group in column_groups(size, width):
        image = problem.multiply(block[:, group])
        projected[: group.stop, group] = inner_products(problem, block[:, : group.stop], image)
    return projected


def residual_norms(problem: Problem, block: Array, values: Floats, width: int) -> Floats:
    """‖A·x − θ·x‖ for the first columns, one for each of `values`."""
    norms = np.empty(len(values))
    for group in column_groups(len(values), width):
        residuals = problem.multiply(block[:, group])
        shifts = problem.backend.to_device(np.diag(values[group]).astype(block.dtype))
        subtract_product(residuals, block[:, group], shifts)
        norms[group] = np.sqrt(squared_lengths(problem, residuals))
    return norms


def inner_products(problem: Problem, left: Array, right: Array) -> Floats:
    return problem.backend.to_host(inner(left, right)).astype(problem.operator.dtype)


def squared_lengths(problem: Problem, block: Array) -> Floats:
    return inner_products(problem, block, block).diagonal().real


def small_eigh(upper_triangle: Floats) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh  # Slow to import.

    # Divide and conquer would wake the BLAS's threads, which then spin; it pays only when large.
    driver = "ev" if len(upper_triangle) <= _QR_UP_TO else "evd"
    return eigh(upper_triangle, lower=False, driver=driver)


def _deflate(problem: Problem, block: Array, earlier: Array) -> None:
    problem.deflate(block)
    if earlier.shape[1]:
        subtract_product(block, earlier, inner(earlier, block))
