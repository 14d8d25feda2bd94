import numpy as np

BYTE_ROWS: int

def encode(matrix: np.ndarray, blocks: np.ndarray, steps: np.ndarray) -> None: ...
def scan(
    matrix: np.ndarray,
    query: np.ndarray,
    start: int,
    stop: int,
    count: int,
    copy: tuple[np.ndarray, np.ndarray] | None,
) -> tuple[list[tuple[float, int]], int]: ...
