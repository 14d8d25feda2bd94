"""Reconstruct WordNet's mammals and nouns, and time Poincaré training against gensim."""

import argparse

import _tables
import gensim.models.poincare
from _processes import timed

from fastembed.models import poincare
from fastembed.senses import WordNet

PAPER = {"regularization_coeff": 0, "ns_exponent": 0, "min_alpha": 0, "burn_in_alpha": 0.03}
NOUNS = {"size": 10, "alpha": 1, "negative": 20, "burn_in": 15}
SHOWN = tuple(NOUNS)


def compare_speed(edges: list[tuple[str, str]]) -> None:
    """Both with gensim's defaults, for the ten epochs of burn-in and ten more."""
    found = []
    for module in (poincare, gensim.models.poincare):
        model = module.PoincareModel(edges)
        _, seconds = timed(model.train, 10)
        kv = poincare.PoincareKeyedVectors.from_gensim(model.kv)
        scores = poincare.ReconstructionEvaluation(edges, kv).evaluate()
        found.append(f"{20 * len(edges) / seconds:,.0f} edges a second, to MAP {scores['MAP']:.3f}")
    print("With gensim's defaults, 10 epochs train {};\ngensim trains {}.\n".format(*found))


def reconstruct(
    title: str, edges: list[tuple[str, str]], epochs: int, published: str, **options: float
) -> poincare.PoincareModel:
    model = poincare.PoincareModel(edges, **PAPER | options)
    _, seconds = timed(model.train, epochs)
    scores = poincare.ReconstructionEvaluation(edges, model.kv).evaluate()
    found = f"{scores['mean_rank']:.2f}", f"{scores['MAP']:.3f}", published
    _tables.row(title, *map(options.get, SHOWN), epochs, _tables.seconds(seconds), *found)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mammals", help="the closure's edges")
    parser.add_argument("--hyperlex", help="also train on all nouns, and score them on this")
    options = parser.parse_args()
    compare_speed(mammals := list(poincare.PoincareRelations(options.mammals)))
    titles = "Epochs", "Seconds", "Mean rank", "MAP", "Published"
    _tables.header("WordNet 3.0", *(f"`{name}`" for name in SHOWN), *titles)
    reconstruct("Mammals", mammals, 300, "1.26, 0.927", size=5, alpha=0.1, negative=50, burn_in=50)
    if options.hyperlex:
        nouns = poincare.transitive_closure(WordNet().hypernyms())
        model = reconstruct("Nouns", nouns, 120, "4.02, 0.851", workers=-1, **NOUNS)
        hyperlex = poincare.LexicalEntailmentEvaluation(options.hyperlex, "n")
        score = hyperlex.evaluate_spearman(model.kv)
        print(f"\nOn {hyperlex.coverage:.0%} of HyperLex's noun pairs, Spearman is {score:.3f}.")


if __name__ == "__main__":
    main()
