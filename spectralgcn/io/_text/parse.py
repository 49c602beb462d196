"""The rows of a table as one array for each column, parsed by pandas in pieces on all cores."""

import io
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Mask, Rows
from spectralgcn._base.errors import needs_extra
from spectralgcn._base.threads import for_each
from spectralgcn.io._text.dialect import Dialect, Row, rows
from spectralgcn.io._text.separators import WHITESPACE

PIECE_BYTES = 1 << 22


def import_pandas() -> Any:
    with needs_extra("io"):
        import pandas
    return pandas


def parse_columns(
    dialect: Dialect,
    start: int,
    width: int,
    decimal: str,
    label_columns: Collection[int],
    text_columns: Mapping[int, str],
) -> list[NDArray[Any] | None]:
    """The columns of the lines from `start` on. An empty cell is NaN.

    `text_columns` gives each of its columns a dtype: object, or bytes of a fixed length. A column
    is None if a cell may be longer than that or, being none of these, is not a plain number (among
    `label_columns`, a plain integer).
    """
    pandas, data = import_pandas(), dialect.data
    options = _options(dialect.separator, decimal, text_columns)
    stream = io.BytesIO(data)
    for _ in range(start):
        stream.readline()
    # pandas spends about as long on setting a column up as on a thousand of its cells.
    spans = list(pairwise(_cuts(data, stream.tell(), max(PIECE_BYTES, 4000 * width))))
    # pandas takes the width from the first row, so each piece is given one.
    first_row = dialect.separator.join("0" * width).encode() + b"\n"
    numbered = [column for column in label_columns if column not in text_columns]
    expects_gaps = "object" in text_columns.values() or any(
        len(cells) < width or "" in cells for _, cells in dialect.sample[1:]
    )
    pieces: dict[tuple[int, int], list[NDArray[Any] | None]] = {}

    def read(text: bytes, gaps: bool) -> list[NDArray[Any] | None]:
        # Each of these two options slows pandas down by a quarter, so they are set only at need.
        speed = {"na_filter": gaps, "skipinitialspace": b" " in text}
        frame = pandas.read_csv(io.BytesIO(text), **options, **speed)
        return [
            _checked(cells.to_numpy()[1:], text_columns.get(column), column in label_columns)
            for column, cells in frame.items()
        ]

    def parse(span: tuple[int, int]) -> None:
        text = first_row + memoryview(data)[slice(*span)]
        columns = read(text, gaps=expects_gaps)
        if not expects_gaps and any(cells is None for cells in columns):
            columns = read(text, gaps=True)
        if numbered and _has_leading_zero(text):
            columns[numbered[0]] = None
        pieces[span] = columns

    try:
        for_each(parse, spans)
    except pandas.errors.ParserError as error:
        check_widths(rows(data, dialect.separator, start), width, dialect.separator)
        options["usecols"] = range(width)  # The cells beyond are all empty.
        try:
            for_each(parse, spans)
        except pandas.errors.ParserError:
            raise ValueError(f"A quote is not closed ({error}). Close or remove it.") from None
    return _joined([pieces.pop(span) for span in spans])


def _checked(cells: NDArray[Any], text_type: str | None, is_label: bool) -> NDArray[Any] | None:
    if text_type == "object":
        return cells
    if text_type is not None:
        cells = cells.astype(text_type, copy=False)
        return None if cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any() else cells
    if cells.dtype.kind != "i":
        return cells if cells.dtype.kind == "f" and not is_label else None
    narrow = cells.astype(np.int32)
    return narrow if (narrow == cells).all() else cells


def _joined(pieces: list[list[Any]]) -> list[NDArray[Any] | None]:
    columns: list[Any] = list(zip(*pieces, strict=True))

    def join(column: int) -> None:
        parts = columns[column]
        columns[column] = None if any(part is None for part in parts) else np.concatenate(parts)

    for_each(join, range(len(columns)))
    return columns


def check_widths(table: Iterable[Row], width: int, separator: str) -> None:
    for line, cells in table:
        if len(cells) > width:
            raise ValueError(
                f"Line {line + 1} has {len(cells)} cells where the table has {width}, split at "
                f"{separator!r}. Quote a cell that holds the separator, or pass separator=, or "
                "skip_rows= for a title."
            ) from None


def _options(separator: str, decimal: str, text_columns: Mapping[int, str]) -> dict[str, Any]:
    options = {
        "sep": r"\s+" if separator == WHITESPACE else separator,
        "header": None,
        "dtype": dict(text_columns),
        "decimal": decimal,
        "keep_default_na": False,
        "na_values": [""],
        "low_memory": False,
    }
    if tuple(map(int, import_pandas().__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # Or the last digit may be rounded wrongly.
    return options


def _cuts(data: bytes, offset: int, size: int) -> list[int]:
    """Line starts about `size` bytes apart, none of them within quotes."""
    cuts, quotes = [offset], 0
    while (end := data.find(b"\n", offset + size) + 1) > 0:
        if data.find(b'"', offset, end) >= 0:
            quotes += data.count(b'"', offset, end)
        if quotes % 2 == 0 and end < len(data):
            cuts.append(end)
        offset = end
    return [*cuts, len(data)]


def _has_leading_zero(text: bytes) -> bool:
    """Whether a field below the first row may start like 007, which pandas would read as 7."""
    codes, step = np.frombuffer(text, dtype=np.uint8), 1 << 19  # Temporaries stay in the cache.
    return any(_starts_with_zero(codes[at : at + step + 3]) for at in range(0, len(codes), step))


def _starts_with_zero(codes: NDArray[np.uint8]) -> bool:
    digit = codes - ord("0") < 10
    starts = (codes[2:-1] == ord("0")) & digit[3:] & ~digit[1:-2] & (codes[1:-2] != ord("."))
    if not starts.any():
        return False
    zeros = np.flatnonzero(starts) + 2
    in_exponent = codes[zeros - 2] | 32 == ord("e")
    in_date = np.isin(codes[zeros - 1], list(b"-/:T")) & digit[zeros - 2]
    signed = np.isin(codes[zeros - 1], list(b"+-"))
    return not ((in_exponent & signed) | in_date).all()


def factorize(cells: NDArray[Any]) -> tuple[Rows, list[str]]:
    """Each cell's position among the distinct texts, and these in order of appearance."""
    pandas = import_pandas()
    if cells.dtype.kind != "S":
        codes, distinct = pandas.factorize(cells, use_na_sentinel=False)
        return codes, ["" if cell != cell else str(cell) for cell in distinct.tolist()]
    # Eight bytes at a time, as integers.
    first, *others = cells.view(np.uint64).reshape(len(cells), -1).T
    codes, _ = pandas.factorize(first)
    for word in others:
        if word.any():
            more, distinct = pandas.factorize(word)
            codes, _ = pandas.factorize(codes * len(distinct) + more)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return codes, [cell.decode() for cell in cells[firsts].tolist()]


def is_blank(cells: NDArray[Any]) -> Mask:
    return cells == b"" if cells.dtype.kind == "S" else import_pandas().isna(cells)


def filled_rows(columns: list[NDArray[Any]]) -> Rows | None:
    """The rows that hold more than separators, or None if all do."""
    if any(cells.dtype.kind == "i" for cells in columns):
        return None
    empty = np.flatnonzero(is_blank(columns[0]))
    for cells in columns[1:]:
        empty = empty[is_blank(cells[empty])]
    return np.delete(np.arange(len(columns[0])), empty) if len(empty) else None
