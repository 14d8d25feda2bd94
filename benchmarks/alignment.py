"""Align vectors trained on two halves of a corpus, and on two languages."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import _tables
from _runs import loaded, skipgram_vectors

from fastembed import KeyedVectors, Word2Vec
from fastembed.analysis import Alignment
from fastembed.analysis.alignment import METRICS

TESTED = 5000


def trained(corpus: Path) -> KeyedVectors:
    return Word2Vec(corpus_file=corpus, sg=1, workers=-1).wv


def report(title: str, alignment: Alignment, pairs: object) -> None:
    scores = [alignment.evaluate(pairs, metric=metric) for metric in METRICS]
    cells = [each["P@1"] for each in scores] + [scores[0]["coverage"]]
    _tables.row(title, *(f"{cell:.3f}" for cell in cells))


def align_halves(corpus: Path) -> None:
    """Every other line is a half. Every other shared word is a seed, and the rest are held out."""
    halves = []
    for start in range(2):
        with corpus.open("rb") as lines, tempfile.NamedTemporaryFile() as half:
            half.writelines(islice(lines, start, None, 2))
            half.flush()
            halves.append(trained(Path(half.name)))
    shared = [(word, word) for word in halves[0].index_to_key if word in halves[1]]
    report("Two halves", Alignment(*halves, shared[::2]), shared[1::2][:TESTED])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "target", "seed_pairs", "test_pairs"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    _tables.header("Spaces", "Cosine", "CSLS", "Coverage")
    align_halves(options.source)
    source = loaded(skipgram_vectors(options.source))
    alignment = Alignment(source, trained(options.target), options.seed_pairs)
    report("Two languages", alignment, options.test_pairs)


if __name__ == "__main__":
    main()
