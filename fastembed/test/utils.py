"""The toy corpus and temporary files that gensim's tutorials use."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["common_texts", "get_tmpfile", "temporary_file"]

# The index terms of the nine titles in Deerwester et al., "Indexing by latent semantic analysis".
_TITLES = """
    human interface computer; survey user computer system response time; eps user interface system;
    system human system eps; user response time; trees; graph trees; graph minors trees;
    graph minors survey
"""
common_texts = [title.split() for title in _TITLES.split(";")]


def get_tmpfile(suffix: str) -> str:
    """Return a path in a new temporary folder, which is not removed.

    Parameters
    ----------
    suffix : str
        The file's name. The file itself is not made.
    """
    return os.path.join(tempfile.mkdtemp(), suffix)


@contextmanager
def temporary_file(name: str = "") -> Iterator[str]:
    """Yield a path in a temporary folder, which is removed when the ``with`` block ends.

    Parameters
    ----------
    name : str, default ""
        The file's name. The file itself is not made. With no name, the path is the folder's.
    """
    with tempfile.TemporaryDirectory() as folder:
        yield os.path.join(folder, name)
