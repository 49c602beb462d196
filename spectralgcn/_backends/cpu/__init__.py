"""The NumPy backend: SciPy for small jobs, and a compiled, threaded step for large ones."""
