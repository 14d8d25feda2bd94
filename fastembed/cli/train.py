"""Train word vectors on a text file."""

import argparse
import inspect
import os
import sys
import time
import unicodedata
from typing import Any

from fastembed.cli import _vectors
from fastembed.models.fasttext import FastText
from fastembed.models.word2vec import Word2Vec
from fastembed.text.readers import LineSentence, PathLineSentences

_NUMBERS: dict[str, tuple[type, str]] = {
    "vector_size": (int, "values in a vector"),
    "window": (int, "how far context reaches on each side"),
    "epochs": (int, "passes over the corpus"),
    "alpha": (float, "learning rate at the start"),
    "min_alpha": (float, "learning rate at the end"),
    "negative": (int, "noise words for each pair"),
    "ns_exponent": (float, "noise words are drawn by their counts to this power"),
    "sample": (float, "thin out words more frequent than this share"),
    "min_count": (int, "drop rarer words"),
    "max_vocab_size": (int, "while counting, forget rare words beyond this many"),
    "max_final_vocab": (int, "keep at most this many words"),
    "batch_words": (int, "words between changes of the learning rate"),
    "seed": (int, "one worker repeats exactly for a seed"),
    "workers": (int, "threads; -1 for all cores"),
}
_SUBWORDS = {
    "min_n": "shortest character n-gram",
    "max_n": "longest character n-gram",
    "bucket": "rows that n-grams are hashed into",
}
_SWITCHES = {
    "sg": "skip-gram instead of CBOW",
    "hs": "hierarchical softmax; add --negative 0 to use it alone",
    "cbow_mean": "CBOW takes the context's mean, not its sum",
    "shrink_windows": "give each position a random reach",
    "sorted_vocab": "order words by falling count",
    "null_word": "add a padding word",
    "compute_loss": "print each epoch's loss",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help="a file with a sentence on each line, or a folder of them")
    parser.add_argument("output", nargs="?", help="where to save the result")
    parser.add_argument("-o", "--output", dest="named_output", metavar="OUTPUT", help="the same")
    _vectors.add_output_format(parser)
    _vectors.add_decoding(parser)
    parser.add_argument("--lowercase", action="store_true", help="lower-case the text")
    splitting = parser.add_mutually_exclusive_group()
    splitting.add_argument("--tokenize", action="store_true", help="keep only letters and digits")
    splitting.add_argument("--separators", help="characters between words (default: whitespace)")
    model = parser.add_argument_group("model", "Defaults are gensim's, except for --workers.")
    model.add_argument(
        "--model",
        choices=("cbow", "skipgram", "fasttext"),
        help="word2vec with --sg 0 or 1, or subword vectors with either",
    )
    defaults = {name: each.default for name, each in inspect.signature(FastText).parameters.items()}
    defaults["workers"] = -1
    for name, (kind, text) in _NUMBERS.items():
        _add_setting(model, name, text, defaults[name], type=kind, metavar="N")
    for name, text in _SWITCHES.items():
        _add_setting(model, name, text, int(defaults[name]), type=int, nargs="?", const=1)
    subwords = parser.add_argument_group("subwords", "For --model fasttext.")
    for name, text in _SUBWORDS.items():
        _add_setting(subwords, name, text, defaults[name], type=int, metavar="N")
    parser.set_defaults(sg=None, **dict.fromkeys(_SUBWORDS))


def _add_setting(group: Any, name: str, text: str, default: Any, **how: Any) -> None:
    how.setdefault("metavar", "0|1")
    flag = "--" + name.replace("_", "-")
    group.add_argument(flag, default=default, help=f"{text} (default: {default})", **how)


def run(options: argparse.Namespace) -> None:
    output = options.output or options.named_output
    if not output or (options.output and options.named_output):
        raise ValueError("name one output file, as in: fastembed train corpus.txt vectors.bin")
    settings = {name: getattr(options, name) for name in (*_NUMBERS, *_SWITCHES)}
    has_subwords = options.model == "fasttext"
    subwords = {name: value for name in _SUBWORDS if (value := getattr(options, name)) is not None}
    if subwords and not has_subwords:
        raise ValueError("--min-n, --max-n and --bucket need --model fasttext")
    layout = _vectors.output_format(output, options.format, has_subwords)
    if options.sg is None:
        settings["sg"] = options.model == "skipgram"
    elif options.model and not has_subwords and options.sg != (options.model == "skipgram"):
        raise ValueError(f"--model {options.model} contradicts --sg {options.sg}; give only one")
    reader = (PathLineSentences if os.path.isdir(options.corpus) else LineSentence)(
        options.corpus,
        None,
        separators=punctuation() if options.tokenize else options.separators,
        encoding=options.encoding,
        unicode_errors=options.unicode_errors,
        lowercase=options.lowercase,
    )
    _vectors.check_output(output, map(str, reader._files()))
    model = train_and_report(
        reader, None, FastText if has_subwords else Word2Vec, **settings, **subwords
    )
    _vectors.save(model, model.wv, output, layout)


def train_and_report(
    reader: LineSentence, to: Any = None, kind: type[Word2Vec] = Word2Vec, **settings: Any
) -> Word2Vec:
    """Train, and print the speed to `to`; by default that is the error stream."""
    began = time.perf_counter()
    model = kind(reader, **settings)
    seconds = time.perf_counter() - began
    speed = model.corpus_total_words * model.epochs / seconds
    for epoch, loss in enumerate(model.epoch_losses, 1):
        print(f"Epoch {epoch}: loss {loss:,.1f}", file=to or sys.stderr)
    print(
        f"Trained {len(model.wv):,} vectors on {model.corpus_total_words:,} words "
        f"x {model.epochs} epochs in {seconds:.1f} s: {speed:,.0f} words/s",
        file=to or sys.stderr,
    )
    return model


def punctuation() -> str:
    """Return every character but letters, marks, digits and NUL, which betrays a binary file."""
    characters = map(chr, range(1, sys.maxunicode + 1))
    return "".join(each for each in characters if unicodedata.category(each)[0] not in "LMN")
