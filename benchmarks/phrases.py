"""Time learning phrases from a file and applying them to it, against gensim.

Equal digests mean the same phrases, the same scores to the last bit, and the same joined text.
"""

import argparse
import hashlib
from importlib import import_module
from typing import Any

import _tables
from _processes import in_child, once, peak_mb, serve, timed


def measure(library: str, corpus: str, scoring: str, connectors: bool) -> Any:
    module = import_module(f"{library}.models.phrases")
    sentences = import_module(f"{library}.models.word2vec").LineSentence(corpus)
    settings = {"scoring": scoring, "threshold": 0.5 if scoring == "npmi" else 10}
    settings["connector_words"] = module.ENGLISH_CONNECTOR_WORDS if connectors else frozenset()
    model, learning = timed(module.Phrases, sentences, **settings)
    frozen, freezing = timed(model.freeze)
    applying = timed(lambda: sum(map(len, frozen[sentences])))[1]
    measured = learning + freezing + applying, peak_mb(), len(frozen.phrasegrams)
    digest = hashlib.sha256(repr(sorted(frozen.phrasegrams.items())).encode())
    for words in frozen[sentences]:
        digest.update(" ".join(words).encode() + b"\n")
    return *measured, digest.hexdigest()


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="tokenised text, a sentence a line")
    parser.add_argument("--scoring", choices=["default", "npmi"], default="default")
    parser.add_argument("--connectors", action="store_true", help="allow English connector words")
    options = parser.parse_args()
    job = options.corpus, options.scoring, options.connectors
    theirs = once(["gensim", *job], lambda: in_child("gensim", *job))
    ours = in_child("fastembed", *job)
    _tables.header("Phrases", "Seconds", "gensim's", "Ratio", "Peak MB", "gensim's", "Same result")
    sizes = (f"{each[1]:,.0f}" for each in (ours, theirs))
    is_same = "yes" if ours[3] == theirs[3] else "no"
    _tables.row(f"{ours[2]:,}", *_tables.race(ours[0], theirs[0]), *sizes, is_same)


if __name__ == "__main__":
    main()
