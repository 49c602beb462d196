"""The one solver for shifted Laplacians. `Solver` chooses among the methods that `costs` prices."""

from spectralgcn._numerics.solve.choice import EXACT, Plan, Solver

__all__ = ["EXACT", "Plan", "Solver"]
