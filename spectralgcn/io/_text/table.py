"""A text table, whose columns are handed out as labels or as numbers."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Rows
from spectralgcn.io._cells import GAPS, as_integer, clean, is_number, is_value, is_word
from spectralgcn.io._text.dialect import Dialect, rows
from spectralgcn.io._text.parse import factorize, filled_rows, is_blank, parse_columns

_DECIMAL_COMMA = re.compile(r"[+\-−]?\d*,\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}([.,]\d{3})+")
_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}[., ']\d{3}(?!\d)")
_FORTRAN = re.compile(r"(\.\d*)[dD](?=[+-]\d)")
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(GAPS, np.nan)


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
