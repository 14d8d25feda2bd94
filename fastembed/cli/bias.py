"""Write an HTML report on the bias in some vectors. The default lists are about gender."""

import argparse
import os
from typing import Any

from fastembed.analysis.bias_report import write_bias_report
from fastembed.cli import _vectors
from fastembed.formats.links import read_word_sets, read_words


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output", help="the page to write")
    parser.add_argument("--sets", metavar="FILE", help="a defining set, such as 'she he', a line")
    parser.add_argument("--neutral", metavar="FILE", help="words that should lean to no group")
    parser.add_argument("--keep", metavar="FILE", help="words that debiasing must not change")
    text = "four lines: the targets x and y, and the attributes a and b; may be repeated"
    parser.add_argument("--weat", metavar="FILE", action="append", help=text)
    parser.add_argument("--components", type=_vectors.positive, help="default: the groups, less 1")
    parser.add_argument("--allow-query-words", action="store_true", help="in the analogies")
    parser.add_argument("--debiased", metavar="FILE", help="also save the debiased vectors")


def run(options: argparse.Namespace) -> None:
    lists = [options.sets, options.neutral, options.keep, *(options.weat or ())]
    for path in filter(None, (options.output, options.debiased)):
        _vectors.check_output(path, [options.vectors, *filter(None, lists)])
    given: dict[str, Any] = {
        "defining_sets": options.sets and read_word_sets(options.sets),
        "neutral_words": options.neutral and read_words(options.neutral),
        "tests": options.weat and {path: read_word_sets(path) for path in options.weat},
        "keep": read_words(options.keep) if options.keep else (),
        "components": options.components,
        "allow_query_words": options.allow_query_words,
        "title": f"Bias in {os.path.basename(options.vectors)}",
    }
    debiased = write_bias_report(_vectors.load(options), options.output, **given)
    if path := options.debiased:
        _vectors.save(debiased, debiased, path, _vectors.output_format(path, None))
