"""What the models that predict words from their windows share: their weights, and their task."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import aligned_zeros, extended, trainable
from fastembed._base.settings import Flag, Setting, Switch, real, whole
from fastembed.corpus.vocabulary import Vocabulary
from fastembed.formats.fields import Array, Field
from fastembed.formats.native import Contents
from fastembed.tasks.inputs import Extra, Rows, lock_factors
from fastembed.tasks.losses import HierarchicalSoftmax, Loss, NegativeSampling
from fastembed.tasks.sentences import Lookup, open_sentences, selection_table
from fastembed.tasks.windows import Window, WindowTask, WindowWeights
from fastembed.trainers.words import Call, WordModel
from fastembed.training.run import Run
from fastembed.training.session import Report
from fastembed.training.tables import MAX_TREE_DEPTH, Noise, Tree, keep_chances
from fastembed.training.task import Task

Inputs = Callable[[], tuple[Rows, Extra]]  # gives the input rows as they are at the time
_OUTPUTS = ("syn1neg", "syn1")
_BRIEF_WORDS, _BRIEF_PRODUCTS = 1000, 2**28
_USUAL_LENGTHS = 2, 5  # of trained vectors; the learning rate suits no others


class _SavedTree(Field):
    def write(self, contents: Contents, key: str, tree: Tree) -> None:
        contents.arrays |= {"tree.leaves": tree.leaf_links, "tree.nodes": tree.node_links}

    def read(self, contents: Contents, key: str) -> Tree:
        return Tree(*(np.array(contents.arrays[name]) for name in ("tree.leaves", "tree.nodes")))


class WindowModel(WordModel):
    """A subclass may say what the input rows are in `_inputs`, and how they join in `_window`."""

    min_alpha: Annotated[float, real(0, is_fixed=False)]
    shrink_windows: Flag
    sg: Switch
    cbow_mean: Switch
    hs: Switch
    negative: Annotated[int, whole(0, checks.MAX_NEGATIVE)]
    ns_exponent: Annotated[float, Setting(checks.number)]
    sample: Annotated[float, real(0)]
    null_word: Switch
    batch_words: Annotated[int, whole(1)]

    _saved_fields = (
        *WordModel._saved_fields,
        *(Array(name, ndim=2, default=None) for name in _OUTPUTS),
        _SavedTree("_tree", "tree", default=None),
    )
    _own_attributes = WordModel._own_attributes | {"min_alpha_yet_reached", "random"}
    syn1neg: np.ndarray
    syn1: np.ndarray
    _tree: Tree | None = None

    def _task(self, call: Call) -> Task[Any]:
        weights, lookup = partial(self._weights, self._inputs(), call.compute_loss), self._lookup()
        if remote := (corpus := self._take(call.corpus)).remote:
            return remote.window_task(lookup, weights, lambda: self._run.epoch if self._run else 0)
        return WindowTask(open_sentences(corpus, lookup, call.words, call.sentences), weights)

    def _weights(
        self, inputs: Inputs, compute_loss: bool, is_frozen: bool = False
    ) -> WindowWeights:
        """Join the tables to the arrays as they are now, since a callback may have changed them."""
        self._check_settings()
        self._fit_outputs()
        usable, losses = _readable if is_frozen else trainable, list[Loss]()
        if self.negative:
            noise = self._table("noise", Noise.of, self._counts(), self.ns_exponent, self.sample)
            self.syn1neg = usable(self.syn1neg)
            losses.append(NegativeSampling(self.syn1neg, noise, self.negative))
        if self.hs and self._tree:
            self.syn1 = usable(self.syn1)
            losses.append(
                HierarchicalSoftmax(self.syn1, self._table("paths", Tree.paths, self._tree))
            )
        options = self._window(), compute_loss, self.batch_words, is_frozen
        words, extra = inputs()
        return WindowWeights(words, extra, tuple(losses), *options)

    def _inputs(self) -> Inputs:
        return lambda: (self._word_rows(), None)

    def _word_rows(self) -> Rows:
        self.wv.vectors = trainable(self.wv.vectors)
        return Rows(self.wv.vectors, self._locks("wv", "vectors_lockf", len(self.wv)))

    def _locks(self, owner: str, name: str, rows: int) -> np.ndarray | None:
        label, factors = f"{owner}.{name}", getattr(self, owner)._snapshot(name)
        return self._table(label, lock_factors, label, factors, rows)

    def _window(self) -> Window:
        if self.sg:
            return Window("skip-gram", self.window, self.shrink_windows)
        return Window("mean" if self.cbow_mean else "sum", self.window, self.shrink_windows)

    def _lookup(self) -> Lookup:
        selection = self._table("selection", _selection, self._counts(), self.sample)
        rows = self.wv.key_to_index
        return Lookup(rows if type(rows) is dict else dict(rows), selection)

    def _keep_chances(self) -> np.ndarray:
        return keep_chances(self._counts(), self.sample)

    def _brief_size(self) -> int:
        rows = (2 * self.window + 1) * (1 + self.negative + self.hs * MAX_TREE_DEPTH)
        return min(_BRIEF_PRODUCTS // (rows * self.layer1_size), _BRIEF_WORDS)

    def _begin(self, run: Run) -> None:
        super()._begin(run)
        self.min_alpha = run.schedule.rates[1]
        vars(self).pop("min_alpha_yet_reached", None)

    def _record(self, report: Report) -> None:
        super()._record(report)
        vars(self).pop("min_alpha_yet_reached", None)

    def _check_settings(self) -> None:
        super()._check_settings()
        if not (self.hs or self.negative):
            raise ValueError("hs=0 with negative=0 leaves nothing to train; raise one of them")

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        if self.null_word and "\0" not in chosen.keys:
            chosen = Vocabulary(
                [*chosen.keys, "\0"], np.append(chosen.counts, [1]), chosen.min_count
            )
        super()._replace_vocabulary(chosen)
        for name in (*_OUTPUTS, "_tree"):
            vars(self).pop(name, None)

    def _fit_outputs(self) -> None:
        """Give each loss that is on an output row for every word, and the tree a leaf."""
        words, width = len(self.wv._input_rows), self.layer1_size
        for name, is_on in zip(_OUTPUTS, (self.negative, self.hs), strict=True):
            if getattr(self, name, None) is not None:
                setattr(self, name, extended(getattr(self, name), words))
            elif is_on:
                setattr(self, name, aligned_zeros((words, width), threads=self._threads))
        leaves = len(self._tree.leaf_links) if self._tree else 0
        if self._tree and leaves < words <= 2 * leaves:
            self._tree = self._tree.grafted(self._counts())
        elif leaves < words and (self.hs or self._tree):
            if self._tree:  # the old nodes mean nothing in a new tree
                self.syn1 = aligned_zeros((words, width))
            self._tree = self._new_tree(self._counts())
        self.wv._tree = self._tree

    def _scale_for(self, vectors: np.ndarray) -> float:
        length = float(np.median(np.linalg.norm(vectors, axis=1)))
        return float(np.clip(length, *_USUAL_LENGTHS)) / length if length else 1

    def _scale_inputs(self, factor: float) -> None:
        weights = self._weights(self._inputs(), False)
        for rows in weights.matrices():
            rows *= 1 / factor if any(rows is loss.outputs for loss in weights.losses) else factor

    def _fit_appended(self) -> None:
        """A new tree would lose what the nodes have learned, so the old one grows by doubling."""
        while self._tree and (most := 2 * len(self._tree.leaf_links)) < len(self.wv):
            self._tree = self._tree.grafted(self._counts()[:most])
        self._fit_outputs()

    def _new_tree(self, counts: np.ndarray) -> Tree:
        return Tree.huffman(counts)

    def _finish_loading(self) -> None:
        super()._finish_loading()
        self.wv._tree = self._tree
        for name in (name for name in _OUTPUTS if getattr(self, name) is None):
            delattr(self, name)

    @property
    def layer1_size(self) -> int:
        """The width of the hidden layer, which is also that of the output weights."""
        return int(self.wv._input_rows.shape[1])


def _selection(counts: np.ndarray, sample: float) -> np.ndarray:
    return selection_table(keep_chances(counts, sample))


def _readable(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix, np.float32)
