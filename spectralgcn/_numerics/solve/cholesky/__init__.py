"""Compiled sparse Cholesky factorizations on the host, exact and approximate.

Both take a real symmetric matrix as K = diag(excess + links·1) − links, so `excess` holds its row
sums. Where neither part is negative, no pivot needs a subtraction, and so weights of any range
lose no digits (Grassmann, Taksar and Heyman, 1985). Importing this package loads Numba.
"""

from spectralgcn._backends.cpu.native.jit import is_enabled
from spectralgcn._numerics.solve.cholesky.analysis import Analysis, analyse
from spectralgcn._numerics.solve.cholesky.factors import CholeskyFactor, factor_approximately
from spectralgcn._numerics.solve.cholesky.fronts import factor

__all__ = ["Analysis", "CholeskyFactor", "analyse", "factor", "factor_approximately", "is_enabled"]
