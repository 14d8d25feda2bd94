"""Compare hit rates at 10 with those of counting methods and EASE, on baskets or on sessions.

One item of each basket is held out from training: a random one, or with --ordered the last. The
defaults were tuned on other held-out items: other draws, and each session's last but one.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import _tables
import numpy as np
from scipy.linalg import inv

import fastembed
from fastembed._base.arrays import Ragged
from fastembed.analysis import hit_rates
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files.records import Fields
from fastembed.text.splitter import Splitter
from fastembed.vectors.recommending import Scorer

NAN = float("nan")


def read_baskets(options: argparse.Namespace) -> list[list[int]]:
    time_field = "timestamp:float" if options.ordered else None
    fields = (
        Fields()
        if options.lines
        else Fields(basket="user_id:token", item="item_id:token", time=time_field)
    )
    rows = open_corpus(options.baskets, Reading.of(Splitter(), "baskets", fields, None, None))
    numbers: dict[Any, int] = {}
    baskets = ([numbers.setdefault(x, len(numbers)) for x in dict.fromkeys(row)] for row in rows)
    return [items for items in baskets if len(items) > 2]


def by_ease(baskets: Ragged, items: int, penalty: float) -> Scorer:
    """Steck (2019): each item is a ridge regression on all the others."""
    holds = baskets.as_matrix(items)
    gram = (holds.T @ holds).toarray()
    gram[np.diag_indices(items)] += penalty
    weights = inv(gram, overwrite_a=True, check_finite=False)
    weights = np.ascontiguousarray(weights / -np.diag(weights))
    return lambda asked: Ragged.of_lists(asked).as_matrix(items) @ weights


def results(held: hit_rates.HeldOut, options: argparse.Namespace, seed: int) -> Iterator[Any]:
    """Yield each method's name, hit rates at 10 and at 1, first item's mean score and seconds."""
    window = "session" if options.ordered else "basket"
    for name, model in (("`Recommender`", None), ('`model="cbow"`', "cbow")):
        began = time.perf_counter()
        how = {"window": window, "model": model, "seed": seed, "workers": options.workers}
        trained = fastembed.train(held.baskets, **how)
        took, found = time.perf_counter() - began, trained.recommend(held.baskets)
        pairs = list(zip(held.answers, found, strict=True))
        hits = (np.mean([answer in dict(x[:k]) for answer, x in pairs]) for k in (10, 1))
        yield name, *hits, np.mean([x[0][1] for x in found]), took
    seen = Ragged.of_lists(held.baskets)
    items = max(seen.values.max(), *held.answers) + 1
    makers = {"Cosine kNN": hit_rates.by_cooccurrence}
    makers |= {f"EASE, penalty {x:g}": partial(by_ease, penalty=x) for x in options.penalty}
    makers |= {"Transition counts": hit_rates.by_transitions} if options.ordered else {}
    makers["Popularity"] = lambda x, n: hit_rates.by_popularity(np.bincount(x.values, minlength=n))
    for name, make in makers.items():
        yield name, held.hit_rate(make(seen, items), items), NAN, NAN, NAN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baskets", help="a table of ratings with RecBole's titles")
    parser.add_argument("--lines", action="store_true", help="it has a basket on each line instead")
    parser.add_argument("--ordered", action="store_true", help="predict the next item")
    parser.add_argument("--penalty", type=float, nargs="*", default=[200, 400], help="EASE's")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1, help="seeds, and draws of held-out items")
    options = parser.parse_args()
    baskets, runs = read_baskets(options), defaultdict(list)
    for seed in range(1, 1 + options.repeats):
        random = np.random.default_rng(seed)
        lists = baskets if options.ordered else [random.permutation(x).tolist() for x in baskets]
        held = hit_rates.HeldOut([x[:-1] for x in lists], [x[-1] for x in lists])
        for name, *figures in results(held, options, seed):
            runs[name].append(figures)
    _tables.header("Method", "Hit rate at 10", "At 1", "The first item's mean score", "Seconds")
    for name, figures in runs.items():
        *rates, took = np.mean(figures, axis=0)
        _tables.row(name, *(_tables.number(x, ".3f") for x in rates), _tables.seconds(took))


if __name__ == "__main__":
    main()
