"""The Fourier transforms of an axis of time, for each way of continuing a series past its ends.

`around` takes a block to its frequencies along the last axis, calls a function on them, and takes
the result back. The function may be given only the first frequencies, where those decide the rest.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array, Floats

_ROUNDING = 1e-14


class Reflecting:
    """The cosine transform (DCT-II), as the Fourier transform of the series and its mirror image.

    Both backends have the latter under one name.
    """

    def frequencies(self, count: int) -> Floats:
        return np.pi * np.arange(count) / count

    def keeps_real(self, series: NDArray[Any]) -> bool:
        """Whether polynomials, a column for each frequency, make real signals of real ones."""
        return not series.imag.any()

    def around(self, backend: Backend, function: Callable[[Array], Array], block: Array) -> Array:
        if block.dtype.kind == "c":
            spectra = self._analyze(backend, block.real) + 1j * self._analyze(backend, block.imag)
            result = function(spectra)
            real, imaginary = (self._synthesize(backend, a) for a in (result.real, result.imag))
            return real + 1j * imaginary
        return self._synthesize(backend, function(self._analyze(backend, block)))

    def _analyze(self, backend: Backend, block: Array) -> Array:
        xp = backend.xp
        spectra = xp.fft.rfft(xp.concatenate([block, block[..., ::-1]], axis=-1))[..., :-1]
        return (spectra * self._half_step(backend, block).conj()).real.copy()

    def _synthesize(self, backend: Backend, cosines: Array) -> Array:
        count = cosines.shape[-1]
        mirrored = backend.xp.fft.irfft(cosines * self._half_step(backend, cosines), 2 * count)
        return mirrored[..., :count].copy()

    def _half_step(self, backend: Backend, block: Array) -> Array:
        """The phases that come from the mirror standing half a step before the first instant."""
        phases = np.exp(0.5j * self.frequencies(block.shape[-1]))
        return backend.to_device(phases.astype(np.promote_types(block.dtype, np.complex64)))


class Periodic:
    """The discrete Fourier transform."""

    def frequencies(self, count: int) -> Floats:
        return 2 * np.pi * np.fft.fftfreq(count)

    def keeps_real(self, series: NDArray[Any]) -> bool:
        """Whether h(λ, −ω) is the conjugate of h(λ, ω)."""
        opposite = series[:, -np.arange(series.shape[1])]
        return bool(abs(series - opposite.conj()).max() <= _ROUNDING * abs(series).max())

    def around(self, backend: Backend, function: Callable[[Array], Array], block: Array) -> Array:
        fft = backend.xp.fft
        if block.dtype.kind == "c":
            return fft.ifft(function(fft.fft(block)))
        return fft.irfft(function(fft.rfft(block)), block.shape[-1])


BOUNDARIES: dict[str, Reflecting | Periodic] = {"reflect": Reflecting(), "periodic": Periodic()}
