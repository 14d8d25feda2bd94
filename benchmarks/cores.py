"""Measure how training scales over this machine's cores, and count what would stop it on more.

Cores slow each other down by writing the same rows. So this counts the writes to the 128 commonest
rows of the shared matrices, which needs threads but not cores. Speed is shown only where each
thread has a core.
"""

import argparse
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import _tables
import joblib
import numpy as np

from fastembed import Word2Vec
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence
from fastembed.tasks.windows import WindowWeights
from fastembed.training.tables import keep_chances

COMMONEST = 128  # as in _native/rows.pxd


def mean_context(lengths: np.ndarray, window: int) -> float:
    """The mean number of words within a random reach, in sentences of these lengths."""
    pairs = (
        2 * np.maximum(lengths - d, 0).sum() * (1 - (d - 1) / window) for d in range(1, 1 + window)
    )
    return sum(pairs) / lengths.sum()


def hogwild_writes(model: Word2Vec, lengths: np.ndarray) -> float:
    """The expected count for a trained word, if every step went straight to the shared rows."""
    counts = model.wv.expandos["count"]
    uses = counts * keep_chances(counts, model.sample)
    as_word, as_noise = (x[:COMMONEST].sum() / x.sum() for x in (uses, counts**model.ns_exponent))
    context = mean_context(lengths * uses.sum() / lengths.sum(), model.window)
    outputs = as_word + model.negative * as_noise
    return float(context * as_word + outputs * (context if model.sg else 1))


@contextmanager
def tallying() -> Iterator[Counter[str]]:
    """Sum the counts of all the workers that are made meanwhile. They are there at the end."""
    made, make, totals = [], WindowWeights.worker, Counter[str]()

    def worker(*arguments: Any) -> Any:
        made.append(make(*arguments))
        return made[-1]

    with mock.patch.object(WindowWeights, "worker", worker):
        yield totals
    for each in made:
        totals.update(each.tally())


def train(corpus: EncodedCorpus, sg: int, threads: int) -> tuple[Word2Vec, float]:
    """Return the model after one epoch, and its writes for a trained word if they were counted."""
    model = Word2Vec(sg=sg, workers=threads)
    model.build_vocab(corpus)
    with tallying() as tally:
        trained, _ = model.train(corpus, total_examples=model.corpus_count, epochs=1)
    return model, tally["common_writes"] / trained or math.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="tokenised text, a sentence a line")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2, 4, 8, 16, 32, 64])
    options = parser.parse_args()
    corpus = EncodedCorpus(LineSentence(options.corpus, None))
    lengths = np.diff(corpus._corpus.offsets)
    _tables.header("Model", "Threads", "M words/s", "Writes a word", "Plain Hogwild's", "Share")
    for name, sg in (("Skip-gram", 1), ("CBOW", 0)):
        for threads in options.threads:
            model, writes = train(corpus, sg, threads)
            plain, has_cores = hogwild_writes(model, lengths), threads <= joblib.cpu_count()
            speed = lengths.sum() / model.total_train_time / 1e6 if has_cores else math.nan
            cells = (speed, ".1f"), (writes, ".2f"), (plain, ".2f"), (writes / plain, ".0%")
            _tables.row(name, threads, *(_tables.number(*cell) for cell in cells))


if __name__ == "__main__":
    main()
