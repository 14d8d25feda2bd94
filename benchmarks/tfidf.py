"""Time Tfidf against scikit-learn's TfidfVectorizer on a file, with the same tokens."""

import argparse
from pathlib import Path

import _tables
from _processes import timed
from sklearn.feature_extraction.text import TfidfVectorizer

from fastembed.counts import Tfidf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised text, a document a line")
    corpus = parser.parse_args().corpus
    ours, seconds = timed(Tfidf().fit_transform, corpus)
    with corpus.open(encoding="utf-8", newline="\n") as lines:
        theirs, peer_seconds = timed(TfidfVectorizer(analyzer=str.split).fit_transform, lines)
    _tables.header("Seconds", "scikit-learn's", "Ratio", "Largest gap")
    _tables.row(*_tables.race(seconds, peer_seconds), f"{abs(ours - theirs).max():.0e}")


if __name__ == "__main__":
    main()
