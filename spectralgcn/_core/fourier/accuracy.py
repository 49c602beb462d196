"""Warnings for the bases whose residuals hide an error: weights or masses of a vast range."""

from collections.abc import Hashable, Sequence

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Spectrum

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
