"""Paragraph vectors."""

import inspect
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import aligned_empty, random_rows, trainable
from fastembed._base.settings import Switch, fixed, whole
from fastembed._base.threads import thread_count
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.readers import TaggedFolder, TaggedJsonLines, TaggedLineDocument
from fastembed.corpus.tags import TaggedDocument
from fastembed.corpus.vocabulary import EmptyCorpusError, TrimRule, WordCounts
from fastembed.files.streams import File, open_to_write
from fastembed.formats.fields import Part
from fastembed.models._tags import TagRows, add_tags
from fastembed.models.word2vec import FAST_VERSION, Word2Vec
from fastembed.tasks.inference import Inference
from fastembed.tasks.inputs import Documents, Rows
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import Window
from fastembed.trainers.windows import Inputs
from fastembed.vectors import search
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

__all__ = ["Doc2Vec", "TaggedDocument", "TaggedFolder", "TaggedJsonLines", "TaggedLineDocument"]
__all__ += ["FAST_VERSION"]

_PADDING = "\0"
_UNTRAINED = "plain DBOW does not train word vectors, so they are random; train with dbow_words=1"
_MAX_HIDDEN = 2**20


class Doc2Vec(Word2Vec):
    """Learns a vector for each document (Le and Mikolov 2014), with gensim's arguments.

    The defaults are gensim's too. To group documents by topic, ``dm=0, ns_exponent=1, sample=1e-4,
    epochs=30`` does better on about a million words. To search them, use `TextIndex`.

    Parameters
    ----------
    documents : iterable of TaggedDocument, optional
        The documents to train on. Without any, call `build_vocab` and `train` yourself.
    corpus_file : path, optional
        Instead, a text file with a document on each line. Line i, blank or not, has the tag i.
    vector_size : int, default 100
        The length of each vector.
    dm_mean : {0, 1}, optional
        Whether PV-DM takes the mean of its inputs, as by default, or their sum.
    dm : {0, 1}, default 1
        1 is PV-DM, in which a document's vector and the nearby words predict each word. 0 is
        PV-DBOW, in which the document's vector alone does. That is faster and usually better.
    dbow_words : {0, 1}, default 0
        Let PV-DBOW train word vectors too, by skip-gram. Otherwise they stay random.
    dm_concat : {0, 1}, default 0
        1 makes PV-DM join its inputs end to end, which is slow.
    dm_tag_count : int, default 1
        With ``dm_concat=1``, the number of tags that every document must have.
    dv : KeyedVectors, optional
        Holds the documents' vectors. Any that it has already are trained further.
    dv_mapfile : None, optional
        Accepted for gensim's sake, and must be None.
    comment : object, optional
        A note of yours, which is kept with the model.
    trim_rule : callable, optional
        Decides which words to keep, as for `Word2Vec`.
    callbacks : sequence, default ()
        Objects to notify around each epoch, as for `Word2Vec`.
    window : int, default 5
        How many words on each side count as nearby. Plain PV-DBOW has no window.
    epochs : int, default 10
        Passes over the documents. Few or short documents need 20 to 40.
    shrink_windows : bool, default True
        Draw each window's width from 1 to `window`, so that nearer words count more.
    **kwargs
        Any other argument of `Word2Vec` but `sg`, such as `min_count`, `sample` or `workers`.

    Attributes
    ----------
    dv : KeyedVectors
        A vector for each tag. A document with no known word keeps its small random start.
    wv : KeyedVectors
        A vector for each word.

    Examples
    --------
    >>> documents = [TaggedDocument(["a", "cat"], ["first"]), TaggedDocument(["a", "dog"], [0])]
    >>> model = Doc2Vec(documents, min_count=1, vector_size=8)
    >>> model.dv["first"].shape, model.infer_vectors([["cat"], ["dog"]]).shape
    ((8,), (2, 8))
    """

    window: Annotated[int, whole(0)]
    dbow_words: Switch
    dm_concat: Switch
    dm_tag_count: Annotated[int, whole(1, _MAX_HIDDEN)]

    _file_kind = "Doc2Vec"
    _saved_fields = (*Word2Vec._saved_fields, Part("dv", kind=KeyedVectors))
    _takes_documents = True
    _inference: tuple[Any, Any, Inference] | None = None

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
        settings["sg"] = not checks.flag("dm", dm)
        if dm_mean is not None:
            if kwargs.get("cbow_mean", dm_mean) != dm_mean:
                raise ValueError("dm_mean and cbow_mean are one setting; give only one")
            settings["cbow_mean"] = checks.flag("dm_mean", dm_mean)
        settings["null_word"] = settings["null_word"] or (dm and dm_concat)
        self._configure(settings)
        self.wv = KeyedVectors(self.vector_size)
        self.dv = KeyedVectors(self.vector_size, mapfile_path=dv_mapfile) if dv is None else dv
        if not isinstance(self.dv, KeyedVectors) or self.dv.vector_size != self.vector_size:
            raise ValueError(f"dv must be KeyedVectors of vector_size {self.vector_size}")
        self._start(documents, corpus_file, trim_rule, callbacks)

    @property
    def dm(self) -> bool:
        """Whether the model is PV-DM, in which nearby words help to predict each word."""
        return not self.sg

    @property
    def dbow(self) -> bool:
        """Whether the model is PV-DBOW, in which the document's vector alone predicts its words."""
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
        if not self.dv._is_one_key(tag):
            return np.vstack([self[each] for each in tag])
        is_tag = self.wv._caveat and self.dv._has_vector(tag)
        return (self.dv if is_tag or self.wv._find_row(tag) is None else self.wv)[tag]

    def __repr__(self) -> str:
        mode = "dbow" + "+words" * self.dbow_words if self.sg else f"dm {self._window().composer}"
        sizes = f"documents={len(self.dv)}, vocab={len(self.wv)}, vector_size={self.vector_size}"
        return f"Doc2Vec<{mode}, {sizes}>"

    def train(  # type: ignore[override]
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        callbacks: Sequence[Any] = (),
        compute_loss: bool = False,
    ) -> tuple[int, int]:
        """Train on documents whose words and tags `build_vocab` has seen.

        Parameters
        ----------
        corpus_iterable : iterable of TaggedDocument, optional
            The documents.
        corpus_file : path, optional
            Instead, a text file with a document on each line.
        total_examples, total_words : int, optional
            The number of documents, or of words, by which the rate falls. Give one of them;
            `corpus_count` holds the first.
        epochs : int, optional
            Passes over the documents, usually `model.epochs`.
        start_alpha, end_alpha : float, optional
            The first and the last learning rate. They default to `alpha` and `min_alpha`.
        word_count, queue_factor, report_delay : default 0, 2 and 1.0
            Accepted for gensim's sake, and without effect.
        callbacks : sequence, default ()
            Objects to notify around each epoch.
        compute_loss : bool, default False
            Keep each epoch's loss in `epoch_losses`.

        Returns
        -------
        (int, int)
            The numbers of words that were trained on, and that were read.
        """
        given = corpus_iterable, corpus_file, total_examples, total_words, epochs, start_alpha
        return super().train(*given, end_alpha, compute_loss=compute_loss, callbacks=callbacks)

    def scan_vocab(  # type: ignore[override]
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        progress_per: int = 100_000,
        trim_rule: TrimRule | None = None,
        workers: int | None = None,
    ) -> tuple[int, int]:
        """Count the words and tags, which is the first step of `build_vocab`.

        Parameters
        ----------
        corpus_iterable : iterable of TaggedDocument, optional
            The documents.
        corpus_file : path, optional
            Instead, a text file with a document on each line.
        progress_per, workers : int, default 100000 and None
            Accepted for gensim's sake, and without effect.
        trim_rule : callable, optional
            Decides which words to keep, as for `Word2Vec`.

        Returns
        -------
        (int, int)
            The numbers of words and of documents.
        """
        return super().scan_vocab(corpus_iterable, corpus_file, trim_rule=trim_rule)

    def infer_vector(
        self,
        doc_words: Sequence[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Train a vector for a new document, leaving the model unchanged.

        Parameters
        ----------
        doc_words : list of str
            Its words. A model from `fastembed.train` also takes a string, and splits it.
        alpha, min_alpha : float, optional
            The first and the last learning rate. They default to the model's.
        epochs : int, optional
            Passes over the words. The default is the model's; a text of a few words needs about
            100.

        Returns
        -------
        ndarray of shape (vector_size,)
            The same words always give the same vector. If none is known, it is a small fixed one.
        """
        if isinstance(doc_words := self.wv._as_words(doc_words), str | bytes):
            raise TypeError("doc_words must be a list of words, not one string; split it first")
        return self.infer_vectors([doc_words], alpha, min_alpha, epochs)[0]

    def infer_vectors(
        self,
        documents: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Train vectors for many new documents, on all the model's `workers`.

        Parameters
        ----------
        documents : iterable
            Lists of words, or `TaggedDocument`.
        alpha, min_alpha : float, optional
            The first and the last learning rate. They default to the model's.
        epochs : int, optional
            Passes over the words. The default is the model's; a text of a few words needs about
            100.

        Returns
        -------
        ndarray of shape (documents, vector_size)
            Exactly what `infer_vector` gives for each.
        """
        start = checks.learning_rate("alpha", alpha or self.alpha)
        end = checks.number("min_alpha", self.min_alpha if min_alpha is None else min_alpha, 0)
        epochs = checks.integer("epochs", epochs or self.epochs, 1, checks.MAX_INT32)
        threads = thread_count(checks.workers("workers", self.workers))
        texts = open_corpus(documents, Reading(self.wv._splitter, "rows"))
        return self._frozen().run(texts, (start, end), epochs, threads)

    def similarity_unseen_docs(
        self,
        doc_words1: Sequence[Any],
        doc_words2: Sequence[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.floating:
        """Compare two new documents.

        Parameters
        ----------
        doc_words1, doc_words2 : list of str
            Their words.
        alpha, min_alpha : float, optional
            The first and the last learning rate. They default to the model's.
        epochs : int, optional
            Passes over the words. The default is the model's; a text of a few words needs about
            100.

        Returns
        -------
        float
            The cosine of their inferred vectors.
        """
        first, second = search.unit(
            self.infer_vectors([doc_words1, doc_words2], alpha, min_alpha, epochs)
        )
        return np.dot(first, second)

    def most_similar(
        self, positive: Any = None, negative: Any = None, topn: int = 10, among: str = "documents"
    ) -> Neighbours:
        """Find the documents or words nearest to a sum of tags, words and vectors.

        Parameters
        ----------
        positive, negative : key, array, or a list of them, optional
            What to add and what to subtract, each at unit length. For a key that is both a tag and
            a word, give ``model.dv[key]`` or ``model.wv[key]``.
        topn : int, default 10
            How many to return.
        among : {"documents", "words"}, default "documents"
            What to search. Words need PV-DM or ``dbow_words=1``.

        Returns
        -------
        list of (key, float)
            Tags or words with their cosines, the highest first. The given keys are left out.
        """
        if among not in ("documents", "words"):
            raise ValueError(f"among must be 'documents' or 'words', not {among!r}")
        searched = self.dv if among == "documents" else self.wv
        added, taken = (
            [self._term(item, searched) for item in self.dv._as_list(side)]
            for side in (positive, negative)
        )
        return list(searched.most_similar(added, taken, topn=checks.integer("topn", topn)))

    def _term(self, item: Any, searched: KeyedVectors) -> Any:
        """Return a key of the searched vectors as it is, and anything else as a unit vector."""
        if isinstance(item, np.ndarray):
            return search.unit(item)
        if not self.dv._is_one_key(item) and len(item) == 2:
            return self._term(item[0], searched), item[1]
        item = item if self.dv._has_vector(item) else self.wv._as_trained(item)
        is_tag, is_word = (each._find_row(item) is not None for each in (self.dv, self.wv))
        if is_tag and is_word and not self.wv._caveat:
            raise ValueError(f"{item!r} is a tag and a word; give model.dv[...] or model.wv[...]")
        if not (is_tag or is_word):
            raise KeyError(f"{item!r} is neither a tag nor a word of the model")
        owner = self.dv if is_tag else self.wv
        return item if owner is searched else owner.get_vector(item, norm=True)

    def save_word2vec_format(
        self,
        fname: File,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: File | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, and then the documents', to one file in word2vec's format.

        Parameters
        ----------
        fname : path or file
            Where to write.
        doctag_vec, word_vec : bool, default False and True
            Whether to write the documents' vectors, and the words'.
        prefix : str, default "*dt_"
            Put before each tag, to tell it from a word.
        fvocab : path, optional
            Also write each key's count to this file.
        binary : bool, default False
            Write the binary format, which is smaller and faster than text.
        """
        parts = [(self.wv, "", "count")] * word_vec + [(self.dv, prefix, "doc_count")] * doctag_vec
        if not parts:
            raise ValueError("there is nothing to write; set doctag_vec or word_vec")
        if word_vec and self.wv._caveat:
            raise ValueError(f"{self.wv._caveat}, or give doctag_vec=True and word_vec=False")
        total = sum(len(vectors) - len(vectors._gap_rows()) for vectors, _, _ in parts)
        with ExitStack() as files:
            counts = None if fvocab is None else files.enter_context(open_to_write(fvocab))
            stream = files.enter_context(open_to_write(fname))
            for number, (vectors, start, order) in enumerate(parts):
                vectors.save_word2vec_format(
                    stream, counts, binary, total, not number, start, False, order
                )

    def reset_from(self, other_model: Any) -> None:
        """Take another model's words and tags, with new, untrained weights.

        Parameters
        ----------
        other_model : Doc2Vec
            A model whose vocabulary is built. This saves counting the same corpus again.
        """
        tags, attributes = list(other_model.dv.index_to_key), other_model.dv.expandos
        super().reset_from(other_model)
        rows = random_rows(len(tags), self.vector_size, [self._seed, 0, 1])
        self.dv._replace_all(tags, rows, **{k: np.array(v) for k, v in attributes.items()})
        self._inference = None

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Estimate the memory that the model takes, its documents' vectors included.

        Parameters
        ----------
        vocab_size : int, optional
            The number of words to assume. The default is the model's.
        report : dict, optional
            Further entries to include.

        Returns
        -------
        dict
            The bytes of each part, and their "total".
        """
        documents = {"doctag_syn0": 4 * len(self.dv) * self.vector_size}
        return super().estimate_memory(vocab_size, (report or {}) | documents)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_inference": None}

    def _finish_loading(self) -> None:
        super()._finish_loading()
        if self.train_count:  # gensim's files do not say that the words are untrained
            self._mark_untrained_words()

    def _mark_untrained_words(self) -> None:
        """Plain DBOW leaves words at their random start, unless the user has put in others."""
        if self.dbow and not self.dbow_words and self.wv._are_at_start(slice(100)).all():
            self.wv._caveat = _UNTRAINED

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

    def _window(self) -> Window:
        if self.dm and self.dm_concat:
            return Window("concatenate", self.window, self.shrink_windows)
        return super()._window() if self.dm or self.dbow_words else Window("skip-gram", 0)

    def _tag_rows(self) -> TagRows:
        return TagRows(self.dv, self.dm_tag_count if self.dm and self.dm_concat else None)

    def _adopt(
        self, counted: WordCounts, update: bool = False, *options: Any, **named: Any
    ) -> None:
        if counted.tags is not None:
            self._tag_rows().check_counts(counted.tags)
        is_rebuilt = len(self.wv) > 0 and not update
        try:
            super()._adopt(counted, update, *options, **named)
        except EmptyCorpusError as error:
            is_about_to_train = not options  # which `build_vocab` and its kin all give
            if len(self.wv) or counted.tags is None or is_about_to_train:
                raise
            warnings.warn(str(error), stacklevel=3)  # gensim's programs may want only the tags
            is_rebuilt = True
        if is_rebuilt:
            self.dv._replace_all([], np.zeros((0, self.vector_size), np.float32))
        if counted.tags is not None:
            add_tags(self.dv, counted.tags, self._seed, self._threads)
        self._inference = None

    def _lookup(self) -> Lookup:
        self._inference = None
        if not len(self.dv):
            raise RuntimeError("the model has no tags; call build_vocab on tagged documents")
        if self.dm or self.dbow_words:
            self.wv._caveat = ""
        elif not self.wv._caveat:
            self._mark_untrained_words()
        return replace(super()._lookup(), tag_rows=self._tag_rows())

    def _inputs(self) -> Inputs:
        def current() -> tuple[Rows, Documents]:
            self.dv._check_consistent()
            self.dv.vectors = trainable(self.dv.vectors)
            locks = self._locks("dv", "vectors_lockf", len(self.dv))
            return self._word_rows(), self._documents(Rows(self.dv.vectors, locks))

        return current

    def _documents(self, rows: Rows) -> Documents:
        padding = self.wv.key_to_index.get(_PADDING, -1) if self.dm and self.dm_concat else 0
        return Documents(rows, self.dm_tag_count, padding)

    def _frozen(self) -> Inference:
        """Return what inference needs. Its tables are kept while nothing that made them changes."""
        wv = self.wv
        held: list[Any] = [wv.vectors, wv.key_to_index, wv._snapshot("expandos", "count")]
        held += map(vars(self).get, ("syn1neg", "syn1"))
        basis = [*map(id, held), fixed(self), self.alpha]
        if self._inference is None or self._inference[0] != basis:
            self._check_settings()
            if not len(wv):
                raise RuntimeError("the model has no vocabulary; train it before inferring")
            words = Rows(np.ascontiguousarray(wv.vectors, np.float32))
            documents = self._documents(Rows(aligned_empty((0, wv.vectors.shape[1]))))
            weights = self._weights(lambda: (words, documents), False, True)
            if self.dbow:  # whose words teach a document nothing
                weights = replace(weights, window=Window("skip-gram", 0))
            # Holding the arrays keeps their ids from being used again.
            self._inference = basis, held, Inference(weights, super()._lookup(), self._seed)
        return self._inference[2]
