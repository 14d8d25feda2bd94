import numpy as np

def index_words(
    text: np.ndarray, words: int, groups: int
) -> tuple[list[np.ndarray], np.ndarray]: ...
def count_stripe(
    text: np.ndarray,
    first_new: int,
    positions: np.ndarray,
    counts: np.ndarray,
    group: int,
    groups: int,
    weights: np.ndarray,
    symmetric: bool,
    most_cells: int,
    stop: np.ndarray,
) -> np.ndarray: ...
def tile_stripe(stripe: np.ndarray, words: int, groups: int, seed: int) -> np.ndarray: ...
