"""Score Hearst counts on BLESS, projections on WordNet, and sample the patterns' pairs."""

import argparse
import random
import zlib
from collections import defaultdict

import numpy as np
from _processes import timed
from sklearn.metrics import average_precision_score

from fastembed import KeyedVectors
from fastembed.formats.links import read_fields
from fastembed.hypernyms import HearstModel, Projection, count_hearst_pairs
from fastembed.senses import WordNet

RANKS = (10, 25, 50, 100)
VOCABULARY = 30_000


def score_hearst(counts: str, bless: str) -> None:
    model, rows = HearstModel(counts), [row for _, row in read_fields(bless)][1:]

    def precision(method: str, fold: str, rank: int = 1) -> float:
        model.rank, kept = rank, [row for row in rows if row[3] == fold]
        scores = model.score([(x.lower(), y.lower()) for x, y, *_ in kept], method)
        return average_precision_score([row[2] == "True" for row in kept], scores.clip(-1e9))

    rank = max(RANKS, key=lambda rank: precision("svd", "val", rank))
    print(
        f"BLESS, at rank {rank}:",
        *(f"{x} {precision(x, 'test', rank):.3f}" for x in ("count", "ppmi", "svd")),
    )


def score_projection(wv: KeyedVectors) -> None:
    """A noun's hypernyms are the words of its first sense's parents."""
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
    print(f"{len(training):,} training pairs; {len(answers):,} test words, in none of them")
    found = {
        "cosine": dict(zip(answers, wv.most_similar_batch(answers, 10, VOCABULARY), strict=True))
    }
    for options in ({}, {"ridge": 1}, {"negative": 0.1}, {"clusters": 4}):
        found[str(options)] = Projection(wv, training, **options).predict_batch(
            answers, 10, VOCABULARY
        )
    for name, hits in found.items():
        shares = (
            np.mean([bool(answers[x] & dict(hits[x][:k]).keys()) for x in answers]) for k in (1, 10)
        )
        print("{}: hit@1 {:.3f}, hit@10 {:.3f}".format(name, *shares))


def sample_pairs(articles: str) -> None:
    for workers in (1, 2):
        counts, seconds = timed(count_hearst_pairs, articles, text_field="text", workers=workers)
        print(f"{len(counts):,} pairs in {seconds:.1f} s on {workers} workers")
    print(*(" > ".join(pair) for pair in random.Random(1).sample(sorted(counts), 100)), sep="; ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("counts", "bless", "vectors", "articles"):
        parser.add_argument(name)
    options = parser.parse_args()
    score_hearst(options.counts, options.bless)
    score_projection(KeyedVectors.load(options.vectors))
    sample_pairs(options.articles)


if __name__ == "__main__":
    main()
