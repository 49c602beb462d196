"""Linear systems of a Hermitian matrix plus a diagonal.

`Solver` takes one such matrix, plans the cheapest of the methods that `costs` prices, and keeps its
factors. `NodewiseSolver` refines on top of it until the error at every node is known to be small.
"""
