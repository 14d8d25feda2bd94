"""Reconstruct WordNet's mammals and nouns, and time Poincaré training against gensim."""

import argparse

import gensim.models.poincare
from _processes import timed

from fastembed.models import poincare
from fastembed.senses import WordNet

PAPER = {"regularization_coeff": 0, "ns_exponent": 0, "min_alpha": 0, "burn_in_alpha": 0.03}


def compare_speed(edges: list[tuple[str, str]]) -> None:
    """Both with gensim's defaults, for the ten epochs of burn-in and ten more."""
    for module in (gensim.models.poincare, poincare):
        model = module.PoincareModel(edges)
        _, seconds = timed(model.train, 10)
        kv = poincare.PoincareKeyedVectors.from_gensim(model.kv)
        scores = poincare.ReconstructionEvaluation(edges, kv).evaluate()
        print(f"{module.__name__}: {20 * len(edges) / seconds:,.0f} edges/s", scores)


def reconstruct(
    edges: list[tuple[str, str]], epochs: int, **options: float
) -> poincare.PoincareModel:
    model = poincare.PoincareModel(edges, **PAPER | options)
    _, seconds = timed(model.train, epochs)
    scores, scoring = timed(poincare.ReconstructionEvaluation(edges, model.kv).evaluate)
    print(
        f"{len(edges):,} edges, {options}: {seconds:.1f} s; {scores} in {scoring:.1f} s", flush=True
    )
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mammals", help="the closure's edges")
    parser.add_argument("--hyperlex", help="also train on all nouns, and score them on this")
    options = parser.parse_args()
    compare_speed(mammals := list(poincare.PoincareRelations(options.mammals)))
    for seed in range(3):
        reconstruct(mammals, 300, size=5, alpha=0.1, negative=50, burn_in=50, seed=seed)
    if options.hyperlex:
        nouns = poincare.transitive_closure(WordNet().hypernyms())
        model = reconstruct(nouns, 120, size=10, alpha=1, negative=20, burn_in=15, workers=-1)
        hyperlex = poincare.LexicalEntailmentEvaluation(options.hyperlex, "n")
        print(
            f"HyperLex nouns: {hyperlex.evaluate_spearman(model.kv):.3f} on {hyperlex.coverage:.1%}"
        )


if __name__ == "__main__":
    main()
