"""Confirm the presets where they were not tuned: on other pairs, less text, and another language.

A rhyme is a neighbour that shares a word's last four letters, but not its first three.
"""

import math
from itertools import islice
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import place_of
from _runs import job_of, measure, new_parser, scores, vectors_of

from fastembed import KeyedVectors
from fastembed.analysis import Alignment
from fastembed.presets import BY_NAME

PEER = "gensim", {"sg": 1}
RUNS = {"gensim's skip-gram": PEER} | {f"`{x}`": ("fastembed", {"preset": x}) for x in BY_NAME}


def loaded(vectors: Path) -> KeyedVectors:
    return KeyedVectors.load_word2vec_format(vectors, binary=True)


def rhymes(wv: KeyedVectors) -> float:
    """The percentage among the five nearest neighbours of fairly common words."""
    words = wv.index_to_key[len(wv) // 40 : len(wv) // 4 : len(wv) // 2000 + 1]
    words = [word for word in words if len(word) >= 6]
    found = zip(words, wv.most_similar_batch(words, topn=5), strict=True)
    pairs = [(word, other) for word, hits in found for other, _ in hits]
    return 100 * float(np.mean([a[-4:] == b[-4:] and a[:3] != b[:3] for a, b in pairs]))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="more rated pairs")
    text = "a corpus in another language, and dictionaries into it to learn from and to test on"
    parser.add_argument("--other", type=Path, nargs=3, required=True, help=text)
    options = parser.parse_args()
    whole, (other, seeds, tests) = options.corpus, options.other
    tenth = place_of(["tenth", str(whole)]).with_suffix(".txt")
    with whole.open("rb") as lines, tenth.open("wb") as file:
        file.writelines(islice(lines, 0, None, 10))

    def run(library: str, arguments: dict[str, Any], corpus: Path) -> tuple[dict[str, float], Path]:
        options.corpus = corpus
        return measure(library, arguments, options), vectors_of(job_of(library, arguments, options))

    titles = "Seconds", "gensim's", "Ratio", "Quality", "Held out", "Rhymes, %", "Peak MB"
    _tables.header("Corpus", "Model", *titles)
    source = loaded(run(*PEER, whole)[1])
    for name, corpus in (("Whole", whole), ("A tenth", tenth), ("Other language", other)):
        options.pairs, options.analogies = (
            ([], []) if corpus == other else (options.pairs, options.analogies)
        )
        peers_seconds = math.nan
        for title, job in RUNS.items():
            found, vectors = run(*job, corpus)
            if corpus == other:
                aligned = Alignment(source, loaded(vectors), seeds)
                held_out = 100 * aligned.evaluate(tests, metric="csls")["P@5"]
            else:
                held_out = scores(vectors, [options.held_out], [])[0]
            figures = found["quality"], held_out, rhymes(loaded(vectors))
            cells = (_tables.number(each, ".1f") for each in figures)
            race = _tables.race(found["seconds"], peers_seconds)
            _tables.row(name, title, *race, *cells, f"{found['mb']:,.0f}")
            peers_seconds = found["seconds"] if job == PEER else peers_seconds


if __name__ == "__main__":
    main()
