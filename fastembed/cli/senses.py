"""Induce word senses, show them, and tag text with them."""

import argparse
import sys

from fastembed.cli import _flags, _outputs, _texts, _vectors
from fastembed.files.streams import is_plain_file
from fastembed.formats.keys import readable
from fastembed.senses import AutoExtend, SenseGram, SenseModel

_SENSEGRAM = "sense_words neighbors links min_size senses restrict_vocab searches min_gain"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    induce = actions.add_parser("induce", help="find senses in trained vectors")
    _vectors.add_input(induce)
    induce.add_argument("output", help="a model; or its sense vectors, for .txt, .vec or .bin")
    induce.add_argument("--method", choices=("sensegram", "autoextend"), default="sensegram")
    group = induce.add_argument_group("for --method sensegram")
    _flags.add(group, SenseGram, _SENSEGRAM, sense_words={"type": str, "metavar": "N|FILE"})
    induce.add_argument("--lexicon", help="autoextend: WordNet's folder, or 'word synset' rows")
    induce.add_argument("--relations", help="autoextend: 'synset synset' rows")
    induce.add_argument("--workers", type=int, default=-1, help="threads (default: all cores)")
    show = actions.add_parser("show", help="list each sense's share and neighbours")
    tag = actions.add_parser("tag", help="write each line with its words' senses")
    for action in (show, tag):
        action.add_argument("model", help="from `senses induce` or `train --model mssg`")
    show.add_argument("words", nargs="+", metavar="word")
    show.add_argument("-n", "--topn", type=_flags.positive, default=8, help="neighbours")
    tag.add_argument("corpus", nargs="?", default="-", help="default: standard input")
    tag.add_argument("--window", type=_flags.positive, default=10, help="words on each side")
    _texts.add_reading(tag)
    _texts.add_splitting(tag, "as the vectors were")
    _outputs.add_force(parser)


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
    splitter = _texts.splitter(options, model.wv._splitter_for_texts())
    known, unknown, total = model.wv.key_to_index.keys(), 0, 0
    for sentence in _texts.corpus(options.corpus, options, splitter):
        print(*model.tag(sentence, options.window))
        unknown, total = unknown + known.isdisjoint(sentence), total + 1
    _texts.report_unknown(unknown, total)


def _induce(options: argparse.Namespace) -> None:
    _outputs.check(
        options,
        [(options.output, _outputs.MODEL)],
        [options.vectors, options.lexicon, options.relations],
    )
    flags = {"sensegram": _SENSEGRAM, "autoextend": "lexicon relations"}
    given = _flags.given(options, flags.pop(options.method))
    for method, names in flags.items():
        for name in _flags.given(options, names):
            raise ValueError(f"{_flags.flag_of(name)} needs --method {method}")
    wv, layout = _vectors.load(options), _outputs.format_of(options.output)
    _outputs.check_keys(wv.index_to_key, layout)
    if "sense_words" in given:
        lowercase = bool((wv.text_splitting or {}).get("lowercase"))
        given["sense_words"] = _texts.sense_words(given["sense_words"], lowercase)
    kind = SenseGram if options.method == "sensegram" else AutoExtend
    model = kind(wv, workers=options.workers, **given)
    model.wv._splitter = model.sv._splitter = wv._splitter
    print(f"Found {len(model.sv):,} senses of {len(model.wv):,} words", file=sys.stderr)
    _outputs.keep(model, model.sv, options.output, layout)
