"""With copied weights, outputs and gradients are PyG's; and each documented difference is real."""

import numpy as np
import pytest

pytest.importorskip("torch_geometric")

import torch
from torch_geometric import nn as pyg

import spectralgcn as sg
from spectralgcn.torch import ChebConv, GCNConv
from tests.torch.graphs import N, assert_close, random, randomized, weights

PLAIN = weights(awkward=False)
NORMALIZATIONS = {"combinatorial": None, "symmetric": "sym", "random_walk": "rw"}


def edges(A):
    return torch.tensor(np.stack(A.nonzero())), torch.tensor(A[A.nonzero()])


def results(ours, theirs, A, **options):
    """Each layer's output, and its gradients in the features, weights and bias."""
    ours, theirs = randomized(ours), theirs.double()
    matrices = [linear.weight for linear in getattr(theirs, "lins", None) or [theirs.lin]]
    with torch.no_grad():
        stack = ours.weight.view(-1, ours.in_channels, ours.out_channels)
        for matrix, weight in zip(matrices, stack, strict=True):
            matrix.copy_(weight.T)
        theirs.bias.copy_(ours.bias)
    x = random(2, N, ours.in_channels).requires_grad_()
    y, z = ours(x), theirs(x, *edges(A), **options)
    cotangent = random(*y.shape, seed=2)
    dx, db, *dW = torch.autograd.grad(z, [x, theirs.bias, *matrices], cotangent)
    return (
        [y, *torch.autograd.grad(y, [x, ours.bias, ours.weight], cotangent)],
        [z, dx, db, torch.stack(dW).mT.reshape(ours.weight.shape)],
    )


def agree(*arguments, **options):
    return all(map(torch.allclose, *results(*arguments, **options)))


@pytest.mark.parametrize("channels", [(4, 2), (2, 4)])
@pytest.mark.parametrize(
    ("loops", "options"), [(1, {}), (2, {"improved": True}), (0, {"add_self_loops": False})]
)
def test_gcn_conv(channels, loops, options):
    ours = GCNConv(sg.gcn_filter(PLAIN, self_loops=loops), *channels)
    assert_close(*results(ours, pyg.GCNConv(*channels, **options), PLAIN))


@pytest.mark.parametrize(
    ("channels", "kind"),
    [
        ((4, 2), "combinatorial"),
        ((2, 4), "symmetric"),
        ((4, 2), "random_walk"),
        ((2, 4), "random_walk"),
    ],
)
def test_cheb_conv(channels, kind):
    ours = ChebConv(sg.laplacian(PLAIN, kind), *channels, degree=3)
    theirs = pyg.ChebConv(
        *channels, K=4, normalization=NORMALIZATIONS[kind], flow="target_to_source"
    )
    assert_close(*results(ours, theirs, PLAIN, lambda_max=ours.lambda_max))


def test_pyg_transposes_the_random_walk_laplacian():
    def agrees(**options):
        ours = ChebConv(sg.laplacian(PLAIN, "random_walk"), 3, 2, degree=3)
        return agree(ours, pyg.ChebConv(3, 2, K=4, normalization="rw", **options), PLAIN)

    assert not agrees()
    assert agrees(flow="target_to_source")


def test_pyg_takes_twice_the_largest_degree_for_the_interval():
    L = sg.laplacian(PLAIN)
    for lambda_max, same in [(None, False), (2 * L.graph.degrees.max(), True)]:
        ours = ChebConv(L, 3, 2, degree=2, lambda_max=lambda_max)
        assert agree(ours, pyg.ChebConv(3, 2, K=3, normalization=None), PLAIN) == same


def test_pyg_treats_existing_self_loops_otherwise():
    looped = PLAIN + 0.5 * np.eye(N)
    assert not agree(GCNConv(looped, 3, 2), pyg.GCNConv(3, 2), looped)
    assert agree(GCNConv(sg.gcn_filter(looped, self_loops=0), 3, 2), pyg.GCNConv(3, 2), looped)
    for A, same in [(looped, False), (PLAIN, True)]:
        ours = ChebConv(sg.laplacian(A, "symmetric"), 3, 2, degree=2)
        assert agree(ours, pyg.ChebConv(3, 2, K=3), looped) == same


def test_pyg_gives_an_isolated_node_the_eigenvalue_one():
    A = weights()
    A[0, 0] = 0
    layer = ChebConv(sg.laplacian(A, "symmetric"), 3, 2, degree=1)
    ours, theirs = (each[0] for each in results(layer, pyg.ChebConv(3, 2, K=2), A))
    assert_close(ours[:, :-1], theirs[:, :-1])
    assert_close(theirs[:, -1] - ours[:, -1], random(2, N, 3)[:, -1] @ layer.weight[1])
