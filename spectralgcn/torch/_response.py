"""A filter whose response is learned."""

import numpy as np
import torch
from torch import Tensor, nn

from spectralgcn._base.arrays import Floats
from spectralgcn._core.laplacian import Laplacian
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.series import fit_to_degree
from spectralgcn.kernels import Bank
from spectralgcn.kernels._builtin import Learned
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel, target_of, traits_of
from spectralgcn.torch._chebyshev_layer import ChebyshevLayer, check_degree
from spectralgcn.torch._exchange import check_tensor, in_working_precision
from spectralgcn.torch._features import check_shape, dense
from spectralgcn.torch._series import Series


class Response(ChebyshevLayer):
    """A polynomial filter whose `coefficients` are learned: a vector, or a column per channel."""

    def _start_from(
        self, initial: Floats, device: torch.device | str | None, dtype: torch.dtype | None
    ) -> None:
        self._initial = initial
        self.coefficients = nn.Parameter(torch.empty(initial.shape, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Restore the initial coefficients."""
        with torch.no_grad():
            self.coefficients.copy_(torch.from_numpy(self._initial))

    @torch.compiler.disable
    def forward(self, x: Tensor, L: Laplacian | None = None) -> Tensor:
        """Filter the node features with the current response.

        Parameters
        ----------
        x
            The node features, dense or sparse, of shape (..., n, channels).
        L
            A Laplacian to use in this call in place of the layer's own. Its eigenvalues must lie
            in the layer's interval.

        Returns
        -------
        Tensor
            The filtered features h(L)·X, dense, with the shape of `x`.

        Examples
        --------
        >>> import torch
        >>> from spectralgcn.torch import ChebyshevResponse
        >>> L = sg.laplacian(sg.graphs.path(2))
        >>> layer = ChebyshevResponse(L, degree=1, initial=lambda lam: lam)
        >>> layer(torch.tensor([[1.0], [0.0]])).data
        tensor([[ 1.],
                [-1.]])
        """
        check_tensor(x)
        polynomials, series = self._polynomials(x, L), self._series()
        check_shape(x, polynomials.operator.n, series.shape[1] if series.ndim == 2 else None)

        def apply(signal: Tensor) -> Tensor:
            if series.ndim == 1:
                return Series.apply(series, signal, polynomials)
            return (polynomials.terms(signal) * series.T.to(signal.dtype)).sum(dim=-1)

        y = in_working_precision(apply, polynomials.cast(dense(x)).movedim(-2, 0))
        return y.movedim(0, -2).contiguous()

    def to_kernel(self) -> Kernel:
        """Return the current response as a kernel, to plot it or to make a filter from it.

        The kernel means nothing outside the layer's interval, where the polynomial grows quickly.

        Returns
        -------
        Kernel
            A copy of the response h(λ), which further training does not change. A layer with one
            response per channel gives a `kernels.Bank`.

        Examples
        --------
        >>> from spectralgcn.torch import ChebyshevResponse
        >>> ChebyshevResponse(sg.laplacian(sg.graphs.ring(10), "symmetric"), degree=8).to_kernel()
        Learned(degree 8 on [0, 2])
        """
        series = self._series()
        columns = series.reshape(len(series), -1).T.tolist()
        kernels = [Learned(tuple(column), *self._interval) for column in columns]
        return Bank(kernels) if series.ndim == 2 else kernels[0]

    def _series(self) -> Tensor:
        if self.coefficients.is_complex():
            raise TypeError(
                f"The coefficients must be real, got {self.coefficients.dtype}. "
                "A layer with a real dtype filters complex signals too."
            )
        return self._in_chebyshev(self.coefficients)

    def _in_chebyshev(self, coefficients: Tensor) -> Tensor:
        return coefficients

    def extra_repr(self) -> str:
        return f"{self._laplacian.value!r}, degree={self.degree}, lambda_max={self.lambda_max:.4g}"


class ChebyshevResponse(Response):
    """A filter with a learned response, which all channels share.

    It computes h(L)·X, where h(λ) = Σ c_k·T_k(2λ/lambda_max − 1) over k = 0 … degree, and T_k is a
    Chebyshev polynomial. Its memory does not grow with the degree, even in the backward pass.

    Parameters
    ----------
    L
        A Laplacian of any kind. A complex one gives a complex output, from real parameters.
    degree
        The degree of the polynomial, at most 1,000.
    initial
        A real kernel to start from. The default is h = 1, which leaves the signal as it is.
    lambda_max
        The upper end of the interval, which must not lie below an eigenvalue. The default is
        ``L.spectral_bound``. It is saved in the `state_dict`.
    device, dtype
        The device and the dtype of the coefficients, as for `torch.nn.Linear`.

    Attributes
    ----------
    coefficients
        The c_k, of shape (degree + 1,), as in ``chebyshev_filter(...).coefficients``.

    Examples
    --------
    >>> from spectralgcn.torch import ChebyshevResponse
    >>> L = sg.laplacian(sg.graphs.ring(10), "symmetric")
    >>> layer = ChebyshevResponse(L, degree=8, initial=sg.kernels.Heat(1.0))
    >>> layer.to_kernel()([0.0, 1.0]).round(4)
    array([1.    , 0.3679])
    """

    def __init__(
        self,
        L: Laplacian,
        *,
        degree: int,
        initial: KernelLike | None = None,
        lambda_max: float | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self._use_laplacian(L, check_degree(degree), lambda_max)
        self._start_from(initial_series(initial, self._interval, self.degree), device, dtype)


def initial_series(initial: KernelLike | None, interval: Interval, degree: int) -> Floats:
    if initial is None:
        return np.eye(1, degree + 1)[0]
    h = as_kernel(initial)
    coefficients = fit_to_degree(target_of(h, interval), degree).coefficients
    if traits_of(h).n_members or np.iscomplexobj(coefficients):
        raise ValueError(
            f"initial must be one real kernel, got {h!r}. For a bank, make a layer for each member."
        )
    return coefficients[:, 0]
