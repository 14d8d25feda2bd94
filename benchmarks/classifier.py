"""Measure the classifier's preset, class weights, continued training, and memory on large data."""

import argparse
import json
import os
import resource
import tempfile
import warnings
from pathlib import Path

import _tables
from _processes import in_child, peak_mb, serve, timed

from fastembed import cli
from fastembed.fasttext import UndertrainedWarning, train_supervised

# The tutorial's settings. The paper's search over rates adds the others.
KNOWN = [{"epoch": 25, "lr": rate, "wordNgrams": 2} for rate in (0.25, 0.5, 1.0)]
MEMORY_LIMIT = 2**25


def presets(files: list[str]) -> None:
    _tables.header("Data", "Defaults", "Best of three tuned", "Preset", "It chose")
    for train, test in zip(files[::2], files[1::2], strict=True):
        scores = [train_supervised(train, **each).test(test)[1] for each in ({}, *KNOWN)]
        model = train_supervised(train, preset="good")
        chosen = f"{model.epoch} epochs at {model.lr:g}, {model.loss.name}"
        chosen += f", {model.maxn}-grams of letters" if model.maxn else ""
        cells = (f"{x:.3f}" for x in (scores[0], max(scores[1:]), model.test(test)[1]))
        _tables.row(Path(train).name.partition(".")[0], *cells, chosen)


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
