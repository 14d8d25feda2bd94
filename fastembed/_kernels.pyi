from typing import Any

import numpy as np

# The plan, sharing and chunk are defined a layer up, in fastembed.training.
class Worker:
    def __init__(self, plan: Any, sharing: Any, stop: np.ndarray) -> None: ...
    def train(
        self, chunk: Any, seed: int, number: int, first_rate: float, last_rate: float
    ) -> tuple[int, float, bool]: ...
    def infer(
        self,
        documents: Any,
        selection: np.ndarray,
        seed: int,
        epochs: int,
        first_rate: float,
        last_rate: float,
    ) -> tuple[np.ndarray, bool]: ...

def fit_cells(
    words: tuple[np.ndarray, np.ndarray],
    contexts: tuple[np.ndarray, np.ndarray],
    cells: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rate: float,
    stop: np.ndarray,
) -> tuple[float, bool]: ...
