"""Write a vector for each new text to a .npy file, by an encoder, inference or pooling."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from fastembed.analysis.means import WEIGHTINGS, WordMeans
from fastembed.cli import _flags, _outputs, _texts, _vectors
from fastembed.corpus.base import Corpus
from fastembed.files.streams import open_to_write
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument(
        "texts", help="a text on each line (- for standard input), records, or a folder"
    )
    parser.add_argument("output", help="the .npy file; row i is text i")
    _texts.add_text_field(parser)
    _texts.add_splitting(parser, "as the vectors were")
    parser.add_argument(
        "--epochs", type=_flags.positive, help="for inference (default: the model's)"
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
    inputs = options.vectors, options.stop_words, *_texts.inputs(options.texts)
    _outputs.check([options.output, options.save_pooler], inputs)
    model = _vectors.load(options, Doc2Vec, WordMeans, TextEncoder)
    usual = model.wv._splitter_for_texts()
    if isinstance(model, WordMeans):
        usual = usual.given(model.lowercase, model.tokenize)
    splitter = _texts.splitter(options, usual)
    reader = _texts.corpus(options.texts, options, splitter, "documents")
    pools = options.pooling or options.stop_words or options.save_pooler
    pooler = None
    if isinstance(model, Doc2Vec) and not pools:
        vectors, unknown = _infer(model, reader, options)
    elif options.epochs or options.workers:
        raise ValueError("--epochs and --workers are for inference with doc2vec; leave them out")
    else:
        if isinstance(model, WordMeans | TextEncoder) and not pools:
            vectors = model.transform(reader)
        elif isinstance(model, TextEncoder):
            raise ValueError("an encoder weighs its words itself; leave out the flags for pooling")
        else:
            model.wv._check_trained()
            if (stop_words := options.stop_words) not in (None, "english"):
                stop_words = _texts.word_list(stop_words, options, splitter)
            pooler = WordMeans(model.wv, options.pooling or "mean", stop_words=stop_words)
            vectors = pooler.fit_transform(reader)
        unknown = len(vectors) - int(vectors.any(axis=1).sum())
    if not len(vectors):
        raise ValueError(f"{options.texts} is empty: it has no text to embed")
    with _outputs.rescuing(partial(_write, vectors), options.output, ".npy"):
        _write(vectors, options.output)
    if pooler is not None and options.save_pooler:
        pooler.wv._splitter = splitter
        _outputs.keep(pooler, pooler.wv, options.save_pooler, "native")
    print(f"Wrote {len(vectors):,} vectors of {vectors.shape[1]} values", file=sys.stderr)
    _texts.report_unknown(unknown, len(vectors))


def _infer(model: Doc2Vec, reader: Corpus, options: argparse.Namespace) -> tuple[np.ndarray, int]:
    """Return the vectors, and the number of texts with no known word."""
    known, unknown = model.wv.key_to_index.keys(), 0

    def texts() -> Iterator[list[str]]:
        nonlocal unknown
        for document in reader:
            unknown += known.isdisjoint(document.words)
            yield document.words

    model.workers = options.workers or -1
    return model.infer_vectors(texts(), epochs=options.epochs), unknown


def _write(vectors: np.ndarray, path: str) -> None:
    header = np.lib.format.header_data_from_array_1_0(vectors)
    with open_to_write(path) as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        stream.write(vectors.data)
