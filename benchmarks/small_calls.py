"""Time the calls that online learning and services make, on a small and a large vocabulary.

Each figure is the median of many calls, in milliseconds. The first call, which builds the tables
that later ones use, is shown apart.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from importlib import import_module

import _tables
import numpy as np
from _processes import in_child, serve

MODELS = {
    "`Word2Vec`": ("Word2Vec", {}),
    "`Word2Vec`, `hs=1`": ("Word2Vec", {"hs": 1, "negative": 0}),
    "`FastText`": ("FastText", {}),
    "`Doc2Vec`": ("Doc2Vec", {}),
}
SENTENCES, SENTENCE_WORDS = 5, 20
_CALLS, _SECONDS = 200, 3


def times_of(call: Callable[[int], object], clock: Callable[[], float]) -> list[float]:
    """Return the first call's time, and the median of the later ones."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < _CALLS and sum(times[1:]) < _SECONDS):
        start = clock()
        call(len(times))
        times.append(clock() - start)
    return [1000 * times[0], 1000 * statistics.median(times[1:])]


def measure(library: str, title: str, size: int, counts_cpu: bool) -> dict[str, list[float]]:
    (name, arguments), models = MODELS[title], import_module(f"{library}.models")
    generator, clock = (
        np.random.default_rng(0),
        time.process_time if counts_cpu else time.perf_counter,
    )
    words = [f"{row * 2_654_435_761 % 2**32:x}" for row in range(size)]
    counts = 5 + 10 * size // np.arange(1, size + 1)
    drawn = generator.choice(size, (_CALLS, SENTENCES, SENTENCE_WORDS), p=counts / counts.sum())
    texts = corpora = [[[words[id] for id in ids] for ids in each] for each in drawn.tolist()]
    model = getattr(models, name)(min_count=1, **arguments)
    if name == "Doc2Vec":  # whose tags must come from documents
        tagged = models.doc2vec.TaggedDocument
        model.build_vocab([tagged(words[tag::100], [tag]) for tag in range(100)])
        corpora = [[tagged(text, [tag]) for tag, text in enumerate(each)] for each in texts]
        model.wv.expandos["count"] = counts[np.argsort([model.wv.get_index(x) for x in words])]
        model.make_cum_table()
    else:
        model.build_vocab_from_freq(dict(zip(words, counts.tolist(), strict=True)))
    calls = {"train": lambda at: model.train(corpora[at], total_examples=SENTENCES, epochs=1)}
    if name == "Doc2Vec":
        calls["infer_vector"] = lambda at: model.infer_vector(texts[at][0])
    return {call: times_of(function, clock) for call, function in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    _tables.header("Model", "Call", "Words", "ms", "gensim's", "Ratio", "First call", "gensim's")
    for title in MODELS:
        for size in options.words:
            ours, theirs = (in_child(x, title, size, options.cpu) for x in ("fastembed", "gensim"))
            for call in ours:
                firsts = (_tables.seconds(each[call][0]) for each in (ours, theirs))
                race = _tables.race(ours[call][1], theirs[call][1])
                _tables.row(title, f"`{call}`", f"{size:,}", *race, *firsts)


if __name__ == "__main__":
    serve(measure)
    main()
