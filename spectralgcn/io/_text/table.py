"""A text table, parsed by pandas in pieces, whose columns are handed out as labels or numbers."""

import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Mask, Rows
from spectralgcn._base.errors import needs_extra
from spectralgcn._base.threads import for_each
from spectralgcn.io._cells import GAPS, as_integer, clean, is_number, is_value, is_word
from spectralgcn.io._text.dialect import WHITESPACE, Dialect, Row, rows

_DECIMAL_COMMA = re.compile(r"[+\-−]?\d*,\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}([.,]\d{3})+")
_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}[., ']\d{3}(?!\d)")
_FORTRAN = re.compile(r"(\.\d*)[dD](?=[+-]\d)")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(GAPS, np.nan)
PIECE_BYTES = 1 << 22


class Table:
    """The rows below the header. The columns in `label_columns` keep their spelling."""

    def __init__(
        self, dialect: Dialect, header: bool, label_columns: Collection[int], decimal: str | None
    ) -> None:
        self._dialect = dialect
        self.sample = [row.cells for row in dialect.sample[header:]]
        if not self.sample:
            raise ValueError("There is a header but no data. If it is data, pass header=False.")
        self._start = dialect.sample[header].line
        self.width = max(len(row.cells) for row in dialect.sample)
        self.names = (dialect.sample[0].cells if header else []) + [""] * self.width
        values = [column for column in range(self.width) if column not in label_columns]
        self._decimal_is_given = decimal is not None
        self._seen_decimal = self._decimal_mark(values)
        self.decimal = decimal or self._seen_decimal or "."
        doubtful = decimal is None and self._seen_decimal is None
        as_text = {c: "object" for c in values if doubtful or any(map(is_word, self._head(c)))}
        labels = [cell for column in label_columns for cell in self._head(column)]
        if any(str(as_integer(cell)) != cell for cell in labels):
            # Bytes are several times faster than a Python string for each cell.
            length = (max(len(cell.encode()) for cell in labels) + 11) // 8 * 8
            as_text |= dict.fromkeys(label_columns, f"S{length}" if length <= 48 else "object")
        where = (dialect, self._start, self.width, self.decimal, label_columns)
        columns: list[Any] = parse_columns(*where, as_text)
        if odd := {column for column, cells in enumerate(columns) if cells is None}:
            odd.update(() if odd.isdisjoint(label_columns) else label_columns)
            as_text |= dict.fromkeys(odd, "object")
            columns = parse_columns(*where, as_text)
        self._kept = filled_rows(columns)
        self._columns = columns if self._kept is None else [cells[self._kept] for cells in columns]

    def __len__(self) -> int:
        return len(self._columns[0])

    def line(self, row: int) -> int:
        """The line, counted from 1, on which a row starts."""
        found = rows(self._dialect.data, self._dialect.separator, self._start)
        return next(islice(found, row if self._kept is None else self._kept[row], None)).line + 1

    def row_numbers(self) -> list[int]:
        """0, 1, …, without the numbers of rows that were left out for holding only separators."""
        return list(range(len(self))) if self._kept is None else self._kept.tolist()

    def integers(self, columns: Sequence[int]) -> NDArray[np.integer] | None:
        """The cells of columns that hold nothing but plain integers, or None."""
        parts = [self._columns[column] for column in columns]
        return np.stack(parts).T if all(part.dtype.kind == "i" for part in parts) else None

    def labels(self, columns: Sequence[int]) -> tuple[Rows, list[str]]:
        """The distinct texts in order of appearance, and each cell's position among them."""
        cells = np.column_stack([self._columns[column] for column in columns]).ravel()
        codes, distinct = factorize(cells)
        seen: dict[str, int] = {}
        texts = map(clean, distinct)
        merged = np.array([seen.setdefault(text, len(seen)) for text in texts])
        return merged[codes].reshape(len(self), len(columns)), list(seen)

    def texts(self, column: int) -> list[str]:
        codes, distinct = self.labels([column])
        return [distinct[code] for code in codes[:, 0].tolist()]

    def examples(self, column: int) -> list[str]:
        """The first cells of a column or, if these are all gaps, some of the later ones."""
        head = self._head(column)
        return self.labels([column])[1][:100] if GAPS.issuperset(map(str.lower, head)) else head

    def is_text(self, column: int, gaps: Collection[str] = ()) -> bool:
        """Whether a column holds something, but no number."""
        if self._columns[column].dtype.kind in "if":
            return False
        filled = [text for text in self.labels([column])[1] if text.lower() not in GAPS]
        return bool(filled) and not any(_is_amount(text) or text in gaps for text in filled)

    def is_empty(self, column: int) -> bool:
        return not self.names[column] and bool(is_blank(self._columns[column]).all())

    def numbers(self, column: int, remedy: str, gaps: Collection[str] = ()) -> Floats:
        """A column's values, with NaN for its gaps."""
        if self._columns[column].dtype.kind in "if":
            return self._columns[column].astype(np.float64, copy=False)
        codes, distinct = self.labels([column])
        values = [np.nan if text in gaps else self._number(text) for text in distinct]
        if None in values:
            code = values.index(None)
            if is_number(distinct[code]):
                remedy = 'If it is, name the decimal mark with decimal="." or decimal=",".'
            raise ValueError(
                f"Line {self.line(int((codes == code).argmax()))} has {distinct[code]!r} in "
                f"{self.title(column)}, which is not a plain number. " + remedy
            )
        return np.array(values, dtype=np.float64)[codes[:, 0]]

    def title(self, column: int) -> str:
        return f"column {self.names[column] or column!r}"

    def _number(self, text: str) -> float | None:
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if _GROUPS.match(text):
            # "1.234" is ambiguous beside decimal commas, until the caller has named the mark.
            marks = " '" + ("." if self.decimal == "," else ",") * self._decimal_is_given
            if re.fullmatch(rf"[+-]?\d+([{marks}]\d{{3}})+(\{self.decimal}\d*)?", text):
                text = re.sub(f"[{marks}]", "", text)
            elif self._seen_decimal is None and not self._decimal_is_given:
                return None
        if "_" in text or (self.decimal == "," and "." in text):
            return None
        try:
            return float(_FORTRAN.sub(r"\1e", text).replace(self.decimal, "."))
        except ValueError:
            return None

    def _head(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row)]

    def _decimal_mark(self, columns: list[int]) -> str | None:
        """None where semicolons suggest decimal commas, and each point may part thousands."""
        cells = [cell for column in columns[:1000] for cell in self._head(column)]
        if any(_DECIMAL_COMMA.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in cells):
            return ","
        pointed = [cell for cell in cells if "." in cell and _is_amount(cell)]
        grouped = pointed and all(map(_GROUPED.fullmatch, pointed))
        return (
            None
            if grouped and self._dialect.separator == ";" and any(map(str.isdigit, cells))
            else "."
        )


def _is_amount(text: str) -> bool:
    """Whether a cell is a value, unlike a date such as 31.01.2024."""
    is_date = re.fullmatch(r"\d+\.\d\d?\.\d+", text) is not None
    return is_value(text) and not is_date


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
