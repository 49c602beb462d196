"""Fourier bases: eigenvectors of a Laplacian, and the transforms that they define."""

from spectralgcn._core.fourier.basis import FourierBasis
from spectralgcn._core.fourier.solve import fourier_basis

__all__ = ["FourierBasis", "fourier_basis"]
