"""Show the texts of an index that best match a query."""

import argparse
import sys
from bisect import bisect_left
from itertools import accumulate

from fastembed.cli import _flags
from fastembed.cli._models import read_names
from fastembed.files import streams
from fastembed.formats.keys import readable
from fastembed.retrieval import TextIndex

_LEAD_IN = 3  # words that are shown before the first that matches


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", help="from `fastembed index`")
    parser.add_argument("query", nargs="+", help="a few words, or a whole text")
    number = _flags.positive
    parser.add_argument("-n", "--topn", type=number, default=10, help="how many (default: 10)")
    parser.add_argument(
        "--among", metavar="FILE", help="only the texts named here, one on each line"
    )
    text = "characters to show, from where a text has most of the query's words (default: 80)"
    parser.add_argument("--width", type=number, default=80, help=text)


def run(options: argparse.Namespace) -> None:
    path = options.index
    try:
        index = TextIndex.load(path, "r" if streams.is_plain_file(path) else None)
    except ValueError as error:
        cause = str(error).partition(";")[0]  # the remedy that follows is for vectors
        raise ValueError(f"{cause}; make an index of your texts with `fastembed index`") from error
    hits = index.search(query := " ".join(options.query), options.topn, read_names(options.among))
    if not hits:
        print("No text matches; the index may know none of these words", file=sys.stderr)
    for key, score, text in hits:
        print(
            f"{readable(key)}\t{score:.4f}\t{readable(_passage(index, text, query, options.width))}"
        )


def _passage(index: TextIndex, text: str, query: str, width: int) -> str:
    """Return the part of a text, on one line, whose words cover most letters of the query."""
    wanted, pieces = set(index.split(query)), text.split()
    line, starts = " ".join(pieces), [0, *accumulate(len(piece) + 1 for piece in pieces)]
    if len(line) <= width:
        return line
    shared = {piece: wanted.intersection(index.split(piece)) for piece in set(pieces)}

    def covered(first: int) -> int:
        shown = pieces[first : bisect_left(starts, starts[first] + width + 2) - 1]
        return sum(map(len, set().union(*map(shared.__getitem__, shown))))

    firsts = [max(at - _LEAD_IN, 0) for at, piece in enumerate(pieces) if shared[piece]]
    start = starts[max([0, *firsts], key=covered)]
    if start + width >= len(line):
        return "..." + line[start:]
    cut = line[start : start + width + 1].rpartition(" ")[0] or line[start : start + width]
    return "..." * bool(start) + cut + "..."
