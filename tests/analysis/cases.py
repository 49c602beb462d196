import pytest

kinds_and_backends = pytest.mark.parametrize(
    ("kind", "backend"),
    [
        ("combinatorial", "scipy"),
        ("symmetric", "scipy"),
        ("random_walk", "scipy"),
        ("random_walk", "compiled"),
        ("random_walk", "emulated"),
        pytest.param("random_walk", "gpu", marks=pytest.mark.gpu),
    ],
    indirect=["backend"],
)
"""Each kind of Laplacian on one backend, and each backend on the kind that has a mass."""
