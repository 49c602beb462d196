"""Features that are propagated once, before training."""

from typing import Any

from spectralgcn._base.checks import check_integer
from spectralgcn.pyg._edges import normalized
from spectralgcn.pyg._propagation import Propagation
from spectralgcn.pyg._transform import Transform
from spectralgcn.torch._features import check_shape, dense


class SIGN(Transform):
    """PyG's SIGN, which propagates the features once before training (Frasca et al., 2020).

    It stores (D^-½·A·D^-½)^k·X for k = 1 … K as ``data.x1`` … ``data.xK``.

    Parameters
    ----------
    K
        The number of hops. No self-loops are added.

    Examples
    --------
    >>> import torch
    >>> from types import SimpleNamespace
    >>> from spectralgcn.pyg import SIGN
    >>> edge_index = torch.tensor([[0, 1], [1, 0]])
    >>> SIGN(2)(SimpleNamespace(x=torch.eye(2), edge_index=edge_index, num_nodes=2)).x1
    tensor([[0., 1.],
            [1., 0.]])
    """

    def __init__(self, K: int) -> None:
        self.K = check_integer("K", K)

    def forward(self, data: Any) -> Any:
        """Add the propagated features to `data` itself.

        Parameters
        ----------
        data
            PyG's `Data`, or any object with `edge_index` and `num_nodes`. Its `edge_weight` is
            used if it has one.

        Returns
        -------
        Data
            The same object, with ``x1`` … ``xK``, each of the shape of ``data.x``.

        Examples
        --------
        >>> import torch
        >>> from types import SimpleNamespace
        >>> from spectralgcn.pyg import SIGN
        >>> edge_index = torch.tensor([[0, 1], [1, 0]])
        >>> data = SimpleNamespace(x=torch.eye(2), edge_index=edge_index, num_nodes=2)
        >>> SIGN(2).forward(data).x2.shape
        torch.Size([2, 2])
        """
        if getattr(data, "x", None) is None:
            raise ValueError("SIGN needs the node features data.x, got None.")
        x = dense(data.x if data.x.is_floating_point() else data.x * 1.0)
        edges = self._edges(data, x.real.dtype)
        check_shape(x, edges.n, None)
        propagate = Propagation(normalized(edges))
        for hop in range(1, self.K + 1):
            x = propagate(x)
            setattr(data, f"x{hop}", x)
        return data

    def __repr__(self) -> str:
        return f"{type(self).__name__}(K={self.K})"
