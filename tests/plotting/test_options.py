"""What `plot_signal` can show beside one real signal, and the spectrogram."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import spectralgcn as sg
from spectralgcn.plotting import plot_signal, plot_spectrogram

POINTS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
SQUARE = sg.Graph.from_edges(
    [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a"), ("a", "a")], coords=POINTS
)
FACES = [[0, 1, 2], [0, 2, 3]]


@pytest.fixture
def ax():
    return Figure(figsize=(2, 2)).add_subplot()


def test_rings_and_areas_go_to_their_nodes(ax):
    sizes = {"d": 0, "c": 1, "b": 2, "a": 4}
    plot_signal(SQUARE, ax=ax, highlight=["c"], sizes=sizes, node_size=100)
    _, dots, rings = ax.collections
    assert_allclose(dots.get_sizes(), [100, 50, 25, 2])
    assert_array_equal(rings.get_offsets(), POINTS[[2]])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["size 4", "size 1"]


def test_a_labelled_gradient_colours_its_own_edges(ax):
    x = pd.Series({"a": 0.0, "b": 1.0, "c": 3.0, "d": 7.0})
    flow = sg.gradient(sg.laplacian(SQUARE), x)
    (lines, _) = plot_signal(SQUARE, ax=ax, edge_signal=flow[::-1], edge_label="flow").collections
    at = dict(zip(map(tuple, POINTS), x, strict=True))
    assert lines.get_array().tolist() == [
        at[*end] - at[*start] for start, end in lines.get_segments()
    ]
    assert lines.colorbar.ax.get_ylabel() == "flow"


@pytest.mark.parametrize(
    ("x", "options", "names"),
    [
        (["_y", "$x^$", None, "_y"], {}, ["$x^$", "_y"]),
        ({"d": "y", "a": "y", "b": "x"}, {}, ["x", "y"]),
        (pd.Series(pd.Categorical([1, 2, None, 1], [2, 1]), list("abcd")), {}, ["2", "1"]),
        (np.ma.masked_equal([7, 3, -1, 7], -1), {"categorical": True}, ["3", "7"]),
    ],
)
def test_categories_have_the_colours_of_their_legend(ax, x, options, names):
    _, dots, crosses = plot_signal(SQUARE, x, ax=ax, **options).collections
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == names
    first, second = (handle.get_color() for handle in legend.legend_handles)
    assert first != second
    assert_allclose(dots.to_rgba(dots.get_array()), [second, first, second])
    assert_array_equal(crosses.get_offsets(), POINTS[[2]])


def test_categories_stay_text(ax):
    plot_signal(SQUARE, ["$x^$", "_y", "_y", "_y"], ax=ax, label="$k_$")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert all(f"{word}</text>" in svg.getvalue() for word in ["$x^$", "_y", "$k_$"])


def test_too_many_categories_are_refused():
    with pytest.raises(ValueError, match="41 categories"):
        plot_signal(sg.graphs.path(41), np.arange(41), categorical=True)


def test_a_complex_signal_shows_phase_and_magnitude(ax):
    dots = plot_signal(SQUARE, [2, 1j, -1, -2j], ax=ax, node_size=10).collections[1]
    assert_allclose(dots.get_array(), np.pi * np.array([0, 0.5, 1, -0.5]))
    assert_allclose(dots.get_sizes(), [10, 5, 5, 10])
    assert_allclose(dots.to_rgba(-np.pi), dots.to_rgba(np.pi), atol=0.01)


@pytest.mark.parametrize(
    ("x", "fractions"),
    [([0, 3, 3, 0], [2 / 3, 1 / 3]), ([-1 + 1j, -1, -1 - 1j, 2 + 1j], [1, 0.75])],
)
def test_a_face_has_the_mean_of_its_corners(ax, x, fractions):
    (faces,) = plot_signal(SQUARE, x, ax=ax, faces=FACES, cmap="magma").collections
    assert_array_equal(faces.get_paths()[1].vertices[:3], POINTS[FACES[1]])
    assert_allclose(
        faces.get_facecolors(), matplotlib.colormaps["magma"](np.array(fractions, float))
    )
    assert ax.get_xlim()[0] < 0 < 1 < ax.get_xlim()[1]


def test_faces_are_drawn_in_three_dimensions():
    ax = Figure(figsize=(1, 1)).add_subplot(projection="3d")
    coords = np.c_[POINTS, [0, 1, 0, 1]]
    plot_signal(
        SQUARE, [0, 1, np.nan, 3], ax=ax, coords=coords, faces=[*FACES, [0, 1, 3]], colorbar=False
    )
    ax.figure.savefig(io.BytesIO())
    paint = ax.collections[0].get_facecolor()
    assert sorted(np.ptp(paint[:, :3], axis=1) == 0) == [False, True, True]  # Unknown is grey.


def test_the_spectrogram_shows_each_node_at_its_own_frequency(ax):
    L = sg.laplacian(sg.graphs.path(60))
    x = np.cos(np.arange(60) * np.repeat([np.pi / 3, 2 * np.pi / 3], 30))  # λ is 1, and then 3.
    mesh = plot_spectrogram(L, x, ax=ax, nodes=[45, 15]).collections[0]
    heights = mesh.get_coordinates()[:, 0, 1]
    rows = mesh.get_array().argmax(axis=0)
    assert mesh.norm.vmax / mesh.norm.vmin == pytest.approx(1000)
    assert (heights[rows] < [3, 1]).all()
    assert (heights[rows + 1] > [3, 1]).all()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["45", "15"]


def test_copies_of_an_eigenvalue_share_a_row(ax):
    L, x = sg.laplacian(sg.graphs.ring(6)), np.arange(6.0)
    mesh = plot_spectrogram(L, x, window=sg.kernels.Heat(0.0), ax=ax, log=False).collections[0]
    assert_allclose(mesh.get_array(), np.outer([1, 2, 2, 1], x**2) / 6, atol=1e-12)
    with pytest.raises(ValueError, match="needs a signal"):
        plot_spectrogram(L, window=sg.kernels.Heat(1.0))
