"""One object of every public class, on every kind of Laplacian, and what each of them computes.

Release 0.1.0 wrote `0.1.0/every_class.pickle` and `0.1.0/every_layer.pt` with `write`. Each holds
the objects beside their results at that time. Never write them again: add new files beside them.
"""

import importlib
import pickle

import numpy as np

import spectralgcn as sg
from spectralgcn import banks, kernels

KINDS = ["combinatorial", "symmetric", "random_walk"]
EDGES = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "a"), ("b", "e"), ("e", "f")]
SIGNAL = np.array([0.3, 1.0, 0.0, 1.7, 0.6, 2.0, -1.0])
POINTS = np.linspace(0, 2, 9)


def awkward_graph():
    """It has a self-loop, an isolated node, labels and coordinates."""
    coords = np.arange(14.0).reshape(7, 2) ** 0.5
    weights = np.arange(1.0, 9.0)
    return sg.Graph.from_edges([*EDGES, ("c", "c")], weights, nodes=list("abcdefg"), coords=coords)


def weakly_tied_basis():
    """Release 0.1.0 took its two lowest eigenvalues for one."""
    return sg.fourier_basis(
        sg.laplacian(sg.Graph.from_edges([*EDGES, ("f", "g")], [1] * 7 + [1e-20]))
    )


def on_laplacian(L):
    heat, bank = kernels.Heat(0.2), banks.mexican_hat(3, L.spectral_bound)
    basis, density = sg.fourier_basis(L), sg.spectral_density(L, degree=16)
    comparison = sg.compare(L, heat, SIGNAL, degrees=[2], ks=[3])
    return {
        "Laplacian": L,
        "basis": basis,
        "smallest": sg.fourier_basis(L, 4),
        "largest": sg.fourier_basis(L, 2, which="largest"),
        "exact": sg.exact_filter(L, heat),
        "exact bank": sg.exact_filter(basis, bank),
        "exact gains": sg.exact_filter(basis, 1 / (1 + basis.eigenvalues)),
        "exact function": sg.exact_filter(basis, lambda lam: np.exp(-1j * lam)),
        "Chebyshev": sg.chebyshev_filter(L, heat),
        "Chebyshev bank": sg.chebyshev_filter(L, bank, degree=12),
        "Chebyshev complex": sg.chebyshev_filter(L, lambda lam: np.exp(-0.1j * lam)),
        "density": density,
        "warped": density.warp(banks.itersine(3, L.spectral_bound)),
        "comparison": comparison,
        "row": comparison.rows[1],
        "error": sg.ConvergenceError("It gave up.", basis),
    }


def every_kernel():
    hats = banks.mexican_hat(3, 2.0, normalize=True)
    sized = [banks.abspline, banks.half_cosine, banks.itersine, banks.meyer, banks.simple_tight]
    pairs = [banks.held, banks.papadakis, banks.regular, banks.simoncelli]
    listed = [
        *(kernels.BandPass(0.5, 1.0), kernels.HighPass(1.0), kernels.LowPass(1.0)),
        *(kernels.Gaussian(1.0, 0.3), kernels.Heat(2.0), kernels.PageRank(0.1), kernels.Wave(3.0)),
        *(kernels.Polynomial([1, -0.5]), kernels.Tikhonov(2.0), kernels.Bank([np.cos, hats])),
        *(hats, hats[1], 1 - 2j * hats**2, banks.complement(hats, 2.0)),
        *(design(4, 2.0) for design in sized),
        *(design(2.0) for design in pairs),
    ]
    return {repr(kernel): kernel for kernel in listed}


def objects():
    graph = awkward_graph()
    days = np.array(["2023-01-01"], "datetime64[D]")
    found = every_kernel() | {
        "graph": graph,
        "first order": sg.first_order_filter(graph, 0.3, -0.7),
        "fields": sg.spatial.receptive_fields(graph, 3),
        "temperatures": sg.datasets.Temperatures(
            graph, SIGNAL[:, None], days, SIGNAL, -SIGNAL, tuple("ABCDEFG"), SIGNAL**2
        ),
    }
    for normalization in ["symmetric", "row", "column", "none"]:
        found[f"GCN, {normalization}"] = sg.gcn_filter(graph, hops=3, normalization=normalization)
    for kind in KINDS:
        made = on_laplacian(sg.laplacian(graph, kind))
        found |= {f"{name}, {kind}": value for name, value in made.items()}
    return found


def results(value):
    """Arrays that between them depend on all of an object's state."""
    if isinstance(value, sg.Graph):
        return [value.adjacency.toarray(), value.degrees, value.coords, list(map(ord, value.nodes))]
    if isinstance(value, sg.Laplacian):
        filtered = sg.chebyshev_filter(value, kernels.Heat(0.1), degree=20)(SIGNAL)
        spectrum = sg.fourier_basis(value).eigenvalues
        return [
            value @ SIGNAL,
            value.spectral_bound,
            filtered,
            spectrum,
            sg.gradient(value, SIGNAL),
        ]
    if isinstance(value, sg.FourierBasis):
        x_hat, heat = value.transform(SIGNAL), sg.exact_filter(value, kernels.Heat(0.1))
        return [value.eigenvalues, value.eigenvectors, x_hat, value.inverse(x_hat), heat(SIGNAL)]
    if isinstance(value, sg.Filter):
        y = value(SIGNAL)
        gains = [] if "'none'" in repr(value) else [value.response(POINTS)]
        return [y, value.adjoint(y), value.to("numpy")(SIGNAL), *gains]
    if isinstance(value, kernels.Kernel):
        return [value(POINTS), banks.frame_bounds(value, 2.0)]
    if isinstance(value, sg.SpectralDensity):
        return [value(POINTS), value.count(POINTS), value.count_error(POINTS), value.eigenvalue(3)]
    if isinstance(value, sg.Comparison):
        return [list(map(ord, repr(value)))]
    if isinstance(value, sg.ComparisonRow):
        return [value.error, value.k, list(map(ord, value.label))]
    if isinstance(value, sg.ConvergenceError):
        return results(value.partial)
    if isinstance(value, sg.spatial.ReceptiveFields):
        return [value.gather(SIGNAL), value.gather_edges(), value.distances]
    return [*results(value.graph), value.daily, value.july, value.elevations]


def functions_and_classes():
    """These are pickled by name, as when a scikit-learn pipeline holds one."""
    modules = ["", ".banks", ".datasets", ".graphs", ".kernels", ".plotting", ".spatial"]
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (importlib.import_module(f"spectralgcn{suffix}") for suffix in modules)
        for name in module.__all__
        if callable(getattr(module, name))
    }


def layers():
    from spectralgcn.torch import ChebConv, ChebyshevResponse, GCNConv, SpectralConv

    graph = awkward_graph()
    found = {"GCN": GCNConv(graph, 1, 2), "weakly tied": SpectralConv(weakly_tied_basis(), 1, 2)}
    for kind in KINDS:
        L = sg.laplacian(graph, kind)
        found |= {
            f"filter, {kind}": GCNConv(sg.chebyshev_filter(L, kernels.Heat(0.1)), 1, 2),
            f"Chebyshev, {kind}": ChebConv(L, 1, 2, degree=3),
            f"spectral, {kind}": SpectralConv(sg.fourier_basis(L), 1, 2),
            f"response, {kind}": ChebyshevResponse(L, degree=3, initial=kernels.Heat(0.1)),
        }
    return found


def layer_result(layer):
    import torch

    return layer(torch.tensor(SIGNAL, dtype=torch.float32)[:, None]).detach()


def write(folder):
    import torch

    reloaded = pickle.loads(pickle.dumps(objects()))  # An exact filter drops a plain function.
    stored = {name: (value, results(value)) for name, value in reloaded.items()}
    report = type(sg.show_config())("spectralgcn 0.1.0")
    content = {"objects": stored, "names": functions_and_classes(), "report": report}
    (folder / "every_class.pickle").write_bytes(pickle.dumps(content, 4))
    torch.manual_seed(0)
    made = layers()
    saved = {name: (layer, layer.state_dict(), layer_result(layer)) for name, layer in made.items()}
    kernel = made["response, symmetric"].to_kernel()
    torch.save({"layers": saved, "kernel": (kernel, kernel(POINTS))}, folder / "every_layer.pt")
