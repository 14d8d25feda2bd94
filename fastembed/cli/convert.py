"""Write a file's vectors in another format."""

import argparse

from fastembed.cli import _outputs, _vectors
from fastembed.models.fasttext import FastText, load_facebook_model


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output")
    _outputs.add_format(parser)


def run(options: argparse.Namespace) -> None:
    _outputs.check([options.output], [options.vectors])
    if options.format == "fasttext" and not options.limit:
        is_native = _vectors.input_format(options) in ("native", "gensim")
        model = (
            FastText.load(options.vectors) if is_native else load_facebook_model(options.vectors)
        )
        return _outputs.write(model, model.wv, options.output, options.format)
    layout = _outputs.format_of(options.output, options.format)
    wv = _vectors.load(options)
    _outputs.write(wv, wv, options.output, layout)
