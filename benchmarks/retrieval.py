"""Compare nDCG@10 of the methods of `TextIndex` with bm25s, on collections with judged queries.

A collection is NAME.documents.jsonl.xz, with a "text" on each line, and NAME.test.jsonl.xz, whose
queries also list the "relevant" documents' numbers. The defaults were tuned on SciFact's training
queries and on Cranfield's even ones, so the odd queries have a column of their own.
"""

import argparse
import json
import lzma
import time
from importlib.util import find_spec
from typing import Any

import _tables
import numpy as np

from fastembed import TextIndex

GAINS = 1 / np.log2(np.arange(2, 12))


def records(path: str) -> list[dict[str, Any]]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def by_bm25s(texts: list[str], queries: list[str]) -> tuple[list[list[int]], float]:
    import bm25s
    import Stemmer

    how = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    began, index = time.perf_counter(), bm25s.BM25()
    index.index(bm25s.tokenize(texts, **how), show_progress=False)
    took = time.perf_counter() - began
    return index.retrieve(bm25s.tokenize(queries, **how), show_progress=False)[0].tolist(), took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", metavar="NAME")
    parser.add_argument("--queries", default="test", help="in place of test in the file's name")
    parser.add_argument("--seeds", type=int, default=1, help="of the encoder, which are averaged")
    options = parser.parse_args()
    _tables.header("Collection", "Method", "nDCG@10", "Odd queries", "Seconds to index")
    for collection in options.collections:
        measure(collection, options)


def measure(collection: str, options: argparse.Namespace) -> None:
    texts = [x["text"] for x in records(f"{collection}.documents.jsonl.xz")]
    judged = records(f"{collection}.{options.queries}.jsonl.xz")
    queries, relevant = [x["text"] for x in judged], [set(x["relevant"]) for x in judged]

    def report(name: str, *runs: tuple[list[list[int]], float]) -> None:
        scores = 100 * np.mean([list(map(ndcg, found, relevant)) for found, _ in runs], axis=0)
        means = (f"{np.mean(x):.1f}" for x in (scores, scores[1::2]))
        took = _tables.seconds(np.mean([took for _, took in runs]))
        _tables.row(collection.rpartition("/")[2], name, *means, took)

    def search(method: str, **settings: Any) -> tuple[list[list[int]], float]:
        began, index = time.perf_counter(), TextIndex(texts, method, **settings)
        took = time.perf_counter() - began
        return [[hit.key for hit in hits] for hits in index.search_batch(queries)], took

    report("`tfidf`, without a language", search("tfidf"))
    report("`bm25`, without a language", search("bm25"))
    if find_spec("bm25s"):
        report("bm25s, with stems", by_bm25s(texts, queries))
    report("`bm25`", search("bm25", language="english"))
    for method in ("encoder", "hybrid"):
        seeds = range(1, 1 + options.seeds)
        report(f"`{method}`", *(search(method, language="english", seed=x) for x in seeds))


def ndcg(found: list[int], relevant: set[int]) -> float:
    gain = sum(GAINS[rank] for rank, key in enumerate(found) if key in relevant)
    return float(gain / GAINS[: len(relevant)].sum())


if __name__ == "__main__":
    main()
