"""The commands that turn signals into signals: filter and denoise."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

from spectralgcn._base.checks import check_integer
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.chebyshev import chebyshev_filter, fit_chebyshev
from spectralgcn._core.filters.exact import exact_filter
from spectralgcn._core.filters.gcn import MAX_HOPS, gcn_filter
from spectralgcn._core.filters.spectral import spectral_filter
from spectralgcn._core.laplacian import Laplacian
from spectralgcn._recovery import denoise as denoising
from spectralgcn.cli import _options as options
from spectralgcn.cli._figures import SignalFigure
from spectralgcn.cli._inputs import (
    GraphReader,
    SignalsReader,
    gaps_as_zeros,
    make_laplacian,
    read_inputs,
    with_gaps_of,
)
from spectralgcn.cli._kernels import parse_kernels
from spectralgcn.cli._messages import say, working
from spectralgcn.cli._outputs import deliver_signals
from spectralgcn.io._signals import check_signals_path
from spectralgcn.kernels import Kernel

_SHORT_DEGREE = 500
"""A command filters only once, so up to this degree no other method repays its set-up by much."""


def filter_signals(
    graph: options.GraphFile,
    signals: options.SignalsFile,
    kernels: options.Kernels = None,
    kind: options.LaplacianKind = "combinatorial",
    tol: Annotated[
        float | None, Option(metavar="ERROR", help="The error allowed, if not 1e-8.")
    ] = None,
    degree: Annotated[
        int | None, Option(metavar="N", help="Use a polynomial of this degree.")
    ] = None,
    damping: options.Damping = None,
    exact: Annotated[
        bool, Option("--exact", help="Use the full Fourier basis, not a polynomial.")
    ] = False,
    gcn: Annotated[
        int | None,
        Option(metavar="HOPS", help="The GCN rule, instead of a kernel and a Laplacian."),
    ] = None,
    backend: options.BackendName = "numpy",
    output: options.Output = None,
    *,
    figure: SignalFigure,
    graph_reader: GraphReader,
    signals_reader: SignalsReader,
) -> None:
    """Apply a kernel to signals: as a Chebyshev polynomial, or a sharp one by a cheaper method."""
    polynomial = {"--tol": tol, "--degree": degree, "--damping": damping}
    if gcn is not None:
        check_integer("--gcn", gcn, at_most=MAX_HOPS)
        _refuse_beside("--gcn", polynomial | {"--kernel": kernels, "--exact": exact or None})
    elif not kernels:
        raise ValueError("Say what to apply: --kernel heat:5, for example, or --gcn 2.")
    else:
        parse_kernels(kernels)  # A typing error should not wait for a large graph to be read.
    if exact:
        _refuse_beside("--exact", polynomial)

    def apply(L: Laplacian, x: Any) -> Any:
        if gcn is not None:
            return gcn_filter(L.graph, hops=gcn, backend=L.backend)(x)
        kernel = parse_kernels(kernels or [], L.spectral_bound)
        if exact:
            return exact_filter(L, kernel)(x)
        if degree is None and damping is None:
            return _within_tolerance(L, kernel, tol)(x)
        return _announced(chebyshev_filter(L, kernel, tol=tol, degree=degree, damping=damping))(x)

    _check_outputs(output, figure)
    network, given = read_inputs(graph, signals, graph_reader, signals_reader)
    L = make_laplacian(network, kind, backend)
    _process(apply, "filtered", L, given, signals_reader, output, figure)


def _within_tolerance(L: Laplacian, kernel: Kernel, tol: float | None) -> Filter:
    tol = kernel._checked_tol(tol)
    with suppress(ConvergenceError):
        return _announced(fit_chebyshev(L, kernel, tol, _SHORT_DEGREE))
    try:
        f: Any = spectral_filter(L, kernel, tol=tol)
    except ConvergenceError as error:  # Its advice is for Python.
        raise ValueError(
            "No method is within the tolerance of the kernel on so large a graph: it jumps or is "
            "too sharp, or --tol is below rounding. Pass a larger --tol, or choose --degree "
            "(with --damping jackson for a jump)."
        ) from error
    accuracy = f"within {f.error_estimate:.1e} of the kernel" if f.error_estimate else "exact"
    say(f"No short polynomial fits, so the cheapest method is used. It is {accuracy}.")
    return f


def _announced(f: Any) -> Filter:
    say(f"Chebyshev filter of degree {f.degree:,}, within {f.error_estimate:.1e} of the kernel.")
    return f


def denoise(
    graph: options.GraphFile,
    signals: options.SignalsFile,
    tau: Annotated[
        float | None,
        Option(metavar="NUMBER", help="How much to smooth. The default is chosen for each signal."),
    ] = None,
    method: Annotated[
        Literal["tikhonov", "wavelet", "wiener", "tv"],
        Option(metavar="NAME", help="tikhonov, wiener, or wavelet or tv to keep jumps sharper."),
    ] = "tikhonov",
    kind: options.LaplacianKind = "combinatorial",
    backend: options.BackendName = "numpy",
    output: options.Output = None,
    *,
    figure: SignalFigure,
    graph_reader: GraphReader,
    signals_reader: SignalsReader,
) -> None:
    """Remove noise from signals, as strongly as the data asks for."""
    if method in ("wavelet", "wiener"):
        _refuse_beside(f"--method {method}", {"--tau": tau})

    def apply(L: Laplacian, y: Any) -> Any:
        if method != "tikhonov" or tau is not None:
            return denoising.denoise(L, y, tau, method=method)
        taus = np.asarray(denoising.choose_tau(L, y))
        least, most = (f"{value:.3g}" for value in (taus.min(), taus.max()))
        say(f"Cross-validation chose --tau {least}{f' to {most}' * (most != least)}.")
        return denoising.denoise(L, y, taus)

    _check_outputs(output, figure)
    network, given = read_inputs(graph, signals, graph_reader, signals_reader)
    L = make_laplacian(network, kind, backend)
    _process(apply, "denoised", L, given, signals_reader, output, figure)


def _check_outputs(output: Path | None, figure: SignalFigure) -> None:
    """Fail before the work is done, and not after."""
    if output is not None:
        check_signals_path(output)
    figure.check()


def _process(
    apply: Callable[[Laplacian, Any], Any],
    verb: str,
    L: Laplacian,
    given: Any,
    reader: SignalsReader,
    output: Path | None,
    figure: SignalFigure,
) -> None:
    points = figure.read_coords(L.graph, reader.match)
    complete = reader.complete(given, L)
    with working("Filtering"):
        result = with_gaps_of(complete, apply(L, gaps_as_zeros(complete)))
    figure.save(L.graph, points, given, result, verb)
    deliver_signals(result, L.graph, output)


def _refuse_beside(flag: str, others: dict[str, Any]) -> None:
    for other, value in others.items():
        if value is not None:
            raise ValueError(f"{flag} and {other} exclude each other; pass only one.")
