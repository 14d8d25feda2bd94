"""GloVe."""

import inspect
from collections.abc import Sequence
from itertools import repeat
from typing import Annotated, Any

import numpy as np

from fastembed._base.arrays import random_rows, trainable
from fastembed._base.settings import Flag, Setting, real
from fastembed._base.spool import DEFAULT_MEMORY, Folder
from fastembed.corpus.base import Corpus
from fastembed.corpus.vocabulary import TrimRule, Vocabulary
from fastembed.counts.cooccurrences import Cooccurrences
from fastembed.counts.sparse import is_sparse
from fastembed.counts.tiling import Resources
from fastembed.counts.windows import Window, count_windows
from fastembed.files.streams import File
from fastembed.formats import glove as files
from fastembed.formats.fields import Array, Field
from fastembed.tasks.cooccurrences import BIAS, LOCK, CellTask, CellWeights, Factor, new_states
from fastembed.tasks.inputs import lock_factors
from fastembed.trainers.words import TEXT_OPTIONS, Call, WordModel
from fastembed.training.run import Schedule
from fastembed.training.task import Fingerprint, checksum
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.loading import pretrained_vectors

OUTPUTS = ("sum", "word", "context")
_COUNTING = (
    *("window", "symmetric", "distance_weighting", "min_count", "max_vocab_size"),
    *("max_final_vocab", "trim_rule", *TEXT_OPTIONS),
)


def _check_output(name: str, value: Any) -> str:
    if value not in OUTPUTS:
        raise ValueError(f"{name} must be one of {OUTPUTS}, not {value!r}")
    return str(value)


class GloVe(WordModel):
    """Word vectors that fit the logarithms of co-occurrence counts (Pennington et al. 2014).

    It counts how often each pair of words is near each other, and then trains on the cells of that
    matrix. Given a corpus, it does so at once. Otherwise call `build_vocab` and `train`.

    Parameters
    ----------
    sentences : iterable of list, Cooccurrences or sparse matrix, optional
        A corpus as for `Word2Vec`; or counts, as `Cooccurrences` or a square sparse matrix. Every
        row of such counts gets a vector, and the settings for counting do not apply.
    corpus_file : path, optional
        Instead of `sentences`, a file with a sentence on each line.
    vector_size : int, default 100
        The number of values in a vector. 50 to 300 is usual, with more for a larger corpus.
    window : int, default 10
        The greatest distance between the words of a pair. A wider window favours topic over
        grammar, and gives more cells, which cost memory and time.
    epochs : int, default 15
        The number of passes over the counts. Raise it to 25 or 50 if the loss is still falling
        fast.
    x_max, exponent : float, default 10 and 0.75
        A cell's weight in the loss is ``min(1, count / x_max) ** exponent``, so rare pairs count
        less. For billions of words, an `x_max` of 100 is usual.
    min_count : int, default 5
        Words that occur less often are dropped. Raise it on a large corpus to save memory.
    workers : int, default 3
        The number of threads. -1 uses all cores.
    seed : int or None, default 1
        The seed of all random choices; None picks one.
    alpha : float, default 0.1
        The learning rate, which AdaGrad scales down for each row as it is trained. It is Stanford's
        `eta`. Lower it to 0.05 if training diverges.
    output : {"sum", "word", "context"}, default "sum"
        Each word gets a word vector and a context vector. `wv` holds their sum, which is usually
        best, or one of them alone.
    pretrained : KeyedVectors, model or path, optional
        Vectors of the same size to start from, for the corpus's words that they have. To keep
        their other words too, and hold all near their places, give them to `fastembed.train`.
    symmetric : bool, default True
        Count each pair in both orders. With False, a word's context is only what follows it.
    distance_weighting : bool, default True
        A pair adds 1 / distance to its count. With False, it adds 1.
    max_vocab_size, max_final_vocab, trim_rule : optional
        These limit the vocabulary, as for `Word2Vec`.
    memory_limit, temp_dir : default 2 GiB and the system's temporary folder
        The bytes for the corpus's ids and the counts, and the folder for counts that do not fit.
    compute_loss : bool, default True
        Record each epoch's loss in `epoch_losses`.
    checkpoint, checkpoint_minutes, deterministic, callbacks, comment : default as in Word2Vec
        These control the run; see `Word2Vec`.
    cache_corpus, separators, encoding, unicode_errors : default as in Word2Vec
        These say how to read the corpus; see `Word2Vec`.

    Attributes
    ----------
    wv : KeyedVectors
        The vectors. What you write to them, or to their `vectors_lockf`, is used by later training.
    cooccurrences : Cooccurrences or None
        The counts last trained on, which are not saved. Set it to None to free them.
    epoch_losses : list of float
        Each epoch's summed loss in the latest training call.

    Examples
    --------
    >>> model = GloVe([["the", "cat", "sat"], ["the", "dog", "sat"]], min_count=1)
    >>> model.wv["cat"].shape, model.epoch_losses[-1] < model.epoch_losses[0]
    ((100,), True)
    """

    x_max: Annotated[float, real(1e-30, 1e30)]
    exponent: Annotated[float, real(0, 10)]
    symmetric: Flag
    distance_weighting: Flag
    output: Annotated[str, Setting(_check_output)]

    _file_kind = "GloVe"
    _saved_fields = (
        *WordModel._saved_fields,
        Field("_held", "held"),
        Array("_other", "other", ndim=2),
        Array("_states", "states", loaded_as=list),
    )
    _own_attributes = WordModel._own_attributes | {"cooccurrences"}
    _unit = "cells"
    cooccurrences: Cooccurrences | None = None
    _pretrained: KeyedVectors | None = None

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: File | None = None,
        vector_size: int = 100,
        window: int = 10,
        epochs: int = 15,
        x_max: float = 10,
        min_count: float = 5,
        workers: int = 3,
        seed: int | None = 1,
        *,
        alpha: float = 0.1,
        exponent: float = 0.75,
        output: str = "sum",
        pretrained: Any = None,
        symmetric: bool = True,
        distance_weighting: bool = True,
        max_vocab_size: int | None = None,
        max_final_vocab: int | None = None,
        trim_rule: TrimRule | None = None,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
        checkpoint: File | None = None,
        checkpoint_minutes: float | None = None,
        deterministic: bool = False,
        compute_loss: bool = True,
        callbacks: Sequence[Any] = (),
        comment: Any = None,
        cache_corpus: bool = False,
        separators: str | None = None,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
    ) -> None:
        given = dict(locals())
        self._configure(given)
        self._forget_contexts()
        self.wv = KeyedVectors(self.vector_size)
        self._pretrained = (
            None if pretrained is None else pretrained_vectors(pretrained, size=self.vector_size)
        )
        if (counts := self._given_counts(sentences, corpus_file)) is None:
            self._start(sentences, corpus_file, trim_rule, callbacks)
            return
        _refuse_counting_options(given, counts)
        vars(self).update(_window_settings(counts))
        self._replace_vocabulary(Vocabulary([*counts.index_to_key], counts.word_counts.copy(), 0))
        self._fit_outputs()
        self.train(counts, callbacks=callbacks)

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: File | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        *,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> tuple[int, int]:
        """Train on a corpus or on counts, or with neither, again on `cooccurrences`.

        Words that the model lacks are left out.

        Parameters
        ----------
        corpus_iterable : iterable of list, Cooccurrences or sparse matrix, optional
            Sentences to count, or counts. Leave it out to train longer without counting again.
        corpus_file : path, optional
            Instead, a file with a sentence on each line.
        total_examples, total_words : int, optional
            These have no effect, since the learning rate has no schedule.
        epochs : int, optional
            The number of passes over the counts. It replaces the model's own, which is the default.
            AdaGrad carries on from the last call, so you can add a few epochs at a time.
        start_alpha : float, optional
            The learning rate. It replaces the model's `alpha`, which is the default.
        compute_loss : bool, default False
            Record `epoch_losses` for this call, even if the model's own `compute_loss` is off.
        callbacks : sequence of CallbackAny2Vec, default ()
            Hooks for this call, in place of the model's own `callbacks`.

        Returns
        -------
        trained, read : int
            The number of cells of the matrix that were trained on, and the number read.
        """
        self._check_can_train()
        epochs = self.epochs if epochs is None else epochs
        wants_loss = bool(compute_loss or self.compute_loss)
        call = Call(self._data(corpus_iterable, corpus_file), None, None, wants_loss, callbacks)
        return self._train_on(call, self._schedule(epochs, start_alpha))

    def _train_on(self, call: Call, schedule: Schedule) -> tuple[int, int]:
        try:
            return super()._train_on(call, schedule)
        finally:
            self._hold(self.output)

    def _data(self, sentences: Any, corpus_file: Any) -> Corpus | Cooccurrences:
        if sentences is None and corpus_file is None:
            if not isinstance(self.cooccurrences, Cooccurrences):
                raise TypeError("the model holds no counts; give a corpus or Cooccurrences")
            return self.cooccurrences
        return self._given_counts(sentences, corpus_file) or self._open(sentences, corpus_file)

    def _task(self, call: Call) -> CellTask:
        self._fit_outputs()
        counts, unordered = call.corpus, None
        if not isinstance(counts, Cooccurrences):
            corpus = self._take(call.corpus)
            # Summed in another order, the same counts would round differently.
            unordered = None if corpus.has_fixed_order else corpus.fingerprint()
            counts = self._count_pairs(corpus)
        tiles, rows, self.cooccurrences = counts._tiles, self._rows_for(counts), counts

        def fingerprint() -> Fingerprint:
            cells = checksum(tiles.cells) if unordered is None else None
            return Fingerprint(tiles.size, None, unordered, cells)

        def commit() -> None:
            # Adding the halves rounds them, so a checkpoint within an epoch keeps them apart.
            if not (self._run and self._run.batch):
                self._hold(self.output)

        def is_first_epoch() -> bool:
            return self._run is not None and self._run.schedule.call == self._run.epoch == 0

        return CellTask(tiles, rows, fingerprint, self._weights, commit, is_first_epoch)

    @property
    def word_vectors(self) -> KeyedVectors:
        """A copy of the word vectors alone, with their biases as the attribute "bias"."""
        return self._side(0)

    @property
    def context_vectors(self) -> KeyedVectors:
        """A copy of the context vectors alone, with their biases as the attribute "bias"."""
        return self._side(1)

    @classmethod
    def load_stanford(
        cls, fname: File, fvocab: File, encoding: str = "utf-8", unicode_errors: str = "strict"
    ) -> "GloVe":
        """Return the binary output of Stanford's ``glove`` as a model that can train further.

        Parameters
        ----------
        fname : path or file
            The binary file of word and context vectors, with their biases.
        fvocab : path or file
            The vocabulary that goes with it, with a word and its count on each line.
        encoding, unicode_errors : str, default "utf-8" and "strict"
            How to decode the vocabulary, as for `bytes.decode`.
        """
        keys, counts = files.read_vocabulary(fvocab, encoding, unicode_errors)
        sides = files.read_parameters(fname, len(keys))
        model = cls(vector_size=sides.shape[2] - 1)
        model.wv._replace_all(keys, trainable(sides[0, :, :-1] + sides[1, :, :-1]), count=counts)
        model._other = trainable(sides[1, :, :-1])
        model._states = [new_states(side[:, :-1]) for side in sides]
        for states, side in zip(model._states, sides, strict=True):
            states[:, BIAS] = side[:, -1]
        return model

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"cooccurrences": None}

    def _given_counts(self, given: Any, corpus_file: Any) -> Cooccurrences | None:
        if not (isinstance(given, Cooccurrences) or is_sparse(given)):
            return None
        if corpus_file is not None:
            raise TypeError("give either counts or corpus_file, and not both")
        if isinstance(given, Cooccurrences):
            return given
        # A bare matrix's rows are the model's own.
        keys = self.wv.index_to_key if given.shape == (len(self.wv),) * 2 else None
        options = {name: getattr(self, name) for name in ("workers", "memory_limit", "temp_dir")}
        return Cooccurrences.from_matrix(given, keys, **options)

    def _count_pairs(self, source: Corpus) -> Cooccurrences:
        resources = Resources.of(self.workers, self.memory_limit, self.temp_dir)
        window = Window(self.window, self.symmetric, self.distance_weighting)
        counts = self._counts().astype(np.int64)
        tiles = count_windows(
            source, self.wv.key_to_index, window, resources, source is self._source
        )
        return Cooccurrences._of_tiles(tiles, list(self.wv.index_to_key), counts, window)

    def _rows_for(self, counts: Cooccurrences) -> np.ndarray | None:
        if counts.index_to_key == self.wv.index_to_key:
            return None
        rows = np.fromiter(map(self.wv.key_to_index.get, counts.index_to_key, repeat(-1)), np.int32)
        if rows.max() < 0:
            raise ValueError(
                "no key of the counts is in the vocabulary; name a matrix's rows with "
                "Cooccurrences.from_matrix, or add words with build_vocab(update=True)"
            )
        return rows

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        super()._replace_vocabulary(chosen)
        self._forget_contexts()

    def _forget_contexts(self) -> None:
        # wv.vectors holds what `_held` names, and `_other` the half that is needed beside it.
        self._held, self._other = self.output, np.zeros((0, self.vector_size), np.float32)
        self._states = [new_states(self._other)] * 2

    def _start_words(self, vectors: np.ndarray) -> None:
        super()._start_words(vectors)
        self._forget_contexts()
        self._fit_appended()

    def _fit_appended(self) -> None:
        self._add_contexts(self._other_halves(self.wv.vectors[len(self._other) :]))

    def _other_halves(self, vectors: np.ndarray) -> np.ndarray:
        """Take a published vector for a word vector and a context vector that are the same."""
        return vectors / (2 if self._held == "sum" else 1)

    def _add_contexts(self, rows: np.ndarray) -> None:
        self._other = np.concatenate([self._other, rows]) if len(self._other) else rows
        self._states = [np.concatenate([each, new_states(rows)]) for each in self._states]

    def _fit_outputs(self) -> None:
        wv, known = self.wv, len(self._other)
        wv._check_consistent()
        if known > len(wv) or self._other.shape[1] != wv.vectors.shape[1]:
            raise ValueError("wv.vectors has lost rows or changed width; train a new model instead")
        if known == len(wv):
            return
        rows = random_rows(len(wv) - known, wv.vectors.shape[1], [self._seed, known, 1])
        rows /= 2
        if (start := self._pretrained) is not None:
            new = [at for at, key in enumerate(wv.index_to_key[known:]) if start._has_vector(key)]
            found = start[[wv.index_to_key[known + at] for at in new]]
            if not (new or known):
                raise ValueError("pretrained has no word of the vocabulary; check its case")
            self._note_pretrained(found)
            wv.vectors = trainable(wv.vectors)
            wv.vectors[known:][new] = found
            rows[new] = self._other_halves(found)
        self._add_contexts(rows)
        self._pretrained = None

    def _hold(self, wanted: str) -> None:
        """Change what `wv.vectors` holds, in place, so that the model needs only two matrices."""
        self.wv.vectors, self._other = trainable(self.wv.vectors), trainable(self._other)
        if wanted == self._held:
            return
        vectors, other = self.wv.vectors, self._other
        with np.errstate(all="ignore"):  # after a run that diverged
            if self._held == "sum":
                vectors -= other
            if "context" in (self._held, wanted):
                vectors[:], other[:] = other, vectors.copy()
            if wanted == "sum":
                vectors += other
        self._held = wanted

    def _weights(self) -> CellWeights:
        self._check_settings()
        self._fit_outputs()
        locks = lock_factors("wv.vectors_lockf", self.wv.vectors_lockf, len(self.wv))
        self._hold("word")
        self._states = [trainable(states) for states in self._states]
        for states in self._states:
            states[:, LOCK] = 1 if locks is None else locks
        words, contexts = map(Factor, (self.wv.vectors, self._other), self._states)
        return CellWeights(words, contexts, self.x_max, self.exponent)

    def _side(self, side: int) -> KeyedVectors:
        self._check_can_train()
        self._fit_outputs()
        own = self.wv.vectors - (self._other if self._held == "sum" else 0)
        rows = own if side == (self._held == "context") else np.array(self._other)
        vectors, biases = KeyedVectors(rows.shape[1]), self._states[side][:, BIAS].copy()
        counts = np.array(self.wv.expandos["count"])
        vectors._replace_all(list(self.wv.index_to_key), rows, count=counts, bias=biases)
        return vectors

    def _finish_loading(self) -> None:
        super()._finish_loading()
        _check_output("held", self._held)
        if [each.shape for each in self._states] != [(len(self._other), LOCK + 1)] * 2:
            raise ValueError("its biases do not fit its vectors")


def _window_settings(counts: Cooccurrences) -> dict[str, Any]:
    window = vars(counts._window).values() if counts._window else ()
    return dict(zip(_COUNTING, window, strict=False))


def _refuse_counting_options(given: dict[str, Any], counts: Cooccurrences) -> None:
    defaults, own = inspect.signature(GloVe).parameters, _window_settings(counts)
    for name in _COUNTING:
        if given[name] not in (defaults[name].default, own.get(name, defaults[name].default)):
            raise ValueError(
                f"{name} has no effect on counts that are made already; give it to Cooccurrences"
            )
