"""Searching texts: one way from a collection and a query to the nearest texts."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastembed._base import checks
from fastembed._base.threads import thread_count
from fastembed.analysis.means import WordMeans
from fastembed.corpus.base import Corpus, HeldIds, Holding
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.frames import as_list
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.terms import stemmed
from fastembed.corpus.unsplit import check_spaced
from fastembed.counts.bm25 import BM25
from fastembed.counts.reduction import check_settings, decompose
from fastembed.counts.sparse import SparseVectors
from fastembed.counts.term_weights import TermWeights
from fastembed.files.cells import identity
from fastembed.files.records import Field as Column
from fastembed.files.records import Fields
from fastembed.formats.fields import Array, Field, Keys, Part
from fastembed.formats.saveable import Saveable
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.encoder import TextEncoder, splitter_for
from fastembed.text.language import checked_language, terms_of
from fastembed.text.splitter import Splitter, Tokenize
from fastembed.text.stop_words import stop_word_set
from fastembed.vectors import search

_Settings = dict[str, Any]

_MODEL_OF: dict[str, type[Saveable]] = {
    "bm25": BM25,
    "encoder": TextEncoder,
    "hybrid": TextEncoder,
    "tfidf": TermWeights,
    "lsa": TermWeights,
    "pooling": WordMeans,
    "doc2vec": Doc2Vec,
}
METHODS = tuple(_MODEL_OF)
_SIZE = 300  # of the vectors that LSA and doc2vec learn
_COUNTS: _Settings = {"tf": "log"}
_POOLING: _Settings = {"weighting": "sif", "a": 1e-4, "normalize_words": True}
# Rare words decide a search. They need more room and more passes than topics do.
_ENCODER: _Settings = {"vector_size": 512, "epochs": 30}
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
        How well it matches: up to 1, except for BM25. Methods cannot be compared by their scores.
    text : str
        The text as it was written.

    Examples
    --------
    >>> key, score, text = TextIndex(["A cat.", "A dog."]).search("dog")[0]
    >>> key, round(score, 2), text
    (1, 0.28, 'A dog.')
    """

    key: Any
    score: float
    text: str


class TextIndex(Saveable):
    """Finds the texts that best match a query, by their words, by their meaning, or by both.

    The index holds its texts, in memory and in the file that `save` writes.

    Parameters
    ----------
    texts : strings, table or path
        A list or column of strings; a data frame or a dict of columns; a file with a text on each
        line or in each record; or a folder with a text in each file.
    method : {"bm25", "encoder", "hybrid", "tfidf", "lsa", "pooling", "doc2vec"}, optional
        "bm25" matches the query's own words, and needs no training. "encoder" trains a
        `TextEncoder` on the texts, so it also finds those that use other words. "hybrid" joins the
        two, and finds the most. "pooling" compares means of word vectors. The default is "bm25",
        unless you give a setting that only "tfidf" has.
    language : str, optional
        Match words by their Snowball stems in this language. "english" also drops stop words.
    vectors : KeyedVectors or model, optional
        A trained `TextEncoder` or `Doc2Vec` for those methods to use, in place of training one. Or
        word vectors, for "pooling" to average or for an encoder to start from.
    text_field, tag_field : str or int, optional
        The columns of a table that hold the texts, by default "text", and their names. A list of
        several columns of text is joined.
    lowercase, tokenize : bool, optional
        Whether to lower-case texts and queries, and to split them at punctuation as well as at
        spaces. Both are on, unless `vectors` remember another rule or have capitals.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode files, as for `bytes.decode`.
    **settings
        For BM25, `k1` (1.5), `b` (0.75) and `stop_words`. Otherwise arguments of `TextEncoder`,
        `Tfidf`, `Pooler` or `Doc2Vec`, whose defaults here suit searching. "lsa" takes those of
        `Tfidf`, `seed`, and `vector_size`, which is 300 by default.

    Attributes
    ----------
    keys, texts : list
        Each text's name or number, and the text itself.
    model : object
        What turns words into vectors: the fitted weights, the `TextEncoder` or the `Doc2Vec`.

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
        Field("language", default=None),
        Part("_matcher", "matcher", kind=BM25, default=None),
    )
    model: Any
    language: str | None = None
    _matcher: BM25 | None = None  # for the hybrid, beside its encoder
    _postings: SparseVectors | None = None  # for TF-IDF, each term's weight in each text
    _directions: np.ndarray | None = None  # for LSA, the map from terms to dense vectors
    _rows: Any = None  # for all but BM25 and TF-IDF, each text's dense vector

    def __init__(
        self,
        texts: Any,
        method: str | None = None,
        *,
        language: str | None = None,
        vectors: Any = None,
        text_field: Column | Sequence[Column] | None = None,
        tag_field: str | int | None = None,
        lowercase: bool | None = None,
        tokenize: Tokenize | None = None,
        encoding: str | None = None,
        unicode_errors: str | None = None,
        **settings: Any,
    ) -> None:
        is_tfidf = bool(settings.keys() & _arguments(TermWeights) - _arguments(BM25))
        self.method = method = ("tfidf" if is_tfidf else "bm25") if method is None else method
        self.language = checked_language("language", language)
        _check_choice(method, vectors, language, settings)
        if language and settings.get("stop_words"):  # they are compared with stems
            settings["stop_words"] = self._terms(list(stop_word_set(settings["stop_words"])))
        self._splitter = splitter_for(vectors).given(lowercase, tokenize)
        if _is_trained(method, vectors) and isinstance(vectors, TextEncoder):
            if language not in (None, vectors.language) or self._splitter != splitter_for(vectors):
                raise ValueError("the encoder has its own language and splitting; leave those out")
            self.language = vectors.language
        self.keys: list[Any] = []
        self.texts: list[str] = []
        fields = Fields(text_field, tag_field)
        self.keys, self.texts = self._read(texts, fields, encoding, unicode_errors)
        words = self._words(self.texts)
        terms = stemmed(words, self.language)
        documents = HeldIds(terms, None, is_tagged=True)
        if method in ("bm25", "hybrid"):
            matcher = BM25(**{x: settings.pop(x) for x in _arguments(BM25) & settings.keys()})
            matcher.add(terms)
            setattr(self, "model" if method == "bm25" else "_matcher", matcher)
        if method in ("encoder", "hybrid"):
            self._fit_encoder(HeldIds(words, self._splitter), vectors, settings)
        elif method == "pooling":
            usual: _Settings = _POOLING | {"components": int(len(self) >= _MANY_TEXTS)}
            self.model = WordMeans(vectors.wv, **usual | settings)
            self._rows = self.model.fit_transform(documents)
        elif method == "doc2vec":
            self._fit_doc2vec(documents, vectors, settings)
        elif method != "bm25":
            self._fit_counts(documents, settings)
        if self._rows is not None and not self._rows.any():
            raise ValueError("no text has a word that the vectors know; check their language")

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"TextIndex<{self.method}, {len(self)} texts>"

    def search(self, query: str, topn: int = 10, among: Iterable[Any] | None = None) -> list[Hit]:
        """Find the texts that best match a query.

        Parameters
        ----------
        query : str
            A few words, or a whole text.
        topn : int, default 10
            The most texts to return.
        among : iterable, optional
            The keys of the texts to choose among. Any that the index lacks are skipped.

        Returns
        -------
        list of Hit
            The key, score and text of each, the best first. Only scores above 0 count, so a query
            with no known word finds nothing.
        """
        return self.search_batch([query], topn, among)[0]

    def search_batch(
        self, queries: Iterable[str], topn: int = 10, among: Iterable[Any] | None = None
    ) -> list[list[Hit]]:
        """Search for many queries, faster than one by one.

        Parameters
        ----------
        queries : iterable of str
            The queries.
        topn : int, default 10
            The most texts to return for each.
        among : iterable, optional
            The keys of the texts to choose among. Any that the index lacks are skipped.

        Returns
        -------
        list of lists of Hit
            The result of `search` for each query.
        """
        topn = checks.integer("topn", topn, 1)
        if isinstance(queries, str):
            raise TypeError("queries must be a list of strings; for one query, call search")
        found, allowed = [], self._rows_named(among)
        for scores in self._scores([self._split(query) for query in _queries_in(queries)]):
            rows = np.flatnonzero((scores > _LEAST_SCORE) & allowed)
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
            Its words or their stems, whether the index knows them or not.
        """
        return self._terms(self._split(text))

    def add(
        self,
        texts: Any,
        *,
        text_field: Column | Sequence[Column] | None = None,
        tag_field: str | int | None = None,
        encoding: str | None = None,
        unicode_errors: str | None = None,
    ) -> None:
        """Add texts without training. Only BM25, alone or in the hybrid, learns their new words.

        Parameters
        ----------
        texts : strings, table or path
            As for the constructor. Texts without names are numbered on from the last.
        text_field, tag_field : str or int, optional
            The columns of a table that hold the texts and their names.
        encoding, unicode_errors : str, default "utf-8" and "strict"
            How to decode files.
        """
        from scipy.sparse import hstack

        keys, texts = self._read(texts, Fields(text_field, tag_field), encoding, unicode_errors)
        words = self._words(texts)
        rows = None if self.method == "bm25" else self._vectors(list(words.decoded()))
        if self._bm25:
            self._bm25.add(stemmed(words, self.language))
        if self._postings is not None and rows is not None:
            self._postings = SparseVectors(hstack([self._postings.matrix, rows.T], format="csr"))
        elif rows is not None:
            self._rows = np.vstack([self._rows, rows])
        self.keys, self.texts = self.keys + keys, self.texts + texts
        vars(self).pop("_places", None)

    @property
    def _bm25(self) -> BM25 | None:
        return self.model if self.method == "bm25" else self._matcher

    @cached_property
    def _places(self) -> dict[Any, list[int]]:
        """The texts that each name stands for, by its `identity`."""
        places: dict[Any, list[int]] = {}
        for at, key in enumerate(self.keys):
            for name in (key, *key) if isinstance(key, tuple) else (key,):
                places.setdefault(identity(name), []).append(at)
        return places

    def _rows_named(self, among: Any) -> np.ndarray | bool:
        if among is None:
            return True
        if isinstance(among := as_list(among), str) or not isinstance(among, Iterable):
            raise TypeError(f"among must be a list of keys, not {among!r:.40}")
        allowed, keys = np.zeros(len(self), bool), list(among)
        allowed[[at for key in keys for at in self._places.get(identity(key), ())]] = True
        if keys and not allowed.any():
            raise ValueError(f"the index has no key of among, such as {keys[0]!r:.40}; check them")
        return allowed

    def _read(self, source: Any, fields: Fields, *decoding: Any) -> tuple[list[Any], list[str]]:
        corpus = open_corpus(source, Reading.of(Splitter(), "documents", fields, *decoding))
        tags, texts = corpus.named_texts()
        if not any(map(str.strip, texts)):
            raise ValueError(f"there is no text to index in {corpus.name}; give some")
        keys = [each[0] if len(each) == 1 else tuple(each) for each in tags]
        if fields.tag is None and keys == list(range(len(keys))):
            keys = [len(self) + number for number in keys]
        return keys, texts

    def _words(self, texts: list[str]) -> Encoded:
        splitter = self._splitter
        if splitter.tokenizer is not None and hasattr(self, "model"):  # see `_split`
            splitter = splitter.given(tokenizer=self.model.wv.text_tokenizer)
        split = open_corpus(texts, Reading(splitter, "documents"))
        encoded = split.encode(Holding(thread_count(-1), packs=False))
        if not (splitter.tokenizer or splitter.separators):
            check_spaced(encoded.keys, encoded.ids)
        return encoded

    def _terms(self, words: list[str]) -> list[str]:
        return [term for term in terms_of(words, self.language) if term is not None]

    def _split(self, text: str) -> list[str]:
        if not isinstance(text, str):
            raise TypeError(
                f"a query must be a string, not a {type(text).__name__}; join its words"
            )
        has_function = self._splitter.tokenizer is not None  # which is set on the vectors
        return list(self.model.wv.split_text(text)) if has_function else self._splitter.split(text)

    def _fit_encoder(self, words: Corpus, given: Any, settings: _Settings) -> None:
        self.model = given
        if not isinstance(given, TextEncoder):
            usual: _Settings = _ENCODER | ({} if given is None else {"vector_size": None})
            self.model = TextEncoder(language=self.language, vectors=given, **usual | settings)
            self.model.fit(words)
            self.model.vectors = None  # which it has copied
        self._rows = self.model.transform(words)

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

    def _vectors(self, words: list[list[str]]) -> Any:
        """Return the texts' rows, which are sparse for TF-IDF."""
        if isinstance(self.model, TextEncoder):  # which finds the stems itself
            return self.model.transform(words)
        terms = list(map(self._terms, words))
        if self.method == "doc2vec":
            epochs = max(_QUERY_EPOCHS, self.model.epochs)
            return self.model.infer_vectors(terms, epochs=epochs) * self._has_known_word(terms)
        rows = self.model.transform(terms)
        if self.method == "pooling":
            return rows
        rows = rows.astype(np.float32)
        return rows if self._directions is None else rows @ self._directions

    def _scores(self, queries: list[list[str]]) -> Iterator[np.ndarray]:
        """Return each query's scores for all the texts."""
        if not (queries and (matcher := self._bm25)):
            return self._cosines(queries) if queries else iter(())
        matches = map(matcher.scores, map(self._terms, queries))
        return matches if self.method == "bm25" else map(_fused, matches, self._cosines(queries))

    def _cosines(self, queries: list[list[str]]) -> Iterator[np.ndarray]:
        rows = self._vectors(queries)
        if (postings := self._postings) is not None:
            return ((rows[[at]] @ postings.matrix).toarray()[0] for at in range(len(queries)))
        if len(queries) == 1:
            return iter([search.cosines(self._rows, search.unit(rows[0]))])
        return search.batched_cosines(self._rows, search.unit(rows))

    def _finish_loading(self) -> None:
        checked_language("its language", self.language)
        if self.method not in METHODS or self.model._file_kind != _MODEL_OF[self.method]._file_kind:
            raise ValueError("its model does not fit its method")
        parts = self._postings and self._postings.matrix, self._directions, self._rows
        shapes, texts = [getattr(part, "shape", None) for part in parts], len(self.texts)
        if self.method == "bm25":
            expected: list[Any] = [None, None, None]
        elif self.method == "tfidf":
            expected = [(len(self.model.idf_), texts), None, None]
        elif self.method == "lsa":
            size = (shapes[1] or (0, 0))[1]
            expected = [None, (len(self.model.idf_), size), (texts, size)]
        else:
            expected = [None, None, (texts, self.model.wv.vector_size)]
        counted = {len(self._bm25 or ())} if self.method in ("bm25", "hybrid") else {texts}
        if shapes != expected or counted != {texts} or len(self.keys) != texts:
            raise ValueError("its vectors do not fit its texts")


def _fused(matches: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Return the mean of two methods' scores, each as a share of its best."""
    first, second = (np.maximum(x, 0) / max(x.max(), _LEAST_SCORE) for x in (matches, cosines))
    return np.asarray((first + second) / 2)


def _arguments(kind: type) -> set[str]:
    return set(inspect.signature(kind).parameters)


def _is_trained(method: str, vectors: Any) -> bool:
    return method != "pooling" and isinstance(vectors, _MODEL_OF[method])


def _check_choice(method: str, vectors: Any, language: str | None, settings: _Settings) -> None:
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, not {method!r}")
    is_trained = _is_trained(method, vectors)
    if method == "pooling" and vectors is None:
        raise ValueError("pooling averages word vectors; train some, and give them as vectors")
    if not (vectors is None or is_trained or method in ("pooling", "encoder", "hybrid")):
        raise ValueError(f"{method} has no use for word vectors; choose pooling, encoder or hybrid")
    if language and vectors is not None and method in ("pooling", "doc2vec"):
        raise ValueError("these vectors are for whole words, and not for stems; leave out language")
    if method == "doc2vec" and vectors is None:
        return  # the model checks its own arguments
    allowed = set() if is_trained else _arguments(_MODEL_OF[method]) - {"wv", "norm"}
    allowed |= {"lsa": {"vector_size", "seed"}, "hybrid": {"k1", "b"}}.get(method, set())
    if unused := sorted(settings.keys() - allowed):
        owner = f"a trained {method} model" if is_trained else method
        raise TypeError(f"{owner} takes no {' or '.join(unused)}; leave it out")


def _queries_in(queries: Any) -> Iterator[str]:
    runs = open_corpus(queries, Reading(Splitter(), "rows")).texts.runs()
    return (text for run in runs for text in run.texts)
