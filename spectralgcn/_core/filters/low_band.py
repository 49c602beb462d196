"""A partial basis that holds every eigenvector at which a kernel is not zero."""

import math

import numpy as np

from spectralgcn._core.fourier import FourierBasis
from spectralgcn._core.fourier.solve import DENSE_SHARE, find_basis
from spectralgcn._core.laplacian import Laplacian, Spectrum, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.lanczos import seeded_lanczos
from spectralgcn.kernels import Kernel

MOST_VECTORS, MOST_ENTRIES = 1000, 2 * 10**8

_FIRST_VECTORS = 15
_SURVEY_STEPS = 60
_SPARE = 1.25
_FRACTIONS = np.r_[np.geomspace(1e-16, 1, 4097), np.linspace(0, 1, 16385)]


def end_of_band(h: Kernel, interval: Interval) -> float | None:
    """The λ from which on the kernel is zero wherever it is sampled, if there is one."""
    marks = np.array(h._breakpoints + h._landmarks)
    lam = np.r_[interval.lower + interval.width * _FRACTIONS, marks, np.nextafter(marks, np.inf)]
    lam = np.unique(lam.clip(*interval))
    after_last = np.flatnonzero(h._sample(lam).any(axis=1)).max(initial=-1) + 1
    return float(lam[after_last]) if after_last < len(lam) else None


def basis_up_to(L: Laplacian, end: float) -> FourierBasis | None:
    """The lowest eigenpairs, up to one above `end`. None if they are too many."""
    spectrum, n = spectrum_of(L), L.graph.n_nodes
    most = min(MOST_VECTORS, MOST_ENTRIES // n, int(DENSE_SHARE * n))
    lower, n_null = spectrum.interval.lower, spectrum.null_space.dimension
    k, expected = 0, float(max(_surely_below(spectrum, end), n_null))
    while k < most and expected <= most:
        k = min(max(math.ceil(_SPARE * expected), 2 * k, n_null + _FIRST_VECTORS), most)
        basis = find_basis(L, k, any_cut=True)
        spaces = basis._eigenspaces
        if spaces.values[-1] - spaces.errors[-1] > end:
            return basis
        # By Weyl's law the count grows as a power of λ, the square root at the least.
        half, top = basis.eigenvalues[[(k + n_null) // 2 - 1, -1]] - lower
        power = np.clip(math.log(2) / math.log(top / half), 0.5, 2) if 0 < half < top else 0.5
        expected = n_null + (k - n_null) * ((end - lower) / top) ** power if top > 0 else k
    return None


def _surely_below(spectrum: Spectrum, end: float) -> float:
    """Gauss quadrature counts too few eigenvalues if its last node below `end` is left out."""
    lanczos = seeded_lanczos(spectrum.twin, _SURVEY_STEPS)
    for _ in lanczos:
        pass
    nodes, shares = lanczos.quadrature()
    return spectrum.operator.n * float(shares[nodes * spectrum.twin.unit < end][:-1].sum())
