"""Pictures of vectors. Each function draws on `ax`, or on a new figure, and returns the Axes.

They need ``pip install ".[plot]"``. Labels are placed for the figure's present size.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.formats.keys import readable
from fastembed.formats.links import as_links
from fastembed.vectors import search
from fastembed.vectors.coverage import known_rows, known_tuples, row_of, vectors_of
from fastembed.vectors.hyperbolic import room_of

METHODS = ("pca", "tsne")
PAPER_SIZE = 6, 3.6  # inches
# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve print in grey.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
_MARKERS = "osD^vP"
_LITERAL = {"parse_math": False, "usetex": False}
_DEFAULT_KEYS = 300
_MOST_LEGEND = 20
_LONGEST_LABEL = 40
_OFFSETS = [(dx * far, dy * far) for far in (3, 9) for dx in (1, -1) for dy in (1, -1)]


def plot_map(
    vectors: Any,
    keys: Iterable[Any] | None = None,
    labels: Mapping[Any, Any] | Sequence[Any] | None = None,
    method: str = "pca",
    annotate: int = 100,
    seed: int = 1,
    ax: Any = None,
) -> Any:
    """Draw words, senses or documents as points in two dimensions.

    Parameters
    ----------
    vectors : KeyedVectors or model
        The vectors to draw. For documents, give ``model.dv``.
    keys : iterable, optional
        The keys to draw. By default they are those that `labels` covers, or else the first 300.
    labels : mapping or sequence, optional
        The groups that colour the points: a dict from keys to groups, or a group for each key.
    method : {"pca", "tsne"}, default "pca"
        "pca" is fast, and shows the broad layout. "tsne" is slower, and shows clusters better.
    annotate : int, default 100
        The most points to name. Earlier keys come first, and are named only where there is room.
    seed : int, default 1
        The seed for "tsne".
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    wv = vectors_of(vectors)
    usual = (
        labels
        if isinstance(labels, Mapping)
        else wv.index_to_key[: _DEFAULT_KEYS if labels is None else None]
    )
    listed = keys if isinstance(keys, str) else list(usual if keys is None else keys)
    rows = known_rows(wv, listed, "keys to plot", 2)[0]
    if labels is not None and not isinstance(labels, Mapping):
        if len(labels) != len(listed):
            raise ValueError(
                f"there are {len(listed)} keys but {len(labels)} labels; give one each"
            )
        labels = dict(zip(listed, labels, strict=True))
    points, ax = _flattened(search.unit(wv.vectors[rows]), method, seed), _axes(ax)
    label_of = {row_of(wv, key): str(label) for key, label in (labels or {}).items()}
    groups = np.array([label_of.get(row, "") for row in rows.tolist()])
    names, size = sorted(set(groups.tolist())), float(np.clip(3000 / len(rows), 5, 20))
    palette = checks.optional_module("matplotlib", "plot").colormaps["tab20"].colors
    colours = palette[::2] + palette[1::2]
    marks = [
        ax.scatter(*points[groups == name].T, size, color=colours[at % len(colours)], linewidths=0)
        for at, name in enumerate(names)
    ]
    if labels:
        _legend(
            ax,
            marks[:_MOST_LEGEND],
            names[:_MOST_LEGEND],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            markerscale=(40 / size) ** 0.5,
        )
    ax.set(xticks=[], yticks=[])
    return _annotate(ax, points, [wv._key_at(row) for row in rows], annotate)


def plot_analogies(vectors: Any, pairs: Any, ax: Any = None) -> Any:
    """Draw an arrow from the first word of each pair to the second, by PCA of just these words.

    Parameters
    ----------
    vectors : KeyedVectors or model
        The word vectors.
    pairs : list of (str, str) or path
        Pairs in one relation, such as countries and their capitals.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    wv = vectors_of(vectors)
    ends = known_tuples([wv, wv], as_links(pairs, "from to"), "pairs to plot")[0]
    rows, places = np.unique(ends, return_inverse=True)
    points, ax = _flattened(search.unit(wv.vectors[rows]), "pca", 0), _axes(ax)
    ax.scatter(*points.T, 15)
    for start, end in points[places.reshape(-1, 2)]:
        ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "0.55"})
    ax.set(xticks=[], yticks=[])
    return _annotate(ax, points, [wv._key_at(row) for row in rows], len(rows))


def plot_disk(vectors: Any, edges: Any = None, annotate: int = 40, ax: Any = None) -> Any:
    """Draw two-dimensional Poincaré vectors in the unit disk, with the edges between them.

    Parameters
    ----------
    vectors : PoincareModel or PoincareKeyedVectors
        The model or its vectors, trained with ``size=2``.
    edges : list of (child, parent) or path, optional
        The edges to draw; by default, a model's own. An edge that two others imply is left out.
    annotate : int, default 40
        The most nodes to name. Those that are the parent in the most edges come first.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    kv = vectors_of(getattr(vectors, "kv", vectors))
    if kv.vector_size != 2:
        raise ValueError(f"the disk shows 2 dimensions, not {kv.vector_size}; train with size=2")
    room, points = room_of(kv.vectors), np.asarray(kv.vectors)
    ends = np.reshape(getattr(vectors, "all_relations", []), (-1, 2)).astype(np.intp)
    if edges is not None:
        ends = known_tuples([kv, kv], as_links(edges, "child parent"), "edges")[0]
    ax = _axes(ax)
    lines = checks.optional_module("matplotlib.collections", "plot").LineCollection
    ax.add_collection(
        lines(points[_direct(ends, len(kv))], colors="#9ab8d3", linewidths=0.4, zorder=0)
    )
    angles = np.linspace(0, 2 * np.pi, 361)
    ax.plot(np.cos(angles), np.sin(angles), color="0.6", linewidth=0.6)
    ax.scatter(*points.T, 5, color="#0b4f8a", linewidths=0)
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.08, 1.08), aspect="equal")
    ax.set_axis_off()
    order = np.lexsort((-room, -np.bincount(ends[:, 1], minlength=len(kv))))
    return _annotate(ax, points[order], [kv._key_at(row) for row in order], annotate)


def plot_losses(models: Any, ax: Any = None) -> Any:
    """Draw the training loss of each epoch as a curve.

    Parameters
    ----------
    models : model, list of float or dict
        A model that has `epoch_losses`, or a list of losses, or a dict from names to either.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    named = models if isinstance(models, Mapping) else {"": models}
    curves: list[Any] = [getattr(model, "epoch_losses", model) for model in named.values()]
    if not (curves and all(map(len, curves))):
        raise ValueError("no losses were recorded; train with compute_loss=True")
    ax = _axes(ax)
    marks = [ax.plot(range(1, len(losses) + 1), losses, marker=".")[0] for losses in curves]
    ax.set(xlabel="Epoch", ylabel="Loss")
    ax.xaxis.get_major_locator().set_params(integer=True)
    if named is models:
        _legend(ax, marks, list(named))
    return ax


def plot_axis(places: Iterable[Any], ends: Sequence[Any] = ("", ""), ax: Any = None) -> Any:
    """Draw where words lie on an axis, with a point and its interval for each group.

    Parameters
    ----------
    places : list of Place
        What `Comparison.axis` returned.
    ends : pair of str or of lists of str, default ("", "")
        What to write at the negative end and at the positive end.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if isinstance(ends, str) or len(ends) != 2:
        raise ValueError(f"ends must be a pair, such as ('poor', 'rich'), not {ends!r:.60}")
    words, groups, values = _grid(places)
    ax, marks = _paper_axes(ax), []
    step = min(0.7 / len(groups), 0.22)
    for at, (middle, low, high) in enumerate(values.transpose(1, 2, 0)):
        heights = np.arange(len(words)) + step * (at - (len(groups) - 1) / 2)
        ax.hlines(heights, low, high, _style(at)["color"], linewidth=1.2)
        marks += ax.plot(middle, heights, linestyle="", **_style(at))
    for height in range(1, len(words)):
        ax.axhline(height - 0.5, color="0.92", linewidth=0.6, zorder=0)
    ax.axvline(0, color="0.6", linewidth=0.7, linestyle=":", zorder=0)
    ax.set_yticks(range(len(words)), map(_shown, words), **_LITERAL)
    ax.set_ylim(len(words) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    negative, positive = (_shown(x if isinstance(x, str) else ", ".join(map(str, x))) for x in ends)
    label = f"← {negative}        {positive} →" if negative or positive else "Position on the axis"
    ax.set_xlabel(label, **_LITERAL)
    _legend(ax, marks, groups, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_trend(places: Iterable[Any], word: Any = None, ax: Any = None) -> Any:
    """Draw a line through the periods for each word, with its interval as a band.

    Parameters
    ----------
    places : list of Place
        What `Comparison.trend` or `Comparison.axis` returned.
    word : str, optional
        The word that `trend` followed, which the vertical axis then names.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    words, groups, values = _grid(places)
    ax, marks, steps = _paper_axes(ax), [], np.arange(len(groups))
    for at, (middle, low, high) in enumerate(values.transpose(0, 2, 1)):
        colour = _style(at)["color"]
        ax.fill_between(steps, low, high, color=colour, alpha=0.13, linewidth=0)
        ax.vlines(steps, low, high, colour, linewidth=0.6, alpha=0.5)  # a lone period has no band
        marks += ax.plot(steps, middle, linewidth=1.4, **_style(at))
    ax.axhline(0, color="0.6", linewidth=0.7, linestyle=":", zorder=0)
    named = steps[:: len(steps) // 16 + 1]
    names = [_shown(groups[at]) for at in named]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(named, names, **_LITERAL, **(slant if sum(map(len, names)) > 36 else {}))
    label = "Position on the axis" if word is None else f"Similarity to “{_shown(word)}”"
    ax.set_ylabel(label, **_LITERAL)
    _legend(ax, marks, words, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _grid(places: Iterable[Any]) -> tuple[list[Any], list[Any], np.ndarray]:
    """Return the words, the groups, and the position and interval of each word in each group."""
    if not (places := list(places)) or not all(hasattr(place, "position") for place in places):
        raise ValueError("there are no places to draw; give the result of axis or trend")
    found = {(x.word, x.group): (x.position, x.low, x.high) for x in places}
    words, groups = (list(dict.fromkeys(names)) for names in zip(*found, strict=True))
    return (
        words,
        groups,
        np.array([[found.get((x, y), [np.nan] * 3) for y in groups] for x in words]),
    )


def _style(at: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[at % len(_COLOURS)],
        "marker": _MARKERS[at % len(_MARKERS)],
        "markersize": 4.5,
    }


def _paper_axes(ax: Any) -> Any:
    ax = _axes(ax, figsize=PAPER_SIZE, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    return ax


def _axes(ax: Any, **figure: Any) -> Any:
    figure.setdefault("figsize", (8, 7))
    return ax or checks.optional_module("matplotlib.pyplot", "plot").subplots(**figure)[1]


def _flattened(points: np.ndarray, method: str, seed: int) -> np.ndarray:
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, not {method!r}")
    centred = points - points.mean(axis=0)
    flat = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    flat = np.pad(flat, [(0, 0), (0, 2 - flat.shape[1])])
    if method == "pca" or not flat.any():
        return flat
    options = {"perplexity": min(30, (len(points) - 1) / 3 + 0.5), "init": 1e-4 * flat / flat.std()}
    tsne = checks.optional_module("sklearn.manifold", "plot").TSNE(random_state=seed, **options)
    return np.asarray(tsne.fit_transform(points))


def _direct(edges: np.ndarray, nodes: int) -> np.ndarray:
    from scipy import sparse

    edges = edges[edges[:, 0] != edges[:, 1]]
    graph = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (nodes, nodes))
    return np.transpose(((graph > 0) > (graph @ graph > 0)).nonzero())


def _shown(text: Any) -> str:
    shown = readable(text) if text != "" else ""
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"


def _legend(ax: Any, marks: list[Any], names: list[Any], **options: Any) -> None:
    # The names are set afterwards, since Matplotlib gives a leading "_" a meaning.
    legend = ax.legend(marks, ["."] * len(marks), frameon=False, fontsize=9, **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_shown(name), **_LITERAL)


def _annotate(ax: Any, points: np.ndarray, names: list[Any], most: int) -> Any:
    """Name points in order, each in the first free place beside it, until `most` are named."""
    most = checks.integer("annotate", most, 0)
    effects = checks.optional_module("matplotlib.patheffects", "plot")
    style = {"fontsize": 8, "textcoords": "offset points", **_LITERAL}
    style["path_effects"] = [effects.withStroke(linewidth=2, foreground="white")]
    ax.margins(0.08)
    ax.figure.draw_without_rendering()  # which fixes where the points lie
    frame = ax.get_window_extent()
    taken: list[Any] = []
    for point, name in zip(points[: 5 * most], names, strict=False):
        if len(taken) == most:
            break
        label = ax.annotate(_shown(name), point, (0, 0), **style)
        for dx, dy in _OFFSETS:
            label.set(
                position=(dx, dy),
                ha="left" if dx > 0 else "right",
                va="bottom" if dy > 0 else "top",
            )
            box = label.get_window_extent()
            if frame.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                taken.append(box.padded(1))
                break
        else:
            label.remove()
    return ax
