"""The examples that train a network learn what they should."""

import pickle

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from scipy import sparse

import spectralgcn as sg
from examples import citation_networks as example
from examples import classify_graphs, learned_responses

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CSR tensor support is in beta")


@pytest.fixture(autouse=True)
def one_thread():
    """On such small tensors, torch's threads spend longer waiting for each other than working."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def test_one_seeded_run_on_cora_is_near_the_published_figure(data, capsys, saved):
    arguments = ["--models", "renormalization", "--datasets", "cora", "--seeds", "0"]
    example.main([*arguments, "--output", "runs.png"])
    name, model, mean, *_ = capsys.readouterr().out.splitlines()[1].split()
    assert (name, model) == ("cora", "renormalization")
    assert float(mean) == pytest.approx(81.5, abs=2.5)  # Three standard deviations of one run.
    drawn = [line.get_xdata()[0] for line in saved["runs.png"][0].lines]
    assert drawn == pytest.approx([float(mean), 81.5])


def test_each_row_propagates_as_the_paper_writes_it():
    A = sg.graphs.path(5).adjacency.toarray()
    identity, d = np.eye(5), A.sum(axis=1)
    S = A / np.sqrt(np.outer(d, d))
    chebyshev = [identity, -S, 2 * S @ S - identity, 3 * S - 4 * S @ S @ S]
    supports = {
        "chebyshev-3": chebyshev,
        "chebyshev-2": chebyshev[:3],
        "first-order": chebyshev[:2],
        "single-parameter": [identity + S],
        "renormalization": [(A + identity) / np.sqrt(np.outer(d + 1, d + 1))],
        "first-order-term": [S],
        "mlp": [identity],
    }
    assert [*supports, "sgc"] == list(example.PUBLISHED)
    for model, matrices in supports.items():
        layer = example.layer_type(model, sg.Graph(A))(5, 2).double().requires_grad_(False)
        expected = (np.stack(matrices) @ layer.weight.view(len(matrices), 5, 2).numpy()).sum(axis=0)
        np.testing.assert_allclose(layer(torch.tensor(identity)), expected, atol=1e-12)


@pytest.fixture
def two_topics():
    """600 papers in two classes, which differ in their words and cite their own kind."""
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    words = rng.random((600, 20)) < np.where(np.arange(20) % 2 == labels[:, None], 0.4, 0.05)
    cited = {paper: [(paper - 2) % 600, (paper + 2) % 600] for paper in range(600)}
    return words.astype(np.float32), labels, cited


@pytest.mark.parametrize("model", ["chebyshev-2", "sgc"])
def test_training_learns_and_never_looks_at_the_test_labels(model, two_topics, monkeypatch):
    monkeypatch.setattr(example, "EPOCHS", 20)
    monkeypatch.setattr(example, "SGC_EPOCHS", 20)
    monkeypatch.setattr(example, "SGC_WEIGHT_DECAYS", [1e3, 1e-6])
    words, labels, cited = two_topics
    graph = sg.Graph.from_edges((paper, other) for paper in cited for other in cited[paper])
    part = torch.arange(600) // 200

    def score(labels):
        papers = example.prepare(graph, words, labels, [part == 0, part == 1, part == 2])
        return example.accuracies(model, papers, [0])[0]

    honest = score(torch.tensor(labels))
    assert honest > 95
    assert score(torch.tensor(labels) ^ (part == 2)) == 100 - honest


def test_planetoid_files_are_read_through_pyg(two_topics, tmp_path, monkeypatch):
    datasets = pytest.importorskip("torch_geometric.datasets")
    monkeypatch.setattr(datasets.Planetoid, "download", lambda _: pytest.fail("no download"))
    words, labels, cited = two_topics
    raw = tmp_path / "cora" / "raw"
    raw.mkdir(parents=True)
    parts = {"graph": cited}
    for prefix, rows in {"": slice(20), "all": slice(550), "t": slice(550, None)}.items():
        parts[f"{prefix}x"] = sparse.csr_matrix(words[rows])
        parts[f"{prefix}y"] = np.eye(2)[labels[rows]]
    for suffix, value in parts.items():
        (raw / f"ind.cora.{suffix}").write_bytes(pickle.dumps(value))
    (raw / "ind.cora.test.index").write_text("".join(f"{paper}\n" for paper in range(550, 600)))

    papers = example.download(tmp_path, "cora")
    assert (papers.graph.n_nodes, papers.graph.n_edges) == (600, 600)
    assert papers.labels.tolist() == labels.tolist()
    assert torch.cat([papers.train, papers.val]).tolist() == list(range(520))
    assert papers.test.tolist() == list(range(550, 600))
    restored = papers.features.toarray() * words.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(restored, words, rtol=1e-6)


def test_missing_data_names_the_remedy(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("SPECTRALGCN_DATA", raising=False)
    for arguments in [[], ["--data", str(tmp_path)]]:
        with pytest.raises(SystemExit):
            example.main(arguments)
        assert "--download" in capsys.readouterr().err.splitlines()[-1]


def test_the_edges_within_the_fields_tell_the_kinds_of_graph_apart(saved):
    accuracies = classify_graphs.main("kinds.png", n_train=75, n_test=45)
    assert accuracies["degrees and edges"] > 0.9
    assert 0.5 < accuracies["degrees alone"] < 0.85
    assert [bar.get_height() for bar in saved["kinds.png"][-1].patches] == [*accuracies.values()]


def test_the_three_responses_are_learned_and_drawn(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(learned_responses, "BASES", ["chebyshev"])
    learned_responses.main(["--steps", "100", "--output", str(tmp_path / "responses.png")])
    _, *errors = capsys.readouterr().out.splitlines()[1].split()
    assert len(errors) == 3
    assert max(map(float, errors)) < 0.02
    assert (tmp_path / "responses.png").read_bytes().startswith(b"\x89PNG")
