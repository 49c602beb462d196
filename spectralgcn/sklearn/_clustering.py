"""Spectral clustering as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import cluster
from sklearn.metrics import pairwise_kernels
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import warn
from spectralgcn.sklearn._eigenmap import NEIGHBOUR_METRICS, eigenmap, neighbour_affinities


class SpectralClustering(cluster.SpectralClustering):
    """scikit-learn's SpectralClustering, with `fourier_basis` as its eigensolver.

    It relaxes the normalized cut of Shi and Malik (2000). For affinities A with degrees D, it
    solves (D − A)·u = λ·D·u for the smallest λ, and clusters the rows of those eigenvectors.
    Large dense affinity matrices go to scikit-learn's own solver, which is faster on them.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    n_components
        The number of eigenvectors. The default is `n_clusters`.
    affinity
        ``"rbf"`` or another kernel of `sklearn.metrics.pairwise_kernels`,
        ``"nearest_neighbors"``, ``"precomputed"``, ``"precomputed_nearest_neighbors"``, or a
        function of two samples. No affinity may be negative.
    gamma, degree, coef0, kernel_params
        The parameters of that kernel.
    n_neighbors
        The number of neighbours, the sample itself included.
    assign_labels
        ``"kmeans"``, ``"discretize"`` or ``"cluster_qr"``, each of them scikit-learn's own.
    n_init, verbose
        They are passed to `sklearn.cluster.KMeans`.
    random_state
        The seed of the eigensolver and of the assignment of labels.
    eigen_solver, eigen_tol, n_jobs
        They have the same meaning as in `SpectralEmbedding`.

    Attributes
    ----------
    labels_
        The cluster of each sample.
    affinity_matrix_, n_features_in_, feature_names_in_
        They have the same meaning as in scikit-learn.

    Examples
    --------
    >>> from spectralgcn.sklearn import SpectralClustering
    >>> labels = SpectralClustering(2).fit_predict([[0.0], [0.5], [3.0], [3.5]])
    >>> labels == labels[0]
    array([ True,  True, False, False])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        X
            The samples, of shape (n_samples, n_features). If `affinity` is precomputed, it is the
            (n_samples, n_samples) matrix of affinities or distances. It may be sparse.
        y
            It is ignored, and is there for scikit-learn's interface.

        Returns
        -------
        SpectralClustering
            The estimator itself, with `labels_` set.

        Examples
        --------
        >>> from spectralgcn.sklearn import SpectralClustering
        >>> SpectralClustering(2).fit([[0.0], [0.5], [3.0], [3.5]]).labels_.shape
        (4,)
        """
        self._validate_params()
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, ensure_min_samples=2)
        if X.shape[0] == X.shape[1] and not self.__sklearn_tags__().input_tags.pairwise:
            warn(
                "X is square, and its rows are taken as samples. If it holds affinities, pass "
                'affinity="precomputed".'
            )
        self.affinity_matrix_ = self._affinities(X)
        random_state, count = check_random_state(self.random_state), self.n_components
        vectors = eigenmap(
            self.affinity_matrix_, count or self.n_clusters, self.eigen_tol, random_state
        )
        self.labels_ = self._labels(vectors, random_state)
        return self

    def _affinities(self, X: Any) -> Any:
        if self.affinity == "precomputed":
            return X
        options = dict(self.kernel_params or {})
        if not callable(self.affinity):
            if self.affinity in NEIGHBOUR_METRICS:
                return neighbour_affinities(X, self.affinity, self.n_neighbors, self.n_jobs)
            options |= {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        return pairwise_kernels(X, metric=self.affinity, filter_params=True, **options)

    def _labels(self, vectors: Floats, random_state: np.random.RandomState) -> NDArray[Any]:
        if self.assign_labels == "kmeans":
            options = {"n_init": self.n_init, "verbose": self.verbose, "random_state": random_state}
            return cluster.KMeans(self.n_clusters, **options).fit_predict(vectors)
        # These two have no public name, so k-means must not depend on finding them.
        from sklearn.cluster._spectral import cluster_qr, discretize

        if self.assign_labels == "cluster_qr":
            return cluster_qr(vectors)
        return discretize(vectors, random_state=random_state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.pairwise
        return tags
