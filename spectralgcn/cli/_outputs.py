"""Results on their way to standard output or a file."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer

from spectralgcn._core.graph import Graph
from spectralgcn.cli._messages import working
from spectralgcn.io import write_signals


def print_json(content: Any) -> None:
    typer.echo(json.dumps(content, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], *, align: str = ">") -> None:
    """Plain columns, which other programs can split."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{align}{width}}" for cell, width in zip(row, widths, strict=True))
        typer.echo("   ".join(cells).rstrip())


def deliver_signals(signals: Any, graph: Graph, output: Path | None) -> None:
    if output is not None:
        with working(f"Writing {output.name}"):
            write_signals(output, signals, graph)
        return
    if np.ndim(signals) > 2 or np.iscomplexobj(signals):
        raise ValueError(
            "The result is complex or has more than two axes, so it is no table. Pass -o FILE.npy."
        )
    with TemporaryDirectory() as folder:
        draft = Path(folder, "result.csv")
        write_signals(draft, signals, graph)
        sys.stdout.buffer.write(draft.read_bytes())
        sys.stdout.flush()
