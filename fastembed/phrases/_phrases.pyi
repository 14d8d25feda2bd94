from collections.abc import Iterator
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.text._encode import WordTable

NO_HEAD: int

class PairEncoder:
    def __init__(self, words: WordTable, delimiter: bytes) -> None: ...
    def keys(
        self, sentences: Ragged, is_connector: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

class Joiner:
    def __init__(self, edges: dict[tuple[int, int], int], is_connector: np.ndarray) -> None: ...
    def join(self, sentences: Ragged) -> Ragged: ...

def holds_byte(words: WordTable, ids: np.ndarray, byte: int) -> np.ndarray: ...
def count_runs(rising: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def merge_counts(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]: ...
def join_tokens(
    tokens: list[str],
    starts: dict[str, Any],
    connectors: frozenset[str],
    scores: list[float | None] | None = None,
) -> list[str]: ...
def as_lists(sentences: Ragged, words: list[str]) -> Iterator[list[str]]: ...
