"""What `compare` chooses when it is not told: degrees, bases and a polynomial reference."""

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._core.filters.chebyshev import chebyshev_filter
from spectralgcn._core.filters.series import PolynomialFilter
from spectralgcn._core.laplacian import Laplacian
from spectralgcn._numerics.operator import Operator
from spectralgcn.kernels import Kernel
from spectralgcn.kernels._kernel import traits_of

EXACT_UP_TO = 3_000
"""The most nodes for which the full basis takes only seconds."""

RATIONAL_BUDGET = 2e9
"""In the units of the solver's costs: some seconds."""

_BUDGET = 2e10
"""The multiplications that one filter may take: some seconds on two cores."""
_REFERENCE_DEGREES = (256, 30_000)
_ROUNDING = 1e-14
_WORST_REFERENCE = 1e-4
_TOP_DEGREE = 1024
_MOST_DEGREES = 7
_MOST_ZEROS = 128


def affordable_degree(operator: Operator, width: int) -> int:
    return int(np.clip(_BUDGET // (operator.n_entries * width), *_REFERENCE_DEGREES))


def polynomial_reference(L: Laplacian, h: Kernel, affordable: int) -> PolynomialFilter | None:
    """The most accurate Chebyshev filter that is affordable, unless even that one is far off."""
    reachable = chebyshev_filter(L, h, degree=affordable).error_estimate
    if reachable > _WORST_REFERENCE:
        return None
    return chebyshev_filter(L, h, tol=max(2 * reachable, _ROUNDING))


def default_degrees(
    L: Laplacian, h: Kernel, damping: str | None, affordable: int, dtype: np.dtype
) -> list[int]:
    """Powers of two, up to the first that is accurate or the last that is quick."""
    tol = max(traits_of(h).default_tol, float(np.finfo(dtype).eps))
    degrees = [1]
    while 2 * degrees[-1] <= min(_TOP_DEGREE, affordable // 4):
        if chebyshev_filter(L, h, degree=degrees[-1], damping=damping).error_estimate <= tol:
            break
        degrees.append(2 * degrees[-1])
    return degrees if len(degrees) <= _MOST_DEGREES else degrees[::-2][::-1]


def default_ks(eigenvalues: Floats) -> list[int]:
    """Up to 16 and 64, and one more for each further component, cutting no eigenspace."""
    n = len(eigenvalues)
    repeated_zeros = int(np.clip((eigenvalues == 0).sum() - 1, 0, _MOST_ZEROS))
    ends = 1 + np.flatnonzero(np.diff(eigenvalues) > 1e-6 * abs(eigenvalues).max())
    below = [ends[ends <= wanted + repeated_zeros] for wanted in (min(16, n // 4), min(64, n // 2))]
    return sorted({int(choices[-1]) for choices in below if choices.size})
