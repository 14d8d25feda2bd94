"""Rewrite a corpus with its phrases joined, as in new_york."""

import argparse
import sys
from itertools import islice
from typing import Any

from fastembed._files import is_device, open_to_write
from fastembed.cli import _outputs, _splitting, _texts, _vectors
from fastembed.text.joining import PhrasedCorpus, Rules
from fastembed.text.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from fastembed.text.scorers import BUILT_IN

_NPMI_THRESHOLD = 0.5
_LINES = 4096  # written at a time


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help="a file with a sentence on each line, or a folder of them")
    parser.add_argument("output", help="gets a line for each line of the corpus")
    _vectors.add_decoding(parser)
    _splitting.add_flags(parser)
    _texts.add_text_field(parser)
    parser.add_argument(
        "--min-count", type=_vectors.positive, default=5, help="ignore rarer pairs (default: 5)"
    )
    parser.add_argument("--scoring", choices=BUILT_IN, default="default")
    parser.add_argument(
        "--threshold", type=float, help=f"default: 10, or {_NPMI_THRESHOLD} for npmi"
    )
    parser.add_argument("--delimiter", default="_", help="between a phrase's words (default: _)")
    parser.add_argument(
        "--connector-words", metavar="FILE", help="words allowed inside a phrase, or 'english'"
    )
    parser.add_argument(
        "--passes", type=_vectors.positive, default=1, help="more find longer phrases"
    )
    parser.add_argument(
        "--max-vocab-size",
        type=_vectors.positive,
        default=40_000_000,
        help="words and pairs to count",
    )


def run(options: argparse.Namespace) -> None:
    if options.corpus == "-" or is_device(options.corpus):
        raise ValueError("the corpus is read more than once, so it cannot be a pipe; save it first")
    if options.delimiter.split() != [options.delimiter]:
        raise ValueError("--delimiter must not be empty or hold a space; try _")
    corpus: Any = _texts.sentences(options.corpus, options, keep_empty=True)
    _outputs.check([options.output], [options.connector_words, *_texts.inputs(options.corpus)])
    settings = {
        n: getattr(options, n) for n in ("min_count", "scoring", "delimiter", "max_vocab_size")
    }
    usual = _NPMI_THRESHOLD if options.scoring == "npmi" else 10
    settings["threshold"] = usual if options.threshold is None else options.threshold
    settings["connector_words"] = _connector_words(options)
    for number in range(1, options.passes + 1):
        model = Phrases(corpus, **settings)
        if not model.corpus_word_count:
            raise ValueError(f"{options.corpus} is empty: it has no words to find phrases in")
        print(f"Pass {number}: {len(model._rules()):,} phrases", file=sys.stderr)
        corpus = _phrased(corpus, model._rules())
        del model  # its counts are large
    lines = map(" ".join, corpus)
    with open_to_write(options.output) as stream:
        while block := list(islice(lines, _LINES)):
            stream.write("\n".join([*block, ""]).encode("utf-8", "surrogateescape"))


def _phrased(corpus: Any, rules: Rules) -> PhrasedCorpus:
    return PhrasedCorpus(lambda: rules, corpus)


def _connector_words(options: argparse.Namespace) -> frozenset[str]:
    if options.connector_words in (None, "english"):
        return ENGLISH_CONNECTOR_WORDS if options.connector_words else frozenset()
    return frozenset(_texts.word_list(options.connector_words, options))
