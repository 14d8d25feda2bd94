"""Predicting each word from its window: word2vec, fastText, doc2vec and MSSG."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastembed._kernels import WindowWorker
from fastembed.corpus.encoded import BATCH_WORDS
from fastembed.tasks.bands import Band
from fastembed.tasks.inputs import Documents, Extra, Rows
from fastembed.tasks.losses import HierarchicalSoftmax, Loss, NegativeSampling
from fastembed.tasks.means import SharedMeans
from fastembed.tasks.sentences import Sentences, Span
from fastembed.training.task import Batch, Fingerprint
from fastembed.training.tuning import Composer, Inputs, Tuning, Workload, for_windows


class Window(NamedTuple):
    composer: Composer  # how its rows become hidden vectors; in skip-gram, each is one
    size: int  # on each side
    shrinks: bool = True  # to a random size at each position

    @property
    def band(self) -> Band:
        return Band.of(self.size, self.shrinks)


@dataclass(frozen=True, eq=False)
class WindowWeights:
    """A window's input rows are composed into hidden vectors, which meet the losses."""

    words: Rows
    extra: Extra
    losses: tuple[Loss, ...]
    window: Window
    compute_loss: bool = False
    batch_words: int = 10_000  # words between changes of the rate
    is_frozen: bool = False  # only the documents change
    means: SharedMeans | None = None

    def __post_init__(self) -> None:
        """The kernels trust what is checked here."""
        words, extra = self.words.matrix, self.extra
        if not (
            all(x.dtype == np.float32 and x.flags.c_contiguous for x in self.matrices())
            and (self.is_frozen or all(x.flags.carray for x in self.matrices()))
            and self.words.fits(words.shape[1])
            and all(x.outputs.shape == (len(words), self.hidden_width) for x in self.losses)
            and all(loss.targets == len(words) for loss in self.losses)
            and (extra is None or (extra.rows.fits(words.shape[1]) and extra.fits(words)))
        ):
            raise ValueError(
                "the model's weights, counts and tree do not describe the same words; "
                "change the vocabulary through build_vocab(update=True)"
            )

    @property
    def hidden_width(self) -> int:
        width = int(self.words.matrix.shape[1])
        if self.window.composer == "concatenate" and isinstance(self.extra, Documents):
            return (self.extra.joined_tags + 2 * self.window.size) * width
        return width

    @property
    def inputs(self) -> Inputs:
        return self.extra.kind if self.extra else "words"

    @property
    def batches_per_merge(self) -> int:
        return 0 if self.inputs == "senses" else 1  # each copy would number senses in its own way

    def matrices(self) -> list[np.ndarray]:
        extra = [self.extra.rows.matrix] if self.extra else []
        return [self.words.matrix, *(loss.outputs for loss in self.losses), *extra]

    def with_matrices(self, matrices: list[np.ndarray]) -> "WindowWeights":
        pairs = zip(self.losses, matrices[1:], strict=False)
        losses = tuple(replace(loss, outputs=outputs) for loss, outputs in pairs)
        extra = self.extra and replace(self.extra, rows=Rows(matrices[-1], self.extra.rows.locks))
        return replace(self, words=Rows(matrices[0], self.words.locks), extra=extra, losses=losses)

    @property
    def sampling(self) -> NegativeSampling | None:
        return next((x for x in self.losses if isinstance(x, NegativeSampling)), None)

    def tuning(self, threads: int, rate: float) -> Tuning:
        sampling = self.sampling
        locks = self.words.locks, self.extra.rows.locks if self.extra else None
        work = Workload(
            words=len(self.words.matrix),
            width=self.hidden_width,
            composer=self.window.composer,
            window=self.window.size,
            negatives=sampling.negatives if sampling else 0,
            has_tree=any(isinstance(loss, HierarchicalSoftmax) for loss in self.losses),
            inputs=self.inputs,
            is_frozen=self.is_frozen,
            has_locks=any(each is not None for each in locks),
            has_even_counts=sampling is not None and sampling.noise.has_even_counts,
            shrinks=self.window.shrinks,
        )
        return for_windows(work, threads, rate)

    def shared_means(self, tuning: Tuning) -> np.ndarray | None:
        if not (self.means and tuning.shares_means):
            return None
        return self.means.open(self.words.matrix, partial(self.worker, Tuning(), np.zeros(1, "i")))

    def worker(self, tuning: Tuning, stop: np.ndarray) -> WindowWorker:
        return WindowWorker(self, tuning, stop)


class WindowTask:
    is_local = True
    commits_each_epoch = False

    def __init__(self, sentences: Sentences, weights: Callable[[], WindowWeights]) -> None:
        self.sentences, self._weights = sentences, weights
        self._means = SharedMeans(sentences.words)

    def weights(self) -> WindowWeights:
        weights = self._weights()
        has_threads = (self.size or 0) > BATCH_WORDS  # a small call is spared checking them again
        return replace(weights, means=self._means) if has_threads else weights

    def commit(self) -> None:
        self._means.settle()

    @property
    def size(self) -> int | None:
        return self.sentences.words

    def fingerprint(self) -> Fingerprint:
        return self.sentences.fingerprint()

    def batches(self, seed: int) -> Iterator[Batch[Span]]:
        return self.sentences.batches()
