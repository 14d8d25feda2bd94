"""Time queries and loading against gensim, and the approximate index's recall."""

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
from _runs import loaded, skipgram_vectors

from fastembed import KeyedVectors
from fastembed.similarities import UsearchIndexer

Theirs = gensim.models.KeyedVectors
QUERIES = 100


def compare(title: str, theirs: Callable[[], Any], ours: Callable[[], Any]) -> tuple[Any, Any]:
    """Print the time of each side's one run, and return their answers."""
    expected, slow = timed(theirs)
    time.sleep(0.5)  # until the threads of gensim's BLAS have stopped spinning
    found, fast = timed(ours)
    _tables.row(title, *_tables.race(fast, slow))
    return expected, found


def random_vectors(size: int) -> tuple[Any, KeyedVectors]:
    ours = KeyedVectors(100)
    rows = np.random.default_rng(0).standard_normal((size, 100), np.float32)
    ours.add_vectors([f"word{i}" for i in range(size)], rows)
    return ours.to_gensim(), ours


def compare_queries(size: int, in_detail: bool) -> None:
    """The first queries include gensim's lengths and our copy in bytes, each made once."""
    theirs, ours = random_vectors(size)
    keys = ours.index_to_key[:: size // QUERIES][:QUERIES]

    def race(title: str, ask: Callable[[], Any]) -> None:
        answers = compare(title, lambda: list(map(theirs.most_similar, keys)), ask)
        assert len({tuple(hits[0][0] for hits in each) for each in answers}) == 1

    race(f"{QUERIES} queries among {size:,}", lambda: list(map(ours.most_similar, keys)))
    if in_detail:
        held = ours.vectors  # which rules out the copy
        race("The same, without the copy", lambda: list(map(ours.most_similar, keys)))
        del held
        race("The same, by `most_similar_batch`", partial(ours.most_similar_batch, keys))


def compare_loading(size: int, folder: str) -> None:
    theirs, ours = random_vectors(size)
    kinds = Theirs, KeyedVectors
    for title, binary in ((f"Load {size:,} from text", False), ("From binary", True)):
        ours.save_word2vec_format(path := f"{folder}/vectors", binary=binary)
        compare(title, *(partial(kind.load_word2vec_format, path, binary=binary) for kind in kinds))
    theirs.save(f"{folder}/theirs")
    ours.save(f"{folder}/ours")
    compare(
        "Map them, and look one up",
        lambda: Theirs.load(f"{folder}/theirs", mmap="r")["word0"].sum(),
        lambda: KeyedVectors.load(f"{folder}/ours", mmap="r")["word0"].sum(),
    )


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
    parser.add_argument("corpus", type=Path, help="for the vectors of the approximate index")
    parser.add_argument("--size", type=int, default=1_000_000, help="random vectors to search")
    options = parser.parse_args()
    _tables.header("Task", "Seconds", "gensim's", "Ratio")
    compare_queries(options.size // 50, in_detail=False)
    compare_queries(options.size, in_detail=True)
    with tempfile.TemporaryDirectory() as folder:
        compare_loading(options.size // 5, folder)
    measure_index(loaded(skipgram_vectors(options.corpus)))


if __name__ == "__main__":
    main()
