import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import spectralgcn as sg
from spectralgcn.plotting import plot_signal

POINTS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 2.0]])
PATH = sg.Graph.from_edges([("a", "b"), ("b", "c"), ("c", "c")], coords=POINTS)


def test_nodes_edges_and_colours_are_where_they_belong():
    ax = Figure().add_subplot()
    assert plot_signal(PATH, pd.Series({"c": 3.0, "a": 1.0, "b": 2.0}), ax=ax) is ax
    edges, dots = ax.collections
    np.testing.assert_array_equal(edges.get_segments(), [POINTS[:2], POINTS[1:]])
    np.testing.assert_array_equal(dots.get_offsets(), POINTS)
    assert dots.get_array().tolist() == [1, 2, 3]
    assert dots.colorbar is not None


def test_a_device_signal_is_fetched(cupy):
    dots = plot_signal(PATH, cupy.asarray(np.arange(3.0))).collections[1]
    assert dots.get_array().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("x", "options", "name", "limits"),
    [
        ([1, 2, 4], {}, "viridis", (1, 4)),
        ([-1, 0, 2], {}, "coolwarm", (-2, 2)),
        ([-1e-9, 0, 2], {}, "viridis", (-1e-9, 2)),
        ([10, 10, 10 + 2e-15], {}, "viridis", (9, 11)),
        ([-1, 0, 2], {"cmap": "magma"}, "magma", (-1, 2)),
        ([1, 2, 4], {"limits": (-5, 9)}, "viridis", (-5, 9)),
        ([1, 2, 4], {"limits": (0, 9)}, "viridis", (0, 9)),
    ],
)
def test_the_colour_scale(x, options, name, limits):
    dots = plot_signal(PATH, x, colorbar=False, **options).collections[1]
    assert dots.cmap.name == name
    assert dots.get_clim() == pytest.approx(limits)


def test_an_unknown_value_is_marked_not_hidden():
    _, dots, crosses = plot_signal(PATH, [1, np.nan, 3]).collections
    np.testing.assert_array_equal(dots.get_offsets(), POINTS[[0, 2]])
    np.testing.assert_array_equal(crosses.get_offsets(), POINTS[[1]])


def test_three_coordinates_fill_3d_axes():
    ax = plot_signal(PATH, [1, 2, 3], coords=np.c_[POINTS, [5, 6, 8]] / 1000)
    ax.figure.canvas.draw()
    assert ax.get_zlim() == pytest.approx((0.005, 0.008))


@pytest.mark.parametrize("projection", [None, "3d"])
@pytest.mark.parametrize("graph", [[[0]], np.zeros((4, 4)), sg.graphs.path(3).adjacency])
def test_the_smallest_graphs_are_drawn(graph, projection):
    ax = Figure(figsize=(1, 1)).add_subplot(projection=projection)
    plot_signal(graph, ax=ax).figure.savefig(io.BytesIO())
    assert len(ax.collections[-1].get_offsets()) == sg.Graph(graph).n_nodes


def test_a_large_graph_drops_its_edges_unless_asked(monkeypatch):
    monkeypatch.setattr("spectralgcn.plotting._signal._MOST_EDGES", 2)
    assert len(plot_signal(PATH).collections) == 1
    assert len(plot_signal(PATH, edges=True).collections) == 2


def test_labels_stay_text():
    words = [r"$\nonsense$", "$5 to $6", "_x"]
    graph = sg.Graph(PATH, nodes=dict(zip(PATH.nodes, words, strict=True)))
    ax = plot_signal(graph, [1, 2, 3], title="$t^$", label="$c_$", node_labels=True)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert all(f"{word}</text>" in svg.getvalue() for word in [*words, "$t^$", "$c_$"])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x": np.ones((3, 2))}, ValueError, "Pick a column"),
        ({"x": np.ones(4)}, ValueError, "shape"),
        ({"x": np.ones((3, 2)), "categorical": True}, ValueError, "one class for each node"),
        ({"x": ["a", "b"]}, ValueError, "shape"),
        ({"highlight": ["z"]}, ValueError, "highlight holds 'z'"),
        ({"sizes": [1, -1, 0]}, ValueError, "abs"),
        ({"sizes": [1, np.nan, 0]}, ValueError, "NaN"),
        ({"edge_signal": [1, 2, 3]}, ValueError, r"edge_signal must have shape \(2,\)"),
        ({"edge_signal": [1j, 2]}, TypeError, "complex"),
        ({"edge_signal": [1, 2], "edges": False}, ValueError, "only one"),
        ({"faces": [[0, 1, 3]]}, ValueError, "faces holds 3"),
        ({"x": [np.inf, 0, 0]}, ValueError, "finite"),
        ({"x": [1, 2, 3], "limits": (2, 1)}, ValueError, "greater than 2"),
        ({"x": [1, 2, 3], "limits": 2}, ValueError, "pair"),
        ({"coords": np.ones((3, 4))}, ValueError, "at most 3"),
        ({"coords": np.ones((3, 3)), "ax": Figure().add_subplot()}, ValueError, "projection"),
        ({"node_size": 0}, ValueError, "node_size"),
    ],
)
def test_bad_input_leaves_no_figure(options, error, message):
    with pytest.raises(error, match=message):
        plot_signal(PATH, **options)
    assert not matplotlib.pyplot.get_fignums()


def test_too_many_labels_are_refused():
    with pytest.raises(ValueError, match="2,000 nodes"):
        plot_signal(sg.graphs.path(2001), node_labels=True)
