"""Running a kernel on one batch that a test has made by hand."""

import numpy as np

from fastembed.tasks.sentences import Span, selection_table
from fastembed.training.task import Batch
from fastembed.training.tuning import Tuning

PLAIN = Tuning()


def take_batch(weights, data, rate, tuning=PLAIN):
    """Return how much was trained on, the loss, and whether it diverged."""
    worker = weights.worker(tuning, np.zeros(1, np.intc))
    return worker.train(Batch(data, 1, (0, 1)), 7, 0, rate, rate)


def take_windows(weights, sentences, rate, centres=None, tuning=PLAIN, tags=None):
    """Ids are rows, and no word is subsampled."""
    selection = selection_table(np.ones(len(weights.words.matrix)))
    span = Span(*sentences, selection, *(centres or (0, len(sentences.values))), tags)
    return take_batch(weights, span, rate, tuning)
