"""Measure `TextEncoder`: accuracy from labels, speed beside its peers, and time on more data."""

import argparse
import csv
import json
import lzma
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import _tables
import numpy as np
from _processes import median_seconds, timed

import fastembed
from fastembed import Recommender, TextEncoder
from fastembed.vectors.search import unit

SIZE, BATCH, THREADS = 256, 512, 2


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
    alone, taught = (
        np.mean([accuracy(TextEncoder(seed=seed).fit(texts, given)) for seed in range(1, 6)])
        for given in (None, names)
    )
    print(f"Over five seeds, {taught:.1f}% are right after training on the labels,", end=" ")
    print(f"and {alone:.1f}% on the texts alone.")


def training(path: Path) -> str:
    """Both sides start from raw (title, article) pairs, with the same words and batches.

    The peer is sentence-transformers' static model and loss in a bare loop, which spares it its
    trainer's overhead. It tokenizes each text in each epoch, as that trainer does. Every tenth pair
    is held out, and the sentence that is returned scores both sides on those.
    """
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import losses

    torch.set_num_threads(THREADS)
    sides, epochs = articles(path), 2
    titles, texts = ([x for at, x in enumerate(side) if at % 10] for side in sides)
    encoder = TextEncoder(SIZE, batch_size=BATCH, epochs=epochs, workers=THREADS)
    _, ours = timed(encoder.fit, texts, queries=titles)
    with tempfile.TemporaryDirectory() as folder:
        fastembed.export(encoder, folder)
        peer = SentenceTransformer(folder, device="cpu")
    peer[0].embedding.reset_parameters()  # it keeps our words, but none of our training
    loss = losses.MultipleNegativesRankingLoss(peer, scale=10)
    optimizer = torch.optim.AdamW(peer.parameters(), lr=0.2, fused=True)

    def train() -> None:
        for start in [*range(0, len(texts), BATCH)] * epochs:
            batch = [peer[0].preprocess(x[start : start + BATCH]) for x in (titles, texts)]
            optimizer.zero_grad()
            loss(batch, None).backward()
            optimizer.step()

    def found(encode: Callable[[list[str]], np.ndarray]) -> float:
        asked, answers = (unit(encode(side[::10])) for side in sides)
        return float(np.mean((asked @ answers.T).argmax(axis=1) == np.arange(len(asked))))

    _tables.row(f"Training on {len(texts):,} pairs", *_tables.race(ours, timed(train)[1]))
    shares = f"{found(encoder.encode):.0%} of them, and the peer's for {found(peer.encode):.0%}"
    return f"Among held-out pairs, our model finds the title's article for {shares}."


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
    for name, job in jobs.items():
        times = (median_seconds(partial(job, x.encode), 7) for x in (encoder, peer))
        _tables.row(name, *_tables.race(*times))


def growth(path: Path) -> str:
    """The baskets are the articles' first words, so the items grow with them. All are kept."""
    texts = articles(path)[1]
    baskets = [text.lower().split()[:30] for text in texts]
    ratios = []
    for fit, data in (
        (lambda x: TextEncoder().fit(x), texts),
        (lambda x: Recommender(x, min_count=1, epochs=4), baskets),
    ):
        _, tenth, whole = (timed(fit, x)[1] for x in (data[::10], data[::10], data))  # one warms up
        ratios.append(whole / tenth)
    times = "{:.1f} times as long, and `Recommender` {:.1f}".format(*ratios)
    return f"With ten times the data, `TextEncoder` trains {times}."


def speed(path: Path) -> None:
    _tables.header("Task", "Seconds", "Peer's", "Ratio")
    quality = training(path)
    encoding(path)
    print("", quality, growth(path), sep="\n")


def main() -> None:
    parts = {"labels": labels, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    text = 'for labels, the NAME of two files; else JSON Lines with a "title" and a "text"'
    parser.add_argument("data", type=Path, help=text)
    options = parser.parse_args()
    parts[options.part](options.data)


if __name__ == "__main__":
    main()
