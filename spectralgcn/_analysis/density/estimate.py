"""An estimated distribution of eigenvalues, and the questions that it answers."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_real
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.moments import angle_at, point_at
from spectralgcn._stored import Immutable
from spectralgcn.kernels import Bank, Kernel
from spectralgcn.kernels._composite import Warped
from spectralgcn.kernels._kernel import KernelLike, as_kernel, traits_of

_KNOTS_PER_MEMBER = 2


class SpectralDensity(Immutable):
    """The distribution of a Laplacian's eigenvalues, as `spectral_density` returns it.

    Its methods take a number or a NumPy array, and return a result of the same shape.

    Examples
    --------
    >>> sg.spectral_density(sg.laplacian(sg.graphs.ring(20)))
    SpectralDensity(20 eigenvalues in [0, 4], 1 of them zero, degree 256)
    """

    def __init__(
        self, n: int, nullity: int, interval: Interval, degree: int, counts: Floats, errors: Floats
    ) -> None:
        """`counts` holds the number of nonzero eigenvalues below each of evenly spaced angles."""
        self._n = n
        self._nullity = nullity
        self._lower, self._upper = interval
        self._degree = degree
        self._counts = np.maximum.accumulate(counts.clip(0, n - nullity))
        self._errors = errors
        self._angles = np.linspace(0, np.pi, len(counts))

    @property
    def lambda_max(self) -> float:
        """The end of the interval that holds the spectrum: the Laplacian's `spectral_bound`."""
        return self._upper

    @property
    def degree(self) -> int:
        """The degree of the expansion, which sets the resolution."""
        return self._degree

    def __call__(self, lam: ArrayLike) -> Any:
        """The density: the fraction of the eigenvalues per unit of λ.

        The exactly known zero eigenvalues are left out, so the integral is 1 minus their fraction.

        Parameters
        ----------
        lam
            The values of λ.

        Returns
        -------
        float or numpy.ndarray
            The density at each λ, which is 0 outside the Laplacian's interval.

        Examples
        --------
        >>> density = sg.spectral_density(sg.laplacian(sg.graphs.path(100)), degree=50)
        >>> print(density(2.0).round(2))  # On a long path it is 1/(2π) there.
        0.16
        """
        points = np.asarray(lam, dtype=np.float64)
        if self._interval.width == 0:
            return np.zeros_like(points)[()]
        # The series is infinite at the ends, so take the slope of the counts over a short step.
        angles, half = angle_at(points, self._interval), np.pi / (4 * self._degree)
        ends = np.clip([angles - half, angles + half], 0, np.pi)
        rise = np.diff(np.interp(ends, self._angles, self._counts), axis=0)[0]
        slope = rise / np.diff(point_at(ends, self._interval), axis=0)[0]
        return np.where((points < self._lower) | (points > self._upper), 0.0, slope / self._n)[()]

    def count(self, lam: ArrayLike) -> Any:
        """Estimate how many eigenvalues are at most λ.

        Parameters
        ----------
        lam
            The values of λ.

        Returns
        -------
        float or numpy.ndarray
            The counts. An eigenvalue within the resolution of λ is counted in part.

        Examples
        --------
        >>> density = sg.spectral_density(sg.laplacian(sg.graphs.star(10)))
        >>> density.count([0.0, 5.0, 10.0]).round()
        array([ 1.,  9., 10.])
        """
        points = np.asarray(lam, dtype=np.float64)
        return self._look_up(self._counts, points) + self._nullity * (points >= 0)

    def count_error(self, lam: ArrayLike) -> Any:
        """The standard error that the random probes leave in `count`.

        Parameters
        ----------
        lam
            The values of λ.

        Returns
        -------
        float or numpy.ndarray
            The standard errors. They do not include the blur that the degree causes.

        Examples
        --------
        >>> density = sg.spectral_density(sg.laplacian(sg.graphs.path(100)), n_probes=50)
        >>> print(density.count_error(2.0) < 1)
        True
        """
        return self._look_up(self._errors, np.asarray(lam, dtype=np.float64))

    def eigenvalue(self, k: ArrayLike) -> Any:
        """Estimate the k-th smallest eigenvalue, as the λ at which `count` reaches k + ½.

        Parameters
        ----------
        k
            An integer from 0 to n − 1, or an array of them.

        Returns
        -------
        float or numpy.ndarray
            The estimates of ``eigenvalues[k]``.

        Examples
        --------
        >>> density = sg.spectral_density(sg.laplacian(sg.graphs.path(100)))
        >>> density.eigenvalue([0, 50]).round(2)
        array([0., 2.])
        """
        index = np.asarray(k)
        if index.dtype.kind not in "iu":
            raise TypeError(f"k must be an integer or an array of them, got {reprlib.repr(k)}.")
        if ((index < 0) | (index >= self._n)).any():
            raise ValueError(f"k must be from 0 to {self._n - 1:,}, got {reprlib.repr(k)}.")
        return self._point_with(index + 0.5 - self._nullity) * (index >= self._nullity)

    def warp(self, kernel: KernelLike, *, lambda_max: float | None = None) -> Kernel:
        """Adapt a filter bank to this spectrum, so that its bands hold equally many eigenvalues.

        The result is h(lambda_max·F(λ)), where F is a smooth curve through the fraction of the
        eigenvalues below λ (Shuman et al., 2015). A tight bank stays tight.

        Parameters
        ----------
        kernel
            A bank or a single kernel.
        lambda_max
            The end of the interval that `kernel` was designed for. The default is that of a design
            from `banks`, or else this density's.

        Returns
        -------
        Kernel
            The warped kernel or bank. Its default tolerance in `chebyshev_filter` is 1e-2.

        Examples
        --------
        >>> L = sg.laplacian(np.eye(100, k=1) + np.eye(100, k=-1))
        >>> bank = sg.spectral_density(L).warp(sg.banks.itersine(5, L.spectral_bound))
        >>> (bank(np.linalg.eigvalsh(L.matrix.toarray())) ** 2).sum(axis=0).round()
        array([13., 25., 25., 25., 12.])
        """
        h = as_kernel(kernel)
        if lambda_max is None:
            lambda_max = traits_of(h).design_end or self._interval.width or 1.0
        lambda_max = check_real("lambda_max", lambda_max, above=0)
        shares = np.linspace(0, 1, _KNOTS_PER_MEMBER * max(traits_of(h).n_members or 0, 4) + 1)
        rank = self._n - self._nullity
        # The last knot is the largest eigenvalue, which may lie far below the bound.
        knots = self._point_with(np.minimum(shares * rank, rank - 0.5)) if rank else shares.copy()
        knots[0] = self._lower
        knots, first = np.unique(knots, return_index=True)
        warped = Warped(h, knots, lambda_max * shares[first] / shares[first[-1]])
        return Bank([warped]) if traits_of(h).n_members else warped

    @property
    def _interval(self) -> Interval:
        return Interval(self._lower, self._upper)

    def _look_up(self, table: Floats, points: Floats) -> Any:
        return np.interp(angle_at(points, self._interval), self._angles, table)

    def _point_with(self, counts: Floats) -> Any:
        return point_at(np.interp(counts, self._counts, self._angles), self._interval)

    def __repr__(self) -> str:
        return (
            f"SpectralDensity({self._n:,} eigenvalues in {self._interval}, "
            f"{self._nullity:,} of them zero, degree {self._degree:,})"
        )
