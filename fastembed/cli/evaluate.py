"""Score vectors on rated word pairs and on analogies."""

import argparse
from typing import Any

from fastembed.cli import _flags, _vectors
from fastembed.formats.keys import readable
from fastembed.formats.tables import read_analogies


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    parser.add_argument("--pairs", help="files of 'word word rating' rows", **files)
    text = "of a wider --pairs table: their titles, or their numbers from 0"
    names = "WORD", "WORD", "RATING"
    parser.add_argument("--columns", nargs=3, type=_column, metavar=names, help=text)
    parser.add_argument("--analogies", help="files of 'a b c d' rows", **files)
    parser.add_argument(
        "--restrict-vocab",
        type=_flags.positive,
        default=300_000,
        help="skip items with a word beyond this many (default: 300000)",
    )
    parser.add_argument("--case-sensitive", action="store_true")
    parser.add_argument("--cosmul", action="store_true", help="answer analogies by 3CosMul")


def _column(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def run(options: argparse.Namespace) -> None:
    if not (options.pairs or options.analogies):
        raise ValueError("nothing to score on; give --pairs or --analogies")
    if options.columns and not options.pairs:
        raise ValueError("--columns is for a table of word pairs; give --pairs too")
    wv = _vectors.load(options)
    if options.case_sensitive and (wv.text_splitting or {}).get("lowercase"):
        raise ValueError(
            f"{options.vectors} was trained with --lowercase, so it cannot tell cases apart; "
            "leave out --case-sensitive"
        )
    how = {"restrict_vocab": options.restrict_vocab, "case_insensitive": not options.case_sensitive}
    for path in options.pairs:
        _, spearman, unknown = wv.evaluate_word_pairs(path, columns=options.columns, **how)
        _print_score(path, "Spearman", spearman[0], 1 - unknown / 100)
    method = "most_similar_cosmul" if options.cosmul else "most_similar"
    for path in options.analogies:
        accuracy, sections = wv.evaluate_word_analogies(path, similarity_function=method, **how)
        answered = len(sections[-1]["correct"]) + len(sections[-1]["incorrect"])
        asked = sum(len(questions) for _, questions in read_analogies(path))
        _print_score(path, "accuracy", accuracy, answered / max(asked, 1))


def _print_score(path: str, measure: str, score: float, coverage: float) -> None:
    print(f"{readable(path)}\t{measure} {score:.4f}\tcoverage {coverage:.1%}")
