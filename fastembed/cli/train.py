"""Train word or document vectors on text."""

import argparse
import inspect
import sys
import time
from typing import Any

from fastembed.cli import _texts, _vectors
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.fasttext import FastText
from fastembed.models.word2vec import Word2Vec
from fastembed.text.readers import LineSentence

_MODELS = {"cbow": Word2Vec, "skipgram": Word2Vec, "fasttext": FastText, "doc2vec": Doc2Vec}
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
_DOCUMENTS = {
    "dm": "PV-DM; 0 for PV-DBOW",
    "dm_mean": "PV-DM takes its inputs' mean, not their sum",
    "dm_concat": "PV-DM joins its inputs end to end",
    "dm_tag_count": "tags on every document, with --dm-concat",
    "dbow_words": "PV-DBOW trains word vectors too",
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
    _texts.add_splitting(parser)
    model = parser.add_argument_group("model", "Defaults are gensim's, except for --workers.")
    model.add_argument(
        "--model", choices=_MODELS, help="cbow and skipgram are the same as --sg 0 and 1"
    )
    classes = (Doc2Vec, FastText)
    defaults = {
        k: v.default for kind in classes for k, v in inspect.signature(kind).parameters.items()
    }
    defaults |= {"workers": -1, "epochs": "5, or 10 for doc2vec", "dm_mean": 1}
    for name, (kind, text) in _NUMBERS.items():
        _add_setting(model, name, text, defaults[name], type=kind, metavar="N")
    for name, text in _SWITCHES.items():
        _add_setting(model, name, text, int(defaults[name]), type=int, nargs="?", const=1)
    subwords = parser.add_argument_group("subwords", "For --model fasttext.")
    for name, text in _SUBWORDS.items():
        _add_setting(subwords, name, text, defaults[name], type=int, metavar="N")
    documents = parser.add_argument_group(
        "documents", "For --model doc2vec. Each line, JSON object or file in a folder is one."
    )
    for name, text in _DOCUMENTS.items():
        _add_setting(
            documents, name, text, defaults[name], type=int, nargs="?", const=1, metavar="N"
        )
    _texts.add_text_field(documents)
    documents.add_argument(
        "--tag-field", help="the JSON field with a tag or tags (default: number them)"
    )


def _add_setting(group: Any, name: str, text: str, default: Any, **how: Any) -> None:
    how.setdefault("metavar", "0|1")
    flag = "--" + name.replace("_", "-")
    group.add_argument(flag, help=f"{text} (default: {default})", **how)


def run(options: argparse.Namespace) -> None:
    output = _vectors.one_output(options, "train corpus.txt vectors.bin")
    kind, settings = _MODELS[options.model or "cbow"], _settings(options)
    layout = _vectors.output_format(output, options.format, kind is FastText)
    reader = (_texts.documents if kind is Doc2Vec else _texts.sentences)(options.corpus, options)
    _vectors.check_output(output, map(str, reader._files()))
    model = train_and_report(reader, None, kind, **settings)
    if kind is Doc2Vec:
        vars(model)["text_splitting"] = _texts.splitting_of(options)
    _vectors.save(model, model.dv if isinstance(model, Doc2Vec) else model.wv, output, layout)


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    """Return the model's arguments that were given, having refused those of other models."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    own = {"fasttext": [*_SUBWORDS], "doc2vec": [*_DOCUMENTS, "text_field", "tag_field"]}
    for model, names in own.items():
        for name in given.keys() & names if model != options.model else ():
            raise ValueError(f"--{name.replace('_', '-')} needs --model {model}")
    if options.model == "doc2vec" and "sg" in given:
        raise ValueError("doc2vec has no --sg; its counterpart is --dm 0")
    if options.model in ("cbow", "skipgram"):
        if given.setdefault("sg", options.model == "skipgram") != (options.model == "skipgram"):
            raise ValueError(
                f"--model {options.model} contradicts --sg {options.sg}; give only one"
            )
    names = [*_NUMBERS, *_SWITCHES, *_SUBWORDS, *_DOCUMENTS]
    return {"workers": -1} | {name: given[name] for name in names if name in given}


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
    vectors = len(getattr(model, "dv", model.wv))
    print(
        f"Trained {vectors:,} vectors on {model.corpus_total_words:,} words "
        f"x {model.epochs} epochs in {seconds:.1f} s: {speed:,.0f} words/s",
        file=to or sys.stderr,
    )
    return model
