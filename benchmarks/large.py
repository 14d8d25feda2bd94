"""Time training on a large corpus, in deterministic mode, and on a local Dask cluster."""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from _processes import peak_mb, timed
from word2vec import scores

import fastembed
from fastembed.distributed import ClusterCorpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("output", type=Path, help="gets the vectors")
    parser.add_argument("--model", default="Word2Vec")
    parser.add_argument("--arguments", type=json.loads, default={}, help="as JSON")
    parser.add_argument("--processes", type=int, help="single-threaded Dask workers")
    parser.add_argument("--pairs", type=Path, nargs="*", default=[], help="rated word pairs")
    parser.add_argument("--analogies", type=Path, nargs="*", default=[], help="analogy questions")
    options = parser.parse_args()
    corpus: dict[str, Any] = {"corpus_file": options.corpus}
    with ExitStack() as stack:
        if options.processes:
            from distributed import Client

            how = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            client = stack.enter_context(Client(n_workers=options.processes, **how))
            corpus = {"sentences": ClusterCorpus(options.corpus, client)}
        model, seconds = timed(getattr(fastembed, options.model), **corpus, **options.arguments)
    speed = model.corpus_total_words * model.epochs / seconds
    print(
        f"{model.corpus_total_words:,} words, {len(model.wv):,} vectors: {seconds:.1f} s,", end=" "
    )
    print(f"{speed:,.0f} words/s, {peak_mb():.0f} MB here")
    model.wv.save_word2vec_format(options.output, binary=True)
    if found := scores(options.output, options.pairs, options.analogies):
        print(f"Quality {sum(found) / len(found):.2f}")


if __name__ == "__main__":
    main()
