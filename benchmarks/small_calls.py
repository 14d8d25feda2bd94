"""Time the calls that online learning and services make, on a small and a large vocabulary.

Each figure is the median of many calls, in milliseconds. The first call, which builds the tables
that later ones use, is shown apart. A call of `train` ends by reading `wv.vectors`, since our
FastText leaves composing them until then, and gensim's does it at once.
"""

import argparse
import statistics
from collections.abc import Callable
from importlib import import_module

import _tables
import numpy as np
from _processes import in_child, serve, timed

MODELS = "Word2Vec", "FastText", "Doc2Vec"
SENTENCES, SENTENCE_WORDS = 5, 20
_CALLS, _SECONDS = 200, 2


def times_of(call: Callable[[int], object]) -> list[float]:
    """Return the first call's time, and the median of the later ones."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < _CALLS and sum(times[1:]) < _SECONDS):
        times.append(timed(call, len(times))[1])
    return [1000 * times[0], 1000 * statistics.median(times[1:])]


def measure(library: str, name: str, size: int) -> dict[str, list[float]]:
    models, generator = import_module(f"{library}.models"), np.random.default_rng(0)
    words = [f"{row * 2_654_435_761 % 2**32:x}" for row in range(size)]
    counts = 5 + 10 * size // np.arange(1, size + 1)
    drawn = generator.choice(size, (_CALLS, SENTENCES, SENTENCE_WORDS), p=counts / counts.sum())
    texts = corpora = [[[words[id] for id in ids] for ids in each] for each in drawn.tolist()]
    model = getattr(models, name)(min_count=1)
    if name == "Doc2Vec":  # whose tags must come from documents
        tagged = models.doc2vec.TaggedDocument
        model.build_vocab([tagged(words[tag::100], [tag]) for tag in range(100)])
        corpora = [[tagged(text, [tag]) for tag, text in enumerate(each)] for each in texts]
        model.wv.expandos["count"] = counts[np.argsort([model.wv.get_index(x) for x in words])]
        model.make_cum_table()
    else:
        model.build_vocab_from_freq(dict(zip(words, counts.tolist(), strict=True)))

    def train(at: int) -> int:
        model.train(corpora[at], total_examples=SENTENCES, epochs=1)
        return len(model.wv.vectors)

    calls = {"train": train}
    if name == "Doc2Vec":
        calls["infer_vector"] = lambda at: model.infer_vector(texts[at][0])
    return {call: times_of(function) for call, function in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, nargs="+", default=[10_000, 200_000])
    options = parser.parse_args()
    _tables.header("Call", "Words", "ms", "gensim's", "Ratio", "First call's")
    for name in MODELS:
        for size in options.words:
            ours, theirs = (in_child(library, name, size) for library in ("fastembed", "gensim"))
            for call in ours:
                first, later = zip(ours[call], theirs[call], strict=True)
                cells = *_tables.race(*later), f"{first[1] / first[0]:.2f}"
                _tables.row(f"`{name}.{call}`", f"{size:,}", *cells)


if __name__ == "__main__":
    serve(measure)
    main()
