"""Time queries, evaluation and loading against gensim, and the approximate index's recall."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import _tables
import gensim
import numpy as np
from _processes import timed
from _runs import skipgram_vectors

from fastembed import KeyedVectors
from fastembed.similarities import UsearchIndexer

Theirs = gensim.models.KeyedVectors


def compare(
    title: str, theirs: Callable[[], Any], ours: Callable[[], Any], repeats: int = 1
) -> Any:
    """Print each side's least time, and return their answers."""
    (expected, slow), (found, fast) = (
        min((timed(call) for _ in range(count)), key=lambda run: run[1])
        for call, count in ((theirs, repeats), (ours, max(repeats, 3)))
    )
    _tables.row(title, *_tables.race(fast, slow))
    return expected, found


def compare_large(size: int, folder: str) -> None:
    ours = KeyedVectors(100)
    rows = np.random.default_rng(0).normal(size=(size, 100))
    ours.add_vectors([f"word{i}" for i in range(size)], rows)
    theirs, keys = ours.to_gensim(), ours.index_to_key[:: size // 1000]
    theirs.fill_norms()
    answers = compare(
        "1,000 queries, as one batch against its loop",
        lambda: [theirs.most_similar(key) for key in keys],
        partial(ours.most_similar_batch, keys),
    )
    assert len({tuple(hits[0][0] for hits in each) for each in answers}) == 1
    for title, binary in (("Load text", False), ("Load binary", True)):
        ours.save_word2vec_format(path := f"{folder}/vectors", binary=binary)
        kinds = Theirs, KeyedVectors
        compare(title, *(partial(kind.load_word2vec_format, path, binary=binary) for kind in kinds))
    theirs.save(f"{folder}/theirs")
    ours.save(f"{folder}/ours")
    compare(
        "Map and look up",
        lambda: Theirs.load(f"{folder}/theirs", mmap="r")[keys[-1]].sum(),
        lambda: KeyedVectors.load(f"{folder}/ours", mmap="r")[keys[-1]].sum(),
        repeats=3,
    )


def compare_single(size: int, width: int) -> None:
    """Time one query after another, and then with the array held, which rules out a coarse copy."""
    ours = KeyedVectors(width)
    rows = np.random.default_rng(0).standard_normal((size, width), np.float32)
    ours.add_vectors([f"word{i}" for i in range(size)], rows)
    theirs, keys = ours.to_gensim(), ours.index_to_key[:: size // 50]
    theirs.fill_norms()

    def ask(wv: Any) -> tuple[list[Any], float, float]:
        time.sleep(0.5)  # until the threads of gensim's BLAS have stopped spinning
        answers, seconds = zip(*(timed(wv.most_similar, key) for key in keys), strict=True)
        names = [{key for key, _ in hits} for hits in answers]
        return names, 1000 * float(np.median(seconds)), 1000 * max(seconds)

    (expected, slow, _), (found, fast, longest) = ask(theirs), ask(ours)
    rows = ours.vectors
    exact, plain, _ = ask(ours)
    assert found == exact == expected
    others = _tables.seconds(longest), _tables.seconds(plain), f"{slow / plain:.1f}"
    _tables.row(f"{size:,} vectors of {width}", *_tables.race(fast, slow), *others)


def measure_index(wv: KeyedVectors) -> None:
    index, seconds = timed(UsearchIndexer, wv)
    queries = list(wv.vectors[:: len(wv) // 1000])
    exact, slow = timed(lambda: [wv.most_similar([query]) for query in queries])
    found, fast = timed(lambda: [wv.most_similar([query], indexer=index) for query in queries])
    shared = [len(dict(a).keys() & dict(b).keys()) for a, b in zip(exact, found, strict=True)]
    print(
        f"\n`UsearchIndexer` indexes {len(wv):,} vectors in {seconds:.0f} s. It then finds "
        f"{np.mean(shared) / 10:.1%} of the ten nearest,\nin {1000 * fast / len(queries):.2f} ms "
        f"a query against {1000 * slow / len(queries):.2f} ms for the exact search."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="without it, single queries are timed")
    parser.add_argument("analogies", nargs="?")
    parser.add_argument("--size", type=int, default=400_000, help="random vectors to search")
    options = parser.parse_args()
    if options.corpus and not options.analogies:
        parser.error("give the analogies too")
    if options.corpus is None:
        others = "Longest, with the copy's making", "Without the copy", "Ratio"
        _tables.header("One query among", "Milliseconds", "gensim's", "Ratio", *others)
        for shape in ((1000, 100), (20_000, 100), (100_000, 100), (10**6, 100), (10**6, 300)):
            compare_single(*shape)
        return
    _tables.header("Task", "Seconds", "gensim's", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        compare_large(options.size, folder)
    wv = KeyedVectors.load_word2vec_format(skipgram_vectors(options.corpus), binary=True)
    calls = (
        partial(each.evaluate_word_analogies, options.analogies) for each in (wv.to_gensim(), wv)
    )
    (expected, _), (found, _) = compare("Analogies, with the same score", *calls)
    assert abs(found - expected) < 1e-3
    measure_index(wv)


if __name__ == "__main__":
    main()
