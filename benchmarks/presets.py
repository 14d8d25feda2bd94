"""Set the presets beside gensim's skip-gram, and beside its fastText, which is its best model.

They are also scored where they were not tuned: on other pairs, on sentences, and in another
language. A rhyme is a neighbour that shares a word's last four letters, but not its first three.
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

import _tables
import numpy as np
from _runs import job_of, levels, loaded, lowest, measure, new_parser, scores, vectors_of
from word2vec import SETTINGS

from fastembed import KeyedVectors, Pooler
from fastembed.analysis import Alignment, pair_correlation, read_sentence_pairs
from fastembed.presets import BY_NAME
from fastembed.text.splitter import RAW_TEXT

Judge = Callable[[KeyedVectors], float]
PEERS = {"skip-gram": SETTINGS["skipgram"].arguments, "fastText": SETTINGS["fasttext"].arguments}


def rhymes(wv: KeyedVectors) -> float:
    """The percentage among the five nearest neighbours of fairly common words."""
    words = wv.index_to_key[len(wv) // 40 : len(wv) // 4 : len(wv) // 2000 + 1]
    words = [word for word in words if len(word) >= 6]
    found = zip(words, wv.most_similar_batch(words, topn=5), strict=True)
    pairs = [(word, other) for word, hits in found for other, _ in hits]
    return 100 * float(np.mean([a[-4:] == b[-4:] and a[:3] != b[:3] for a, b in pairs]))


def by_sentences(path: Path) -> Judge:
    """Spearman's correlation of the ratings with the cosines of SIF's means."""
    *sides, ratings = read_sentence_pairs(path)
    first, second = (list(map(RAW_TEXT.split, side)) for side in sides)

    def judge(wv: KeyedVectors) -> float:
        pooler = Pooler(wv, "sif").fit(first + second)
        return 100 * pair_correlation(*map(pooler.transform, (first, second)), ratings)[1]

    return judge


def by_translation(source: KeyedVectors, seeds: Path, tests: Path) -> Judge:
    return lambda wv: 100 * Alignment(source, wv, seeds).evaluate(tests, metric="csls")["P@5"]


def table(options: argparse.Namespace, judges: dict[str, Judge]) -> None:
    """Of our runs at two SIMD levels, the lower score is shown."""

    def run(library: str, arguments: dict[str, object]) -> dict[str, float]:
        found = measure(library, arguments, options)
        wv = loaded(vectors_of(job_of(library, arguments, options)))
        return found | {"Quality": found["quality"]} | {x: judges[x](wv) for x in judges}

    def row(title: str, runs: list[dict[str, float]], peers_seconds: list[float]) -> None:
        def with_forced(usual: str, *forced: str) -> str:
            return usual and usual + "".join(f" ({each.strip('*')})" for each in forced)

        times = [run["seconds"] for run in runs]
        ratios = (with_forced(*(_tables.ratio(x, peer) for x in times)) for peer in peers_seconds)
        cells = (_tables.number(lowest(runs, name), ".1f") for name in scored)
        _tables.row(title, _tables.seconds(times[0]), *ratios, *cells)

    scored = ["Quality"] * bool(options.pairs or options.analogies) + list(judges)
    note = " (AVX2)" * (len(levels()) > 1)
    _tables.header("Model", "Seconds", *(f"Ratio to {name}{note}" for name in PEERS), *scored)
    peers = {name: run("gensim", arguments) for name, arguments in PEERS.items()}
    for name, found in peers.items():
        row(f"gensim's {name}", [found], [math.nan] * len(PEERS))
    for name in BY_NAME:
        ours = [run("fastembed", {"preset": name} | level) for level in levels()]
        row(f"`{name}`", ours, [found["seconds"] for found in peers.values()])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--verbs", type=Path, required=True, help="more rated pairs of words")
    parser.add_argument("--sentences", type=Path, required=True, help="rated pairs of sentences")
    text = "a corpus in another language, and dictionaries into it to learn from and to test on"
    parser.add_argument("--other", type=Path, nargs=3, help=text)
    options = parser.parse_args()
    judges = {"Verbs": lambda wv: scores(wv, [options.verbs], [])[0]}
    table(options, judges | {"Sentences": by_sentences(options.sentences), "Rhymes, %": rhymes})
    if options.other:
        source = loaded(vectors_of(job_of("gensim", PEERS["skip-gram"], options)))
        options.corpus, *dictionaries = options.other
        options.pairs = options.analogies = []
        print()
        table(options, {"Translation": by_translation(source, *dictionaries)})


if __name__ == "__main__":
    main()
