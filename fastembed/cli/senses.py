"""Induce word senses, show them, and tag text with them."""

import argparse
import sys
from typing import Any

from fastembed._files import is_plain_file
from fastembed.cli import _outputs, _splitting, _texts, _vectors
from fastembed.formats.keys import readable
from fastembed.senses import AutoExtend, SenseGram, SenseModel

_SENSEGRAM = {
    "neighbors": (int, "words in the network that is clustered for each word"),
    "links": (int, "of each word's neighbours, those that it may be linked to"),
    "min_size": (int, "the smallest cluster that is a sense"),
    "senses": (int, "the most for one word"),
    "restrict_vocab": (int, "neighbours come from this many of the first words"),
    "searches": (int, "for a word's neighbours, each away from the meanings found so far"),
    "min_gain": (float, "the share of a word that a sense must explain; higher gives fewer"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    induce = actions.add_parser("induce", help="find senses in trained vectors")
    _vectors.add_input(induce)
    induce.add_argument("output", help="a model; or its sense vectors, for .txt, .vec or .bin")
    induce.add_argument("--method", choices=("sensegram", "autoextend"), default="sensegram")
    _texts.add_sense_words(induce)
    for name, (kind, text) in _SENSEGRAM.items():
        induce.add_argument("--" + name.replace("_", "-"), type=kind, help=f"sensegram: {text}")
    induce.add_argument("--lexicon", help="autoextend: WordNet's folder, or 'word synset' rows")
    induce.add_argument("--relations", help="autoextend: 'synset synset' rows")
    induce.add_argument("--workers", type=int, default=-1, help="threads (default: all cores)")
    show = actions.add_parser("show", help="list each sense's share and neighbours")
    tag = actions.add_parser("tag", help="write each line with its words' senses")
    for action in (show, tag):
        action.add_argument("model", help="from `senses induce` or `train --model mssg`")
    show.add_argument("words", nargs="+", metavar="word")
    show.add_argument("-n", "--topn", type=_vectors.positive, default=8, help="neighbours")
    tag.add_argument("corpus", nargs="?", default="-", help="default: standard input")
    tag.add_argument("--window", type=_vectors.positive, default=10, help="words on each side")
    _vectors.add_decoding(tag)
    _splitting.add_flags(tag)
    _texts.add_text_field(tag)


def run(options: argparse.Namespace) -> None:
    if options.action == "induce":
        return _induce(options)
    model = SenseModel.load(options.model, "r" if is_plain_file(options.model) else None)
    if options.action == "tag":
        return _tag(model, options)
    for word in options.words:
        for key, share in model.senses_of(_vectors.find_key(model.wv, word)).items():
            near = " ".join(readable(other) for other, _ in model.neighbors(key, options.topn))
            print(f"{readable(key)}\t{share:.0%}\t{near}")


def _tag(model: SenseModel, options: argparse.Namespace) -> None:
    _splitting.follow(options, model)
    known, unknown, total = model.wv.key_to_index.keys(), 0, 0
    for sentence in _texts.sentences(options.corpus, options, keep_empty=True):
        print(*model.tag(sentence, options.window))
        unknown, total = unknown + known.isdisjoint(sentence), total + 1
    _texts.report_unknown(unknown, total)


def _induce(options: argparse.Namespace) -> None:
    _outputs.check([options.output], [options.vectors, options.lexicon, options.relations])
    flags = {"sensegram": (*_SENSEGRAM, "sense_words"), "autoextend": ("lexicon", "relations")}
    given: dict[str, Any] = {}
    for method, names in flags.items():
        for name in (name for name in names if getattr(options, name) is not None):
            if method != options.method:
                raise ValueError(f"--{name.replace('_', '-')} needs --method {method}")
            given[name] = getattr(options, name)
    wv, layout = _vectors.load(options), _outputs.format_of(options.output)
    _outputs.check_keys(wv.index_to_key, layout)
    if "sense_words" in given:
        lowercase = bool((wv.text_splitting or {}).get("lowercase"))
        given["sense_words"] = _texts.sense_words(given["sense_words"], lowercase)
    kind = SenseGram if options.method == "sensegram" else AutoExtend
    model = kind(wv, workers=options.workers, **given)
    model.wv.text_splitting = model.sv.text_splitting = wv.text_splitting
    print(f"Found {len(model.sv):,} senses of {len(model.wv):,} words", file=sys.stderr)
    _outputs.keep(model, model.sv, options.output, layout)
