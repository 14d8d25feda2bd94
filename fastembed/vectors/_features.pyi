import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.formats.fasttext import Matrix

def look_up(
    table: np.ndarray, buckets: np.ndarray, next_row: int = -1
) -> tuple[np.ndarray, np.ndarray]: ...
def seed_rows(rows: np.ndarray, seed: int, buckets: np.ndarray) -> None: ...
def nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray: ...

class FeatureRows:
    def __init__(
        self, words: Matrix, ngrams: Matrix, index: np.ndarray | None, seed: int | None
    ) -> None: ...
    def means(self, features: Ragged) -> np.ndarray: ...

MOST_PROJECTED: int

class ProjectedRows(FeatureRows):
    def __init__(
        self, rows: FeatureRows, words: int, buckets: int, outputs: np.ndarray
    ) -> None: ...
