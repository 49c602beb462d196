"""Saved bases: the round trip, a file of each format version, and files that must be refused."""

from pathlib import Path

import numpy as np
import pytest

import spectralgcn as sg
from tests.core.fourier.checks import check_against_dense, path
from tests.dense import KINDS, random_adjacency, random_signal

VERSION_1 = Path(__file__).with_name("basis_version_1.npz")
"""The largest 3 pairs of the random-walk Laplacian of WEIGHTED_PATH. Never write it again."""
WEIGHTED_PATH = path(6, [1, 2, 3, 4, 0.5])


@pytest.mark.parametrize("k", [None, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(kind, k, backend, tmp_path):
    adjacency = random_adjacency(loops=True)
    basis = sg.fourier_basis(sg.laplacian(adjacency, kind), k, which="largest")
    sg.write_basis(tmp_path / "basis", basis)
    loaded = sg.read_basis(tmp_path / "basis", sg.laplacian(adjacency, kind, backend=backend))
    assert repr(loaded) == repr(basis.to(backend))
    for name in "eigenvalues", "eigenvectors", "residuals":
        np.testing.assert_array_equal(getattr(loaded, name), getattr(basis, name))
    x = random_signal((len(adjacency),))
    np.testing.assert_allclose(loaded.transform(x), basis.transform(x))


def test_version_1_still_opens():
    basis = sg.read_basis(VERSION_1, sg.laplacian(WEIGHTED_PATH, "random_walk"))
    assert "largest 3 of 6" in repr(basis)
    check_against_dense(basis, "largest")


@pytest.mark.parametrize(
    ("graph", "kind", "message"),
    [
        (WEIGHTED_PATH, "symmetric", "'random_walk' Laplacian, but L is 'symmetric'"),
        (path(6, [1, 2, 3, 4, 0.5 + 1e-15]), "random_walk", "another graph"),
        (WEIGHTED_PATH[::-1, ::-1], "random_walk", "another graph"),
        (path(7), "random_walk", "another graph"),
    ],
)
def test_another_laplacian_is_refused(graph, kind, message):
    with pytest.raises(ValueError, match=f"{VERSION_1.name}: .*{message}"):
        sg.read_basis(VERSION_1, sg.laplacian(graph, kind))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3.*Upgrade"),
        ({"version": 2}, "another graph"),
        ({"format": "csr"}, "not a basis"),
        ({"which": "middle"}, "do not make up a basis"),
        ({"vectors": np.ones((6, 2))}, "do not make up a basis"),
        ({"eigenvalues": [2, 1, 0]}, "do not make up a basis"),
        ({"residuals": [0, np.nan, 0]}, "do not make up a basis"),
        ({"vectors": np.array([{}])}, "not valid NPZ.*allow_pickle"),
    ],
)
def test_altered_files_are_refused(change, message, tmp_path):
    with np.load(VERSION_1) as arrays:
        np.savez(tmp_path / "basis.npz", **dict(arrays) | change)
    with pytest.raises(ValueError, match=message):
        sg.read_basis(tmp_path / "basis.npz", sg.laplacian(WEIGHTED_PATH, "random_walk"))


@pytest.mark.parametrize("length", [0, 3, 1000, -30])
def test_a_cut_file_is_refused(length, tmp_path):
    (tmp_path / "basis.npz").write_bytes(VERSION_1.read_bytes()[:length])
    with pytest.raises(ValueError, match="not valid NPZ"):
        sg.read_basis(tmp_path / "basis.npz", sg.laplacian(WEIGHTED_PATH, "random_walk"))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    target, L = tmp_path / "basis.npz", sg.laplacian(WEIGHTED_PATH)
    target.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="No space"):
        sg.write_basis(target, sg.fourier_basis(L))
    with pytest.raises(TypeError, match="must be a FourierBasis"):
        sg.write_basis(target, L)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def released_operators():
    """`stored/` has a basis of each, written when version 2 was new. Never write them again."""
    arcs = np.array([[0, 2, 0, 0], [0, 0, 1, 0], [3, 0, 0, 1], [0, 0, 0, 0]])
    vertices = [[0, 0, 0], [1, 0, 0.3], [1.1, 1, 0], [0, 0.7, 0.1]]
    return {
        "mesh": sg.mesh_laplacian(vertices, [[0, 1, 2], [0, 2, 3]]),
        "signed": sg.signed_laplacian(arcs * [1, -1, 1, 1], "symmetric", symmetrize="sum"),
        "magnetic": sg.magnetic_laplacian(arcs, kind="random_walk"),
        "matrix": sg.Laplacian.from_matrix(arcs + arcs.T, mass=[1, 2, 3, 4]),
    }


@pytest.mark.parametrize("kind", ["mesh", "signed", "magnetic", "matrix"])
def test_version_2_still_opens(kind):
    L = released_operators()[kind]
    basis = sg.read_basis(Path(__file__).parent / "stored" / f"{kind}_version_2.npz", L)
    vectors = basis.eigenvectors
    np.testing.assert_allclose(L @ vectors, vectors * basis.eigenvalues, atol=1e-12)
    np.testing.assert_allclose(basis.transform(vectors), np.eye(4), atol=1e-12)
