"""Layers and transforms with the arguments, results and checkpoints of PyTorch Geometric's.

They follow PyG 2.8, whose quirks the manual lists. PyG itself need not be installed.

Examples
--------
>>> import torch
>>> from spectralgcn.pyg import GCNConv
>>> edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
>>> GCNConv(4, 2)(torch.ones(3, 4), edge_index).shape
torch.Size([3, 2])
"""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("torch"):
    from spectralgcn.pyg._cheb_conv import ChebConv
    from spectralgcn.pyg._encoding import AddLaplacianEigenvectorPE
    from spectralgcn.pyg._gcn_layers import APPNP, GCNConv, SGConv
    from spectralgcn.pyg._sign import SIGN

__all__ = ["APPNP", "SIGN", "AddLaplacianEigenvectorPE", "ChebConv", "GCNConv", "SGConv"]

_publish(__name__)
