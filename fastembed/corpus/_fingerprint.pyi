from typing import Any

import numpy as np

def sentence_hashes(ids: np.ndarray, offsets: np.ndarray, keys: Any) -> np.ndarray: ...
