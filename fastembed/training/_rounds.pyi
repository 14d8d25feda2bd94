import numpy as np

BOLDNESS: float

def merge_copies(shared: np.ndarray, copies: list[np.ndarray], start: int, stop: int) -> None: ...
