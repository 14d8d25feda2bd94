"""Time learning phrases from a file and applying them to it, against gensim.

Equal digests mean the same phrases, the same scores to the last bit, and the same joined text.
"""

import argparse
import hashlib
from importlib import import_module
from typing import Any

from _processes import in_child, peak_mb, print_means, serve, timed


def measure(library: str, corpus: str, scoring: str, connectors: bool) -> Any:
    module = import_module(f"{library}.models.phrases")
    sentences = import_module(f"{library}.models.word2vec").LineSentence(corpus)
    settings = {"scoring": scoring, "threshold": 0.5 if scoring == "npmi" else 10}
    settings["connector_words"] = module.ENGLISH_CONNECTOR_WORDS if connectors else frozenset()
    model, learning = timed(module.Phrases, sentences, **settings)
    frozen, freezing = timed(model.freeze)
    tokens, applying = timed(lambda: sum(map(len, frozen[sentences])))
    found = {"Learning, s": learning, "Freezing, s": freezing, "Applying, s": applying}
    found |= {"Total, s": learning + freezing + applying, "Peak MB": peak_mb()}
    digest = hashlib.sha256(repr(sorted(frozen.phrasegrams.items())).encode())
    for words in frozen[sentences]:
        digest.update(" ".join(words).encode() + b"\n")
    sizes = f"{len(frozen.phrasegrams):,} phrases, {tokens:,} tokens"
    return f"{sizes}, digest {digest.hexdigest()[:12]}", found


def main() -> None:
    serve(measure)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="tokenised text, a sentence a line")
    parser.add_argument("--scoring", choices=["default", "npmi"], default="default")
    parser.add_argument("--connectors", action="store_true", help="allow English connector words")
    parser.add_argument("--repeats", type=int, default=1, help="runs of fastembed to average")
    parser.add_argument("--libraries", nargs="+", default=["gensim", "fastembed"])
    options = parser.parse_args()
    for library in options.libraries:
        job = library, options.corpus, options.scoring, options.connectors
        runs = [in_child(*job) for _ in range(options.repeats if library == "fastembed" else 1)]
        results, figures = zip(*runs, strict=True)
        print_means(" | ".join([library, *set(results)]), figures)


if __name__ == "__main__":
    main()
