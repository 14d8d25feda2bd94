from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure

from fastembed import Word2Vec
from fastembed.analysis import plots
from fastembed.cli import main
from fastembed.models.poincare import PoincareModel, transitive_closure

TREE = [(f"n{i}", f"n{(i - 1) // 3}") for i in range(1, 40)]


@pytest.fixture
def ax():
    return Figure((5, 4)).subplots()


@pytest.mark.parametrize("method", plots.METHODS)
def test_maps_separate_groups_with_labels_that_do_not_overlap(wv, ax, method):
    wv.vectors[:100] += 3
    wv.add_vectors([r"$\bad{$"], np.ones((1, 17)))
    keys = wv.index_to_key[::-1]
    assert plots.plot_map(wv, keys, ["$_$"] + ["_low"] * 100 + ["high"] * 100, method, ax=ax) is ax
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$_$", "_low", "high"]
    low, high = (marks.get_offsets() for marks in ax.collections[1:])
    assert np.linalg.norm(low.mean(axis=0) - high.mean(axis=0)) > 2 * high.std(axis=0).max()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert (ax.texts[0].get_text(), len(boxes) > 20) == (keys[0], True)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_arrows_join_their_words(wv, ax):
    plots.plot_analogies(wv, [("w1", "w2"), ("w3", "w4"), ("w5", "gone")], ax)
    places = {text.get_text(): tuple(text.xy) for text in ax.texts}
    assert (tuple(ax.texts[0].xyann), tuple(ax.texts[0].xy)) == (places["w1"], places["w2"])


def test_the_disk_shows_only_direct_edges(ax):
    (model := PoincareModel(transitive_closure(TREE), size=2)).train(50)
    plots.plot_disk(model, ax=ax)
    assert (len(ax.collections[0].get_segments()), ax.texts[0].get_text()) == (39, "n0")
    with pytest.raises(ValueError, match="size=2"):
        plots.plot_disk(PoincareModel(TREE, size=3), ax=ax)


def test_loss_curves(ax):
    plots.plot_losses({"a": [3, 2], "b": [4, 1]}, ax)
    assert ax.lines[1].get_xydata().tolist() == [[1, 4], [2, 1]]
    with pytest.raises(ValueError, match="compute_loss"):
        plots.plot_losses(Word2Vec(), ax)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Word2Vec([list("abcd")] * 9, compute_loss=True).save("model")
    (tmp_path / "rows").write_text("# word,label\na,b\nc,d\n")
    for flags in ("--labels rows", "--kind tsne", "--kind arrows --pairs rows", "--kind loss"):
        for name, start in (("out.png", b"\x89PNG"), ("out.svg", b"<?xml")):
            assert main(["plot", "model", name, *flags.split()]) == 0
            assert (tmp_path / name).read_bytes().startswith(start)
    assert main(["plot", "model", "out.png", "--pairs", "rows"]) == 1
    assert "no use for --pairs" in capsys.readouterr().err
