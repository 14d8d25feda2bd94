"""Correlate the cosines of pooled word vectors with people's ratings of sentence pairs.

Settings were tuned on the even pairs, so the figures here come from the odd ones.
"""

import argparse
from pathlib import Path
from typing import Any

import _tables
from _runs import pooled_vectors
from documents import words_of

from fastembed import Pooler
from fastembed.analysis import pair_correlation, read_sentence_pairs
from fastembed.corpus.open import encode_rows
from fastembed.counts import Tfidf
from fastembed.text.splitter import Splitter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="rated sentence pairs, such as SICK's")
    parser.add_argument("corpus", type=Path, help="lower-cased text for the word vectors")
    options = parser.parse_args()
    *sides, ratings = (column[1::2] for column in read_sentence_pairs(options.pairs))
    first, second = ([words_of(sentence) for sentence in side] for side in sides)
    corpus = encode_rows(options.corpus, Splitter())
    counts = dict(zip(corpus.keys, corpus.counts.tolist(), strict=True))
    general = {"weighting": "sif", "a": 0.01, "components": 0}
    poolings: dict[str, dict[str, Any]] = {"Mean": {}}
    for settings in (
        {"weighting": "tfidf"},
        {"weighting": "sif"},
        {"stop_words": "english", "normalize_words": True},
    ):
        poolings[_tables.settings(settings)] = settings
    poolings[f"{_tables.settings(general)}, the corpus's `word_counts`"] = general | {
        "word_counts": counts
    }

    def score(transformer: Any) -> str:
        rows = map(transformer.fit(first + second).transform, (first, second))
        return f"{pair_correlation(*rows, ratings)[0]:.3f}"

    vectors = pooled_vectors(options.corpus)
    _tables.header("Pooling", *(f"Of {name} vectors" for name in vectors))
    for name, settings in poolings.items():
        _tables.row(name, *(score(Pooler(wv, **settings)) for wv in vectors.values()))
    print(f"\nTF-IDF, with no word vectors, scores {score(Tfidf(stop_words='english'))}.")


if __name__ == "__main__":
    main()
