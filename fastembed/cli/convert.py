"""Write a file's vectors in another format."""

import argparse

from fastembed.cli import _vectors


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output")
    _vectors.add_output_format(parser)


def run(options: argparse.Namespace) -> None:
    _vectors.check_output(options.output, [options.vectors])
    wv = _vectors.load(options)
    _vectors.save(wv, wv, options.output, options.format)
