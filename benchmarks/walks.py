"""Time skip-gram on random walks against gensim, with DeepWalk's settings.

Each line of the corpus is a walk, and each node is written GROUP_NUMBER. The score is the share of
a node's ten nearest neighbours that are in its own group.
"""

import _tables
import numpy as np
from _runs import job_of, levels, loaded, measure, new_parser, vectors_of
from word2vec import speed_cells, speed_titles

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
    options = new_parser(__doc__).parse_args()
    jobs = [("gensim", DEEPWALK), *(("fastembed", DEEPWALK | level) for level in levels())]
    theirs, *ours = (measure(*job, options) for job in jobs)
    peers, *purities = (purity(loaded(vectors_of(job_of(*job, options)))) for job in jobs)
    _tables.header("Model", *speed_titles(), "Quality", "Peer's")
    qualities = f"{min(purities):.1f}", f"{peers:.1f}"
    _tables.row("Skip-gram on walks", *speed_cells(ours, theirs), *qualities)


if __name__ == "__main__":
    main()
