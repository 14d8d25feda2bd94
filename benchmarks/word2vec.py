"""Time word vectors against their peer: whole call, ratio, quality and peak memory."""

import math
from typing import Any, NamedTuple

import _tables
from _runs import levels, lowest, measure, new_parser


class Setting(NamedTuple):
    title: str
    arguments: dict[str, Any]  # beside the peer's defaults
    peer: str | None = "gensim"
    peers_arguments: dict[str, Any] | None = None  # if they differ


# The rate is Stanford's default, which is half of ours.
GLOVE = {"vector_size": 100, "window": 10, "x_max": 10, "epochs": 15, "min_count": 5, "alpha": 0.05}
_SG = {"sg": 1}
SETTINGS = {
    "skipgram": Setting("Skip-gram", _SG),
    "cbow": Setting("CBOW", {}),
    "cbow-lists": Setting("CBOW, from token lists", {"lists": True}),
    "deterministic": Setting(
        "Skip-gram, `deterministic=True`", _SG | {"deterministic": True}, "gensim", _SG
    ),
    "fasttext": Setting("fastText skip-gram", _SG | {"class": "FastText"}),
    "glove": Setting("GloVe, against Stanford", GLOVE | {"class": "GloVe"}, "stanford"),
    "svd": Setting("PPMI-SVD", {"class": "SVD", "vector_size": 100}, None),
}


def speed_titles() -> list[str]:
    return ["Seconds", "Peer's", "Ratio", "With AVX2"][: 2 + len(levels())]


def speed_cells(ours: list[dict[str, float]], theirs: dict[str, float]) -> list[str]:
    first, *others = (run["seconds"] for run in ours)
    ratios = (_tables.ratio(seconds, theirs["seconds"]) for seconds in others)
    return [*_tables.race(first, theirs["seconds"]), *ratios]


def runs_of(setting: Setting, options: Any) -> tuple[list[dict[str, float]], dict[str, float]]:
    """Return our run at each SIMD level, and the peer's."""
    _, arguments, peer, peers_arguments = setting
    if peer is None:  # so there is no ratio, and one level is enough
        run = measure("fastembed", arguments, options)
        return [run] * len(levels()), dict.fromkeys(run, math.nan)
    theirs = measure(peer, peers_arguments or arguments, options)
    return [measure("fastembed", arguments | level, options) for level in levels()], theirs


def table(names: list[str], options: Any, in_detail: bool = True) -> None:
    details = ["Worst set", "Peak MB", "Peer's"] * in_detail
    _tables.header("Model", *speed_titles(), "Quality", "Peer's", *details)
    for name in names:
        ours, theirs = runs_of(SETTINGS[name], options)
        cells = [_tables.number(x, ".1f") for x in (lowest(ours, "quality"), theirs["quality"])]
        if in_detail:
            gaps = (lowest(ours, x) - theirs[x] for x in theirs if x.startswith("set"))
            cells.append(_tables.number(min(gaps, default=math.nan), "+.1f"))
            cells += (_tables.number(run["mb"], ",.0f") for run in (ours[0], theirs))
        _tables.row(SETTINGS[name].title, *speed_cells(ours, theirs), *cells)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=["skipgram", "cbow"])
    options = parser.parse_args()
    if "glove" in options.settings and not options.stanford:
        parser.error("the setting glove needs --stanford")
    table(options.settings, options)


if __name__ == "__main__":
    main()
