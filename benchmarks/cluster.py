"""Skip-gram on a local Dask cluster of single-threaded workers: quality, bytes and failures.

A run is a number of workers, and after a colon perhaps a `round_words`, or "worker" or "client" for
the process that is killed in the third epoch. A "!" after `round_words` takes away the short rounds
at the start. Bytes are those that the sockets read and wrote.
"""

import logging
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import _tables
from _processes import in_child, serve
from _runs import loaded, new_parser, scores
from distributed import Client, LocalCluster
from tornado.iostream import IOStream

from fastembed import Word2Vec
from fastembed.distributed import ClusterCorpus

_KILLED = {"worker": "a worker is killed", "client": "the client is killed, and run again"}


def count_bytes() -> None:
    """Count what this process's sockets carry from now on."""
    IOStream.counted_bytes = 0

    def counting(method: Any) -> Any:
        def call(stream: IOStream, data: Any) -> Any:
            IOStream.counted_bytes += (size := method(stream, data)) or 0
            return size

        return call

    for name in ("read_from_fd", "write_to_fd"):
        setattr(IOStream, name, counting(getattr(IOStream, name)))


def kill_in_third_epoch(process: int) -> None:
    """Follow the log, since a callback would make the client fetch the model."""
    ends = []

    def watch(record: logging.LogRecord) -> bool:
        if record.msg.startswith("epoch"):
            ends.append(time.monotonic())
            if len(ends) == 2:
                threading.Timer((ends[1] - ends[0]) / 2, os.kill, (process, signal.SIGKILL)).start()
        return False

    logger = logging.getLogger("fastembed.training.session")
    logger.setLevel(logging.INFO)
    logger.addFilter(watch)


def round_words_in(detail: str) -> int | None:
    return int(words) if (words := detail.rstrip("!")).isdigit() else None


def train(address: str, corpus: str, detail: str, arguments: Any, output: str) -> int:
    """Be the client. Return the bytes on its sockets."""
    count_bytes()
    with Client(address) as client:
        if detail in _KILLED:
            kill_in_third_epoch(
                min(client.run(os.getpid).values()) if detail == "worker" else os.getpid()
            )
        if detail.endswith("!"):
            sys.modules[ClusterCorpus.__module__].early_round = lambda done: math.inf
        files = ClusterCorpus(corpus, client, round_words=round_words_in(detail))
        model = Word2Vec(files, sg=1, **arguments)
    model.wv.save_word2vec_format(output, binary=True)
    return IOStream.counted_bytes


def run(workers: int, detail: str, options: Any, folder: Path) -> list[str]:
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    local |= {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": None}
    arguments, vectors = options.arguments, folder / "vectors.bin"
    with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster) as watcher:
        watcher.run(count_bytes)
        processes = set(watcher.run(os.getpid).values())
        job = cluster.scheduler_address, str(options.corpus)
        if detail == "client":
            arguments = arguments | {"checkpoint": str(folder / "checkpoint")}
            with suppress(subprocess.CalledProcessError):
                in_child(*job, detail, arguments, str(vectors))
            assert Word2Vec.load(arguments["checkpoint"])._run.epoch == 2
        ours = in_child(*job, "" if detail == "client" else detail, arguments, str(vectors))
        assert (processes == set(watcher.run(os.getpid).values())) == (detail != "worker")
        found = scores(loaded(vectors), options.pairs, options.analogies)
        quality = f"{statistics.mean(found or [float('nan')]):.1f}"
        if detail in _KILLED:
            return [quality, "", ""]
        busiest = max(watcher.run(lambda: IOStream.counted_bytes).values())
    return [quality, f"{ours / 1e6:.0f}", f"{busiest / 1e6:,.0f}"]


def main() -> None:
    serve(train)
    parser = new_parser(__doc__)
    parser.add_argument("--runs", nargs="+", default=["1", "2", "4", "8"])
    options = parser.parse_args()
    _tables.header("Workers", "Quality", "MB through the client", "The busiest worker")
    for each in options.runs:
        workers, _, detail = each.partition(":")
        note = _KILLED.get(detail)
        if words := round_words_in(detail):
            note = f"`round_words={words:_}`" + ", from the start" * detail.endswith("!")
        with tempfile.TemporaryDirectory() as folder:
            cells = run(int(workers), detail, options, Path(folder))
        _tables.row(f"{workers}, {note}" if note else workers, *cells)


if __name__ == "__main__":
    main()
