"""`FastTextKeyedVectors`: vectors for any word, from its character n-grams."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastembed._base import checks
from fastembed._base.arrays import Ragged, aligned_empty, row_slices
from fastembed.formats.fields import Array, Field, Part
from fastembed.text.subwords import character_ngrams, to_bytes
from fastembed.vectors import search
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.snapshots import watched
from fastembed.vectors.store import KEY_FIELDS, listed_keys, lock_field


class FastTextKeyedVectors(KeyedVectors):
    """Vectors for any word, even an unseen one, from its character n-grams.

    A word's vector is the mean of its own row, if it has one, and those of its n-grams. `vectors`
    holds these finished vectors for the vocabulary, and `adjust_vectors` makes them again from
    `vectors_vocab` and `vectors_ngrams`.

    Parameters
    ----------
    vector_size : int
        The number of values in a vector.
    min_n, max_n : int
        The shortest and the longest n-gram, in characters.
    bucket : int
        The number of rows, or buckets, that n-grams are hashed into. 0 turns n-grams off.
    count, dtype : default 0 and numpy.float32
        The rows to reserve and their type, as for `KeyedVectors`.

    Attributes
    ----------
    vectors_vocab : ndarray
        Each word's own row.

    Examples
    --------
    >>> wv = FastTextKeyedVectors(4, min_n=3, max_n=6, bucket=1000)
    >>> "anything" in wv, wv.has_index_for("anything"), wv["anything"].shape
    (True, False, (4,))
    """

    _file_kind = "FastTextKeyedVectors"
    _saved_fields = (
        *KEY_FIELDS,
        *(Array("vectors", default=None), Array("vectors_vocab")),  # gensim leaves out the first
        *map(lock_field, ("vectors_vocab_lockf", "vectors_ngrams_lockf")),
        *(Field("min_n"), Field("max_n"), Field("_word_encoding", "encoding")),
        Part("_buckets", "ngrams", kind=Buckets),
    )
    _own_attributes = KeyedVectors._own_attributes | {"bucket"}
    compatible_hash = True
    vectors_vocab: np.ndarray
    vectors_vocab_lockf: np.ndarray = watched(
        "vectors_vocab_lockf",
        doc="The scale of training's steps, as one value or one for each word. 0 freezes its row.",
    )
    vectors_ngrams_lockf: np.ndarray = watched(
        "vectors_ngrams_lockf",
        doc="The scale of training's steps, as one value or one for each bucket. 0 freezes a row.",
    )
    index_to_key: list[Any] = watched(
        "index_to_key",
        lambda wv: wv._packed_keys.unpack(),
        doc="The list of words, in the order of their rows.",
    )

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket
        self._word_encoding = "utf-8"  # of the words, as they are hashed
        self.vectors_ngrams_lockf = np.ones(1, np.float32)
        super().__init__(vector_size, count, dtype)
        self._reset_buckets(0)

    @classmethod
    def _for_plain_rows(cls, vector_size: int, dtype: DTypeLike) -> Any:
        """A word2vec file has no n-grams."""
        return KeyedVectors(vector_size, dtype=dtype)

    def _derived_vectors(self) -> np.ndarray:
        """Made on first use, so that opening a large file does not wait for it."""
        self._check_consistent()
        vectors = aligned_empty(self.vectors_vocab.shape, self.vectors_vocab.dtype)
        for place in row_slices(vectors):
            vectors[place] = self._compose(self.index_to_key[place], self.vectors_vocab[place])
        return vectors

    @property
    def _like_rows(self) -> np.ndarray:
        return self.vectors_vocab

    @property
    def vectors_ngrams(self) -> np.ndarray:
        """The writable array with a row for each bucket of n-grams.

        Until this is first used, only the buckets that were trained take memory.
        """
        self._buckets: Buckets = self._buckets.dense()
        assert isinstance(self._buckets.rows, np.ndarray)
        return self._buckets.rows

    @vectors_ngrams.setter
    def vectors_ngrams(self, rows: ArrayLike) -> None:
        self._buckets = Buckets(len(rows := np.asanyarray(rows)), rows)

    @property
    def buckets_word(self) -> list[np.ndarray]:
        """A list with an array for each word, of the buckets that its n-grams are hashed into."""
        features = self._ngram_features(self.index_to_key)
        return np.split(features.values >> 1, features.offsets[1:])[:-1]

    def adjust_vectors(self) -> None:
        """Make `vectors` again, after a change to `vectors_vocab` or `vectors_ngrams`."""
        self._forget_vectors()
        self.vectors  # noqa: B018

    def recalc_char_ngram_buckets(self) -> None:
        """Check the settings of the hashing. `buckets_word` always follows them."""
        self._ngram_features([])

    def resize_vectors(self, seed: int = 0) -> None:
        """Give random own rows to the keys that you have added to `index_to_key` yourself.

        Parameters
        ----------
        seed : int, default 0
            The seed of the new rows in `vectors_vocab`.
        """
        self.vectors_vocab = self._resized(self.vectors_vocab, seed)
        self._forget_vectors()

    def _reorder(self, order: np.ndarray) -> None:
        own, locks = self.vectors_vocab, self.vectors_vocab_lockf
        super()._reorder(order)
        self.vectors_vocab = own[order]
        self.vectors_vocab_lockf = locks[order] if len(locks) > 1 else locks

    def _set_rows(self, keys: list[Any], rows: np.ndarray, lock: float) -> None:
        super()._set_rows(keys, rows, lock)
        self.vectors_vocab_lockf = self.vectors_lockf.copy()

    def __contains__(self, key: Any) -> bool:
        return (self.bucket > 0 and isinstance(key, str | bytes)) or self.has_index_for(key)

    def _has_vector(self, key: Any) -> bool:
        return (self.bucket > 0 and isinstance(key, str | bytes)) or super()._has_vector(key)

    def get_vector(self, word: Any, norm: bool = False) -> np.ndarray:
        """Return any word's vector, read-only.

        Parameters
        ----------
        word : str
            The word. An unknown one gets the mean of its n-grams' rows, or zeros if it is too short
            to have any. With ``bucket=0`` it raises `KeyError`. If the training text's rule splits
            it into several words, it gets the mean of their vectors.
        norm : bool, default False
            Scale the result to unit length.
        """
        row = self.get_index(word, -1)
        if word not in self or (row >= 0 and "vectors" in vars(self)):
            return super().get_vector(word, norm)
        if row >= 0:
            vector = self._compose([self._key_at(row)], self.vectors_vocab[row : row + 1])[0]
        elif len(words := self._split_key(word)) == 1:
            vector = self._compose(words, None)[0]
        else:  # training never met these letters in one word
            parts = (self._part_vector(each) for each in words)
            vector = sum(parts, np.zeros(self.vector_size, np.float32)) / max(len(words), 1)
        vector = search.unit(vector) if norm else vector
        vector.flags.writeable = False
        return vector

    def _part_vector(self, word: Any) -> np.ndarray:
        is_known = self._find_row(word) is not None
        return self.get_vector(word) if is_known else self._compose([word], None)[0]

    def _rows_of(self, items: list[Any]) -> set[int]:
        """Refuse a query that has only zeros or, from raw text, only untrained rows behind it."""
        rows = set()
        for item in (each for each in items if not isinstance(each, np.ndarray)):
            words = [item] if self.has_index_for(item) else self._split_key(item)
            known = super()._rows_of(words)
            buckets = () if known else self._ngram_features(words).values >> 1
            stored = self._buckets.stored if self._splitter else None
            if not (known or (len(buckets) if stored is None else np.isin(buckets, stored).any())):
                raise KeyError(f"Key {item!r} not present, and none of its n-grams was trained")
            rows |= known
        return rows

    def get_sentence_vector(self, sentence: str | Iterable[Any]) -> np.ndarray:
        """Return the mean of the unit vectors of a sentence's words, or zeros if it has none.

        Parameters
        ----------
        sentence : str or list of str
            The words, or a text that `split_text` splits into words.
        """
        words = self.split_text(sentence) if isinstance(sentence, str) else list(sentence)
        return self.get_mean_vector(words or [np.zeros(self.vector_size)])

    def add_vectors(
        self,
        keys: Iterable[Any],
        weights: ArrayLike,
        extras: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Add several words, and set their own rows so that their vectors come out as given.

        The n-grams' rows do not change.

        Parameters
        ----------
        keys : list
            The keys to add.
        weights : array-like of shape (len(keys), vector_size)
            Their vectors, which must be finite.
        extras : mapping of str to list, optional
            Attributes to set, such as "count", each with a value for every one of `keys`.
        replace : bool, default False
            Overwrite the vector of a key that is there already. Otherwise that key keeps its own.
        """
        keys, weights = listed_keys(keys, weights)
        changed = [key for key in dict.fromkeys(keys) if replace or key not in self.key_to_index]
        ngrams = self._ngram_features(changed)
        self.vectors  # noqa: B018  (made before the keys outnumber vectors_vocab)
        super().add_vectors(keys, weights, extras, replace)
        rows, sizes = [self.key_to_index[key] for key in changed], ngrams.lengths[:, None]
        sums = sizes * self._buckets.beside().means(ngrams)
        if not self.vectors_vocab.flags.writeable:
            self.vectors_vocab = np.array(self.vectors_vocab)
        self.vectors_vocab[rows] = (sizes + 1) * self.vectors[rows] - sums

    @property
    def _input_rows(self) -> np.ndarray:
        return self.vectors_vocab

    def _add_input_rows(self, keys: list[Any], rows: np.ndarray) -> None:
        self.add_vectors(keys, rows)
        self.vectors_vocab[len(self) - len(keys) :] = rows
        self._forget_vectors()

    def _add_keys(self, keys: list[Any]) -> None:
        size = len(self)
        super()._add_keys(keys)
        if len(self) > size:
            self.vectors_vocab = self._grown(0, self.vectors_vocab, 0)
            if len(self.vectors_vocab_lockf) == size > 1:
                self.vectors_vocab_lockf = self._grown(1, np.asarray(self.vectors_vocab_lockf), 1)

    def _replace_all(self, keys: list[Any], vectors: np.ndarray, **attributes: np.ndarray) -> None:
        """Take `vectors` as the words' own rows."""
        super()._replace_all(keys, vectors, **attributes)
        self.vectors_vocab, self.vectors_vocab_lockf = vectors, np.ones(1, np.float32)
        self._forget_vectors()

    def _forget_vectors(self) -> None:
        del self.vectors

    def _check_hashing(self) -> None:
        """Refuse values of `min_n`, `max_n` or `bucket` that the hashing cannot take."""
        self.min_n = checks.integer("min_n", self.min_n, 0, checks.MAX_NGRAM)
        self.max_n = checks.integer("max_n", self.max_n, 0, checks.MAX_NGRAM)
        self.bucket = checks.integer("bucket", self.bucket, 0, checks.MAX_INT32)

    def _reset_buckets(self, seed: int) -> None:
        """Give every bucket the untrained row that this seed implies."""
        self._check_hashing()
        self._buckets = Buckets.untouched(self.bucket, self.vector_size, seed)

    def _ngram_features(self, keys: list[Any]) -> Ragged:
        """Return each key's n-grams, each as twice its bucket plus 1."""
        self._check_hashing()
        if self.bucket != self._buckets.count:
            raise ValueError(
                f"bucket is {self.bucket:,}, but there are {self._buckets.count:,} n-gram rows; "
                "set bucket before build_vocab, or replace vectors_ngrams to match"
            )
        words = [to_bytes(key, self._word_encoding) for key in keys]
        return character_ngrams(words, self.min_n, self.max_n, self.bucket)

    def _compose(self, keys: list[Any], own_rows: np.ndarray | None) -> np.ndarray:
        features = self._ngram_features(keys)
        if own_rows is None:
            own_rows = np.empty((0, self.vector_size), np.float32)
        else:
            features = features.prefixed(2 * np.arange(len(keys)))
        return self._buckets.beside(own_rows).means(features)

    def _check_before_saving(self) -> None:
        super()._check_before_saving()
        self._ngram_features([])

    def _finish_loading(self) -> None:
        super()._finish_loading()
        self.bucket = self._buckets.count
        self._check_hashing()
        checks.codec(self._word_encoding, "strict")
        if self._buckets.rows.shape[1:] != (self.vector_size,):
            raise ValueError("its n-gram rows do not fit its vectors")
        if self.vectors is None:
            self._forget_vectors()
        elif self.vectors_vocab.shape != self.vectors.shape:
            raise ValueError("vectors_vocab and vectors differ in shape")
        else:
            checks.float_type("the vectors' dtype", self.vectors.dtype)
