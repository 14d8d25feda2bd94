"""The softmax over shared candidates: each query must pick its answer among those of its batch.

Queries and answers are weighted bags of rows. Each kind of `Examples` makes them in its own way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed._base.checks import MAX_INT32
from fastembed._kernels import ChoiceWorker, ItemWorker, PairWorker, SpanWorker
from fastembed._kernels import encode_bags as encode_bags
from fastembed._kernels import encode_words as encode_words
from fastembed.tasks.edges import links_of
from fastembed.training.tables import noise_table
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import Tuning

MOST_CANDIDATES = 2**14  # the work for an example grows with them
REACH = 512  # an example sees no more than this of a long text or basket


class Examples(Protocol):
    worker: ClassVar[type[ChoiceWorker]]

    def __len__(self) -> int: ...

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        """Return two int32 for each example, which its worker makes its bags from."""

    def row_lists(self) -> list[Ragged]:
        """Return all the lists whose values are rows."""


@dataclass(frozen=True, eq=False)
class Spans:
    """A few neighbouring words of a text are the query, and a sample of its words the answer."""

    texts: Ragged
    is_sublinear: bool
    lengths: tuple[int, int] = (4, 16)  # of a span, which is at most half of its text
    shares: tuple[float, float] = (0.3, 0.15)  # that the answer has of the rest, and of the span
    words_per_example: int = 32
    worker: ClassVar[type[ChoiceWorker]] = SpanWorker
    reach = REACH

    @cached_property
    def _examples(self) -> np.ndarray:
        lengths = self.texts.lengths
        repeats = -(-lengths // self.words_per_example) * (lengths > 1)
        numbers = np.repeat(np.arange(len(lengths), dtype=np.int32), repeats)
        return np.column_stack([numbers, numbers])

    def __len__(self) -> int:
        return len(self._examples)

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        return self._examples

    def row_lists(self) -> list[Ragged]:
        return [self.texts]


@dataclass(frozen=True, eq=False)
class Pairs:
    """One text is the query, and another its answer. No right answer is a rival of another."""

    texts: Ragged
    is_sublinear: bool
    pairs: np.ndarray  # the numbers of a query and of its answer
    share: float = 0.9  # of a text's words that an example keeps
    worker: ClassVar[type[ChoiceWorker]] = PairWorker
    reach = REACH

    @cached_property
    def groups(self) -> np.ndarray:
        """Each text's id as an answer."""
        return np.arange(len(self.texts.offsets) - 1, dtype=np.int32)

    @cached_property
    def rights(self) -> Ragged:
        """The ids that answer each text, which include its own."""
        own = np.column_stack([self.groups, self.groups])
        return links_of(np.vstack([self.pairs, own]), len(own))

    def __len__(self) -> int:
        return len(self.pairs)

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        return self.pairs

    def row_lists(self) -> list[Ragged]:
        return [self.texts]


@dataclass(frozen=True, eq=False)
class Labelled:
    """In each epoch, a text's answer is a random other text with its label."""

    texts: Ragged
    is_sublinear: bool
    groups: np.ndarray  # each text's label, as an int32 below the number of texts
    share: float = 0.9
    worker: ClassVar[type[ChoiceWorker]] = PairWorker
    reach = REACH

    @cached_property
    def rights(self) -> Ragged:
        return Ragged.singles(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        order = random.permutation(len(self))
        order = order[np.argsort(self.groups[order], kind="stable")]
        sizes = np.bincount(self.groups)
        ends, following = np.cumsum(sizes)[sizes > 0], np.arange(1, len(self) + 1)
        following[ends - 1] -= sizes[sizes > 0]  # a label's texts form a ring
        return np.column_stack([order, order[following]]).astype(np.int32)

    def row_lists(self) -> list[Ragged]:
        return [self.texts]


@dataclass(frozen=True, eq=False)
class Items:
    """An item is the answer to the rest of its basket, or to the items before it in a session.

    Those are never its rivals, since they are never recommended. Its score includes its prior. A
    rival's is lowered by the logarithm of how often a batch is expected to hold it, so that the
    batch's sum estimates the sum over all items, and the softmax is a probability.
    """

    baskets: Ragged
    query_parts: Ragged  # each item's rows in a query, with its own first
    answer_parts: Ragged
    own_shares: np.ndarray  # how often each item has its own row, beside those of its features
    priors: np.ndarray  # the logarithm of each item's share of all uses
    recency: np.ndarray | None  # for sessions, the weights of the latest items
    batch_size: int
    share: float = 0.5  # of a query's items that an example keeps
    most_answers: int = 128  # from one basket in an epoch; more took time and gained nothing
    rows_per_part: ClassVar[int] = 3  # see `item_rows`
    worker: ClassVar[type[ChoiceWorker]] = ItemWorker
    reach = REACH

    def __post_init__(self) -> None:
        """The kernel trusts what is checked here."""
        each = self.query_parts.lengths, self.answer_parts.lengths, self.own_shares, self.priors
        if {*map(len, each)} != {len(self.priors)} or self.baskets.values.max() >= len(self.priors):
            raise ValueError("the model's items no longer fit its baskets; train a new one")
        if 3 * (self.batch_size + 16) * self.longest_bag > MAX_INT32:  # entries are counted so
            raise ValueError("the items have too many features for this batch_size; lower it")

    @property
    def drawn(self) -> int:
        """Further rivals for each batch, among which rare items get their turn."""
        return self.batch_size

    @cached_property
    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        """How many items of each basket have a query, and how many of them an epoch takes."""
        lengths = self.baskets.lengths
        possible = (lengths - (self.recency is not None)) * (lengths > 1)
        return possible, np.minimum(possible, self.most_answers)

    @cached_property
    def noise(self) -> np.ndarray:
        return noise_table(self.priors, 0)

    @cached_property
    def rival_offsets(self) -> np.ndarray:
        (possible, taken), baskets = self._answers, self.baskets
        chances = np.repeat(taken / np.maximum(possible, 1), baskets.lengths)
        if self.recency is not None:
            chances[baskets.offsets[:-1][possible > 0]] = 0
        uses = np.bincount(baskets.values, chances, len(self.priors))
        expected = uses / _batches(len(self), self.batch_size) + self.drawn / len(uses)
        return np.asarray(self.priors - np.log(expected), np.float32)

    @cached_property
    def longest_bag(self) -> int:
        most = REACH if self.recency is None else len(self.recency)
        parts = max(self.query_parts.lengths.max(), self.answer_parts.lengths.max())
        return int(min(most, self.baskets.lengths.max()) * parts)

    def __len__(self) -> int:
        return int(self._answers[1].sum())

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        """A long basket gives evenly spaced answers, from a random start."""
        possible, taken = self._answers
        numbers = np.repeat(np.arange(len(taken)), taken)
        starts = random.integers(np.maximum(possible, 1))[numbers]
        steps = Ragged.of_lengths(numbers, taken).places_from_end()
        back = (starts + steps * possible[numbers]) // taken[numbers]
        return np.column_stack([numbers, self.baskets.lengths[numbers] - 1 - back]).astype(np.int32)

    def row_lists(self) -> list[Ragged]:
        return [self.query_parts, self.answer_parts]


@dataclass(frozen=True, eq=False)
class ChoiceWeights:
    examples: Examples
    rows: np.ndarray
    states: np.ndarray  # for each row, AdaGrad's sum and a scale for its steps
    batch_size: int
    scale: float  # of the cosines
    batches_per_merge = 0

    def __post_init__(self) -> None:
        """The kernel trusts what is checked here."""
        highest = max(each.values.max(initial=0) for each in self.examples.row_lists())
        if self.states.shape != (len(self.rows), 2) or highest >= len(self.rows):
            raise ValueError("the model's vectors no longer fit its vocabulary; train a new one")

    def matrices(self) -> list[np.ndarray]:
        return [self.rows, self.states]

    def tuning(self, threads: int, rate: float) -> Tuning:
        return Tuning()

    def worker(self, tuning: Tuning, stop: np.ndarray) -> ChoiceWorker:
        return self.examples.worker(self, stop)


@dataclass(frozen=True, eq=False)
class ChoiceTask:
    examples: Examples
    batch_size: int
    fingerprint: Callable[[], Fingerprint]
    weights: Callable[[], ChoiceWeights]
    commit: Callable[[], None] = lambda: None
    is_local = True
    commits_each_epoch = False

    @property
    def size(self) -> int:
        return len(self.examples)

    def batches(self, seed: int) -> Iterator[Batch[np.ndarray]]:
        """The batches are even, since a short last one would have few rivals."""
        random, size = np.random.default_rng(seed), self.size
        examples, order = self.examples.epoch(random), random.permutation(size)
        for number in range(count := _batches(size, self.batch_size)):
            start, end = size * number // count, size * (number + 1) // count
            chosen = examples.take(order[start:end], axis=0)
            yield Batch(chosen, end - start, (start / size, end / size))


def _batches(examples: int, batch_size: int) -> int:
    return -(-examples // batch_size)


def item_rows(parts: Ragged) -> tuple[Ragged, Ragged]:
    """Return each item's rows in a query, and as an answer.

    A part has a row for each side, and one that both share. That one lets "a leads to b" teach
    "b leads to a", which sparse data needs, and the others let the two differ.
    """
    shared, offsets = Items.rows_per_part * parts.values, 2 * parts.offsets
    query, answer = (np.column_stack([shared, shared + side]).reshape(-1) for side in (1, 2))
    return Ragged(query, offsets), Ragged(answer, offsets)
