"""`KeyedVectors`: evaluation, files and changes of vocabulary, on top of the queries."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from fastembed._base import checks
from fastembed._base.arrays import random_rows
from fastembed.files.streams import File, name_of, open_to_write
from fastembed.formats import projector, word2vec
from fastembed.formats.delimited import Columns
from fastembed.formats.tables import read_counts
from fastembed.vectors import evaluation, search
from fastembed.vectors.queries import VectorQueries

Vectors = TypeVar("Vectors", bound="KeyedVectors")


class _Removed:
    """A name that gensim 4 removed. Reading it says what to use instead, as gensim does."""

    def __init__(self, instead: str) -> None:
        self._instead = instead

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, vectors: Any, owner: type) -> Any:
        if vectors is None:
            return self
        raise AttributeError(f"{self._name} was removed in gensim 4; use {self._instead}")


class _RemovedKeyList(_Removed):
    def __set__(self, vectors: Any, keys: list[Any]) -> None:
        vectors.index_to_key = keys


class KeyedVectors(VectorQueries):
    """Vectors that are looked up by key, with gensim's interface.

    A key is usually a word. ``wv[key]`` gives its vector, ``wv[keys]`` gives a matrix, and
    ``key in wv`` tests for it. Every query reads the rows as they are now. The cosine with a zero
    vector is 0.

    Parameters
    ----------
    vector_size : int
        The number of values in a vector.
    count : int, default 0
        The number of rows to reserve for `add_vector` to fill.
    dtype : dtype, default numpy.float32
        The type of the values: float16, float32 or float64.
    mapfile_path : None, default None
        Any other value is refused. To keep vectors in a file, save them and load with
        ``mmap="r+"``.

    Examples
    --------
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["cat", "kitten", "car"], [[1, 0], [4, 3], [0, 1]])
    >>> [(key, round(cosine, 2)) for key, cosine in wv.most_similar("cat")]
    [('kitten', 0.8), ('car', 0.0)]
    """

    vocab = _Removed("key_to_index, index_to_key, get_vecattr and set_vecattr")
    index2word, index2entity = _RemovedKeyList("index_to_key"), _RemovedKeyList("index_to_key")
    vectors_norm, syn0norm = _Removed("get_normed_vectors()"), _Removed("get_normed_vectors()")
    syn0, vectors_docs, doctags = _Removed("vectors"), _Removed("vectors"), _Removed("key_to_index")

    @property
    def wv(self) -> "KeyedVectors":
        """These vectors, since programs expect ``KeyedVectors.load`` of a model to have a `wv`."""
        return vars(self).get("wv", self)

    @wv.setter
    def wv(self, vectors: "KeyedVectors") -> None:
        vars(self).pop("wv", None)
        if vectors is not self:
            vars(self)["wv"] = vectors

    def similarity_unseen_docs(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raise `NotImplementedError`, as gensim does, since this needs the `Doc2Vec` model.

        Returns
        -------
        NoReturn
            It always raises. Call `Doc2Vec.similarity_unseen_docs` instead.
        """
        raise NotImplementedError("call similarity_unseen_docs on the Doc2Vec model, not on its dv")

    @property
    def norms(self) -> np.ndarray:
        """Each row's length as it is now. Nothing is cached, so setting this does nothing."""
        return search.lengths(self.vectors)

    @norms.setter
    def norms(self, ignored: object) -> None:
        pass

    def fill_norms(self, force: bool = False) -> None:
        """Do nothing, since `norms` is always current.

        Parameters
        ----------
        force : bool, default False
            This is accepted for gensim's sake, and has no effect.
        """

    def init_sims(self, replace: bool = False) -> None:
        """Scale the vectors to unit length if `replace` is set, and otherwise do nothing.

        Parameters
        ----------
        replace : bool, default False
            Call `unit_normalize_all`, for which this is gensim's older name.
        """
        if replace:
            self.unit_normalize_all()

    def word_vec(self, word: Any, use_norm: bool = False, norm: bool = False) -> np.ndarray:
        """Return a key's vector; this is gensim's older name for `get_vector`.

        Parameters
        ----------
        word : str
            The key to look up.
        use_norm, norm : bool, default False
            Either one scales the result to unit length.
        """
        return self.get_vector(word, use_norm or norm)

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Give every attribute a value for each key, filling in the missing ones with 0.

        Parameters
        ----------
        attrs : list of str, optional
            Attributes to create first, unless they exist.
        types : list of type, optional
            The type of each of `attrs`, such as ``int`` or ``str``.
        """
        for name, kind in zip(attrs or (), types or (), strict=True):
            self.expandos.setdefault(name, np.zeros(0, object if kind is str else kind))
        for name, old in self.expandos.items():
            more = np.zeros(max(len(self) - len(old), 0), old.dtype)
            self.expandos[name] = np.concatenate([old[: len(self)], more])

    def resize_vectors(self, seed: int = 0) -> None:
        """Give random rows to the keys that you have added to `index_to_key` yourself.

        Parameters
        ----------
        seed : int, default 0
            The seed of the new rows.
        """
        self.vectors = self._resized(self.vectors, seed)

    def _resized(self, old: np.ndarray, seed: int) -> np.ndarray:
        new = random_rows(max(len(self) - len(old), 0), self.vector_size, [seed, len(old)])
        self.allocate_vecattrs()
        self.next_index = len(self)
        return np.concatenate(
            [old[: len(self)].reshape(-1, self.vector_size), new], dtype=old.dtype
        )

    def sort_by_descending_frequency(self) -> None:
        """Order the keys and their rows by "count". A model's output weights do not follow."""
        if len(self):
            self._check_consistent()
            self._reorder(np.argsort(-self.expandos["count"].astype(float), kind="stable"))

    def _reorder(self, order: np.ndarray) -> None:
        self.vectors, self._tree = self.vectors[order], None
        self.index_to_key = [self.index_to_key[row] for row in order.tolist()]
        self.key_to_index = {key: row for row, key in enumerate(self.index_to_key)}
        self.expandos = {name: values[order] for name, values in self.expandos.items()}
        if len(self.vectors_lockf) > 1:
            self.vectors_lockf = np.asarray(self.vectors_lockf)[order]

    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Return new `KeyedVectors` that hold just these keys, in this order.

        Parameters
        ----------
        keys : iterable
            The keys to take. Repeats, and keys that have no vector, are left out.
        allow_inference : bool, default True
            Include unknown words whose vectors can be made from subwords.
        copy_vecattrs : bool, default False
            Copy the keys' attributes too. Otherwise "count" is only each key's rank from the end.
        """
        keys = [
            key
            for key in dict.fromkeys(keys)
            if (key in self if allow_inference else self._find_row(key) is not None)
        ]
        chosen = self._derive(keys, self[keys], count=np.arange(len(keys), 0, -1))
        for key in filter(self.has_index_for, keys) if copy_vecattrs else ():
            for name in self.expandos:
                chosen.set_vecattr(key, name, self.get_vecattr(key, name))
        return chosen

    def _derive(self, keys: list[Any], rows: np.ndarray, **attributes: Any) -> "KeyedVectors":
        """Return plain vectors that hold these rows, for text that is split as this one's was."""
        derived = KeyedVectors(rows.shape[1])
        derived._replace_all(list(keys), rows, **{k: np.array(v) for k, v in attributes.items()})
        derived._splitter = self._splitter
        return derived

    def intersect_word2vec_format(
        self,
        fname: File,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = word2vec.USUAL_ERRORS,
    ) -> None:
        """Overwrite the vectors of the keys that a word2vec file has too. No key is added.

        Parameters
        ----------
        fname : path or file
            The file, whose vectors must be of the same size.
        lockf : float, default 0.0
            Those keys' value in `vectors_lockf`: 0 freezes them, and 1 lets training change them.
        binary : bool, default False
            Whether the file is in word2vec's binary format rather than its text format.
        encoding, unicode_errors : str, default "utf8" and "strict"
            How to decode the keys, as for `bytes.decode`. Unless you pass "strict" yourself, a key
            that word2vec.c cut within a character keeps those bytes as surrogate escapes.
        """
        lockf = checks.number("lockf", lockf)
        other = KeyedVectors.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        if other.vector_size != self.vector_size:
            raise ValueError(
                f"{name_of(fname)} has vectors of {other.vector_size} values, not "
                f"{self.vector_size}; make the model with that vector_size"
            )
        shared = [key for key in self.index_to_key if key in other.key_to_index]
        self._set_rows(shared, other[shared], lockf)

    def _set_rows(self, keys: list[Any], rows: np.ndarray, lock: float) -> None:
        self.add_vectors(keys, rows, replace=True)
        self.vectors_lockf = np.array(np.broadcast_to(self.vectors_lockf, len(self)), np.float32)
        self.vectors_lockf[[self.get_index(key) for key in keys]] = lock

    def save_projector(self, folder: File, attributes: Iterable[str] = ()) -> None:
        """Write the vectors and keys as a folder for TensorBoard's embedding projector.

        Parameters
        ----------
        folder : path
            The local folder, which is made if need be.
        attributes : iterable of str, default ()
            Attributes of the keys, such as "count", to write beside them.
        """
        self._check_consistent()
        self._check_trained()
        size = self._filled_rows()
        columns = {"key": self.index_to_key[:size]}
        for name in attributes:
            if name not in self.expandos:
                raise ValueError(f"the keys have no attribute {name!r}; set it with set_vecattr")
            columns[name] = self.expandos[name][:size].tolist()
        projector.write(folder, self.vectors[:size], columns)

    def evaluate_word_pairs(
        self,
        pairs: File,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        *,
        columns: Columns | None = None,
    ) -> tuple[Any, Any, float]:
        """Correlate the cosines of pairs of words with their ratings in a file.

        Parameters
        ----------
        pairs : path or file
            A file with two words and a rating in each row, such as SimLex-999.
        delimiter : str or None, default ``"\\t"``
            What separates the fields. A file that it does not fit may use tabs, commas, semicolons
            or spaces.
        encoding : str, default "utf8"
            The file's encoding.
        restrict_vocab : int or None, default 300000
            Only the first so many keys count as known. None takes them all.
        case_insensitive : bool, default True
            Match words whatever their case. Of keys that differ only in case, the first is used.
        dummy4unknown : bool, default False
            Give a cosine of 0 to a pair with an unknown word, instead of skipping it.
        columns : sequence of str or int, optional
            In a wider table, the titles, or the numbers from 0, of the two words and the rating.

        Returns
        -------
        pearson, spearman : tuple
            SciPy's results, each of a correlation and its p-value. Papers usually quote Spearman's.
        unknown : float
            The percentage of pairs that have an unknown word.
        """
        checks.codec(encoding, "strict")
        vectors, lookup = self._test_vocabulary(restrict_vocab, case_insensitive)
        return evaluation.score_pairs(
            vectors, lookup, pairs, delimiter, encoding, dummy4unknown, columns
        )

    def evaluate_word_analogies(
        self,
        analogies: File,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Measure how often the vectors solve analogies such as "man king woman queen".

        Parameters
        ----------
        analogies : path or file
            A file of rows ``a b c d``, meaning that a is to b as c is to d, in sections that start
            with a line ``: name``.
        restrict_vocab : int or None, default 300000
            Only the first so many keys count as known. None takes them all.
        case_insensitive : bool, default True
            Match words whatever their case. Of keys that differ only in case, the first is used.
        dummy4unknown : bool, default False
            Count a question with an unknown word as wrong, instead of skipping it.
        similarity_function : {"most_similar", "most_similar_cosmul"}, default "most_similar"
            The method that answers the questions.

        Returns
        -------
        accuracy : float
            The share of right answers, from 0 to 1.
        sections : list of dict
            A dict for each section and a last one for the total, with the name as "section" and the
            lists of questions as "correct" and "incorrect".
        """
        vectors, lookup = self._test_vocabulary(restrict_vocab, case_insensitive)
        return evaluation.score_analogies(
            vectors, lookup, analogies, dummy4unknown, similarity_function
        )

    @classmethod
    def _for_plain_rows(cls, vector_size: int, dtype: DTypeLike) -> Any:
        return cls(vector_size, dtype=dtype)

    @classmethod
    def load_word2vec_format(
        cls: type[Vectors],
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = word2vec.USUAL_ERRORS,
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> Vectors:
        """Return the vectors in a word2vec file, or in GloVe's text.

        Parameters
        ----------
        fname : path or file
            The file, which may be compressed. A zip file is read in place; name one of several
            members as in ``glove.6B.zip/glove.6B.50d.txt``.
        fvocab : path or file, optional
            A file of ``word count`` rows, which gives the attribute "count". Without one, that is
            only each key's rank from the end, as in gensim.
        binary : bool, default False
            Whether the file is in word2vec's binary format rather than its text format.
        encoding, unicode_errors : str, default "utf8" and "strict"
            How to decode the keys, as for `bytes.decode`. Unless you pass "strict" yourself, a key
            that word2vec.c cut within a character keeps those bytes as surrogate escapes.
        limit : int, optional
            Read only the first so many rows, which usually hold the commonest words. 0 reads all.
        datatype : dtype, default numpy.float32
            The type to hold the values in. float16 halves the memory.
        no_header : bool, default False
            The text has no first line with the numbers of rows and columns, as GloVe's has not.
        """
        checks.codec(encoding, unicode_errors)
        limit = checks.optional_integer("limit", limit, 0) or None  # gensim takes 0 as no limit
        dtype = checks.float_type("datatype", datatype)
        if binary and no_header:
            raise NotImplementedError("a binary file always has a header; leave out no_header")
        errors = word2vec.key_errors(unicode_errors)
        counted = None if fvocab is None else read_counts(fvocab, encoding, errors)
        keys, vectors = word2vec.read(fname, binary, not no_header, encoding, errors, limit, dtype)
        counts = np.arange(len(keys), 0, -1, dtype=np.int64)
        if fvocab is not None and counted is not None:
            counts[:] = [counted.get(key, 0) for key in keys]
            # Stanford's GloVe adds "<unk>" to its vectors, and not to its vocabulary.
            if missing := [key for key in keys if key not in counted and key != "<unk>"]:
                raise ValueError(
                    f"{name_of(fvocab)} has no count for {len(missing):,} keys, such as "
                    f"{missing[0]!r}; give the file that goes with these vectors, or no fvocab"
                )
        loaded: Vectors = cls._for_plain_rows(vectors.shape[1], dtype)
        loaded._replace_all(keys, vectors, count=counts)
        return loaded

    def save_word2vec_format(
        self,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the vectors as a word2vec file, atomically.

        Parameters
        ----------
        fname : path or file
            Where to write them.
        fvocab : path or file, optional
            Where to write a ``word count`` row for each key too, with `sort_attr` as the count.
        binary : bool, default False
            Write word2vec's binary format, which is smaller and faster than its text format.
        total_vec : int, optional
            The number of rows that the header states, if you will append more sets of vectors.
        write_header : bool, default True
            Start with the numbers of rows and columns. False gives GloVe's text, and suits
            appending.
        prefix : str, default ""
            A text to put before each key.
        append : bool, default False
            Add to the end of the files instead of replacing them.
        sort_attr : str, default "count"
            Write the keys by falling value of this attribute. With no counts, they keep their
            order.
        """
        self._check_consistent()
        self._check_keys_agree()
        self._check_trained()
        order = np.delete(np.arange(self._filled_rows()), self._gap_rows())
        if sort_attr in self.expandos:
            values = self.expandos[sort_attr][order]
            order = order[::-1][np.argsort(values[::-1], kind="stable")][::-1]
        elif fvocab is not None or sort_attr not in ("count", None):
            raise ValueError(f"the keys have no attribute {sort_attr!r}; set it with set_vecattr")
        keys = word2vec.encode_keys([self.index_to_key[i] for i in order.tolist()], prefix, binary)
        total_vec = checks.optional_integer("total_vec", total_vec, 0)
        header_rows = (len(keys) if total_vec is None else total_vec) if write_header else None
        with ExitStack() as files:
            if fvocab is not None:
                counts = self.expandos[sort_attr][order].tolist()
                rows = (
                    key + f" {count}\n".encode() for key, count in zip(keys, counts, strict=True)
                )
                files.enter_context(open_to_write(fvocab, append)).write(b"".join(rows))
            stream = files.enter_context(open_to_write(fname, append))
            word2vec.write(stream, keys, self.vectors, order, binary, header_rows)

    def _test_vocabulary(
        self, first: int | None, ignore_case: bool
    ) -> tuple[np.ndarray, evaluation.Lookup]:
        _, vectors = self._searched_rows(0, None, first)
        return vectors, evaluation.Lookup(self.index_to_key[: len(vectors)], ignore_case)
