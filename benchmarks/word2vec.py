"""Time Word2Vec and FastText against gensim: whole call, peak memory, ratio and quality.

Every run has a process of its own. gensim takes minutes, so with ``--keep FOLDER`` its
runs are stored and reused: give each sitting on an idle machine a new folder.
"""

import argparse
import hashlib
import json
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from _processes import in_child, peak_mb, serve, timed

# Arguments beside gensim's defaults. "lists" trains from token lists instead of the file.
SETTINGS: dict[str, dict[str, Any]] = {
    "skipgram": {"sg": 1},
    "cbow": {},
    "cbow-lists": {"lists": True},
    "skipgram-300": {"sg": 1, "vector_size": 300},
    "skipgram-hs": {"sg": 1, "hs": 1, "negative": 0},
    "skipgram-lists": {"sg": 1, "lists": True},
    "fasttext-skipgram": {"class": "FastText", "sg": 1},
    "fasttext-cbow": {"class": "FastText"},
}
ANALOGY_VOCABULARY = 30_000


@dataclass
class Run:
    seconds: float
    peak_mb: float
    vectors: Path


def train_here(library: str, corpus: str, arguments: dict[str, Any], output: str) -> Any:
    """Train in this process; write the vectors, and return the seconds and peak memory."""
    model_class = getattr(import_module(f"{library}.models"), arguments.pop("class", "Word2Vec"))
    if arguments.pop("lists", False):
        with open(corpus, encoding="utf-8") as lines:
            arguments["sentences"] = [[sys.intern(w) for w in line.split()] for line in lines]
    else:
        arguments["corpus_file"] = corpus
    model, seconds = timed(model_class, **arguments)
    measured = seconds, peak_mb()
    model.wv.save_word2vec_format(output, binary=True)
    return measured


def run(library: str, corpus: Path, arguments: dict[str, Any], folder: Path) -> Run:
    """Train in a new process, unless `folder` holds this very run of the peer."""
    job = [library, str(corpus.resolve()), arguments]
    digest = hashlib.sha256(json.dumps(job, sort_keys=True).encode()).hexdigest()[:12]
    vectors = folder / f"{library}-{digest}.bin"
    measured = vectors.with_suffix(".json")
    if library == "fastembed" or not measured.exists():
        measured.write_text(json.dumps(in_child(*job, str(vectors))))
    seconds, peak = json.loads(measured.read_text())
    return Run(seconds, peak, vectors)


def scores(vectors: Path, pairs: list[Path], analogies: list[Path]) -> list[float]:
    """Return Spearman x 100 for each file of pairs, then accuracy for each of analogies."""
    from fastembed import KeyedVectors

    wv = KeyedVectors.load_word2vec_format(vectors, binary=True)
    found = [wv.evaluate_word_pairs(path)[1][0] for path in pairs]
    found += [wv.evaluate_word_analogies(path, ANALOGY_VOCABULARY)[0] for path in analogies]
    return [100 * score for score in found]


def compare(name: str, options: argparse.Namespace, folder: Path) -> None:
    arguments = SETTINGS[name] | {"workers": options.workers} | json.loads(options.arguments)
    peer_seconds = None
    for library in options.libraries:
        runs, qualities = [], []
        for repeat in range(options.repeats if library == "fastembed" else 1):
            seed = {"seed": 1 + repeat} if repeat else {}
            runs.append(run(library, options.corpus, arguments | seed, folder))
            if options.pairs or options.analogies:
                qualities.append(scores(runs[-1].vectors, options.pairs, options.analogies))
        seconds = statistics.mean(each.seconds for each in runs)
        peer_seconds = seconds if library == "gensim" else peer_seconds
        columns = [statistics.mean(column) for column in zip(*qualities, strict=True)]
        cells = [name, library, f"{seconds:.1f}"]
        cells.append(f"{peer_seconds / seconds:.1f}" if peer_seconds else "")
        cells.append(f"{max(each.peak_mb for each in runs):.0f}")
        cells += [f"{score:.1f}" for score in columns]
        cells.append(f"{statistics.mean(columns):.2f}" if columns else "")
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    serve(train_here)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised text, a sentence a line")
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="rated word pairs")
    parser.add_argument("--analogies", type=Path, nargs="*", default=[], help="analogy questions")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=["skipgram", "cbow"])
    parser.add_argument("--arguments", default="{}", help="more arguments, as JSON")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    libraries = ["gensim", "fastembed"]
    parser.add_argument("--libraries", nargs="+", choices=libraries, default=libraries)
    parser.add_argument("--keep", type=Path, help="folder for the vectors and gensim's times")
    options = parser.parse_args()
    options.libraries = sorted(options.libraries, key=libraries.index)
    tests = [path.stem for path in options.pairs + options.analogies]
    titles = ["Setting", "Library", "Seconds", "Ratio", "Peak MB", *tests, "Mean"]
    print("|", " | ".join(titles), "|\n|" + "---|" * len(titles))
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.settings:
            compare(name, options, folder)


if __name__ == "__main__":
    main()
