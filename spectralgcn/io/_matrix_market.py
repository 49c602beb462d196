"""Matrix Market files. SciPy parses them, after checks for what it would misread in silence."""

import io
import re

import numpy as np
from scipy import sparse

from spectralgcn._core.graph import DiGraph, Graph
from spectralgcn._core.graph.edges import Edges
from spectralgcn._core.graph.foreign import Parts
from spectralgcn.io._files import check_claim, parsing

_BANNER = re.compile(rb"\s*%+ *MatrixMarket[ \t]+(.*)", re.IGNORECASE)
_COMMENT = re.compile(rb"^[ \t]*%.*", re.MULTILINE)
# Fortran leaves the E out of an exponent of three digits: 1.0-100.
_BARE_EXPONENT = re.compile(rb"(\.\d*)(?=[+-]\d{3}\b)")
_NO_NUMBER = re.compile(rb"(?<!\S)(?!-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?(?!\S))\S")
_SIZES = re.compile(rb"^[ \t]*([^%\s].*)", re.MULTILINE)


def read_matrix_market(data: bytes, *, weighted: bool) -> Parts | Edges:
    from scipy.io import mmread

    data = data if data.isascii() else data.replace("\u00a0".encode(), b" ")
    layout, field, symmetry, sizes, end = _read_header(data)
    body = data[end:]
    body = _COMMENT.sub(b"", body) if b"%" in body else body
    n = sizes[0]
    if layout == "coordinate":
        n_entries, width = sizes[2], 2 if field == "pattern" else 3
    else:
        n_entries, width = n * n if symmetry == "general" else n * (n + 1) // 2, 1
    check_claim(n, n_entries)
    above = data.count(b"\n", 0, end)
    body = body if _is_plain(body) else _respelled(body, above)
    _check_count(body, n_entries, width, ignores_values=field == "pattern" and not weighted)
    # As "real", since 1.5 in an "integer" file would be cut to 1. As "general", since a pair
    # listed on both sides of a "symmetric" file would be doubled.
    banner = (
        f"%%MatrixMarket matrix {layout} {'pattern' if field == 'pattern' else 'real'} "
        f"{'general' if layout == 'coordinate' else symmetry}\n"
    )
    header = banner + "%\n" * (above - 1) + " ".join(map(str, sizes))
    with parsing("Matrix Market"):
        matrix = mmread(io.BytesIO(header.encode() + body + b"\n"), spmatrix=False)
    if layout == "array":
        return Parts(matrix)
    weights = matrix.data if weighted and field != "pattern" else None
    ends = np.stack([matrix.row, matrix.col]).T
    # Some writers mean the repeats of a value in a general matrix to add up, and others do not.
    directed = symmetry == "general"
    return Edges(ends, weights, range(n), directed, weights is None or not directed)


def _read_header(data: bytes) -> tuple[str, str, str, list[int], int]:
    banner = _BANNER.match(data)
    words = banner[1].decode().lower().split() if banner else []
    if not banner or len(words) < 4 or words[1] not in ("coordinate", "array"):
        raise ValueError(
            "The first line is not a banner such as '%%MatrixMarket matrix coordinate real "
            'general\'. Add one, or pass format="edges" for a plain edge list.'
        )
    layout, field, symmetry = words[1:4]
    if field not in ("real", "double", "integer", "unsigned-integer", "pattern") or (
        symmetry not in ("general", "symmetric")
    ):
        raise ValueError(
            f"The matrix is {field} and {symmetry}, but weights are real and listed as they are. "
            "Load it with scipy.io.mmread, and pass its magnitudes to Graph."
        )
    line = _SIZES.search(data, banner.end())
    sizes = line[1].split() if line else []
    if not line or len(sizes) != 2 + (layout == "coordinate") or not all(map(bytes.isdigit, sizes)):
        raise ValueError("The banner is not followed by the numbers of rows, columns and entries.")
    numbers = list(map(int, sizes))
    if numbers[0] != numbers[1] or numbers[0] == 0:
        raise ValueError(
            f"An adjacency matrix is square and not empty, but this one is {numbers[0]:,} × "
            f"{numbers[1]:,}. Features or a bipartite graph load with scipy.io.mmread."
        )
    return layout, field, symmetry, numbers, line.end()


def _is_plain(body: bytes) -> bool:
    """SciPy reads 1,5 and 1.5D+02 and 1.0-100 only up to the odd character, and refuses +1.5."""
    marks = body.translate(None, b"0123456789")
    is_cut_short = body[-80:].rstrip().endswith((b"e", b"E", b"+", b"-"))
    if is_cut_short or marks.translate(None, b" \t\n.eE+-"):
        return False
    codes = np.frombuffer(marks, dtype=np.uint8)
    is_e, is_point = codes >= ord("E"), codes == ord(".")
    if (is_point[:-1] & is_point[1:]).any() or (is_e[:-1] & (codes[1:] >= ord("."))).any():
        return False
    is_sign = (codes > ord(" ")) & (codes < ord("."))
    n_signed = int(np.count_nonzero(is_sign[1:] & is_e[:-1]))
    if is_e.any() and not _has_whole_exponents(body, n_signed):
        return False
    # A sign that follows no E has to be the minus at the start of a value.
    n_others = np.count_nonzero(is_sign[1:] & ~is_e[:-1])
    return not n_others or n_others == sum(body.count(gap + b"-") for gap in (b" ", b"\t", b"\n"))


def _has_whole_exponents(body: bytes, n_signed: int) -> bool:
    """Whether digits follow each E, and the `n_signed` signs stand right after theirs."""
    codes = np.frombuffer(body, dtype=np.uint8)
    after = np.flatnonzero(codes >= ord("E")) + 1
    is_signed = np.isin(codes[after], list(b"+-"))
    return bool(is_signed.sum() == n_signed and (codes[after + is_signed] >= ord("0")).all())


def _respelled(body: bytes, above: int) -> bytes:
    """Fortran's numbers as C's."""
    plain = _BARE_EXPONENT.sub(rb"\1e", re.sub(rb"(?<=[\d.])[dD]", b"e", body))
    plain = re.sub(rb"(?<!\S)\+(?=[\d.])", b"", plain)
    if odd := _NO_NUMBER.search(plain):
        row = plain.count(b"\n", 0, odd.start())
        line, text = above + row + 1, body.split(b"\n", row + 1)[row][:80]
        raise ValueError(
            f"Line {line}, {text.decode(errors='replace')!r}, is not plain numbers. Matrix Market "
            "has finite values with decimal points, and spaces between them."
        )
    return plain


def _check_count(body: bytes, n_entries: int, width: int, ignores_values: bool) -> None:
    """SciPy skips the extra fields of a line."""
    filled = np.frombuffer(body, dtype=np.uint8) > ord(" ")
    n_fields = int(np.count_nonzero(filled[1:] > filled[:-1]))
    if n_fields < n_entries * width:
        raise ValueError(
            f"The header announces {n_entries:,} entries of {width} numbers, but only {n_fields:,} "
            "numbers follow. The file is cut short, or its header is wrong."
        )
    if n_fields > n_entries * width and not ignores_values:
        raise ValueError(
            f"The header announces {n_entries:,} entries of {width} numbers, but {n_fields:,} "
            'numbers follow. Correct the count, or change "pattern" to "real" if there are '
            "weights, or pass weight=False to ignore them."
        )


def write_matrix_market(graph: Graph | DiGraph) -> bytes:
    from scipy.io import mmwrite

    directed = isinstance(graph, DiGraph)
    entries = (graph.adjacency if directed else sparse.tril(graph.adjacency)).tocoo()
    field = "real" if (entries.data != 1).any() else "pattern"
    stream = io.BytesIO()
    mmwrite(stream, entries, field=field, symmetry="general" if directed else "symmetric")
    return stream.getvalue()
