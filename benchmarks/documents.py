"""Compare ways of making document vectors: by triplets from topics, and by rated sentence pairs.

Each line of the articles is a JSON object with a "title", a "topic" and a "text".
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import _tables
from _runs import skipgram_vectors
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from fastembed import Doc2Vec, KeyedVectors, Pooler
from fastembed.analysis import (
    make_triplets,
    pair_correlation,
    read_sentence_pairs,
    triplet_accuracy,
)
from fastembed.models.doc2vec import TaggedDocument

TRIPLETS = 20_000
NO_TOPIC = "Uncategorized"
# On arXiv papers: Dai, Olah and Le 2015, "Document Embedding with Paragraph Vectors".
PUBLISHED = {"Paragraph vectors": 85.0, "LDA": 85.0, "Mean": 81.1, "Bag of words, TF-IDF": 80.4}
POOLINGS: dict[str, dict[str, Any]] = {
    "Mean": {},
    "Mean without stop words": {"stop_words": "english"},
    "TF-IDF weighted mean": {"weighting": "tfidf"},
    "SIF": {"weighting": "sif"},
}


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("corpus", type=Path, help="lower-cased text for the pooled word vectors")
    parser.add_argument("pairs", help="rated sentence pairs, such as SICK's")
    query = "a title, a word to take from it and a word to add"
    parser.add_argument("--query", nargs=3, action="append", default=[], help=query)
    options = parser.parse_args()
    with options.articles.open(encoding="utf-8") as lines:
        articles = [json.loads(line) for line in lines]
    texts = [words_of(article["text"]) for article in articles]
    topics = [None if each["topic"] == NO_TOPIC else each["topic"] for each in articles]
    triplets = make_triplets(topics, TRIPLETS)

    def report(name: str, vectors: Any, correlations: Any = ("", "")) -> None:
        accuracy = 100 * triplet_accuracy(vectors, triplets)
        _tables.row(name, f"{accuracy:.1f}", PUBLISHED.get(name, ""), *correlations)

    _tables.header("Vectors", "Triplets, %", "Published, arXiv", "SICK Pearson", "Spearman")
    titles = [article["title"] for article in articles]
    documents = [TaggedDocument(words, [t]) for words, t in zip(texts, titles, strict=True)]
    model = Doc2Vec(documents, dm=0, dbow_words=1, window=10, epochs=20, workers=-1)
    report("Paragraph vectors", model.dv[titles])

    wv = KeyedVectors.load_word2vec_format(skipgram_vectors(options.corpus), binary=True)
    *sides, ratings = read_sentence_pairs(options.pairs)
    first, second = ([words_of(sentence) for sentence in side] for side in sides)
    for name, settings in POOLINGS.items():
        pooler = Pooler(wv, **settings).fit(first + second)
        found = pair_correlation(pooler.transform(first), pooler.transform(second), ratings)
        report(name, pooler.fit_transform(texts), [f"{each:.3f}" for each in found])

    counter = CountVectorizer(min_df=2, stop_words="english")
    counts = counter.fit_transform(map(" ".join, texts))
    report("Bag of words, TF-IDF", TfidfTransformer().fit_transform(counts))
    report("LDA", LatentDirichletAllocation(100, random_state=0).fit_transform(counts))

    for title, minus, plus in options.query:
        found = model.most_similar([title, plus], [minus], topn=3)
        print(f"\n{title} - {minus} + {plus}:", ", ".join(f"{t} ({s:.2f})" for t, s in found))


if __name__ == "__main__":
    main()
