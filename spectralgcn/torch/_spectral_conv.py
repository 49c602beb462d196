"""The convolution with learned gains on a Fourier basis."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spectralgcn._base.arrays import Floats, read_only
from spectralgcn._core.fourier.basis import FourierBasis
from spectralgcn.torch._exchange import as_complex, check_tensor
from spectralgcn.torch._features import check_shape, dense
from spectralgcn.torch._layer import ConventionLayer, MixingLayer, Resident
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
        spaces = basis._eigenspaces
        super().__init__((len(spaces.sizes),), in_channels, out_channels, bias, device, dtype)
        self._basis = Resident(basis)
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
        check_shape(x, len(basis._nodes), self.in_channels)
        transform, inverse = _transforms(basis)
        x = dense(x)
        gains: Tensor = self.weight
        if basis._is_complex:  # Cast by torch, so that real inputs get real gradients.
            x, gains = as_complex(x), as_complex(gains)
        x_hat = transform(x.movedim(-2, 0))
        if len(gains) < len(x_hat):  # Some eigenvalue is repeated.
            gains = gains[torch.tensor(self._eigenspace_of_vector, device=gains.device)]
        return self._finish(inverse(torch.einsum("k...i,kio->k...o", x_hat, gains)))

    @property
    def _convention(self) -> str:
        return f"the Fourier basis of a {self._basis.value.laplacian.kind} Laplacian"

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *others: Any) -> None:
        """Release 0.1.0 merged some close eigenvalues. Each of them gets a copy of their row."""
        saved, released = state.get(prefix + "weight"), _released_rows(self._basis.value)
        if saved is not None and len(self.weight) != len(saved) == released[-1] + 1:
            firsts = np.unique(self._eigenspace_of_vector, return_index=True)[1]
            state[prefix + "weight"] = saved[released[firsts]]
        super()._load_from_state_dict(state, prefix, *others)

    def extra_repr(self) -> str:
        return f"{self._basis.value!r}, {super().extra_repr()}"


def _transforms(basis: FourierBasis) -> tuple[LinearMap, LinearMap]:
    """The Fourier transform and its inverse, up to two factors that cancel."""
    nodes, frequencies = Side(len(basis._nodes)), Side(len(basis.eigenvalues))
    analyse, synthesize, backend = basis._analyse, basis._synthesize, basis._backend
    return (
        LinearMap(analyse, partial(synthesize, adjoint=True), nodes, frequencies, backend),
        LinearMap(synthesize, partial(analyse, adjoint=True), frequencies, nodes, backend),
    )


def _released_rows(basis: FourierBasis) -> Any:
    """The row of `weight` that release 0.1.0 gave to each vector."""
    L, values = basis.laplacian, basis.eigenvalues
    least = np.finfo(np.float64).eps * (8 + L.shape[0] ** 0.5)
    margins = L.spectral_bound * np.clip(basis.residuals, least, 1e-10)
    return np.cumsum(np.r_[False, np.diff(values) > margins[1:] + margins[:-1]])
