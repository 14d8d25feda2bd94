from typing import Any

import numpy as np

class EdgeWorker:
    def __init__(self, plan: Any, stop: np.ndarray) -> None: ...
    def train(
        self, chunk: Any, seed: int, number: int, first_rate: float, last_rate: float
    ) -> tuple[int, float, bool]: ...
