"""Write a vector for each new text to a .npy file, by inference or by pooling."""

import argparse
import sys

import numpy as np

from fastembed._files import open_to_write
from fastembed.analysis.pooling import WEIGHTINGS, Pooler
from fastembed.cli import _texts, _vectors
from fastembed.models.doc2vec import Doc2Vec


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument(
        "texts", help="a text on each line (- for standard input), JSON Lines, or a folder"
    )
    parser.add_argument("output", help="the .npy file; row i is text i")
    _texts.add_text_field(parser)
    _texts.add_splitting(parser)
    parser.add_argument(
        "--epochs", type=_vectors.positive, help="for inference (default: the model's)"
    )
    parser.add_argument("--workers", type=int, help="for inference (default: all cores)")
    parser.add_argument(
        "--pooling", choices=WEIGHTINGS, help="default: inference with doc2vec, else mean"
    )
    parser.add_argument(
        "--stop-words", metavar="FILE", help="words that pooling leaves out, or 'english'"
    )
    parser.add_argument(
        "--save-pooler", metavar="FILE", help="keep the fitted weights; use it as the vectors later"
    )


def run(options: argparse.Namespace) -> None:
    reader = _texts.documents(options.texts, options)
    for path in filter(None, (options.output, options.save_pooler)):
        _vectors.check_output(path, [options.vectors, *map(str, reader._files())])
    model = _vectors.load(options, Doc2Vec, Pooler)
    _texts.follow_model(options, model)
    reader = _texts.documents(options.texts, options)
    pools = options.pooling or options.stop_words or options.save_pooler
    if isinstance(model, Doc2Vec) and not pools:
        model.workers = options.workers or -1
        vectors = model.infer_vectors(reader, epochs=options.epochs)
    elif options.epochs or options.workers:
        raise ValueError("--epochs and --workers are for inference with doc2vec; leave them out")
    elif isinstance(model, Pooler) and not pools:
        vectors = model.transform(reader)
    else:
        wv = model._trained_words() if isinstance(model, Doc2Vec) else getattr(model, "wv", model)
        pooler = Pooler(wv, options.pooling or "mean", stop_words=_stop_words(options))
        vectors = pooler.fit_transform(reader)
        if options.save_pooler:
            vars(pooler)["text_splitting"] = _texts.splitting_of(options)
            pooler.save(options.save_pooler)
    if not len(vectors):
        raise ValueError(f"{options.texts} is empty: it has no text to embed")
    with open_to_write(options.output) as stream:
        np.lib.format.write_array_header_1_0(
            stream, np.lib.format.header_data_from_array_1_0(vectors)
        )
        stream.write(vectors.data)
    print(f"Wrote {len(vectors):,} vectors of {vectors.shape[1]} values", file=sys.stderr)


def _stop_words(options: argparse.Namespace) -> str | list[str] | None:
    if options.stop_words in (None, "english"):
        return options.stop_words
    return _texts.word_list(options.stop_words, options)
