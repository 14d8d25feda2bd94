import numpy as np

PANEL: int

def keep_best(
    matrix: np.ndarray,
    scales: np.ndarray,
    first_row: int,
    panels: np.ndarray,
    heaps: np.ndarray,
    rows: np.ndarray,
) -> None: ...
