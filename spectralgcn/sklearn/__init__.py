"""scikit-learn's spectral estimators, with this library's eigensolver inside."""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("sklearn"):
    from spectralgcn.sklearn._clustering import SpectralClustering
    from spectralgcn.sklearn._embedding import SpectralEmbedding

__all__ = ["SpectralClustering", "SpectralEmbedding"]

_publish(__name__)
