"""The layers against PyG's own, on graphs that have every awkward feature."""

import copy
import inspect
import pickle
import re
from pathlib import Path

import pytest

pytest.importorskip("torch_geometric")

import torch
import torch_geometric.nn as theirs
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import gradcheck, gradgradcheck
from torch.nn.utils import prune
from torch_geometric import EdgeIndex
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

import spectralgcn.pyg as ours
from tests.torch.graphs import (
    IGNORE_JIT_NOTICE,
    IGNORE_SPARSE_NOTICES,
    assert_close,
    random,
    randomized,
)

pytestmark = pytest.mark.filterwarnings(
    IGNORE_SPARSE_NOTICES, IGNORE_JIT_NOTICE, "ignore:Converting sparse tensor to CSR"
)

# Directed, with 0 → 1 twice, two self-loops on 2, one on 3, a pure source 5 and an isolated 6.
EDGES = torch.tensor([[0, 1, 0, 2, 2, 1, 3, 2, 3, 5, 4, 2], [1, 0, 1, 2, 3, 2, 3, 2, 4, 0, 1, 0]])
N = 7
BACKWARDS = {"flow": "target_to_source"}
GCN_RULE = [
    ("GCNConv", (4, 2), {}),
    ("GCNConv", (4, 5), {"improved": True, "bias": False}),
    ("GCNConv", (4, 4), {"add_self_loops": False}),
    ("GCNConv", (4, 2), {"normalize": False}),
    ("SGConv", (4, 2), {"K": 3}),
    ("SGConv", (4, 5), {"K": 2, "add_self_loops": False, "bias": False}),
    ("APPNP", (3, 0.2), {}),
    ("APPNP", (2, 0.1), {"normalize": False}),
]
CASES = [
    *GCN_RULE,
    ("GCNConv", (4, 2), BACKWARDS),
    ("SGConv", (4, 2), {"K": 0}),
    ("APPNP", (3, 0.2), {"dropout": 0.3, **BACKWARDS}),
    ("APPNP", (3, 0.2), {"dropout": 0.3, "add_self_loops": False}),
    ("ChebConv", (4, 2, 1), {}),
    ("ChebConv", (4, 2, 2), {"bias": False}),
    *[("ChebConv", (4, 2, 4, kind), BACKWARDS) for kind in ("sym", "rw", None)],
    *[("ChebConv", (4, 5, 4, kind), {}) for kind in ("sym", "rw", None)],
]
ONE_OF_EACH = [CASES[0], CASES[4], CASES[6], CASES[-1]]


def pair(name, arguments, options):
    peer = randomized(getattr(theirs, name)(*arguments, **options))
    layer = getattr(ours, name)(*arguments, **options).double()
    layer.load_state_dict(peer.state_dict())
    return layer, peer


def weights(count=EDGES.shape[1]):
    return random(count, seed=2).abs() + 0.1


def results(layer, *inputs):
    """The output, and its gradient for every input and parameter that takes one."""
    torch.manual_seed(0)
    y = layer(*inputs)
    leaves = [each for each in inputs if getattr(each, "requires_grad", False)]
    leaves += layer.parameters()
    return y, torch.autograd.grad(y, leaves, random(*y.shape, seed=3), materialize_grads=True)


def check(case, *inputs):
    layer, peer = pair(*case)
    assert_close(results(layer, *inputs), results(peer, *inputs), 1e-10)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_outputs_and_gradients_are_pygs(case):
    for weight in (None, weights(), weights().requires_grad_()):
        check(case, random(N, 4).requires_grad_(), EDGES, weight)


@pytest.mark.parametrize("case", [*ONE_OF_EACH, CASES[-5]], ids=str)
def test_batches_of_features_on_each_path(case, path):
    for weight in (None, weights().requires_grad_()):
        check(case, random(2, N, 4).requires_grad_(), EDGES, weight)


@pytest.mark.parametrize(
    ("width", "dtype"), [(1, torch.float32), (37, torch.float32), (16, torch.complex128)]
)
def test_every_width_and_dtype(width, dtype, path):
    x, weight = random(N, width, dtype=dtype), weights().to(dtype.to_real())
    results = [library.APPNP(2, 0.1)(x, EDGES, weight) for library in (ours, theirs)]
    torch.testing.assert_close(*results)


@given(st.sampled_from(CASES), st.lists(st.tuples(*[st.integers(0, 4)] * 2), max_size=12))
def test_any_small_list_of_edges(case, pairs):
    edge_index = torch.tensor([(0, 1), *pairs]).T
    check(case, random(5, 4).requires_grad_(), edge_index, weights(len(pairs) + 1).requires_grad_())


@pytest.mark.parametrize("path", ["compiled"], indirect=True)
@pytest.mark.parametrize("case", [CASES[0], CASES[-5]], ids=str)
def test_enough_edges_for_several_batches_and_tasks(case, path):
    generator = torch.Generator().manual_seed(0)
    edge_index = torch.randint(5_000, (2, 70_000), generator=generator)
    x = random(5_000, 4).requires_grad_()
    for weight in (None, weights(70_000).requires_grad_()):
        check(case, x, edge_index, weight)


@pytest.mark.parametrize(
    ("case", "values"),
    [(CASES[-6], [2.5, 4.0]), (CASES[-3], [2.5]), (CASES[-2], [2.5, 4.0]), (CASES[-1], 2.5)],
    ids=str,
)
def test_lambda_max_and_batch(case, values):
    batch, x = torch.tensor([0, 0, 0, 1, 1, 1, 1]), random(N, 4).requires_grad_()
    for lambda_max in (values, torch.tensor(values, dtype=torch.float64, requires_grad=True)):
        check(case, x, EDGES, weights(), batch, lambda_max)


@pytest.mark.parametrize("case", GCN_RULE, ids=str)
def test_a_sparse_adjacency(case):
    adj_t = torch.sparse_coo_tensor(EDGES.flip(0), weights(), (N, N)).coalesce()
    for layout in (torch.sparse_coo, torch.sparse_csr):
        check(case, random(N, 4).requires_grad_(), adj_t.to_sparse(layout=layout))


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_other_forms_of_input(case):
    (layer, peer), x = pair(*case), random(N, 4)
    expected = peer(x, EDGES)
    for edge_index in (EdgeIndex(EDGES), EDGES.int(), EDGES.T.contiguous().T):
        assert_close(layer(x, edge_index), expected)
    assert_close(layer(x.to_sparse_csr(), EDGES), expected)
    assert layer(x[:0], EDGES[:, :0]).shape == (0, expected.shape[1])
    torch.testing.assert_close(
        layer(x[:1], EDGES[:, :0]), peer(x[:1], EDGES[:, :0]), equal_nan=True
    )
    assert_close(layer.float()(x.float(), EDGES), expected.float(), 1e-5)
    with torch.autocast("cpu"):
        assert layer(x.float(), EDGES).dtype == peer.float()(x.float(), EDGES).dtype
    assert (layer.bfloat16()(x.bfloat16(), EDGES) - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize("case", [CASES[0], CASES[6], ("ChebConv", (4, 2, 3), {})], ids=str)
def test_higher_derivatives_and_function_transforms(case):
    (layer, peer), links = pair(*case), EDGES[:, 4:]
    inputs = random(N, 4).requires_grad_(), weights(8).requires_grad_()

    def call(x, weight, layer=layer):
        return layer(x, links, weight)

    assert gradcheck(call, inputs, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(call, inputs, fast_mode=True)
    expected = torch.autograd.functional.jacobian(lambda *both: call(*both, peer), inputs)
    assert_close(torch.func.jacrev(call, (0, 1))(*inputs), expected)
    assert_close(torch.autograd.functional.jacobian(call, inputs, vectorize=True), expected)


@pytest.mark.parametrize(("name", "arguments"), [case[:2] for case in ONE_OF_EACH[:3]])
def test_cached_keeps_the_first_graph_until_a_reset(name, arguments):
    layer, peer = pair(name, arguments, {"cached": True})
    edge_index, weight, x = EDGES.clone(), weights(), random(N, 4)
    assert_close(layer(x, edge_index, weight), peer(x, edge_index, weight))
    edge_index.copy_(EDGES.flip(0))
    weight.fill_(3)
    for each in (layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert_close(each(2 * x, edge_index, weight), peer(2 * x, edge_index, weight))
    layer.reset_parameters()
    layer.load_state_dict(peer.state_dict())
    assert_close(layer(x, edge_index), pair(name, arguments, {})[1](x, edge_index))


@pytest.mark.parametrize("case", [*ONE_OF_EACH, CASES[3]], ids=str)
def test_tensors_that_change_in_place_are_read_again(case):
    (layer, peer), x = pair(*case), random(N, 4).requires_grad_()
    edge_index, weight = EDGES.clone(), weights()
    y, (_, expected) = layer(x, edge_index, weight), results(peer, x, edge_index, weight)
    edge_index.numpy()[1, 0], weight.numpy()[1] = 6, 9.0
    assert_close(layer(x, edge_index, weight), peer(x, edge_index, weight))
    assert_close(torch.autograd.grad(y, x, random(*y.shape, seed=3))[0], expected[0])


@pytest.mark.parametrize(("name", "arguments", "options"), ONE_OF_EACH)
def test_signatures_seeds_and_checkpoints_are_pygs(name, arguments, options):
    layers = []
    for library in (ours, theirs):
        torch.manual_seed(0)
        layers.append(getattr(library, name)(*arguments, **options))
    layer, peer = layers
    assert repr(layer) == repr(peer)
    assert list(layer.state_dict()) == list(peer.state_dict())
    assert_close(layer.state_dict(), peer.state_dict(), 1e-7)
    peer.double().load_state_dict(randomized(layer).state_dict())
    assert_close(layer(random(N, 4), EDGES), peer(random(N, 4), EDGES))
    for method in ("__init__", "forward"):
        mine, expected = (inspect.signature(getattr(each, method)).parameters for each in layers)
        assert [(p.name, p.default) for p in mine.values()] == [
            (p.name, p.default) for p in expected.values()
        ]


@pytest.mark.parametrize(("name", "rest"), [("GCNConv", ()), ("SGConv", ()), ("ChebConv", (2,))])
def test_lazy_input_channels(name, rest):
    x, outputs = random(N, 4).float(), []
    for library in (ours, theirs):
        torch.manual_seed(0)
        layer = getattr(library, name)(-1, 2, *rest)
        outputs.append(layer(x, EDGES))
    loaded = getattr(ours, name)(-1, 2, *rest)
    loaded.load_state_dict(layer.state_dict())
    assert_close([outputs[0], loaded(x, EDGES), loaded(x, EDGES)], [outputs[1]] * 3, 1e-5)
    outputs = []
    for library in (ours, theirs):
        unused = getattr(library, name)(-1, 2, *rest)
        unused.load_state_dict(layer.state_dict())
        torch.manual_seed(1)
        unused.reset_parameters()
        outputs.append(unused(x, EDGES))
    assert_close(*outputs, 1e-5)


def test_a_model_trains_as_in_pyg_with_its_sequential_and_loader():
    graphs = [Data(random(N, 4, seed=seed), EDGES[:, seed:], y=seed % 2) for seed in range(6)]

    def train(library):
        torch.manual_seed(0)
        steps = [
            (library.GCNConv(4, 8), "x, edge_index -> x"),
            torch.nn.ReLU(inplace=True),
            (library.ChebConv(8, 2, 3), "x, edge_index -> x"),
            (library.APPNP(2, 0.1), "x, edge_index -> x"),
            (theirs.global_mean_pool, "x, batch -> x"),
        ]
        model = theirs.Sequential("x, edge_index, batch", steps).double()
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for batch in DataLoader(graphs, batch_size=2, shuffle=True):
            optimizer.zero_grad()
            scores = model(batch.x, batch.edge_index, batch.batch)
            torch.nn.functional.cross_entropy(scores, batch.y).backward()
            optimizer.step()
        return model.state_dict()

    assert_close(train(ours), train(theirs))


class Model(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index):
        return self.layer(x=x, edge_index=edge_index).relu()


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_to_hetero_is_refused_and_its_remedy_works(case):
    (layer, peer), x = pair(*case), {"paper": random(N, 4)}
    edges = {("paper", "cites", "paper"): EDGES, ("paper", "cited", "paper"): EDGES.flip(0)}
    with pytest.raises(NotImplementedError, match=f"to_hetero .*{case[0]}.*HeteroConv"):
        theirs.to_hetero(Model(layer), (list(x), list(edges)))
    convs = (theirs.HeteroConv(dict.fromkeys(edges, each)) for each in (layer, peer))
    assert_close(*(conv(x, edges) for conv in convs))


@pytest.mark.filterwarnings("ignore:`torch.jit.trace", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_a_trace_that_would_freeze_the_graph_is_refused(case):
    with pytest.raises(NotImplementedError, match="record this graph as a constant"):
        torch.jit.trace(pair(*case)[0], (random(N, 4), EDGES))


def test_weights_in_double_precision_widen_the_result_as_in_pyg():
    layers, x = pair(*CASES[2]), random(N, 4).float()
    assert_close(*(layer.float()(x, EDGES, weights()) for layer in layers), 1e-5)


@torch.no_grad()
def test_a_compiled_model_gives_the_same():
    (layer, peer), x = pair(*CASES[0]), random(N, 4)
    assert_close(torch.compile(Model(layer), backend="eager")(x, EDGES), Model(peer)(x, EDGES))


@pytest.mark.parametrize(("name", "width"), [("SGConv", 2), ("ChebConv", 2), ("ChebConv", 5)])
def test_a_pruned_layer_trains_as_in_pyg(name, width):
    layers, x = pair(name, (4, width), {"K": 2}), random(N, 4)
    for layer in layers:
        lin = layer.lin if name == "SGConv" else layer.lins[1]
        prune.l1_unstructured(lin, "weight", 0.5)
        lin.weight_orig.data *= 2
    assert_close(*(results(layer, x, EDGES) for layer in layers))


def test_a_graph_that_is_not_normalized_is_not_cached_as_in_pyg():
    layers, x = pair("GCNConv", (4, 2), {"cached": True, "normalize": False}), random(N, 4)
    for edge_index in EDGES, EDGES.flip(0):
        assert_close(*(layer(x, edge_index) for layer in layers))


def test_the_cached_graph_can_be_dropped_as_in_pyg():
    layers, x = pair("GCNConv", (4, 2), {"cached": True}), random(N, 4)
    for layer in layers:
        layer(x, EDGES)
    with pytest.raises(ValueError, match="keeps its first graph, which has 7"):
        layers[0](random(N + 1, 4), EDGES)
    for layer in layers:
        layer._cached_edge_index = None
    assert_close(*(layer(x, EDGES.flip(0)) for layer in layers))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU")
@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_cuda_tensors_stay_on_their_card(case):
    layer, peer = pair(*case)
    y = layer.cuda()(random(N, 4).cuda(), EDGES.cuda(), weights().cuda())
    assert y.is_cuda
    assert_close(y.cpu(), peer(random(N, 4), EDGES, weights()))


def test_the_layers_do_not_need_pyg():
    for source in Path(ours.__file__).parent.glob("*.py"):
        assert not re.search(r"(import|from) torch_geometric", source.read_text(encoding="utf-8"))


X = torch.ones(N, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ours.GCNConv(4, 2, aggr="max"), NotImplementedError, "aggr='max'"),
        (lambda: ours.GCNConv(4, 2, flow="up"), ValueError, "flow='up'"),
        (lambda: ours.GCNConv(4, 2, heads=2), TypeError, "heads"),
        (lambda: ours.GCNConv(4, 2, add_self_loops=True, normalize=False), ValueError, "needs"),
        (lambda: ours.GCNConv(4, 2, node_dim=1)(X, EDGES), NotImplementedError, "node_dim=1"),
        (lambda: ours.GCNConv(4, 2)((X, X), EDGES), ValueError, "bipartite"),
        (lambda: ours.GCNConv(4, 2)(X[:5], EDGES), IndexError, "node 5, but there are 5"),
        (lambda: ours.GCNConv(4, 2)(X, -EDGES), IndexError, "node -5"),
        (lambda: ours.GCNConv(4, 2)(X, EDGES.T), ValueError, r"\(2, E\), got .* \(12, 2\)"),
        (lambda: ours.SGConv(4, 2)(X, EDGES, X[0]), ValueError, "each of 12 edges"),
        (lambda: ours.APPNP(1, 0.1)(X, torch.eye(3).to_sparse()), ValueError, r"\(7, 7\)"),
        (lambda: ours.ChebConv(4, 2, 0), ValueError, "K must be at least 1"),
        (lambda: ours.ChebConv(4, 2, 2)(X, torch.eye(N).to_sparse()), TypeError, "to_edge_index"),
        (lambda: ours.ChebConv(4, 2, 2)(X, EDGES, lambda_max=[2, 3]), ValueError, "batch must"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
