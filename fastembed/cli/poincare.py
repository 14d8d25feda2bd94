"""Embed a hierarchy in the Poincaré ball, and look up a node's place in it."""

import argparse
import inspect

from fastembed.cli import _flags, _outputs, _vectors
from fastembed.formats.keys import readable
from fastembed.formats.links import as_links
from fastembed.formats.wordnet import WordNet
from fastembed.models import Word2Vec
from fastembed.models.poincare import (
    PoincareKeyedVectors,
    PoincareModel,
    ReconstructionEvaluation,
    transitive_closure,
)
from fastembed.training.checkpoints import saving_on_signals

# The paper's objective and a falling rate, which reconstruct far better than gensim's defaults.
_DEFAULTS = {"size": 10, "alpha": 0.3, "min_alpha": 0.0, "regularization_coeff": 0.0, "workers": -1}
_DEFAULTS |= {"ns_exponent": 0.0, "burn_in": 20, "burn_in_alpha": 0.03}
_NUMBERS = ("negative", "seed", *_DEFAULTS)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    train = actions.add_parser("train", help="train, and print the reconstruction's scores")
    train.add_argument("edges", help="'child ancestor' rows, perhaps weighted; or 'wordnet'")
    train.add_argument("output", help="a model; or its vectors, for .txt, .vec or .bin")
    train.add_argument("--closure", action="store_true", help="add every indirect ancestor")
    train.add_argument("--epochs", type=_flags.positive, default=300, help="default: 300")
    for name in _NUMBERS:
        default = _DEFAULTS.get(name, inspect.signature(PoincareModel).parameters[name].default)
        flag = "--" + name.replace("_", "-")
        train.add_argument(flag, type=type(default), default=default, help=f"default: {default}")
    text = "start this far inside the ball; 0.2 with --alpha 3 fits large hierarchies better"
    train.add_argument("--start-epsilon", type=float, help=text)
    _flags.add(train, Word2Vec, _flags.RUNNING)
    _outputs.add_force(train)
    show = actions.add_parser("show", help="list the nearest nodes with their distances and norms")
    show.add_argument("model")
    show.add_argument("node")
    show.add_argument("-n", "--topn", type=_flags.positive, default=10)


def run(options: argparse.Namespace) -> None:
    if options.action == "show":
        kv = PoincareKeyedVectors.load(options.model)
        node = _vectors.find_key(kv, options.node, "a node")
        for key, distance in [(node, 0), *kv.most_similar(node, options.topn)]:
            print(f"{readable(key)}\t{distance:.3f}\t{kv.norm(key):.5f}")
        return
    _outputs.check(
        options, [(options.output, _outputs.MODEL), (options.checkpoint, None)], [options.edges]
    )
    is_wordnet = options.edges == "wordnet"
    links = as_links(WordNet().hypernyms() if is_wordnet else options.edges, "child ancestor")
    if options.closure and any(weight != 1 for _, _, weight in links):
        raise ValueError("--closure has no use for weights; leave out one or the other")
    edges = transitive_closure(links) if options.closure or is_wordnet else links
    layout = _outputs.format_of(options.output)
    _outputs.check_keys({node for link in links for node in link[:2]}, layout)
    numbers = {name: getattr(options, name) for name in (*_NUMBERS, "start_epsilon")}
    model = PoincareModel(edges, **numbers, **_flags.given(options, _flags.RUNNING))
    with saving_on_signals(), _outputs.rescuing_models(options.output):
        model.train(options.epochs)
    _outputs.keep(model, model.kv, options.output, layout)
    _vectors.print_neighbours([*ReconstructionEvaluation(edges, model.kv).evaluate().items()])
