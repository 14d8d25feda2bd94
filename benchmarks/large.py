"""Train skip-gram beyond the memory limit, and on huge made-up text."""

import tempfile
from pathlib import Path
from typing import Any

import _tables
from _processes import in_child, peak_mb, serve, timed
from _runs import measure, new_parser

_ON_DISK = {"memory_limit": 2**27}
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "disk": ("`memory_limit` of 128 MiB, so the ids are on disk", _ON_DISK),
    "ten": (
        "The same on ten copies, with `min_count=50`",
        _ON_DISK | {"copies": 10, "min_count": 50},
    ),
}
_CHEAP = {"epochs": 1, "vector_size": 8, "negative": 1, "window": 1, "workers": -1} | _ON_DISK
_LINES, _COPIES = 2**16, 260  # of 128 words, so more than 2**31 in all
_DISTINCT = 30_000_000


def train_on_made_up(kind: str, path: str) -> tuple[float, float]:
    from fastembed import Word2Vec

    if kind == "long":
        Path(path).write_text(("a b c d e f g h " * 16 + "\n") * _LINES)
        model, seconds = timed(Word2Vec, corpus_file=[path] * _COPIES, sample=1e-5, **_CHEAP)
        assert model.wv.expandos["count"].tolist() == [16 * _LINES * _COPIES] * 8
    else:
        with open(path, "w") as file:
            for first in range(0, _DISTINCT, 20):
                print(*range(first, first + 20), "the cat", file=file)
        model, seconds = timed(Word2Vec, corpus_file=path, max_vocab_size=1_000_000, **_CHEAP)
        assert model.wv.get_vecattr("cat", "count") == _DISTINCT // 20
    return seconds, peak_mb()


def main() -> None:
    serve(train_on_made_up)
    parser = new_parser(__doc__)
    made_up = {
        "long": f"{128 * _LINES * _COPIES:,} made-up words, counted exactly; a minimal epoch",
        "varied": f"{_DISTINCT:,} distinct words, `max_vocab_size=1_000_000`; a minimal epoch",
    }
    names = [*SETTINGS, *made_up]
    parser.add_argument("--settings", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    _tables.header("Setting", "Seconds", "Quality", "Peak MB")
    for name in options.settings:
        if name in made_up:
            with tempfile.TemporaryDirectory() as folder:
                seconds, peak = in_child(name, f"{folder}/corpus")
            _tables.row(made_up[name], _tables.seconds(seconds), "", f"{peak:,.0f}")
        else:
            run = measure("fastembed", {"sg": 1} | SETTINGS[name][1], options)
            cells = _tables.seconds(run["seconds"]), f"{run['quality']:.1f}", f"{run['mb']:,.0f}"
            _tables.row(SETTINGS[name][0], *cells)


if __name__ == "__main__":
    main()
