"""Compare hit rate at 10 with gensim's item2vec and with popularity, on a file of ratings.

Each user's items are a basket. One is held out from training, and is a hit if it is among the ten
that are recommended for the rest. The settings were tuned on other held-out items than these.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import _tables
import numpy as np

import fastembed
from fastembed.corpus.baskets import whole_basket_window
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files.records import Fields
from fastembed.text.splitter import Splitter

Baskets = list[list[str]]
Recommender = Callable[[list[str]], list[str]]
TOP = 10
ITEM2VEC = {"sg": 1, "window": 10, "epochs": 20, "sample": 0, "ns_exponent": 0.5}


def read_baskets(options: argparse.Namespace) -> Baskets:
    fields = Fields(basket=options.basket_field, item=options.item_field)
    rows = open_corpus(options.ratings, Reading.of(Splitter(), "baskets", fields, None, None))
    baskets = (list(dict.fromkeys(map(str, items))) for items in rows)
    return [items for items in baskets if len(items) > 2]


def popularity(baskets: Baskets) -> Recommender:
    ranked = [item for item, _ in Counter(x for items in baskets for x in items).most_common()]
    return lambda basket: first_new(ranked[: TOP + len(basket)], basket)


def first_new(ranked: list[str], basket: list[str]) -> list[str]:
    held = set(basket)
    return [item for item in ranked if item not in held][:TOP]


def by_cosine(model: Any, basket: list[str]) -> list[str]:
    known = [item for item in basket if item in model.wv]
    return [item for item, _ in model.wv.most_similar(known, topn=TOP)] if known else []


def by_outputs(model: Any, basket: list[str]) -> list[str]:
    if not (known := [item for item in basket if item in model.wv]):
        return []
    rows = np.argsort(-model.syn1neg @ model.wv[known].mean(axis=0))[: TOP + len(basket)]
    return first_new([model.wv.index_to_key[row] for row in rows], basket)


def by_recommend(model: Any, basket: list[str]) -> list[str]:
    return [item for item, _ in model.recommend(basket, TOP)]


def recommenders(baskets: Baskets, **common: int) -> dict[str, tuple[Recommender, float]]:
    """Return each method, with the seconds that it took to train."""
    from gensim.models import Word2Vec

    def timed(train: Callable[..., Any], **settings: Any) -> tuple[Any, float]:
        began = time.perf_counter()
        return train(baskets, **settings, **common), time.perf_counter() - began

    ours = timed(fastembed.train, window="basket")
    cbow = timed(fastembed.train, window="basket", model="cbow")
    item2vec = timed(Word2Vec, **ITEM2VEC)
    alike = timed(Word2Vec, **fastembed.presets.BASKETS, **whole_basket_window(baskets))
    methods = {
        "fastembed, `recommend`": (by_recommend, *ours),
        'fastembed with `model="cbow"`': (by_recommend, *cbow),
        "gensim's item2vec, `most_similar`": (by_cosine, *item2vec),
        "gensim's item2vec, scored by its output vectors": (by_outputs, *item2vec),
        "gensim with that CBOW's settings, scored by its output vectors": (by_outputs, *alike),
    }
    found = {name: (partial(how, model), took) for name, (how, model, took) in methods.items()}
    return found | {"The most popular items": (popularity(baskets), float("nan"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", help="a table with a row for each user and item")
    parser.add_argument("--basket-field", default="user_id:token", help="(default: RecBole's)")
    parser.add_argument("--item-field", default="item_id:token", help="(default: RecBole's)")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="draws of held-out items")
    options = parser.parse_args()
    baskets, results = read_baskets(options), defaultdict(list)
    for seed in range(1, 1 + options.repeats):
        random = np.random.default_rng(seed)
        shuffled = [random.permutation(items).tolist() for items in baskets]
        seen = [items[1:] for items in shuffled]
        for name, (method, took) in recommenders(seen, seed=seed, workers=options.workers).items():
            hits = [items[0] in method(items[1:]) for items in shuffled]
            results[name].append((np.mean(hits), took))
    _tables.header("Method", "Hit rate at 10", "Seconds")
    for name, runs in results.items():
        hit_rate, took = np.mean(runs, axis=0)
        _tables.row(name, f"{hit_rate:.3f}", _tables.seconds(took))


if __name__ == "__main__":
    main()
