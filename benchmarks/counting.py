"""Time phrases against gensim's, and TF-IDF against scikit-learn's, with the same tokens.

Phrases are learnt from a file and applied to it. Equal digests mean the same phrases, the same
scores to the last bit, and the same joined text.
"""

import argparse
import hashlib
from importlib import import_module
from pathlib import Path

import _tables
from _processes import timed
from sklearn.feature_extraction.text import TfidfVectorizer

from fastembed.counts import Tfidf


def phrases(library: str, corpus: Path) -> tuple[str, float]:
    """Return the digest and the seconds."""
    module = import_module(f"{library}.models.phrases")
    sentences = import_module(f"{library}.models.word2vec").LineSentence(str(corpus))
    frozen, learning = timed(lambda: module.Phrases(sentences).freeze())
    joined, applying = timed(lambda: [" ".join(words) for words in frozen[sentences]])
    result = repr((sorted(frozen.phrasegrams.items()), joined)).encode()
    return hashlib.sha256(result).hexdigest(), learning + applying


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised text, a document a line")
    corpus = parser.parse_args().corpus

    def report(task: str, ours: float, theirs: float, is_same: bool) -> None:
        _tables.row(task, *_tables.race(ours, theirs), "yes" if is_same else "no")

    _tables.header("Task", "Seconds", "Peer's", "Ratio", "Same result")
    (expected, slow), (found, fast) = (phrases(x, corpus) for x in ("gensim", "fastembed"))
    report("Phrases, against gensim", fast, slow, found == expected)
    found, fast = timed(Tfidf().fit_transform, corpus)
    with corpus.open(encoding="utf-8", newline="\n") as lines:
        expected, slow = timed(TfidfVectorizer(analyzer=str.split).fit_transform, lines)
    report("TF-IDF, against scikit-learn", fast, slow, abs(found - expected).max() < 1e-12)


if __name__ == "__main__":
    main()
