"""The command compare."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from spectralgcn._analysis.compare import compare as comparing
from spectralgcn.cli import _options as options
from spectralgcn.cli._figures import check_figure_path, saved_figure
from spectralgcn.cli._inputs import (
    GraphReader,
    SignalsReader,
    gaps_as_zeros,
    make_laplacian,
    read_inputs,
)
from spectralgcn.cli._kernels import parse_kernels
from spectralgcn.cli._messages import say, with_flags, working
from spectralgcn.cli._outputs import print_json
from spectralgcn.datasets import us_temperatures


def compare(
    graph: Annotated[Path | None, Argument(metavar="GRAPH", help=options.GRAPH_HELP)] = None,
    signals: options.OptionalSignalsFile = None,
    kernels: options.Kernels = None,
    kind: Annotated[
        options.Kind | None,
        Option(
            "--laplacian",
            metavar="KIND",
            help="combinatorial (the default for a file), symmetric or random-walk.",
        ),
    ] = None,
    degrees: Annotated[str | None, Option(metavar="N,N,…", help="The Chebyshev degrees.")] = None,
    ks: Annotated[str | None, Option(metavar="N,N,…", help="The partial bases' sizes.")] = None,
    damping: options.Damping = None,
    exact: Annotated[
        bool | None,
        Option(help="Whether to compute the exact filter. The default is up to 3,000 nodes."),
    ] = None,
    backend: options.BackendName = "numpy",
    plot: options.Plot = None,
    as_json: options.Json = False,
    *,
    graph_reader: GraphReader,
    signals_reader: SignalsReader,
) -> None:
    """Measure the error and the time of each way to apply a kernel.

    The default kernel is heat:5 and the default signal white noise. With no files at all, it runs
    on US temperatures that come with the package.
    """
    kernels = kernels or ["heat:5"]
    parse_kernels(kernels)  # A typing error should not wait for a large graph to be read.
    chosen: dict[str, Any] = {
        "degrees": _integers("--degrees", degrees),
        "ks": _integers("--ks", ks),
    }
    check_figure_path(plot)
    x: Any
    if graph is None:
        say("Sample data: the mean temperatures of January 2025 at 144 US stations (NOAA).")
        weather = us_temperatures()
        # Only the symmetric Laplacian has the GCN rule among its approximations.
        L, x = make_laplacian(weather.graph, kind or "symmetric", backend), weather.january
    else:
        network, given = read_inputs(graph, signals, graph_reader, signals_reader)
        L = make_laplacian(network, kind or "combinatorial", backend)
        x = signals and gaps_as_zeros(signals_reader.complete(given, L))
    with working("Comparing the filters"):
        kernel = parse_kernels(kernels, L.spectral_bound)
        result = comparing.compare(L, kernel, x, damping=damping, exact=exact, **chosen)
    result = replace(result, notes=tuple(map(with_flags, result.notes)))
    if plot is not None:
        with saved_figure(plot, (12.0, 3.9)) as figure:
            figure.suptitle(result.title.replace("\n", ": "), size="medium")
            result.plot(ax=figure.subplots(1, 3))
    if as_json:
        rows = [row._asdict() for row in result.rows]
        print_json(
            {
                "title": result.title,
                "reference": result.reference,
                "rows": rows,
                "notes": result.notes,
            }
        )
    else:
        typer.echo(result)


def _integers(flag: str, listed: str | None) -> list[int] | None:
    try:
        return None if listed is None else [int(word) for word in listed.split(",") if word.strip()]
    except ValueError:
        raise ValueError(f"{flag} must list integers, such as 4,16, got {listed!r}.") from None
