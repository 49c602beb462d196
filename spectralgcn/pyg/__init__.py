"""Layers and transforms with the arguments, results and checkpoints of PyTorch Geometric's.

They follow PyG 2.8, whose quirks the manual lists. PyG itself need not be installed.
"""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("torch"):
    from spectralgcn.pyg._convolutions import APPNP, ChebConv, GCNConv, SGConv
    from spectralgcn.pyg._transforms import SIGN, AddLaplacianEigenvectorPE

__all__ = ["APPNP", "SIGN", "AddLaplacianEigenvectorPE", "ChebConv", "GCNConv", "SGConv"]

_publish(__name__)
