"""A made-up table with the columns and the words that the manual's page on groups asks for."""

from pathlib import Path

import numpy as np

_WORDS = (
    "tax government regulation welfare business burden waste harmful benefit help opportunity "
    "energy vigor courage fuel conservation liberal the of and"
)


def write_speeches(path: Path) -> None:
    texts = np.random.default_rng(0).choice(_WORDS.split(), (78, 300))
    rows = (
        f"{1790 + 3 * at},{('Democratic', 'Republican')[at % 2]},{' '.join(words)}\n"
        for at, words in enumerate(texts)
    )
    path.write_text("year,party,text\n" + "".join(rows))
