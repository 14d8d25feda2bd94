"""Measure how much of a whole training call runs in the calling thread.

No number of cores could shorten that part, even where the workers are busy meanwhile.
"""

import argparse
import json
import time
from pathlib import Path

from _processes import timed

from fastembed import models

WORKERS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="tokenised text, a sentence a line")
    parser.add_argument("--model", default="Word2Vec", help="the name of its class")
    parser.add_argument("--arguments", type=json.loads, default={"sg": 1}, help="as JSON")
    options = parser.parse_args()
    kind, began = getattr(models, options.model), time.thread_time()
    _, whole = timed(kind, corpus_file=options.corpus, workers=WORKERS, **options.arguments)
    share = (time.thread_time() - began) / whole
    print(f"With {WORKERS} workers, the calling thread is busy for {share:.0%} of the call.")


if __name__ == "__main__":
    main()
