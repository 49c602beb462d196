"""The commands that describe a graph: info and spectrum."""

import warnings
from contextlib import nullcontext
from typing import Annotated, Any

import numpy as np
from typer import Option

from spectralgcn._core.fourier import FourierBasis, fourier_basis
from spectralgcn._core.fourier.solve import DENSE_SHARE
from spectralgcn._core.laplacian import Laplacian
from spectralgcn.cli import _options as options
from spectralgcn.cli._figures import check_figure_path, saved_figure
from spectralgcn.cli._inputs import (
    GraphReader,
    SignalsReader,
    as_columns,
    gaps_as_zeros,
    make_laplacian,
    read_inputs,
)
from spectralgcn.cli._messages import on_terminal, working
from spectralgcn.cli._outputs import print_json, print_table

_DEFAULT_K = 10
_BAR_FROM = 10_000


def info(
    graph: options.GraphFile,
    kind: options.LaplacianKind = "combinatorial",
    as_json: options.Json = False,
    *,
    graph_reader: GraphReader,
) -> None:
    """Show a graph's size, components, degrees and largest eigenvalue."""
    L = make_laplacian(graph_reader.read(graph), kind, "numpy")
    with working("Measuring the graph"):
        facts = _facts(L)
    if as_json:
        print_json(facts)
    else:
        rows = [(name.replace("_", " "), _in_words(fact)) for name, fact in facts.items()]
        print_table(rows, align="<")


def spectrum(
    graph: options.GraphFile,
    signals: options.OptionalSignalsFile = None,
    k: Annotated[
        int | None, Option("-k", metavar="N", help="How many eigenvalues, if not 10.")
    ] = None,
    largest: Annotated[bool, Option("--largest", help="The largest, not the smallest.")] = False,
    kind: options.LaplacianKind = "combinatorial",
    backend: options.BackendName = "numpy",
    plot: options.Plot = None,
    as_json: options.Json = False,
    *,
    graph_reader: GraphReader,
    signals_reader: SignalsReader,
) -> None:
    """List eigenvalues, and the share of the signals' energy at each.

    The figure covers the whole spectrum, whatever -k is.
    """
    check_figure_path(plot)
    network, given = read_inputs(graph, signals, graph_reader, signals_reader)
    L = make_laplacian(network, kind, backend)
    x = signals and gaps_as_zeros(signals_reader.complete(given, L))
    n = L.graph.n_nodes
    k = min(_DEFAULT_K, n) if k is None else k
    if x is None:  # Then no eigenvector is used.
        warnings.filterwarnings("ignore", ".* cuts through the eigenspace")
    has_bar = on_terminal() and n > _BAR_FROM and k <= DENSE_SHARE * n
    with nullcontext() if has_bar else working(f"Finding {k:,} eigenvalues"):
        basis = fourier_basis(L, k, which="largest" if largest else "smallest", progress=has_bar)
    columns = {
        "index": list(range(n - k, n) if largest else range(k)),
        "eigenvalue": basis.eigenvalues.tolist(),
        "residual": basis.residuals.tolist(),
    }
    if x is not None:
        columns["energy_share"] = _energy_shares(basis, as_columns(x))
    if plot is not None:
        from spectralgcn.plotting import plot_spectrum

        with saved_figure(plot, (7.0, 4.2)) as figure:
            title = (signals or graph).name
            plot_spectrum(basis if k == n else L, x, ax=figure.add_subplot(), title=title)
    if as_json:
        print_json({"laplacian": L.kind, **columns})
    else:
        formats = ["d", ".10g", ".1e", ".3g"]
        rows = [list(map(format, row, formats)) for row in zip(*columns.values(), strict=True)]
        print_table([list(columns), *rows])


def _facts(L: Laplacian) -> dict[str, Any]:
    from scipy.sparse.csgraph import connected_components

    graph = L.graph
    sizes = np.bincount(connected_components(graph.adjacency, directed=False)[1])
    return {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "self_loops": int(np.count_nonzero(graph.adjacency.diagonal())),
        "components": len(sizes),
        "largest_component": int(sizes.max()),
        "isolated_nodes": int((sizes == 1).sum()),
        "weights": _summary(graph.adjacency.data),
        "degrees": _summary(graph.degrees),
        "first_labels": [str(node) for node in graph.nodes[:5]],
        "laplacian": L.kind,
        "lambda_max_estimate": L.estimate_lambda_max(),
        "spectral_bound": L.spectral_bound,
    }


def _summary(values: Any) -> dict[str, float] | None:
    if not values.size:
        return None
    least, median, most = np.quantile(values, [0, 0.5, 1]).tolist()
    return {"min": least, "median": median, "max": most}


def _in_words(fact: Any) -> str:
    match fact:
        case int():
            return f"{fact:,}"
        case float():
            return f"{fact:,.6g}"
        case dict():
            return ", ".join(f"{name} {_in_words(value)}" for name, value in fact.items())
        case list():
            return ", ".join(label if label.isalnum() else repr(label) for label in fact)
    return fact or "none"


def _energy_shares(basis: FourierBasis, x: Any) -> list[float]:
    """The random-walk basis is orthonormal once the nodes are weighted by their degrees."""
    x = x / (abs(x).max() or 1.0)
    weighted = x * np.sqrt(basis.laplacian.mass)[:, None]
    total = (abs(weighted) ** 2).sum() or 1.0
    return ((abs(basis.transform(x)) ** 2).sum(axis=1) / total).tolist()
