"""Time skip-gram on random walks against gensim, with DeepWalk's settings.

Each line of the corpus is a walk, and each node is written GROUP_NUMBER. The score is the share of
a node's ten nearest neighbours that are in its own group.
"""

import _tables
import numpy as np
from _runs import job_of, measure, new_parser, vectors_of

from fastembed import KeyedVectors

DEEPWALK = {"sg": 1, "vector_size": 128, "window": 10, "min_count": 0, "epochs": 1}
ASKED = 4000  # nodes, which are the same for both sides


def purity(wv: KeyedVectors) -> float:
    groups, numbers = np.array([key.split("_") for key in wv.index_to_key]).T
    rows, asked = wv.get_normed_vectors(), np.argsort(numbers.astype(int))[:ASKED]
    cosines = rows[asked] @ rows.T
    cosines[np.arange(len(asked)), asked] = -2
    return 100 * float((groups[asked] == groups[np.argpartition(-cosines, 10)[:, :10]].T).mean())


def main() -> None:
    options, runs = new_parser(__doc__).parse_args(), []
    for library in ("fastembed", "gensim"):
        run, vectors = measure(library, DEEPWALK, options), job_of(library, DEEPWALK, options)
        wv = KeyedVectors.load_word2vec_format(vectors_of(vectors), binary=True)
        runs.append(run | {"quality": purity(wv)})
    _tables.header("Model", "Seconds", "Peer's", "Ratio", "Quality", "Peer's", "Peak MB", "Peer's")
    _tables.row(
        "Skip-gram on walks",
        *_tables.race(*(run["seconds"] for run in runs)),
        *(f"{run['quality']:.1f}" for run in runs),
        *(f"{run['mb']:,.0f}" for run in runs),
    )


if __name__ == "__main__":
    main()
