"""From the files and the options for reading them to a Laplacian and signals."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

from spectralgcn._core.graph import Graph
from spectralgcn._core.laplacian import Laplacian, laplacian
from spectralgcn._recovery.interpolate import interpolate
from spectralgcn._signals.door import working_dtype
from spectralgcn.cli._messages import FLAGS, TABLE_KEYWORDS, reporting, say, working
from spectralgcn.io import read_graph, read_signals
from spectralgcn.io._files import naming, read_bytes
from spectralgcn.io._formats import FORMATS
from spectralgcn.io._text import TextOptions, named_axes, read_points

_MOST_BYTES_OF_PLACES = 10**7  # A larger file is not read again for the sake of a hint.
_SIGNALS_FLAGS = {keyword: "--signals-" + FLAGS[keyword][2:] for keyword in TABLE_KEYWORDS}


def _graph(metavar: str | None, help: str, *flags: str) -> Any:
    panel = "Reading the graph"
    return Option(*flags, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def _signals(metavar: str | None, help: str, *flags: str) -> Any:
    panel = "Reading the signals"
    return Option(*flags, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


@dataclass(frozen=True)
class GraphReader:
    symmetrize: Annotated[
        Literal["mean", "max", "sum"] | None,
        _graph("HOW", "Make a directed graph undirected: mean, max or sum."),
    ] = None
    duplicates: Annotated[
        Literal["sum", "mean", "max", "min"] | None,
        _graph("HOW", "Merge the repeats of an edge: sum, mean, max or min."),
    ] = None
    source: Annotated[str | None, _graph("COLUMN", "One end, by name or position from 0.")] = None
    target: Annotated[str | None, _graph("COLUMN", "The other end.")] = None
    weight: Annotated[str | None, _graph("COLUMN", "The weights.")] = None
    unweighted: Annotated[bool, _graph(None, "Ignore the weights.", "--unweighted")] = False
    format: Annotated[str | None, _graph("NAME", f"One of {', '.join(FORMATS)}.")] = None
    variable: Annotated[str | None, _graph("NAME", "The matrix in a .mat or .npz file.")] = None
    sheet: Annotated[str | None, _graph("NAME", "The sheet of an .xlsx file.")] = None
    header: Annotated[bool | None, _graph(None, "Whether the first row holds names.")] = None
    separator: Annotated[str | None, _graph("MARK", "The character between cells.")] = None
    decimal: Annotated[str | None, _graph("MARK", "The decimal mark.")] = None
    skip_rows: Annotated[int | None, _graph("N", "The number of lines above the table.")] = None
    encoding: Annotated[str, _graph("NAME", "The text's encoding, if not UTF-8.")] = "utf-8"

    def read(self, path: Path) -> Graph:
        if self.unweighted and self.weight is not None:
            raise ValueError("--weight and --unweighted exclude each other; pass only one.")
        with working(f"Reading {path.name}"):
            return read_graph(
                path,
                symmetrize=self.symmetrize,
                duplicates=self.duplicates,
                source=column_of(self.source),
                target=column_of(self.target),
                weight=False if self.unweighted else column_of(self.weight),
                format=self.format,
                variable=self.variable,
                sheet=self.sheet,
                header=self.header,
                separator=separator_of(self.separator),
                decimal=self.decimal,
                skip_rows=self.skip_rows,
                encoding=self.encoding,
            )


@dataclass(frozen=True)
class SignalsReader:
    columns: Annotated[
        list[str] | None, _signals("NAME", "A signal to read, not all. Repeat it for more.")
    ] = None
    fill: Annotated[
        bool, _signals(None, "Interpolate the empty cells from their neighbours.", "--fill")
    ] = False
    match: Annotated[
        Literal["label", "partial", "position"],
        _signals("HOW", "Match nodes by label (the default), partial, or position."),
    ] = "label"
    node_column: Annotated[str | None, _signals("COLUMN", "The nodes' labels.")] = None
    nodes_in: Annotated[
        Literal["rows", "columns"] | None, _signals("WHERE", "rows or columns.")
    ] = None
    gaps: Annotated[
        list[str] | None, _signals("MARK", "A further mark for a missing value, such as -9999.")
    ] = None
    signals_variable: Annotated[str | None, _signals("NAME", "As --variable.")] = None
    signals_sheet: Annotated[str | None, _signals("NAME", "As --sheet.")] = None
    signals_header: Annotated[bool | None, _signals(None, "As --header.")] = None
    signals_separator: Annotated[str | None, _signals("MARK", "As --separator.")] = None
    signals_decimal: Annotated[str | None, _signals("MARK", "As --decimal.")] = None
    signals_skip_rows: Annotated[int | None, _signals("N", "As --skip-rows.")] = None
    signals_encoding: Annotated[str, _signals("NAME", "As --encoding.")] = "utf-8"

    def read(self, path: Path, graph: Graph) -> Any:
        """The signals as they are in the file: a DataFrame, or an array from a binary file."""
        with working(f"Reading {path.name}"):
            signals = read_signals(
                path,
                graph,
                columns=self.columns,
                match=self.match,
                node_column=column_of(self.node_column),
                nodes_in=self.nodes_in,
                gaps=self.gaps or None,
                variable=self.signals_variable,
                sheet=self.signals_sheet,
                header=self.signals_header,
                separator=separator_of(self.signals_separator),
                decimal=self.signals_decimal,
                skip_rows=self.signals_skip_rows,
                encoding=self.signals_encoding,
            )
        if not signals.size:
            raise ValueError(f"{path} has the shape {signals.shape}, and so holds no signal.")
        return signals

    def complete(self, signals: Any, L: Laplacian) -> Any:
        """The signals with their gaps filled, but for those that no known value is joined to."""
        n_gaps = _count_gaps(signals)
        if not n_gaps:
            return signals
        if not self.fill:
            raise ValueError(
                f"The signals have no value {_first_gap(signals, L.graph)} (gaps in all: "
                f"{n_gaps:,}). Pass --fill to interpolate them from their neighbours."
            )
        with working("Filling the gaps"), warnings.catch_warnings():
            # That is said below, in the words of a table.
            warnings.filterwarnings("ignore", ".* has no known value in the component")
            # The symmetric Laplacian would pull towards √degree, not the neighbours' mean.
            filled = interpolate(laplacian(L.graph, backend=L.backend), signals)
        n_left = _count_gaps(filled)
        say(f"Gaps filled: {n_gaps - n_left:,}.")
        if n_left:
            say(
                f"Warning: The gap {_first_gap(filled, L.graph)} stays empty, since no path leads "
                f"from there to a known value (such gaps in all: {n_left:,})."
            )
        return filled


def read_inputs(
    graph: Path, signals: Path | None, graph_reader: GraphReader, signals_reader: SignalsReader
) -> tuple[Graph, Any]:
    """The graph, and the signals on it or None."""
    if signals is None:
        return graph_reader.read(graph), None
    with _suspecting_the_files(graph, signals):
        network = graph_reader.read(graph)
    with reporting(**_SIGNALS_FLAGS), _suspecting_the_files(graph, signals):
        return network, signals_reader.read(signals, network)


@contextmanager
def _suspecting_the_files(graph: Path, signals: Path) -> Iterator[None]:
    """If reading fails, try the files in other roles, whose success tells the cause."""
    try:
        yield
    except ValueError as error:
        with warnings.catch_warnings(action="ignore"), working("Looking for the cause"):
            if _are_swapped(graph, signals):
                raise ValueError(
                    f"GRAPH and SIGNALS look swapped. Name the graph first: {signals} {graph}"
                ) from None
            if _holds_places(graph):
                raise ValueError(
                    f"{error} If {graph} lists places and not edges, first join "
                    "them with the command: spectralgcn graph"
                ) from None
        raise


def _are_swapped(graph: Path, signals: Path) -> bool:
    with suppress(ValueError, OSError):
        network = read_graph(signals, symmetrize="max", duplicates="max")
        read_signals(graph, network, match=_match_for(network))
        return True
    return False


def _holds_places(path: Path) -> bool:
    with suppress(ValueError), naming(path):
        if path.stat().st_size < _MOST_BYTES_OF_PLACES:
            return bool(named_axes(list(read_points(read_bytes(path), TextOptions(), None))))
    return False


def _match_for(graph: Graph) -> str:
    """Names that agree are evidence enough, but any two tables may share a few numbers."""
    return "partial" if isinstance(graph.nodes[0], str) else "label"


def gaps_as_zeros(signals: Any) -> Any:
    """What stays empty is a whole component of the graph, so its zeros reach no other node."""
    if not _count_gaps(signals):
        return signals
    return (
        signals.fillna(0)
        if hasattr(signals, "fillna")
        else np.where(signals == signals, signals, 0)
    )


def with_gaps_of(signals: Any, result: Any) -> Any:
    """The result of `gaps_as_zeros(signals)` with those gaps again, in every member of a bank."""
    if not _count_gaps(signals):
        return result
    is_gap = np.isnan(as_columns(signals))
    is_gap = is_gap.repeat(result.size // is_gap.size, axis=1).reshape(result.shape)
    return result.mask(is_gap) if hasattr(result, "mask") else np.where(is_gap, np.nan, result)


def make_laplacian(graph: Graph, kind: str, backend: str) -> Laplacian:
    try:
        with working("Building the Laplacian"):
            return laplacian(graph, kind.replace("-", "_"), backend=backend)
    except RuntimeError as error:  # No usable GPU. Any other RuntimeError deserves its traceback.
        raise OSError(str(error)) from error


def signal_names(signals: Any) -> list[str]:
    width = int(np.prod(signals.shape[1:]))
    return [str(name) for name in getattr(signals, "columns", range(width))]


def as_columns(signals: Any) -> Any:
    values = np.asarray(signals).reshape(len(signals), -1)
    return values.astype(working_dtype(values.dtype, "SIGNALS"), copy=False)


def _count_gaps(signals: Any) -> int:
    return int(np.isnan(as_columns(signals)).sum())


def _first_gap(signals: Any, graph: Graph) -> str:
    row, column = np.argwhere(np.isnan(as_columns(signals)))[0]
    return f"at node {graph.nodes[row]!r} in {signal_names(signals)[column]!r}"


def column_of(word: str | None) -> str | int | None:
    return int(word) if word is not None and word.isdecimal() else word


def separator_of(mark: str | None) -> str | None:
    return "\t" if mark == r"\t" else mark
