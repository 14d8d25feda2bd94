"""Settings that spend the speed on quality."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from fastembed.training.tables import are_even

__all__ = ["BASKETS", "BEST", "FAST", "GOOD"]

_TUNED_WORDS = 22_000_000
SMALL_CORPUS = 5_000_000  # words; in fewer, subwords make neighbours of words that only rhyme
MODEST_CORPUS = 8_000_000  # in fewer, n-grams of under five letters still do so
_SMALL_TUNED_WORDS = 2_000_000
_MOST_EPOCHS = 50
_FEW_WORDS = 10_000
_UNTHINNED_USES = 300  # a small corpus cannot spare the uses of any rarer word


def _for_fasttext(**settings: Any) -> Mapping[str, Any]:
    shared = {"sg": 1, "window": 5, "sample": 1e-4, "ns_exponent": 0.5}
    return MappingProxyType(shared | settings)


# For `FastText` on about 22 million words. They leave the vocabulary and `vector_size` alone.
FAST = _for_fasttext(min_n=5, max_n=5, alpha=0.045, epochs=2, negative=4)
GOOD = _for_fasttext(min_n=4, max_n=4, alpha=0.033, epochs=6, negative=4, sample=6e-5)
BEST = _for_fasttext(min_n=3, max_n=5, alpha=0.028, epochs=10, negative=10)
# For `Word2Vec` on baskets and sessions, where the popular items are no stop words.
BASKETS: Mapping[str, Any] = MappingProxyType(
    {"epochs": 15, "alpha": 0.05, "sample": 0, "ns_exponent": 0}
)


class Preset(NamedTuple):
    settings: Mapping[str, Any]
    extra_size: int  # values that are trained beyond `vector_size`, and that refining takes away
    small_epochs: int  # on 2 million words

    def for_corpus(self, words: int, holds_symbols: bool = False) -> dict[str, Any]:
        """Return the settings that depend on the corpus's size and kind."""
        if words >= SMALL_CORPUS:
            epochs = self.settings["epochs"] * (_TUNED_WORDS / words) ** 0.25
        else:
            epochs = self.small_epochs * (_SMALL_TUNED_WORDS / words) ** 0.35
        epochs = min(max(int(epochs + 0.7), 1), _MOST_EPOCHS)
        if holds_symbols:  # all are common, so thinning them would only throw evidence away
            return {"epochs": max(epochs, 5), "sample": 1e-3}
        sample = min(max(_UNTHINNED_USES / words, self.settings["sample"]), 1e-3)
        return {"epochs": epochs, "sample": sample if words >= _FEW_WORDS else 0}


def fitted_epochs(usual: int, words: int) -> int:
    """Return a model's epochs for a corpus, given those that suit 20 million words."""
    return round(usual * min(max((_TUNED_WORDS / words) ** 0.4, 1), 10))


def are_symbols(counts: np.ndarray) -> bool:
    """Whether these are the counts of nodes, items or codes, which lack text's many rare words."""
    return counts.mean() > _UNTHINNED_USES and (len(counts) < _FEW_WORDS or are_even(counts))


BY_NAME: Mapping[str, Preset] = MappingProxyType(
    {"fast": Preset(FAST, 0, 6), "good": Preset(GOOD, 28, 12), "best": Preset(BEST, 92, 12)}
)


def classifier_effort(labels: int) -> float:
    """Return the product of rate, epochs and texts at which a classifier has usually settled."""
    return float(120_000 * labels**0.15)


def for_classifier(
    texts: int, words: int, labels: int, label_uses: int, loss: str | None
) -> dict[str, Any]:
    """Return the settings of the classifier's preset for data of this size."""
    is_multilabel, are_short = label_uses > 1.05 * texts, words < 30 * texts
    loss = loss or ("ova" if is_multilabel else "softmax")
    effort = classifier_effort(labels) / texts
    rate = min(max(effort**0.5 / 4, 0.1), 1)
    epochs = min(max(round(effort / rate), 5), 200)
    # Short texts of rare labels share few whole words, but they share parts of words.
    letters = 5 if are_short and (texts < 200 * labels or is_multilabel) else 0
    ngrams = {"wordNgrams": 2, "minn": letters, "maxn": letters}
    if loss == "ova" and is_multilabel and are_short:
        # Such labels are noisy. Many small n-grams average that out, and each needs a larger step.
        ngrams |= {"wordNgrams": 3, "minn": 1}
        rate = min(2.8 * rate, 1.5, 22 / labels**0.5)
        epochs = min(max(round(1.6 * effort / rate), 5), max(25, epochs // 2))
    elif loss == "ova":  # its step is a sum over all labels
        rate *= min(6 / labels**0.5, 1)
    dim = 16 if labels <= 8 else 32 if labels <= 32 else 48 if labels <= 200 else 64
    buckets = min(max(round(words * (2 if letters else 1.5), -5), 1e5), 1e6 if words < 2e7 else 2e6)
    sizes = {"dim": dim if labels <= 2000 else 100, "bucket": int(buckets)}
    return {"epoch": epochs, "lr": round(rate, 3), "loss": loss} | ngrams | sizes
