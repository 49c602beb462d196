"""Linear systems of a Hermitian matrix plus a diagonal.

`Solver` takes one such matrix, plans the cheapest of the methods that `costs` prices, and keeps its
factors. `NodewiseSolver` refines on top of it until the error at every node is known to be small.
"""

from spectralgcn._numerics.solve.nodewise import Equations, NodewiseSolver
from spectralgcn._numerics.solve.solver import Solver, Solvers

__all__ = ["Equations", "NodewiseSolver", "Solver", "Solvers"]
