"""Score Hearst counts on BLESS, projections on WordNet, and sample the patterns' pairs."""

import argparse
import random
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _runs import loaded, skipgram_vectors
from sklearn.metrics import average_precision_score

from fastembed import KeyedVectors
from fastembed.formats.delimited import Table
from fastembed.hypernyms import HearstModel, Projection, count_hearst_pairs
from fastembed.senses import WordNet

RANKS = (10, 25, 50, 100)
VOCABULARY = 30_000
PROJECTIONS: list[dict[str, Any]] = [{"votes": 0}, {}]


def score_hearst(counts: str, bless: str) -> None:
    model, rows = HearstModel(counts), [x.cells for x in Table(bless, "word word label fold").rows]

    def precision(method: str, fold: str, rank: int = 1) -> float:
        model.rank, kept = rank, [row for row in rows if row[3] == fold]
        scores = model.score([(x.lower(), y.lower()) for x, y, *_ in kept], method)
        return average_precision_score([row[2] == "True" for row in kept], scores.clip(-1e9))

    rank = max(RANKS, key=lambda rank: precision("svd", "val", rank))
    found = (precision(method, "test", rank) for method in ("count", "ppmi", "svd"))
    print("Average precision on BLESS is {:.3f} by count, {:.3f} by PPMI and {:.3f}".format(*found))
    print(f"by SVD, at the rank {rank} that the validation fold chose.")


def baselines(wv: KeyedVectors, training: list[Any], words: list[str]) -> dict[str, Any]:
    commonest, known = Counter(y for _, y in training), defaultdict(list)
    for x, y in sorted(training, key=lambda pair: -commonest[pair[1]]):
        known[x].append(y)
    (taught := KeyedVectors(wv.vector_size)).add_vectors(list(known), wv[list(known)])
    borrowed = (
        [*Counter(y for x, _ in hits for y in known[x]).items()]  # in order of first mention
        for hits in taught.most_similar_batch(wv[words], 20)
    )
    found = {
        "The commonest hypernyms": [commonest.most_common(10)] * len(words),
        "The nearest neighbours": wv.most_similar_batch(words, 10, VOCABULARY),
        "The hypernyms of the nearest training words": borrowed,
    }
    return {name: dict(zip(words, hits, strict=True)) for name, hits in found.items()}


def score_projection(wv: KeyedVectors) -> None:
    """A noun's hypernyms are the words of its first sense's parents.

    The words with a checksum of 0 modulo 5 are asked for. Those with 1 served for tuning.
    """
    wordnet, words, first = WordNet(), defaultdict(list), {}
    for word, synset, _ in wordnet.lexemes:
        if ".n." in synset and wv.get_index(word, VOCABULARY) < VOCABULARY:
            words[synset].append(word)
            first.setdefault(word, synset)
    pairs = [
        (x, y)
        for a, b in wordnet.hypernyms()
        for x in words[a]
        for y in words[b]
        if first[x] == a and x != y
    ]
    answers = defaultdict(set)
    for x, y in pairs:
        if zlib.crc32(x.encode()) % 5 == 0:
            answers[x].add(y)
    training = [(x, y) for x, y in pairs if x not in answers and y not in answers]
    print(f"Projections learn {len(training):,} pairs, and meet {len(answers):,} unseen words.\n")
    _tables.header("Method", "A hypernym is first", "Or in the first ten")
    found = baselines(wv, training, list(answers))
    for options in PROJECTIONS:
        name = f"Projection, {_tables.settings(options) if options else 'defaults'}"
        found[name] = Projection(wv, training, **options).predict_batch(answers, 10, VOCABULARY)
    for name, hits in found.items():
        shares = (
            np.mean([bool(answers[x] & dict(hits[x][:k]).keys()) for x in answers]) for k in (1, 10)
        )
        _tables.row(name, *(f"{share:.1%}" for share in shares))


def count_pairs(articles: str, shown: int) -> None:
    counts = count_hearst_pairs(articles, text_field="text", workers=-1)
    print(f"Patterns find {len(counts):,} pairs in the articles.")
    for pair in random.Random(1).sample(sorted(counts), shown):
        print("-", " is a ".join(pair))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("counts", "bless", "corpus", "articles"):
        parser.add_argument(name)
    parser.add_argument("--sample", type=int, default=0, help="list so many of the pairs found")
    options = parser.parse_args()
    count_pairs(options.articles, options.sample)
    score_hearst(options.counts, options.bless)
    score_projection(loaded(skipgram_vectors(Path(options.corpus))))


if __name__ == "__main__":
    main()
