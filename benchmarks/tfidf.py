"""Time Tfidf against scikit-learn's TfidfVectorizer on a file, with the same tokens."""

import argparse
from pathlib import Path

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
    print(f"scikit-learn {peer_seconds:.2f} s | fastembed {seconds:.2f} s", end=" | ")
    print(f"ratio {peer_seconds / seconds:.1f} | largest gap {abs(ours - theirs).max():.1e}")


if __name__ == "__main__":
    main()
