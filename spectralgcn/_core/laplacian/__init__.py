"""Laplacians, and what each of them knows about its own spectrum."""

from spectralgcn._core.laplacian.laplacian import Laplacian, laplacian, spectrum_of
from spectralgcn._core.laplacian.spectrum import Spectrum
from spectralgcn._core.laplacian.standard import KINDS, degree_divisors
