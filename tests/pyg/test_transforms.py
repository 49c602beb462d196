import numpy as np
import pytest

pytest.importorskip("torch_geometric")

import torch
import torch_geometric.transforms as theirs
from scipy.linalg import block_diag
from torch_geometric.data import Data
from torch_geometric.utils import get_laplacian, to_dense_adj

import spectralgcn as sg
from spectralgcn.pyg import SIGN, AddLaplacianEigenvectorPE
from tests.pyg.test_layers import EDGES, N, weights
from tests.torch.graphs import IGNORE_SPARSE_NOTICES, assert_close, random

pytestmark = pytest.mark.filterwarnings(IGNORE_SPARSE_NOTICES)


def as_data(adjacency, **attributes):
    index = np.nonzero(adjacency)
    edge_index, edge_weight = torch.tensor(np.stack(index)), torch.tensor(adjacency[index])
    return Data(
        edge_index=edge_index, edge_weight=edge_weight, num_nodes=len(adjacency), **attributes
    )


def sensor(n):
    return sg.graphs.sensor(n).adjacency.toarray()


@pytest.mark.parametrize("weighted", [False, True])
def test_sign(weighted):
    x = random(N, 3) if weighted else random(N, 3).float()
    data = Data(x, EDGES, edge_weight=weights() if weighted else None)
    result, expected = theirs.Compose([SIGN(3)])(data), theirs.SIGN(3)(data)
    assert_close(result.to_dict(), expected.to_dict(), 1e-12 if weighted else 1e-6)
    assert "x1" not in data
    assert repr(SIGN(3)) == repr(theirs.SIGN(3))


@pytest.mark.parametrize("n", [200, 201])  # The last for the dense solver, and the first beyond it.
@pytest.mark.parametrize("kind", ["promised", "undirected", "directed", "signed"])
def test_encodings_are_pygs_up_to_sign(n, kind):
    adjacency = sensor(n) + np.diag(np.arange(n) % 2)
    if kind == "directed":
        adjacency *= np.random.default_rng(0).uniform(0.999, 1, (n, 1))
    if kind == "signed":
        adjacency[0, 1] = adjacency[1, 0] = -0.01
    result, expected = (
        transform(4, is_undirected=kind == "promised")(as_data(adjacency)).laplacian_eigenvector_pe
        for transform in (AddLaplacianEigenvectorPE, theirs.AddLaplacianEigenvectorPE)
    )
    assert_close(result * (result * expected).sum(0).sign(), expected, 1e-9)


@pytest.mark.parametrize("sizes", [(8, 5, 1, 1), (150, 60, 1, 1), (3, *[1] * 220), [1] * 220])
def test_components_and_isolated_nodes_have_pygs_eigenvalues(sizes):
    data = as_data(block_diag(*[np.eye(n, k=1) + np.eye(n, k=-1) for n in sizes]))
    index, values = get_laplacian(data.edge_index, data.edge_weight, "sym", num_nodes=sum(sizes))
    L = to_dense_adj(index, edge_attr=values)[0]
    vectors = AddLaplacianEigenvectorPE(6, "pe")(data).pe
    assert_close(vectors.T @ vectors, torch.eye(6).double(), 1e-9)
    assert_close(L @ vectors, vectors * torch.linalg.eigvalsh(L)[1:7], 1e-9)


@pytest.mark.parametrize("n", [0, 1, 3])
def test_a_graph_with_too_few_nodes_is_padded_with_zeros(n):
    encoding = AddLaplacianEigenvectorPE(4, "pe")(as_data(1 - np.eye(n))).pe
    assert encoding.shape == (n, 4)
    assert_close(encoding.norm(dim=0), (torch.arange(4) < n - 1).double())


def test_encodings_join_the_features_with_seeded_random_signs():
    data = as_data(sensor(20), x=torch.arange(20.0))
    del data.edge_weight
    runs = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        runs.append(AddLaplacianEigenvectorPE(8, None)(data).x)
    assert (runs[0].shape, runs[0].dtype, data.x.shape) == ((20, 9), torch.float32, (20,))
    assert runs[0].equal(runs[1])
    assert not runs[0].equal(runs[2])
    assert runs[0].abs().equal(runs[2].abs())


def test_bad_arguments():
    with pytest.raises(NotImplementedError, match="sigma= is not supported"):
        AddLaplacianEigenvectorPE(2, sigma=0)
    with pytest.raises(ValueError, match=r"node 0 add up to -2\.0"):
        AddLaplacianEigenvectorPE(2)(as_data(np.eye(3) - 1))
    with pytest.raises(ValueError, match=r"needs data\.edge_index"):
        SIGN(2)(Data(torch.ones(3, 1)))
    with pytest.raises(ValueError, match=r"data\.x"):
        SIGN(2)(as_data(np.eye(3)))
