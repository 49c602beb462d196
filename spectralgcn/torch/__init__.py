"""Filters with gradients, and the layers of spectral graph networks, for PyTorch."""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("torch"):
    from spectralgcn.torch._cheb_conv import ChebConv
    from spectralgcn.torch._filtering import apply_filter
    from spectralgcn.torch._gcn_conv import GCNConv
    from spectralgcn.torch._polynomial_response import PolynomialResponse
    from spectralgcn.torch._response import ChebyshevResponse
    from spectralgcn.torch._spectral_conv import SpectralConv

__all__ = [
    "ChebConv",
    "ChebyshevResponse",
    "GCNConv",
    "PolynomialResponse",
    "SpectralConv",
    "apply_filter",
]

_publish(__name__)
