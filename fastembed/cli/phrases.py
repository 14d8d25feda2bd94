"""Rewrite a corpus with its phrases joined, as in new_york."""

import argparse
import sys
from functools import partial
from itertools import islice
from typing import Any

from fastembed.cli import _flags, _outputs, _texts
from fastembed.files.streams import is_device, open_to_read_bytes, open_to_write
from fastembed.phrases.finding import ENGLISH_CONNECTOR_WORDS, Phrases
from fastembed.phrases.joining import PhrasedCorpus, Rules
from fastembed.phrases.scorers import BUILT_IN

_NPMI_THRESHOLD = 0.5
_SETTINGS = "min_count scoring threshold delimiter max_vocab_size"
_LINES = 4096  # written at a time


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help="a file with a sentence on each line, or a folder of them")
    parser.add_argument("output", help="gets a line for each line of the corpus")
    _texts.add_reading(parser)
    _texts.add_splitting(parser)
    _flags.add(parser, Phrases, _SETTINGS, scoring={"choices": BUILT_IN})
    parser.add_argument(
        "--connector-words", metavar="FILE", help="words allowed inside a phrase, or 'english'"
    )
    parser.add_argument(
        "--passes", type=_flags.positive, default=1, help="more find longer phrases"
    )
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    if options.corpus == "-" or is_device(options.corpus):
        raise ValueError("the corpus is read more than once, so it cannot be a pipe; save it first")
    if options.delimiter is not None and options.delimiter.split() != [options.delimiter]:
        raise ValueError("--delimiter must not be empty or hold a space; try _")
    corpus: Any = _texts.corpus(options.corpus, options, splitter := _texts.splitter(options))
    is_own = partial(_is_phrased, corpus, options.delimiter or "_")
    _outputs.check(
        options,
        [(options.output, is_own)],
        [options.connector_words, *_texts.inputs(options.corpus)],
    )
    settings: dict[str, Any] = {"threshold": _NPMI_THRESHOLD} if options.scoring == "npmi" else {}
    settings |= _flags.given(options, _SETTINGS)
    if options.connector_words == "english":
        settings["connector_words"] = ENGLISH_CONNECTOR_WORDS
    elif options.connector_words:
        settings["connector_words"] = _texts.word_list(options.connector_words, options, splitter)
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


def _is_phrased(corpus: Any, delimiter: str, path: str) -> bool:
    """Whether a file starts as this corpus does, but with some of its words joined."""
    with open_to_read_bytes(path) as stream:
        theirs = [x.decode(errors="replace").rstrip("\n") for x in islice(stream, _LINES)]
    ours = list(map(" ".join, islice(corpus, _LINES)))
    unjoined = ([line.replace(delimiter, " ") for line in lines] for lines in (ours, theirs))
    return ours != theirs and next(unjoined) == next(unjoined)


def _phrased(corpus: Any, rules: Rules) -> PhrasedCorpus:
    return PhrasedCorpus(lambda: rules, corpus)
