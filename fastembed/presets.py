"""Settings that spend the speed on quality."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

__all__ = ["BEST"]

# For `FastText`. It leaves the vocabulary and `vector_size` alone.
BEST: Mapping[str, Any] = MappingProxyType(
    {"sg": 1, "epochs": 12, "negative": 10, "alpha": 0.05, "sample": 1e-4, "ns_exponent": 0.5}
)
