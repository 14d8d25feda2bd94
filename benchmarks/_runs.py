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
    "-vector-size {vector_size} -x-max {x_max} -iter {epochs} -binary 2",
)


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="tokenised text, a sentence a line")
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="rated word pairs")
    parser.add_argument("--analogies", type=Path, nargs="*", default=[], help="analogy questions")
    parser.add_argument("--arguments", type=json.loads, default={}, help="more of them, as JSON")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--stanford", type=Path, help="the folder with GloVe's built programs")
    parser.add_argument("--fasttext", help="a Python that can import the original fasttext")
    return parser


def measure(library: str, arguments: dict[str, Any], options: Any) -> dict[str, float]:
    """Return "seconds", "mb", "quality" and the score on each set. Arguments may also be:

    "class", its name; "lists", to train from token lists, which may be "short" or "varied";
    "copies" of the file; "simd", a level.
    """
    job = job_of(library, arguments, options)
    repeats = options.repeats if library.startswith("fastembed") else 1
    return means(_measure_once(job, options) for _ in range(repeats))


def job_of(library: str, arguments: dict[str, Any], options: Any) -> list[Any]:
    workers = {"thread" if library.endswith("fasttext") else "workers": options.workers}
    return [library, str(options.corpus.resolve()), workers | arguments | options.arguments]


def vectors_of(job: list[Any]) -> Path:
    return place_of(job).with_suffix(".bin")


def skipgram_vectors(corpus: Path) -> Path:
    return word_vectors(corpus, sg=1)


def pooled_vectors(corpus: Path) -> dict[str, Any]:
    """Return the word vectors that the benchmarks of texts compare, by name."""
    from fastembed import KeyedVectors

    files = {"skip-gram": skipgram_vectors(corpus), "`best`": word_vectors(corpus, preset="best")}
    return {name: KeyedVectors.load_word2vec_format(x, binary=True) for name, x in files.items()}


def word_vectors(corpus: Path, **arguments: Any) -> Path:
    """Return a word2vec binary file for the corpus, training it unless one is kept."""
    job = ["fastembed", str(corpus.resolve()), {"workers": os.cpu_count(), **arguments}]
    if not vectors_of(job).exists():
        in_child(*job, str(vectors_of(job)), script=__file__)
    return vectors_of(job)


def scores(vectors: Path, pairs: list[Path], analogies: list[Path]) -> list[float]:
    """Return Spearman x 100 for each file of pairs, then accuracy for each of analogies."""
    from fastembed import KeyedVectors

    wv = KeyedVectors.load_word2vec_format(vectors, binary=True)
    found = [wv.evaluate_word_pairs(path)[1][0] for path in pairs]
    found += [wv.evaluate_word_analogies(path, ANALOGY_VOCABULARY)[0] for path in analogies]
    return [100 * score for score in found]


def _measure_once(job: list[Any], options: Any) -> dict[str, float]:
    def run() -> Any:
        if job[0] == "stanford":
            return _run_stanford(options.stanford.resolve(), job)
        python = options.fasttext if job[0] == "fasttext" else sys.executable
        return in_child(*job, str(vectors_of(job)), python=python, script=__file__)

    seconds, peak = once(job, run)
    found = scores(vectors_of(job), options.pairs, options.analogies)
    each = {f"set {number}": score for number, score in enumerate(found)}
    return {"seconds": seconds, "mb": peak, "quality": statistics.mean(found or [math.nan])} | each


def _run_stanford(programs: Path, job: list[Any]) -> tuple[float, float]:
    """Their memory is not measured. Their counts stay in the job's folder."""
    from fastembed import GloVe

    (folder := place_of(job)).mkdir(exist_ok=True)
    values = job[2] | {"corpus": shlex.quote(job[1])}
    commands = [f"{shlex.quote(str(programs))}/{each.format(**values)}" for each in _STANFORD]
    quiet: dict[str, Any] = {"shell": True, "cwd": folder, "capture_output": True}
    times = [timed(subprocess.run, command, check=True, **quiet)[1] for command in commands]
    model = GloVe.load_stanford(folder / "vectors.bin", folder / "vocab.txt")
    model.wv.save_word2vec_format(vectors_of(job), binary=True)
    return sum(times), math.nan


def _token_lists(corpus: str, shape: Any) -> list[list[str]]:
    with open(corpus, encoding="utf-8") as lines:
        lists = [[sys.intern(word) for word in line.split()] for line in lines]
    if shape == "short":
        return [words[at : at + 3] for words in lists for at in range(0, len(words), 3)]
    if shape == "varied":  # every fourth line again, in one of a hundred made-up dialects
        for at in range(0, len(lists), 4):
            lists[at] += [sys.intern(f"{word}#{at // 4 % 100}") for word in lists[at]]
    return lists


def _reduce_counts(vector_size: int, **counting: Any) -> Any:
    from fastembed.counts import Cooccurrences, ppmi, svd

    return svd(ppmi(Cooccurrences(**counting)), vector_size, workers=counting["workers"])


def _train_preset(corpus_file: str, **arguments: Any) -> Any:
    import fastembed

    return fastembed.train(corpus_file, lowercase=False, tokenize=False, **arguments)


def _train_as_fasttext(library: str, corpus: str, arguments: dict[str, Any], output: str) -> Any:
    model, seconds = timed(import_module(library).train_unsupervised, corpus, **arguments)
    measured = seconds, peak_mb()
    with open(output, "wb") as file:
        file.write(b"%d %d\n" % (len(model.words), model.get_dimension()))
        file.writelines(word.encode() + b" " + model[word].tobytes() for word in model.words)
    return measured


def _train_here(library: str, corpus: str, arguments: dict[str, Any], output: str) -> Any:
    """Write the vectors, and return the seconds and peak memory."""
    if library.endswith("fasttext"):
        return _train_as_fasttext(library, corpus, arguments | {"verbose": 0}, output)
    if level := arguments.pop("simd", None):
        os.environ["FASTEMBED_SIMD"] = level
    name, models = arguments.pop("class", "Word2Vec"), import_module(f"{library}.models")
    if name == "SVD":
        train = _reduce_counts
    elif "preset" in arguments:
        train = _train_preset
    else:
        train = getattr(import_module("fastembed.senses") if "MSSG" in name else models, name)
    if shape := arguments.pop("lists", False):
        arguments["sentences"] = _token_lists(corpus, shape)
    else:
        copies = arguments.pop("copies", 0)
        arguments["corpus_file"] = [corpus] * copies if copies else corpus
    model, seconds = timed(train, **arguments)
    measured = seconds, peak_mb()
    getattr(model, "wv", model).save_word2vec_format(output, binary=True)
    return measured


if __name__ == "__main__":
    serve(_train_here)
