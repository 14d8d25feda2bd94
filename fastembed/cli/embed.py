"""Write a vector for each new text to an array or a table, by an encoder, inference or pooling."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from fastembed.analysis.means import WEIGHTINGS, WordMeans
from fastembed.cli import _flags, _outputs, _texts, _vectors
from fastembed.cli._kinds import kind_of
from fastembed.corpus.base import Corpus
from fastembed.formats import vector_tables
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument(
        "texts", help="a text on each line (- for standard input), records, or a folder"
    )
    parser.add_argument("output", help="a .npy, .csv, .tsv or .parquet file; row i is text i")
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
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    inputs = options.vectors, options.stop_words, *_texts.inputs(options.texts)
    _outputs.check(
        options, [(options.output, _holds_rows), (options.save_pooler, ("Pooler",))], inputs
    )
    if (layout := _outputs.format_of(options.output)) not in (*vector_tables.LAYOUTS, "native"):
        raise ValueError(
            "the output is an array or a table; end it with .npy, .csv, .tsv or .parquet"
        )
    layout = "npy" if layout == "native" else layout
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
    with _outputs.rescuing(partial(_write, vectors, "npy"), options.output, ".npy"):
        _write(vectors, layout, options.output)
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


def _write(vectors: np.ndarray, layout: str, path: str) -> None:
    vector_tables.write(path, layout, range(len(vectors)), vectors)


def _holds_rows(path: str) -> bool:
    return kind_of(path) in _outputs.VECTORS
