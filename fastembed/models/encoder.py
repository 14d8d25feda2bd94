"""Vectors for whole texts, each a weighted sum of its words' rows."""

import inspect
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Annotated, Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged, row_slices, sorted_distinct, spans_of
from fastembed._base.settings import Flag, Setting, whole
from fastembed._base.threads import ordered_map, thread_count
from fastembed.corpus.base import Corpus, Holding
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.examples import distinct_texts, label_numbers
from fastembed.corpus.fingerprint import key_hash
from fastembed.corpus.open import Reading, Samples, open_corpus
from fastembed.corpus.terms import numbered, renumbered
from fastembed.corpus.unsplit import check_spaced
from fastembed.files.streams import File
from fastembed.formats.fields import Table
from fastembed.tasks.choices import Examples, Labelled, Pairs, Spans, encode_bags, encode_words
from fastembed.text.language import checked_language, term_of, terms_of
from fastembed.text.splitter import RAW_TEXT, Splitter, Tokenize
from fastembed.trainers.choices import FIRST_SQUARES, ChoiceModel
from fastembed.training.task import Fingerprint, checksum
from fastembed.vectors.coverage import vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

_SIZE = 256
_NOT_FITTED = "this TextEncoder is not fitted; call fit first"
_SLICE_WORDS = 2**16  # that a thread encodes at a time


def _size(name: str, value: Any) -> int | None:
    return None if value is None else checks.integer(name, value, 1, checks.MAX_VECTOR_SIZE)


def splitter_for(vectors: Any) -> Splitter:
    """Return the usual rule for raw texts, or else the one that these vectors' words follow."""
    if vectors is None:
        return RAW_TEXT
    splitter = (wv := vectors_of(vectors))._splitter_for_texts()
    return splitter if wv._splitter else splitter.given(tokenize=True)


class TextEncoder(ChoiceModel):
    """Learns to turn texts into vectors, from documents alone, from pairs, or from labels.

    A text's vector is a weighted sum of its words' rows, at unit length, so encoding needs no
    inference. It is a scikit-learn transformer, but works without scikit-learn too.

    Parameters
    ----------
    vector_size : int, optional
        The number of values in a vector: 256, or as many as `vectors` have.
    language : str, optional
        Reduce words to their Snowball stems in this language. "english" also drops stop words.
    vectors : KeyedVectors or model, optional
        Start from these word vectors, or from another encoder. Their other words stay known.
    epochs : int, default 20
        The number of passes. A pass has an example for each pair, for each labelled text, or for
        every 32 words of documents.
    learning_rate : float, default 0.3
        AdaGrad's rate, which falls to zero.
    scale : float, default 10
        Cosines are multiplied by this in training. A lower one favours topics over exact matches.
    batch_size : int, default 512
        The examples in a step, whose answers are each other's rivals.
    min_count : int, default 1
        Words with fewer uses are left out, unless `vectors` have them.
    sublinear_tf : bool, default True
        Weigh a word that is n times in a text by 1 + ln n, and not by n.
    lowercase, tokenize : bool, optional
        Whether to lower-case strings, and to split them at punctuation as well as at spaces. Both
        are on, unless `vectors` remember another rule or have capitals.
    seed : int or None, default 1
        The seed of the random numbers. None takes a new one.
    workers : int, default -1
        Threads, or -1 for all cores. With one, a seed repeats exactly.
    deterministic : bool, default False
        Repeat exactly for a seed, by training on one thread.
    checkpoint, checkpoint_minutes : path and float, optional
        Save to this file during training, and resume from it, as `Word2Vec` does.
    callbacks : sequence, default ()
        Objects to notify around each epoch, as for `Word2Vec`.

    Attributes
    ----------
    wv : KeyedVectors
        The row of each word, or of each stem. Its length is the word's weight.
    epoch_losses : list of float
        Each epoch's summed loss.

    Examples
    --------
    >>> encoder = TextEncoder(vector_size=32).fit(["A cat purrs.", "The red car stops."])
    >>> cat, car = encoder.transform(["A cat purrs.", "The red car stops."])
    >>> query = encoder.encode("Which cat?")
    >>> bool(query @ cat > query @ car)
    True
    """

    vector_size: Annotated[int | None, Setting(_size)]
    language: Annotated[str | None, Setting(checked_language)]
    epochs: Annotated[int, whole(1, is_fixed=False)]
    sublinear_tf: Flag
    lowercase: Annotated[bool | None, Setting()]
    tokenize: Annotated[Tokenize | None, Setting()]

    _file_kind = "TextEncoder"
    _saved_fields = (
        *ChoiceModel._saved_fields,
        Table("_forms", "forms", values_key="form_rows", dtype=np.int32),
    )
    _own_attributes = frozenset({"vectors"})
    vectors: Any = None
    _forms: dict[Any, int]  # with a language, the row of each word that was seen; see `export`

    def __init__(
        self,
        vector_size: int | None = None,
        *,
        language: str | None = None,
        vectors: Any = None,
        epochs: int = 20,
        learning_rate: float = 0.3,
        scale: float = 10,
        batch_size: int = 512,
        min_count: int = 1,
        sublinear_tf: bool = True,
        lowercase: bool | None = None,
        tokenize: Tokenize | None = None,
        seed: int | None = 1,
        workers: int = -1,
        deterministic: bool = False,
        checkpoint: File | None = None,
        checkpoint_minutes: float | None = None,
        callbacks: Sequence[Any] = (),
    ) -> None:
        given = locals()  # scikit-learn needs them as they are, so `fit` checks them
        vars(self).update((name, given[name]) for name in _ARGUMENTS)

    def __repr__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return "TextEncoder<not fitted>"
        return f"TextEncoder<{len(self.wv):,} terms, {self.wv.vector_size} values>"

    def fit(
        self, X: Samples, y: Iterable[Any] | None = None, *, queries: Samples | None = None
    ) -> "TextEncoder":
        """Learn anew from texts, and from their labels or queries if you have them.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.
        y : list, optional
            A label for each text. Texts with the same one get similar vectors.
        queries : texts, optional
            For each text, a query that it answers. Repeat a text for each of its queries.

        Returns
        -------
        self
            The fitted encoder.
        """
        splitter = self._usual_splitter()
        return self._fit(open_corpus(X, Reading(splitter, "rows")), y, queries)

    def encode(self, texts: str | Samples) -> np.ndarray:
        """Return the vector of one string, or else what `transform` returns.

        Parameters
        ----------
        texts : str or texts
            One text, or several.
        """
        if not isinstance(texts, str):
            return self.transform(texts)
        if (wv := getattr(self, "wv", None)) is None:  # each call counts here
            raise ValueError(_NOT_FITTED)
        words, forms = (wv._splitter or RAW_TEXT).split(texts), self._forms
        index, missing = (forms, self._row_of_stem) if forms else (wv.key_to_index, None)
        return encode_words(wv.vectors, words, index, missing, self.sublinear_tf)

    def transform(self, X: Samples) -> np.ndarray:
        """Encode texts. Unknown words are skipped, and a text with no other gets zeros.

        Parameters
        ----------
        X : texts
            Strings, lists of tokens, a reader such as `LineSentence`, or a `pathlib.Path`.

        Returns
        -------
        ndarray of shape (texts, vector_size)
            Vectors of unit length, in float32, so that a dot product is a cosine.
        """
        self._check_fitted()
        corpus = self._encoded(open_corpus(X, Reading(self.wv._splitter or RAW_TEXT, "rows")))
        rows, matrix = self._rows_of(list(corpus.keys)), self._rows
        vectors = np.empty((len(corpus.offsets) - 1, matrix.shape[1]), np.float32)

        def fill(span: tuple[int, int]) -> None:
            offsets = corpus.offsets[span[0] : span[1] + 1]
            bags = Ragged(rows.take(corpus.ids[offsets[0] : offsets[-1]]), offsets - offsets[0])
            encode_bags(matrix, *bags, self.sublinear_tf, vectors[slice(*span)])

        if len(spans := spans_of(corpus.offsets, _SLICE_WORDS)) == 1:
            fill(spans[0])
            return vectors
        with ordered_map(fill, spans, threads := thread_count(self.workers), threads) as filled:
            list(filled)
        return vectors

    def fit_transform(self, X: Samples, y: Iterable[Any] | None = None, **more: Any) -> np.ndarray:
        """Fit on the texts and return their vectors, reading them only once.

        Parameters
        ----------
        X, y : texts and list, optional
            As for `fit`.
        **more
            Its other arguments.

        Returns
        -------
        ndarray of shape (texts, vector_size)
            As for `transform`.
        """
        corpus = open_corpus(X, Reading(self._usual_splitter(), "rows"))
        return self.fit(corpus, y, **more).transform(corpus)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, as scikit-learn asks.

        Parameters
        ----------
        deep : bool, default True
            It has no effect, since no argument is tuned as an estimator.
        """
        return {name: getattr(self, name) for name in _ARGUMENTS}

    def set_params(self, **arguments: Any) -> "TextEncoder":
        """Return this encoder, with some of the constructor's arguments changed for `fit`."""
        if unknown := sorted(arguments.keys() - _ARGUMENTS):
            raise ValueError(f"TextEncoder has no {unknown[0]}; choose from {list(_ARGUMENTS)}")
        vars(self).update(arguments)
        return self

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return a name for each value of a vector.

        Parameters
        ----------
        input_features : None, optional
            Accepted for scikit-learn's pipelines.
        """
        self._check_fitted()
        return np.array([f"textencoder{at}" for at in range(self.wv.vector_size)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return "wv" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags(None, TargetTags(False), TransformerTags([]), input_tags=inputs)

    def __sklearn_clone__(self) -> "TextEncoder":
        """Clones share the word vectors, which are large and never written to."""
        return type(self)(**self.get_params())

    @property
    def _rows(self) -> np.ndarray:
        return self.wv.vectors

    @_rows.setter
    def _rows(self, rows: np.ndarray) -> None:
        self.wv.vectors = rows

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise ValueError(_NOT_FITTED)

    _check_before_saving = _check_fitted

    def _usual_splitter(self) -> Splitter:
        return splitter_for(self.vectors).given(self.lowercase, self.tokenize)

    def _encoded(self, corpus: Corpus) -> Encoded:
        encoded = corpus.read(Holding(thread_count(self.workers), caches=True, packs=False)).encoded
        assert encoded is not None
        return encoded

    def _rows_of(self, words: list[Any]) -> np.ndarray:
        """Return each word's row, or -1. Only a form that training never saw is stemmed."""
        rows = np.fromiter(map(self._known_words().get, words, repeat(-1)), np.int32)
        for at in np.flatnonzero(rows < 0).tolist() if self._forms else ():
            rows[at] = self._row_of_stem(words[at])
        return rows

    def _row_of_stem(self, word: Any) -> int:
        return self.wv.key_to_index.get(term_of(word, self.language), -1)

    def _known_words(self) -> dict[Any, int]:
        return self._forms or self.wv.key_to_index

    def _fit(
        self, corpus: Corpus, labels: Any, queries: Any, finish_time: float | None = None
    ) -> "TextEncoder":
        if labels is not None and queries is not None:
            raise ValueError("an encoder learns from labels or from queries; give only one")
        fresh = self.__sklearn_clone__()  # so that a mistake leaves a fitted encoder as it was
        fresh._configure(self.get_params())
        splitter = corpus.splitter or self._usual_splitter()
        parts = [fresh._encoded(corpus)]
        if corpus.splitter and not (splitter.tokenizer or splitter.separators):
            check_spaced(parts[0].keys, parts[0].ids)
        if queries is not None:
            parts.append(fresh._encoded(open_corpus(queries, Reading(splitter, "rows"))))
            if len({len(part.offsets) for part in parts}) > 1:
                raise ValueError("the texts and the queries differ in number; give one for each")
        texts = fresh._build(parts, is_supervised=labels is not None)
        fresh.wv._splitter = splitter
        examples, targets = fresh._examples(texts, labels, queries is not None)
        keys = np.fromiter(map(key_hash, fresh.wv.index_to_key), np.uint32)
        fingerprint = Fingerprint(len(examples), checksum(keys, *texts, targets))
        history = dict.fromkeys(("_run", "_digests", "_origin", "_own_checkpoint"))
        vars(self).update(history | vars(fresh))
        self._train_choices(lambda: examples, fingerprint, self.epochs, finish_time)
        self.wv._splitter = splitter  # a checkpoint holds no tokenizer
        return self

    def _build(self, parts: list[Encoded], is_supervised: bool) -> Ragged:
        """Make the vocabulary and its first rows, and return the texts as lists of those rows."""
        terms: dict[Any, int] = {}
        given, started = self._given_rows(terms)
        self._note_pretrained(started)
        words = [list(part.keys) for part in parts]
        numbers = [numbered(terms_of(each, self.language), terms) for each in words]
        texts = Ragged.joined(list(map(renumbered, parts, numbers)))
        counts = np.bincount(texts.values, minlength=len(terms))
        order = np.argsort(-counts, kind="stable")
        order = order[(counts[order] >= max(self.min_count, 1)) | (order < len(started))]
        if not counts[order].any():
            raise ValueError(
                f"no word occurs {self.min_count} times or more; lower min_count"
                if counts.any()
                else "there is no word to train on: the texts are empty, or all stop words"
            )
        rows = np.full(len(terms) + 1, -1, np.int32)  # the last is for the -1 of stop words
        rows[order] = np.arange(len(order))
        texts = texts._replace(values=rows[texts.values])
        texts = texts.filtered(texts.values >= 0)
        self._start(
            list(map(list(terms).__getitem__, order.tolist())),
            counts[order],
            started,
            rows,
            _weights(texts, len(order), is_supervised),
        )
        self._forms = {}
        for each, own in [given, *zip(words, numbers, strict=True)] if self.language else ():
            self._forms.update(x for x in zip(each, rows[own].tolist(), strict=True) if x[1] >= 0)
        self.corpus_total_words, self.corpus_count = int(counts.sum()), len(texts.lengths)
        return texts

    def _given_rows(self, terms: dict[Any, int]) -> tuple[tuple[list[Any], np.ndarray], np.ndarray]:
        """Number the terms of `vectors`. Return its words with those numbers, and their rows."""
        if self.vectors is None:
            return ([], np.zeros(0, np.int32)), np.zeros((0, self.vector_size or _SIZE), np.float32)
        wv = vectors_of(self.vectors)
        if self.vector_size not in (None, wv.vector_size):
            raise ValueError(f"the vectors have {wv.vector_size} values; leave out vector_size")
        is_encoder = isinstance(self.vectors, TextEncoder)
        index = self.vectors._known_words() if is_encoder else wv.key_to_index
        numbers = numbered(terms_of(index, self.language), terms)
        distinct, firsts = np.unique(numbers, return_index=True)  # a stem takes its commonest form
        rows = np.asarray(wv.vectors[np.array(list(index.values()), int)[firsts[distinct >= 0]]])
        if not np.isfinite(rows).all():
            raise ValueError("the vectors hold NaN or infinity; train or load them again")
        # Word vectors share a direction, which would make all long texts alike.
        centred = rows - rows.mean(axis=0) if len(rows) > rows.shape[1] and not is_encoder else rows
        return (list(index), numbers), unit(centred)

    def _start(
        self,
        keys: list[Any],
        counts: np.ndarray,
        started: np.ndarray,
        places: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """Random rows times these weights are already a projection of TF-IDF.

        A row keeps its weight as the scale of its steps, so that encoding needs only the rows.
        """
        rows = self._random_rows(len(keys), started.shape[1], 1)
        rows[places[: len(started)]] = started
        for some in row_slices(rows):
            rows[some] *= weights[some, None]
        self.wv = KeyedVectors(rows.shape[1])
        self.wv._replace_all(keys, rows, count=counts)
        self._states = np.column_stack([FIRST_SQUARES / weights**2, weights])

    def _examples(self, texts: Ragged, labels: Any, are_pairs: bool) -> tuple[Examples, np.ndarray]:
        """Return the examples, and what decides them besides the texts."""
        is_filled, is_sublinear = texts.lengths > 0, self.sublinear_tf
        if are_pairs:
            distinct, numbers = distinct_texts(texts)
            pairs = numbers.reshape(2, -1).T[is_filled.reshape(2, -1).all(axis=0), ::-1].copy()
            _check_rivals(pairs[:, 1], "different answers that have a query")
            return Pairs(distinct, is_sublinear, pairs), pairs
        if labels is not None:
            groups = label_numbers(labels, len(is_filled))[is_filled]
            _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            _check_rivals(groups, "different labels")
            if sizes.max() < 2:
                raise ValueError("no two texts have the same label; check the labels, or give none")
            return Labelled(texts.chosen(is_filled), is_sublinear, groups.astype(np.int32)), groups
        distinct, _ = distinct_texts(texts)  # a copy would be a rival that cannot be told apart
        _check_rivals(np.flatnonzero(distinct.lengths > 1), "different texts of two words or more")
        return Spans(distinct, is_sublinear), np.zeros(0)

    def _finish_loading(self) -> None:
        self._check_settings()
        if not all(0 <= row < len(self.wv) for row in self._forms.values()):
            raise ValueError("its words do not fit its stems")


_ARGUMENTS = inspect.signature(TextEncoder).parameters.keys()


def _check_rivals(answers: np.ndarray, kind: str) -> None:
    if len(np.unique(answers)) < 2:
        raise ValueError(
            f"an encoder learns by telling texts apart, so it needs at least two {kind}; "
            "give more, and check that they have words"
        )


def _weights(texts: Ragged, terms: int, is_supervised: bool) -> np.ndarray:
    """Return each term's inverse document frequency. Labels say for themselves what matters."""
    if is_supervised:
        return np.ones(terms, np.float32)
    total, having = len(texts.lengths), np.zeros(terms, np.int64)
    for first, last in spans_of(texts.offsets, 2**20):
        lengths = np.diff(offsets := texts.offsets[first : last + 1])
        cells = np.repeat(np.arange(len(lengths)), lengths) * terms
        cells += texts.values[offsets[0] : offsets[-1]]
        np.add.at(having, sorted_distinct(cells) % terms, 1)
    return np.log1p(total / np.maximum(having, 1)).astype(np.float32)
