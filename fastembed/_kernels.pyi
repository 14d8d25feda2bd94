from typing import Any

import numpy as np

# Weights, tunings and batches are defined a layer up, in fastembed.tasks and fastembed.training.
class _Worker:
    def train(
        self, batch: Any, seed: int, number: int, first_rate: float, last_rate: float
    ) -> tuple[int, float, bool]: ...

class BlockWorker(_Worker):
    def __init__(self, weights: Any, tuning: Any, stop: np.ndarray) -> None: ...
    def write_to(self, copies: list[Any]) -> None: ...
    def tally(self) -> dict[str, int]: ...

class WindowWorker(BlockWorker):
    def infer(
        self,
        documents: Any,
        selection: np.ndarray,
        seed: int,
        epochs: int,
        first_rate: float,
        last_rate: float,
    ) -> tuple[np.ndarray, bool]: ...

class LineWorker(BlockWorker): ...

def record_starts(records: np.ndarray) -> np.ndarray: ...
def joined_lists(sections: list[Any]) -> tuple[np.ndarray, np.ndarray]: ...

class CellWorker(_Worker):
    def __init__(self, weights: Any, stop: np.ndarray) -> None: ...
    def write_to(self, copies: list[Any]) -> None: ...

class EdgeWorker(_Worker):
    def __init__(self, weights: Any, stop: np.ndarray) -> None: ...
