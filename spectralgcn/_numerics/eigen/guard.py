"""A search for eigenvalues that the iteration skipped, which no residual would reveal."""

import math

import numpy as np

from spectralgcn._base.arrays import Array
from spectralgcn._numerics.eigen.amplifiers import Amplifier, amplify
from spectralgcn._numerics.eigen.blocks import inner_products, orthonormalize, small_eigh
from spectralgcn._numerics.eigen.problem import DOUBLE
from spectralgcn._numerics.eigen.subspace import Subspace
from spectralgcn._numerics.lanczos import Lanczos
from spectralgcn._numerics.tall import inner, rotate, subtract_product

_PROBES = 8
_LEAST_STEPS, _MOST_STEPS = 100, 3000


def recover_skipped(space: Subspace, amplifier: Amplifier, most_degree: int, goal: float) -> bool:
    """Amplify fresh random vectors outside the converged ones, and look for a value below `edge`.

    Such a Ritz value proves that an eigenvalue was skipped, and its vector is then taken into the
    block. Finding none is strong evidence, but no proof.
    """
    problem, count, edge = space.problem, space.count, space.edge
    width = min(_PROBES, problem.dimension - len(space.values))
    if width == 0:  # The block is the whole space.
        return False
    # An eigenvector starts as 1/√n of a probe, and shows once the rest weighs less than the gap.
    gap = max(space.cut - edge, 1e-12)
    gain = 0.5 * math.log(problem.n / gap)
    needed = math.ceil(gain / amplifier.rate(edge, edge + gap))
    degree = min(needed, most_degree)
    cut = amplifier.cut_for(edge, gain / degree)
    found, spare = space.block[:, :count], space.block[:, count:]
    start = problem.random_block(width, DOUBLE)
    probes = amplify(problem, amplifier, start, found, float(space.values[0]), cut, degree)
    assert probes is not None, "Nothing overflows under the proven bound."
    ceiling = edge - float(np.linalg.norm(space.residuals)) - 1e-14
    if needed > degree:
        n_steps = min(max(degree, _LEAST_STEPS), _MOST_STEPS)
        below = _search_below_cluster(
            space, probes[:, :1].copy(), ceiling - goal / 2, goal, n_steps
        )
        if below is not None:
            probes[:, :1] = below
    orthonormalize(problem, probes, space.block)

    image = problem.multiply(probes)
    n_spare = spare.shape[1]
    projected = np.diag(np.r_[space.values[count:], np.zeros(width)]).astype(problem.operator.dtype)
    projected[:n_spare, n_spare:] = inner_products(problem, spare, image)
    projected[n_spare:, n_spare:] = inner_products(problem, probes, image)
    values, rotation = small_eigh(projected)
    if values[0] >= ceiling:
        return False
    rotate(spare, problem.backend.to_device(rotation[:n_spare, :n_spare]))
    subtract_product(spare, probes, problem.backend.to_device(-rotation[n_spare:, :n_spare]))
    space.extract()
    return True


def _search_below_cluster(
    space: Subspace, start: Array, ceiling: float, goal: float, n_steps: int
) -> Array:
    """A vector outside the converged ones whose Rayleigh quotient is below `ceiling`, or None.

    A large cluster converges at once, and hides a value just below it from any short, fixed
    polynomial. Lanczos puts one root on the whole cluster, and then sees what is left.
    """
    problem = space.problem
    found = space.block[:, : space.count]

    def product(vector: Array) -> Array:
        problem.tick()
        # What is known is moved to the top of the spectrum, or its rounding would pass for a find.
        rest = vector.copy()
        problem.deflate(rest)
        return problem.multiply(rest) + (vector - rest) + found @ inner(found, vector)

    lanczos = Lanczos(product, start, n_steps)
    for step, _ in enumerate(lanczos):
        # A hidden value would keep its distance, over √n, in the lowest Ritz pair's residual.
        looks = step % 8 == 0 or lanczos.betas[-1] < problem.finest
        if looks and lanczos.ritz_pair(0)[2] < max(problem.finest, 1e-3 * goal / problem.n**0.5):
            break
    value, weights, _ = lanczos.ritz_pair(0)
    if value >= ceiling:
        return None
    return sum(weight * vector for weight, vector in zip(weights.tolist(), lanczos, strict=False))
