"""Draw quality against seconds, from the tables that word2vec.py and presets.py put in a page."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from word2vec import SETTINGS

from fastembed.presets import BY_NAME

_SHOWN = {"cbow": "CBOW", "skipgram": "skip-gram", "fasttext": "fastText skip-gram"}
_STYLES = {
    "fastembed's presets": ("#009e73", "D"),
    "fastembed with gensim's settings": ("#0072b2", "o"),
    "gensim": ("#d55e00", "s"),
}


def cells_of(page: str, block: str, start: str) -> list[str]:
    """Return the other cells of the first row that starts so, in that block of figures."""
    lines = page.partition(f"<!-- {block} -->")[2].splitlines()
    return next(line for line in lines if line.startswith(f"| {start} |")).split("|")[2:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    ax, page = Figure((8, 4.4)).subplots(), options.page.read_text("utf-8")
    presets: list[tuple[float, float]] = []
    ours, theirs = list(presets), list(presets)
    for name in BY_NAME:
        seconds, _, _, quality = cells_of(page, "presets", f"`{name}`")[:4]
        presets.append((float(seconds), float(quality)))
        ax.annotate(name, presets[-1], (0, 8), textcoords="offset points", ha="center", weight=700)
    for setting, label in _SHOWN.items():
        cells = cells_of(page, "words", SETTINGS[setting].title)
        seconds, peers_seconds, *_, quality, peers = cells[:-4]  # without the worst set and memory
        ours.append((float(seconds), float(quality)))
        theirs.append((float(peers_seconds), float(peers)))
        ax.plot(*zip(ours[-1], theirs[-1], strict=True), color="0.85", zorder=0)
        for point in (ours[-1], theirs[-1]):
            ax.annotate(label, point, (0, -15), textcoords="offset points", ha="center")
    for points, (library, style) in zip((presets, ours, theirs), _STYLES.items(), strict=True):
        ax.scatter(*zip(*points, strict=True), c=style[0], marker=style[1], label=library)
    ax.set(xscale="log", xlabel="Seconds for the whole call", ylabel="Quality, out of 100")
    ax.margins(0.12)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    ax.figure.savefig(options.picture, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main()
