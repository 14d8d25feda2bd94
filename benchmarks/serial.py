"""Measure how much of a whole training call runs on one thread, which limits what cores can gain.

A run on a busy machine overstates the first figure. The second counts all that the calling thread
does, even while the workers are busy too, so it is what no number of cores could shorten.
"""

import argparse
import json
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import _tables
from _processes import peak_mb

from fastembed import models
from fastembed.models.callbacks import CallbackAny2Vec

WORKERS = 2


class Clock(CallbackAny2Vec):
    """Notes the seconds of wall time, of all threads, and of the calling thread."""

    def __init__(self) -> None:
        self.marks: list[tuple[float, float, float]] = []

    def mark(self, model: Any = None) -> None:
        self.marks.append((time.perf_counter(), time.process_time(), time.thread_time()))

    on_train_begin = on_train_end = mark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised text, a sentence a line")
    parser.add_argument("--model", default="Word2Vec", help="the name of its class")
    parser.add_argument("--arguments", type=json.loads, default={"sg": 1}, help="as JSON")
    parser.add_argument("--lists", action="store_true", help="train from token lists")
    options = parser.parse_args()
    kind, clock, lists = getattr(models, options.model), Clock(), None
    if options.lists and options.model == "Doc2Vec":
        lists = list(models.doc2vec.TaggedLineDocument(options.corpus))
    elif options.lists:
        lists = list(models.word2vec.LineSentence(options.corpus, None))
    file = None if options.lists else options.corpus
    clock.mark()
    kind(lists, file, workers=WORKERS, callbacks=[clock], **options.arguments)
    clock.mark()
    parts = "Before the epochs", "The epochs", "After them", "Whole call"
    spans = [*pairwise(clock.marks), (clock.marks[0], clock.marks[-1])]
    whole = clock.marks[-1][0] - clock.marks[0][0]
    _tables.header("Part", "Seconds", "With one thread busy", "In the calling thread")
    for title, (start, end) in zip(parts, spans, strict=True):
        wall, busy, caller = (b - a for a, b in zip(start, end, strict=True))
        alone = min(max(WORKERS * wall - busy, 0), wall)  # one of the two cores had nothing to do
        shares = (f"{each:.2f} s, {each / whole:.1%}" for each in (alone, caller))
        _tables.row(title, f"{wall:.2f}", *shares)
    print(f"\nPeak memory: {peak_mb():.0f} MB")


if __name__ == "__main__":
    main()
