"""Searching texts: one way from a collection and a query to the nearest texts."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastembed._base import checks
from fastembed._base.threads import thread_count
from fastembed.analysis.means import WordMeans
from fastembed.corpus.base import Corpus, HeldIds, Holding
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.unsplit import check_spaced
from fastembed.counts.reduction import check_settings, decompose
from fastembed.counts.sparse import SparseVectors
from fastembed.counts.term_weights import TermWeights
from fastembed.files.records import Field as Column
from fastembed.files.records import Fields
from fastembed.formats.fields import Array, Field, Keys, Part
from fastembed.formats.saveable import Saveable
from fastembed.models.doc2vec import Doc2Vec
from fastembed.text.splitter import RAW_TEXT, Splitter, Tokenize
from fastembed.vectors import search
from fastembed.vectors.coverage import vectors_of

_Settings = dict[str, Any]

_MODEL_OF: dict[str, type[Saveable]] = {
    "tfidf": TermWeights,
    "lsa": TermWeights,
    "pooling": WordMeans,
    "doc2vec": Doc2Vec,
}
METHODS = tuple(_MODEL_OF)
_SIZE = 300  # of the vectors that LSA and doc2vec learn
_COUNTS: _Settings = {"tf": "log"}
_POOLING: _Settings = {"weighting": "sif", "a": 1e-4, "normalize_words": True}
_MANY_TEXTS = 100  # among fewer, the strongest direction is a subject, and must not be removed
# A query is short and rests on rare words. With negative sampling, those are hardly learnt.
_DOC2VEC: _Settings = {"dm": 0, "hs": 1, "negative": 0, "min_count": 1, "epochs": 20, "workers": -1}
_DOC2VEC["vector_size"] = _SIZE
_SMALL_COLLECTION = 500_000  # characters; a smaller one needs every word, and more passes
_SMALL_DOC2VEC: _Settings = {"sample": 0, "epochs": 100}
_QUERY_EPOCHS = 100  # a few words need many passes to leave their random start
_LEAST_SCORE = 1e-5  # below this, a cosine is rounding


class Hit(NamedTuple):
    """A text that `TextIndex.search` found.

    Parameters
    ----------
    key : str, int or tuple
        Its value in `tag_field`, its file's name within a folder, or else its number from 0.
    score : float
        Its cosine with the query, up to 1. Scores of different methods cannot be compared.
    text : str
        The text as it was written.

    Examples
    --------
    >>> key, score, text = TextIndex(["A cat.", "A dog."]).search("dog")[0]
    >>> key, round(score, 2), text
    (1, 0.81, 'A dog.')
    """

    key: Any
    score: float
    text: str


class TextIndex(Saveable):
    """Finds the texts that best match a query, by TF-IDF, LSA, pooling or doc2vec.

    The index holds its texts, in memory and in the file that `save` writes.

    Parameters
    ----------
    texts : strings, table or path
        A list or column of strings; a data frame or a dict of columns; a file with a text on each
        line or in each record; or a folder with a text in each file.
    method : {"tfidf", "lsa", "pooling", "doc2vec"}, default "tfidf"
        "tfidf" matches the query's own words, and is the best for names and keywords. "pooling"
        compares means of word vectors, so it also finds texts that use other words. "lsa" and
        "doc2vec" learn dense vectors from the texts alone, and need thousands of them.
    vectors : KeyedVectors or model, optional
        For "pooling", the word vectors. For "doc2vec", a trained `Doc2Vec` to infer with, in place
        of training one.
    text_field, tag_field : str or int, optional
        The columns of a table that hold the texts, by default "text", and their names. A list of
        several columns of text is joined.
    lowercase, tokenize : bool, optional
        Whether to lower-case texts and queries, and to split them at punctuation as well as at
        spaces. Both are on, unless `vectors` remember another rule or have capitals.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode files, as for `bytes.decode`.
    **settings
        Arguments of `Tfidf`, `Pooler` or `Doc2Vec`, whose defaults here suit searching. "lsa" takes
        those of `Tfidf`, `seed`, and `vector_size`, which is 300 by default.

    Attributes
    ----------
    keys, texts : list
        Each text's name or number, and the text itself.
    model : object
        What turns words into vectors: the fitted weights, or the `Doc2Vec`.

    Examples
    --------
    >>> index = TextIndex(["The cat sat.", "Dogs bark at cats!", "A red car."])
    >>> [hit.text for hit in index.search("red CAR")]
    ['A red car.']
    """

    _file_kind = "TextIndex"
    _saved_fields = (
        *(
            Field("method"),
            Field("_splitter", "splitting", saved_as=Splitter.saved, loaded_as=Splitter.loaded),
        ),
        *(Keys("keys"), Keys("texts")),
        Part("model", kind=Saveable),
        Part("_postings", "postings", kind=SparseVectors, default=None),
        Array("_directions", "directions", ndim=2, default=None),
        Array("_rows", "rows", ndim=2, default=None),
    )
    model: Any
    _postings: SparseVectors | None = None  # for TF-IDF, each term's weight in each text
    _directions: np.ndarray | None = None  # for LSA, the map from terms to dense vectors
    _rows: Any = None  # for all but TF-IDF, each text's dense vector

    def __init__(
        self,
        texts: Any,
        method: str = "tfidf",
        *,
        vectors: Any = None,
        text_field: Column | Sequence[Column] | None = None,
        tag_field: str | int | None = None,
        lowercase: bool | None = None,
        tokenize: Tokenize | None = None,
        encoding: str | None = None,
        unicode_errors: str | None = None,
        **settings: Any,
    ) -> None:
        _check_choice(method, vectors, settings)
        self.method = method
        self._splitter = _usual_splitter(vectors).given(lowercase, tokenize)
        reading = Reading.of(
            Splitter(), "documents", Fields(text_field, tag_field), encoding, unicode_errors
        )
        tags, self.texts = (corpus := open_corpus(texts, reading)).named_texts()
        if not any(map(str.strip, self.texts)):
            raise ValueError(f"there is no text to index in {corpus.name}; give some")
        self.keys = [each[0] if len(each) == 1 else tuple(each) for each in tags]
        split = open_corpus(self.texts, Reading(self._splitter, "documents"))
        encoded = split.encode(Holding(thread_count(-1), packs=False))
        if not (self._splitter.tokenizer or self._splitter.separators):
            check_spaced(encoded.keys, encoded.ids)
        words = HeldIds(encoded, None, is_tagged=True)
        if method == "pooling":
            usual: _Settings = _POOLING | {"components": int(len(self) >= _MANY_TEXTS)}
            self.model = WordMeans(vectors.wv, **usual | settings)
            self._rows = self.model.fit_transform(words)
        elif method == "doc2vec":
            self._fit_doc2vec(words, vectors, settings)
        else:
            self._fit_counts(words, settings)
        if self._rows is not None and not self._rows.any():
            raise ValueError("no text has a word that the vectors know; check their language")

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"TextIndex<{self.method}, {len(self)} texts>"

    def search(self, query: str, topn: int = 10) -> list[Hit]:
        """Find the texts that best match a query.

        Parameters
        ----------
        query : str
            A few words, or a whole text.
        topn : int, default 10
            The most texts to return.

        Returns
        -------
        list of Hit
            The key, score and text of each, the best first. Only scores above 0 count, so a query
            with no known word finds nothing.
        """
        return self.search_batch([query], topn)[0]

    def search_batch(self, queries: Iterable[str], topn: int = 10) -> list[list[Hit]]:
        """Search for many queries, faster than one by one.

        Parameters
        ----------
        queries : iterable of str
            The queries.
        topn : int, default 10
            The most texts to return for each.

        Returns
        -------
        list of lists of Hit
            The result of `search` for each query.
        """
        topn = checks.integer("topn", topn, 1)
        if isinstance(queries, str):
            raise TypeError("queries must be a list of strings; for one query, call search")
        found = []
        for scores in self._scores([self.split(query) for query in _queries_in(queries)]):
            rows = np.flatnonzero(scores > _LEAST_SCORE)
            places, cosines = search.best(scores[rows], topn, ())
            hits = zip(rows[places].tolist(), cosines, strict=True)
            found.append([Hit(self.keys[row], score, self.texts[row]) for row, score in hits])
        return found

    def split(self, text: str) -> list[str]:
        """Split a text into words as the index does, to see what a query looks for.

        Parameters
        ----------
        text : str
            A query or a text.

        Returns
        -------
        list of str
            Its words, whether the index knows them or not.
        """
        if not isinstance(text, str):
            raise TypeError(
                f"a query must be a string, not a {type(text).__name__}; join its words"
            )
        has_function = self._splitter.tokenizer is not None  # which is set on the vectors
        return list(self.model.wv.split_text(text)) if has_function else self._splitter.split(text)

    def _fit_counts(self, words: Corpus, settings: dict[str, Any]) -> None:
        size, seed = settings.pop("vector_size", None), settings.pop("seed", 1)
        check_settings(_SIZE if size is None else size, 1, seed)
        self.model = TermWeights(**_COUNTS | settings)
        matrix = self.model.fit_transform(words).astype(np.float32)
        if self.method == "tfidf":
            self._postings = SparseVectors(matrix.T)
        else:
            directions = decompose(matrix, size or min(_SIZE, *matrix.shape), seed, -1)[2]
            self._directions = np.ascontiguousarray(directions, np.float32)
            self._rows = matrix @ self._directions

    def _fit_doc2vec(self, words: Corpus, given: Any, settings: dict[str, Any]) -> None:
        if given is None:
            is_small = sum(map(len, self.texts)) < _SMALL_COLLECTION
            usual: _Settings = _DOC2VEC | (_SMALL_DOC2VEC if is_small else {})
            self.model = Doc2Vec(words, **usual | settings)
            rows = self.model.dv.vectors
        else:
            self.model, rows = given, given.infer_vectors(words)
        self._rows = rows * self._has_known_word(each.words for each in words)

    def _has_known_word(self, texts: Iterable[list[str]]) -> np.ndarray:
        """Doc2vec gives the other texts a random vector, which must not match anything."""
        known = self.model.wv.key_to_index.keys()
        return np.array([not known.isdisjoint(words) for words in texts])[:, None]

    def _scores(self, queries: list[list[str]]) -> Iterator[np.ndarray]:
        """Return each query's cosines with all the texts."""
        if not queries:
            return iter(())
        if self.method == "doc2vec":
            epochs = max(_QUERY_EPOCHS, self.model.epochs)
            rows = self.model.infer_vectors(queries, epochs=epochs) * self._has_known_word(queries)
        else:
            rows = self.model.transform(queries)
        if (postings := self._postings) is not None:
            rows = rows.astype(np.float32)
            return ((rows[[at]] @ postings.matrix).toarray()[0] for at in range(len(queries)))
        if self._directions is not None:
            rows = rows.astype(np.float32) @ self._directions
        if len(queries) == 1:
            return iter([search.cosines(self._rows, search.unit(rows[0]))])
        return search.batched_cosines(self._rows, search.unit(rows))

    def _finish_loading(self) -> None:
        if self.method not in METHODS or self.model._file_kind != _MODEL_OF[self.method]._file_kind:
            raise ValueError("its model does not fit its method")
        parts = self._postings and self._postings.matrix, self._directions, self._rows
        shapes, texts = [getattr(part, "shape", None) for part in parts], len(self.texts)
        if self.method == "tfidf":
            expected: list[Any] = [(len(self.model.idf_), texts), None, None]
        elif self.method == "lsa":
            size = (shapes[1] or (0, 0))[1]
            expected = [None, (len(self.model.idf_), size), (texts, size)]
        else:
            expected = [None, None, (texts, self.model.wv.vector_size)]
        if shapes != expected or len(self.keys) != texts:
            raise ValueError("its vectors do not fit its texts")


def _check_choice(method: str, vectors: Any, settings: dict[str, Any]) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, not {method!r}")
    if method == "pooling":
        if vectors is None:
            raise ValueError("pooling averages word vectors; train some, and give them as vectors")
        vectors_of(vectors)
    elif vectors is not None and not (method == "doc2vec" and isinstance(vectors, Doc2Vec)):
        raise ValueError(f"{method} has no use for word vectors; choose the method pooling")
    if method == "doc2vec" and vectors is None:
        return  # the model checks its own arguments
    allowed = set() if method == "doc2vec" else {*inspect.signature(_MODEL_OF[method]).parameters}
    allowed = allowed - {"wv", "norm"} | ({"vector_size", "seed"} if method == "lsa" else set())
    if unused := sorted(settings.keys() - allowed):
        owner = "a trained doc2vec model" if method == "doc2vec" else method
        raise TypeError(f"{owner} takes no {' or '.join(unused)}; leave it out")


def _usual_splitter(vectors: Any) -> Splitter:
    """Texts must be split as the vectors' words were."""
    if vectors is None:
        return RAW_TEXT
    splitter: Splitter = vectors.wv._splitter_for_texts()
    return splitter if vectors.wv._splitter else splitter.given(tokenize=True)


def _queries_in(queries: Any) -> Iterator[str]:
    runs = open_corpus(queries, Reading(Splitter(), "rows")).texts.runs()
    return (text for run in runs for text in run.texts)
