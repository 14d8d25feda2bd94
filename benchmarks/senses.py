"""Score the sense models beside skip-gram: SCWS, SemEval-2013, homonyms and pseudo-words.

The defaults were tuned on the SCWS pairs with even ids, and on the homonyms marked "tune".
"""

import argparse
import io
import math
import os
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import _tables
import numpy as np
import smart_open
from _processes import means
from scipy import stats

from fastembed import KeyedVectors, Word2Vec, senses
from fastembed.tasks.inputs import context_weights, typical_context
from fastembed.vectors.search import unit

METHODS = ("skipgram", "MSSG", "NPMSSG", "SenseGram", "AutoExtend")
TRAINED = METHODS[:3]
SCORES = {"avgSimC": "SCWS", "held out": "Held out", "fuzzy_b_cubed": "SemEval"}
PAIRS, HELD_OUT_EVERY, REACH = 20, 10, 10
CONTEXT_WEIGHT = 0.25  # the best on the tuning pairs
Use = tuple[str, str, list[str]]  # the merged token, the original word, and its context


def fit_once(method: str, seed: int, corpus: str, folder: str, workers: int, words: Any) -> None:
    if os.path.exists(path := f"{folder}/{method}-{seed}"):
        return
    if method in TRAINED:
        options = {"corpus_file": corpus, "sg": 1, "seed": seed, "workers": workers}
        if method != "skipgram" and words:
            options["sense_words"] = words
        model = getattr(senses, method, Word2Vec)(**options)
    else:
        model = getattr(senses, method)(load("skipgram", seed, folder), words, workers=workers)
    model.save(path)


def load(method: str, seed: int, folder: str) -> Any:
    kind = KeyedVectors if method == "skipgram" else senses.SenseModel
    return kind.load(f"{folder}/{method}-{seed}")


def score_with_context(wv: KeyedVectors, rows: list[str]) -> float:
    """Score SCWS with no senses at all: each word's vector, plus some of its context's mean."""
    weights, sample = context_weights(wv.expandos["count"], np.ones(len(wv)))
    points = weights[:, None] * (wv.vectors - typical_context(wv.vectors, sample))

    def in_context(word: str, text: str) -> np.ndarray:
        before, after = (re.findall(r"[^\W_]+", side) for side in re.split("<b>.*?</b>", text))
        near = [wv.get_index(x) for x in before[-REACH:] + after[:REACH] if x in wv and x != word]
        return unit(unit(wv[word]) + CONTEXT_WEIGHT * unit(points[near].sum(axis=0)))

    pairs = [
        (in_context(row[1], row[5]) @ in_context(row[3], row[6]), float(row[7]))
        for row in (row.lower().split("\t") for row in rows)
        if row[1] in wv and row[3] in wv
    ]
    return float(stats.spearmanr(pairs)[0])


def score(options: argparse.Namespace, folder: str) -> dict[str, dict[str, float]]:
    with smart_open.open(options.scws, encoding="utf-8") as lines:
        rows = list(lines)
    held_out = [row for row in rows if int(row.split("\t")[0]) % 2]
    runs: dict[str, list[dict[str, float]]] = defaultdict(list)
    for method in options.methods:
        for seed in options.seeds if method in TRAINED else options.seeds[:1]:
            fit_once(method, seed, options.corpus, folder, options.workers, None)
            model = load(method, seed, folder)
            run = senses.evaluate_semeval(model, options.semeval)
            run |= senses.evaluate_scws(model, options.scws)
            run["held out"] = senses.evaluate_scws(model, io.StringIO("".join(held_out)))["avgSimC"]
            runs[method].append(run)
            if method == "skipgram":
                control = {"avgSimC": rows, "held out": held_out}
                runs["skipgram plus context"].append(
                    {name: score_with_context(model, part) for name, part in control.items()}
                )
    return {method: means(each) for method, each in runs.items()}


def nearest_words(model: Any, word: str) -> list[list[str]]:
    """Return the ten common words that are nearest to each of a word's senses."""
    hits = (
        model.wv.similar_by_vector(model.sv[key], topn=11, restrict_vocab=20_000)
        for key in model.senses_of(word)
    )
    return [[other for other, _ in each if other != word][:10] for each in hits]


def meanings_found(neighbours: list[list[str]], meanings: list[str]) -> int:
    """A sense shows the meaning that has most of its cue words among the sense's neighbours."""
    votes = np.array([[len({*m.split()} & {*near}) for m in meanings] for near in neighbours])
    is_clear = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return len(set(votes.argmax(axis=1)[is_clear]))


def score_homonyms(options: argparse.Namespace, folder: str) -> dict[str, str]:
    """Count the words for which each method finds two meanings."""
    lines = Path(__file__).with_name("homonyms.tsv").read_text("utf-8").splitlines()
    wv = load("skipgram", options.seeds[0], folder)
    rows = (line.split("\t") for line in lines if line.startswith("test"))
    homonyms = {word: meanings for _, word, *meanings in rows if word in wv}
    counts = {}
    for method in options.methods[1:]:
        model = load(method, options.seeds[0], folder)
        found = (meanings_found(nearest_words(model, x), homonyms[x]) for x in homonyms)
        counts[method] = f"{sum(meanings > 1 for meanings in found)}/{len(homonyms)}"
    return counts


def choose_pairs(wv: KeyedVectors, seed: int) -> dict[str, str]:
    """Merge random words of rank 500 to 4,000, each with the next one that is unrelated."""
    merged: dict[str, str] = {}
    for rank in np.random.default_rng(seed).permutation(np.arange(500, 4000)).tolist():
        first = wv.index_to_key[rank]
        second = next(w for w in wv.index_to_key[rank + 1 :] if wv.similarity(first, w) < 0.2)
        if len(merged) < 2 * PAIRS and not {first, second} & merged.keys():
            merged |= dict.fromkeys((first, second), f"{first}_{second}")
    return merged


def merge_corpus(corpus: str, merged: dict[str, str], output: str) -> tuple[list[Use], list[Use]]:
    """Write the corpus with merged words, less the held-out lines; return the uses in each part."""
    uses: tuple[list[Use], list[Use]] = [], []
    with open(corpus, encoding="utf-8") as lines, open(output, "w", encoding="utf-8") as kept:
        for number, line in enumerate(lines):
            if not merged.keys().isdisjoint(words := line.split()):
                tokens = [merged.get(word, word) for word in words]
                is_held_out = number % HELD_OUT_EVERY == 0
                uses[is_held_out].extend(
                    (tokens[at], word, tokens[max(at - REACH, 0) : at + REACH + 1])
                    for at, word in enumerate(words)
                    if word in merged
                )
                line = "" if is_held_out else " ".join(tokens) + "\n"
            kept.write(line)
    return uses


def recovered(choose: Any, training: list[Use], held_out: list[Use]) -> float:
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for token, word, context in training:
        votes[choose(token, context)][word] += 1
    meaning = {sense: counts.most_common(1)[0][0] for sense, counts in votes.items()}
    return float(np.mean([meaning.get(choose(t, context)) == w for t, w, context in held_out]))


def score_pseudo_words(options: argparse.Namespace, folder: str) -> dict[str, float]:
    merged = choose_pairs(load("skipgram", seed := options.seeds[0], folder), seed)
    os.makedirs(folder := f"{folder}/merged", exist_ok=True)
    uses = merge_corpus(options.corpus, merged, corpus := f"{folder}/corpus.txt")
    words = sorted({*merged.values()})
    shares = {"skipgram": recovered(lambda token, _: token, *uses)}  # the more frequent word
    for method in (method for method in options.methods if method != "AutoExtend"):
        fit_once(method, seed, corpus, folder, options.workers, words)
        if method != "skipgram":
            shares[method] = recovered(load(method, seed, folder).disambiguate, *uses)
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "scws", "semeval"):
        parser.add_argument(name)
    parser.add_argument("--methods", nargs="+", choices=METHODS[1:], default=METHODS[1:])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--keep", type=Path, help="a folder of models; those there are reused")
    options = parser.parse_args()
    options.methods = ["skipgram", *options.methods]
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(folder := str(options.keep or scratch), exist_ok=True)
        found, homonyms = score(options, folder), score_homonyms(options, folder)
        pseudo_words = score_pseudo_words(options, folder)
    _tables.header("Method", *SCORES.values(), "Homonyms", "Pseudo-words")
    for method, mean in found.items():
        shares = [mean.get(x, math.nan) for x in SCORES] + [pseudo_words.get(method, math.nan)]
        *cells, last = (_tables.number(100 * share, ".1f") for share in shares)
        _tables.row(method, *cells, homonyms.get(method, ""), last)


if __name__ == "__main__":
    main()
