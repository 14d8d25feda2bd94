"""Reconstruct WordNet's mammals and nouns, and time Poincaré training against gensim."""

import argparse
from typing import Any

import _tables
import gensim.models.poincare
from _processes import timed

from fastembed.models import poincare
from fastembed.senses import WordNet

PAPER = {"regularization_coeff": 0, "ns_exponent": 0, "min_alpha": 0, "burn_in_alpha": 0.03}
NOUNS = {"size": 10, "alpha": 3, "start_epsilon": 0.2, "negative": 20, "burn_in": 15}


def compare_speed(edges: list[tuple[str, str]]) -> None:
    """Both with gensim's defaults, for the ten epochs of burn-in and ten more."""
    found = []
    for module in (poincare, gensim.models.poincare):
        model = module.PoincareModel(edges)
        _, seconds = timed(model.train, 10)
        kv = poincare.PoincareKeyedVectors.from_gensim(model.kv)
        scores = poincare.ReconstructionEvaluation(edges, kv).evaluate()
        found.append(f"{20 * len(edges) / seconds:,.0f} edges a second, to MAP {scores['MAP']:.3f}")
    print("With gensim's defaults, the mammals train {};\ngensim trains {}.".format(*found))


def reconstruct(
    title: str, edges: list[tuple[str, str]], epochs: int, published: str, **options: Any
) -> poincare.PoincareModel:
    model = poincare.PoincareModel(edges, **PAPER | options)
    model.train(epochs)
    scores = poincare.ReconstructionEvaluation(edges, model.kv).evaluate()
    found = f"{scores['mean_rank']:.2f}", f"{scores['MAP']:.3f}", published
    _tables.row(title, options["size"], epochs, *found)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mammals", help="the closure's edges")
    parser.add_argument("--hyperlex", help="also train on all nouns, and score them on this")
    options = parser.parse_args()
    mammals = list(poincare.PoincareRelations(options.mammals))
    _tables.header("WordNet 3.0", "`size`", "Epochs", "Mean rank", "MAP", "Published")
    reconstruct("Mammals", mammals, 300, "1.26, 0.927", **NOUNS | {"size": 5})
    if options.hyperlex:
        nouns = poincare.transitive_closure(WordNet().hypernyms())
        model = reconstruct("Nouns", nouns, 60, "4.02, 0.851", workers=-1, **NOUNS)
        hyperlex = poincare.LexicalEntailmentEvaluation(options.hyperlex, "n")
        score = hyperlex.evaluate_spearman(model.kv)
        print(f"\nOn {hyperlex.coverage:.0%} of HyperLex's noun pairs, Spearman is {score:.3f}.")
    print()
    compare_speed(mammals)


if __name__ == "__main__":
    main()
