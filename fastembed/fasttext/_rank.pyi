import numpy as np

from fastembed._arrays import Ragged
from fastembed.training.tables import Tree

class Ranker:
    def __init__(self, outputs: np.ndarray, loss: str, tree: Tree | None) -> None: ...
    def best(self, hidden: np.ndarray, k: int, threshold: float) -> tuple[Ragged, np.ndarray]: ...
