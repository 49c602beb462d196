"""The Chebyshev convolution."""

import torch
from torch import Tensor

from spectralgcn._core.laplacian import Laplacian
from spectralgcn.torch._chebyshev_layer import ChebyshevLayer, check_degree
from spectralgcn.torch._exchange import check_tensor
from spectralgcn.torch._features import check_shape, is_sparse, mix
from spectralgcn.torch._layer import MixingLayer
from spectralgcn.torch._polynomials import mix_and_sum


class ChebConv(MixingLayer, ChebyshevLayer):
    """The Chebyshev convolution of Defferrard, Bresson and Vandergheynst (2016).

    It computes Σ T_k(L̃)·X·W_k + b over k = 0 … degree, where T_k is a Chebyshev polynomial and
    L̃ is L with its interval mapped to [−1, 1]. For the usual kinds, L̃ = (2/lambda_max)·L − I.
    The forward and the backward pass each cost one sparse matrix product per degree.

    Parameters
    ----------
    L
        A Laplacian of any kind. A complex one gives a complex output, from real parameters.
    in_channels, out_channels
        The number of features of each node in the input and in the output.
    degree
        The degree of the polynomial, at most 1,000. PyG's ``K`` is ``degree + 1``.
    lambda_max
        The upper end of the interval, which must not lie below an eigenvalue. The default is
        ``L.spectral_bound``. It is saved in the `state_dict`.
    bias
        Whether to learn b.
    device, dtype
        The device and the dtype of the parameters, as for `torch.nn.Linear`.

    Attributes
    ----------
    weight
        The matrices W_k, of shape (degree + 1, in_channels, out_channels).
    bias
        The vector b, of shape (out_channels,), or None.

    Examples
    --------
    >>> from spectralgcn.torch import ChebConv
    >>> layer = ChebConv(sg.laplacian(sg.graphs.ring(10), "symmetric"), 4, 2, degree=3)
    >>> layer.weight.shape, layer.lambda_max
    (torch.Size([4, 4, 2]), 2.0)
    """

    def __init__(
        self,
        L: Laplacian,
        in_channels: int,
        out_channels: int,
        *,
        degree: int,
        lambda_max: float | None = None,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        degree = check_degree(degree)
        super().__init__((degree + 1,), in_channels, out_channels, bias, device, dtype)
        self._use_laplacian(L, degree, lambda_max)

    @torch.compiler.disable
    def forward(self, x: Tensor, L: Laplacian | None = None) -> Tensor:
        """Convolve the node features.

        Parameters
        ----------
        x
            The node features, dense or sparse, of shape (..., n, in_channels).
        L
            A Laplacian to use in this call in place of the layer's own. Its eigenvalues must lie
            in the layer's interval.

        Returns
        -------
        Tensor
            The new features, dense, of shape (..., n, out_channels).

        Examples
        --------
        >>> import torch
        >>> from spectralgcn.torch import ChebConv
        >>> layer = ChebConv(sg.laplacian(sg.graphs.ring(10), "symmetric"), 4, 2, degree=3)
        >>> layer(torch.ones(10, 4)).shape
        torch.Size([10, 2])
        """
        check_tensor(x)
        polynomials = self._polynomials(x, L)
        check_shape(x, polynomials.operator.n, self.in_channels)
        # The graph and the weights commute, so the side with fewer channels is filtered.
        if is_sparse(x) or self.out_channels <= self.in_channels:
            return self._finish(mix_and_sum(polynomials, x, self.weight))
        terms = polynomials.terms(polynomials.cast(x).movedim(-2, 0))
        return self._finish(mix(terms.mT.flatten(-2), self.weight.flatten(0, 1)))

    def extra_repr(self) -> str:
        return (
            f"{self._laplacian.value!r}, {super().extra_repr()}, degree={self.degree}, "
            f"lambda_max={self.lambda_max:.4g}"
        )
