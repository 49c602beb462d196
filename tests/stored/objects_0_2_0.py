"""What a user of release 0.2.0 may have stored, and what each of those objects computes.

The files in `0.2.0/` were written once, with commit 120b828, and are never written again: a later
release adds a folder beside them. ``python -m tests.stored.objects_0_2_0`` wrote them, and refuses
to overwrite them. Only public names are used here, so this module outlives any private layout.

Each `<group>.pickle.xz` holds a dict from a name to the bytes of one object, and `load` opens one.
`results.pickle.xz` holds, as plain data, what 0.2.0 computed from each. `files/` holds the formats.
"""

import datetime
import importlib
import io
import lzma
import math
import pickle
import pkgutil
import tempfile
import warnings
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import spectralgcn as sg
from spectralgcn import banks, kernels

FOLDER = Path(__file__).with_name("0.2.0")
KINDS = ["combinatorial", "symmetric", "random_walk"]
MAIN_KINDS = [*KINDS, "magnetic", "signed", "mesh", "matrix", "matrix with mass"]
LABELS = list("abcdefg")
EDGES = [(*pair,) for pair in ["ab", "bc", "cd", "de", "ea", "be", "ef", "cc"]]
WEIGHTS = np.array([1.0, 0.2, 0.3, 1.4, 0.5, 0.6, 0.7, 0.8])
SIGNS = np.array([1, -1, 1, 1, -1, 1, -1, -1])
COORDS = np.arange(14.0).reshape(7, 2) ** 2 / 7
POINTS = np.array([0.0, 0.01, 0.1, 0.3, 0.5, 0.7, 1.0, 1.3, 1.7, 2.0])
HEAT = kernels.Heat(0.3)
REFUSED = "The call was refused."


class On(NamedTuple):
    """An object whose nodes are not `LABELS`. A filter has no public way to tell its nodes."""

    nodes: Any
    value: Any


def signal(*shape, seed=0):
    """Values in [-1, 1] from a formula, since NumPy may change its random streams."""
    steps = np.arange(math.prod(shape)) + 17 * seed + 3
    return (steps**2 * 37 % 101 / 50 - 1).reshape(shape)


# The objects


def graph():
    """It has weights, a self-loop, an isolated node, labels and coordinates."""
    return sg.Graph.from_edges(EDGES, WEIGHTS, nodes=LABELS, coords=COORDS)


def digraph(signs=1):
    edges, weights = [*EDGES, ("b", "a")], [*(WEIGHTS * signs), 0.25]
    return sg.DiGraph.from_edges(edges, weights, nodes=LABELS, coords=COORDS)


def relabelled():
    days = [datetime.date(2024, 1, day) for day in range(1, 8)]
    labels = {
        "no labels": None,
        "a range": range(10, 24, 2),
        "integers": [5, -3, 10**12, 0, 7, 2, 1],
        "tuples": [(i // 3, "xyz"[i % 3]) for i in range(7)],
        "mixed labels": ["São Paulo", 1, (2, 3), 2.5, "1", "a, b", ("x", (0,))],
        "dates": days,
    }
    found = {}
    for name, nodes in labels.items():
        found[f"Graph, {name}"] = sg.Graph(graph().adjacency, nodes=nodes)
        found[f"DiGraph, {name}"] = sg.DiGraph(digraph(SIGNS).adjacency, nodes=nodes)
    return found


def graphs():
    return relabelled() | {
        "Graph": graph(),
        "Graph, no edges": sg.Graph(np.zeros((3, 3))),
        "Graph, one node": sg.Graph([[2.0]]),
        "Graph, grid": sg.graphs.grid(2, 2, 2),
        "Graph, nearest neighbours": sg.graphs.knn(signal(9, 2), 2),
        "Graph, bipartite": sg.Graph.from_biadjacency(abs(signal(2, 3))),
        "Graph, subgraph": graph().subgraph(["e", "c", "b"]),
        "Graph, without self-loops": graph().without_self_loops(),
        "Graph, symmetrized": digraph().symmetrized("max"),
        "DiGraph": digraph(),
        "DiGraph, signed": digraph(SIGNS),
    }


def laplacians():
    signed = sg.DiGraph.from_edges(EDGES, WEIGHTS * SIGNS, nodes=LABELS, coords=COORDS)
    corners = np.array([[4, 0, 0], [0, 5, 0], [-4, 0, 1], [0, -3, 0], [0, 1, 4], [1, 0, -5]]) / 2
    faces = [[i, (i + 1) % 4, tip] for i in range(4) for tip in (4, 5)]
    sliver = [[0, 0, 0], [4, 0, 0], [2, 1, 0], [2, -1.5, 0], [9, 9, 9]], [[0, 1, 2], [1, 0, 3]]
    upper, mass = np.triu(signal(7, 7)), 1 + np.arange(7) / 4
    hermitian = upper + upper.T + 1j * (upper - upper.T)
    from_matrix = partial(sg.Laplacian.from_matrix, nodes=LABELS)
    found = {kind: sg.laplacian(graph(), kind) for kind in KINDS}
    for kind in KINDS:
        suffix = f" {kind}" * (kind != "combinatorial")
        found[f"magnetic{suffix}"] = sg.magnetic_laplacian(digraph(), 0.1, kind)
        found[f"signed{suffix}"] = sg.signed_laplacian(signed, kind, symmetrize="sum")
    return found | {
        "magnetic quarter turn": sg.magnetic_laplacian(digraph()),
        "magnetic without phase": sg.magnetic_laplacian(digraph(), 0),
        "signed and balanced": sg.signed_laplacian([[0, 1, 0], [1, 0, -2], [0, -2, 0]]),
        "mesh": sg.mesh_laplacian(corners, faces),
        "mesh with a negative weight": sg.mesh_laplacian(*sliver),
        "matrix": from_matrix(upper + upper.T),
        "matrix with mass": from_matrix(upper + upper.T, mass=mass),
        "complex matrix": from_matrix(hermitian),
        "complex matrix with mass": from_matrix(hermitian, mass=mass),
    }


def wave(lam, omega):
    return np.exp(-0.1 * lam - 1j * omega)


def on_laplacian(L, is_main):
    basis = sg.fourier_basis(L)
    found = {
        "Laplacian": L,
        "basis": basis,
        "exact": sg.exact_filter(L, HEAT),
        "Chebyshev": sg.chebyshev_filter(L, HEAT),
        "rational": sg.rational_filter(L, kernels.Tikhonov(0.1)),
    }
    if not is_main:
        return found
    bank = kernels.Bank([HEAT, kernels.Polynomial([0.5, 0.2])])
    low, high = sg.fourier_basis(L, 4), sg.fourier_basis(L, 2, which="largest")
    density = sg.spectral_density(L, degree=16)
    return found | {
        "low basis": low,
        "high basis": high,
        "exact on a low basis": sg.exact_filter(low, bank),
        "exact gains": sg.exact_filter(basis, np.exp(-basis.eigenvalues / 4)),
        "Chebyshev bank": sg.chebyshev_filter(L, bank, degree=6),
        "rational bank": sg.rational_filter(L, bank, tol=1e-4),
        "spectral": sg.spectral_filter(L, HEAT),
        "joint": sg.joint_filter(L, lambda lam, omega: np.exp(-0.1 * lam * omega), 3),
        "density": density,
        "warped bank": density.warp(banks.itersine(3, 2.0), lambda_max=2.0),
        "power spectrum": sg.power_spectrum(L, signal(L.shape[0], 5), degree=16),
    }


def designs():
    found = {}
    for design in [banks.abspline, banks.mexican_hat, banks.meyer, banks.simple_tight]:
        found[design.__name__] = design(4, 2.0)
        found[f"{design.__name__}, scales"] = design(3, 2.0, scales=[2.0, 1.0])
    for design in [banks.held, banks.papadakis, banks.simoncelli]:
        found[design.__name__] = design(2.0)
        found[f"{design.__name__}, edge"] = design(2.0, edge=0.2)
    return found | {
        "abspline, span": banks.abspline(3, 2.0, span=8.0),
        "mexican_hat, normalized": banks.mexican_hat(3, 2.0, span=8.0, normalize=True),
        "half_cosine": banks.half_cosine(4, 2.0),
        "itersine": banks.itersine(4, 2.0),
        "itersine, overlap": banks.itersine(6, 2.0, overlap=4),
        "regular": banks.regular(2.0),
        "regular, steepness": banks.regular(2.0, steepness=4),
        "gabor": banks.gabor(kernels.Gaussian(0.0, 0.4), [0.0, 0.8, 2.0]),
    }


def every_kernel():
    hats, L = banks.mexican_hat(3, 2.0), sg.laplacian(graph(), "symmetric")
    density = sg.spectral_density(L, degree=12, n_probes=3, seed=1)
    stiff = sg.Graph.from_edges([(i, i + 1) for i in range(11)], [1e7] + [1.0] * 10)
    fitted = density.warp(banks.meyer(3, 2.0))
    sg.chebyshev_filter(L, fitted)  # The fit leaves the bank's corners cached in it.
    return designs() | {
        "BandPass": kernels.BandPass(0.5, 1.0),
        "Expwin": kernels.Expwin(0.5, 1.0, 0.4, slope=2.0),
        "Gaussian": kernels.Gaussian(1.0, 0.3),
        "Heat": kernels.Heat(2.0),
        "HighPass": kernels.HighPass(1.0),
        "LowPass": kernels.LowPass(1.0),
        "PageRank": kernels.PageRank(0.1),
        "Polynomial": kernels.Polynomial([1, -0.5, 0.25]),
        "Tikhonov": kernels.Tikhonov(2.0),
        "Wave": kernels.Wave(3.0),
        "arithmetic": -((2 * HEAT + kernels.LowPass(1.0) - 0.5) ** 2) / (1 + HEAT),
        "arithmetic from the right": 1 - 2**HEAT + 3 / HEAT,
        "complex arithmetic": (1 + 2j) * HEAT,
        "NumPy function": HEAT * np.cos,
        "function of one number": HEAT + math.cos,
        "partial function": HEAT * partial(np.power, 0.5),
        "Bank": kernels.Bank([HEAT, kernels.HighPass(1.0)]),
        "Bank, nested": kernels.Bank([np.cos, hats, kernels.Bank([HEAT, hats[0]])]),
        "Bank, member": hats[1],
        "Bank, slice": hats[:0:-1],
        "Bank, arithmetic": 1 - 2j * hats**2 * banks.itersine(3, 2.0),
        "Bank, dual": hats / sum(member**2 for member in hats),
        "Bank, tight": kernels.Bank([hats, banks.complement(hats, 2.0)]),
        "complement, bound": banks.complement(HEAT, 2.0, bound=3.0),
        "gabor, function": banks.gabor(np.cos, [0.5, 1.0]),
        "gabor, member": banks.gabor(HEAT, [0.5, 1.0])[1],
        "density, few probes": density,
        "warped kernel": density.warp(HEAT),
        "warped jump": density.warp(kernels.LowPass(1.1)),
        "warped bank, after a fit": fitted,
        "warped member": density.warp(hats)[1],
        "power spectrum, stiff": sg.power_spectrum(sg.laplacian(stiff), signal(12, 4)),
    }


def filters():
    L, walk = sg.laplacian(graph(), "symmetric"), sg.laplacian(graph(), "random_walk")
    basis, hats = sg.fourier_basis(L), banks.mexican_hat(3, 2.0)
    turn, lam = 1j * HEAT + 0.5, basis.eigenvalues
    found = {
        "exact, design": sg.exact_filter(basis, hats),
        "exact, jump": sg.exact_filter(basis, kernels.LowPass(1.0)),
        "exact, complex": sg.exact_filter(walk, turn),
        "exact, function": sg.exact_filter(basis, lambda lam: 1 / (1 + lam)),
        "exact, bank of gains": sg.exact_filter(basis, np.c_[1 + lam, np.exp(1j * lam)]),
        "exact, high basis": sg.exact_filter(sg.fourier_basis(L, 2, which="largest"), HEAT),
        "Chebyshev, degree": sg.chebyshev_filter(L, HEAT, degree=3),
        "Chebyshev, degree 0": sg.chebyshev_filter(L, kernels.Polynomial([2.0]), degree=0),
        "Chebyshev, tol": sg.chebyshev_filter(L, HEAT, tol=1e-3),
        "Chebyshev, damping": sg.chebyshev_filter(
            L, kernels.LowPass(1.0), degree=12, damping="jackson"
        ),
        "Chebyshev, lambda_max": sg.chebyshev_filter(L, HEAT, lambda_max=3.0),
        "Chebyshev, complex": sg.chebyshev_filter(walk, turn),
        "Chebyshev, function": sg.chebyshev_filter(L, lambda lam: 1 / (1 + lam)),
        "Chebyshev, design": sg.chebyshev_filter(L, banks.itersine(3, 2.0)),
        "Chebyshev, bank of one": sg.chebyshev_filter(L, kernels.Bank([HEAT])),
        "rational, series": sg.rational_filter(walk, kernels.Heat(1.0)),
        "rational, complex": sg.rational_filter(L, turn, tol=1e-4),
        "spectral, bank": sg.spectral_filter(L, hats),
        "spectral, function": sg.spectral_filter(L, np.cos),
        "joint, periodic": sg.joint_filter(walk, wave, 4, boundary="periodic"),
        "joint, complex": sg.joint_filter(L, wave, 3, tol=1e-3),
        "first order": sg.first_order_filter(graph()),
        "first order, weights": sg.first_order_filter(graph(), 0.9, -0.4),
        "GCN": sg.gcn_filter(graph()),
        "GCN, no hops": sg.gcn_filter(graph(), hops=0),
        "GCN, no self-loops": sg.gcn_filter(graph(), self_loops=0),
        "directed GCN, no self-loops": sg.gcn_filter(digraph(), self_loops=0),
    }
    for normalization in ["symmetric", "row", "column", "none"]:
        options = {"hops": 2, "self_loops": 2.0, "normalization": normalization}
        found[f"GCN, {normalization}"] = sg.gcn_filter(graph(), **options)
        found[f"directed GCN, {normalization}"] = sg.gcn_filter(digraph(), **options)
    mixed = relabelled()["Graph, mixed labels"]
    found["GCN, mixed labels"] = On(mixed.nodes, sg.gcn_filter(mixed))

    # The plain solves would lose this filter's digits, so it holds a mark to take accurate ones.
    stiff = sg.Graph.from_edges(EDGES, [1e12, *WEIGHTS[1:]], nodes=LABELS)
    found["rational, stiff"] = sg.rational_filter(sg.laplacian(stiff), kernels.Tikhonov(1.0))
    return found


def chosen_methods():
    """Only larger graphs make `spectral_filter` choose these. Regular ones compress well."""
    offsets = [step for step in range(-50, 51) if step]
    band = sg.Graph(sparse.diags_array([1.0] * 100, offsets=offsets, shape=(700, 700)))
    found = {}
    for name, method, on, kernel in [
        ("Chebyshev", "chebyshev", sg.graphs.path(200), HEAT),
        ("Chebyshev bank", "chebyshev", sg.graphs.path(200), kernels.Bank([HEAT, 1 - HEAT])),
        ("rational", "rational", sg.graphs.path(500), kernels.Tikhonov(1e5)),
        ("partial", "partial", sg.graphs.path(1501), kernels.LowPass(1e-4)),
        ("two methods", "rational", band, kernels.Tikhonov(30.0)),
    ]:
        f = sg.spectral_filter(sg.laplacian(on), kernel)
        assert f.method == method, (name, f)
        found[f"spectral by {name}"] = On(on.nodes, f)
    return found


def raised(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except (ValueError, sg.ConvergenceError) as error:
        return error
    raise AssertionError(f"{call} raised nothing.")


def public_names(*suffixes):
    modules = [importlib.import_module(f"spectralgcn{suffix}") for suffix in suffixes]
    return [
        (f"{module.__name__}.{name}", getattr(module, name))
        for module in modules
        for name in module.__all__
        if callable(getattr(module, name))
    ]


def outcomes():
    """The results of tasks, the errors, and whatever is pickled by its name."""
    L, grid = sg.laplacian(graph(), "symmetric"), sg.graphs.grid(4, 3)
    on_grid, joined = sg.laplacian(grid), graph().subgraph(LABELS[:6])
    basis, f = sg.fourier_basis(L, 4), sg.chebyshev_filter(L, HEAT)
    x, gaps = signal(7), np.where(signal(12, 3) > 0.7, np.nan, signal(12, 3, seed=1))
    comparison = sg.compare(L, HEAT, x, degrees=[2], ks=[3], rational=True)
    with warnings.catch_warnings(action="ignore"):  # It warns that the noise level is a guess.
        guessed = sg.recover(on_grid, gaps, time=True)
    by_name = dict(zip("fedcba", [1.0, np.nan, 2.0, 0.0, np.nan, 0.5], strict=True))
    days = np.array(["2023-01-01", "2023-01-02"], "datetime64[D]")
    daily = np.where(signal(7, 2) > 0.5, np.nan, signal(7, 2))
    modules = ["", ".banks", ".datasets", ".graphs", ".kernels", ".reduction", ".spatial"]
    return {f"ComparisonRow, {row.method}": row for row in comparison.rows} | {
        "Comparison": comparison,
        "Comparison, bank": sg.compare(L, banks.itersine(3, 2.0), degrees=[4], ks=[]),
        "Comparison, given": sg.compare(L, HEAT, x, degrees=[2], exact=False, reference=f),
        "Recovery, gaps": sg.recover(on_grid, gaps, noise=0),
        "Recovery, noise": sg.recover(on_grid, gaps[:, 0].astype(np.float32), noise=0.1),
        "Recovery, guessed noise": guessed,
        "Recovery, dict": sg.recover(sg.laplacian(joined), by_name, noise=0),
        "propagated labels": sg.propagate_labels(sg.laplacian(joined), {"a": "x", "f": "y"}),
        "Coarsening": sg.reduction.coarsen(graph(), 4),
        "Coarsening, numbered": On(grid.nodes, sg.reduction.coarsen(grid, 5)),
        "Pyramid": sg.reduction.pyramid(graph(), 2),
        "Pyramid, numbered": On(grid.nodes, sg.reduction.pyramid(grid, 2, mean_degree=4)),
        "ReceptiveFields": sg.spatial.receptive_fields(graph(), 3),
        "ReceptiveFields, padded": sg.spatial.receptive_fields(graph(), 4, width=5, stride=2),
        "Temperatures": sg.datasets.Temperatures(
            graph(), daily, days, x, -x, tuple("ABCDEFG"), x**2
        ),
        "ConvergenceError": sg.ConvergenceError("It gave up.", basis),
        "ConvergenceError, raised": raised(sg.chebyshev_filter, L, kernels.LowPass(1.0)),
        "ValueError, options": raised(sg.chebyshev_filter, L, HEAT, tol=0.1, degree=2),
        "ValueError, advice": raised(sg.write_graph, "graph.unknown", graph()),
        # The real report describes the machine that it was made on.
        "report": type(sg.show_config())("spectralgcn 0.2.0"),
        "shared parts": {"graph": L.graph, "L": L, "basis": basis, "filter": f},
        "public names": public_names(*modules),
        "functools.partial": partial(sg.denoise, L, tau=0.5),
        "bound method of a basis": basis.transform,
        "bound method of a filter": f.adjoint,
        "class method": partial(sg.Graph.from_edges, EDGES[:7], nodes=LABELS),
    }


def core():
    found = graphs() | every_kernel() | filters() | chosen_methods() | outcomes()
    for kind, L in laplacians().items():
        made = on_laplacian(L, kind in MAIN_KINDS)
        found |= {f"{name} on {kind}": On(L.graph.nodes, value) for name, value in made.items()}
    for name in ["Graph, no edges", "Graph, tuples"]:
        found[f"Laplacian of {name}"] = sg.laplacian(found[name], backend="numpy")
    return found


def for_gpu():
    """These hold no device memory, so they open anywhere and run after ``to("numpy")``."""
    from tests import emulation

    made = on_laplacian(laplacians()["random_walk"], True) | {"GCN": sg.gcn_filter(graph())}
    made["magnetic"] = laplacians()["magnetic"]
    names = ["Laplacian", "magnetic", "basis", "exact", "Chebyshev", "rational", "spectral"]
    with tempfile.TemporaryDirectory() as folder, emulation.emulated_gpu(Path(folder)):
        return {name: made[name].to("cupy") for name in [*names, "joint", "GCN"]}


def with_pandas():
    import pandas as pd

    # With labels of pandas' own string type, these would open only where PyArrow is installed.
    with pd.option_context("future.infer_string", False):
        L = sg.laplacian(graph().subgraph(LABELS[:6]))
        table = pd.DataFrame(signal(6, 2), LABELS[:6], ["rain", "sun"])
        stamps = pd.date_range("2024-01-01", periods=7)
        return {
            "Graph, timestamps": sg.Graph(graph().adjacency, nodes=stamps),
            "Recovery, Series": sg.recover(L, table["rain"].mask(table.index == "b"), noise=0),
            "Recovery, DataFrame": sg.recover(L, table.mask(table > 0.7), noise=0),
            "propagated labels": sg.propagate_labels(L, pd.Series({"a": "x", "f": "y"})),
            "table that was read": table_as_found(),
        }


def table_as_found():
    """It remembers its file's layout, in which `write_signals` writes it again."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "found.csv")
        path.write_text("day;g;f;e;d;c;b;a\nmon;1,5;2;3;4;5;6;7,25\ntue;0,5;1;0;1;0;1;2\n")
        return sg.read_signals(path, graph())


def with_matplotlib():
    comparison = sg.compare(sg.laplacian(graph(), "symmetric"), HEAT, degrees=[2], ks=[3])
    return {"public names": public_names(".plotting"), "Comparison.plot": comparison.plot}


def samples():
    return signal(12, 2) / 2 + 1.5 * (np.arange(12) >= 6)[:, None]


def with_sklearn():
    from spectralgcn.sklearn import SpectralClustering, SpectralEmbedding

    near = {"affinity": "nearest_neighbors", "n_neighbors": 7, "random_state": 0}
    makers = {
        "clustering": partial(SpectralClustering, 2, gamma=0.5, random_state=0),
        "clustering, neighbours": partial(
            SpectralClustering, 2, assign_labels="cluster_qr", **near
        ),
        "embedding": partial(SpectralEmbedding, 2, affinity="rbf", random_state=0),
        "embedding, neighbours": partial(SpectralEmbedding, 1, **near),
    }
    found = {"public names": public_names(".sklearn")}
    for name, make in makers.items():
        found |= {name: make(), f"{name}, fitted": make().fit(samples())}
    return found


def with_dask():
    """Without a cluster the parts are in this process, so a pickle holds all of them."""
    import dask.dataframe as dd

    from spectralgcn.distributed import partition

    source, target = ([LABELS.index(end) for end in ends] for ends in zip(*EDGES, strict=True))
    edges = dd.from_dict({"source": source, "target": target, "weight": WEIGHTS}, npartitions=1)
    parts = partition(edges, n_nodes=7, n_parts=2)
    walk = sg.laplacian(parts, "random_walk")
    return {
        "public names": public_names(".distributed"),
        "graph": parts,
        **{f"Laplacian, {kind}": sg.laplacian(parts, kind) for kind in KINDS},
        "Chebyshev": sg.chebyshev_filter(sg.laplacian(parts), HEAT, degree=2),
        "Chebyshev bank": sg.chebyshev_filter(walk, kernels.Bank([HEAT, 1 - HEAT]), degree=2),
        "GCN": sg.gcn_filter(parts, hops=2, normalization="row"),
    }


@cache
def layer_makers():
    """For each name, a function that builds the layer anew. All of them take two channels."""
    import torch
    from torch import nn

    from spectralgcn import pyg
    from spectralgcn.torch import (
        ChebConv,
        ChebyshevResponse,
        GCNConv,
        PolynomialResponse,
        SpectralConv,
    )

    kinds = laplacians()
    L, basis, f = kinds["symmetric"], sg.fourier_basis, sg.gcn_filter(graph(), hops=2)
    response = partial(PolynomialResponse, L, degree=3)
    found = {
        "GCNConv": lambda: GCNConv(graph(), 2, 3),
        "GCNConv, directed": lambda: GCNConv(digraph(), 2, 1, bias=False),
        "GCNConv, double": lambda: GCNConv(f, 2, 3, dtype=torch.float64),
        "GCNConv, Chebyshev": lambda: GCNConv(sg.chebyshev_filter(L, HEAT), 2, 3),
        "GCNConv, exact": lambda: GCNConv(sg.exact_filter(L, HEAT), 2, 3),
        "GCNConv, rational": lambda: GCNConv(sg.rational_filter(L, kernels.Tikhonov(1.0)), 2, 3),
        "GCNConv, spectral": lambda: GCNConv(sg.spectral_filter(L, HEAT), 2, 3),
        "ChebConv, lambda_max": lambda: ChebConv(L, 2, 1, degree=2, lambda_max=3.0, bias=False),
        "ChebConv, double": lambda: ChebConv(L, 2, 3, degree=2, dtype=torch.float64),
        "SpectralConv, low basis": lambda: SpectralConv(basis(L, 4), 2, 3, bias=False),
        "SpectralConv, high basis": lambda: SpectralConv(basis(L, 2, which="largest"), 2, 3),
        "ChebyshevResponse, lambda_max": lambda: ChebyshevResponse(L, degree=2, lambda_max=3.0),
        "PolynomialResponse, channels": lambda: response(basis="bernstein", channels=2),
        "PolynomialResponse, on a matrix": lambda: PolynomialResponse(
            kinds["matrix"], degree=2, basis="monomial", dtype=torch.float64
        ),
        "Sequential": lambda: nn.Sequential(
            GCNConv(graph(), 2, 3),
            nn.Tanh(),
            ChebConv(L, 3, 2, degree=2),
            SpectralConv(basis(L), 2, 2),
            response(basis="jacobi"),
            nn.Linear(2, 1),
        ),
        "shared Laplacian": lambda: nn.Sequential(*(ChebConv(L, 2, 2, degree=k) for k in (1, 2))),
        "shared filter": lambda: nn.ModuleList([GCNConv(f, 2, 3), GCNConv(f, 3, 2)]),
        "pyg ModuleList": lambda: nn.ModuleList(
            [pyg.GCNConv(2, 4, cached=True), pyg.ChebConv(4, 2, 2), pyg.APPNP(2, 0.2)]
        ),
    }
    for name in ["chebyshev", "bernstein", "jacobi", "monomial"]:
        options = {"basis": name, "initial": HEAT, "jacobi": (0.5, 2.0)}
        found[f"PolynomialResponse, {name}"] = partial(response, **options)
    for kind in MAIN_KINDS:
        on = kinds[kind]
        found[f"ChebConv on {kind}"] = partial(ChebConv, on, 2, 3, degree=2)
        found[f"SpectralConv on {kind}"] = partial(SpectralConv, basis(on), 2, 3)
        found[f"ChebyshevResponse on {kind}"] = partial(
            ChebyshevResponse, on, degree=3, initial=HEAT
        )
    return found | {
        "pyg GCNConv": partial(pyg.GCNConv, 2, 3),
        "pyg GCNConv, cached": partial(pyg.GCNConv, 2, 3, improved=True, cached=True),
        "pyg GCNConv, plain": partial(
            pyg.GCNConv, 2, 1, normalize=False, bias=False, flow="target_to_source"
        ),
        "pyg GCNConv, lazy": partial(pyg.GCNConv, -1, 3, add_self_loops=False),
        "pyg SGConv": partial(pyg.SGConv, 2, 1, K=2, add_self_loops=False, bias=False),
        "pyg SGConv, cached": partial(pyg.SGConv, 2, 3, K=2, cached=True),
        "pyg SGConv, lazy": partial(pyg.SGConv, -1, 3),
        "pyg APPNP": partial(pyg.APPNP, 3, 0.2, dropout=0.5, normalize=False),
        "pyg APPNP, cached": partial(pyg.APPNP, 3, 0.2, cached=True),
        "pyg ChebConv": partial(pyg.ChebConv, 2, 3, 3),
        "pyg ChebConv, rw": partial(pyg.ChebConv, 2, 1, 3, "rw", bias=False),
        "pyg ChebConv, lazy": partial(pyg.ChebConv, -1, 3, 2, None),
    }


def nodes_of_layer(name):
    return list(range(6)) if name.endswith("mesh") else LABELS


@cache
def edge_tensors(reverse=False):
    import torch

    index, weights = map(torch.tensor, graph().to_edge_index())
    return index, (weights.flip(0) if reverse else weights).float()


def forward(layer, x, edges):
    from torch import nn

    from spectralgcn import pyg

    if isinstance(layer, nn.ModuleList):
        for each in layer:
            x = forward(each, x, edges)
        return x
    takes_edges = isinstance(layer, pyg.GCNConv | pyg.SGConv | pyg.APPNP | pyg.ChebConv)
    return layer(x, *edges) if takes_edges else layer(x)


def features(layer, n, seed=0):
    import torch

    dtype = next((parameter.dtype for parameter in layer.parameters()), torch.float32)
    return torch.tensor(signal(n, 2, seed=seed), dtype=dtype)


def as_if_trained(layer):
    """Give it parameters that no new layer has, so that losing one of them shows."""
    import torch

    with torch.no_grad():
        for seed, parameter in enumerate(layer.parameters()):
            if not torch.nn.parameter.is_lazy(parameter):
                parameter.copy_(torch.tensor(signal(*parameter.shape, seed=seed + 1)))
    return layer


def used_layer(name):
    layer = layer_makers()[name]()
    forward(layer, features(layer, len(nodes_of_layer(name))), edge_tensors())
    return as_if_trained(layer)


def with_torch():
    import torch

    from spectralgcn import pyg
    from spectralgcn.torch import apply_filter

    found = {}
    for name, make in layer_makers().items():
        found[name] = On(nodes_of_layer(name), as_if_trained(make()))
        found[f"{name}, after a forward pass"] = On(nodes_of_layer(name), used_layer(name))
    for name in ["ChebyshevResponse on matrix", "PolynomialResponse, channels"]:
        found[f"kernel of {name}"] = used_layer(name).to_kernel()
    on_sparse = as_if_trained(pyg.GCNConv(2, 3, cached=True))
    on_sparse(features(on_sparse, 7), torch.tensor(graph().adjacency.toarray()).float().to_sparse())
    return found | {
        "pyg GCNConv, cached from a sparse matrix": on_sparse,
        "pyg SIGN": pyg.SIGN(2),
        "pyg encoding": pyg.AddLaplacianEigenvectorPE(2, "pe", is_undirected=True, tol=1e-6),
        "pyg encoding, appended": pyg.AddLaplacianEigenvectorPE(3, None),
        "apply_filter": partial(apply_filter, sg.gcn_filter(digraph()), adjoint=True),
        "public names": public_names(".torch", ".pyg"),
    }


def with_torch_geometric():
    from torch_geometric.transforms import Compose

    from spectralgcn import pyg

    return {"Compose": Compose([pyg.SIGN(2), pyg.AddLaplacianEigenvectorPE(2, "pe")])}


GROUPS = {
    "core": core,
    "gpu": for_gpu,
    "pandas": with_pandas,
    "matplotlib": with_matplotlib,
    "sklearn": with_sklearn,
    "dask": with_dask,
    "torch": with_torch,
    "torch_geometric": with_torch_geometric,
}
"""All but the first two are named for the optional package that they need."""


# What they compute


def results(value, nodes=LABELS):
    """All that the public interface shows of an object, as plain data."""
    return plain(observe(value, list(nodes)))


def plain(value):
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return (tuple if isinstance(value, tuple) else list)(map(plain, value))
    if sparse.issparse(value):
        return plain(value.toarray())
    if hasattr(value, "detach"):
        return plain(value.detach().resolve_conj().numpy())
    if hasattr(value, "iloc"):
        return {"axes": [axis.tolist() for axis in value.axes], "values": plain(value.to_numpy())}
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fc":
            return plain(value.tolist())
        if value.size > 300:  # A sample keeps the results on the larger graphs small.
            return {"shape": value.shape, "sample": value.ravel()[:: value.size // 100].copy()}
        return np.array(value)
    if isinstance(value, datetime.date):
        return f"{type(value).__name__} {value.isoformat()}"
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, str) else value


def within(tol, value):
    """A result that a solver finds again, and so repeats only to its tolerance."""
    return {"within": tol, "value": value}


def unless_refused(call, *arguments):
    """A later release may accept what 0.2.0 refused, so a refusal is never compared."""
    try:
        return call(*arguments)
    except (ValueError, sg.ConvergenceError):
        return REFUSED


def attributes(value, names):
    found = {name: getattr(value, name, ...) for name in names.split()}
    return {name: each for name, each in found.items() if each is not ...}


def by_label(call, nodes, x):
    """The labels go in backwards, so the result is right only if the object knows them."""
    y = call(dict(zip(nodes[::-1], x[::-1], strict=True)))
    return np.array([y[node] for node in nodes])


def observe(value, nodes):
    if getattr(value, "backend", None) == "cupy":
        return {"backend": "cupy", "moved": observe(value.to("numpy"), nodes)}
    if "instants" in repr(value):  # A joint filter.
        return of_joint_filter(value, nodes)
    reduction, fields = sg.reduction, sg.spatial.ReceptiveFields
    for kind, look in [
        (sg.Graph | sg.DiGraph, of_graph),
        (sg.Laplacian, of_laplacian),
        (sg.FourierBasis, of_basis),
        (sg.Filter, of_filter),
        (kernels.Kernel, of_kernel),
        (sg.SpectralDensity, of_density),
        (reduction.Coarsening | reduction.Pyramid, of_reduction),
        (fields, of_fields),
        (sg.Comparison | sg.ComparisonRow | sg.Recovery | sg.datasets.Temperatures, of_record),
        (Exception, of_error),
    ]:
        if isinstance(value, kind):
            return {"types": public_types(value)} | look(value, nodes)
    for attribute, look in [
        ("probabilities", of_propagation),
        ("state_dict", of_layer),
        ("forward", of_transform),
        ("get_params", of_estimator),
        ("iloc", of_table),
        ("__call__", of_callable),
    ]:
        if hasattr(value, attribute):
            return look(value, nodes)
    if isinstance(value, dict):
        shared = [value["L"].graph is value["graph"], value["basis"].laplacian is value["L"]]
        return {"shared": shared} | {name: observe(each, nodes) for name, each in value.items()}
    if isinstance(value, list):
        return {name: each is pkgutil.resolve_name(name) for name, each in value}
    return {"text": str(value), "is shown bare": repr(value) == value}


def public_types(value):
    """The released classes that it is an instance of, as a dict to which others may be added."""
    return {name: True for name, kind in public_classes() if isinstance(value, kind)}


@cache
def public_classes():
    named = public_names("", ".kernels", ".reduction", ".spatial", ".datasets")
    return [(name, each) for name, each in named if isinstance(each, type)]


def structure(g):
    adjacency = g.adjacency.tocoo()
    return attributes(g, "n_nodes n_edges coords degrees") | {
        "nodes": list(g.nodes),
        "entries": within(0.0, [adjacency.row, adjacency.col, adjacency.data]),
    }


def of_graph(g, _):
    if isinstance(g, sg.DiGraph):
        magnetic = unless_refused(lambda: sg.magnetic_laplacian(g).matrix)
        signed = sg.signed_laplacian(g, symmetrize="mean").matrix
        return structure(g) | {"magnetic": magnetic, "signed": signed}
    return structure(g) | {
        "components": [list(part.nodes) for part in g.components()],
        "edge index": g.to_edge_index(),
        "subgraph": structure(g.subgraph(list(g.nodes)[::-2])),
        "without self-loops": g.without_self_loops().degrees,
        "Laplacian": sg.laplacian(g, "symmetric").matrix,
        "GCN": sg.gcn_filter(g)(signal(g.n_nodes)),
    }


def of_laplacian(L, _):
    nodes, x = list(L.graph.nodes), signal(L.shape[0], 2)
    basis, flow = sg.fourier_basis(L), unless_refused(sg.gradient, L, x)
    return attributes(L, "kind backend shape matrix mass interval spectral_bound") | {
        "graph": structure(L.graph),
        "product": L @ x,
        "single precision": L @ x.astype(np.float32),
        "by label": by_label(L.to("numpy").__matmul__, nodes, x[:, 0]),
        "adjoint": L.as_linear_operator().H @ x,
        "lambda_max": within(1e-3, L.estimate_lambda_max()),
        "eigenvalues": basis.eigenvalues,
        "exact": sg.exact_filter(basis, HEAT)(x),
        "Chebyshev": within(1e-7, sg.chebyshev_filter(L, HEAT)(x)),
        "rational": within(1e-7, sg.rational_filter(L, kernels.Tikhonov(0.1))(x)),
        "gradient": flow,
        "divergence": REFUSED if flow is REFUSED else sg.divergence(L, flow),
        "energy": sg.dirichlet_energy(L, x),
    }


def of_basis(basis, _):
    L, x = basis.laplacian, signal(basis.laplacian.shape[0], 2)
    x_hat = basis.transform(x)
    with warnings.catch_warnings(action="ignore"):  # The stored eigenvectors leave no choice.
        convolved = basis.convolve(x, signal(len(x), seed=1))
    return attributes(basis, "backend eigenvalues eigenvectors residuals") | {
        "Laplacian": attributes(L, "kind matrix mass") | {"nodes": list(L.graph.nodes)},
        "transform": x_hat,
        "inverse": basis.to("numpy").inverse(x_hat),
        "convolve": convolved,
        "filter": sg.exact_filter(basis, HEAT)(x),
        # This is 0 beyond the end of a partial basis, so it shows which end that is.
        "response": sg.exact_filter(basis, HEAT).response(np.linspace(*L.interval, 9)),
    }


def of_filter(f, nodes):
    x = signal(len(nodes), 2)
    y, operator = f(x), f.as_linear_operator()
    applied = {
        "call": y,
        "single precision": f @ x[:, 0].astype(np.float32),
        "by label": by_label(f.to("numpy"), nodes, x[:, 0]),
        "adjoint": f.adjoint(signal(*y.shape, seed=1)),
        "atoms": f.atoms(nodes[1:2]),
        "transposed": operator.T @ signal(operator.shape[0]),
    }
    if hasattr(f, "n_solves") or getattr(f, "method", None) == "rational":
        # Its tolerance refers to the signal's norm, which the result may be far below.
        applied = within(f.error_estimate * np.linalg.norm(x) / abs(y).max(), applied)
    found = attributes(f, "backend degree lambda_max error_estimate n_solves method") | {
        "applied": applied,
        "response": unless_refused(f.response, POINTS),
        "coefficients": unless_refused(getattr, f, "coefficients", None),
        "frame bounds": within(1e-6, unless_refused(frame_bounds_of, f)),
    }
    if len(nodes) < 100:  # Above that, the iteration would take most of the tests' time.
        found["inverse"] = within(1e-9, unless_refused(f.inverse, y))
    return found


def frame_bounds_of(f):
    return np.array(getattr(f, "frame_bounds", []), float)


def of_joint_filter(f, nodes):
    response = f.response(POINTS)
    x = signal(len(nodes), response.shape[-1])
    return attributes(f, "backend degree error_estimate") | {
        "response": response,
        "call": f(x),
        "by label": by_label(f.to("numpy").__matmul__, nodes, x),
        "adjoint": f.adjoint(x),
    }


@cache
def basis_with_a_jump():
    """Its middle eigenvalue is 1 only up to rounding, and the ideal kernels jump there."""
    return sg.fourier_basis(sg.laplacian(sg.graphs.path(3), "symmetric"))


def of_kernel(h, _):
    found = attributes(h, "lo hi width slope center t c alpha tau") | {
        "gains": h([*POINTS, 2.5, 4.0]),
        "arithmetic": (2 * h + HEAT)(POINTS),
    }
    if isinstance(h, kernels.Polynomial):
        found["coefficients"] = np.array(h.coefficients)
    if isinstance(h, kernels.Bank):
        found |= {"members": np.array([each(POINTS) for each in h]), "slice": h[::-1](POINTS)}
    if hasattr(h, "standard_error"):
        found["standard error"] = h.standard_error(POINTS)
    return found | {"exact": sg.exact_filter(basis_with_a_jump(), h)(signal(3))}


def of_density(density, _):
    lam = np.linspace(-1, 1, 12) * density.lambda_max
    return attributes(density, "degree lambda_max") | {
        "density": density(lam),
        "count": density.count(lam),
        "count error": density.count_error(lam),
        "eigenvalue": density.eigenvalue([0, 2, 4]),
        "warp": density.warp(HEAT)(lam),
    }


def of_reduction(value, nodes):
    x = dict(zip(nodes[::-1], signal(len(nodes)), strict=True))
    if isinstance(value, sg.reduction.Coarsening):
        coarse = value.restrict(x)
        found = {"graph": structure(value.graph), "assignment": value.assignment}
        return found | {"restrict": coarse, "lift": value.lift(coarse)}
    return {
        "graphs": [structure(each) for each in value.graphs],
        "analyze": value.analyze(signal(len(nodes), 2)),
        "synthesize": value.synthesize([signal(each.n_nodes) for each in value.graphs]),
    }


def of_fields(fields, nodes):
    x = dict(zip(nodes[::-1], signal(len(nodes)), strict=True))
    found = attributes(fields, "indices distances mask")
    return found | {"gather": fields.gather(x, fill=-2.0), "edges": fields.gather_edges()}


def of_record(value, nodes):
    if isinstance(value, sg.Comparison):
        rows = [of_record(row, nodes) for row in value.rows]
        return attributes(value, "title reference notes") | {"rows": rows}
    if isinstance(value, sg.ComparisonRow):
        names = "method degree k error estimate setup_seconds apply_seconds weights label"
        return attributes(value, names)
    if isinstance(value, sg.Recovery):
        found = attributes(value, "signal method error_estimate noise weights n_filled")
        # Only the printed summary tells whether the noise was given or estimated.
        return found | {"noise was given": "(given)" in str(value)}
    found = attributes(value, "daily dates january july names elevations")
    return found | {"graph": structure(value.graph)}


def of_propagation(value, _):
    return attributes(value, "labels probabilities classes") | {"unpacked": tuple(value)}


def of_error(error, nodes):
    found = getattr(error, "partial", None)
    return {
        "type": type(error).__name__,
        "message": str(error),
        "partial": None if found is None else observe(found, nodes),
    }


def of_table(table, _):
    with tempfile.TemporaryDirectory() as folder:
        sg.write_signals(Path(folder, "again.csv"), table, graph())
        return {"table": table, "written again": Path(folder, "again.csv").read_text()}


def of_callable(call, nodes):
    function = getattr(call, "func", call)
    name = getattr(function, "__name__", type(function).__name__)
    if name == "plot":
        from matplotlib.figure import Figure

        responses = call(ax=Figure().subplots(1, 3))[0]
        return {"curves": [line.get_xydata() for line in responses.lines]}
    if name == "Compose":
        return of_transform(call, nodes)
    if name == "from_edges":
        return structure(call())
    if name == "apply_filter":
        import torch

        return {"call": call(torch.tensor(signal(len(nodes), 2)))}
    y = call(signal(len(nodes), 2))
    return {"call": within(1e-7, y) if name == "denoise" else y}


def of_estimator(estimator, _):
    names = "labels_ embedding_ affinity_matrix_ n_features_in_ n_neighbors_ gamma_"
    found = attributes(estimator, names) | {"parameters": estimator.get_params()}
    estimator.fit(samples())
    if hasattr(estimator, "labels_"):  # The numbers of clusters and the signs are arbitrary.
        return found | {"fitted again": estimator.labels_ == estimator.labels_[0]}
    return found | {"fitted again": within(1e-6, abs(estimator.embedding_))}


def of_partitioned(value):
    import dask.array as da

    x = da.from_array(signal(7, 2), chunks=(4, 2))
    if isinstance(value, sg.Laplacian):
        found = attributes(value, "kind backend shape interval spectral_bound")
        lazy = {"product": value @ x}
    elif isinstance(value, sg.Filter):
        found = attributes(value, "backend degree coefficients lambda_max error_estimate")
        y = value(x)
        lazy = {"call": y, "adjoint": value.adjoint(y)}
    else:
        found = attributes(value, "n_nodes nodes n_edges n_parts part_rows part_entries")
        found |= attributes(value, "exchanged_rows")
        lazy = {"degrees": value.degrees, "GCN": sg.gcn_filter(value)(x)}
    return found | da.compute(lazy, scheduler="sync")[0]


def of_layer(layer, nodes):
    import torch

    names = "in_channels out_channels degree lambda_max eigenvalues K alpha dropout improved "
    names += "cached add_self_loops normalize normalization aggr flow node_dim training"
    found = attributes(layer, names)
    # These features and weights are new, so a cache that was kept gives another result.
    x, edges = features(layer, len(nodes), seed=1).requires_grad_(), edge_tensors(reverse=True)
    if any(map(torch.nn.parameter.is_lazy, layer.parameters())):
        forward(layer, x, edges)
        as_if_trained(layer)
    y = forward(layer.eval(), x, edges)
    wanted = {"x": x, **dict(layer.named_parameters())}
    gradients = torch.autograd.grad(y.abs().square().sum(), [*wanted.values()], allow_unused=True)
    found |= {
        "state": within(0.0, {key: each.clone() for key, each in layer.state_dict().items()}),
        "forward": y,
        "gradients": dict(zip(wanted, gradients, strict=True)),
        "second graph": forward(layer, x, edge_tensors()),
    }
    if hasattr(layer, "to_kernel"):
        found["kernel"] = layer.to_kernel()(POINTS)
        layer.reset_parameters()
        found["initial"] = layer.coefficients
    return found


def of_transform(transform, _):
    import torch

    index, weights = edge_tensors()
    given = {"edge_index": index, "edge_weight": weights, "x": torch.tensor(signal(7, 2)).float()}
    if hasattr(transform, "transforms"):
        from torch_geometric.data import Data

        data = transform(Data(**given))
    else:
        data = transform(SimpleNamespace(num_nodes=7, **given))
    # An encoding has random signs.
    unsigned = {name: abs(each) for name, each in attributes(data, "x pe").items()}
    options = attributes(transform, "K k attr_name is_undirected")
    return options | attributes(data, "x1 x2") | unsigned


def assert_same(now, then, where="results", tol=1e-12):
    """Numbers agree relative to the largest of their array, and all else agrees exactly."""
    if isinstance(then, str) and then == REFUSED:
        return
    # A filter that had no such attribute may gain it.
    if where.endswith(("['coefficients']", "['frame bounds']")) and not np.any(then):
        return
    assert type(now) is type(then), f"{where} is {now!r}, but was {then!r}."
    if isinstance(then, dict) and then.keys() == {"within", "value"}:
        assert_same(now["value"], then["value"], where, then["within"])
    elif isinstance(then, dict):
        for key in then:
            assert key in now, f"{where} has lost {key!r}."
            assert_same(now[key], then[key], f"{where}[{key!r}]", tol)
    elif isinstance(then, list | tuple):
        assert len(now) == len(then), f"{where} is {now!r}, but was {then!r}."
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_same(*pair, f"{where}[{index}]", tol)
    elif isinstance(then, np.ndarray | float | complex):
        now, then = np.asarray(now), np.asarray(then)
        assert (now.shape, now.dtype) == (then.shape, then.dtype), f"{where} changed its form."
        if tol and np.finfo(then.dtype).bits == 32:
            tol = max(tol, 1e-5)
        allowed = tol * abs(then[np.isfinite(then)]).max(initial=0)
        if not (abs(now - then) <= allowed).all():  # The full check is slow, but it knows NaN.
            np.testing.assert_allclose(now, then, rtol=0, atol=allowed, err_msg=where)
    else:
        assert now == then, f"{where} is {now!r}, but was {then!r}."


# The files


def write_graphs(folder):
    """Each file's name and the options that read it."""
    found = {}

    def write(name, g, format=None, allow_loss=False):
        sg.write_graph(folder / name, g, format=format, allow_loss=allow_loss)
        found[name] = {"directed": isinstance(g, sg.DiGraph), "format": format}
        if not allow_loss:
            assert_same(read_file(folder / name, found[name]), plain(structure(g)), name)

    for stem, whole in {"graph": graph(), "digraph": digraph(SIGNS)}.items():
        make = type(whole)
        numbered, named = make(whole.adjacency), make(whole.adjacency, nodes=LABELS)
        joined = make(whole.adjacency[:6, :6], nodes=LABELS[:6])
        for suffixes, g in {
            "npz mat graphml xml gml gexf npz.gz mat.gz graphml.gz gml.gz gexf.gz": whole,
            "net paj pajek net.gz": named,
            "mtx mm mtx.gz": numbered,
            "csv tsv txt edges edgelist csv.gz": joined,
        }.items():
            for suffix in suffixes.split():
                write(f"{stem}.{suffix}", g)
        for suffix in ["csv", "tsv", "txt"]:
            write(f"{stem}_adjacency.{suffix}", named, "adjacency")
        for format in ["edges", "mtx", "npz", "mat", "graphml", "gml", "gexf", "pajek"]:
            write(f"{stem}_as_{format}.dat", whole, format, allow_loss=True)
        for suffix in ["npz", "mat", "graphml", "gml", "gexf"]:
            write(f"{stem}_3d.{suffix}", make(whole.adjacency, coords=signal(7, 3)))
    others = relabelled()
    for labels in ["integers", "tuples", "mixed labels"]:
        write(f"graph_{labels.split()[0]}.npz", others[f"Graph, {labels}"])
    for suffix in ["mat", "graphml", "net"]:
        write(f"graph_integers.{suffix}", others["Graph, integers"])
    write("graph_unweighted.csv", sg.Graph.from_edges([("São Paulo", "a, b"), ("a, b", "c d")]))
    return found


def write_signals(folder):
    import pandas as pd

    table = pd.DataFrame(signal(7, 2) / 3, LABELS, ["rain", "sun"])
    found = {}

    def write(name, x, nodes_in=None, **options):
        sg.write_signals(folder / f"signals_{name}", x, graph(), nodes_in=nodes_in)
        found[f"signals_{name}"] = options | {"nodes_in": nodes_in}

    for suffix in ["csv", "tsv", "txt", "npy", "csv.gz", "npy.gz"]:
        for nodes_in in ["rows", "columns"]:
            write(f"{nodes_in}.{suffix}", table, nodes_in)
    write("vector.csv", signal(7))
    write("array.csv", signal(7, 3))
    write("series.csv", table["rain"])
    write("dict.csv", table["sun"].to_dict())
    write("integers.csv", np.arange(7))
    write("gaps.csv", table.mask(table > 0.2))
    write("as_found.csv", table_as_found())
    write("complex.npy", (signal(7, 2, 2) * (1 + 2j)).astype(np.complex64))
    return found


def write_bases(folder):
    found = {}
    for kind, L in laplacians().items():
        bases = {"full": sg.fourier_basis(L)}
        if kind in MAIN_KINDS:
            bases["low"] = sg.fourier_basis(L, 4)
            bases["high"] = sg.fourier_basis(L, 2, which="largest")
        for part, basis in bases.items():
            name = f"basis_{kind.replace(' ', '_')}_{part}.npz"
            sg.write_basis(folder / name, basis)
            found[name] = {"L": kind}
    return found


def read_file(path, options, laplacian_of=None):
    if path.name.startswith("basis"):
        return results(sg.read_basis(path, laplacian_of(options["L"])))
    if path.name.startswith("signals"):
        return plain(sg.read_signals(path, graph(), **options))
    return plain(structure(sg.read_graph(path, **options)))


# Storing and loading


def dumps(group, value):
    if not group.startswith("torch"):
        return pickle.dumps(value, 4)
    import torch

    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


def loads(group, data):
    if not group.startswith("torch"):
        return pickle.loads(data)
    import torch

    return torch.load(io.BytesIO(data), weights_only=group == "torch_checkpoints")


@cache
def stored(stem):
    """The dict in one file: a group's bytes by name, or the old "results" by group and name."""
    return pickle.loads(lzma.decompress((FOLDER / f"{stem}.pickle.xz").read_bytes()))


def load(group, name):
    return loads(group, stored(group)[name])


def results_in(group, value, nodes):
    if group == "dask" and not isinstance(value, list):
        return plain(of_partitioned(value))
    return results(value, nodes)


def record(group, objects):
    """The bytes and the results of each object, and again after use if that changed its bytes."""
    objects = {
        name: each if isinstance(each, On) else On(LABELS, each) for name, each in objects.items()
    }
    pickles = {name: dumps(group, value) for name, (_, value) in objects.items()}
    expected = {}
    for name, (nodes, value) in objects.items():
        found = results_in(group, loads(group, pickles[name]), nodes)
        expected[name] = {"nodes": list(nodes), "results": found}
        before = results_in(group, value, nodes)
        if name in ("exact, function", "spectral, function"):  # A pickle keeps only its gains.
            before["response"] = found["response"]
        assert_same(found, before, name)
        # Layers and estimators change when they are used, so their groups list both states.
        if group == "core" and (used := dumps(group, value)) != pickles[name]:
            pickles[f"{name}, after use"], expected[f"{name}, after use"] = used, expected[name]
    return pickles, expected


def record_checkpoints():
    group, pickles, expected = "torch_checkpoints", {}, {}
    for name, make in layer_makers().items():
        pickles[name], layer = dumps(group, used_layer(name).state_dict()), make()
        layer.load_state_dict(loads(group, pickles[name]))
        nodes = nodes_of_layer(name)
        expected[name] = {"nodes": nodes, "results": results(layer, nodes)}
    return pickles, expected


def write():
    if FOLDER.exists():
        raise SystemExit(f"{FOLDER.name}/ exists, and stored fixtures are never written again.")
    if sg.__version__ != "0.2.0":
        raise SystemExit(f"Only release 0.2.0 may write these files, but this is {sg.__version__}.")
    warnings.simplefilter("error", UserWarning)
    contents, expected = {}, {}
    for group, make in GROUPS.items():
        contents[group], expected[group] = record(group, make())
    contents["torch_checkpoints"], expected["torch_checkpoints"] = record_checkpoints()
    (files := FOLDER / "files").mkdir(parents=True)
    expected["files"], kinds = {}, laplacians()
    for name, options in (write_graphs(files) | write_signals(files) | write_bases(files)).items():
        found = read_file(files / name, options, kinds.get)
        expected["files"][name] = {"options": options, "results": found}
    for stem, content in (contents | {"results": expected}).items():
        (FOLDER / f"{stem}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(content, 4)))


if __name__ == "__main__":
    write()
