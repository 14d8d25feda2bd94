"""Prepare texts for `fastembed search`, by TF-IDF, LSA, pooling or doc2vec."""

import argparse
import sys

from fastembed.cli import _flags, _outputs, _texts, _vectors
from fastembed.formats.word2vec import USUAL_ERRORS
from fastembed.models.doc2vec import Doc2Vec
from fastembed.retrieval import METHODS, TextIndex

_NAMES = "text_field tag_field lowercase tokenize encoding unicode_errors vector_size epochs"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", help="a text on each line or in each record, or a folder of files")
    parser.add_argument("output", help="the index, which also holds the texts")
    parser.add_argument("--method", choices=METHODS, default="tfidf", help="default: tfidf")
    parser.add_argument("--vectors", help="word vectors for pooling, or a trained doc2vec model")
    _texts.add_text_field(parser)
    parser.add_argument("--tag-field", help="the column that names each text (default: numbers)")
    for name, effect in (("lowercase", "ignore capitals"), ("tokenize", "split at punctuation")):
        text = f"{effect} (default: as for --vectors, or else yes)"
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=text)
    number = _flags.positive
    parser.add_argument("--vector-size", type=number, help="for lsa and doc2vec (default: 300)")
    parser.add_argument("--epochs", type=number, help="for doc2vec (default: 20, or 100 if small)")
    _vectors.add_decoding(parser)
    parser.set_defaults(input_format=None, limit=None)


def run(options: argparse.Namespace) -> None:
    _outputs.check([options.output], [options.vectors, *_texts.inputs(options.texts)])
    given = _flags.given(options, _NAMES)
    vectors = None
    if options.vectors:  # the flags for decoding describe the texts
        usual = {"encoding": "utf-8", "unicode_errors": USUAL_ERRORS}
        vectors = _vectors.load(argparse.Namespace(**vars(options) | usual), Doc2Vec)
    index = TextIndex(options.texts, options.method, vectors=vectors, **given)
    with _outputs.rescuing(index.save, options.output, ".index"):
        index.save(options.output)
    print(f"Indexed {len(index):,} texts by {options.method}", file=sys.stderr)
