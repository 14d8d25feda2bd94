"""`KeyedVectors`: evaluation, files and changes of vocabulary, on top of the queries."""

from collections.abc import Iterable
from contextlib import ExitStack
from copy import copy
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from fastembed import _checks
from fastembed._arrays import random_rows
from fastembed._files import File, name_of, open_to_write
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

    Every query reads the rows as they are now. The cosine with a zero vector is 0.

    Parameters
    ----------
    vector_size
        The number of values in a vector.
    count
        Rows to reserve for `add_vector`.
    dtype
        float16, float32 or float64.

    Examples
    --------
    >>> wv = KeyedVectors(2)
    >>> wv.add_vectors(["cat", "kitten", "car"], [[1, 0], [4, 3], [0, 1]])
    >>> [(key, round(cosine, 2)) for key, cosine in wv.most_similar("cat")]
    [('kitten', 0.8), ('car', 0.0)]
    """

    INTERNAL: ClassVar[tuple[str, ...]] = ("derive",)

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
        """Refuse, as gensim does: inference needs the whole model."""
        raise NotImplementedError("call similarity_unseen_docs on the Doc2Vec model, not on its dv")

    @property
    def norms(self) -> np.ndarray:
        """Each row's length as it is now. Nothing is cached, so setting this does nothing."""
        return search.lengths(self.vectors)

    @norms.setter
    def norms(self, ignored: object) -> None:
        pass

    def fill_norms(self, force: bool = False) -> None:
        """Do nothing, since `norms` is always current."""

    def init_sims(self, replace: bool = False) -> None:
        """With `replace`, gensim's older name for `unit_normalize_all`."""
        if replace:
            self.unit_normalize_all()

    def word_vec(self, word: Any, use_norm: bool = False, norm: bool = False) -> np.ndarray:
        """gensim's older name for `get_vector`."""
        return self.get_vector(word, use_norm or norm)

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Give these attributes, or else all, a value for every key; a new value is 0."""
        for name, kind in zip(attrs or (), types or (), strict=True):
            self.expandos.setdefault(name, np.zeros(0, object if kind is str else kind))
        for name, old in self.expandos.items():
            more = np.zeros(max(len(self) - len(old), 0), old.dtype)
            self.expandos[name] = np.concatenate([old[: len(self)], more])

    def resize_vectors(self, seed: int = 0) -> None:
        """Give random rows to the keys that you have added to `index_to_key` yourself."""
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
            self.check_consistent()
            self._reorder(np.argsort(-self.expandos["count"].astype(float), kind="stable"))

    def _reorder(self, order: np.ndarray) -> None:
        self.vectors, self.tree = self.vectors[order], None
        self.index_to_key = [self.index_to_key[row] for row in order.tolist()]
        self.key_to_index = {key: row for row, key in enumerate(self.index_to_key)}
        self.expandos = {name: values[order] for name, values in self.expandos.items()}
        if len(self.vectors_lockf) > 1:
            self.vectors_lockf = np.asarray(self.vectors_lockf)[order]

    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Return new vectors of just these keys, as far as they have any.

        `allow_inference` admits unknown words that subwords cover. "count" is only a rank from
        the end, unless `copy_vecattrs`.
        """
        keys = [
            key
            for key in dict.fromkeys(keys)
            if (key in self if allow_inference else self.find_row(key) is not None)
        ]
        chosen = self.derive(keys, self[keys], count=np.arange(len(keys), 0, -1))
        for key in filter(self.has_index_for, keys) if copy_vecattrs else ():
            for name in self.expandos:
                chosen.set_vecattr(key, name, self.get_vecattr(key, name))
        return chosen

    def derive(self, keys: list[Any], rows: np.ndarray, **attributes: Any) -> "KeyedVectors":
        """Return plain vectors that hold these rows, for text that is split as this one's was."""
        derived = KeyedVectors(rows.shape[1])
        derived.replace_all(list(keys), rows, **{k: np.array(v) for k, v in attributes.items()})
        derived.text_splitting = copy(self.text_splitting)
        derived.text_tokenizer = self.text_tokenizer
        return derived

    def intersect_word2vec_format(
        self,
        fname: File,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = word2vec.USUAL_ERRORS,
    ) -> None:
        """Take a file's vectors for the keys that are here, with `lockf` as their lock factor."""
        lockf = _checks.number("lockf", lockf)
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
        """Write a folder for TensorBoard's projector, with these attributes beside the keys."""
        self.check_consistent()
        self.check_trained()
        size = self.filled_rows()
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
        """Correlate cosines with a file of 'word word rating' rows.

        Returns SciPy's Pearson and Spearman results, and the percentage of pairs with a word
        outside the first `restrict_vocab`. Those are skipped, or score 0 with `dummy4unknown`.
        A file that `delimiter` does not fit may use tabs, commas, semicolons or spaces. In a wider
        table, `columns` gives the titles, or the numbers from 0, of the two words and the rating.
        """
        _checks.codec(encoding, "strict")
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
        """Answer a file of 'a b c d' rows, in sections that start with ': name'.

        Returns the accuracy, and a dict of "section", "correct" and "incorrect" for each section
        and for the total. Questions with a word outside the first `restrict_vocab` are skipped,
        or wrong with `dummy4unknown`. `similarity_function` may be "most_similar_cosmul".
        """
        vectors, lookup = self._test_vocabulary(restrict_vocab, case_insensitive)
        return evaluation.score_analogies(
            vectors, lookup, analogies, dummy4unknown, similarity_function
        )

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
        """Read the first `limit` rows of a word2vec file, or of GloVe text with `no_header`.

        The "count" attribute comes from `fvocab`, a file of 'word count' rows. Without one it
        is only the rank from the end, as in gensim. A zip file is read in place; name one of
        several members as in ``glove.6B.zip/glove.6B.50d.txt``.
        """
        _checks.codec(encoding, unicode_errors)
        limit = _checks.optional_integer("limit", limit, 0) or None  # gensim takes 0 as no limit
        dtype = _checks.float_type("datatype", datatype)
        if binary and no_header:
            raise NotImplementedError("a binary file always has a header; leave out no_header")
        errors = word2vec.key_errors(unicode_errors)
        counted = None if fvocab is None else read_counts(fvocab, encoding, errors)
        keys, vectors = word2vec.read(
            fname, binary, not no_header, encoding, unicode_errors, limit, dtype
        )
        counts = np.arange(len(keys), 0, -1, dtype=np.int64)
        if fvocab is not None and counted is not None:
            counts[:] = [counted.get(key, 0) for key in keys]
            # Stanford's GloVe adds "<unk>" to its vectors, and not to its vocabulary.
            if missing := [key for key in keys if key not in counted and key != "<unk>"]:
                raise ValueError(
                    f"{name_of(fvocab)} has no count for {len(missing):,} keys, such as "
                    f"{missing[0]!r}; give the file that goes with these vectors, or no fvocab"
                )
        loaded = cls(vectors.shape[1], dtype=dtype)
        loaded.replace_all(keys, vectors, count=counts)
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
        """Write a word2vec file atomically, by falling `sort_attr` if the keys have it.

        `fvocab` gets 'word count' rows. ``write_header=False`` gives GloVe text. `prefix` goes
        before each key. To join several sets, state `total_vec` and `append` to the first.
        """
        self.check_consistent()
        self.check_trained()
        order = np.delete(np.arange(self.filled_rows()), self.gap_rows())
        if sort_attr in self.expandos:
            values = self.expandos[sort_attr][order]
            order = order[::-1][np.argsort(values[::-1], kind="stable")][::-1]
        elif fvocab is not None or sort_attr not in ("count", None):
            raise ValueError(f"the keys have no attribute {sort_attr!r}; set it with set_vecattr")
        keys = word2vec.encode_keys([self.index_to_key[i] for i in order.tolist()], prefix, binary)
        total_vec = _checks.optional_integer("total_vec", total_vec, 0)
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
        _, vectors = self.searched_rows(0, None, first)
        return vectors, evaluation.Lookup(self.index_to_key[: len(vectors)], ignore_case)
