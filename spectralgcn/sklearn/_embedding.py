"""Laplacian eigenmaps as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import manifold
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from spectralgcn._base.errors import warn
from spectralgcn.sklearn._eigenmap import NEIGHBOUR_METRICS, eigenmap, neighbour_affinities


class SpectralEmbedding(manifold.SpectralEmbedding):
    """scikit-learn's SpectralEmbedding, with `fourier_basis` as its eigensolver.

    It computes the Laplacian eigenmap of Belkin and Niyogi (2003). For affinities A with degrees D,
    the coordinates solve (D − A)·u = λ·D·u for the smallest λ, leaving out the first.
    Large dense affinity matrices go to scikit-learn's own solver, which is faster on them.

    Parameters
    ----------
    n_components
        The number of coordinates of each sample.
    affinity
        ``"nearest_neighbors"``, ``"rbf"``, ``"precomputed"``,
        ``"precomputed_nearest_neighbors"``, or a function from X to a matrix of affinities.
    gamma
        The coefficient of the ``"rbf"`` kernel. The default is 1/n_features.
    random_state
        The seed of the eigensolver.
    eigen_solver
        It is checked, but has no effect.
    eigen_tol
        The eigensolver's tolerance. For `fourier_basis` it is kept within [1e-13, 0.1], and
        ``"auto"`` is 1e-8.
    n_neighbors
        The number of neighbours, the sample itself included. The default is a tenth of the samples.
    n_jobs
        The number of parallel jobs in the search for neighbours.

    Attributes
    ----------
    embedding_
        The coordinates, of shape (n_samples, n_components).
    affinity_matrix_, n_neighbors_, gamma_, n_features_in_, feature_names_in_
        They have the same meaning as in scikit-learn.

    Examples
    --------
    >>> from spectralgcn.sklearn import SpectralEmbedding
    >>> path = sg.graphs.path(4).adjacency
    >>> abs(SpectralEmbedding(1, affinity="precomputed").fit_transform(path)).ravel().round(3)
    array([0.577, 0.289, 0.289, 0.577])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Compute the coordinates of the samples.

        Parameters
        ----------
        X
            The samples, of shape (n_samples, n_features). If `affinity` is precomputed, it is the
            (n_samples, n_samples) matrix of affinities or distances. It may be sparse.
        y
            It is ignored, and is there for scikit-learn's interface.

        Returns
        -------
        SpectralEmbedding
            The estimator itself, with `embedding_` set.

        Examples
        --------
        >>> from spectralgcn.sklearn import SpectralEmbedding
        >>> SpectralEmbedding(1, affinity="rbf").fit([[0.0], [0.5], [2.0]]).embedding_.shape
        (3, 1)
        """
        self._validate_params()
        X = validate_data(self, X, accept_sparse="csr", ensure_min_samples=2)
        self.affinity_matrix_ = self._affinities(X)
        random_state = check_random_state(self.random_state)
        vectors = eigenmap(
            self.affinity_matrix_, self.n_components + 1, self.eigen_tol, random_state
        )
        is_single = getattr(self.affinity_matrix_, "dtype", None) == np.float32
        self.embedding_ = vectors[:, 1:].astype(np.float32 if is_single else np.float64)
        return self

    def _affinities(self, X: Any) -> Any:
        if callable(self.affinity):
            return self.affinity(X)
        if self.affinity == "precomputed":
            return X
        if self.affinity == "nearest_neighbors" and issparse(X):
            warn(
                'X is sparse, so as in scikit-learn affinity="nearest_neighbors" falls back to '
                '"rbf". For nearest neighbours, pass X.toarray().'
            )
        elif self.affinity in NEIGHBOUR_METRICS:
            self.n_neighbors_ = self.n_neighbors or max(X.shape[0] // 10, 1)
            return neighbour_affinities(X, self.affinity, self.n_neighbors_, self.n_jobs)
        self.gamma_ = 1 / X.shape[1] if self.gamma is None else self.gamma
        return rbf_kernel(X, gamma=self.gamma_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.pairwise
        return tags
