"""Prepare texts for `fastembed search`, by BM25, an encoder, both, or another method."""

import argparse
import sys

from fastembed.cli import _flags, _outputs, _texts, _vectors
from fastembed.cli._models import load_usual
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder
from fastembed.retrieval import METHODS, TextIndex

_NAMES = "text_field tag_field lowercase tokenize encoding unicode_errors vector_size epochs"
_NAMES += " language"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", help="a text on each line or in each record, or a folder of files")
    parser.add_argument("output", help="the index, which also holds the texts")
    parser.add_argument("--method", choices=METHODS, default="bm25", help="default: bm25")
    parser.add_argument("--language", help="such as english, to match words by their stems")
    parser.add_argument("--vectors", help="a trained encoder or doc2vec model, or word vectors")
    _texts.add_text_field(parser)
    parser.add_argument("--tag-field", help="the column that names each text (default: numbers)")
    for name, effect in (("lowercase", "ignore capitals"), ("tokenize", "split at punctuation")):
        text = f"{effect} (default: as for --vectors, or else yes)"
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=text)
    number = _flags.positive
    parser.add_argument(
        "--vector-size", type=number, help="of learnt vectors (default: 512 or 300)"
    )
    parser.add_argument("--epochs", type=number, help="for an encoder or doc2vec")
    _vectors.add_decoding(parser)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    _outputs.check(
        options,
        [(options.output, ("TextIndex",))],
        [options.vectors, *_texts.inputs(options.texts)],
    )
    given = _flags.given(options, _NAMES)
    vectors = load_usual(options.vectors, Doc2Vec, TextEncoder) if options.vectors else None
    index = TextIndex(options.texts, options.method, vectors=vectors, **given)
    with _outputs.rescuing(index.save, options.output, ".index"):
        index.save(options.output)
    print(f"Indexed {len(index):,} texts by {options.method}", file=sys.stderr)
