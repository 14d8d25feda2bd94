"""What the models share: building a vocabulary, training, saving and loading."""

import logging
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fastembed import _checks
from fastembed._arrays import random_rows
from fastembed._files import File
from fastembed._spool import Budget
from fastembed._threads import thread_count
from fastembed.formats.keys import PackedKeys, pack_keys
from fastembed.formats.native import Contents
from fastembed.models import _settings
from fastembed.models._resuming import Resumable, Run
from fastembed.models._settings import check_callbacks
from fastembed.text.encoded import open_if_encoded
from fastembed.text.readers import check_unused_text_options
from fastembed.text.source import Source, choose_sentences
from fastembed.text.vocabulary import Census, TrimRule, Vocabulary, nothing_selected, select
from fastembed.training import trainer
from fastembed.training.checkpoints import Position
from fastembed.training.feed import Feed
from fastembed.vectors.keyed import KeyedVectors

logger = logging.getLogger(__name__)

_HISTORY = (
    "corpus_count",
    "corpus_total_words",
    "effective_min_count",
    "train_count",
    "total_train_time",
    "running_training_loss",
    "epoch_losses",
)


class Model(Resumable):
    """Turns gensim's calls and attributes into a corpus and a plan for the trainer."""

    _own_attributes = frozenset(
        (*_settings.SHARED, *_settings.UNCHECKED, *_HISTORY, "wv", "raw_vocab", "hashfxn", "load")
    ).union(_settings.LOCAL)
    _vectors_class: ClassVar[type[KeyedVectors]] = KeyedVectors
    _source_class: ClassVar[type[Source]] = Source
    wv: KeyedVectors
    train: Callable[..., tuple[int, int]]

    def _configure(self, settings: Mapping[str, Any]) -> None:
        """Take the settings, unchecked: a saved model holds whatever a program wrote to them."""
        given = {**_settings.DEFAULTS, **settings}
        vars(self).update((x, given[x]) for x in (*self._setting_names(), *_settings.LOCAL))
        self.hashfxn: Any = hash
        self.raw_vocab: dict[Any, int] = {}
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.effective_min_count = self.min_count
        self.total_train_time = self.running_training_loss = 0.0
        self.epoch_losses: list[float] = []
        self._entropy = secrets.randbits(53)  # stands in for seed=None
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
        if corpus_file is not None and (encoded := open_if_encoded(corpus_file)) is not None:
            if sentences is None:
                sentences, corpus_file = encoded, None
        if corpus_file is None:
            check_unused_text_options(self.separators, self.encoding, self.unicode_errors)
        _checks.integer("epochs", self.epochs, 1)
        if self._take_checkpoint():
            self.resume(sentences, corpus_file, callbacks)
            return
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
        census = self._count_corpus(corpus_iterable, corpus_file, update)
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
        threads, budget = thread_count(self.workers), Budget(self.memory_limit, self.temp_dir)
        if hasattr(sentences, "_open_source"):
            return sentences._open_source(self, budget)
        return self._source_class(
            sentences, threads, self.cache_corpus, budget, self.max_vocab_size
        )

    def _count_corpus(self, corpus_iterable: Any, corpus_file: Any, may_be_empty: bool) -> Census:
        source = self._open(corpus_iterable, corpus_file)
        self._source = source if source.is_reusable else None
        census = source.census(self.max_vocab_size)
        if source.word_count == 0 and not may_be_empty:
            raise source.emptiness()
        return census

    def _take_source(self, sentences: Iterable[Any]) -> Source:
        """Open a corpus to train on, and keep it afterwards only if asked to."""
        source = self._source_for(sentences)
        source.is_pinned = False
        self._source = source if self.cache_corpus and source.is_reusable else None
        return source

    def _open(self, corpus_iterable: Any, corpus_file: Any) -> Source:
        return self._source_for(self._sentences(corpus_iterable, corpus_file))

    def _seed(self) -> int:
        return self._entropy if self.seed is None else self.seed

    def _check_can_build(self, update: bool) -> None:
        self._check_settings()
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update; call build_vocab without update")
        if update:
            self._counts()

    def _counts(self) -> np.ndarray:
        self.wv.check_consistent()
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
        words = len(chosen.keys) + update * len(self.wv)
        _checks.check_fits(
            8 * words * self.vector_size,
            f"the weights of {words:,} words",
            "raise min_count, set max_final_vocab, or lower vector_size",
        )
        if update:
            self._extend_vocabulary(chosen, census)
        elif chosen.keys:
            self._replace_vocabulary(chosen.by_count() if self.sorted_vocab else chosen)
        else:
            raise nothing_selected(census, self.min_count, chosen)
        self._fit_outputs()
        self._run_state = None
        self.corpus_count, self.corpus_total_words = census.sentences, census.words
        self.effective_min_count = chosen.min_count
        raw_counts = zip(census.keys, census.counts.tolist(), strict=True) if keep_raw_vocab else ()
        self.raw_vocab = dict(raw_counts)
        logger.info("%d words of %d distinct ones have vectors", len(self.wv), len(census.counts))

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        vectors = random_rows(len(chosen.keys), self.vector_size, [self._seed()])
        self.wv.replace_all(chosen.keys, vectors, count=chosen.counts)

    def _extend_vocabulary(self, chosen: Vocabulary, census: Census) -> None:
        wv = self.wv
        new_keys = [key for key in chosen.keys if key not in wv.key_to_index]
        width = wv.input_rows.shape[1]
        wv.add_input_rows(new_keys, random_rows(len(new_keys), width, [self._seed(), len(wv)]))
        counts = np.array(wv.expandos["count"])
        # A known word's count grows even if it is rare in the new corpus.
        rows = np.array([wv.key_to_index.get(key, -1) for key in census.keys], np.intp)
        counts[rows[rows >= 0]] += census.kept_counts[rows >= 0]
        wv.expandos["count"] = counts

    def _fit_outputs(self) -> None:
        """Give the model's other weights a row for every word."""
        raise NotImplementedError

    def _check_can_train(self) -> None:
        self._check_settings()
        if not len(self.wv):
            raise RuntimeError("the model has no vocabulary; call build_vocab before train")

    def _schedule(self, epochs: Any, start_alpha: Any, end_alpha: Any) -> trainer.Schedule:
        if self._is_resuming and self._run_state:
            return self._run_state.schedule
        if epochs is None:
            raise ValueError("give the number of epochs, usually epochs=model.epochs")
        start = self.alpha if start_alpha is None else start_alpha
        end = start if end_alpha is None else end_alpha
        rates = _checks.learning_rate("start_alpha", start), _checks.number("end_alpha", end, 0)
        epochs = _checks.integer("epochs", epochs, 1, _checks.MAX_INT32)
        if rates[1] > rates[0]:
            logger.warning("the learning rate will rise from %g to %g; lower min_alpha", *rates)
        return trainer.Schedule(self._seed(), self.train_count, epochs, rates)

    def _run(
        self,
        make_plan: Callable[[], trainer.Trainable],
        feed: Feed,
        schedule: trainer.Schedule,
        callbacks: Sequence[Any],
        compute_loss: bool,
        after_epoch: Callable[[], None] = lambda: None,
    ) -> tuple[int, int]:
        """Train and keep the history; return how much was trained on, and how much was read."""
        threads = 1 if getattr(feed, "is_remote", False) else thread_count(self.workers)
        checkpoints = self._checkpoints()
        may_resume = (checkpoints or callbacks or self._is_resuming) and hasattr(feed, "checksum")
        corpus = [feed.words, feed.checksum() if may_resume else None]  # type: ignore[attr-defined]
        if self._is_resuming and (run := self._run_state):
            self._check_same_run(run, corpus, threads)
        else:
            run = self._run_state = Run(schedule, corpus, Position(), threads, bool(compute_loss))
            self.train_count += 1
            self.running_training_loss, self.epoch_losses = 0.0, []
        self.epochs, self.alpha = schedule.epochs, schedule.rates[0]
        reports: list[trainer.Report] = []

        def record(report: trainer.Report) -> None:
            reports.append(report)
            self.total_train_time += report.seconds
            if compute_loss or self.compute_loss:
                self.epoch_losses.append(report.loss)
                self.running_training_loss += report.loss
            after_epoch()

        options = trainer.Options(run.position, checkpoints, self.deterministic)
        trainer.train(make_plan, feed, schedule, threads, record, callbacks, self, options)
        return sum(each.trained_words for each in reports), sum(each.raw_words for each in reports)

    def _contents(self, ignore: Collection[str]) -> Contents:
        settings: dict[str, Any] = {
            "arguments": {name: getattr(self, name) for name in self._setting_names()},
            "history": {name: getattr(self, name) for name in _HISTORY},
            # Every random number follows from this seed and the count of training calls.
            "generator": {"seed": self._seed(), "calls": self.train_count},
        }
        settings |= {"run": self._run_state.saved()} if self._run_state else {}
        arrays: dict[str, np.ndarray] = {}
        if self.raw_vocab and "raw_vocab" not in ignore:
            arrays |= pack_keys("raw_vocab", list(self.raw_vocab))
            arrays["raw_vocab.counts"] = np.array(list(self.raw_vocab.values()), np.int64)
        contents = Contents(self.file_kind, settings, arrays)
        contents.include("wv", self.wv.to_contents())
        return contents

    def _restore(self, contents: Contents) -> None:
        settings, arrays = contents.settings, contents.arrays
        self._configure(settings["arguments"])
        vars(self).update((name, settings["history"][name]) for name in _HISTORY)
        self._entropy = _checks.integer("seed", settings["generator"]["seed"], 0)
        self.train_count = _checks.integer("calls", settings["generator"]["calls"], 0)
        self._run_state = Run.restored(settings["run"]) if "run" in settings else None
        self.wv = self._vectors_class.from_contents(contents.part("wv"))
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
