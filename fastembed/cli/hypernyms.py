"""Find what words are kinds of, by patterns in raw text or by projecting their vectors."""

import argparse
import sys

from fastembed.cli import _flags, _outputs, _texts, _vectors
from fastembed.files.records import as_inert
from fastembed.files.streams import open_to_read_bytes, open_to_write, suffix_of
from fastembed.formats import native
from fastembed.hypernyms import HearstModel, Projection, count_hearst_pairs
from fastembed.hypernyms.hearst import METHODS

_TITLES = b"hyponym\thypernym\tcount\n"

_SETTINGS = "clusters negative votes"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    extract = actions.add_parser("extract", help="count Hearst patterns in English text")
    extract.add_argument("corpus", help="raw text: a file, a folder or -")
    extract.add_argument("output", help="'hyponym hypernym count' rows for .tsv, else a model")
    _texts.add_reading(extract)
    extract.add_argument("--min-count", type=_flags.positive, default=1)
    extract.add_argument("--workers", type=int, default=-1, help="processes (default: all cores)")
    _outputs.add_force(extract)
    project = actions.add_parser("project", help="learn to predict hypernyms from vectors")
    _vectors.add_input(project)
    project.add_argument("pairs", help="'hyponym hypernym' rows")
    project.add_argument("output")
    _flags.add(project, Projection, _SETTINGS)
    _outputs.add_force(project)
    predict = actions.add_parser("predict", help="list a word's likeliest hypernyms")
    predict.add_argument("model", help="from `extract` or `project`")
    predict.add_argument("word")
    predict.add_argument("--method", choices=METHODS, help="for patterns (default: ppmi)")
    predict.add_argument("-n", "--topn", type=_flags.positive, default=10)


def run(options: argparse.Namespace) -> None:
    {"extract": _extract, "project": _project, "predict": _predict}[options.action](options)


def _holds_pairs(path: str) -> bool:
    with open_to_read_bytes(path) as stream:
        return stream.readline(len(_TITLES)) == _TITLES


def _extract(options: argparse.Namespace) -> None:
    kinds = _holds_pairs if _is_table(options.output) else (HearstModel._file_kind,)
    _outputs.check(options, [(options.output, kinds)], _texts.inputs(options.corpus))
    how = {n: getattr(options, n) for n in ("text_field", "encoding", "unicode_errors", "workers")}
    model = HearstModel(count_hearst_pairs(options.corpus, **how))
    if not (relations := model.relations(options.min_count)):
        raise ValueError(f"no pair occurs {options.min_count} times; lower --min-count")
    print(f"Found {len(relations):,} pairs", file=sys.stderr)
    with _outputs.rescuing(model.save, options.output):
        if not _is_table(options.output):
            return HearstModel(relations).save(options.output)
        with open_to_write(options.output) as stream:
            stream.write(_TITLES)
            stream.writelines(
                f"{as_inert(x)}\t{as_inert(y)}\t{count:.0f}\n".encode() for x, y, count in relations
            )


def _project(options: argparse.Namespace) -> None:
    _outputs.check(
        options, [(options.output, (Projection._file_kind,))], [options.vectors, options.pairs]
    )
    settings = _flags.given(options, _SETTINGS)
    model = Projection(_vectors.load(options), options.pairs, **settings)
    print(f"Training pairs: {model.coverage}", file=sys.stderr)
    with _outputs.rescuing(model.save, options.output):
        model.save(options.output)


def _predict(options: argparse.Namespace) -> None:
    path = options.model
    if _is_table(path) or native.read_kind(path) != "Projection":
        model = HearstModel(path) if _is_table(path) else HearstModel.load(path)
        is_key = options.word in model.counts.key_to_index
        word = options.word if is_key else "_".join(options.word.lower().split())  # as in `extract`
        hits = model.predict(word, options.topn, options.method or "ppmi")
    elif options.method:
        raise ValueError(f"--method is for patterns, and {path} is a projection; leave it out")
    else:
        projection = Projection.load(path)
        hits = projection.predict(projection.wv._as_trained(options.word), options.topn)
    _vectors.print_neighbours(hits)


def _is_table(path: str) -> bool:
    return suffix_of(path) in (".tsv", ".txt")
