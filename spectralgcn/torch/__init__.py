"""Filters with gradients, and the layers of spectral graph networks, for PyTorch."""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("torch"):
    from spectralgcn.torch._convolutions import ChebConv, GCNConv, SpectralConv
    from spectralgcn.torch._operations import apply_filter
    from spectralgcn.torch._response import ChebyshevResponse, PolynomialResponse

__all__ = [
    "ChebConv",
    "ChebyshevResponse",
    "GCNConv",
    "PolynomialResponse",
    "SpectralConv",
    "apply_filter",
]

_publish(__name__)
