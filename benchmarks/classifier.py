"""Measure the classifier's preset, class weights, continued training, and memory on large data."""

import argparse
import json
import os
import resource
import tempfile
import warnings
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import in_child, peak_mb, serve, timed
from joblib import parallel_backend
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

from fastembed import cli
from fastembed.fasttext import UndertrainedWarning, train_supervised

MEMORY_LIMIT = 2**25


def _read(path: str) -> tuple[list[str], list[list[str]]]:
    rows = [line.split() for line in Path(path).read_text("utf-8", "replace").splitlines()]
    texts = [" ".join(x for x in row if not x.startswith("__label__")) for row in rows]
    return texts, [[x for x in row if x.startswith("__label__")] for row in rows]


def _calibration_error(chances: np.ndarray, is_true: np.ndarray) -> float:
    """The mean gap between the first label's probability and its accuracy, in ten bins."""
    top, is_right = chances.max(1), is_true[np.arange(len(chances)), chances.argmax(1)]
    return np.abs(np.bincount(np.minimum(10 * top, 9).astype(int), is_right - top)).sum() / len(top)


def _scores(chances: np.ndarray, classes: list[str], true: list[list[str]]) -> list[str]:
    """With several labels, both sides get the threshold that suits the test set best."""
    is_true, uses = np.array([np.isin(classes, x) for x in true]), sum(map(len, true))
    if uses > len(true):
        chosen = (chances >= least for least in np.arange(1, 19) / 20)
        return [f"{max(2 * (x & is_true).sum() / (x.sum() + uses) for x in chosen):.3f}", ""]
    accuracy = is_true[np.arange(len(true)), chances.argmax(1)].mean()
    return [f"{accuracy:.3f}", f"{_calibration_error(chances, is_true):.3f}"]


def _regression(texts: list[str], labels: list[list[str]]) -> tuple[Any, list[str]]:
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    model, binary = LogisticRegression(C=10, max_iter=1000), MultiLabelBinarizer().fit(labels)
    if sum(map(len, labels)) == len(labels):
        return make_pipeline(words, model).fit(texts, np.ravel(labels)), list(binary.classes_)
    each = OneVsRestClassifier(model.set_params(solver="liblinear"), n_jobs=-1)
    with parallel_backend("threading"):
        (matrix := words.fit_transform(texts)).sort_indices()
        each.fit(matrix, binary.transform(labels))
    return make_pipeline(words, each), list(binary.classes_)


def presets(files: list[str]) -> None:
    titles = "Score", "Calibration error", "Seconds"
    _tables.header("Data", *(x for y in titles for x in (y, "Theirs")), "MB")
    for train, test in zip(files[::2], files[1::2], strict=True):
        texts, true = _read(test)
        ours, our_time = timed(train_supervised, train, preset="good", verbose=0)
        (theirs, classes), their_time = timed(_regression, *_read(train))
        sides = (
            [*_scores(ours.predict_proba(texts), ours.labels, true), _tables.seconds(our_time)],
            [*_scores(theirs.predict_proba(texts), classes, true), _tables.seconds(their_time)],
        )
        with tempfile.NamedTemporaryFile() as file:
            ours.save_model(file.file)
            size = f"{file.tell() / 1e6:.0f}"
        cells = (x for pair in zip(*sides, strict=True) for x in pair)
        _tables.row(Path(train).name.partition(".")[0], *cells, size)


def one_in_twenty(lines: list[str]) -> list[str]:
    """Of two labels, make the one that sorts last rare."""
    rare = max(line.split(maxsplit=1)[0] for line in lines)
    common = [line for line in lines if not line.startswith(rare)]
    return common + [line for line in lines if line.startswith(rare)][: len(common) // 19]


def options(train: str, test: str, folder: Path) -> None:
    def saved(name: str, lines: list[str]) -> Path:
        (folder / name).write_text("".join(lines), "utf-8")
        return folder / name

    lines, tests = (Path(x).read_text("utf-8").splitlines(keepends=True) for x in (train, test))
    rare, rare_test = saved("rare", one_in_twenty(lines)), saved("rare.test", one_in_twenty(tests))
    first, second = saved("first", lines[::2]), saved("second", lines[1::2])
    titles = "Macro F1, one in twenty", "With balanced weights"
    _tables.header("Settings", *titles, "P@1, one half", "Continued on the other", "On both")
    for name, given in ("Defaults", {}), ("Preset", {"preset": "good"}):
        weighed = (train_supervised(rare, classWeight=x, **given) for x in (None, "balanced"))
        scores = [model.report(rare_test).macro.f1 for model in weighed]
        half = train_supervised(first, **given)
        models = half, train_supervised(second, pretrainedModel=half, **given)
        scores += [x.test(test)[1] for x in (*models, train_supervised(train, **given))]
        _tables.row(name, *(f"{score:.3f}" for score in scores))


def measure(task: str, source: str, model: str, test: str) -> dict[str, float]:
    if task == "Scoring":
        _, seconds = timed(cli.main, ["score", model, source, source + ".scored.jsonl"])
        workers = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**10
        return {"seconds": seconds, "MB": max(peak_mb(), workers), "P@1": float("nan")}
    settings = {"lr": 0.5, "wordNgrams": 2, "memoryLimit": MEMORY_LIMIT}
    trained, seconds = timed(train_supervised, source, **settings)
    found = {"seconds": seconds, "MB": peak_mb(), "P@1": trained.test(test)[1]}
    if not os.path.exists(model):
        trained.save_model(model)
    return found


def scale(train: str, test: str, folder: Path) -> None:
    lines = sorted(Path(train).read_text("utf-8").splitlines(keepends=True))
    records = [json.dumps({"text": line.partition(" ")[2]}) + "\n" for line in lines]
    _tables.header("Task", "MB of text", "Seconds", "Peak MB", "P@1")
    for task, rows, name in ("Training", lines, "lines.txt"), ("Scoring", records, "records.jsonl"):
        for copies in 1, 10:
            with open(path := folder / name, "w", encoding="utf-8") as file:
                file.writelines(row * copies for row in rows)
            found = in_child(task, str(path), str(folder / "model.bin"), test)
            sizes = f"{path.stat().st_size / 1e6:.0f}", _tables.seconds(found["seconds"])
            _tables.row(task, *sizes, f"{found['MB']:.0f}", _tables.number(found["P@1"], ".3f"))


def main() -> None:
    warnings.simplefilter("ignore", UndertrainedWarning)
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["presets", "options", "scale"])
    text = "one to train on and one to test on; presets takes several such pairs"
    parser.add_argument("files", nargs="+", metavar="FILE", help=text)
    given = parser.parse_args()
    if given.table == "presets":
        return presets(given.files)
    with tempfile.TemporaryDirectory() as folder:
        return (options if given.table == "options" else scale)(*given.files, Path(folder))


if __name__ == "__main__":
    main()
