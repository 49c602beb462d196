"""Compiled sparse Cholesky factorizations on the host, exact and approximate.

Both take the links and the excess of a `RowForm`. Importing this package loads Numba.
"""

from spectralgcn._backends.cpu.native.jit import is_enabled
from spectralgcn._numerics.solve.cholesky.analysis import Analysis, analyse
from spectralgcn._numerics.solve.cholesky.factors import CholeskyFactor, factor_approximately
from spectralgcn._numerics.solve.cholesky.fronts import factor

__all__ = ["Analysis", "CholeskyFactor", "analyse", "factor", "factor_approximately", "is_enabled"]
