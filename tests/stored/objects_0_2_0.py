"""What a user of release 0.2.0 may have stored. They are built from public names alone."""

import datetime
import importlib
import math
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import spectralgcn as sg
from spectralgcn import banks, kernels

KINDS = ["combinatorial", "symmetric", "random_walk"]
MAIN_KINDS = [*KINDS, "magnetic", "signed", "mesh", "matrix", "matrix with mass"]
LABELS = list("abcdefg")
EDGES = [(*pair,) for pair in ["ab", "bc", "cd", "de", "ea", "be", "ef", "cc"]]
WEIGHTS = np.array([1.0, 0.2, 0.3, 1.4, 0.5, 0.6, 0.7, 0.8])
SIGNS = np.array([1, -1, 1, 1, -1, 1, -1, -1])
COORDS = np.arange(14.0).reshape(7, 2) ** 2 / 7
HEAT = kernels.Heat(0.3)


class On(NamedTuple):
    """An object whose nodes are not `LABELS`. A filter has no public way to tell its nodes."""

    nodes: Any
    value: Any


def signal(*shape, seed=0):
    """Values in [-1, 1] from a formula, since NumPy may change its random streams."""
    steps = np.arange(math.prod(shape)) + 17 * seed + 3
    return (steps**2 * 37 % 101 / 50 - 1).reshape(shape)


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
