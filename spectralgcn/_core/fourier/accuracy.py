"""Warnings for the bases whose residuals hide an error: weights or masses of a vast range."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Spectrum
from spectralgcn._numerics.eigen.light_nodes import USUAL_SPREAD, spread
from spectralgcn._numerics.eigen.problem import Eigenpairs

_ERROR_TO_REPORT = 1e-5


def describe_weights(spectrum: Spectrum) -> str:
    """The cause of a warning about eigenvalues that are tiny beside the largest."""
    weights = abs(spectrum.operator.matrix.links.data)
    return (
        f"the weights run from {weights.min(initial=np.inf):.1e} to {weights.max(initial=0):.1e}, "
        f"and the eigenvalues up to {spectrum.interval.radius:.1e}"
    )


def warn_of_rounding(spectrum: Spectrum, blur: float) -> None:
    warn(
        f"The smaller eigenvalues may be off by {blur:.0e}, too much to tell them apart: "
        f"{describe_weights(spectrum)}. Cap the heaviest weights or merge the nodes that they "
        "join, and drop the edges of negligible weight."
    )


def has_light_nodes(spectrum: Spectrum) -> bool:
    return spectrum.roots is not None and spread(spectrum.hermitian, spectrum.roots) > USUAL_SPREAD


def vector_errors(spectrum: Spectrum, pairs: Eigenpairs) -> Floats:
    """Each node's worst |L·u − λ·u|, relative to the largest entry of u."""
    assert spectrum.roots is not None
    matrix, errors = spectrum.operator.tocsr(), np.zeros(spectrum.operator.n)
    for value, vector in zip(pairs.values, pairs.vectors.T, strict=True):
        u = vector / spectrum.roots
        np.maximum(errors, abs(matrix @ u - value * u) / abs(u).max(), out=errors)
    return errors / spectrum.hermitian.scale


def filter_errors(spectrum: Spectrum, pairs: Eigenpairs, precision: np.dtype) -> Floats:
    """Each node's error when a probe of random signs goes through the basis and back.

    The transform and its inverse must undo each other, and turn L into a product with Λ.
    """
    assert spectrum.roots is not None
    dtype = np.promote_types(precision, np.complex64 if pairs.vectors.dtype.kind == "c" else bool)
    vectors = pairs.vectors.astype(dtype, copy=False)
    roots = (spectrum.roots / spectrum.roots.max()).astype(precision)
    matrix, values = spectrum.operator.tocsr(), pairs.values

    def analyse(x: NDArray[Any]) -> NDArray[Any]:
        return ((roots * x).astype(dtype).conj() @ vectors).conj()

    def synthesize(coefficients: NDArray[Any]) -> NDArray[Any]:
        return vectors @ coefficients.astype(dtype) / roots

    probe = np.random.default_rng(0).choice([-1.0, 1.0], len(roots))
    with np.errstate(all="ignore"):
        coefficients = analyse(probe)
        projection, image = synthesize(coefficients), synthesize(values * coefficients)
        back = probe if len(values) == len(roots) else synthesize(analyse(projection))
        products = matrix @ projection, synthesize(analyse(matrix @ probe))
        errors = [abs(product - image) / spectrum.hermitian.scale for product in products]
        return np.nan_to_num(np.max([*errors, abs(back - projection)], axis=0), nan=1.0)


def warn_of_light_nodes(
    spectrum: Spectrum, nodes: Sequence[Hashable], errors: Floats, allowed: float
) -> None:
    """`allowed` is the error that the caller's own tolerance or precision explains."""
    assert spectrum.mass is not None
    if errors.max() > max(allowed, _ERROR_TO_REPORT):
        mass = spectrum.mass[spectrum.operator.is_linked]
        warn(
            f"The masses (for a random walk, the degrees) run from {mass.min():.1e} to "
            f"{mass.max():.1e}, so the eigenvectors may leave an error of "
            f"{min(errors.max(), 1):.0e} at a weakly tied node, such as "
            f"{nodes[int(errors.argmax())]!r}. Use chebyshev_filter, which is accurate there, or "
            "the symmetric Laplacian."
        )
