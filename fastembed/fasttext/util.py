"""The helpers of `fasttext.util`."""

import gzip
import os
import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged
from fastembed.fasttext._model import _FastText
from fastembed.files.streams import open_to_write
from fastembed.vectors import search

__all__ = ["download_model", "find_nearest_neighbor", "reduce_model", "test"]

_DOWNLOADS = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl/"
_FITTED_ROWS = 100_000


def reduce_model(ft_model: _FastText, target_dim: int) -> _FastText:
    """Shorten a model's vectors in place, by principal component analysis.

    The principal axes are those of the first 100,000 input rows.

    Parameters
    ----------
    ft_model : _FastText
        The model, which must not be quantised.
    target_dim : int
        The new number of values in a vector, which is at most the present one.

    Returns
    -------
    _FastText
        The same model.
    """
    network = ft_model._unquantized("cannot be reduced")
    width = checks.integer("target_dim", target_dim, 1, network.settings.dim)
    words = np.arange(min(len(network.words), _FITTED_ROWS), dtype=np.uint32)
    buckets = np.arange(min(network.buckets.count, _FITTED_ROWS - len(words)), dtype=np.uint32)
    rows = network.means(Ragged.singles(np.concatenate([2 * words, 2 * buckets + 1])))
    rows -= rows.mean(axis=0)
    axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :width].copy()
    inputs = np.concatenate([block @ axes for block in network.input_blocks()])
    ft_model._take_matrices(inputs, ft_model.get_output_matrix() @ axes)
    return ft_model


def test(
    predictions: Iterable[Sequence[Any]], labels: Iterable[Sequence[Any]], k: int = 1
) -> tuple[float, float]:
    """Return the precision and the recall at k of some predictions.

    Parameters
    ----------
    predictions, labels : iterable of list
        Each line's predicted labels, and its true ones.
    k : int, default 1
        The number of labels that were predicted for each line.
    """
    lines = list(zip(predictions, labels, strict=True))
    right = sum(label in true for predicted, true in lines for label in predicted)
    return right / (k * len(lines)), right / sum(len(true) for _, true in lines)


def find_nearest_neighbor(
    query: np.ndarray,
    vectors: np.ndarray,
    ban_set: Collection[int],
    cossims: np.ndarray | None = None,
) -> int:
    """Return the number of the row that has the largest dot product with a query.

    Parameters
    ----------
    query : ndarray of shape (size,)
        The vector to search for.
    vectors : ndarray of shape (rows, size)
        The rows to search. To rank by cosine, scale them to unit length first.
    ban_set : collection of int
        The rows to leave out.
    cossims : ndarray of shape (rows,), optional
        An array to fill with all the dot products.
    """
    rows, _ = search.best(np.matmul(vectors, query, out=cossims), 1, ban_set)
    if not rows:
        raise ValueError("ban_set holds every row; leave at least one")
    return rows[0]


def download_model(lang_id: str, if_exists: str = "strict", dimension: None = None) -> str:
    """Download fastText's Common Crawl vectors for a language into the current folder.

    Parameters
    ----------
    lang_id : str
        The language's code, such as "en". Each file takes several gigabytes.
    if_exists : {"strict", "ignore", "overwrite"}, default "strict"
        If the file is there already, raise an error, use it, or download it again.
    dimension : int, optional
        Only 300 is available. For shorter vectors, load the model and call `reduce_model`.

    Returns
    -------
    str
        The file's name, such as "cc.en.300.bin".
    """
    if not re.fullmatch("[a-z]{2,3}", str(lang_id)):
        raise ValueError(f"lang_id is a code such as 'en', not {lang_id!r}")
    if if_exists not in ("strict", "ignore", "overwrite"):
        raise ValueError(f"if_exists must be 'strict', 'ignore' or 'overwrite', not {if_exists!r}")
    if dimension not in (None, 300):
        raise ValueError("these vectors have dimension 300; load them, then call reduce_model")
    name = f"cc.{lang_id}.300.bin"
    if os.path.exists(name) and if_exists == "strict":
        raise FileExistsError(f"{name} is here already; pass if_exists='ignore' or 'overwrite'")
    if not os.path.exists(name) or if_exists == "overwrite":
        from urllib.request import urlopen  # slow to import

        with urlopen(f"{_DOWNLOADS}{name}.gz", timeout=60) as packed, open_to_write(name) as file:
            shutil.copyfileobj(gzip.GzipFile(fileobj=packed), file)
    return name
