"""Compare ways of making document vectors, by triplets from topics.

Each line of the articles is a JSON object with a "title", a "topic" and a "text". Settings were
tuned on the topics of the even lines, so the triplets here come from the odd ones.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _runs import pooled_vectors
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from fastembed import Doc2Vec, Pooler, TextEncoder
from fastembed.analysis import make_triplets, triplet_accuracy
from fastembed.models.doc2vec import TaggedDocument

TRIPLETS = 20_000
NO_TOPIC = "Uncategorized"
FOR_TOPICS = {"dm": 0, "ns_exponent": 1, "sample": 1e-4, "epochs": 30}
ENCODER = {"language": "english", "scale": 3, "epochs": 5}
WITH_WORDS = {"dm": 0, "dbow_words": 1, "window": 10, "epochs": 20}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("corpus", type=Path, help="lower-cased text for the pooled word vectors")
    query = "a title, a word to take from it and a word to add"
    parser.add_argument("--query", nargs=3, action="append", default=[], help=query)
    options = parser.parse_args()
    with options.articles.open(encoding="utf-8") as lines:
        articles = [json.loads(line) for line in lines]
    texts, titles = [words_of(x["text"]) for x in articles], [x["title"] for x in articles]
    topics = [
        x["topic"] if at % 2 and x["topic"] != NO_TOPIC else None for at, x in enumerate(articles)
    ]
    triplets = make_triplets(topics, TRIPLETS)

    def report(name: str, *runs: Any, published: Any = "") -> None:
        accuracy = 100 * np.mean([triplet_accuracy(vectors, triplets) for vectors in runs])
        _tables.row(name, f"{accuracy:.1f}", published)

    def train(seed: int, **settings: Any) -> Doc2Vec:
        return Doc2Vec(documents, **settings, seed=seed, workers=-1)

    _tables.header("Vectors", "Triplets, %", "Published, arXiv")
    for settings in ({"language": "english"}, ENCODER):
        encoded = TextEncoder(**settings).fit_transform([x["text"] for x in articles])
        report(f"`TextEncoder`, {_tables.settings(settings)}", encoded)
    documents = [TaggedDocument(words, [t]) for words, t in zip(texts, titles, strict=True)]
    report("Doc2vec, defaults", train(1).dv[titles])
    model = train(1, **WITH_WORDS)
    report(f"Doc2vec, {_tables.settings(WITH_WORDS)}", model.dv[titles], published=85.0)
    runs = (train(seed, **FOR_TOPICS).dv[titles] for seed in (1, 2, 3))
    report(f"Doc2vec, {_tables.settings(FOR_TOPICS)}; three seeds", *runs)
    for name, wv in pooled_vectors(options.corpus).items():
        published = 81.1 if name == "skip-gram" else ""
        report(f"Mean of {name} vectors", Pooler(wv).transform(texts), published=published)
        report(f"SIF of {name} vectors", Pooler(wv, "sif").fit_transform(texts))
    counts = CountVectorizer(min_df=2, stop_words="english").fit_transform(map(" ".join, texts))
    report("TF-IDF", TfidfTransformer().fit_transform(counts), published=80.4)
    mixtures = LatentDirichletAllocation(100, random_state=0).fit_transform(counts)
    report("LDA", mixtures, published=85.0)

    for title, minus, plus in options.query:
        found = model.most_similar([title, plus], [minus], topn=3)
        print(f"\n{title} - {minus} + {plus}:", ", ".join(f"{t} ({s:.2f})" for t, s in found))


if __name__ == "__main__":
    main()
