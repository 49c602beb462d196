"""scikit-learn's spectral estimators, with this library's eigensolver inside."""

from spectralgcn._base.errors import needs_extra

with needs_extra("sklearn"):
    from spectralgcn.sklearn._clustering import SpectralClustering
    from spectralgcn.sklearn._embedding import SpectralEmbedding

__all__ = ["SpectralClustering", "SpectralEmbedding"]
