import numpy as np

from fastembed._base.arrays import Ragged

def token_hash(token: bytes) -> int: ...
def character_ngrams(words: list[bytes], min_n: int, max_n: int, buckets: int) -> Ragged: ...
def character_ngram_texts(word: bytes, min_n: int, max_n: int, buckets: int) -> list[bytes]: ...
def word_ngrams(
    ids: np.ndarray, offsets: np.ndarray, hashes: np.ndarray, longest: int, buckets: int
) -> Ragged: ...

class Dictionary:
    def __init__(
        self,
        words: list[bytes],
        labels: list[bytes],
        prefix: bytes,
        min_n: int,
        max_n: int,
        word_ngrams: int,
        buckets: int,
    ) -> None: ...
    def find(self, token: bytes) -> int: ...
    def encode(self, lines: list[bytes]) -> tuple[Ragged, Ragged]: ...
