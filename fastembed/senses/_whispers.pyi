import numpy as np

def whisper(
    offsets: np.ndarray, others: np.ndarray, weights: np.ndarray, labels: np.ndarray, seed: int
) -> bool: ...
def cluster_egos(
    neighbours: np.ndarray,
    cosines: np.ndarray,
    lists: np.ndarray,
    egos: np.ndarray,
    networks: np.ndarray,
    rounds: int,
    seed: int,
) -> np.ndarray: ...
