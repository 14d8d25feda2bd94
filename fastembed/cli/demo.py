"""Train on a file, or on the docstrings of Python, NumPy and SciPy, and show neighbours."""

import argparse
import io
import re
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from fastembed._base.threads import thread_count
from fastembed._native.simd import simd_level
from fastembed.cli import _vectors
from fastembed.cli.train import train_and_time

_SHOWN = 6
_DOCSTRING_WORDS = ("matrix", "integer", "error", "directory", "gaussian", "socket")
_EVERYDAY_WORDS = ("king", "france", "music", "water", "good", "three")
_SKIPPED_FOLDERS = {"test", "tests", "site-packages", "dist-packages"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="?", help="raw or tokenised text, a sentence on each line")
    _vectors.add_decoding(parser)


def run(options: argparse.Namespace) -> None:
    subject = options.corpus or "the docstrings of Python, NumPy and SciPy"
    corpus = options.corpus or io.StringIO("\n".join(_docstrings()))
    decoding = {"encoding": options.encoding, "unicode_errors": options.unicode_errors}
    print(f"Skip-gram on {subject} ({thread_count(-1)} threads, {simd_level()})", flush=True)
    wv = train_and_time(corpus, sys.stdout, sg=1, **decoding).wv
    words = [
        word for word in (_EVERYDAY_WORDS if options.corpus else _DOCSTRING_WORDS) if word in wv
    ]
    # The most frequent words of all are function words, whose neighbours say little.
    words += [word for word in wv.index_to_key[len(wv) // 50 :][: 2 * _SHOWN] if word not in words]
    for word in words[:_SHOWN]:
        print(f"{word:>12}:", ", ".join(key for key, _ in wv.most_similar(word, topn=_SHOWN)))


def _docstrings() -> Iterator[str]:
    """Yield each triple-quoted string as a line of words, without importing anything."""
    packages = (find_spec(name) for name in ("numpy", "scipy"))
    roots = [Path(spec.origin).parent for spec in packages if spec and spec.origin]
    for root in (Path(sysconfig.get_path("stdlib")), *roots):
        for path in _sources(root):
            for text in path.read_text("utf-8", "replace").split('"""')[1::2]:
                yield " ".join(re.findall(r"[A-Za-z]{2,}", text))


def _sources(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py" and path.is_file():
            yield path
        elif path.is_dir() and path.name not in _SKIPPED_FOLDERS:
            yield from _sources(path)
