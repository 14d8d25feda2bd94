"""What the models share: building a vocabulary, training, saving and loading."""

import logging
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fastembed import _checks
from fastembed._arrays import aligned_zeros, extended, random_rows, trainable
from fastembed._files import File
from fastembed._threads import thread_count
from fastembed.formats.keys import PackedKeys, pack_keys
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Saveable
from fastembed.models import _settings
from fastembed.models._settings import Settings, check_callbacks
from fastembed.text.source import Source, choose_sentences
from fastembed.text.vocabulary import Census, TrimRule, Vocabulary, nothing_selected, select
from fastembed.training import trainer
from fastembed.training.feed import Feed, open_feed
from fastembed.training.plan import HierarchicalSoftmax, NegativeSampling, Plan
from fastembed.training.tables import Tree, keep_chances, noise_table
from fastembed.vectors.keyed import KeyedVectors

logger = logging.getLogger(__name__)

_OUTPUTS = ("syn1neg", "syn1")
_HISTORY = (
    "corpus_count",
    "corpus_total_words",
    "effective_min_count",
    "train_count",
    "total_train_time",
    "running_training_loss",
    "epoch_losses",
)


class Model(Settings, Saveable):
    """Turns gensim's calls and attributes into a corpus and a plan for the trainer."""

    _own_attributes = frozenset(
        (*_settings.NAMES, *_HISTORY, *_OUTPUTS, "wv", "raw_vocab", "hashfxn", "load")
    )
    _vectors_class: ClassVar[type[KeyedVectors]] = KeyedVectors
    _source_class: ClassVar[type[Source]] = Source
    wv: KeyedVectors
    syn1neg: np.ndarray  # output rows for negative sampling, if it is on
    syn1: np.ndarray  # those for hierarchical softmax

    def _configure(self, settings: Mapping[str, Any]) -> None:
        """Take the settings, unchecked: a saved model holds whatever a program wrote to them."""
        vars(self).update((name, settings[name]) for name in self._setting_names())
        self.hashfxn: Any = hash
        self.raw_vocab: dict[Any, int] = {}
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.effective_min_count = self.min_count
        self.total_train_time = self.running_training_loss = 0.0
        self.epoch_losses: list[float] = []
        self._entropy = secrets.randbits(53)  # stands in for seed=None
        self._tree: Tree | None = None
        self._source: Source | None = None
        self._callbacks: Sequence[Any] = ()
        self._trim_rule: TrimRule | None = None
        vars(self)["load"] = _load_on_instance

    def _start(
        self, sentences: Any, corpus_file: Any, trim_rule: TrimRule | None, callbacks: Any
    ) -> None:
        """Train if the constructor got a corpus, or else keep its hooks for the calls to come."""
        callbacks = check_callbacks(callbacks)
        if sentences is None and corpus_file is None:
            self._trim_rule, self._callbacks = trim_rule, callbacks
            return
        text_options = self.separators, self.encoding.replace("-", "").lower(), self.unicode_errors
        if corpus_file is None and text_options != (None, "utf8", "strict"):
            raise ValueError(
                "separators, encoding and unicode_errors apply to corpus_file; "
                "for other sentences, give them to LineSentence"
            )
        _checks.integer("epochs", self.epochs, 1)
        self._source = self._open(sentences, corpus_file)
        self._source.is_pinned = True
        self.build_vocab(corpus_iterable=sentences, corpus_file=corpus_file, trim_rule=trim_rule)
        self.train(
            corpus_iterable=sentences,
            corpus_file=corpus_file,
            total_examples=self.corpus_count,
            total_words=self.corpus_total_words,
            epochs=self.epochs,
            compute_loss=self.compute_loss,
            callbacks=callbacks,
        )

    def build_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
    ) -> None:
        """Count a corpus and give its frequent words new, random vectors.

        With `update`, trained vectors stay and new words join them. `keep_raw_vocab` keeps every
        word's count in `raw_vocab`. `progress_per` tunes gensim's log and has no effect.
        """
        self._check_can_build(update)
        source = self._open(corpus_iterable, corpus_file)
        self._source = source if source.is_reusable else None
        census = source.census(self.max_vocab_size)
        if source.word_count == 0 and not update:
            raise source.emptiness()
        self._adopt(census, update, keep_raw_vocab, trim_rule)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """Like `build_vocab`, from counts that you have already."""
        self._check_can_build(update)
        counts = [_checks.integer(f"the count of {k!r}", n, 0, 2**53) for k, n in word_freq.items()]
        sentences = _checks.optional_integer("corpus_count", corpus_count, 0) or 0
        census = Census(list(word_freq), np.array(counts, np.int64), sentences)
        self._adopt(census, update, keep_raw_vocab, trim_rule)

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
        self._check_settings()
        if not len(self.wv):
            raise RuntimeError("the model has no vocabulary; call build_vocab before train")
        sentences = self._sentences(corpus_iterable, corpus_file)
        if total_examples is None and total_words is None:
            raise ValueError("give the corpus's size, usually total_examples=model.corpus_count")
        total_examples = _checks.optional_integer("total_examples", total_examples, 0)
        total_words = _checks.optional_integer("total_words", total_words, 0)
        schedule = self._schedule(epochs, start_alpha, end_alpha)
        callbacks = check_callbacks(callbacks) or self._callbacks
        counts = self._counts()
        make_plan = self._planner(
            counts, bool(compute_loss or self.compute_loss), self._input_planner(counts), trainable
        )
        make_plan()  # its checks should come before a generator is spent
        source = self._source_for(sentences)
        source.is_pinned = False
        self._source = source if self.cache_corpus and source.is_reusable else None
        keep = keep_chances(counts, self.sample)
        feed = self._open_feed(source, keep, total_words, total_examples)

        self.epochs, self.alpha, self.min_alpha = schedule.epochs, *schedule.rates
        self.train_count += 1
        self.running_training_loss, self.epoch_losses = 0.0, []
        reports: list[trainer.Report] = []

        def record(report: trainer.Report) -> None:
            reports.append(report)
            self.total_train_time += report.seconds
            if compute_loss or self.compute_loss:
                self.epoch_losses.append(report.loss)
                self.running_training_loss += report.loss

        threads = thread_count(self.workers)

        def plan_epoch() -> Plan:
            self.wv._forget_vectors()
            return make_plan()

        trainer.train(plan_epoch, feed, schedule, threads, record, callbacks, self)
        self.wv.vectors  # noqa: B018  (those made from subwords are ready before the first query)
        return sum(each.trained_words for each in reports), sum(each.raw_words for each in reports)

    @property
    def layer1_size(self) -> int:
        return int(self.wv._inputs.shape[1])

    def get_latest_training_loss(self) -> float:
        """Return the loss of the latest training call so far, summed over its epochs."""
        return self.running_training_loss

    def __str__(self) -> str:
        sizes = f"vocab={len(self.wv)}, vector_size={self.wv.vector_size}"
        return f"{type(self).__name__}<{sizes}, alpha={self.alpha}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None, "_callbacks": (), "_trim_rule": None}

    def _sentences(self, corpus_iterable: Any, corpus_file: Any) -> Iterable[Any]:
        options = {name: getattr(self, name) for name in _settings.TEXT_OPTIONS}
        return choose_sentences(
            corpus_iterable, corpus_file, partial(self._source_class.reader, **options)
        )

    def _source_for(self, sentences: Iterable[Any]) -> Source:
        if self._source is not None and self._source.still_holds(sentences):
            return self._source
        self._source = None  # one corpus in memory at a time
        return self._source_class(sentences, thread_count(self.workers), self.cache_corpus)

    def _open(self, corpus_iterable: Any, corpus_file: Any) -> Source:
        return self._source_for(self._sentences(corpus_iterable, corpus_file))

    def _open_feed(
        self, source: Source, keep: np.ndarray, words: int | None, sentences: int | None
    ) -> Feed:
        return open_feed(source, self.wv.key_to_index, keep, words, sentences)

    def _composer(self) -> str:
        return "each" if self.sg else "mean" if self.cbow_mean else "sum"

    def _seed(self) -> int:
        return self._entropy if self.seed is None else self.seed

    def _check_can_build(self, update: bool) -> None:
        self._check_settings()
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update; call build_vocab without update")
        if update:
            self._counts()

    def _counts(self) -> np.ndarray:
        self.wv._check_consistent()
        counts = np.asarray(self.wv.expandos.get("count", [-1]), np.float64)
        if not ((counts >= 0) & (counts < np.inf)).all():
            raise ValueError("every word needs a count of 0 or more; use wv.set_vecattr")
        return counts

    def _adopt(
        self, census: Census, update: bool, keep_raw_vocab: bool, trim_rule: TrimRule | None
    ) -> None:
        """Choose the vocabulary, and only then change the model."""
        rule = trim_rule or self._trim_rule
        chosen = select(census, self.min_count, self.max_final_vocab, rule)
        if update:
            self._extend_vocabulary(chosen, census)
        elif chosen.keys:
            self._replace_vocabulary(chosen)
        else:
            raise nothing_selected(census, self.min_count, chosen)
        self._fit_outputs()
        self.corpus_count, self.corpus_total_words = census.sentences, int(census.counts.sum())
        self.effective_min_count = chosen.min_count
        raw_counts = zip(census.keys, census.counts.tolist(), strict=True) if keep_raw_vocab else ()
        self.raw_vocab = dict(raw_counts)
        logger.info("%d words of %d distinct ones have vectors", len(self.wv), len(census.counts))

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        keys, counts = chosen.keys, chosen.counts
        if self.sorted_vocab:
            order = np.argsort(counts, kind="stable")[::-1]
            keys, counts = [keys[id] for id in order.tolist()], counts[order]
        if self.null_word and "\0" not in keys:
            keys, counts = [*keys, "\0"], np.append(counts, 1)
        vectors = random_rows(len(keys), self.vector_size, [self._seed()])
        self.wv._replace_all(keys, vectors, count=counts)
        self._tree = None
        for name in _OUTPUTS:
            vars(self).pop(name, None)

    def _extend_vocabulary(self, chosen: Vocabulary, census: Census) -> None:
        wv = self.wv
        new_keys = [key for key in chosen.keys if key not in wv.key_to_index]
        width = wv._inputs.shape[1]
        wv._add_inputs(new_keys, random_rows(len(new_keys), width, [self._seed(), len(wv)]))
        counts = np.array(wv.expandos["count"])
        # A known word's count grows even if it is rare in the new corpus.
        rows = np.array([wv.key_to_index.get(key, -1) for key in census.keys], np.intp)
        counts[rows[rows >= 0]] += census.kept_counts[rows >= 0]
        wv.expandos["count"] = counts

    def _fit_outputs(self) -> None:
        """Give each loss that is on an output row for every word, and the tree a leaf."""
        words, width = len(self.wv._inputs), self.layer1_size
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

    def _new_tree(self, counts: np.ndarray) -> Tree:
        return Tree.huffman(counts)

    def _input_planner(self, counts: np.ndarray) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the input side of a plan."""

        def plan_inputs() -> dict[str, Any]:
            self.wv.vectors = trainable(self.wv.vectors)
            locks = lock_factors("wv.vectors_lockf", self.wv.vectors_lockf, len(self.wv))
            return {"inputs": self.wv.vectors, "locks": locks}

        return plan_inputs

    def _schedule(self, epochs: Any, start_alpha: Any, end_alpha: Any) -> trainer.Schedule:
        if epochs is None:
            raise ValueError("give the number of epochs, usually epochs=model.epochs")
        start = self.alpha if start_alpha is None else start_alpha
        end = self.min_alpha if end_alpha is None else end_alpha
        rates = _checks.learning_rate("start_alpha", start), _checks.number("end_alpha", end, 0)
        epochs = _checks.integer("epochs", epochs, 1, _checks.MAX_INT32)
        if rates[1] > rates[0]:
            logger.warning("the learning rate will rise from %g to %g; lower min_alpha", *rates)
        return trainer.Schedule(self._seed(), self.train_count, epochs, rates)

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
        paths = self._tree.paths() if self.hs and self._tree else None

        def make_plan() -> Plan:
            self._check_settings()
            fields: dict[str, Any] = {"composer": self._composer(), "compute_loss": compute_loss}
            fields |= {n: getattr(self, n) for n in ("window", "shrink_windows", "batch_words")}
            if noise is not None:
                self.syn1neg = usable(self.syn1neg)
                fields["negative"] = NegativeSampling(self.syn1neg, noise, self.negative)
            if paths is not None:
                self.syn1 = usable(self.syn1)
                fields["hierarchical"] = HierarchicalSoftmax(self.syn1, paths)
            return Plan(**fields | plan_inputs())

        return make_plan

    def _contents(self, ignore: Collection[str]) -> Contents:
        settings: dict[str, Any] = {
            "arguments": {name: getattr(self, name) for name in self._setting_names()},
            "history": {name: getattr(self, name) for name in _HISTORY},
            # Every random number follows from this seed and the count of training calls.
            "generator": {"seed": self._seed(), "calls": self.train_count},
        }
        outputs = {name: getattr(self, name, None) for name in _OUTPUTS if name not in ignore}
        arrays = {name: np.asarray(rows) for name, rows in outputs.items() if rows is not None}
        if self._tree:
            arrays |= {"tree.leaves": self._tree.leaf_links, "tree.nodes": self._tree.node_links}
        if self.raw_vocab and "raw_vocab" not in ignore:
            arrays |= pack_keys("raw_vocab", list(self.raw_vocab))
            arrays["raw_vocab.counts"] = np.array(list(self.raw_vocab.values()), np.int64)
        contents = Contents(self._kind, settings, arrays)
        contents.include("wv", self.wv._all_contents())
        return contents

    def _restore(self, contents: Contents) -> None:
        settings, arrays = contents.settings, contents.arrays
        self._configure(settings["arguments"])
        vars(self).update((name, settings["history"][name]) for name in _HISTORY)
        self._entropy = _checks.integer("seed", settings["generator"]["seed"], 0)
        self.train_count = _checks.integer("calls", settings["generator"]["calls"], 0)
        self.wv = self._vectors_class._from_contents(contents.part("wv"))
        for name in set(_OUTPUTS) & set(arrays):
            if arrays[name].ndim != 2:
                raise ValueError(f"{name} is not a matrix")
            setattr(self, name, arrays[name])
        if "tree.leaves" in arrays:
            self._tree = Tree(np.array(arrays["tree.leaves"]), np.array(arrays["tree.nodes"]))
        if "raw_vocab.counts" in arrays:
            keys, counts = PackedKeys("raw_vocab", arrays).unpack(), arrays["raw_vocab.counts"]
            self.raw_vocab = dict(zip(keys, counts.tolist(), strict=True))


def lock_factors(name: str, factors: Any, rows: int) -> np.ndarray | None:
    locks = np.ascontiguousarray(factors, np.float32)
    if locks.shape not in ((1,), (rows,)) or not np.isfinite(locks).all():
        raise ValueError(
            f"{name} must hold 1 finite value or {rows:,}, one for each row; "
            f"its shape is {locks.shape}"
        )
    return None if (locks == 1).all() else locks


def _load_on_instance(*arguments: Any, **options: Any) -> None:
    raise AttributeError("load returns a new model, so call it on the class: Word2Vec.load(path)")
