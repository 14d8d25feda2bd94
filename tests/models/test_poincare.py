import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from steps import take_batch

from fastembed.cli import main
from fastembed.models.callbacks import CallbackAny2Vec
from fastembed.models.poincare import (
    LexicalEntailmentEvaluation,
    LinkPredictionEvaluation,
    PoincareKeyedVectors,
    PoincareModel,
    PoincareRelations,
    ReconstructionEvaluation,
    transitive_closure,
)
from fastembed.tasks import edges
from fastembed.training.tables import noise_table

TREE = [(f"n{i}", f"n{(i - 1) // 3}") for i in range(1, 121)]
CLOSURE = transitive_closure(TREE)
BEST = {"size": 5, "alpha": 0.3, "min_alpha": 0, "regularization_coeff": 0, "ns_exponent": 0}


@pytest.fixture(scope="module")
def model():
    (trained := PoincareModel(CLOSURE, **BEST)).train(300)
    return trained


def loss_of(points, decay):
    """Of a node, the end of its edge, and one negative."""
    room, squares = 1 - (points**2).sum(axis=1), ((points[1:] - points[0]) ** 2).sum(axis=1)
    distances = 2 * np.arcsinh(np.sqrt(squares / (room[0] * room[1:])))
    return distances[0] + np.logaddexp(*-distances) + decay * (1 - room[1])


@given(
    st.integers(1, 20),
    st.integers(0, 99),
    st.sampled_from([0.01, 0.5, 0.999]),
    st.sampled_from([0, 1]),
)
def test_the_step_matches_finite_differences(width, seed, radius, decay):
    generator = np.random.default_rng(seed)
    points = generator.normal(size=(3, width))
    points *= radius * generator.uniform(0.5, 1, (3, 1)) / np.linalg.norm(points, axis=1)[:, None]
    room, rate = 1 - (points**2).sum(axis=1, keepdims=True), 1e-4
    nudge = 1e-4 * min(np.linalg.norm(points[1:] - points[0], axis=1).min(), room.min())
    expected = np.zeros_like(points)
    for place in np.ndindex(points.shape):
        (change := np.zeros_like(points))[place] = nudge
        above, below = loss_of(points + change, decay), loss_of(points - change, decay)
        expected[place] = (above - below) / (2 * nudge)
    edge, noise = np.array([[0, 1]], np.int32), noise_table(np.ones(3), 1)
    weights = edges.EdgeWeights(points.copy(), edges.links_of(edge, 3), noise, 1, 1e-5, decay, 0)
    take_batch(weights, edge, rate)
    found = (points - weights.points) / rate * 4 / room**2  # without the inverse metric
    assert np.abs((found - expected) * room).max() < 1e-4


@pytest.mark.parametrize("radius", [0.1, 0.999])
@pytest.mark.parametrize("rate", [1, 4])
def test_a_long_step_follows_the_geodesic(radius, rate):
    """The ancestor and the negative each move along their line through the child."""
    points = np.random.default_rng(0).normal(size=(3, 5))
    points *= radius / np.linalg.norm(points, axis=1, keepdims=True)
    edge, noise = np.array([[0, 1]], np.int32), noise_table(np.ones(3), 1)
    weights = edges.EdgeWeights(points.copy(), edges.links_of(edge, 3), noise, 1, 1e-9, 0, 0)
    take_batch(weights, edge, rate)
    distance = PoincareKeyedVectors.vector_distance
    before = [distance(points[0], other) for other in points[1:]]
    length = 2 * np.arcsinh(rate / (1 + np.exp(before[1] - before[0])) / 2)
    for moved, start, gap in zip(weights.points[1:], points[1:], before, strict=True):
        assert distance(moved, start) == pytest.approx(length)
        assert distance(moved, points[0]) in (
            pytest.approx(abs(gap - length)),
            pytest.approx(gap + length),
        )
    assert distance(weights.points[2], points[0]) > before[1]


def test_the_ball_grows_with_the_epochs():
    margins = []

    class Watcher(CallbackAny2Vec):
        def on_epoch_end(self, model):
            margins.append(1 - np.linalg.norm(model.kv.vectors, axis=1).max())

    settings = BEST | {"alpha": 4, "epsilon": 0.05, "start_epsilon": 0.8}
    PoincareModel(CLOSURE, **settings).train(4, callbacks=[Watcher()])
    assert margins[:3] == pytest.approx([0.4, 0.2, 0.1], rel=0.05)
    with pytest.raises(ValueError, match="needs min_alpha"):
        PoincareModel(CLOSURE, start_epsilon=0.2)


def test_a_resumed_ball_goes_on_growing(tmp_path):
    class Stopper(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            if len(model.epoch_losses) == 2:
                raise KeyboardInterrupt

    settings = BEST | {"alpha": 3, "start_epsilon": 0.2}
    (unbroken := PoincareModel(CLOSURE, **settings)).train(5)
    settings["checkpoint"] = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        PoincareModel(CLOSURE, **settings).train(5, callbacks=[Stopper()])
    assert settings["checkpoint"].exists()
    (resumed := PoincareModel(CLOSURE, **settings)).train(5)
    assert_array_equal(resumed.kv.vectors, unbroken.kv.vectors)


def test_a_growing_ball_ranks_a_large_tree_better():
    parents = np.random.default_rng(0).integers(np.arange(1, 1500))
    closure = transitive_closure(enumerate(parents.tolist(), 1))
    ranks = []
    for start in (None, 0.2):
        settings = BEST | {"alpha": 3, "burn_in_alpha": 0.03, "start_epsilon": start}
        (model := PoincareModel(closure, **settings)).train(20)
        ranks.append(ReconstructionEvaluation(closure, model.kv).evaluate()["mean_rank"])
    assert ranks[1] < 0.8 * ranks[0]


def test_a_tree_is_reconstructed(model):
    assert ReconstructionEvaluation(CLOSURE, model.kv).evaluate()["MAP"] > 0.95
    assert model.epoch_losses[-1] < model.epoch_losses[0] / 2
    assert model.kv.norm("n0") < model.kv.norm("n4") < model.kv.norm("n120") < 1


def test_threads_learn_too(monkeypatch):
    monkeypatch.setattr(edges, "_BATCH_EDGES", 100)
    (model := PoincareModel(CLOSURE, **BEST, workers=3, dtype=np.float32)).train(300)
    assert ReconstructionEvaluation(CLOSURE, model.kv).evaluate()["MAP"] > 0.9


def test_ranks_follow_their_definition():
    kv = PoincareModel(CLOSURE, size=3, init_range=(-0.5, 0.5)).kv
    ranks, precisions, held_out = [], [], CLOSURE[::2]
    for node in dict(held_out):
        asked = [above for below, above in held_out if below == node]
        others = (
            set(kv.index_to_key) - {node} - {above for below, above in CLOSURE if below == node}
        )
        own = sorted(1 + (kv.distances(node, others) < kv.distance(node, x)).sum() for x in asked)
        ranks += own
        precisions.append(np.mean([(i + 1) / (rank + i) for i, rank in enumerate(own)]))
    scores = LinkPredictionEvaluation(CLOSURE[1::2], held_out, kv).evaluate()
    assert scores == pytest.approx({"mean_rank": np.mean(ranks), "MAP": np.mean(precisions)})


def test_distances_are_gensims(gensim, model):
    theirs = model.kv.to_gensim()
    assert_allclose(model.kv.distances("n7"), theirs.distances("n7"), atol=1e-6)
    assert PoincareKeyedVectors.from_gensim(theirs).ancestors("n99") == theirs.ancestors("n99")


def test_hyperlex_prefers_the_right_direction(model):
    table = "WORD1 WORD2 POS AVG_SCORE\nn40 n1 N 6\nn1 n40 N 1\nn40 new N 3\nn5 n6 V 9\n"
    evaluation = LexicalEntailmentEvaluation(io.StringIO(table), "n")
    assert (evaluation.evaluate_spearman(model.kv), evaluation.coverage) == pytest.approx(
        (1, 2 / 3)
    )


def test_a_loaded_model_trains_on_identically(tmp_path):
    (model := PoincareModel(CLOSURE, size=3)).train(1)
    model.save(tmp_path / "model")
    for each in (model, loaded := PoincareModel.load(tmp_path / "model", "r")):
        each.build_vocab([("new", "n0", 5)], update=True)
        each.train(2, check_gradients_every=1)
    assert_array_equal(loaded.kv.vectors, model.kv.vectors)


def test_edges_are_drawn_by_weight():
    task = edges.EdgeTask(np.arange(4), np.array([5, 3, 1, 1.0]), None, None, None)
    drawn = np.concatenate([batch.data for seed in range(500) for batch in task.batches(seed)])
    assert np.bincount(drawn) / len(drawn) == pytest.approx([0.5, 0.3, 0.1, 0.1], abs=0.02)
    assert list(PoincareRelations(io.StringIO("a,b,2\nc,b\n"))) == [("a", "b", 2), ("c", "b", 1)]


def test_cycles_and_self_loops():
    with pytest.warns(UserWarning, match=r"cycles.*'a', 'b'"):
        pairs = transitive_closure([("a", "b"), ("b", "a"), ("c", "c"), ("c", "a")])
    assert sorted(map("".join, pairs)) == ["ab", "ba", "ca", "cb"]
    (model := PoincareModel([*pairs, ("d", "d")], size=2, negative=1, alpha=50)).train(20)
    assert (np.linalg.norm(model.kv.vectors, axis=1) < 1).all()
    with pytest.raises(ValueError, match="no edge"):
        PoincareModel([("a", "a")]).train(1)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tree").write_text("# child,parent\n" + "\n".join(map(",".join, TREE)))
    assert main(["poincare", "train", "tree", "model", "--closure", "--size", "2"]) == 0
    assert float(capsys.readouterr().out.split()[-1]) > 0.6
    assert main(["poincare", "train", "tree", "grown", "--start-epsilon", "0.2"]) == 0
    assert PoincareModel.load("grown").start_epsilon == 0.2
    capsys.readouterr()
    assert main(["poincare", "show", "model", "n5"]) == main(["plot", "model", "disk.svg"]) == 0
    assert capsys.readouterr().out.startswith("n5\t0.000\t0.")
