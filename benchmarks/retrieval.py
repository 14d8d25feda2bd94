"""Compare nDCG@10 of the methods of `TextIndex` with bm25s, on collections with judged queries.

A collection is NAME.documents.jsonl.xz, with a "text" on each line, and NAME.test.jsonl.xz, whose
queries also list the "relevant" documents' numbers. The defaults were tuned on SciFact's training
queries and on Cranfield's even ones, so the odd queries' score is given in brackets.
"""

import argparse
import json
import lzma
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import timed

from fastembed import TextIndex

GAINS = 1 / np.log2(np.arange(2, 12))
Run = tuple[list[list[int]], float]  # each query's ten documents, and the seconds to index


def records(path: str) -> list[dict[str, Any]]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def collection(name: str, part: str = "test") -> tuple[list[str], list[str], list[list[int]]]:
    """Return the documents, the queries, and the documents that are relevant to each."""
    documents, judged = (records(f"{name}.{x}.jsonl.xz") for x in ("documents", part))
    texts, queries = ([x["text"] for x in rows] for rows in (documents, judged))
    return texts, queries, [x["relevant"] for x in judged]


def ndcg(found: list[int], relevant: list[int]) -> float:
    gain = sum(GAINS[rank] for rank, key in enumerate(found) if key in relevant)
    return float(gain / GAINS[: len(set(relevant))].sum())


def by_bm25s(texts: list[str], queries: list[str]) -> Run:
    import bm25s
    import Stemmer

    how = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    _, took = timed(lambda: index.index(bm25s.tokenize(texts, **how), show_progress=False))
    return index.retrieve(bm25s.tokenize(queries, **how), show_progress=False)[0].tolist(), took


def by_index(texts: list[str], queries: list[str], method: str, **settings: Any) -> Run:
    index, took = timed(TextIndex, texts, method, **settings)
    return [[hit.key for hit in hits] for hits in index.search_batch(queries)], took


def methods(seeds: int) -> dict[str, list[Callable[..., Run]]]:
    stemmed = partial(by_index, language="english")
    return {
        "`tfidf`, without a language": [partial(by_index, method="tfidf")],
        "`bm25`, without a language": [partial(by_index, method="bm25")],
        "bm25s, with stems": [by_bm25s],
        "`bm25`": [partial(stemmed, method="bm25")],
    } | {
        f"`{method}`": [partial(stemmed, method=method, seed=1 + x) for x in range(seeds)]
        for method in ("encoder", "hybrid")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="+", metavar="NAME")
    parser.add_argument("--queries", default="test", help="in place of test in the file's name")
    parser.add_argument("--seeds", type=int, default=1, help="of the encoder, which are averaged")
    options = parser.parse_args()
    names = [Path(name).name for name in options.collections]
    collections = [collection(name, options.queries) for name in options.collections]
    _tables.header("Method", *names, f"Seconds to index {names[-1]}")
    for title, searches in methods(options.seeds).items():
        cells = []
        for texts, queries, relevant in collections:
            found, times = zip(*(search(texts, queries) for search in searches), strict=True)
            scores = 100 * np.mean([list(map(ndcg, each, relevant)) for each in found], axis=0)
            cells.append(f"{scores.mean():.1f} ({scores[1::2].mean():.1f})")
        _tables.row(title, *cells, _tables.seconds(np.mean(times)))


if __name__ == "__main__":
    main()
