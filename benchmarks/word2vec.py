"""Time word vectors against their peer: whole call, ratio, quality and peak memory."""

import math
from typing import Any, NamedTuple

import _tables
from _processes import place_of
from _runs import job_of, measure, new_parser


class Setting(NamedTuple):
    title: str
    arguments: dict[str, Any]  # beside the peer's defaults
    peer: str | None = "gensim"
    peers_arguments: dict[str, Any] | None = None  # if they differ


GLOVE = {"vector_size": 100, "window": 10, "x_max": 10, "epochs": 15, "min_count": 5}
_SG = {"sg": 1}
_EPOCH = {"epochs": 1, "lists": True}
_VARIATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "negative": ("`negative=15`", {"negative": 15}),
    "window": ("`window=10`", {"window": 10}),
    "sample": ("`sample=1e-5`", {"sample": 1e-5}),
    "million": ("over a million words", {"lists": "varied", "min_count": 1}),
    "short": ("lines of three words", {"lists": "short"}),
    "single": ("one worker", {"workers": 1}),
}
SETTINGS = {
    "skipgram": Setting("Skip-gram", {"sg": 1}),
    "cbow": Setting("CBOW", {}),
    "cbow-lists": Setting("CBOW, from token lists", {"lists": True}),
    "skipgram-300": Setting("Skip-gram, 300 dimensions", {"sg": 1, "vector_size": 300}),
    "skipgram-hs": Setting("Skip-gram, hierarchical softmax", {"sg": 1, "hs": 1, "negative": 0}),
    "skipgram-avx2": Setting("Skip-gram, forced to AVX2", _SG | {"simd": "avx2"}, "gensim", _SG),
    "deterministic": Setting(
        "Skip-gram, `deterministic=True`", _SG | {"deterministic": True}, "gensim", _SG
    ),
    "skipgram-lists": Setting("Skip-gram, from token lists", {"sg": 1, "lists": True}),
    "fasttext-skipgram": Setting("fastText skip-gram", {"class": "FastText", "sg": 1}),
    "fasttext-cbow": Setting("fastText CBOW", {"class": "FastText"}),
    "unsupervised": Setting("`train_unsupervised`, against fastText", {}, "fasttext"),
    "glove": Setting("GloVe, against Stanford", GLOVE | {"class": "GloVe"}, "stanford"),
    "svd": Setting("PPMI-SVD", {"class": "SVD", "vector_size": 100}, None),
    **{
        f"{model.lower().replace('-', '')}-{name}": Setting(f"{model}, {title}", _EPOCH | sg | more)
        for model, sg in (("Skip-gram", {"sg": 1}), ("CBOW", {}))
        for name, (title, more) in _VARIATIONS.items()
    },
}


def compare_counts(setting: Setting, options: Any) -> None:
    from fastembed.counts import Cooccurrences

    folder = place_of(job := job_of("stanford", setting.arguments, options))
    ours = Cooccurrences(corpus_file=job[1], window=job[2]["window"], min_count=job[2]["min_count"])
    theirs = Cooccurrences.load_stanford(folder / "counts.bin", folder / "vocab.txt")
    order = [ours.key_to_index[key] for key in theirs.index_to_key]
    expected = theirs.to_sparse()
    gaps = abs(ours.to_sparse()[order][:, order] - expected).multiply(expected.power(-1))
    print(f"\nGloVe counts {ours.nnz:,} cells, and Stanford {theirs.nnz:,}.", end=" ")
    print(f"The largest relative gap is {gaps.max():.1g}.")


def compare(setting: Setting, options: Any) -> None:
    title, arguments, peer, peers_arguments = setting
    peers = [measure(peer, peers_arguments or arguments, options)] if peer else []
    ours = measure("fastembed.fasttext" if peer == "fasttext" else "fastembed", arguments, options)
    theirs = peers[0] if peer else dict.fromkeys(ours, math.nan)
    gaps = [ours[name] - theirs[name] for name in ours if name.startswith("set")]
    _tables.row(
        title,
        *_tables.race(ours["seconds"], theirs["seconds"]),
        *(_tables.number(run["quality"], ".1f") for run in (ours, theirs)),
        *(_tables.number(run["mb"], ",.0f") for run in (ours, theirs)),
        _tables.number(min(gaps, default=math.nan), "+.1f"),
    )


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=["skipgram", "cbow"])
    options = parser.parse_args()
    for name in options.settings:
        if not getattr(options, (peer := SETTINGS[name].peer) or "", True):
            parser.error(f"the setting {name} needs --{peer}")
    titles = "Seconds", "Peer's", "Ratio", "Quality", "Peer's", "Peak MB", "Peer's", "Worst set"
    _tables.header("Model", *titles)
    for name in options.settings:
        compare(SETTINGS[name], options)
    if "glove" in options.settings:
        compare_counts(SETTINGS["glove"], options)


if __name__ == "__main__":
    main()
