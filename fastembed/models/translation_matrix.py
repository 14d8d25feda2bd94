"""gensim's translation classes. `fastembed.analysis.Alignment` offers more."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.analysis.alignment import Alignment, fit_map
from fastembed.formats.fields import Array, Field, Part
from fastembed.formats.links import as_links
from fastembed.formats.saveable import Saveable
from fastembed.models.doc2vec import Doc2Vec
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["BackMappingTranslationMatrix", "Space", "TranslationMatrix"]


class Space:
    """Some words, and a matrix `mat` with a row for each."""

    def __init__(self, matrix: Any, index2word: list[Any]) -> None:
        self.mat, self.index2word = matrix, index2word
        self.word2index = {word: row for row, word in enumerate(index2word)}

    @classmethod
    def build(cls, lang_vec: KeyedVectors, lexicon: Iterable[Any] | None = None) -> "Space":
        words = list(lang_vec.index_to_key if lexicon is None else lexicon)
        return cls(np.array(lang_vec.vectors) if lexicon is None else lang_vec[words], words)

    def normalize(self) -> None:
        self.mat = search.unit(np.asarray(self.mat))


def _fields(side: type[Saveable]) -> tuple[Field, ...]:
    sides = (Part(f"{key}_lang_vec", key, kind=side) for key in ("source", "target"))
    return *sides, Array("translation_matrix", "matrix", default=None)


class _Translator(Saveable):
    _file_kind = "Translator"
    _own_attributes = frozenset(
        {"random_state", "tagged_docs"}
        | {"source_word", "target_word", "source_space", "target_space"}
    )

    def __init__(self, source: Any, target: Any, random_state: Any) -> None:
        self.source_lang_vec, self.target_lang_vec = source, target
        is_made = isinstance(random_state, np.random.RandomState)
        self.random_state = random_state if is_made else np.random.RandomState(random_state)
        self.translation_matrix: np.ndarray | None = None

    def _matrix(self) -> np.ndarray:
        if self.translation_matrix is None:
            raise RuntimeError("there is no translation matrix yet; call train first")
        return self.translation_matrix

    def _finish_loading(self) -> None:
        self.random_state = np.random.RandomState()


class TranslationMatrix(_Translator):
    """The least-squares map between two languages' unit vectors (Mikolov et al. 2013).

    This is gensim's interface. `fastembed.analysis.Alignment` offers more.

    Parameters
    ----------
    source_lang_vec, target_lang_vec : KeyedVectors
        The vectors of the language to translate from, and of the language to translate into.
    word_pairs : list of (str, str) or path, optional
        Known translations. If you give them, `train` is called at once.
    random_state : int or numpy.random.RandomState, optional
        The seed for the words that `translate` samples with `gc`.

    Attributes
    ----------
    translation_matrix : ndarray or None
        Once trained, a source vector ``x`` maps to ``x @ translation_matrix``.

    Examples
    --------
    >>> english, french = KeyedVectors(2), KeyedVectors(2)
    >>> english.add_vectors(["cat", "dog", "pet"], [[1, 0], [0, 1], [1, 1]])
    >>> french.add_vectors(["chat", "chien", "animal"], [[0, 1], [1, 0], [1, 1]])
    >>> model = TranslationMatrix(english, french, [("cat", "chat"), ("dog", "chien")])
    >>> model.translate("pet", topn=1)["pet"]
    ['animal']
    """

    _file_kind = "TranslationMatrix"
    _saved_fields = _fields(KeyedVectors)

    def __init__(
        self,
        source_lang_vec: KeyedVectors,
        target_lang_vec: KeyedVectors,
        word_pairs: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(source_lang_vec, target_lang_vec, random_state)
        if word_pairs is not None:
            self.train(word_pairs)

    def train(self, word_pairs: Any) -> None:
        """Fit the map to known translations.

        Parameters
        ----------
        word_pairs : list of (str, str) or path
            Pairs of a source word and a target word. Unlike gensim, it skips and logs the pairs
            that have an unknown word.
        """
        links = as_links(word_pairs, "source target")
        sides = self.source_lang_vec, self.target_lang_vec
        self.translation_matrix = Alignment(*sides, links, "linear").matrix.astype(np.float32)
        self.source_word, self.target_word, _ = zip(*links, strict=True)
        self.source_space, self.target_space = (
            Space.build(wv, [word for word in dict.fromkeys(words) if word in wv])
            for wv, words in zip(sides, (self.source_word, self.target_word), strict=True)
        )
        self.source_space.normalize()
        self.target_space.normalize()

    def apply_transmat(self, words_space: Space) -> Space:
        """Return a new `Space` with the same words, whose rows are mapped to the target language.

        Parameters
        ----------
        words_space : Space
            Source words as `index2word` and their vectors as `mat`, such as `source_space`.
        """
        return Space(words_space.mat @ self._matrix(), words_space.index2word)

    def translate(
        self,
        source_words: Any,
        topn: int = 5,
        gc: int = 0,
        sample_num: int | None = None,
        source_lang_vec: KeyedVectors | None = None,
        target_lang_vec: KeyedVectors | None = None,
    ) -> dict[Any, list[Any]]:
        """Return a dict from each source word to a list of its translations, best first.

        Parameters
        ----------
        source_words : str or list of str
            The words to translate.
        topn : int, default 5
            The number of translations for each word.
        gc : {0, 1}, default 0
            1 applies the global correction of Dinu et al. 2015, against targets that are near to
            everything. It prefers the targets for which the word ranks highest among the given
            words and `sample_num` random others.
        sample_num : int, optional
            The number of those other source words. `gc` needs it.
        source_lang_vec, target_lang_vec : KeyedVectors, optional
            Vectors to use in place of the model's own.
        """
        source = self.source_lang_vec if source_lang_vec is None else source_lang_vec
        target = self.target_lang_vec if target_lang_vec is None else target_lang_vec
        words = [source_words] if isinstance(source_words, str) else [*dict.fromkeys(source_words)]
        topn, rivals = checks.integer("topn", topn, 1), []
        if gc:
            if sample_num is None:
                raise RuntimeError("gc needs sample_num, the number of other words to rank among")
            asked, count = set(words), checks.integer("sample_num", sample_num, 0)
            others = [key for key in source.index_to_key if key not in asked]
            rivals = [others[at] for at in self.random_state.permutation(len(others))[:count]]
        queries = search.unit(source[words + rivals]) @ self._matrix()
        if gc:
            scores = search.unit(target.vectors) @ queries.T
            costs = ((scores > own[:, None]).sum(axis=1) - own for own in scores.T[: len(words)])
            rows: Any = [np.argsort(cost)[:topn] for cost in costs]
        else:
            rows = search.top_rows_of_all(target.vectors, search.unit(queries), topn)[1]
        found = ([target.index_to_key[row] for row in each] for each in rows)
        return OrderedDict(zip(words, found, strict=True))


class BackMappingTranslationMatrix(_Translator):
    """A linear map from one `Doc2Vec` model's document vectors back into another's space.

    Parameters
    ----------
    source_lang_vec : Doc2Vec
        The model whose space the vectors are mapped into.
    target_lang_vec : Doc2Vec
        The model whose vectors are mapped, such as a newer one that has more documents.
    tagged_docs : iterable of TaggedDocument, optional
        Documents that both models have. If you give them, `train` is called at once.
    random_state : int or numpy.random.RandomState, optional
        This is kept as an attribute, and has no effect.

    Examples
    --------
    >>> from fastembed.models.doc2vec import TaggedDocument
    >>> documents = [TaggedDocument(["a", "cat"], [0]), TaggedDocument(["a", "dog"], [1])]
    >>> old, new = (Doc2Vec(documents, vector_size=size, min_count=1) for size in (2, 4))
    >>> BackMappingTranslationMatrix(old, new, documents).infer_vector(new.dv[0]).shape
    (2,)
    """

    _file_kind = "BackMappingTranslationMatrix"
    _saved_fields = _fields(Doc2Vec)

    def __init__(
        self,
        source_lang_vec: Doc2Vec,
        target_lang_vec: Doc2Vec,
        tagged_docs: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(source_lang_vec, target_lang_vec, random_state)
        self.tagged_docs = tagged_docs
        if tagged_docs is not None:
            self.train(tagged_docs)

    def train(self, tagged_docs: Iterable[Any]) -> np.ndarray:
        """Return the matrix that best maps these documents' vectors, and keep it as the map.

        Parameters
        ----------
        tagged_docs : iterable of TaggedDocument
            Documents that both models have. Only their tags are read.
        """
        tags = [tag for document in tagged_docs for tag in document.tags]
        if not tags:
            raise ValueError("there are no tagged documents to learn a map from")
        matrix = fit_map(self.target_lang_vec.dv[tags], self.source_lang_vec.dv[tags], "linear")[0]
        self.translation_matrix = matrix.astype(np.float32)
        return self.translation_matrix

    def infer_vector(self, target_doc_vec: Any) -> np.ndarray:
        """Return a document vector of the target model, mapped into the source model's space.

        Parameters
        ----------
        target_doc_vec : ndarray
            The vector, or a matrix with one in each row.
        """
        return np.asarray(target_doc_vec @ self._matrix())
