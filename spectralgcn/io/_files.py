"""A file's format and its bytes: compression, atomic writes, limits, and errors that name it."""

import gzip
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, TypeAlias

from spectralgcn._base.errors import warn

PathLike: TypeAlias = str | os.PathLike[str]

MAX_NODES = 200_000_000
MAX_ENTRIES = 2_000_000_000

_NOTES: ContextVar[list[str]] = ContextVar("notes")

FORMATS = ["edges", "adjacency", "mtx", "npz", "npy", "mat", "graphml", "gml"]
FORMATS += ["gexf", "pajek", "metis"]
BY_SUFFIX = {f".{name}": name for name in FORMATS[2:]}
BY_SUFFIX |= {".mm": "mtx", ".xml": "graphml", ".net": "pajek", ".paj": "pajek", ".graph": "metis"}
_BY_START = {
    "mtx": r"(?i)\s*%+ ?MatrixMarket ",
    "pajek": r"(?i)(%.*\n|\n)*+\*(vertices|network)\b",
    "graphml": r"\s*<(\?xml|graphml|gexf)[\s>]",
    "gml": r"((Creator|Version|#) .*\n|\n)*+graph\s*\[",
}
_UNSUPPORTED = {
    (".xls", ".ods", ".numbers"): "Save it as .xlsx or CSV.",
    (".pkl", ".pickle", ".gpickle", ".pt"): "It is a pickle, and loading one can run any code.",
    (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"): "Unpack it, or compress it with gzip.",
    (".dot", ".gv", ".json", ".adjlist"): "Load it with NetworkX.",
    (".parquet", ".feather", ".h5", ".hdf5"): "Load it with pandas.",
}
_STAND_INS = {
    r"version https://git-lfs": "a Git LFS pointer, and not the data. Fetch it with git lfs pull",
    r"(?is)\s*(<\?xml.*?>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body)\b": (
        "an HTML page, and not the data. Download the raw file instead"
    ),
}
_LIST = "Save its edges as a table with the columns source and target"
_MESH = "Load it with a mesh library, and pass its vertices and faces to mesh_laplacian"
_RELATIONS = "pp|pd|interacts[- ]with|in-complex-with|controls-[a-z-]+"
# Each would pass for an edge list: its name, suffixes, how its text starts, and the remedy.
_LOOKALIKES = [
    ("DIMACS", ".gr .col .clq .dimacs", r"(c( .*)?\n|\n)*+p [a-z]+ \d+ \d+\n+[caen] ", _LIST),
    ("Cytoscape's SIF", ".sif", rf"((\S+\n)*+\S+ ({_RELATIONS}) \S.*\n){{2}}", _LIST),
    ("TGF", ".tgf", r"(\d+( [^\d\s].*)?\n)++#\n\d+ \d+", _LIST),
    ("LGL", ".lgl", r"(# \S+\n(([^#\s]+|[^#\s]+ \d*\.\d+|[^#\s\d]\S* \d+)\n)++){2}", _LIST),
    (
        "an OBJ mesh",
        ".obj",
        r"((#|mtllib |usemtl |[ogs] ).*\n|\n)*+(v( [-+.\deE]+){3,}\n(v[nt] .*\n)*+){3}",
        _MESH,
    ),
    ("an OFF mesh", ".off", r"(#.*\n|\n)*+(ST)?C?N?OFF(\n| \d+ \d+ \d+\n)", _MESH),
    ("a PLY mesh", ".ply", r"ply\nformat ", _MESH),
]


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must name a file, and comes first; got {type(path).__name__}.")
    return Path(path).expanduser()


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_claim(n_nodes: int, n_entries: int) -> None:
    """Refuse a header's sizes before anything is allocated for them."""
    if n_nodes > MAX_NODES or n_entries > MAX_ENTRIES:
        raise ValueError(
            f"The header claims {n_nodes:,} nodes and {n_entries:,} entries, but a file may hold "
            f"at most {MAX_NODES:,} and {MAX_ENTRIES:,}. Check the header, or split the data."
        )


def note(message: str) -> None:
    """Say what is left unread or is doubtful. Only for use within `naming`."""
    _NOTES.get().append(message)


class naming:
    """Put the file's name before a ValueError's message, and make one warning of all notes.

    The error keeps its type and fields. This is a class, since a generator's warning would be
    blamed on a line of contextlib.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        self._token = _NOTES.set([])

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        notes = _NOTES.get()
        _NOTES.reset(self._token)
        if isinstance(error, ValueError):  # A note may be the cause, as with the wrong sheet.
            message = " ".join([f"{self._path}: {error}", *notes])
            error.args = (message,)
            if str(error) != message:  # It makes its text from fields, as a UnicodeError does.
                raise ValueError(message) from error.__cause__
        if notes and error is None:
            warn(" ".join(notes))


@contextmanager
def parsing(format_name: str) -> Iterator[None]:
    """Wrap a call of another library's parser, which may raise anything for a damaged file."""
    try:
        yield
    except (MemoryError, Warning):
        raise
    except Exception as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"This is not valid {format_name}: {reason}. "
            "Check that the file is complete, and that its suffix fits its content."
        ) from error


def read_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        with parsing("gzip data"):
            data = gzip.decompress(data)
    if not data or data.isspace():
        raise ValueError("The file is empty. Export it again.")
    check_is_data(data)
    return data


def as_utf8(data: bytes, encoding: str) -> bytes:
    """Text as UTF-8 with no byte-order mark, and with Unix line ends."""
    if encoding != "utf-8" or not data.isascii():  # Otherwise it would only be copied, twice.
        try:
            data = data.decode(encoding).removeprefix("\ufeff").encode()
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"The file is not {encoding} text ({error}). Save it as UTF-8, or name its "
                'encoding, such as encoding="cp1252" or encoding="utf-16".'
            ) from None
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def check_folder(path: Path) -> None:
    """Raise unless a file can be made at `path`."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Add a file name.")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"The folder of {path} does not exist. Create it first.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"{path} or its folder is read-only. Choose another path.")
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a device or a pipe, which cannot be replaced. Name a file.")


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` once it is complete."""
    check_folder(path)
    target = path.resolve()  # Write through a link rather than over it.
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    if path.suffix.lower() == ".gz":
        data = gzip.compress(data, compresslevel=6, mtime=0)
    with atomic_write(path) as file:
        file.write(data)


def format_of(suffix: str, data: bytes, *, ends_are_named: bool) -> str | None:
    """The format of a graph's file, or None for a table. Who names the ends' columns knows it."""
    if suffix in BY_SUFFIX:
        return BY_SUFFIX[suffix]
    head = _head(data)
    for name, suffixes, start, remedy in [] if ends_are_named else _LOOKALIKES:
        if suffix in suffixes.split() or re.match(start, head):
            raise ValueError(f"It is {name}, a format that spectralgcn does not read. {remedy}.")
    return next((name for name, start in _BY_START.items() if re.match(start, head)), None)


def check_supported(suffix: str) -> None:
    for suffixes, remedy in _UNSUPPORTED.items():
        if suffix in suffixes:
            raise ValueError(f"The format {suffix} is not one that spectralgcn reads. {remedy}")


def check_is_data(data: bytes) -> None:
    """Refuse what a download or a clone leaves in a file's place."""
    head = _head(data)
    for start, what in _STAND_INS.items():
        if re.match(start, head):
            raise ValueError(f"It is {what}.")


def _head(data: bytes) -> str:
    """The first lines with single spaces. Without their other bytes, UTF-16's letters are ASCII."""
    text = data[:20_000].replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff")
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())
