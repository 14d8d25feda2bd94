import numpy as np

def index_words(text: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]: ...
def count_stripe(
    text: np.ndarray,
    first_new: int,
    positions: np.ndarray,
    offsets: np.ndarray,
    group: int,
    groups: int,
    weights: np.ndarray,
    symmetric: bool,
    most_cells: int,
    stop: np.ndarray,
) -> np.ndarray: ...
def tile_stripe(
    stripe: np.ndarray, words: int, groups: int, seed: int
) -> tuple[np.ndarray, np.ndarray]: ...
