"""Pickles and checkpoints of release 0.1 still open. Add files beside them, and never rewrite one.

`objects.pickle` is `pickle.dumps(objects(), 4)`, and `model.pt` is `torch.save` of
`{"model": m, "state": m.state_dict()}` with `m = model()`. `objects_0_1_0.py` has the rest.
"""

import pickle
import pkgutil
from pathlib import Path

import numpy as np
import pytest
import scipy
from scipy.interpolate import PPoly

import spectralgcn as sg
from spectralgcn import kernels
from tests.stored import objects_0_1_0 as released

STORED = Path(__file__).parent / "0.1.0"
EDGES = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "a"), ("b", "e"), ("e", "f")]
SIGNAL = np.array([0.3, 1.0, 0.0, 1.7, 0.6, 2.0])


def small_graph():
    return sg.Graph.from_edges(EDGES, weights=np.arange(1.0, 8.0))


def objects():
    graph = small_graph()
    L = sg.laplacian(graph, "random_walk")
    heat, bank = kernels.Heat(2.0), sg.banks.mexican_hat(3, 2.0)
    return {
        "graph": graph,
        "laplacian": L,
        "basis": sg.fourier_basis(L, 4),
        "kernel": 2 * heat * kernels.Tikhonov(1.0) + kernels.Polynomial([1, -0.5]),
        "bank": bank,
        "exact": sg.exact_filter(L, heat),
        "chebyshev": sg.chebyshev_filter(L, heat, degree=12),
        "chebyshev bank": sg.chebyshev_filter(L, bank, degree=12),
        "first order": sg.first_order_filter(graph, 0.3, -0.7),
        "gcn": sg.gcn_filter(graph, hops=2),
    }


def behaviour(value):
    if isinstance(value, sg.Graph):
        assert list(value.nodes) == list("abcdef")
        return value.adjacency @ SIGNAL
    if isinstance(value, sg.Laplacian):
        return value @ SIGNAL
    return value.transform(SIGNAL) if isinstance(value, sg.FourierBasis) else value(SIGNAL)


def test_pickled_objects_act_as_new_ones():
    stored, new = pickle.loads((STORED / "objects.pickle").read_bytes()), objects()
    assert stored.keys() == new.keys()
    for name, value in stored.items():
        np.testing.assert_allclose(behaviour(value), behaviour(new[name]), atol=1e-12, err_msg=name)


def model():
    from torch import nn

    from spectralgcn.torch import ChebConv, ChebyshevResponse, GCNConv, SpectralConv

    L = sg.laplacian(small_graph())
    return nn.Sequential(
        GCNConv(L.graph, 1, 3),
        ChebConv(L, 3, 2, degree=2),
        SpectralConv(sg.fourier_basis(L), 2, 2),
        ChebyshevResponse(L, degree=3, initial=kernels.Heat(0.1)),
    )


def test_a_saved_model_equals_a_new_one_with_its_saved_state():
    torch = pytest.importorskip("torch")
    stored, new = torch.load(STORED / "model.pt", weights_only=False), model()
    new.load_state_dict(stored["state"])
    x = torch.tensor(SIGNAL, dtype=torch.float32)[:, None]
    assert new(x).abs().max() > 0.01
    torch.testing.assert_close(stored["model"](x), new(x))


class StoredCurve:
    """The fixture holds a curve of SciPy 1.17, which other versions of SciPy cannot open."""

    def __setstate__(self, state):
        slots = state[1] if isinstance(state, tuple) else state
        self.x, self._curve = slots["_x"], PPoly(slots["_c"], slots["_x"])

    def __call__(self, points):
        return self._curve(points)


class AnySciPy(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("scipy._lib") or name == "PchipInterpolator":
            return StoredCurve
        return super().find_class(module, name)


@pytest.fixture(scope="module")
def every_class():
    reader = pickle.Unpickler if scipy.__version__.startswith("1.17.") else AnySciPy
    with (STORED / "every_class.pickle").open("rb") as file:
        return reader(file).load()


def test_a_warped_bank_is_pickled_without_scipys_curve():
    bank = sg.spectral_density(sg.laplacian(sg.graphs.path(20))).warp(sg.banks.itersine(3, 4.0))
    gains = bank([0.5, 2.0])
    assert b"Pchip" not in pickle.dumps(bank)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(bank))([0.5, 2.0]), gains)


@pytest.mark.parametrize("saved_again", [False, True])
def test_every_released_class_gives_its_released_results(every_class, saved_again):
    for name, (value, expected) in every_class["objects"].items():
        value = pickle.loads(pickle.dumps(value)) if saved_again else value
        assert repr(value)
        for now, then in zip(released.results(value), expected, strict=True):
            np.testing.assert_allclose(now, then, rtol=1e-12, atol=1e-12, err_msg=name)


def test_functions_and_classes_that_were_pickled_by_name_are_the_public_ones(every_class):
    assert repr(every_class["report"]) == "spectralgcn 0.1.0"
    for name, value in every_class["names"].items():
        assert value is pkgutil.resolve_name(name)


def test_every_released_layer_and_its_state_give_the_released_result():
    torch = pytest.importorskip("torch")
    stored, new = torch.load(STORED / "every_layer.pt", weights_only=False), released.layers()
    for name, (layer, state, expected) in stored["layers"].items():
        new[name].load_state_dict(state)
        for each in (layer, new[name]):
            torch.testing.assert_close(released.layer_result(each), expected, msg=name)
            if hasattr(each, "eigenvalues"):
                assert len(each.eigenvalues) == len(each.weight)
    kernel, gains = stored["kernel"]
    np.testing.assert_allclose(kernel(released.POINTS), gains, rtol=1e-12)
