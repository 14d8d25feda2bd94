"""List the words whose use differs between groups of documents, or look at one word."""

import argparse
import sys
from typing import Any

from fastembed.analysis import plots
from fastembed.cli import _figures, _flags, _outputs, _texts
from fastembed.formats.keys import readable
from fastembed.groups import Comparison, Rows, compare

_OWN = "group_field groups periods pretrained window min_count permutations seed workers"
_LISTING = "topn fdr min_distance"
_READING = f"text_field encoding unicode_errors {_texts.SPLITTING}"
_VIEWS = "neighbours", "distinctive", "passages", "trend"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="a document in each row: CSV, TSV, JSON Lines or Parquet")
    _flags.add(
        parser,
        compare,
        _OWN,
        group_field={"required": True, "metavar": "NAME"},
        groups={"nargs": "+", "metavar": "NAME"},
        periods={"nargs": "+", "type": int, "metavar": "YEAR"},
        pretrained={"metavar": "FILE"},
    )
    _texts.add_reading(parser)
    _texts.add_splitting(parser)
    _flags.add(parser, Comparison.changed, _LISTING)
    views = parser.add_mutually_exclusive_group()
    for name in _VIEWS:
        summary = (getattr(Comparison, name).__doc__ or "").partition("\n")[0]
        views.add_argument(f"--{name}", metavar="WORD", help=summary.replace("Return", "Print"))
    views.add_argument("--axis", nargs="+", metavar="WORD", help="Place these words on an axis.")
    for name, end in (("negative", "low"), ("positive", "high")):
        text = f"The words at the {end} end of the axis."
        parser.add_argument(f"--{name}", nargs="+", metavar="WORD", help=text)
    parser.add_argument("--others", nargs="+", metavar="WORD", help="The trend's lines.")
    text = "Also draw the axis or the trend, in a .png, .svg or .pdf file."
    parser.add_argument("--plot", metavar="FILE", help=text)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    view = next(iter(_flags.given(options, [*_VIEWS, "axis"])), "changed")
    taken = {"changed": _LISTING, "axis": "negative positive plot", "trend": "others plot"}
    for name in _flags.given(options, " ".join(taken.values())):
        if name not in taken.get(view, "topn").split():
            what = "the list of changed words" if view == "changed" else f"--{view}"
            raise ValueError(f"{what} has no use for {_flags.flag_of(name)}; leave it out")
    if view == "axis" and not (options.negative and options.positive):
        raise ValueError("--axis needs the words at its ends; give --negative and --positive")
    figure = options.plot and _figures.blank(options.plot, plots.PAPER_SIZE)
    _outputs.check(
        options,
        [(options.plot, ("a picture",))],
        [*_texts.inputs(options.table), options.pretrained],
    )

    comparison = compare(options.table, **_flags.given(options, f"{_OWN} {_READING}"))
    asked = _flags.given(options, taken.get(view, "topn").removesuffix("plot"))
    words = [] if view == "changed" else [getattr(options, view)]
    rows = getattr(comparison, view)(*words, **asked)
    if view == "axis" and figure:
        plots.plot_axis(rows, (options.negative, options.positive), figure.subplots())
    elif figure:
        plots.plot_trend(rows, options.trend, figure.subplots())
    if figure:
        _figures.save(figure, options.plot, dpi=300)
    _print(rows)
    if view == "changed" and not rows:
        print("No word differs between the groups by more than chance would.", file=sys.stderr)


def _print(rows: Rows[Any]) -> None:
    for row in (rows._columns, *rows._flat()):
        print(*(f"{x:.3g}" if isinstance(x, float) else readable(x) for x in row), sep="\t")
