"""Settings that spend the speed on quality."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

__all__ = ["BASKETS", "BEST"]

# For `FastText`. It leaves the vocabulary and `vector_size` alone.
BEST: Mapping[str, Any] = MappingProxyType(
    {"sg": 1, "epochs": 12, "negative": 10, "alpha": 0.05, "sample": 1e-4, "ns_exponent": 0.5}
)
# For `Word2Vec` on baskets and sessions, where the popular items are no stop words.
BASKETS: Mapping[str, Any] = MappingProxyType(
    {"epochs": 15, "alpha": 0.05, "sample": 0, "ns_exponent": 0}
)


class Preset(NamedTuple):
    model: str  # as `train` names it
    settings: Mapping[str, Any]


BY_NAME: Mapping[str, Preset] = MappingProxyType({"best": Preset("fasttext", BEST)})
