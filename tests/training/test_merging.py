from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from corpora import TOY, purity, topics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastembed import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed.corpus import encoded
from fastembed.distributed.post import BrokenGroupError, Post
from fastembed.distributed.replica import Replica, Snapshot
from fastembed.models.doc2vec import TaggedDocument
from fastembed.tasks.inputs import Rows
from fastembed.tasks.windows import Window, WindowWeights
from fastembed.training import threads
from fastembed.training._rounds import merge_rows, steepest_axes
from fastembed.training.merging import Copies, Rule, rules_for
from fastembed.training.session import Session
from fastembed.training.tuning import outer_step

ROWS = np.arange(200, dtype=np.int32)


def merged(changes, commonest=None):
    """Return how far a matrix moves, given each worker's changes to all its rows."""
    matrix = np.zeros(changes.shape[1:], np.float32)
    copies = [Copies.of(matrix, ROWS, each) for each in changes]
    (rule,) = rules_for([copies], [matrix[:0] if commonest is None else commonest])
    merge_rows(matrix, copies, rule, 0, len(matrix))
    return matrix


@given(st.integers(1, 5), st.sampled_from([1, 17, 100]))
def test_the_merge_agrees_with_numpy(level, count, width):
    random = np.random.default_rng(count)
    shared = random.normal(size=(30, width)).astype(np.float32)
    is_copied = random.random((count, 30)) < 0.6
    changes = random.normal(size=(count, 30, width)) + random.normal(size=(30, width))
    changes *= is_copied[:, :, None] * np.geomspace(0.1, 10, 30)[:, None]
    axes = np.linalg.qr(random.normal(size=(width, width)))[0][: min(width // 2, 8)]
    rule = Rule(np.ascontiguousarray(axes, np.float32), [1, 2, 9], 1.1)
    expected, parts = shared.astype(float), [x.T @ x for x in (axes[:1], axes[1:])]
    for part, allowance in zip([*parts, np.eye(width) - sum(parts)], rule.allowance, strict=True):
        total, apart = changes.sum(axis=0) @ part, ((changes @ part) ** 2).sum(axis=(0, 2))
        scales = np.minimum((apart + allowance) / ((total**2).sum(axis=1) + 1e-30), rule.step)
        expected += np.where(is_copied.sum(axis=0) == 1, rule.step, scales)[:, None] * total
    copies = [
        Copies.of(shared, np.flatnonzero(rows), (shared + each)[rows].astype(np.float32))
        for rows, each in zip(is_copied, changes, strict=True)
    ]
    merge_rows(shared, copies, rule, 0, 30)
    assert_allclose(shared, expected, atol=2e-3)


def test_the_axes_are_the_steepest_and_none_is_made_up(level):
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.normal(size=(17, 17)))[0][:3]
    sample = (random.normal(size=(400, 3)) * [9, 3, 1]) @ basis
    axes = steepest_axes(sample.astype(np.float32), 5)
    assert_allclose(abs(axes[:3] @ basis.T), np.eye(3), atol=0.1)
    assert_allclose(axes @ axes.T, np.diag([1, 1, 1, 0, 0]), atol=1e-5)
    assert not steepest_axes(np.zeros((9, 17), np.float32), 2).any()


def test_agreement_on_the_steep_direction_does_not_shrink_the_others():
    changes = np.zeros((8, 200, 9), np.float32)
    changes[:, :, 0] = 10 * (-1) ** (ROWS // 100)
    changes[range(8), :, range(1, 9)] = 1  # each worker learns something of its own
    assert_allclose(merged(changes)[:, 0], changes[0, :, 0], rtol=0.01)
    assert_allclose(merged(changes)[:, 1:], 1, atol=0.01)


def test_large_equal_changes_are_averaged_and_small_ones_add_up():
    changes = np.full((8, 200, 3), 0.01, np.float32)
    changes[:, :32], changes[:, 199] = 1, (-1) ** np.arange(8)[:, None]
    found = merged(changes, changes[0, :32])
    assert_allclose(found[:32], 9 / 8)
    assert_allclose(found[32:199], 0.08 * outer_step(8), rtol=1e-5)
    assert_array_equal(found[199], 0)


def test_no_matrix_is_allowed_more_than_another_of_its_width():
    changes = [
        np.full((200, width), x, np.float32) for width, x in [(4, 1), (4, 5), (4, 0), (2, 5)]
    ]
    rules = rules_for([[Copies.of(0 * each, ROWS, each)] for each in changes], changes)
    assert [rule.allowance[-1] for rule in rules] == pytest.approx([4, 4, 0, 50])


TEXTS = np.random.default_rng(0).zipf(1.3, (600, 12)).astype(str).tolist()
DOCUMENTS = [TaggedDocument(words, [at]) for at, words in enumerate(TEXTS)]


@pytest.mark.parametrize(
    "train",
    [
        lambda: Word2Vec(TEXTS, sg=1, **TOY),
        lambda: Word2Vec(TEXTS, hs=1, **TOY),
        lambda: FastText(TEXTS, sg=1, **TOY),
        lambda: Doc2Vec(DOCUMENTS, **TOY),
        lambda: GloVe(TEXTS, min_count=1, vector_size=8),
    ],
)
def test_a_worker_learns_the_same_in_copies_of_only_the_rows_it_needs(train, monkeypatch):
    sessions = []
    monkeypatch.setattr(encoded, "BATCH_WORDS", 50)
    monkeypatch.setattr(Session, "train", lambda self: sessions.append(self) or self.total)
    train()
    weights, batch = sessions[0].task.weights(), next(sessions[0].task.batches(0))
    if hasattr(batch.data, "pieces"):
        del batch.data.pieces[2:]
    tuning, stop, matrices = weights.tuning(1, 0.025), np.zeros(1, np.intc), weights.matrices()
    before, copies = [x.copy() for x in matrices], list(map(Copies.room_for, matrices))
    (worker := weights.worker(tuning, stop)).write_to(copies)
    worker.train(batch, 1, 0, 0.025, 0.025)
    for matrix, old, own in zip(matrices, before, copies, strict=True):
        assert_array_equal(matrix, old)
        assert 0 < own.count[0] < len(matrix) / 2
        old[own.rows[: own.count[0]]] = own.values[: own.count[0]]
    weights.worker(tuning, stop).train(batch, 1, 0, 0.025, 0.025)
    for matrix, expected in zip(matrices, before, strict=True):
        assert_allclose(matrix, expected, atol=1e-6)


def test_rounds_grow_to_all_workers_and_learn_as_much_as_one(monkeypatch):
    sizes, merge = [], threads._merge
    monkeypatch.setattr(encoded, "BATCH_WORDS", 500)
    monkeypatch.setattr(threads, "_merge", lambda x, n: sizes.append(len(x[0])) or merge(x, n))
    options = TOY | {"sg": 1, "compute_loss": True, "deterministic": True}
    many, one = (Word2Vec(topics(2000, groups=4), workers=n, **options) for n in (8, 1))
    assert (sizes[0], sizes[-1]) == (1, 8)
    assert many.epoch_losses[-1] == pytest.approx(one.epoch_losses[-1], rel=0.03)
    assert purity(many.wv) > 0.95


class Group:
    """Three replicas of one matrix, whose letters stay in this process."""

    def __init__(self):
        words = Rows(np.zeros((10, 2), np.float32))
        snapshot = Snapshot(WindowWeights(words, None, (), Window("mean", 1)), None, 0)
        self.replicas, self.posts = (
            [Replica(snapshot) for _ in range(3)],
            [Post() for _ in range(3)],
        )
        self.matrices = [each.weights.words.matrix for each in self.replicas]
        (done := Future()).set_result(None)
        actors = [
            SimpleNamespace(deliver=lambda x, to=to: to.accept(x) or done) for to in self.posts
        ]
        for rank, post in enumerate(self.posts):
            post.rank, post.actors = rank, actors

    def trade(self, start):
        offers = [each.offer(start, None, 3) for each in self.replicas]
        with ThreadPoolExecutor(3) as pool:
            traded = list(pool.map(Replica.trade, self.replicas, offers, self.posts))
        return list(zip(offers, traded, strict=True))


def test_an_exchange_keeps_what_was_learnt_meanwhile_and_a_late_replica_catches_up():
    group, expected = Group(), np.zeros((10, 2), np.float32)
    for rank, matrix in enumerate(group.matrices):
        matrix[[0, 2 + rank, 8]] = rank + 1
    expected[2:5], expected[8] = outer_step(3) * np.c_[1:4], 14 / 6
    results = group.trade(1)
    for matrix in group.matrices:
        matrix[8] += 100
    for replica, result in zip(group.replicas[:2], results, strict=False):
        replica.take(*result)
    group.replicas[2].catch_up(group.replicas[0].snapshot())
    for rank, (replica, matrix) in enumerate(zip(group.replicas, group.matrices, strict=True)):
        assert replica.exchanges == 1
        assert_allclose(replica.merged[0], expected, rtol=1e-5)
        assert_allclose((matrix - expected)[:, 0], [rank + 1, *[0] * 7, 100, 0], atol=1e-4)


def test_closing_a_post_ends_its_waiting():
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit((post := Post()).receive, "rows", 1)
        post.close()
        assert isinstance(waiting.exception(10), BrokenGroupError)
