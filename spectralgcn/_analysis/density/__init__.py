"""The distribution of the eigenvalues, and of a signal's energy, without eigenvectors."""
