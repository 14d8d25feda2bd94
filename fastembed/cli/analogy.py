"""Complete "a is to b as c is to ...", as in: man king woman."""

import argparse

from fastembed.cli import _flags, _vectors


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    for name in "abc":
        parser.add_argument(name)
    parser.add_argument("-n", "--topn", type=_flags.positive, default=10, help="how many")
    parser.add_argument("--cosmul", action="store_true", help="use 3CosMul instead of 3CosAdd")


def run(options: argparse.Namespace) -> None:
    wv = _vectors.load(options)
    a, b, c = (_vectors.find_key(wv, word) for word in (options.a, options.b, options.c))
    search = wv.most_similar_cosmul if options.cosmul else wv.most_similar
    _vectors.print_neighbours(search([b, c], [a], topn=options.topn))
