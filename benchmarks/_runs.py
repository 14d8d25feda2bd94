"""Training word vectors once with any library, in a process of its own, and scoring them."""

import argparse
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from _processes import in_child, means, once, peak_mb, place_of, serve, timed

ANALOGY_VOCABULARY = 30_000
_STANFORD = (
    "vocab_count -min-count {min_count} < {corpus} > vocab.txt",
    "cooccur -vocab-file vocab.txt -window-size {window} < {corpus} > counts.bin",
    "shuffle < counts.bin > shuffled.bin",
    "glove -input-file shuffled.bin -vocab-file vocab.txt -save-file vectors -threads {workers} "
    "-vector-size {vector_size} -x-max {x_max} -iter {epochs} -eta {alpha} -binary 2",
)


def new_parser(description: str | None, **corpus: Any) -> argparse.ArgumentParser:
    from joblib import cpu_count

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "corpus", type=Path, **{"help": "tokenised text, a sentence a line"} | corpus
    )
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="rated word pairs")
    parser.add_argument("--analogies", type=Path, nargs="*", default=[], help="analogy questions")
    parser.add_argument("--arguments", type=json.loads, default={}, help="more of them, as JSON")
    parser.add_argument("--workers", type=int, default=cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--stanford", type=Path, help="the folder with GloVe's built programs")
    return parser


def measure(library: str, arguments: dict[str, Any], options: Any) -> dict[str, float]:
    """Return "seconds", "mb", "quality" and the score on each set. Arguments may also be:

    "class", its name; "lists", to train from token lists; "copies" of the file; "simd", a level.
    """
    job = job_of(library, arguments, options)
    repeats = options.repeats if library == "fastembed" else 1
    return means(_measure_once(job, options) for _ in range(repeats))


def levels() -> list[dict[str, str]]:
    """Return the arguments for our runs: the usual SIMD level, and AVX2 if that is a lower one."""
    from fastembed import simd_level

    return [{}, {"simd": "avx2"}] if simd_level() == "avx512" else [{}]


def lowest(runs: list[dict[str, float]], name: str) -> float:
    return min(run[name] for run in runs)


def job_of(library: str, arguments: dict[str, Any], options: Any) -> list[Any]:
    arguments = {"workers": options.workers} | arguments | options.arguments
    return [library, str(options.corpus.resolve()), arguments]


def vectors_of(job: list[Any]) -> Path:
    return place_of(job).with_suffix(".bin")


def loaded(vectors: Path) -> Any:
    from fastembed import KeyedVectors

    return KeyedVectors.load_word2vec_format(vectors, binary=True)


def skipgram_vectors(corpus: Path) -> Path:
    return word_vectors(corpus, sg=1)


def pooled_vectors(corpus: Path) -> dict[str, Any]:
    """Return the word vectors that the benchmarks of texts compare, by name."""
    files = {"skip-gram": skipgram_vectors(corpus), "`best`": word_vectors(corpus, preset="best")}
    return {name: loaded(path) for name, path in files.items()}


def word_vectors(corpus: Path, **arguments: Any) -> Path:
    """Return a word2vec binary file for the corpus, training it unless one is kept."""
    job = ["fastembed", str(corpus.resolve()), {"workers": os.cpu_count(), **arguments}]
    if not vectors_of(job).exists():
        in_child(*job, str(vectors_of(job)), script=__file__)
    return vectors_of(job)


def scores(wv: Any, pairs: list[Path], analogies: list[Path]) -> list[float]:
    """Return Spearman x 100 for each file of pairs, then accuracy for each of analogies."""
    found = [wv.evaluate_word_pairs(path)[1][0] for path in pairs]
    found += [wv.evaluate_word_analogies(path, ANALOGY_VOCABULARY)[0] for path in analogies]
    return [100 * score for score in found]


def _measure_once(job: list[Any], options: Any) -> dict[str, float]:
    def run() -> Any:
        if job[0] == "stanford":
            return _run_stanford(options.stanford.resolve(), job)
        return in_child(*job, str(vectors_of(job)), script=__file__)

    seconds, peak = once(job, run)
    found = scores(loaded(vectors_of(job)), options.pairs, options.analogies)
    each = {f"set {number}": score for number, score in enumerate(found)}
    return {"seconds": seconds, "mb": peak, "quality": statistics.mean(found or [math.nan])} | each


def _run_stanford(programs: Path, job: list[Any]) -> tuple[float, float]:
    """Time Stanford's four programs. Their memory is not measured."""
    from fastembed import GloVe

    (folder := place_of(job)).mkdir(exist_ok=True)
    values = job[2] | {"corpus": shlex.quote(job[1])}
    commands = [f"{shlex.quote(str(programs))}/{each.format(**values)}" for each in _STANFORD]
    quiet: dict[str, Any] = {"shell": True, "cwd": folder, "capture_output": True}
    times = [timed(subprocess.run, command, check=True, **quiet)[1] for command in commands]
    model = GloVe.load_stanford(folder / "vectors.bin", folder / "vocab.txt")
    model.wv.save_word2vec_format(vectors_of(job), binary=True)
    return sum(times), math.nan


def _token_lists(corpus: str) -> list[list[str]]:
    with open(corpus, encoding="utf-8") as lines:
        return [[sys.intern(word) for word in line.split()] for line in lines]


def _reduce_counts(vector_size: int, **counting: Any) -> Any:
    from fastembed.counts import Cooccurrences, ppmi, svd

    return svd(ppmi(Cooccurrences(**counting)), vector_size, workers=counting["workers"])


def _train_preset(corpus_file: str, **arguments: Any) -> Any:
    """The README's call, which lower-cases the text and splits it at punctuation."""
    import fastembed

    return fastembed.train(corpus_file, **arguments)


def _train_here(library: str, corpus: str, arguments: dict[str, Any], output: str) -> Any:
    """Write the vectors, and return the seconds and peak memory."""
    if level := arguments.pop("simd", None):  # before NumPy loads, since refining uses its BLAS
        os.environ.update(FASTEMBED_SIMD=level, OPENBLAS_CORETYPE="Haswell")
    name, models = arguments.pop("class", "Word2Vec"), import_module(f"{library}.models")
    if name == "SVD":
        train = _reduce_counts
    elif "preset" in arguments:
        train = _train_preset
    else:
        train = getattr(import_module("fastembed.senses") if "MSSG" in name else models, name)
    if arguments.pop("lists", False):
        arguments["sentences"] = _token_lists(corpus)
    else:
        copies = arguments.pop("copies", 0)
        arguments["corpus_file"] = [corpus] * copies if copies else corpus
    model, seconds = timed(train, **arguments)
    wv = getattr(model, "wv", model)
    seconds += timed(lambda: wv.vectors)[1]  # our FastText composes them when they are first read
    measured = seconds, peak_mb()
    wv.save_word2vec_format(output, binary=True)
    return measured


if __name__ == "__main__":
    serve(_train_here)
