"""A caller's gains for an exact filter, in place of a kernel."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._signals.containers import accepted, unpack
from spectralgcn._signals.matching import match_axes


def checked_gains(given: Any, count: int, backend: Backend) -> NDArray[Any]:
    """One finite gain for each of `count` eigenvalues, or for a bank a row of them, on the host.

    Labels 0, 1, … are the numbers of the eigenvalues, as in the result of `basis.transform`.
    """
    values = match_axes(unpack(given, "kernel"), [range(count)], "kernel", "eigenvalue number")
    gains = backend.to_host(accepted(values, backend, "kernel"))
    if gains.dtype.kind not in "biufc" or gains.ndim == 0:
        raise TypeError(
            f"kernel must be a function of λ or a gain for each eigenvalue, got "
            f"{reprlib.repr(given)}. Several kernels go in a kernels.Bank."
        )
    if gains.ndim > 2 or len(gains) != count or gains.size == 0:
        raise ValueError(
            f"kernel must hold a gain for each of {count:,} eigenvalues, in shape ({count},) or "
            f"({count}, m) for a bank, got {gains.shape}."
        )
    if not np.isfinite(gains).all():
        row = np.argwhere(~np.isfinite(gains))[0, 0]
        raise ValueError(f"kernel[{row}] is {gains[row]}; give each eigenvalue a finite gain.")
    return gains.astype(np.complex128 if gains.dtype.kind == "c" else np.float64)
