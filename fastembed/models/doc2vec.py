"""Paragraph vectors."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fastembed import _checks
from fastembed._arrays import aligned_empty, random_rows, trainable
from fastembed._files import File, open_to_write
from fastembed._threads import thread_count
from fastembed.formats.native import Contents
from fastembed.models._base import lock_factors
from fastembed.models.word2vec import FAST_VERSION, Word2Vec
from fastembed.text.documents import (
    TaggedDocument,
    TaggedFolder,
    TaggedJsonLines,
    TaggedLineDocument,
    Tags,
)
from fastembed.text.source import DocumentSource, Source
from fastembed.text.vocabulary import Census, EmptyCorpusError, TrimRule
from fastembed.training.feed import Feed, TagRows, batch_chunks, open_feed
from fastembed.training.inference import Inference
from fastembed.training.plan import Documents
from fastembed.training.tables import keep_chances
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

__all__ = ["Doc2Vec", "TaggedDocument", "TaggedFolder", "TaggedJsonLines", "TaggedLineDocument"]
__all__ += ["FAST_VERSION"]

_PADDING = "\0"
_UNTRAINED = "plain DBOW does not train word vectors, so they are random; train with dbow_words=1"
_MAX_HIDDEN = 2**20
_SPARE_INT_ROWS = 100_000  # beyond ten for each tag


class Doc2Vec(Word2Vec):
    """A vector for each document (Le and Mikolov 2014), with gensim's arguments.

    Those not listed here are as for `Word2Vec`.

    Parameters
    ----------
    documents
        An iterable of `TaggedDocument`.
    corpus_file
        Instead, a text file with a document on each line. Line i, blank or not, has the tag i.
    dm
        1 is PV-DM, in which a document's tags and a word's context predict the word. 0 is PV-DBOW,
        in which each tag alone does.
    dm_mean, dm_concat, dm_tag_count
        PV-DM takes its inputs' mean; or their sum, with ``dm_mean=0``; or joins them end to end,
        which needs `dm_tag_count` tags on every document and never shrinks the window.
    dbow_words
        Train word vectors too, by skip-gram. Without it, PV-DBOW leaves them random.
    dv
        `KeyedVectors` to hold the documents' vectors. Any that it has are trained on.

    Attributes
    ----------
    dv
        A vector for each tag. A document with no known word keeps its small random start.

    Examples
    --------
    >>> documents = [TaggedDocument(["a", "cat"], ["first"]), TaggedDocument(["a", "dog"], [0])]
    >>> model = Doc2Vec(documents, min_count=1, vector_size=8)
    >>> model.dv["first"].shape, model.infer_vectors([["cat"], ["dog"]]).shape
    ((8,), (2, 8))
    """

    file_kind = "Doc2Vec"
    _setting_checks: ClassVar[dict[str, Callable[[str, Any], Any]]] = Word2Vec._setting_checks | {
        "window": partial(_checks.integer, low=0, high=_checks.MAX_INT32),
        "dbow_words": partial(_checks.integer, low=0, high=1),
        "dm_concat": partial(_checks.integer, low=0, high=1),
        "dm_tag_count": partial(_checks.integer, low=1, high=_MAX_HIDDEN),
    }
    _own_attributes = Word2Vec._own_attributes | {*_setting_checks, "dv"}
    _source_class: ClassVar[type[Source]] = DocumentSource
    dbow_words: int
    dm_concat: int
    dm_tag_count: int
    _inference: tuple[Any, Inference] | None = None

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: None = None,
        comment: Any = None,
        trim_rule: TrimRule | None = None,
        callbacks: Sequence[Any] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        own, shared = dict(locals()), inspect.signature(Word2Vec).parameters
        for name in kwargs.keys() - (shared.keys() - {"sg", "sentences"}):
            raise TypeError(f"Doc2Vec has no argument {name!r}; see help(Doc2Vec)")
        settings = {name: each.default for name, each in shared.items()} | own | kwargs
        settings["sg"] = not _checks.flag("dm", dm)
        if dm_mean is not None:
            if kwargs.get("cbow_mean", dm_mean) != dm_mean:
                raise ValueError("dm_mean and cbow_mean are one setting; give only one")
            settings["cbow_mean"] = _checks.flag("dm_mean", dm_mean)
        settings["null_word"] = settings["null_word"] or (dm and dm_concat)
        self._configure(settings)
        self._check_settings()
        self.hashfxn, self.wv = settings["hashfxn"], KeyedVectors(self.vector_size)
        self.dv = KeyedVectors(self.vector_size, mapfile_path=dv_mapfile) if dv is None else dv
        if not isinstance(self.dv, KeyedVectors) or self.dv.vector_size != self.vector_size:
            raise ValueError(f"dv must be KeyedVectors of vector_size {self.vector_size}")
        self._start(documents, corpus_file, trim_rule, callbacks)

    @property
    def dm(self) -> bool:
        return not self.sg

    @property
    def dbow(self) -> bool:
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        """gensim's older name for `dv`."""
        return self.dv

    @docvecs.setter
    def docvecs(self, vectors: KeyedVectors) -> None:
        self.dv = vectors

    @property
    def layer1_size(self) -> int:
        """The width of the hidden vector, and so of the output weights."""
        inputs = self.dm_tag_count + 2 * self.window if self.dm and self.dm_concat else 1
        return inputs * super().layer1_size

    def __getitem__(self, tag: Any) -> np.ndarray:
        """Return a word's vector, or else a tag's; for a list of them, a matrix."""
        if not self.dv.is_one_key(tag):
            return np.vstack([self[each] for each in tag])
        return (self.dv if self.wv.find_row(tag) is None else self.wv)[tag]

    def __str__(self) -> str:
        mode = "dbow" + "+words" * self.dbow_words if self.sg else f"dm {self._composer()}"
        sizes = f"documents={len(self.dv)}, vocab={len(self.wv)}, vector_size={self.vector_size}"
        return f"Doc2Vec<{mode}, {sizes}>"

    def infer_vector(
        self,
        doc_words: Sequence[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Train a vector for a new list of words, with the model frozen.

        The same words give the same vector, in any process. If none is known, it is a small fixed
        one. The other arguments default to the model's.
        """
        if isinstance(doc_words, str | bytes):
            raise TypeError("doc_words must be a list of words, not one string; split it first")
        return self.infer_vectors([doc_words], alpha, min_alpha, epochs)[0]

    def infer_vectors(
        self,
        documents: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Return `infer_vector` of each list of words or `TaggedDocument`, using all `workers`."""
        start = _checks.learning_rate("alpha", alpha or self.alpha)
        end = _checks.number("min_alpha", self.min_alpha if min_alpha is None else min_alpha, 0)
        epochs = _checks.integer("epochs", epochs or self.epochs, 1, _checks.MAX_INT32)
        threads = thread_count(_checks.workers("workers", self.workers))
        return self._frozen().run(documents, self.wv.key_to_index, (start, end), epochs, threads)

    def similarity_unseen_docs(
        self,
        doc_words1: Sequence[Any],
        doc_words2: Sequence[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.floating:
        """Return the cosine of two inferred vectors."""
        first, second = search.unit(
            self.infer_vectors([doc_words1, doc_words2], alpha, min_alpha, epochs)
        )
        return np.dot(first, second)

    def most_similar(
        self, positive: Any = None, negative: Any = None, topn: int = 10, among: str = "documents"
    ) -> Neighbours:
        """Return the "documents" or "words" nearest to a sum of tags, words and vectors.

        Each counts at unit length, and the given ones are left out of the result. For a key that
        is both a tag and a word, give ``model.dv[key]`` or ``model.wv[key]``.
        """
        if among not in ("documents", "words"):
            raise ValueError(f"among must be 'documents' or 'words', not {among!r}")
        searched = self.dv if among == "documents" else self._trained_words()
        added, taken = (
            [self._term(item, searched) for item in self.dv._as_list(side)]
            for side in (positive, negative)
        )
        return list(searched.most_similar(added, taken, topn=_checks.integer("topn", topn)))

    def _term(self, item: Any, searched: KeyedVectors) -> Any:
        """Return a key of the searched vectors as it is, and anything else as a unit vector."""
        if isinstance(item, np.ndarray):
            return search.unit(item)
        if not self.dv.is_one_key(item) and len(item) == 2:
            return self._term(item[0], searched), item[1]
        is_tag, is_word = (each.find_row(item) is not None for each in (self.dv, self.wv))
        if is_tag and is_word and not self.wv.caveat:
            raise ValueError(f"{item!r} is a tag and a word; give model.dv[...] or model.wv[...]")
        if not (is_tag or is_word):
            raise KeyError(f"{item!r} is neither a tag nor a word of the model")
        owner = self.dv if is_tag else self._trained_words()
        return item if owner is searched else owner.get_vector(item, norm=True)

    def _trained_words(self) -> KeyedVectors:
        if self.wv.caveat:
            raise ValueError(self.wv.caveat)
        return self.wv

    def save_word2vec_format(
        self,
        fname: File,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: File | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, then the tags' under `prefix`, to one word2vec file."""
        parts = [(self.wv, "", "count")] * word_vec + [(self.dv, prefix, "doc_count")] * doctag_vec
        if not parts:
            raise ValueError("there is nothing to write; set doctag_vec or word_vec")
        total = sum(len(vectors) for vectors, _, _ in parts)
        with ExitStack() as files:
            counts = None if fvocab is None else files.enter_context(open_to_write(fvocab))
            stream = files.enter_context(open_to_write(fname))
            for number, (vectors, start, order) in enumerate(parts):
                vectors.save_word2vec_format(
                    stream, counts, binary, total, not number, start, False, order
                )

    def reset_from(self, other_model: Any) -> None:
        """Take another model's words and tags, with new, untrained weights."""
        tags, attributes = list(other_model.dv.index_to_key), other_model.dv.expandos
        super().reset_from(other_model)
        rows = random_rows(len(tags), self.vector_size, [self._seed(), 0, 1])
        self.dv.replace_all(tags, rows, **{k: np.array(v) for k, v in attributes.items()})
        self._inference = None

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        documents = {"doctag_syn0": 4 * len(self.dv) * self.vector_size}
        return super().estimate_memory(vocab_size, (report or {}) | documents)

    def _batch_chunks(self, sentences: Iterable[Any], selection: np.ndarray) -> Iterator[Any]:
        self._inference = None
        return batch_chunks(sentences, self.wv.key_to_index, selection, self._tag_rows())

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_inference": None}

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.window == 0 and self.sg and self.dbow_words:
            raise ValueError("dbow_words needs a window of at least 1; raise it")
        if (
            self.dm
            and self.dm_concat
            and (self.dm_tag_count + 2 * self.window) * self.vector_size > _MAX_HIDDEN
        ):
            raise ValueError(
                f"dm_concat would join over {_MAX_HIDDEN:,} values; lower window or vector_size"
            )

    def _composer(self) -> str:
        return "concatenate" if self.dm and self.dm_concat else super()._composer()

    def _tag_rows(self) -> TagRows:
        return TagRows(self.dv, self.dm_tag_count if self._composer() == "concatenate" else None)

    def _adopt(self, census: Census, update: bool, *options: Any, **named: Any) -> None:
        if census.tags is not None:
            self._tag_rows().check_counts(census.tags)
        is_rebuilt = len(self.wv) > 0 and not update
        try:
            super()._adopt(census, update, *options, **named)
        except EmptyCorpusError as error:
            if len(self.wv) or census.tags is None or (self._source and self._source.is_pinned):
                raise
            warnings.warn(str(error), stacklevel=3)  # gensim's programs may want only the tags
            is_rebuilt = True
        if is_rebuilt:
            self.dv.replace_all([], np.zeros((0, self.vector_size), np.float32))
        if census.tags is not None:
            self._add_tags(census.tags)
        self._inference = None

    def _add_tags(self, tags: Tags) -> None:
        dv = self.dv
        new = [key for key in tags.keys if dv.find_row(key) is None] if len(dv) else list(tags.keys)
        numbers = [key for key in new if isinstance(key, int) and key >= 0]
        # As in gensim, the integer tag i has row i: unless the tags are far apart, like ids.
        top = max(numbers, default=-1)
        is_numbered = all(key == row for row, key in enumerate(dv.index_to_key))
        if is_numbered and top < 10 * (len(dv) + len(numbers)) + _SPARE_INT_ROWS:
            new = [
                *range(len(dv), top + 1),
                *(k for k in new if not (isinstance(k, int) and k >= 0)),
            ]
        rows = random_rows(len(new), self.vector_size, [self._seed(), len(dv), 1])
        if len(dv):
            dv.add_vectors(new, rows)
        else:
            dv.replace_all(new, rows)
        dv.key_to_index = {key: row for key, row in dv.key_to_index.items() if key != row}
        used = np.array([dv.get_index(key) for key in tags.keys], np.intp)[tags.lists.values]
        for name, weights in (
            ("doc_count", None),
            ("word_count", np.repeat(tags.lengths, tags.lists.lengths)),
        ):
            counts = np.bincount(used, weights, len(dv)).astype(np.int64)
            dv.expandos[name] = dv.expandos.get(name, 0) + counts

    def _open_feed(
        self, source: Source, keep: np.ndarray, words: int | None, sentences: int | None
    ) -> Feed:
        self._inference = None
        if not len(self.dv):
            raise RuntimeError("the model has no tags; call build_vocab on tagged documents")
        is_first = self.train_count == 0
        if self.dm or self.dbow_words or is_first:
            self.wv.caveat = "" if self.dm or self.dbow_words else _UNTRAINED
        return open_feed(source, self.wv.key_to_index, keep, words, sentences, self._tag_rows())

    def _input_planner(self, counts: np.ndarray) -> Callable[[], dict[str, Any]]:
        plan_words = super()._input_planner(counts)

        def plan_inputs() -> dict[str, Any]:
            self.dv.check_consistent()
            self.dv.vectors = trainable(self.dv.vectors)
            locks = lock_factors("dv.vectors_lockf", self.dv.vectors_lockf, len(self.dv))
            return plan_words() | self._document_fields(self.dv.vectors, locks)

        return plan_inputs

    def _document_fields(self, vectors: np.ndarray, locks: np.ndarray | None) -> dict[str, Any]:
        padding = self.wv.key_to_index.get(_PADDING, -1) if self._composer() == "concatenate" else 0
        window = 0 if self.sg and not self.dbow_words else self.window
        return {
            "documents": Documents(vectors, locks, self.dm_tag_count, padding),
            "window": window,
        }

    def _frozen(self) -> Inference:
        """Return what inference needs. Its tables are kept while nothing that made them changes."""
        arrays = (
            self.wv.vectors,
            self.wv.expandos.get("count"),
            *map(vars(self).get, ("syn1neg", "syn1")),
        )
        basis = [*map(id, arrays), *map(vars(self).get, self._setting_checks)]
        if self._inference is None or self._inference[0] != basis:
            self._check_settings()
            if not len(self.wv):
                raise RuntimeError("the model has no vocabulary; train it before inferring")
            counts, width = self._counts(), self.wv.vectors.shape[1]
            readable = partial(np.ascontiguousarray, dtype=np.float32)
            fields = self._document_fields(aligned_empty((0, width)), None)
            fields |= {"inputs": readable(self.wv.vectors), "is_frozen": True}
            fields["window"] *= self.dm
            plan = self._planner(counts, False, lambda: fields, readable)()
            self._inference = (
                basis,
                Inference(plan, keep_chances(counts, self.sample), self._seed(), arrays),
            )
        return self._inference[1]

    def _contents(self, ignore: Collection[str]) -> Contents:
        contents = super()._contents(ignore)
        contents.include("dv", self.dv.to_contents())
        return contents

    def _restore(self, contents: Contents) -> None:
        super()._restore(contents)
        self.dv = KeyedVectors.from_contents(contents.part("dv"))
