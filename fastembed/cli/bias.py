"""Write an HTML report on the bias in some vectors. The default lists are about gender."""

import argparse
import os
from collections.abc import Iterable
from typing import Any

from fastembed.analysis.bias_report import write_bias_report
from fastembed.cli import _flags, _outputs, _vectors
from fastembed.formats.links import read_word_sets, read_words


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output", help="the page to write")
    parser.add_argument("--sets", metavar="FILE", help="a defining set, such as 'she he', a line")
    parser.add_argument("--neutral", metavar="FILE", help="words that should lean to no group")
    parser.add_argument("--keep", metavar="FILE", help="words that debiasing must not change")
    text = "four lines: the targets x and y, and the attributes a and b; may be repeated"
    parser.add_argument("--weat", metavar="FILE", action="append", help=text)
    parser.add_argument("--components", type=_flags.positive, help="default: the groups, less 1")
    parser.add_argument("--allow-query-words", action="store_true", help="in the analogies")
    parser.add_argument("--debiased", metavar="FILE", help="also save the debiased vectors")
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    lists = [options.sets, options.neutral, options.keep, *(options.weat or ())]
    _outputs.check(
        options,
        [(options.output, ("a report",)), (options.debiased, _outputs.VECTORS)],
        [options.vectors, *lists],
    )
    wv = _vectors.load(options)
    if options.debiased:
        _outputs.check_keys(wv.index_to_key, _outputs.format_of(options.debiased))

    def spelt(words: Iterable[str]) -> list[str]:
        return [wv._as_trained(word) for word in words]

    def sets_in(path: str) -> list[list[str]]:
        return list(map(spelt, read_word_sets(path)))

    given: dict[str, Any] = {
        "defining_sets": options.sets and sets_in(options.sets),
        "neutral_words": options.neutral and spelt(read_words(options.neutral)),
        "tests": options.weat and {path: sets_in(path) for path in options.weat},
        "keep": spelt(read_words(options.keep)) if options.keep else (),
        "components": options.components,
        "allow_query_words": options.allow_query_words,
        "title": f"Bias in {os.path.basename(options.vectors)}",
    }
    debiased = write_bias_report(wv, options.output, **given)
    if path := options.debiased:
        _outputs.keep(debiased, debiased, path, _outputs.format_of(path))
