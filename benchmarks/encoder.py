"""Measure `TextEncoder`: accuracy from labels, speed beside its peers, and time on more data."""

import argparse
import csv
import json
import lzma
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import _tables
import numpy as np

import fastembed
from fastembed import Recommender, TextEncoder

SIZE, BATCH, THREADS = 256, 512, 2


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def articles(path: Path) -> tuple[list[str], list[str]]:
    with path.open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [x["title"] for x in records], [x["text"] for x in records]


def labels(name: Path) -> None:
    """NAME.train.csv.xz and NAME.test.csv.xz have a text and a label in each row."""

    def read(part: str) -> tuple[list[str], np.ndarray]:
        with lzma.open(f"{name}.{part}.csv.xz", "rt", encoding="utf-8") as lines:
            texts, names = zip(*list(csv.reader(lines))[1:], strict=True)
        return list(texts), np.array(names)

    def accuracy(encoder: TextEncoder) -> float:
        nearest = (encoder.transform(asked) @ encoder.transform(texts).T).argmax(axis=1)
        return float(100 * np.mean(names[nearest] == right))

    (texts, names), (asked, right) = read("train"), read("test")
    _tables.header("Trained on", "Nearest neighbour's accuracy, %", "Lowest and highest of 5 seeds")
    for title, given in (("The texts alone", None), ("Their labels", names)):
        runs = [accuracy(TextEncoder(seed=seed).fit(texts, given)) for seed in range(1, 6)]
        _tables.row(title, f"{np.mean(runs):.1f}", f"{min(runs):.1f}, {max(runs):.1f}")


def training(path: Path) -> None:
    """Both sides start from raw (title, article) pairs, with the same words and batches.

    The peer is sentence-transformers' static model and loss in a bare loop, which spares it its
    trainer's overhead. It tokenizes each text in each epoch, as that trainer does.
    """
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import losses

    torch.set_num_threads(THREADS)
    (titles, texts), epochs = articles(path), 2
    encoder = TextEncoder(SIZE, batch_size=BATCH, epochs=epochs, workers=THREADS)
    ours = seconds(lambda: encoder.fit(texts, queries=titles))
    with tempfile.TemporaryDirectory() as folder:
        fastembed.export(encoder, folder)
        peer = SentenceTransformer(folder, device="cpu")
    loss = losses.MultipleNegativesRankingLoss(peer, scale=10)
    optimizer = torch.optim.AdamW(peer.parameters(), lr=0.2, fused=True)

    def train() -> None:
        for start in [*range(0, len(texts), BATCH)] * epochs:
            sides = [peer[0].preprocess(x[start : start + BATCH]) for x in (titles, texts)]
            optimizer.zero_grad()
            loss(sides, None).backward()
            optimizer.step()

    _tables.header("Training", "Seconds", "sentence-transformers'", "Ratio")
    _tables.row(f"{len(texts):,} pairs, {epochs} epochs", *_tables.race(ours, seconds(train, 1)))


def encoding(path: Path) -> None:
    """model2vec gets the same rows, by export."""
    from model2vec import StaticModel

    titles, texts = articles(path)
    encoder = TextEncoder(SIZE, epochs=1, sublinear_tf=False).fit(texts)
    with tempfile.TemporaryDirectory() as folder:
        fastembed.export(encoder, folder)
        peer = StaticModel.from_pretrained(folder)
    jobs: dict[str, Callable[[Any], object]] = {
        "2,000 titles, one by one": lambda encode: list(map(encode, titles[:2000])),
        "2,000 articles, one by one": lambda encode: list(map(encode, texts[:2000])),
        f"{len(titles):,} titles at once": lambda encode: encode(titles),
        f"{len(texts):,} articles at once": lambda encode: encode(texts),
    }
    _tables.header("Encoding", "Seconds", "model2vec's", "Ratio")
    for name, job in jobs.items():
        times = (seconds(lambda job=job, model=x: job(model.encode), 7) for x in (encoder, peer))
        _tables.row(name, *_tables.race(*times))


def growth(path: Path) -> None:
    """The baskets are the articles' first words, so the items grow with them. All are kept."""
    texts = articles(path)[1]
    baskets = [text.lower().split()[:30] for text in texts]
    _tables.header("Training", "Seconds for a tenth", "For all", "Ratio")
    for name, fit, data in (
        ("`TextEncoder`", lambda x: TextEncoder().fit(x), texts),
        ("`Recommender`", lambda x: Recommender(x, min_count=1, epochs=4), baskets),
    ):
        times = [seconds(lambda fit=fit, x=x: fit(x), 2) for x in (data[::10], data)]
        _tables.row(name, *map(_tables.seconds, times), f"{times[1] / times[0]:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (labels, training, encoding, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    text = 'for labels, the NAME of two files; else JSON Lines with a "title" and a "text"'
    parser.add_argument("data", type=Path, help=text)
    options = parser.parse_args()
    parts[options.part](options.data)


if __name__ == "__main__":
    main()
