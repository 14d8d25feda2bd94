"""The files of TensorBoard's embedding projector."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from fastembed._base.arrays import row_slices
from fastembed.files.streams import local_path, open_to_write
from fastembed.formats.keys import readable

_CONFIG = 'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'


def write(folder: Any, vectors: np.ndarray, columns: Mapping[str, Sequence[Any]]) -> None:
    if vectors.shape[1] < 2:
        raise ValueError("the projector needs vectors of at least 2 values; train wider ones")
    os.makedirs(folder := local_path(folder), exist_ok=True)
    # The projector takes the first line for a title exactly when it holds a tab.
    rows = [*([columns] if len(columns) > 1 else []), *zip(*columns.values(), strict=True)]
    # The format has no quoting, and a blank line would shift every later label.
    labels = "".join("\t".join(map(readable, row)) + "\n" for row in rows)
    with ExitStack() as files:
        table, metadata, config = (
            files.enter_context(open_to_write(os.path.join(folder, name)))
            for name in ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
        )
        for place in row_slices(vectors):
            np.savetxt(table, vectors[place], "%.9g", "\t")
        metadata.write(labels.encode())
        config.write(_CONFIG.encode())
