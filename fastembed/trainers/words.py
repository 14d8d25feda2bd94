"""What the models of words share: reading a corpus, and choosing a vocabulary from it."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, cast

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import extended, extended_with, random_rows, row_slices
from fastembed._base.settings import Flag, Limit, Setting, Switch, Width, declared, whole
from fastembed._base.spool import DEFAULT_MEMORY, Budget, Folder, check_folder, check_memory
from fastembed._base.threads import thread_count
from fastembed.corpus.base import Corpus, Holding
from fastembed.corpus.open import file_reading, open_argument, refuse_text_options
from fastembed.corpus.unsplit import FEWEST_SINGLES, check_pairs
from fastembed.corpus.vocabulary import TrimRule, Vocabulary, WordCounts, nothing_selected, select
from fastembed.files.streams import File
from fastembed.formats.fields import Field, Group, Part, Table
from fastembed.training.callbacks import checked_callbacks
from fastembed.training.model import Model, SavedSettings
from fastembed.training.run import Run, Schedule
from fastembed.training.session import Report
from fastembed.training.task import Task
from fastembed.vectors.keyed import KeyedVectors

logger = logging.getLogger(__name__)

Made = TypeVar("Made")
TEXT_OPTIONS = ("separators", "encoding", "unicode_errors")
_HISTORY = (
    *("corpus_count", "corpus_total_words", "effective_min_count", "train_count"),
    *("total_train_time", "running_training_loss", "epoch_losses"),
)
_natural = partial(checks.integer, "the generator's state", low=0)


class Call(NamedTuple):
    """The arguments of `train` or `resume`, besides the schedule."""

    corpus: Any  # a `Corpus`; or for GloVe, counts
    words: int | None
    sentences: int | None
    compute_loss: bool
    callbacks: Any


class WordModel(Model):
    """A subclass adds its weights in `_fit_outputs`, and builds its task in `_task`."""

    vector_size: Width
    alpha: Annotated[float, Setting(checks.learning_rate, is_fixed=False)]
    epochs: Annotated[int, whole(0, is_fixed=False)]
    window: Annotated[int, whole(1)]
    min_count: Annotated[float, Setting(checks.count)]
    max_vocab_size: Limit
    max_final_vocab: Limit
    sorted_vocab: Switch = 1
    compute_loss: Flag
    cache_corpus: Annotated[bool, Setting(checks.flag, is_fixed=False)]
    memory_limit: Annotated[int, Setting(check_memory, is_fixed=False)] = DEFAULT_MEMORY
    temp_dir: Annotated[Folder, Setting(check_folder, is_fixed=False, is_saved=False)] = None
    separators: Annotated[str | None, Setting()]
    encoding: Annotated[str, Setting()]
    unicode_errors: Annotated[str, Setting()]
    comment: Annotated[Any, Setting(is_fixed=False)]

    _saved_fields = (
        *Model._saved_fields,
        Group("arguments", SavedSettings("")),
        Group("history", *map(Field, _HISTORY)),
        # Every random number follows from this seed and the count of training calls.
        Group(
            "generator",
            Field("_seed", "seed", loaded_as=_natural),
            Field("train_count", "calls", loaded_as=_natural),
        ),
        Part("wv", kind=KeyedVectors),
        Table("raw_vocab", values_key="raw_vocab.counts", dtype=np.int64, default={}),
    )
    _own_attributes = frozenset({"hashfxn", "load"})
    _describes_data = ("corpus_count", "corpus_total_words", "hashfxn")
    _unit: ClassVar[str] = "words"  # of an epoch
    _takes_documents: ClassVar[bool] = False
    _source: Corpus | None = None  # as in gensim, `build_vocab` and `train` each get the corpus
    _trim_rule: TrimRule | None = None
    _scanned: WordCounts | None = None  # between gensim's `scan_vocab` and `prepare_vocab`
    _tables: dict[str, tuple[tuple[Any, ...], Any]] | None = None
    wv: KeyedVectors
    train: Callable[..., tuple[int, int]]

    def _configure(self, arguments: Mapping[str, Any]) -> None:
        super()._configure(arguments)
        self.raw_vocab: dict[Any, int] = {}
        self.corpus_count = self.corpus_total_words = 0
        self.effective_min_count = self.min_count
        self.total_train_time = self.running_training_loss = 0.0
        vars(self).update(load=_load_on_instance, hashfxn=arguments.get("hashfxn", hash))

    def _finish_loading(self) -> None:
        vars(self).update(load=_load_on_instance, hashfxn=hash, raw_vocab=dict(self.raw_vocab))

    def _start(
        self, sentences: Any, corpus_file: Any, trim_rule: TrimRule | None, callbacks: Any
    ) -> None:
        """Train if the constructor got a corpus, or else keep its hooks for the calls to come."""
        callbacks = checked_callbacks(callbacks)
        if sentences is None and corpus_file is None:
            file_reading(self.separators, self.encoding, self.unicode_errors)  # which checks them
            self._trim_rule, self.callbacks = trim_rule, callbacks
            return
        if corpus_file is None:
            refuse_text_options(self.separators, self.encoding, self.unicode_errors)
        checks.integer("epochs", self.epochs, 1)
        if not type(self).__module__.startswith("fastembed."):  # gensim calls a subclass's methods
            given = {"corpus_iterable": sentences, "corpus_file": corpus_file}
            self.build_vocab(**given, trim_rule=trim_rule)
            totals = {"total_examples": self.corpus_count, "total_words": self.corpus_total_words}
            how = {"epochs": self.epochs, "compute_loss": self.compute_loss, "callbacks": callbacks}
            self.train(**given, **totals, **how)
            return
        corpus = self._read(self._open(sentences, corpus_file))
        if corpus.encoded and not corpus.is_tagged:  # a document's words pair with its tags
            check_pairs(corpus.encoded.keys, corpus.encoded.offsets, fewest=FEWEST_SINGLES)
        self._adopt(self._count(corpus), trim_rule=trim_rule)
        self._fit(corpus, callbacks)

    def _fit(self, corpus: Corpus, callbacks: Any, finish_time: float | None = None) -> None:
        """Train by the model's own settings, on the corpus that it has counted."""
        call = Call(
            corpus, self.corpus_total_words, self.corpus_count, self.compute_loss, callbacks
        )
        self._train_on(call, replace(self._schedule(self.epochs), finish_time=finish_time))

    def build_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        *,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> None:
        """Count a corpus's words, and give the frequent ones new, random vectors.

        Parameters
        ----------
        corpus_iterable : iterable of list, optional
            The sentences, as lists of tokens. Give either this or `corpus_file`.
        corpus_file : path, optional
            A file with a sentence on each line.
        update : bool, default False
            Keep the trained vectors, and add the new words to them. Otherwise the model starts
            anew.
        progress_per : int, default 10000
            This tunes gensim's log, and has no effect here.
        keep_raw_vocab : bool, default False
            Keep every word's count in `raw_vocab`, even those of the dropped words.
        trim_rule : callable, optional
            A rule that keeps or drops words whatever their count, as for `Word2Vec`.
        min_count, sample : float, optional
            These replace the model's own settings. `GloVe` takes no `sample`.
        dry_run : bool, default False
            Only fill `raw_vocab`, which helps to choose `min_count`.
        """
        given = {"min_count": min_count, "sample": sample}
        given = {name: value for name, value in given.items() if value is not None}
        if given.keys() - declared(self):
            raise TypeError(f"{self._file_kind} does not subsample; leave out sample")
        given = {name: declared(self)[name].check(name, value) for name, value in given.items()}
        self._check_can_build(update)
        counted = self._count(self._keep(self._open(corpus_iterable, corpus_file)), update)
        if dry_run:
            self.raw_vocab = dict(zip(counted.keys, counted.counts.tolist(), strict=True))
        else:
            vars(self).update(given)
            self._adopt(counted, update, keep_raw_vocab, trim_rule)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """Build the vocabulary as `build_vocab` does, from counts that you have already.

        Parameters
        ----------
        word_freq : mapping of str to int
            How often each word occurs.
        keep_raw_vocab : bool, default False
            Keep all the counts in `raw_vocab`, even those of the dropped words.
        corpus_count : int, optional
            The number of sentences, to be kept as the model's `corpus_count`. By default it is 0.
        trim_rule : callable, optional
            A rule that keeps or drops words whatever their count, as for `Word2Vec`.
        update : bool, default False
            Keep the trained vectors, and add the new words to them.
        """
        self._check_can_build(update)
        counts = [checks.integer(f"the count of {k!r}", n, 0, 2**53) for k, n in word_freq.items()]
        sentences = checks.optional_integer("corpus_count", corpus_count, 0) or 0
        counted = WordCounts(list(word_freq), np.array(counts, np.int64), sentences)
        self._adopt(counted, update, keep_raw_vocab, trim_rule)

    def get_latest_training_loss(self) -> float:
        """Return the loss of the latest training call so far, summed over its epochs."""
        return self.running_training_loss

    def __repr__(self) -> str:
        sizes = f"vocab={len(self.wv)}, vector_size={self.wv.vector_size}"
        return f"{type(self).__name__}<{sizes}, alpha={self.alpha}>"

    def resume(
        self, corpus_iterable: Any = None, corpus_file: Any = None, callbacks: Any = ()
    ) -> tuple[int, int]:
        """Finish the training call that was under way when the model was saved or interrupted.

        Parameters
        ----------
        corpus_iterable, corpus_file : optional
            The same corpus as in that call, given as for `train`.
        callbacks : sequence of CallbackAny2Vec, default ()
            Hooks for this call, in place of the model's own `callbacks`.

        Returns
        -------
        trained, read : int
            The counts that `train` returns. Both are 0 if nothing was left to do.
        """
        if (run := self._run) is None:
            raise RuntimeError("the model has not begun training, so there is nothing to resume")
        self._check_can_train()
        size = run.fingerprint().size or self.corpus_total_words
        call = Call(
            self._data(corpus_iterable, corpus_file), size, None, run.compute_loss, callbacks
        )
        return self._train_on(call, run.schedule)

    def __getstate__(self) -> dict[str, Any]:
        held = "_source", "_trim_rule", "_scanned", "_tables"
        return super().__getstate__() | dict.fromkeys(held)

    def _table(self, name: str, make: Callable[..., Made], *basis: Any) -> Made:
        """Return ``make(*basis)``, made again only if a value or a snapshot in `basis` is new.

        This keeps the cost of training on a few sentences from growing with the vocabulary.
        """
        tables = self._tables = self._tables or {}
        if (kept := tables.get(name)) is None or not all(map(_is_same, kept[0], basis)):
            kept = None
            tables.pop(name, None)  # so that there are never two
            kept = tables[name] = basis, make(*basis)
        return cast(Made, kept[1])

    @property
    def _threads(self) -> int:
        return thread_count(self.workers)

    def _open(self, sentences: Any, corpus_file: Any) -> Corpus:
        """Open gensim's pair of arguments. New text is split as the model's was."""
        reading = file_reading(self.separators, self.encoding, self.unicode_errors)
        splitter = reading.splitter or self.wv._splitter
        reading = replace(reading, splitter=splitter if corpus_file else self.wv._splitter)
        if self._takes_documents:
            reading = replace(reading, unit="documents")
        corpus, kept = open_argument(sentences, corpus_file, reading), self._source
        if kept is not None and kept.marks is not None and kept.marks == corpus.marks:
            return kept
        self._source = None  # one corpus in memory at a time
        return corpus

    def _data(self, sentences: Any, corpus_file: Any) -> Any:
        """Return what a `Call` holds for these arguments."""
        return self._open(sentences, corpus_file)

    def _keep(self, corpus: Corpus) -> Corpus:
        """Hold on to a corpus, if a later call could be seen to give the same one."""
        self._source = None if corpus.marks is None else corpus
        return corpus

    def _read(self, corpus: Corpus) -> Corpus:
        if corpus.remote:
            corpus.remote.check_can_train(self)
        budget = Budget(self.memory_limit, self.temp_dir)
        return corpus.read(Holding(self._threads, budget, self.cache_corpus, self.max_vocab_size))

    def _count(self, corpus: Corpus, may_be_empty: bool = False) -> WordCounts:
        counted = self._read(corpus).counts(self.max_vocab_size)
        if corpus.word_count == 0 and not may_be_empty:
            raise corpus.emptiness()
        return counted

    def _take(self, corpus: Corpus) -> Corpus:
        """Read a corpus to train on, and keep it afterwards only if asked to."""
        self._source = None
        return self._keep(self._read(corpus)) if self.cache_corpus else self._read(corpus)

    def _check_can_build(self, update: bool) -> None:
        self._check_settings()
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update; call build_vocab without update")
        if update:
            self._counts()

    def _counts(self) -> np.ndarray:
        self.wv._check_consistent()
        return self._table("counts", _checked_counts, self.wv._snapshot("expandos", "count"))

    def _adopt(
        self,
        counted: WordCounts,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
    ) -> None:
        """Choose the vocabulary, and only then change the model."""
        rule = trim_rule or self._trim_rule
        chosen = select(counted, self.min_count, self.max_final_vocab, rule)
        words = len(chosen.keys) + update * len(self.wv)
        checks.check_fits(
            8 * words * self.vector_size,
            f"the weights of {words:,} words",
            "raise min_count, set max_final_vocab, or lower vector_size",
        )
        if update:
            self._extend_vocabulary(chosen, counted)
        elif chosen.keys:
            self._replace_vocabulary(chosen.by_count() if self.sorted_vocab else chosen)
        else:
            raise nothing_selected(counted, self.min_count, chosen)
        self._fit_outputs()
        self._run = None
        self.corpus_count, self.corpus_total_words = counted.sentences, counted.words
        self.effective_min_count = chosen.min_count
        raw_counts = (
            zip(counted.keys, counted.counts.tolist(), strict=True) if keep_raw_vocab else ()
        )
        self.raw_vocab = dict(raw_counts)
        logger.info("%d words of %d distinct ones have vectors", len(self.wv), len(counted.counts))

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        vectors = random_rows(len(chosen.keys), self.vector_size, [self._seed], self._threads)
        self.wv._replace_all(chosen.keys, vectors, count=chosen.counts)

    def _extend_vocabulary(self, chosen: Vocabulary, counted: WordCounts) -> None:
        wv = self.wv
        new_keys = [key for key in chosen.keys if key not in wv.key_to_index]
        width = wv._input_rows.shape[1]
        wv._add_input_rows(new_keys, random_rows(len(new_keys), width, [self._seed, len(wv)]))
        counts = np.array(wv.expandos["count"])
        # A known word's count grows even if it is rare in the new corpus.
        rows = np.array([wv.key_to_index.get(key, -1) for key in counted.keys], np.intp)
        counts[rows[rows >= 0]] += counted.kept_counts[rows >= 0]
        wv.expandos["count"] = counts

    def _fit_outputs(self) -> None:
        """Give the model's other weights a row for every word."""
        raise NotImplementedError

    # The steps by which `Pretrained` tunes a model, in their order.

    def _scale_for(self, vectors: np.ndarray) -> float:
        """Return the factor that gives these vectors a length at which the model trains well."""
        return 1

    def _start_words(self, vectors: np.ndarray) -> None:
        self._move_words(vectors)

    def _lock_words(self, factors: np.ndarray) -> None:
        self.wv.vectors_lockf = np.asarray(factors, np.float32)

    def _scale_inputs(self, factor: float) -> None:
        """Undo `_scale_for`, without changing what the model predicts."""

    def _move_words(self, vectors: np.ndarray) -> None:
        self.wv._input_rows[:] = vectors
        self.wv._forget_vectors()

    def _append_words(self, source: KeyedVectors, rows: np.ndarray) -> None:
        """Add these words of the source, which the corpus lacks, with a count of 0."""
        wv, size, keys = self.wv, len(self.wv) + len(rows), source.index_to_key
        remedy = "load fewer of the pretrained vectors, with limit"
        checks.check_fits(8 * size * self.vector_size, f"the weights of {size:,} words", remedy)
        vectors = extended(wv._input_rows, size)
        for place in row_slices(added := vectors[len(wv) :]):
            added[place] = source.vectors[rows[place]]
        counts = extended_with(np.array(wv.expandos["count"]), size, 0)
        wv._replace_all(
            wv.index_to_key + [keys[row] for row in rows.tolist()], vectors, count=counts
        )
        self._fit_appended()

    def _fit_appended(self) -> None:
        self._fit_outputs()

    def _take_subwords(self, source: KeyedVectors, hashing: Mapping[str, int] | None) -> None:
        """A model with subwords takes the source's, or else fits new ones of this hashing."""

    def _check_can_train(self) -> None:
        self._check_settings()
        if not len(self.wv):
            raise RuntimeError("the model has no vocabulary; call build_vocab before train")

    def _task(self, call: Call) -> Task[Any]:
        raise NotImplementedError

    def _train_on(self, call: Call, schedule: Schedule) -> tuple[int, int]:
        callbacks = checked_callbacks(call.callbacks or self.callbacks)
        report = self._train(partial(self._task, call), schedule, callbacks, call.compute_loss)
        if report.read >= len(self.wv):  # a small call leaves this to the first query that needs it
            self._finish_vectors()
        return report.trained, report.read

    def _committed(self) -> None:
        self.wv._forget_vectors()  # which another thread's query may have made during the epoch

    def _finish_vectors(self) -> None:
        """A subclass whose vectors are derived from its weights makes them now."""

    def _schedule(self, epochs: Any, start_alpha: Any = None, end_alpha: Any = None) -> Schedule:
        if epochs is None:
            raise ValueError("give the number of epochs, usually epochs=model.epochs")
        start = self.alpha if start_alpha is None else start_alpha
        end = getattr(self, "min_alpha", start) if end_alpha is None else end_alpha
        rates = checks.learning_rate("start_alpha", start), checks.number("end_alpha", end, 0)
        epochs = checks.integer("epochs", epochs, 1, checks.MAX_INT32)
        if rates[1] > rates[0]:
            logger.warning("the learning rate will rise from %g to %g; lower min_alpha", *rates)
        return Schedule(self._seed, self.train_count, epochs, rates, unit=self._unit)

    def _begin(self, run: Run) -> None:
        self.epochs, self.alpha = run.schedule.epochs, run.schedule.rates[0]
        self.running_training_loss = float(sum(self.epoch_losses))

    def _record(self, report: Report) -> None:
        super()._record(report)
        self.total_train_time += report.seconds
        self.running_training_loss = float(sum(self.epoch_losses))


def _is_same(old: Any, new: Any) -> bool:
    return old is new or (isinstance(new, int | float | str) and old == new)


def _checked_counts(given: Any) -> np.ndarray:
    counts = np.asarray([-1] if given is None else given, np.float64)
    if not ((counts >= 0) & (counts < np.inf)).all():
        raise ValueError("every word needs a count of 0 or more; use wv.set_vecattr")
    return counts


def _load_on_instance(*arguments: Any, **options: Any) -> None:
    raise AttributeError("load returns a new model, so call it on the class: Word2Vec.load(path)")
