"""A learned response in a choice of bases."""

import numpy as np
import torch
from torch import Tensor

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_choice, check_integer, check_real
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Laplacian
from spectralgcn.kernels._kernel import KernelLike
from spectralgcn.torch._bases import BASES, from_chebyshev, in_chebyshev
from spectralgcn.torch._chebyshev_layer import check_degree
from spectralgcn.torch._response import Response, initial_series

_ERROR_TO_REPORT = 1e-2
"""The relative distance from the `initial` kernel beyond which the layer warns."""


class PolynomialResponse(Response):
    """A filter with a learned response, in one of four bases of polynomials.

    It computes h(L)·X, where h(λ) = Σ θ_k·P_k over k = 0 … degree. Let u be the position of λ in
    the layer's interval, from 0 to 1, which for the usual kinds is λ/lambda_max. Then P_k is:

    - ``"chebyshev"``: T_k(2u − 1), as in `ChebyshevResponse`.
    - ``"bernstein"``: C(degree, k)·u^k·(1 − u)^(degree − k), as in BernNet (He et al., 2021).
    - ``"jacobi"``: P_k^(a, b)(1 − 2u), as in JacobiConv (Wang and Zhang, 2022).
    - ``"monomial"``: (1 − 2u)^k, as in GPR-GNN (Chien et al., 2021). On a normalized Laplacian
      this is the k-th power of the normalized adjacency.

    All bases span the same polynomials and cost one sparse matrix product per degree. They differ
    in how they train, and in what a penalty or a constraint on the coefficients means.

    Parameters
    ----------
    L
        A Laplacian of any kind.
    degree
        The degree of the polynomial, at most 1,000.
    basis
        One of the four names above.
    channels
        The number of channels, if each is to learn its own response. The memory then grows with
        the degree. By default all channels share one response.
    initial
        A real kernel to start from. The default is h = 1, which leaves the signal as it is.
    jacobi
        The parameters (a, b) of the Jacobi basis, each greater than −1.
    lambda_max
        The upper end of the interval, which must not lie below an eigenvalue. The default is
        ``L.spectral_bound``. It is saved in the `state_dict`.
    device, dtype
        The device and the dtype of the coefficients, as for `torch.nn.Linear`.

    Attributes
    ----------
    coefficients
        The θ_k, of shape (degree + 1,) or (degree + 1, channels).

    Examples
    --------
    >>> from spectralgcn.torch import PolynomialResponse
    >>> L = sg.laplacian(sg.graphs.ring(10), "symmetric")
    >>> line = sg.kernels.Polynomial([1, -0.25])
    >>> PolynomialResponse(L, degree=2, basis="bernstein", initial=line).coefficients.data
    tensor([1.0000, 0.7500, 0.5000])
    """

    def __init__(
        self,
        L: Laplacian,
        *,
        degree: int,
        basis: str = "chebyshev",
        channels: int | None = None,
        initial: KernelLike | None = None,
        jacobi: tuple[float, float] = (1.0, 1.0),
        lambda_max: float | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        check_choice("basis", basis, BASES)
        if np.shape(jacobi) != (2,):
            raise ValueError(f"jacobi must be a pair of numbers (a, b), got {jacobi!r}.")
        self._basis = basis
        self._jacobi = tuple(check_real("jacobi", each, above=-1) for each in jacobi)
        self._use_laplacian(L, check_degree(degree), lambda_max)
        start = self._initial_coefficients(initial)
        if channels is not None:
            start = np.repeat(start[:, None], check_integer("channels", channels, at_least=1), 1)
        self._start_from(start, device, dtype)

    @property
    def _conversion(self) -> Floats:
        return in_chebyshev(self._basis, self.degree, *self._jacobi)

    def _initial_coefficients(self, initial: KernelLike | None) -> Floats:
        series = initial_series(initial, self._interval, self.degree)
        if initial is None or self._basis == "chebyshev":
            # The Bernstein polynomials add up to 1. In the other bases the first one is 1.
            return np.ones_like(series) if self._basis == "bernstein" else series
        start = from_chebyshev(self._conversion, series)
        # Since |T_k| ≤ 1, this sum bounds the error of the response, rounding to float32 included.
        error = abs(self._conversion @ start.astype(np.float32) - series).sum()
        if error > _ERROR_TO_REPORT * abs(series).sum():
            warn(
                f"initial={initial!r} is too sharp for the {self._basis} basis, whose terms would "
                f"cancel, so the response starts up to {error:.2g} away from it. Use "
                'basis="chebyshev", or a smoother kernel.'
            )
        return start

    def _in_chebyshev(self, coefficients: Tensor) -> Tensor:
        if self._basis == "chebyshev":
            return coefficients
        return torch.tensor(self._conversion, device=coefficients.device) @ coefficients.double()

    @property
    def _basis_name(self) -> str:
        return f"jacobi{self._jacobi}" if self._basis == "jacobi" else self._basis

    def extra_repr(self) -> str:
        channels = "".join(f", channels={count}" for count in self.coefficients.shape[1:])
        return f"{super().extra_repr()}, basis={self._basis_name}{channels}"
