"""scikit-learn's spectral estimators, with this library's eigensolver inside."""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("sklearn"):
    from spectralgcn.sklearn._estimators import SpectralClustering, SpectralEmbedding

__all__ = ["SpectralClustering", "SpectralEmbedding"]

_publish(__name__)
