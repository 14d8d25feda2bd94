"""List the items likeliest to join a basket."""

import argparse
import sys
from contextlib import suppress
from typing import Any

from fastembed.cli import _flags, _vectors
from fastembed.cli._models import load_usual, read_names
from fastembed.models.recommender import Recommender
from fastembed.models.word2vec import Word2Vec


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a whole model from `train`, in the native format")
    parser.add_argument(
        "items", nargs="+", metavar="item", help="what the basket holds, latest last"
    )
    parser.add_argument("-n", "--topn", type=_flags.positive, default=10, help="how many")
    parser.add_argument(
        "--among", metavar="FILE", help="only the items named here, one on each line"
    )


def run(options: argparse.Namespace) -> None:
    model = load_usual(options.model, Recommender, Word2Vec)
    if not isinstance(model, Recommender | Word2Vec):
        raise ValueError(
            f"{options.model} is no whole recommender, cbow or skipgram model, and recommending "
            "needs its output weights; train to a file named NAME.model"
        )
    known: dict[str, Any] = {}
    for item in options.items:
        with suppress(KeyError):
            known[item] = _vectors.find_key(model.wv, item)
    if unknown := [item for item in options.items if item not in known]:
        print("Skipping unknown items:", *unknown, file=sys.stderr)
    basket = [known[item] for item in options.items if item in known]
    _vectors.print_neighbours(model.recommend(basket, options.topn, read_names(options.among)))
