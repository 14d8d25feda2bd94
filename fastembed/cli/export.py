"""Write an encoder or word vectors as a folder for Model2Vec and sentence-transformers."""

import argparse
import sys

from fastembed._export import export
from fastembed.cli import _vectors
from fastembed.models.encoder import TextEncoder


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("folder", help="a new or empty folder")


def run(options: argparse.Namespace) -> None:
    for limit in export(_vectors.load(options, TextEncoder), options.folder):
        print(f"Note: {limit}.", file=sys.stderr)
