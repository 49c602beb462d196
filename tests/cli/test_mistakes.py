import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spectralgcn as sg
from spectralgcn.cli._messages import FLAGS, say, with_flags

FILTER = "filter roads.csv readings.csv -o kept.csv"
FILES = {
    "kept.csv": "precious",
    "arcs.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n",
    "cycle.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 3\n",
    "laplacian.mtx": "%%MatrixMarket matrix array real symmetric\n2 2\n1\n-1\n1\n",
    "wide.csv": "day,a,b,c\nMon,1,2,3\nTue,4,5,6\n",
    "places.csv": "town,east,north\na,0,0\nb,1,\nc,3,0\n",
    "towns.csv": "town,lat,lon\na,0,0\nb,1,1\nc,3,0\n",
    "twice.csv": "source,target,weight\na,b,1\na,b,2\n",
    "negative.csv": "source,target,weight\na,b,-1\n",
    "strangers.csv": "node,x\nu,1\nv,2\nw,3\n",
    "short.csv": "node,x\na,1\nb,2\n",
    "flat.csv": "node,x\na,1\nb,2\nc,3\n",
}


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("info missing.csv", "missing.csv: No such file"),
        ("info .", "directory"),
        ("info arcs.mtx", 'one triangle of a matrix. Pass --symmetrize "max" if'),
        ("info cycle.mtx", 'Pass --symmetrize "mean", "max" or "sum" to make it'),
        ("info laplacian.mtx", "a Laplacian"),
        ("info twice.csv", "--duplicates"),
        ("info negative.csv", "not negative"),
        ("info roads.csv --format xls", "--format 'xls' is unknown"),
        ("info roads.csv --weight cost", "--weight 'cost'"),
        ("info roads.csv --weight 2 --unweighted", "exclude each other"),
        ("info roads.csv --skip-rows -1", "--skip-rows must be at least 0"),
        ("spectrum roads.csv -k 4", "-k must be at most 3"),
        ("spectrum roads.csv --plot a.doc", "must end in one of .png"),
        ("compare roads.csv --degrees 1,x", "--degrees must list integers"),
        ("compare roads.csv --degrees 1000000", "--degrees must be at most"),
        ("compare roads.csv --ks 9", "--ks must be at most 3"),
        ("filter readings.csv roads.csv --gcn 1", "look swapped"),
        ("filter flat.csv roads.csv --gcn 1 --header", "look swapped"),
        ("spectrum towns.csv wide.csv", "lists places and not edges"),
        ("spectrum wide.csv roads.csv", "look swapped"),
        ("graph flat.csv --knn 3 -o kept.csv", "--knn 3 needs more than 3 points"),
        ("graph flat.csv --knn 1 -o a.mtx", "cannot hold the nodes' labels"),
        ("graph flat.csv --knn 1 -o a.doc", "End it in .csv"),
        ("graph flat.csv --knn 1 -o kept.csv --columns y", "--columns 'y' is none"),
        ("graph places.csv --knn 1 -o kept.csv", "The point 'b' lacks a coordinate"),
        ("graph places.csv --knn 1 -o kept.csv --metric haversine", "which is the longitude"),
        (FILTER, "--kernel heat:5"),
        (f"{FILTER} --kernel warm:1", "choose one of heat:T"),
        (f"{FILTER} --kernel heat", "heat:T"),
        (f"{FILTER} --kernel heat:2*3", "heat:T"),
        (f"{FILTER} --kernel gaussian:1", "gaussian:CENTER,WIDTH"),
        (f"{FILTER} --kernel heat:-1", "must be at least 0"),
        (f"{FILTER} --kernel heat:nan", "must be finite"),
        (f"{FILTER} --kernel meyer:2.5", "meyer:N"),
        (f"{FILTER} --kernel heat:1 --tol 0.1 --degree 3", "--tol 0.1 and --degree 3 exclude"),
        (f"{FILTER} --kernel heat:1 --tol 2", "--tol must be less than 1"),
        (f"{FILTER} --kernel heat:1 --damping jackson", "needs --degree"),
        (f"{FILTER} --kernel heat:1 --exact --degree 3", "--exact and --degree"),
        (f"{FILTER} --kernel heat:1 --gcn 1", "--gcn and --kernel"),
        (f"{FILTER} --gcn -1", "--gcn must be at least 0"),
        (f"{FILTER} --gcn 1 --plot nowhere/a.png", "does not exist"),
        (f"{FILTER} --gcn 1 --coords flat.csv", "Add --plot"),
        (f"{FILTER} --gcn 1 --coords flat.csv --plot a.png", "2 or 3 numbers"),
        (f"{FILTER} --gcn 1 --signals-separator ab", "--signals-separator must be"),
        (f"{FILTER} --gcn 1 --columns rain", "--columns 'rain'"),
        ("filter roads.csv readings.csv --gcn 1 -o a.xlsx", ".csv"),
        ("denoise roads.csv strangers.csv -o kept.csv", '--match "position"'),
        ("denoise roads.csv short.csv -o kept.csv", '--match "partial"'),
        ("denoise roads.csv readings.csv --tau -1", "--tau must be at least 0"),
        ("denoise roads.csv readings.csv --tau 1 --method wavelet", "exclude each other"),
        ("denoise roads.csv readings.csv --tau 1 --method wiener", "exclude each other"),
    ],
)
def test_a_mistake_is_one_line_in_flags_and_harms_nothing(run, line, remedy):
    for name, text in FILES.items():
        Path(name).write_text(text)
    before = set(Path().iterdir())
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert err.startswith("Error: ")
    assert err.count("\n") == 1
    assert remedy in err
    assert not re.search(r"\w=|read_|Graph\b", err)
    assert Path("kept.csv").read_text() == "precious"
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("array", "remedy"),
    [
        (np.ones((3, 0)), "holds no signal"),
        (np.ones((3, 2, 2)), "-o FILE.npy"),
        (np.full(3, 1j), "-o FILE.npy"),
    ],
)
def test_arrays_that_are_no_table(run, array, remedy):
    np.save("x.npy", array)
    status, out, err = run("filter roads.csv x.npy --gcn 1")
    assert (status, out) == (1, "")
    assert remedy in err


def test_a_basis_that_is_too_large_names_flags(run):
    sg.write_graph("long.npz", sg.graphs.path(20_001))
    assert "_" not in run("spectrum long.npz -k 20001").err


def test_a_warning_is_a_line_and_the_work_goes_on(run):
    Path("triangle.csv").write_text("a,b\nb,c\nc,a\n")
    assert run("spectrum triangle.csv -k 2 --no-header").err == ""  # No eigenvector is used.
    status, out, err = run("spectrum triangle.csv readings.csv -k 2 --no-header")
    assert (status, len(out.splitlines())) == (0, 3)
    assert err.startswith("Warning: -k 2 cuts through")


def test_a_missing_gpu_is_one_line(run, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    line = [sys.executable, "-m", "spectralgcn", "compare", "--backend", "cupy"]
    monkeypatch.setenv("PYTHONPATH", str(Path(sg.__file__).parents[1]))
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert "Traceback" not in done.stderr


def test_a_wrong_flag_has_the_status_2(run):
    assert run("info roads.csv --laplacian normal")[:2] == (2, "")


def test_a_message_is_followed_by_the_flags_of_its_keywords():
    message = "Pass header=False, weight=False, tol=0.1, nodes= or skip_rows=."
    assert with_flags(message) == (
        f"{message} (Here header=False is --no-header, weight=False is --unweighted, tol is --tol, "
        "skip_rows is --skip-rows.)"
    )


def test_the_help_has_every_flag_that_a_message_may_name_and_no_type_for_a_switch(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    commands = ["", "graph", "spectrum", "filter", "compare", "denoise"]
    pages = "".join(run(f"{command} --help").out for command in commands)
    assert set(FLAGS.values()) <= set(re.findall(r"-[-\w]+", pages))
    assert "bool" not in pages


def test_text_from_a_file_is_neither_markup_nor_a_control_code(capsys):
    say("[bold]a[/] :smile: \x1b[2J")
    assert capsys.readouterr().err == "[bold]a[/] :smile: \\x1b[2J\n"
