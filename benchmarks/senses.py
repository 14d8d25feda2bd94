"""Score the sense models beside skip-gram: time, memory, SCWS, SemEval-2013 and pseudo-words."""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import in_child, peak_mb, serve, timed

from fastembed import KeyedVectors, Word2Vec, senses

METHODS = ("skipgram", "MSSG", "NPMSSG", "SenseGram", "AutoExtend")
SHOWN = ("plant", "rock", "apple", "table", "run")
PAIRS, HELD_OUT_EVERY, REACH = 20, 10, 10
Use = tuple[str, str, list[str]]  # the merged token, the original word, and its context


def fit(method: str, corpus: str, folder: str, workers: int, words: list[str] | None) -> Any:
    """Save a model in the folder; return its seconds and peak memory."""
    if method == "skipgram":
        model, seconds = timed(Word2Vec, corpus_file=corpus, sg=1, workers=workers)
    elif method.endswith("MSSG"):
        options = {"corpus_file": corpus, "workers": workers, "sense_words": words or 4000}
        model, seconds = timed(getattr(senses, method), **options)
    else:
        wv = KeyedVectors.load(f"{folder}/skipgram")
        model, seconds = timed(getattr(senses, method), wv, words, workers=workers)
    measured = seconds, peak_mb()
    model.save(f"{folder}/{method}")
    return measured


def score(options: argparse.Namespace, folder: str) -> None:
    measures = "globalSim", "avgSim", "avgSimC", "localSim", "Jaccard", "Fuzzy B-cubed"
    _tables.header("Method", "Seconds", "Peak MB", *measures)
    shown = defaultdict(list)
    for method in options.methods:
        seconds, peak = in_child(method, options.corpus, folder, options.workers, None)
        model = (KeyedVectors if method == "skipgram" else senses.SenseModel).load(
            f"{folder}/{method}"
        )
        scws, semeval = (
            senses.evaluate_scws(model, options.scws),
            senses.evaluate_semeval(model, options.semeval),
        )
        coverage = scws.pop("coverage"), semeval.pop("coverage")
        scores = (f"{100 * value:.1f}" for value in (scws | semeval).values())
        _tables.row(method, _tables.seconds(seconds), f"{peak:.0f}", *scores)
        for word in SHOWN if method != "skipgram" else ():
            shown[word].append("; ".join(describe_senses(model, word)))
    print("\nThese cover {:.0%} of SCWS and {:.0%} of SemEval.".format(*coverage), end=" ")
    print("Neighbours of each word's commonest senses:\n")
    _tables.header("Word", *options.methods[1:])
    for word, cells in shown.items():
        _tables.row(word, *cells)


def describe_senses(model: Any, word: str) -> Iterator[str]:
    shares = model.senses_of(word)
    for key in sorted(shares, key=shares.get, reverse=True)[:3]:
        near = dict.fromkeys(k.rpartition("#")[0] for k, _ in model.neighbors(key, 20))
        yield ", ".join([other for other in near if not other.startswith(word)][:2])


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


def score_pseudo_words(options: argparse.Namespace, folder: str) -> None:
    merged = choose_pairs(KeyedVectors.load(f"{folder}/skipgram"), options.seed)
    os.makedirs(folder := f"{folder}/merged", exist_ok=True)
    uses = merge_corpus(options.corpus, merged, corpus := f"{folder}/corpus.txt")
    words = sorted({*merged.values()})
    print()
    _tables.header("Method", f"Pseudo-words recovered, of {len(uses[1]):,} held-out uses")
    for method in (method for method in options.methods if method != "AutoExtend"):
        in_child(method, corpus, folder, options.workers, words)
        if method == "skipgram":
            _tables.row("Most frequent sense", f"{recovered(lambda token, _: token, *uses):.1%}")
        else:
            model = senses.SenseModel.load(f"{folder}/{method}")
            _tables.row(method, f"{recovered(model.disambiguate, *uses):.1%}")


def main() -> None:
    serve(fit)
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "scws", "semeval"):
        parser.add_argument(name)
    parser.add_argument("--methods", nargs="+", choices=METHODS[1:], default=METHODS[1:])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=0, help="of the pseudo-words")
    parser.add_argument("--keep", type=Path, help="folder for the models")
    options = parser.parse_args()
    options.methods = ["skipgram", *options.methods]
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(folder := str(options.keep or scratch), exist_ok=True)
        score(options, folder)
        score_pseudo_words(options, folder)


if __name__ == "__main__":
    main()
