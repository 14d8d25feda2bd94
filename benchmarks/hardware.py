"""Measure this machine's arithmetic and caches, and each model as a share of its limit."""

import argparse
import ctypes
import os
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import timed
from cores import mean_context, tallying

import fastembed
from fastembed._base.arrays import aligned_zeros
from fastembed.models import EncodedCorpus
from fastembed.models.word2vec import LineSentence
from fastembed.senses import MSSG
from fastembed.training.tables import keep_chances

ROW_VALUES = 112
SIZES = {"32 KB": 2**15, "512 KB": 2**19, "4 MB": 2**22, "256 MB": 2**28}
MODELS: dict[str, tuple[Any, dict[str, Any]]] = {
    "Skip-gram": (fastembed.Word2Vec, {"sg": 1}),
    "CBOW": (fastembed.Word2Vec, {}),
    "Skip-gram, 300 dimensions": (fastembed.Word2Vec, {"sg": 1, "vector_size": 300}),
    "Hierarchical softmax": (fastembed.Word2Vec, {"sg": 1, "hs": 1, "negative": 0}),
    "fastText skip-gram": (fastembed.FastText, {"sg": 1}),
    "MSSG": (MSSG, {}),
    "Doc2vec DBOW": (fastembed.Doc2Vec, {"dm": 0}),
    "Doc2vec DM": (fastembed.Doc2Vec, {}),
    "GloVe": (fastembed.GloVe, {}),
}


def throughput(function: Any, workers: int, size: int, *numbers: int) -> float:
    """Return the best of three runs, each thread with memory of its own."""
    function.restype = ctypes.c_double
    arrays = [aligned_zeros((size // 4,)) for _ in range(workers)]

    def call(array: np.ndarray) -> float:
        return function(ctypes.c_void_p(array.ctypes.data), *map(ctypes.c_int64, numbers))

    with ThreadPoolExecutor(workers) as pool:
        runs = [timed(lambda: sum(pool.map(call, arrays))) for _ in range(3)]
    return max(done / seconds for done, seconds in runs)


def measure_machine(workers: int) -> tuple[float, dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        flags = "-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"
        source, built = Path(__file__).with_suffix(".c"), f"{folder}/hardware.so"
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", built], check=True)
        probes = ctypes.CDLL(built)
    _tables.header("Threads", "Multiply-adds, G/s", *(f"Rows in {x}, M/s" for x in SIZES))
    for threads in sorted({1, workers}):
        arithmetic = throughput(probes.multiply_adds, threads, 2**12, 2**26)
        rows = {
            name: throughput(
                probes.row_updates, threads, size, 2**23, size // (4 * ROW_VALUES), size > 2**19
            )
            for name, size in SIZES.items()
        }
        _tables.row(threads, f"{arithmetic / 1e9:.0f}", *(f"{x / 1e6:.0f}" for x in rows.values()))
    return arithmetic, rows


def work_per_word(model: Any, lengths: np.ndarray, tally: Counter[str]) -> tuple[float, float]:
    """Return the multiply-adds and the row updates that one word of the corpus needs."""
    counts, words, size = model.wv.expandos["count"], lengths.sum(), model.vector_size
    if isinstance(model, fastembed.GloVe):  # a dot product and two steps; cells share one row
        return 3 * size * model.cooccurrences.nnz / words, model.cooccurrences.nnz / words
    uses = counts * keep_chances(counts, model.sample)
    kept = uses.sum() / words
    context = mean_context(lengths * kept, model.window)
    # Each product of a hidden vector and an output takes a dot product and two steps.
    if model.hs:
        nodes = np.average(np.diff(model._tree.paths().offsets), weights=uses)
        return kept * size * 3 * nodes * context, kept * (1 + nodes) * size / 100
    negatives = tally["tile_negatives"] / uses.sum()
    is_dbow = model.sg and isinstance(model, fastembed.Doc2Vec)
    pairs, sums = (1, 0) if is_dbow else (context, 0) if model.sg else (1, 6)
    sharers = 32 if model.sg or isinstance(model, fastembed.Doc2Vec) else 16  # of those negatives
    rows = 2 - is_dbow + negatives / sharers
    return kept * size * (3 * (pairs + negatives) + sums), kept * rows * size / 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    arithmetic, rows = measure_machine(options.workers)
    corpus = EncodedCorpus(LineSentence(options.corpus, None))
    lengths = np.diff(corpus._corpus.offsets)
    print()
    titles = "Multiply-adds a word", "Rows a word", "Limit, M words/s", "Set by", "Measured"
    _tables.header("Model", *titles, "Share")
    for name, (kind, arguments) in MODELS.items():
        with tallying() as tally:
            model = kind(corpus, epochs=1, workers=options.workers, **arguments)
        multiply_adds, updates = work_per_word(model, lengths, tally)
        limits = {"arithmetic": arithmetic / multiply_adds, "cache": rows["512 KB"] / updates}
        cause, speed = min(limits, key=limits.__getitem__), lengths.sum() / model.total_train_time
        cells = f"{multiply_adds:,.0f}", f"{updates:.1f}", f"{limits[cause] / 1e6:.1f}", cause
        _tables.row(name, *cells, f"{speed / 1e6:.1f}", f"{speed / limits[cause]:.0%}")


if __name__ == "__main__":
    main()
