"""Measure the peak memory of skip-gram beyond its memory limit, and on huge made-up text."""

import tempfile
from pathlib import Path

import _tables
from _processes import in_child, peak_mb, serve
from _runs import measure, new_parser

_ON_DISK = {"memory_limit": 2**27}
_TEN_COPIES = {"sg": 1, "copies": 10, "min_count": 50} | _ON_DISK
_CHEAP = {"epochs": 1, "vector_size": 8, "negative": 1, "window": 1, "workers": -1} | _ON_DISK
_LINES, _COPIES = 2**16, 260  # of 128 words, so more than 2**31 in all
_DISTINCT = 30_000_000


def train_on_made_up(kind: str, path: str) -> float:
    from fastembed import Word2Vec

    if kind == "long":
        Path(path).write_text(("a b c d e f g h " * 16 + "\n") * _LINES)
        model = Word2Vec(corpus_file=[path] * _COPIES, sample=1e-5, **_CHEAP)
        assert model.wv.expandos["count"].tolist() == [16 * _LINES * _COPIES] * 8
    else:
        with open(path, "w") as file:
            for first in range(0, _DISTINCT, 20):
                print(*range(first, first + 20), "the cat", file=file)
        model = Word2Vec(corpus_file=path, max_vocab_size=1_000_000, **_CHEAP)
        assert model.wv.get_vecattr("cat", "count") == _DISTINCT // 20
    return peak_mb()


def main() -> None:
    serve(train_on_made_up)
    run = measure("fastembed", _TEN_COPIES, new_parser(__doc__).parse_args())
    _tables.header("Corpus", "Peak MB")
    _tables.row(f"Ten copies, to a quality of {run['quality']:.1f}", f"{run['mb']:,.0f}")
    for kind, title in (
        ("long", f"{128 * _LINES * _COPIES:,} made-up words"),
        ("varied", f"{_DISTINCT:,} distinct words, `max_vocab_size=1_000_000`"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            _tables.row(title, f"{in_child(kind, f'{folder}/corpus'):,.0f}")


if __name__ == "__main__":
    main()
