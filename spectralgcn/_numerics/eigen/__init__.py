"""Eigenpairs of a Hermitian Laplacian, and bounds on its spectrum. `eigenpairs` is the way in."""
