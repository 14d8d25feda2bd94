"""Compare the methods of `TextIndex`, by finding articles from their titles.

Each line of the articles is a JSON object with a "title" and a "text". The methods' settings were
tuned on the titles of every tenth line from line 0; the queries here are every fourth from line 1.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _runs import pooled_vectors
from documents import words_of

from fastembed import Doc2Vec, TextIndex
from fastembed.models.doc2vec import TaggedDocument


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("corpus", type=Path, help="lower-cased text for the pooled word vectors")
    options = parser.parse_args()
    with options.articles.open(encoding="utf-8") as lines:
        articles = [json.loads(line) for line in lines]
    texts, asked = [x["text"] for x in articles], range(1, len(articles), 4)
    titles = [articles[at]["title"] for at in asked]

    def report(name: str, found: Any) -> None:
        pairs = list(zip(asked, found, strict=True))
        shares = (np.mean([at in keys[:k] for at, keys in pairs]) for k in (1, 10))
        _tables.row(name, *(f"{share:.2f}" for share in shares))

    def search(name: str, method: str, **settings: Any) -> None:
        found = TextIndex(texts, method, **settings).search_batch(titles)
        report(name, [[hit.key for hit in hits] for hits in found])

    _tables.header("Method", "The article is first", "Or in the first ten")
    for method in ("bm25", "encoder", "hybrid"):
        search(f'`{method}`, `language="english"`', method, language="english")
    search("`tfidf`", "tfidf")
    search("`lsa`", "lsa")
    for name, wv in pooled_vectors(options.corpus).items():
        search(f"`pooling` of {name} vectors", "pooling", vectors=wv)
    search("`doc2vec`", "doc2vec")
    model = Doc2Vec([TaggedDocument(words_of(x), [at]) for at, x in enumerate(texts)], workers=-1)
    found = model.dv.most_similar_batch(model.infer_vectors(map(words_of, titles)))
    report("`Doc2Vec` and `infer_vector` at their defaults", [[*dict(hits)] for hits in found])


if __name__ == "__main__":
    main()
