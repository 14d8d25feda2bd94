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
from _runs import pooled_vectors
from sklearn.feature_extraction.text import TfidfVectorizer

from fastembed import Doc2Vec, Pooler, TextEncoder
from fastembed.analysis import make_triplets, triplet_accuracy
from fastembed.models.doc2vec import TaggedDocument

TRIPLETS = 20_000
NO_TOPIC = "Uncategorized"
FOR_TOPICS = {"dm": 0, "ns_exponent": 1, "sample": 1e-4, "epochs": 30}
ENCODER = {"language": "english", "scale": 3, "epochs": 5}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("corpus", type=Path, help="lower-cased text for the pooled word vectors")
    options = parser.parse_args()
    with options.articles.open(encoding="utf-8") as lines:
        articles = [json.loads(line) for line in lines]
    texts, titles = [words_of(x["text"]) for x in articles], [x["title"] for x in articles]
    topics = [
        x["topic"] if at % 2 and x["topic"] != NO_TOPIC else None for at, x in enumerate(articles)
    ]
    triplets = make_triplets(topics, TRIPLETS)

    def report(name: str, vectors: Any) -> None:
        _tables.row(name, f"{100 * triplet_accuracy(vectors, triplets):.1f}")

    _tables.header("Vectors", "Triplets, %")
    for settings in ({"language": "english"}, ENCODER):
        encoded = TextEncoder(**settings).fit_transform([x["text"] for x in articles])
        report(f"`TextEncoder`, {_tables.settings(settings)}", encoded)
    documents = [TaggedDocument(words, [t]) for words, t in zip(texts, titles, strict=True)]
    for name, settings in ("defaults", {}), (_tables.settings(FOR_TOPICS), FOR_TOPICS):
        report(f"Doc2vec, {name}", Doc2Vec(documents, **settings, workers=-1).dv[titles])
    for name, wv in pooled_vectors(options.corpus).items():
        report(f"Mean of {name} vectors", Pooler(wv).transform(texts))
        report(f"SIF of {name} vectors", Pooler(wv, "sif").fit_transform(texts))
    tfidf = TfidfVectorizer(min_df=2, stop_words="english")
    report("TF-IDF", tfidf.fit_transform(map(" ".join, texts)))


if __name__ == "__main__":
    main()
