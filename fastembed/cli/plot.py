"""Draw a map of words, senses or documents, analogy arrows, a Poincaré disk or a loss curve."""

import argparse
from typing import Any

from fastembed.analysis import plots
from fastembed.cli import _figures, _outputs, _vectors
from fastembed.formats.links import read_links, read_words
from fastembed.models import Doc2Vec, FastText, GloVe, Word2Vec
from fastembed.models.poincare import PoincareModel
from fastembed.senses import MSSG, NPMSSG, AutoExtend, SenseGram

_MODELS = (Word2Vec, FastText, Doc2Vec, GloVe, PoincareModel, MSSG, NPMSSG, SenseGram, AutoExtend)
_FLAGS_OF = {
    **dict.fromkeys(plots.METHODS, ("words", "words_file", "labels", "annotate")),
    **{"arrows": ("pairs",), "disk": ("pairs", "annotate"), "loss": ()},
}


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output", help="a .png, .svg or .pdf file")
    parser.add_argument("--kind", choices=_FLAGS_OF, help="default: pca, or disk for Poincaré")
    parser.add_argument("--words", nargs="+", metavar="KEY", help="default: the first 300")
    parser.add_argument("--words-file", metavar="FILE", help="lists the keys")
    parser.add_argument("--labels", metavar="FILE", help="'key label' rows, to colour by")
    parser.add_argument("--pairs", metavar="FILE", help="the arrows, or the disk's edges")
    parser.add_argument("--annotate", type=int, metavar="N", help="name at most this many points")
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    figure = _figures.blank(options.output, (8, 7))
    _outputs.check(
        options,
        [(options.output, ("a picture",))],
        [options.vectors, options.words_file, options.labels, options.pairs],
    )
    model = _vectors.load(options, *(() if options.limit else _MODELS))
    kind = options.kind or ("disk" if model._file_kind.startswith("Poincare") else "pca")
    for name in {*_FLAGS_OF["pca"], "pairs"} - {*_FLAGS_OF[kind]}:
        if getattr(options, name) is not None:
            raise ValueError(f"--kind {kind} has no use for --{name.replace('_', '-')}")
    _draw(model, kind, options, figure.subplots())
    _figures.save(figure, options.output, dpi=130)


def _draw(model: Any, kind: str, options: argparse.Namespace, ax: Any) -> Any:
    how = {"ax": ax} | ({} if options.annotate is None else {"annotate": options.annotate})
    if kind == "loss":
        return plots.plot_losses(getattr(model, "epoch_losses", []), ax)
    if kind == "disk":
        return plots.plot_disk(model, options.pairs, **how)
    wv = next((getattr(model, x) for x in ("dv", "sv", "kv", "wv") if hasattr(model, x)), model)
    if kind == "arrows":
        if not options.pairs:
            raise ValueError("--kind arrows needs --pairs, a file of 'from to' rows")
        return plots.plot_analogies(wv, options.pairs, ax)

    def key_of(typed: str) -> Any:
        typed = wv._as_trained(typed)
        return int(typed) if typed.isdecimal() and wv._find_row(typed) is None else typed

    typed = [
        *(options.words or ()),
        *(read_words(options.words_file) if options.words_file else ()),
    ]
    links = read_links(options.labels, "key label") if options.labels else ()
    labels = {key_of(key): label for key, label, _ in links}
    return plots.plot_map(wv, [*map(key_of, typed)] or None, labels or None, kind, **how)
