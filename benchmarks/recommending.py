"""Compare hit rates at 10 with those of counting methods and EASE, on baskets or on sessions.

One item of each basket is held out from training: the last, or a random one. The defaults were
tuned on other held-out items: other draws, and each session's last but one. A file is a table of
ratings with RecBole's titles if its name ends in .inter, and otherwise has a basket on each line.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import means
from scipy.linalg import inv

import fastembed
from fastembed._base.arrays import Ragged
from fastembed.analysis import hit_rates
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files.records import Fields
from fastembed.text.splitter import Splitter
from fastembed.vectors.recommending import Scorer

COLUMNS = "`Recommender`", "CBOW", "EASE", "Transitions", "kNN", "Popularity", "First", "Promised"


def read_baskets(path: Path, is_ordered: bool) -> list[list[int]]:
    time = "timestamp:float" if is_ordered else None
    ratings = Fields(basket="user_id:token", item="item_id:token", time=time)
    fields = ratings if path.suffix == ".inter" else Fields()
    rows = open_corpus(path, Reading.of(Splitter(), "baskets", fields, None, None))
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


def trained(held: hit_rates.HeldOut, **settings: Any) -> dict[str, float]:
    """Return our hit rates at 10, and the first item's hit rate and mean probability."""

    def hit_rate(found: list[Any], places: int) -> float:
        pairs = zip(held.answers, found, strict=True)
        return float(np.mean([answer in dict(hits[:places]) for answer, hits in pairs]))

    ours, cbow = (
        fastembed.train(held.baskets, model=model, **settings).recommend(held.baskets)
        for model in (None, "cbow")
    )
    first = {"First": hit_rate(ours, 1), "Promised": float(np.mean([x[0][1] for x in ours]))}
    return {"`Recommender`": hit_rate(ours, 10), "CBOW": hit_rate(cbow, 10)} | first


def counted(held: hit_rates.HeldOut, is_ordered: bool, penalties: list[float]) -> dict[Any, float]:
    """Return the other methods' hit rates at 10. EASE's are under its penalties."""
    seen = Ragged.of_lists(held.baskets)
    items = max(seen.values.max(), *held.answers) + 1
    makers: dict[Any, Any] = {x: partial(by_ease, penalty=x) for x in penalties}
    makers["kNN"] = hit_rates.by_cooccurrence
    makers |= {"Transitions": hit_rates.by_transitions} if is_ordered else {}
    makers["Popularity"] = lambda x, n: hit_rates.by_popularity(np.bincount(x.values, minlength=n))
    return {name: held.hit_rate(make(seen, items), items) for name, make in makers.items()}


def report(path: Path, is_ordered: bool, options: argparse.Namespace) -> None:
    baskets, ours, others = read_baskets(path, is_ordered), [], []
    for seed in range(1, 1 + options.repeats):
        random = np.random.default_rng(seed)
        lists = baskets if is_ordered else [random.permutation(x).tolist() for x in baskets]
        held = hit_rates.HeldOut([x[:-1] for x in lists], [x[-1] for x in lists])
        window = "session" if is_ordered else "basket"
        ours.append(trained(held, window=window, seed=seed, workers=options.workers))
        if not (is_ordered and others):  # the same items are held out each time
            others.append(counted(held, is_ordered, options.penalty))
    rates = means(ours) | means(others)
    rates["EASE"] = max(rates[penalty] for penalty in options.penalty)
    title = f"{path.name.partition('.')[0]}, {'next' if is_ordered else 'missing'}"
    _tables.row(title, *(_tables.number(rates.get(x, np.nan), ".3f") for x in COLUMNS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--next", type=Path, nargs="+", default=[], help="hold out the last item")
    parser.add_argument("--missing", type=Path, nargs="+", default=[], help="hold out any item")
    text = "EASE's, of which the best is shown"
    parser.add_argument("--penalty", type=float, nargs="+", default=[100, 200, 400], help=text)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5, help="seeds, and draws of held-out items")
    options = parser.parse_args()
    _tables.header("Data", *COLUMNS)
    for paths, is_ordered in (options.next, True), (options.missing, False):
        for path in paths:
            report(path, is_ordered, options)


if __name__ == "__main__":
    main()
