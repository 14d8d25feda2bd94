"""List the words nearest to a word, or to the sum of several."""

import argparse

from fastembed.cli import _vectors


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("words", nargs="+", metavar="word")
    parser.add_argument("-n", "--topn", type=_vectors.positive, default=10, help="how many")


def run(options: argparse.Namespace) -> None:
    wv = _vectors.load(options)
    keys = [_vectors.find_key(wv, word) for word in options.words]
    _vectors.print_neighbours(wv.most_similar(keys, topn=options.topn))
