"""Time GloVe against Stanford's four programs, and PPMI-SVD: whole call, peak memory and quality.

Stanford's take a quarter of an hour, so with ``--keep FOLDER`` their run is stored and reused.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from _processes import in_child, peak_mb, serve, timed
from word2vec import scores

SETTINGS = {"vector_size": 100, "window": 10, "x_max": 10, "epochs": 15, "min_count": 5}
PROGRAMS = (
    "vocab_count -min-count {min_count} < {corpus} > vocab.txt",
    "cooccur -vocab-file vocab.txt -window-size {window} < {corpus} > counts.bin",
    "shuffle < counts.bin > shuffled.bin",
    "glove -input-file shuffled.bin -vocab-file vocab.txt -save-file vectors -threads {workers} "
    "-vector-size {vector_size} -x-max {x_max} -iter {epochs} -binary 2",
)


def train_here(model: str, corpus: str, arguments: dict[str, Any], output: str) -> Any:
    from fastembed import GloVe
    from fastembed.counts import Cooccurrences, ppmi, svd

    def reduce_counts(vector_size: int, x_max: float, epochs: int, **counting: Any) -> Any:
        weights = ppmi(Cooccurrences(corpus_file=corpus, **counting))
        return svd(weights, vector_size, workers=counting["workers"])

    def train_glove(**arguments: Any) -> Any:
        return GloVe(corpus_file=corpus, **arguments).wv

    wv, seconds = timed(train_glove if model == "glove" else reduce_counts, **arguments)
    measured = seconds, peak_mb()
    wv.save_word2vec_format(output, binary=True)
    return measured


def run_stanford(programs: Path, corpus: Path, arguments: dict[str, Any], folder: Path) -> float:
    """Leave their vectors and counts in the folder, and return their seconds."""
    from fastembed import GloVe

    record, job = folder / "stanford.json", [str(corpus), {n: arguments[n] for n in SETTINGS}]
    job.append(arguments["workers"])
    if not record.exists() or json.loads(record.read_text())[0] != job:
        values = arguments | {"corpus": shlex.quote(str(corpus))}
        commands = [f"{shlex.quote(str(programs))}/{each.format(**values)}" for each in PROGRAMS]
        quiet: dict[str, Any] = {"shell": True, "cwd": folder, "capture_output": True}
        times = [timed(subprocess.run, command, check=True, **quiet)[1] for command in commands]
        record.write_text(json.dumps([job, times]))
    model = GloVe.load_stanford(folder / "vectors.bin", folder / "vocab.txt")
    model.wv.save_word2vec_format(folder / "stanford.bin", binary=True)
    return float(sum(json.loads(record.read_text())[1]))


def compare_counts(corpus: Path, arguments: dict[str, Any], folder: Path) -> None:
    from fastembed.counts import Cooccurrences

    names = arguments.keys() & {"window", "min_count", "memory_limit"}
    ours = Cooccurrences(corpus_file=corpus, **{name: arguments[name] for name in names})
    theirs = Cooccurrences.load_stanford(folder / "counts.bin", folder / "vocab.txt")
    order = [ours.key_to_index[key] for key in theirs.index_to_key]
    expected = theirs.to_sparse()
    gaps = abs(ours.to_sparse()[order][:, order] - expected).multiply(expected.power(-1))
    print(f"\nCells: {ours.nnz:,}, and theirs {theirs.nnz:,}; relative gap up to {gaps.max():.1e}")


def main() -> None:
    serve(train_here)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised text, a sentence a line")
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="rated word pairs")
    parser.add_argument("--analogies", type=Path, nargs="*", default=[], help="analogy questions")
    parser.add_argument("--stanford", type=Path, help="the folder with their built programs")
    parser.add_argument("--models", nargs="*", choices=("glove", "svd"), default=["glove", "svd"])
    parser.add_argument("--arguments", type=json.loads, default={}, help="more of them, as JSON")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--keep", type=Path, help="folder for the vectors and Stanford's run")
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    arguments = SETTINGS | {"workers": options.workers} | options.arguments

    def measure(model: str, vectors: Path) -> list[float]:
        found = in_child(model, str(corpus), arguments, str(vectors))
        return [*found, *scores(vectors, options.pairs, options.analogies)]

    def report(model: str, seconds: float, peak: float | None, *qualities: float) -> None:
        cells = [model, f"{seconds:.1f}", f"{peer / seconds:.1f}" if peer else ""]
        cells += [f"{peak:.0f}" if peak else "", *(f"{score:.1f}" for score in qualities)]
        cells.append(f"{statistics.mean(qualities):.2f}" if qualities else "")
        print("|", " | ".join(cells), "|", flush=True)

    tests = [path.stem for path in options.pairs + options.analogies]
    titles = ["Model", "Seconds", "Ratio", "Peak MB", *tests, "Mean"]
    print("|", " | ".join(titles), "|\n|" + "---|" * len(titles))
    with tempfile.TemporaryDirectory() as scratch:
        folder, peer = options.keep or Path(scratch), None
        folder.mkdir(parents=True, exist_ok=True)
        if options.stanford:
            peer = run_stanford(options.stanford.resolve(), corpus, arguments, folder)
            found = scores(folder / "stanford.bin", options.pairs, options.analogies)
            report("Stanford", peer, None, *found)
        for model in options.models:
            runs = [measure(model, folder / f"{model}.bin") for _ in range(options.repeats)]
            report(model, *map(statistics.mean, zip(*runs, strict=True)))
        if options.stanford:
            compare_counts(corpus, arguments, folder)


if __name__ == "__main__":
    main()
