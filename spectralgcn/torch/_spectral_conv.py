"""The convolution with learned gains on a Fourier basis."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from spectralgcn._base.arrays import Floats, read_only
from spectralgcn._core.fourier import modes_of
from spectralgcn._core.fourier.basis import FourierBasis
from spectralgcn.torch._exchange import as_complex, check_tensor
from spectralgcn.torch._features import check_shape, dense
from spectralgcn.torch._layer import ConventionLayer, DeviceCopies, MixingLayer
from spectralgcn.torch._linear import LinearMap, Side


class SpectralConv(MixingLayer, ConventionLayer):
    """The spectral convolution of Bruna, Zaremba, Szlam and LeCun (2014).

    It computes Σ u·uᵀ·X·W(λ) + b over the eigenpairs (λ, u) of a basis, so each pair of channels
    has a learned gain at each eigenvalue. The copies of a repeated eigenvalue share their gains,
    which makes the layer independent of the eigenvectors that the solver chose.

    Parameters
    ----------
    basis
        A full or partial basis from `fourier_basis`. With a partial one, the layer removes the
        part of the features that lies outside it.
    in_channels, out_channels
        The number of features of each node in the input and in the output.
    bias
        Whether to learn b.
    device, dtype
        The device and the dtype of the parameters, as for `torch.nn.Linear`.

    Attributes
    ----------
    weight
        The gains W(λ), of shape (len(eigenvalues), in_channels, out_channels).
    bias
        The vector b, of shape (out_channels,), or None.

    Examples
    --------
    >>> from spectralgcn.torch import SpectralConv
    >>> layer = SpectralConv(sg.fourier_basis(sg.laplacian(sg.graphs.ring(4))), 3, 2)
    >>> layer.eigenvalues.round(6), layer.weight.shape
    (array([0., 2., 4.]), torch.Size([3, 3, 2]))
    """

    def __init__(
        self,
        basis: FourierBasis,
        in_channels: int,
        out_channels: int,
        *,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        if not isinstance(basis, FourierBasis):
            raise TypeError(
                f"basis must be a FourierBasis, got {type(basis).__name__}. "
                "Make one with spectralgcn.fourier_basis(L, k)."
            )
        spaces = modes_of(basis).eigenspaces
        super().__init__((len(spaces.sizes),), in_channels, out_channels, bias, device, dtype)
        self._basis = DeviceCopies(basis)
        self._eigenspace_of_vector = spaces.spread(np.arange(len(spaces.sizes)))

    @property
    def eigenvalues(self) -> Floats:
        """The distinct eigenvalues, ascending: one for each row of `weight`."""
        rows, sizes = np.unique(self._eigenspace_of_vector, return_counts=True)
        middles = np.searchsorted(self._eigenspace_of_vector, rows) + (sizes - 1) // 2
        return read_only(self._basis.value.eigenvalues[middles])

    @torch.compiler.disable
    def forward(self, x: Tensor) -> Tensor:
        """Transform the node features, apply the gains, and transform them back.

        Parameters
        ----------
        x
            The node features, dense or sparse, of shape (..., n, in_channels).

        Returns
        -------
        Tensor
            The new features, dense, of shape (..., n, out_channels).

        Examples
        --------
        >>> import torch
        >>> from spectralgcn.torch import SpectralConv
        >>> layer = SpectralConv(sg.fourier_basis(sg.laplacian(sg.graphs.ring(4))), 3, 2)
        >>> layer(torch.ones(4, 3)).shape
        torch.Size([4, 2])
        """
        check_tensor(x)
        basis = self._basis.on_device_of(x)
        check_shape(x, len(modes_of(basis).nodes), self.in_channels)
        transform, inverse = _transforms(basis)
        x = dense(x)
        gains: Tensor = self.weight
        if modes_of(basis).is_complex:  # Cast by torch, so that real inputs get real gradients.
            x, gains = as_complex(x), as_complex(gains)
        x_hat = transform(x.movedim(-2, 0))
        if len(gains) < len(x_hat):  # Some eigenvalue is repeated.
            gains = gains[torch.tensor(self._eigenspace_of_vector, device=gains.device)]
        return self._finish(inverse(torch.einsum("k...i,kio->k...o", x_hat, gains)))

    @property
    def _convention(self) -> str:
        return f"the Fourier basis of a {self._basis.value.laplacian.kind} Laplacian"

    def extra_repr(self) -> str:
        return f"{self._basis.value!r}, {super().extra_repr()}"


def _transforms(basis: FourierBasis) -> tuple[LinearMap, LinearMap]:
    """The Fourier transform and its inverse, up to two factors that cancel."""
    nodes, frequencies = Side(len(modes_of(basis).nodes)), Side(len(basis.eigenvalues))
    modes = modes_of(basis)
    analyse, synthesize, backend = modes.analyse, modes.synthesize, modes.backend
    return (
        LinearMap(analyse, partial(synthesize, adjoint=True), nodes, frequencies, backend),
        LinearMap(synthesize, partial(analyse, adjoint=True), frequencies, nodes, backend),
    )
