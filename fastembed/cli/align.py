"""Map one space of vectors onto another; then translate, score, or list the words that moved."""

import argparse
import sys

from fastembed.analysis.alignment import METHODS, METRICS, Alignment
from fastembed.cli import _flags, _outputs, _vectors
from fastembed.formats.keys import readable


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("target", nargs="?", help="default: a map within the first space")
    parser.add_argument("--pairs", help="'source target' rows (default: the words that both have)")
    parser.add_argument("--method", choices=METHODS, default="orthogonal")
    parser.add_argument("--refine", type=_flags.positive, metavar="ROUNDS")
    parser.add_argument("--metric", choices=METRICS, default="cosine")
    parser.add_argument("--test", metavar="FILE", help="print P@1 and P@5 on these pairs")
    parser.add_argument("--translate", nargs="+", default=[], metavar="WORD")
    parser.add_argument("--moved", type=_flags.positive, metavar="N", help="list this many")
    parser.add_argument(
        "-o", "--output", help="save the mapped vectors, in the format of its suffix"
    )
    parser.add_argument("--save", metavar="FILE", help="save the map, with both spaces")
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    if not (options.output or options.save or options.test or options.translate or options.moved):
        raise ValueError("nothing to do; give --output, --save, --test, --translate or --moved")
    inputs = options.vectors, options.target, options.pairs, options.test
    _outputs.check(
        options, [(options.output, _outputs.VECTORS), (options.save, ("Alignment",))], inputs
    )
    other = argparse.Namespace(**vars(options) | {"vectors": options.target})
    target = _vectors.load(other) if options.target else None
    source = _vectors.load(options)
    if options.output:
        _outputs.check_keys(source.index_to_key, _outputs.format_of(options.output))
    alignment = Alignment(source, target, options.pairs, options.method)
    print(f"Seed pairs: {alignment.coverage}", file=sys.stderr)
    if options.refine:
        alignment.refine(options.refine)
    if options.save:
        with _outputs.rescuing(alignment.save, options.save):
            alignment.save(options.save)
    if options.output:
        mapped = alignment.mapped()
        _outputs.keep(mapped, mapped, options.output, _outputs.format_of(options.output))
    if options.test:
        _vectors.print_neighbours(
            [*alignment.evaluate(options.test, metric=options.metric).items()]
        )
    words = [_vectors.find_key(alignment.source, word) for word in options.translate]
    for word, hits in alignment.translate(words, 5, options.metric).items() if words else ():
        print(*map(readable, (word, *dict(hits))), sep="\t")
    if options.moved:
        _vectors.print_neighbours(alignment.moved(options.moved))
