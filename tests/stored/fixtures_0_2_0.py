"""Writing and opening the fixtures of release 0.2.0.

The files in `0.2.0/` were written once, with commit 120b828, and are never written again: a later
release adds a folder beside them. `write` made them, and refuses to overwrite them.

Each `<group>.pickle.xz` holds a dict from a name to the bytes of one object, and `load` opens one.
`results.pickle.xz` holds, as plain data, what 0.2.0 computed from each. `files/` holds the formats.
"""

import io
import lzma
import pickle
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import spectralgcn as sg
from tests.stored.objects_0_2_0 import (
    GROUPS,
    LABELS,
    MAIN_KINDS,
    SIGNS,
    On,
    digraph,
    graph,
    laplacians,
    layer_makers,
    nodes_of_layer,
    relabelled,
    signal,
    table_as_found,
    used_layer,
)
from tests.stored.results_0_2_0 import assert_same, of_partitioned, plain, results, structure

FOLDER = Path(__file__).with_name("0.2.0")


# The files


def write_graphs(folder):
    """Each file's name and the options that read it."""
    found = {}

    def write(name, g, format=None, allow_loss=False):
        sg.write_graph(folder / name, g, format=format, allow_loss=allow_loss)
        found[name] = {"directed": isinstance(g, sg.DiGraph), "format": format}
        if not allow_loss:
            assert_same(read_file(folder / name, found[name]), plain(structure(g)), name)

    for stem, whole in {"graph": graph(), "digraph": digraph(SIGNS)}.items():
        make = type(whole)
        numbered, named = make(whole.adjacency), make(whole.adjacency, nodes=LABELS)
        joined = make(whole.adjacency[:6, :6], nodes=LABELS[:6])
        for suffixes, g in {
            "npz mat graphml xml gml gexf npz.gz mat.gz graphml.gz gml.gz gexf.gz": whole,
            "net paj pajek net.gz": named,
            "mtx mm mtx.gz": numbered,
            "csv tsv txt edges edgelist csv.gz": joined,
        }.items():
            for suffix in suffixes.split():
                write(f"{stem}.{suffix}", g)
        for suffix in ["csv", "tsv", "txt"]:
            write(f"{stem}_adjacency.{suffix}", named, "adjacency")
        for format in ["edges", "mtx", "npz", "mat", "graphml", "gml", "gexf", "pajek"]:
            write(f"{stem}_as_{format}.dat", whole, format, allow_loss=True)
        for suffix in ["npz", "mat", "graphml", "gml", "gexf"]:
            write(f"{stem}_3d.{suffix}", make(whole.adjacency, coords=signal(7, 3)))
    others = relabelled()
    for labels in ["integers", "tuples", "mixed labels"]:
        write(f"graph_{labels.split()[0]}.npz", others[f"Graph, {labels}"])
    for suffix in ["mat", "graphml", "net"]:
        write(f"graph_integers.{suffix}", others["Graph, integers"])
    write("graph_unweighted.csv", sg.Graph.from_edges([("São Paulo", "a, b"), ("a, b", "c d")]))
    return found


def write_signals(folder):
    import pandas as pd

    table = pd.DataFrame(signal(7, 2) / 3, LABELS, ["rain", "sun"])
    found = {}

    def write(name, x, nodes_in=None, **options):
        sg.write_signals(folder / f"signals_{name}", x, graph(), nodes_in=nodes_in)
        found[f"signals_{name}"] = options | {"nodes_in": nodes_in}

    for suffix in ["csv", "tsv", "txt", "npy", "csv.gz", "npy.gz"]:
        for nodes_in in ["rows", "columns"]:
            write(f"{nodes_in}.{suffix}", table, nodes_in)
    write("vector.csv", signal(7))
    write("array.csv", signal(7, 3))
    write("series.csv", table["rain"])
    write("dict.csv", table["sun"].to_dict())
    write("integers.csv", np.arange(7))
    write("gaps.csv", table.mask(table > 0.2))
    write("as_found.csv", table_as_found())
    write("complex.npy", (signal(7, 2, 2) * (1 + 2j)).astype(np.complex64))
    return found


def write_bases(folder):
    found = {}
    for kind, L in laplacians().items():
        bases = {"full": sg.fourier_basis(L)}
        if kind in MAIN_KINDS:
            bases["low"] = sg.fourier_basis(L, 4)
            bases["high"] = sg.fourier_basis(L, 2, which="largest")
        for part, basis in bases.items():
            name = f"basis_{kind.replace(' ', '_')}_{part}.npz"
            sg.write_basis(folder / name, basis)
            found[name] = {"L": kind}
    return found


def read_file(path, options, laplacian_of=None):
    if path.name.startswith("basis"):
        return results(sg.read_basis(path, laplacian_of(options["L"])))
    if path.name.startswith("signals"):
        return plain(sg.read_signals(path, graph(), **options))
    return plain(structure(sg.read_graph(path, **options)))


# Storing and loading


def dumps(group, value):
    if not group.startswith("torch"):
        return pickle.dumps(value, 4)
    import torch

    torch.save(value, buffer := io.BytesIO())
    return buffer.getvalue()


def loads(group, data):
    if not group.startswith("torch"):
        return pickle.loads(data)
    import torch

    return torch.load(io.BytesIO(data), weights_only=group == "torch_checkpoints")


@cache
def stored(stem):
    """The dict in one file: a group's bytes by name, or the old "results" by group and name."""
    return pickle.loads(lzma.decompress((FOLDER / f"{stem}.pickle.xz").read_bytes()))


def load(group, name):
    return loads(group, stored(group)[name])


def results_in(group, value, nodes):
    if group == "dask" and not isinstance(value, list):
        return plain(of_partitioned(value))
    return results(value, nodes)


def record(group, objects):
    """The bytes and the results of each object, and again after use if that changed its bytes."""
    objects = {
        name: each if isinstance(each, On) else On(LABELS, each) for name, each in objects.items()
    }
    pickles = {name: dumps(group, value) for name, (_, value) in objects.items()}
    expected = {}
    for name, (nodes, value) in objects.items():
        found = results_in(group, loads(group, pickles[name]), nodes)
        expected[name] = {"nodes": list(nodes), "results": found}
        before = results_in(group, value, nodes)
        if name in ("exact, function", "spectral, function"):  # A pickle keeps only its gains.
            before["response"] = found["response"]
        assert_same(found, before, name)
        # Layers and estimators change when they are used, so their groups list both states.
        if group == "core" and (used := dumps(group, value)) != pickles[name]:
            pickles[f"{name}, after use"], expected[f"{name}, after use"] = used, expected[name]
    return pickles, expected


def record_checkpoints():
    group, pickles, expected = "torch_checkpoints", {}, {}
    for name, make in layer_makers().items():
        pickles[name], layer = dumps(group, used_layer(name).state_dict()), make()
        layer.load_state_dict(loads(group, pickles[name]))
        nodes = nodes_of_layer(name)
        expected[name] = {"nodes": nodes, "results": results(layer, nodes)}
    return pickles, expected


def write():
    if FOLDER.exists():
        raise SystemExit(f"{FOLDER.name}/ exists, and stored fixtures are never written again.")
    if sg.__version__ != "0.2.0":
        raise SystemExit(f"Only release 0.2.0 may write these files, but this is {sg.__version__}.")
    warnings.simplefilter("error", UserWarning)
    contents, expected = {}, {}
    for group, make in GROUPS.items():
        contents[group], expected[group] = record(group, make())
    contents["torch_checkpoints"], expected["torch_checkpoints"] = record_checkpoints()
    (files := FOLDER / "files").mkdir(parents=True)
    expected["files"], kinds = {}, laplacians()
    for name, options in (write_graphs(files) | write_signals(files) | write_bases(files)).items():
        found = read_file(files / name, options, kinds.get)
        expected["files"][name] = {"options": options, "results": found}
    for stem, content in (contents | {"results": expected}).items():
        (FOLDER / f"{stem}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(content, 4)))


if __name__ == "__main__":
    write()
