"""What the models that predict words from their windows share: the losses, and `train`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from fastembed import _checks
from fastembed._arrays import aligned_zeros, extended, trainable
from fastembed._files import File
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Convertible
from fastembed.models import _settings
from fastembed.models._base import Model, lock_factors
from fastembed.models._settings import check_callbacks
from fastembed.text.source import Source
from fastembed.text.vocabulary import Vocabulary
from fastembed.training.feed import Feed, open_feed
from fastembed.training.plan import HierarchicalSoftmax, NegativeSampling, Plan
from fastembed.training.tables import Tree, evenness, keep_chances, noise_table
from fastembed.training.trainer import Trainable

_OUTPUTS = ("syn1neg", "syn1")


class PredictiveModel(Model, Convertible):
    _setting_checks: ClassVar[_settings.Checks] = _settings.SHARED | _settings.PREDICTIVE
    _own_attributes = Model._own_attributes | {*_settings.PREDICTIVE, *_OUTPUTS}
    min_alpha: float
    shrink_windows: bool
    sg: int
    cbow_mean: int
    hs: int
    negative: int
    ns_exponent: float
    sample: float
    null_word: int
    batch_words: int
    syn1neg: np.ndarray  # output rows for negative sampling, if it is on
    syn1: np.ndarray  # those for hierarchical softmax

    def _configure(self, settings: Mapping[str, Any]) -> None:
        super()._configure(settings)
        self._tree: Tree | None = None

    def train(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> tuple[int, int]:
        """Train on a corpus; return the number of words trained on, and the number read.

        As in gensim, give `epochs` and one of the totals, and note that `epochs`, `start_alpha`
        and `end_alpha` replace the model's own. The totals pace the rate only where the corpus
        has not been measured. `word_count`, `queue_factor` and `report_delay` have no effect.
        """
        self._check_can_train()
        sentences = self._sentences(corpus_iterable, corpus_file)
        if total_examples is None and total_words is None:
            raise ValueError("give the corpus's size, usually total_examples=model.corpus_count")
        total_examples = _checks.optional_integer("total_examples", total_examples, 0)
        total_words = _checks.optional_integer("total_words", total_words, 0)
        schedule = self._schedule(
            epochs, start_alpha, self.min_alpha if end_alpha is None else end_alpha
        )
        callbacks = check_callbacks(callbacks) or self._callbacks
        counts = self._counts()
        make_plan = self._planner(
            counts, bool(compute_loss or self.compute_loss), self._input_planner(counts), trainable
        )
        make_plan()  # its checks should come before a generator is spent
        feed, adapt = self._route(sentences, total_words, total_examples)

        self.min_alpha = schedule.rates[1]

        def plan_epoch() -> Trainable:
            self.wv.forget_vectors()
            return adapt(make_plan())

        totals = self._run(plan_epoch, feed, schedule, callbacks, compute_loss)
        self.wv.vectors  # noqa: B018  (those made from subwords are ready before the first query)
        return totals

    @property
    def layer1_size(self) -> int:
        return int(self.wv.input_rows.shape[1])

    def _check_settings(self) -> None:
        super()._check_settings()
        if not (self.hs or self.negative):
            raise ValueError("hs=0 with negative=0 leaves nothing to train; raise one of them")

    def _keep_chances(self) -> np.ndarray:
        return keep_chances(self._counts(), self.sample)

    def _route(
        self, corpus: Iterable[Any], words: int | None, sentences: int | None
    ) -> tuple[Feed, Callable[[Plan], Trainable]]:
        """Return the feed, and what makes a plan suit its chunks."""
        source: Any = self._take_source(corpus)
        if source.is_remote:
            return source.route(dict(self.wv.key_to_index), self._keep_chances())
        return self._open_feed(source, self._keep_chances(), words, sentences), lambda plan: plan

    def _open_feed(
        self, source: Source, keep: np.ndarray, words: int | None, sentences: int | None
    ) -> Feed:
        return open_feed(source, self.wv.key_to_index, keep, words, sentences)

    def _composer(self) -> str:
        return "each" if self.sg else "mean" if self.cbow_mean else "sum"

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        if self.null_word and "\0" not in chosen.keys:
            chosen = Vocabulary([*chosen.keys, "\0"], np.append(chosen.counts, 1), chosen.min_count)
        super()._replace_vocabulary(chosen)
        self._tree = None
        for name in _OUTPUTS:
            vars(self).pop(name, None)

    def _fit_outputs(self) -> None:
        """Give each loss that is on an output row for every word, and the tree a leaf."""
        words, width = len(self.wv.input_rows), self.layer1_size
        for name, is_on in zip(_OUTPUTS, (self.negative, self.hs), strict=True):
            if getattr(self, name, None) is not None:
                setattr(self, name, extended(getattr(self, name), words))
            elif is_on:
                setattr(self, name, aligned_zeros((words, width)))
        leaves = len(self._tree.leaf_links) if self._tree else 0
        if self._tree and leaves < words <= 2 * leaves:
            self._tree = self._tree.grafted(self._counts())
        elif leaves < words and (self.hs or self._tree):
            if self._tree:  # the old nodes mean nothing in a new tree
                self.syn1 = aligned_zeros((words, width))
            self._tree = self._new_tree(self._counts())
        self.wv.tree = self._tree

    def _new_tree(self, counts: np.ndarray) -> Tree:
        return Tree.huffman(counts)

    def _input_planner(self, counts: np.ndarray) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the input side of a plan."""

        def plan_inputs() -> dict[str, Any]:
            self.wv.vectors = trainable(self.wv.vectors)
            locks = lock_factors("wv.vectors_lockf", self.wv.vectors_lockf, len(self.wv))
            return {"inputs": self.wv.vectors, "locks": locks}

        return plan_inputs

    def _planner(
        self,
        counts: np.ndarray,
        compute_loss: bool,
        plan_inputs: Callable[[], dict[str, Any]],
        usable: Callable[[np.ndarray], np.ndarray],
    ) -> Callable[[], Plan]:
        """Build the tables once, and return a function that plans on the arrays of the moment."""
        self._fit_outputs()
        noise = noise_table(counts, self.ns_exponent) if self.negative else None
        even = evenness(counts)
        paths = self._tree.paths() if self.hs and self._tree else None

        def make_plan() -> Plan:
            self._check_settings()
            fields: dict[str, Any] = {"composer": self._composer(), "compute_loss": compute_loss}
            fields |= {n: getattr(self, n) for n in ("window", "shrink_windows", "batch_words")}
            if noise is not None:
                self.syn1neg = usable(self.syn1neg)
                fields["negative"] = NegativeSampling(
                    self.syn1neg, noise, self.negative, False, even
                )
            if paths is not None:
                self.syn1 = usable(self.syn1)
                fields["hierarchical"] = HierarchicalSoftmax(self.syn1, paths)
            return Plan(**fields | plan_inputs())

        return make_plan

    def _contents(self, ignore: Collection[str]) -> Contents:
        contents = super()._contents(ignore)
        for name in _OUTPUTS:
            if name not in ignore and (rows := getattr(self, name, None)) is not None:
                contents.arrays[name] = np.asarray(rows)
        if tree := self._tree:
            contents.arrays |= {"tree.leaves": tree.leaf_links, "tree.nodes": tree.node_links}
        return contents

    def _restore(self, contents: Contents) -> None:
        super()._restore(contents)
        arrays = contents.arrays
        for name in set(_OUTPUTS) & set(arrays):
            if arrays[name].ndim != 2:
                raise ValueError(f"{name} is not a matrix")
            setattr(self, name, arrays[name])
        if "tree.leaves" in arrays:
            self._tree = Tree(np.array(arrays["tree.leaves"]), np.array(arrays["tree.nodes"]))
        self.wv.tree = self._tree
