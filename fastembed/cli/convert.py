"""Write a file's vectors in another format."""

import argparse

from fastembed.cli import _vectors
from fastembed.models.fasttext import FastText, load_facebook_model


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output")
    _vectors.add_output_format(parser)


def run(options: argparse.Namespace) -> None:
    _vectors.check_output(options.output, [options.vectors])
    if options.format == "fasttext" and not options.limit:
        is_native = _vectors.input_format(options) in ("native", "gensim")
        model = (
            FastText.load(options.vectors) if is_native else load_facebook_model(options.vectors)
        )
        return _vectors.save(model, model.wv, options.output, options.format)
    layout = _vectors.output_format(options.output, options.format)
    wv = _vectors.load(options)
    _vectors.save(wv, wv, options.output, layout)
