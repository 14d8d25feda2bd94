"""The softmax over shared candidates, against NumPy and finite differences at every SIMD level."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastembed._base.arrays import Ragged
from fastembed.tasks import choices
from fastembed.tasks.choices import ChoiceTask, ChoiceWeights, Items, Labelled, Pairs, Spans
from fastembed.training.task import Batch

ROWS, ITEMS, SCALE = 150, 40, 5.0
KINDS = "spans", "pairs", "labels", "baskets", "sessions"


def examples_of(kind, size):
    random = np.random.default_rng(0)
    lists = Ragged.of_lists([random.integers(ITEMS, size=random.integers(2, 9)) for _ in range(90)])
    if kind == "spans":
        return Spans(lists, True)
    if kind == "pairs":
        return Pairs(lists, False, random.integers(30, size=(90, 2), dtype=np.int32))
    if kind == "labels":
        return Labelled(lists, True, random.integers(7, size=90, dtype=np.int32))
    parts = choices.item_rows(Ragged.of_lists([[n, ITEMS + n % 5] for n in range(ITEMS)]))
    priors = np.log(random.dirichlet([2] * ITEMS)).astype("f4")
    recency = np.float32([1, 0.5, 0.3]) if kind == "sessions" else None
    return Items(lists, *parts, np.full(ITEMS, 0.7, "f4"), priors, recency, size)


def one_step(examples, size, width, rate=0.1):
    """Return the rows before and after, the loss, the batch, and the bags that it made."""
    random = np.random.default_rng(1)
    rows, states = (random.normal(size=(ROWS, width)).astype("f4"), np.ones((ROWS, 2), "f4"))
    states[:, 1] = random.uniform(0.5, 2, ROWS)
    before, batch = rows.astype(float), random.permutation(examples.epoch(random))[:size]
    worker = ChoiceWeights(examples, rows, states, size, SCALE).worker(None, np.zeros(1, np.intc))
    worker.train(Batch(batch[::-1].copy(), size, (0, 1)), 2, 0, 0, 0)  # which must leave no trace
    states[:, 0] = 1
    loss = worker.train(Batch(batch, size, (0, 1)), 1, 0, rate, rate)[1]
    return before, rows, states, loss, batch, worker.bags()


def offsets_of(examples, batch, ids):
    """State again which candidates are rivals, and what is added to their scores."""
    offsets = np.zeros((len(batch), len(ids)))
    for at, (first, second) in enumerate(batch.tolist()):
        spared, own = [], 0
        if isinstance(examples, Items):
            basket = examples.baskets.split()[first]
            assert ids[at] == basket[second]
            spared = basket if examples.recency is None else basket[:second]
            offsets[at], own = examples.rival_offsets[ids], examples.priors[ids[at]]
        elif isinstance(examples, Pairs):
            spared = [first, *examples.pairs[examples.pairs[:, 0] == first, 1]]
        elif isinstance(examples, Labelled):
            assert ids[at] == examples.groups[first] == examples.groups[second]
        offsets[at, np.isin(ids, [ids[at], *spared])] = -np.inf
        offsets[at, at] = own
    return offsets


def loss_function(examples, batch, entries, ids):
    bags = np.zeros((len(ids) + len(batch), ROWS))
    for bag, row, weight in entries:
        bags[bag, row] += weight
    offsets = offsets_of(examples, batch, ids)

    def loss(rows):
        sums = bags @ rows
        units = sums / np.maximum(np.sqrt((sums**2).sum(axis=1, keepdims=True)), 1e-30)
        scores = SCALE * units[: -len(batch) - 1 : -1] @ units[: len(ids)].T + offsets
        return (np.log(np.exp(scores).sum(axis=1)) - np.diag(scores)).sum()

    return loss


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "width"), [(3, 2), (16, 17), (70, 100)])
def test_a_step_is_adagrad_on_the_losss_gradient(level, kind, size, width):
    examples = examples_of(kind, size)
    before, after, states, loss, batch, bags = one_step(examples, size, width)
    loss_of = loss_function(examples, batch, *bags)
    assert loss == pytest.approx(loss_of(before), rel=1e-4, abs=1e-4)
    gradient = (before - after) * (np.sqrt(states[:, 0]) / (0.1 * states[:, 1]))[:, None]
    assert_allclose(states[:, 0] - 1, (gradient**2).sum(axis=1), rtol=2e-3, atol=1e-4)
    for direction in np.random.default_rng(2).normal(size=(4, ROWS, width)):
        ends = (loss_of(before + side * 1e-6 * direction) for side in (1, -1))
        slope = (next(ends) - next(ends)) / 2e-6
        assert (gradient * direction).sum() == pytest.approx(slope, rel=2e-3, abs=2e-3)


@pytest.mark.parametrize("width", [1, 17, 100, 256])
def test_every_level_steps_as_the_portable_one(level, width, monkeypatch):
    after = one_step(examples_of("baskets", 70), 70, width)[1]
    monkeypatch.setenv("FASTEMBED_SIMD", "portable")
    assert_allclose(after, one_step(examples_of("baskets", 70), 70, width)[1], atol=1e-4)


def test_a_session_asks_with_its_latest_items_and_a_basket_never_with_its_answer():
    parts = choices.item_rows(Ragged.singles(np.arange(ITEMS, dtype="i4")))
    lists, ones = Ragged.of_lists([range(10), range(10, 12)]), np.ones(ITEMS, "f4")
    for recency in (None, np.float32([1, 0.5])):
        examples = Items(lists, *parts, ones, -ones, recency, 10, share=1)
        *_, (entries, ids) = one_step(examples, 10, 4)
        for at, answer in enumerate(ids[:10]):
            query = {row // 3: weight for bag, row, weight in entries if bag == -1 - at}
            basket = range(10) if answer < 10 else range(10, 12)
            weights = (
                dict.fromkeys(basket, 1) if recency is None else {answer - 1: 1, answer - 2: 0.5}
            )
            assert query == {x: y for x, y in weights.items() if x in basket and x != answer}


def test_an_example_sees_only_a_stretch_of_a_long_text():
    texts = Ragged.of_lists([np.arange(5000) % ROWS, [1, 2]])
    pairs = np.int32([[0, 0], [1, 0]])
    for examples in (Spans(texts, False, shares=(1, 1)), Pairs(texts, False, pairs, share=1)):
        totals = Counter()
        for bag, _, weight in one_step(examples, 2, 4)[-1][0]:
            totals[bag] += weight
        assert max(totals.values()) == choices.REACH


def test_an_epoch_takes_each_answer_once_and_a_fair_sample_of_a_long_basket():
    ones = np.ones(ITEMS, "f4")
    parts = choices.item_rows(Ragged.singles(np.arange(ITEMS, dtype="i4")))
    lists = Ragged.of_lists([range(11), [], [3], [4, 5]])
    examples = Items(lists, *parts, ones, ones, ones[:3], 4, most_answers=4)
    task, seen = ChoiceTask(examples, 4, None, None), Counter()
    for seed in range(400):
        assert [x.size for x in task.batches(seed)] == [2, 3]
        seen.update({tuple(x) for batch in task.batches(seed) for x in batch.data.tolist()})
    assert seen.pop((3, 1)) == 400
    assert seen == pytest.approx({(0, place): 160 for place in range(1, 11)}, rel=0.2)


@pytest.mark.parametrize("width", [1, 17, 100])
def test_encoding_weighs_repeats_and_skips_unknown_rows(level, width):
    rows = np.random.default_rng(0).normal(size=(5, width)).astype("f4")
    bags = Ragged.of_lists([[1, 2, -1, 1, 1, 5], [], [-1]])
    for is_sublinear, weight in ((True, 1 + np.log(3)), (False, 3)):
        found, total = np.ones((3, width), "f4"), weight * rows[1] + rows[2]
        choices.encode_bags(rows, *bags, is_sublinear, found)
        assert_allclose(found[0], total / np.linalg.norm(total), atol=1e-6)
        assert_array_equal(found[1:], 0)
