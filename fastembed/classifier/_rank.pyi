import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.text._ngrams import Dictionary
from fastembed.training.tables import Tree
from fastembed.vectors._features import FeatureRows

DAMAGE: str

class Ranker:
    def __init__(self, outputs: np.ndarray, loss: str, tree: Tree | None) -> None: ...
    def best(self, hidden: np.ndarray, k: int, threshold: float) -> tuple[Ragged, np.ndarray]: ...
    def probabilities(self, hidden: np.ndarray) -> np.ndarray: ...

def best_for_text(
    dictionary: Dictionary,
    rows: FeatureRows,
    ranker: Ranker,
    names: list[str],
    text: bytes,
    k: int,
    threshold: float,
) -> tuple[tuple[str, ...], np.ndarray]: ...
