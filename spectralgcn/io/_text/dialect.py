"""How a text table is laid out: its comments, its separator, and the titles above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn.io._cells import clean, first_repeat, is_number, is_value, is_word
from spectralgcn.io._files import note

SAMPLE_ROWS = 100
SAMPLE_BYTES = 1_000_000

# "#tag" may be a label, so only these are comments wherever they stand. The last is a code fence.
_COMMENT = re.compile(rb"[ \t]*([#%]([ \t#%=*-].*)?|```\w*)$", re.MULTILINE)
_LATER_COMMENT = re.compile(rb"\n" + _COMMENT.pattern, re.MULTILINE)
_TRAILING_COMMENT = re.compile(rb"[ \t]#[ \t][^\"\n]*$", re.MULTILINE)
WHITESPACE = " "


@dataclass(frozen=True)
class TextOptions:
    """What the caller said about a table. None leaves it to the content."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):
            raise TypeError(f"header must be True or False, got {self.header!r}. See skip_rows=.")
        check_choice("decimal", self.decimal, [None, ".", ","])
        if self.skip_rows is not None:
            check_integer("skip_rows", self.skip_rows)
        mark = self.separator
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise ValueError(f'separator must be one character, such as ";" or " ", got {mark!r}.')


class Row(NamedTuple):
    line: int
    """Counted from 0."""
    cells: list[str]


class Dialect(NamedTuple):
    data: bytes
    """The text, with the comments below the top blanked, so that lines keep their numbers."""
    separator: str
    comments: list[str]
    titles: list[Row]
    sample: list[Row]
    """The first rows of the table, its header included."""
    names: Sequence[str] = ()
    """The names of the columns, where no line gives them."""


def sniff(data: bytes, options: TextOptions) -> Dialect:
    if (where := data.find(b"\0")) >= 0:  # pandas would cut the cell short there.
        line_number = data.count(b"\n", 0, where) + 1
        raise ValueError(f"Line {line_number} holds a NUL byte. Remove it, or check encoding=.")
    separator, comments, start, offset = options.separator, [], 0, 0
    for line in io.BytesIO(data):
        if start < (options.skip_rows or 0) or line.isspace():
            pass
        elif declared := re.fullmatch(rb"sep=(.)\n", line):  # Excel's first line.
            separator = separator or declared[1].decode()
        elif _COMMENT.match(line):
            comments.append(line.decode().strip())
        else:
            break
        start, offset = start + 1, offset + len(line)
    original = data
    if any(data.find(mark, offset) >= 0 for mark in (b"#", b"%", b"`")):
        data = data[:offset] + _LATER_COMMENT.sub(b"\n", data[offset:])
    lines = _first_lines(data, offset)
    separator = separator or find_separator(lines, options.decimal)
    n_fields, _ = commonest([line.count(separator) + 1 for line in lines])
    if separator != WHITESPACE and n_fields > 1 and len(data) < len(original):
        _note_rows_as_comments(original, offset, separator, n_fields)
    if separator == WHITESPACE and data.find(b"#", offset) >= 0:
        data = data[:offset] + _TRAILING_COMMENT.sub(b"", data[offset:])
    filled = (row for row in rows(data, separator, start) if any(row.cells))
    sample = list(islice(filled, max(len(lines), 1)))
    if not sample:
        raise ValueError("The file holds no rows of data. Export it again, or check skip_rows=.")
    n_titles = _count_titles(sample, separator, n_fields) if options.skip_rows is None else 0
    titles, sample = sample[:n_titles], sample[n_titles:]
    comments += [" ".join(row.cells) for row in titles if row.cells[0].startswith(("#", "%"))]
    dialect = Dialect(data, separator, comments, titles, sample)
    return dialect if options.header is False else with_corner(dialect, _has_quoted_row_names)


def with_corner(dialect: Dialect, has_row_names: Callable[[Dialect], bool]) -> Dialect:
    """The table with the empty corner cell that R, and any file split at spaces, leaves out."""
    for skip in range(min(len(dialect.titles), 1), -1, -1):
        kept = len(dialect.titles) - skip
        (line, top), *below = dialect.titles[kept:] + dialect.sample
        if below and len(below[0].cells) == len(top) + 1:
            sample = [Row(line, ["", *top]), *below]
            completed = dialect._replace(titles=dialect.titles[:kept], sample=sample)
            if has_row_names(completed):
                return completed
    return dialect


def _has_quoted_row_names(dialect: Dialect) -> bool:
    """R quotes every name of a column or a row, and no number."""
    (line, top), *below = dialect.sample
    names, row = islice(io.BytesIO(dialect.data), line, line + 2)
    if names.count(b'"') < 2 * len(top[1:]) or not row.startswith(b'"'):
        return False
    may_be_title = _is_header(below[0].cells, below[1:]) or (len(top) == 2 and row.count(b'"') > 2)
    return not may_be_title and first_repeat(cells[0] for _, cells in below) is None


def _note_rows_as_comments(data: bytes, offset: int, separator: str, n_fields: int) -> None:
    """A row may well be named ``% humidity`` or ``# of cars``."""
    for comment in _LATER_COMMENT.finditer(data, offset):
        first, *others = comment[0].decode().strip().split(separator)
        if len(others) == n_fields - 1 and is_word(first.lstrip("#% ")):
            line = data.count(b"\n", 0, comment.end()) + 1
            note(f"Line {line} is skipped as a comment. If it is data, put {first!r} in quotes.")
            return


def rows(data: bytes, separator: str, start: int) -> Iterator[Row]:
    """The rows that pandas makes of the lines from `start` on, without trailing empty cells."""
    latest = ""

    def lines() -> Iterator[str]:
        nonlocal latest
        for line in islice(io.BytesIO(data), start, None):
            latest = line.decode()
            yield latest.replace("\t", " ") if separator == WHITESPACE else latest

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = start
    try:
        for cells in reader:
            if latest.strip(" \n" if separator == "\t" else " \t\n"):
                yield Row(line, _trimmed(cells))
            line = start + reader.line_num
    except csv.Error as error:
        raise ValueError(f"Line {line + 1} has a quote that is not closed ({error}).") from None


def _trimmed(cells: list[str]) -> list[str]:
    cells = [clean(cell) for cell in cells]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _first_lines(data: bytes, offset: int) -> list[str]:
    stream, lines = io.BytesIO(data), list[str]()
    stream.seek(offset)
    for line in stream:
        if not line.isspace():
            lines.append(line.decode().rstrip("\n"))
        if len(lines) == SAMPLE_ROWS or (len(lines) > 8 and stream.tell() > offset + SAMPLE_BYTES):
            break
    return lines


def _count_titles(sample: list[Row], separator: str, n_fields: int) -> int:
    """How many rows at the top are neither the header nor data. `n_fields` counts empty cells."""
    lengths = [len(row.cells) for row in sample]
    if separator != WHITESPACE and n_fields > 1:  # Most rows may be a label and gaps.
        lengths = [length for length in lengths if length > 1] or lengths
    width, _ = commonest(lengths)
    for index, (_, cells) in enumerate(sample[:-1]):
        if not _is_title(cells, sample[index + 1 :], width):
            return index + _count_details(sample[index:], width, separator, n_fields)
    return len(sample) - 1


def _is_title(cells: list[str], below: list[Row], width: int) -> bool:
    filled = [cell for cell in cells if cell]
    tags_below = any(cell.startswith(("#", "%")) for cell in below[-1].cells)
    if cells[0].startswith(("#", "%")) and not tags_below:
        return len(cells) != width or all(is_number(row.cells[0]) for row in below[1:])
    if is_value(filled[0]) or filled[0].startswith("#"):
        return False
    return not is_value(below[0].cells[0]) if width == 1 else len(cells) == 1


def _count_details(sample: list[Row], width: int, separator: str, n_fields: int) -> int:
    """Rows such as ``Exported, 2024-01-31``: odd in width, and above a header or plain numbers."""
    adjacent = sample[1].line == sample[0].line + 1
    length = len(sample[0].cells)
    if length > width and (adjacent or length <= n_fields) and separator != WHITESPACE:
        return 0  # A header whose last columns are mostly empty.
    for index, (_, cells) in enumerate(sample[:-1][:20]):
        if len(cells) == width and sum(map(bool, cells)) >= width - 1:
            numeric = all(is_number(row.cells[0]) for row in sample[index:])
            prose = all(is_word(row.cells[0]) for row in sample[:index])
            prose &= not adjacent or sum(map(is_word, sample[0].cells)) > 1
            return index if _is_header(cells, sample[index + 1 :]) or (numeric and prose) else 0
    return 0


def _is_header(cells: list[str], below: list[Row]) -> bool:
    """Whether a word stands above a column of numbers."""
    columns = (
        [row.cells[column] for row in below if column < len(row.cells) and row.cells[column]]
        for column, cell in enumerate(cells)
        if not is_value(cell)
    )
    return any(2 * sum(map(is_number, column)) > len(column) for column in columns)


def find_separator(lines: list[str], decimal: str | None) -> str:
    """The separator that gives the most lines the same number of fields, two or more."""
    unquoted = [re.sub(r'"[^"]*"', "q", line) for line in lines]
    commas = "," if decimal != "," or any('"' in line for line in lines) else ""
    unquoted = unquoted[_count_prose(unquoted, "\t;|" + commas) :]
    scores = {}
    for mark in "\t;" + commas + "|" + WHITESPACE:
        counts = [
            len(line.partition(" # ")[0].split() if mark == WHITESPACE else line.split(mark))
            for line in unquoted
        ]
        width, agreeing = commonest(counts)
        if width > 1:
            # Lines that hold the mark at all count too, since rows may leave out their last cells.
            scores[mark] = agreeing + sum(count > 1 for count in counts)
    if not scores:
        return "\t"
    best = max(scores, key=scores.__getitem__)
    if scores.get(WHITESPACE) == scores[best] and _spaces_part_numbers(unquoted[-20:], best):
        return WHITESPACE
    return best


def _count_prose(lines: list[str], marks: str) -> int:
    """The few lines above the first of the marks. Their spaces part words, not cells."""
    count = next((i for i, line in enumerate(lines) if any(mark in line for mark in marks)), 0)
    if not 0 < count < len(lines) / 2:
        return 0
    above, first, last = ([*map(is_number, lines[i].split())] for i in (count - 1, count, -1))
    # A row or the header may have been typed with spaces for tabs.
    belongs = first == last and above in (last, [False] * len(last))
    return 0 if belongs and len(last) == lines[-1].count("\t") + 1 else count


def _spaces_part_numbers(lines: list[str], rival: str) -> bool:
    """Whether the rival splits ``1 2 0,5`` at its decimal comma, or ``1 2⇥3`` only at its tab."""
    if rival == ",":
        return all(is_number(w) and w[-1] != "," for w in " ".join(lines).split() if "," in w)
    words = lines[-1].split()
    return rival == "\t" and all(map(is_number, words)) and len(words) > lines[-1].count("\t") + 1


def commonest(counts: list[int]) -> tuple[int, int]:
    """The commonest count, the later one of a tie, and how often it occurs."""
    return Counter(reversed(counts)).most_common(1)[0] if counts else (0, 0)
