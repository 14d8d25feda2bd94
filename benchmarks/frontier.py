"""Draw quality against seconds, from the tables that word2vec.py printed into a page."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from word2vec import SETTINGS

# For each setting that is drawn: its label, and the peer's library if the peer ran that model.
_SHOWN = {
    "cbow": ("CBOW", "gensim"),
    "skipgram": ("skip-gram", "gensim"),
    "fasttext-skipgram": ("subwords", "gensim"),
    "unsupervised": ("fastText's defaults", "fastText"),
    "glove": ("GloVe", "Stanford GloVe"),
    "best": ("--preset best", None),
}
_STYLES = {
    "fastembed": ("#0072b2", "o"),
    "gensim": ("#d55e00", "s"),
    "fastText": ("#009e73", "^"),
    "Stanford GloVe": ("#cc79a7", "D"),
}
Point = tuple[float, float]


def points_of(page: str, setting: str) -> tuple[Point, Point]:
    """Return our seconds and quality, and the peer's, from the first row with the title."""
    start = f"| {SETTINGS[setting].title} |"
    cells = next(line for line in page.splitlines() if line.startswith(start)).split("|")
    return (float(cells[2]), float(cells[5])), (float(cells[3]), float(cells[6]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    ax, page = Figure((7.5, 3.6)).subplots(), options.page.read_text("utf-8")
    points: dict[str, list[Point]] = {library: [] for library in _STYLES}
    for setting, (label, peer) in _SHOWN.items():
        ours, theirs = points_of(page, setting)
        points["fastembed"].append(ours)
        ax.annotate(label, ours, (-7, 0), textcoords="offset points", ha="right", va="center")
        if peer:
            points[peer].append(theirs)
            ax.plot(*zip(ours, theirs, strict=True), color="0.8", zorder=0)
    for library, (color, marker) in _STYLES.items():
        ax.scatter(*zip(*points[library], strict=True), c=color, marker=marker, label=library)
    ax.set(xscale="log", xlabel="Seconds for the whole call", ylabel="Quality")
    ax.set_xlim(left=min(points["fastembed"])[0] / 2.2)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    ax.figure.savefig(options.picture, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main()
