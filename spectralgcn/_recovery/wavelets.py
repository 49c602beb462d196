"""Denoising by shrinking wavelet coefficients."""

import math

import numpy as np

from spectralgcn._analysis.density.probes import (
    SpectrumSampler,
    probe_batches,
    spectral_range,
    squeezing_gamma,
)
from spectralgcn._base.arrays import Array
from spectralgcn._core.filters.base import action_of
from spectralgcn._core.filters.chebyshev import chebyshev_filter
from spectralgcn._core.filters.series import PolynomialFilter
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.operator import promoted
from spectralgcn._numerics.series import fit_to_tolerance
from spectralgcn._numerics.solve.resolvent import in_double
from spectralgcn._recovery.smoothing import check_semidefinite
from spectralgcn.banks import meyer
from spectralgcn.kernels._kernel import KernelLike, as_kernel, target_of, traits_of

_PROBES = 64
"""The norm of an atom is then known to 9%."""
MEDIAN_MAGNITUDE = {"f": 0.6744897501960817, "c": math.sqrt(math.log(2))}
"""Of real and of complex normal noise with unit variance."""


class WaveletShrinkage:
    """A function of blocks: analysis, the non-negative garrote on all but member 0, inversion."""

    def __init__(
        self,
        L: Laplacian,
        bank: KernelLike | None,
        noise: float | None,
        threshold: float,
        tol: float,
        seed: int,
    ) -> None:
        spectrum = spectrum_of(L)
        check_semidefinite(spectrum)
        gamma = squeezing_gamma(spectrum) if bank is None else 0.0
        self._sampler = SpectrumSampler(spectrum, gamma)
        self._filter = _squeezed_meyer(L, self._sampler) if gamma else _bank_filter(L, bank)
        members = self._filter.coefficients.shape[1]
        self.makes_complex = action_of(self._filter).is_complex
        self._tol = tol
        self._noise = noise
        self._operator = spectrum.operator
        self._row_norms = np.sqrt(abs(L.matrix / spectrum.operator.unit).power(2).sum(axis=1))
        n = L.graph.n_nodes
        batches = probe_batches(spectrum.operator, self._filter.degree, _PROBES, seed, members)
        power = sum((abs(self._filter(probes)) ** 2).sum(axis=1) for probes in batches)
        self._limits = threshold * np.sqrt(power / min(_PROBES, n))[:, None, :]
        self._limits[..., 0] = 0

    def __call__(self, block: Array) -> Array:
        block = promoted(block, self._operator)
        return in_double(self._denoise, block) if self._sampler.gamma else self._denoise(block)

    def _denoise(self, block: Array) -> Array:
        # A wavelet's polynomial is not quite 0 at λ = 0, so an offset would pass for detail.
        varying = self._sampler.varying_part(block)
        return block - varying + self._shrink(varying)

    def _shrink(self, block: Array) -> Array:
        backend = self._operator.backend
        noise = self._estimate_noise(block) if self._noise is None else np.array([self._noise])
        limits = backend.to_device(self._limits) * backend.to_device(noise[:, None])
        coefficients = action_of(self._filter).apply(block)
        sizes = backend.xp.maximum(abs(coefficients), limits)
        kept = 1 - (limits / backend.xp.where(sizes > 0, sizes, 1.0)) ** 2
        return action_of(self._filter).invert(
            self._tol, (coefficients * kept).astype(coefficients.dtype)
        )

    def _estimate_noise(self, block: Array) -> Array:
        """From the median of |L·y|, which a smooth signal with a few jumps hardly moves."""
        linked = self._row_norms > 0
        if not linked.any():
            return np.zeros(1)
        differences = self._operator.multiply(block, 1 / self._operator.unit)
        sizes = abs(self._operator.backend.to_host(differences))[linked]
        median = np.median(sizes / self._row_norms[linked, None], axis=0)
        return median / MEDIAN_MAGNITUDE[block.dtype.kind]


def _bank_filter(L: Laplacian, bank: KernelLike | None) -> PolynomialFilter:
    if bank is None:
        octaves = math.ceil(math.log2(spectral_range(spectrum_of(L))))
        bank = meyer(5 + octaves, L.spectral_bound or 1.0)
    if (traits_of(as_kernel(bank)).n_members or 1) < 2:
        raise ValueError(
            f"bank must hold a low-pass kernel and then wavelets, got {bank!r}. "
            "Use a design from spectralgcn.banks."
        )
    return chebyshev_filter(L, bank)


def _squeezed_meyer(L: Laplacian, sampler: SpectrumSampler) -> PolynomialFilter:
    """The default bank as a function of s. Its last wavelet takes all the outlying eigenvalues."""
    # A typical eigenvalue lies at a third of the interval, so this is the usual bank there.
    bank = meyer(7, sampler.interval.upper)
    series = fit_to_tolerance(target_of(bank, sampler.interval), traits_of(bank).default_tol)
    return PolynomialFilter(sampler.operator, L.graph.nodes, sampler.interval, series.coefficients)
