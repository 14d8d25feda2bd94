"""fastText's word vectors under gensim's API, and its .bin files."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import aligned_copy, aligned_empty, row_slices, trainable
from fastembed._base.spool import DEFAULT_MEMORY, Folder
from fastembed.corpus.vocabulary import TrimRule, Vocabulary, WordCounts
from fastembed.files.streams import File, name_of
from fastembed.formats import fasttext as files
from fastembed.models.word2vec import Word2Vec
from fastembed.tasks.inputs import Bags, Rows, Subwords, subword_bags
from fastembed.text.subwords import character_ngrams, to_bytes
from fastembed.trainers.windows import Inputs
from fastembed.training.tables import Tree
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.loading import read_unsupervised, vectors_in
from fastembed.vectors.refining import add_mapped, mapped
from fastembed.vectors.subword import FastTextKeyedVectors

__all__ = [
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]

_FITTED_WORDS = 100_000  # the first so many, to whose vectors new subwords are fitted


class FastText(Word2Vec):
    """Word vectors that are built from character n-grams (Bojanowski et al. 2017).

    A word's vector is the mean of a row of its own and a row for each of its n-grams, so unseen and
    misspelt words get vectors too. The arguments and defaults are gensim's.

    Parameters
    ----------
    sentences, corpus_file : optional
        The corpus, as for `Word2Vec`. If you give one, the model trains at once.
    min_n, max_n : int, default 3 and 6
        The shortest and the longest n-gram, in characters, counting the ``<`` and ``>`` that mark a
        word's ends. A narrow range, such as 4 to 4 or 3 to 5, trains faster. Short n-grams favour
        spelling over meaning. A `max_n` below `min_n` turns n-grams off.
    bucket : int, default 2000000
        The number of rows that n-grams are hashed into. Only those that the vocabulary uses take
        memory, but a .bin file holds them all. 200000 makes that file much smaller, and makes more
        n-grams share a row.
    word_ngrams : int, default 1
        It must be 1. Word n-grams serve the classifier, in `fastembed.fasttext`.
    sg : {0, 1}, default 0
        1 trains skip-gram, which is slower than CBOW and usually better with n-grams.
    vector_size, window, epochs, alpha, min_alpha, sample : default as in Word2Vec
        These shape the training, and the advice under `Word2Vec` holds here too.
    hs, negative, ns_exponent, cbow_mean, shrink_windows, batch_words : default as in Word2Vec
        These choose the loss and its details; see `Word2Vec`.
    min_count, max_vocab_size, max_final_vocab, trim_rule : default as in Word2Vec
        These choose the vocabulary. A dropped word still gets a vector from its n-grams.
    null_word, sorted_vocab, hashfxn, comment : default as in Word2Vec
        These seldom need changing; see `Word2Vec`.
    seed, workers, deterministic, compute_loss, callbacks : default as in Word2Vec
        These control the run; see `Word2Vec`.
    checkpoint, checkpoint_minutes, cache_corpus, memory_limit, temp_dir : default as in Word2Vec
        These serve long runs and large corpora; see `Word2Vec`.
    separators, encoding, unicode_errors : default as in Word2Vec
        These say how to read `corpus_file`.

    Attributes
    ----------
    wv : FastTextKeyedVectors
        The vectors of words and n-grams.

    Examples
    --------
    >>> model = FastText([["the", "cat", "sat"], ["the", "dog", "sat"]], min_count=1)
    >>> model.wv["cats"].shape
    (100,)
    """

    _file_kind = "FastText"
    wv: FastTextKeyedVectors
    word_ngrams = 1

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: float = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 1e-4,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = 10_000,
        callbacks: Sequence[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        compute_loss: bool = False,
        comment: Any = None,
        cache_corpus: bool = False,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
        checkpoint: File | None = None,
        checkpoint_minutes: float | None = None,
        deterministic: bool = False,
        separators: str | None = None,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
    ) -> None:
        self._configure(locals())
        if word_ngrams != 1:
            raise NotImplementedError(
                f"word_ngrams must be 1, not {word_ngrams}: word n-grams are for classifiers, "
                "which fastembed.fasttext.train_supervised trains"
            )
        self.wv = FastTextKeyedVectors(self.vector_size, min_n, max_n, bucket)
        if max_n < min_n:
            self.wv = FastTextKeyedVectors(self.vector_size, min_n, max_n, 0)
        self._start(sentences, corpus_file, trim_rule, callbacks)

    @classmethod
    def load_fasttext_format(cls, model_file: File, encoding: str = "utf8") -> "FastText":
        """Return the model in a .bin file; this is gensim's older `load_facebook_model`.

        Parameters
        ----------
        model_file : path or file
            The .bin file of an unsupervised fastText model.
        encoding : str, default "utf8"
            The encoding of the words in the file.
        """
        return load_facebook_model(model_file, encoding)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return a dict of the bytes that each part of the model takes, and their "total".

        The n-grams' part is an upper bound, since only the buckets that are used take memory.

        Parameters
        ----------
        vocab_size : int, optional
            The number of words to assume. By default it is that of the present vocabulary.
        report : dict of str to int, optional
            Further sizes to include in the result and its total. The dict is not changed.
        """
        rows = {"syn0_vocab": vocab_size or len(self.wv), "syn0_ngrams": self.wv.bucket}
        sizes = {name: 4 * count * self.vector_size for name, count in rows.items()}
        return super().estimate_memory(vocab_size, (report or {}) | sizes)

    def _fixed_settings(self) -> dict[str, Any]:
        hashing = {name: getattr(self.wv, name) for name in ("min_n", "max_n", "bucket")}
        return super()._fixed_settings() | hashing

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        self.wv._check_hashing()
        super()._replace_vocabulary(chosen)
        self.wv._reset_buckets(self._seed)

    def _adopt(
        self, counted: WordCounts, update: bool = False, *options: Any, **named: Any
    ) -> None:
        super()._adopt(counted, update, *options, **named)
        if update:
            self.create_binary_tree()

    def _new_tree(self, counts: np.ndarray) -> Tree:
        """A .bin file holds no tree, so this is the one that its reader builds from the counts."""
        order = np.argsort(-counts, kind="stable")
        tree = Tree.fasttext(counts[order])
        return Tree(tree.leaf_links[np.argsort(order)], tree.node_links)

    def _inputs(self) -> Inputs:
        return self._subword_inputs

    def _subword_inputs(self) -> tuple[Rows, Subwords | None]:
        wv = self.wv
        wv._ngram_features([])  # for its checks
        wv._forget_vectors()
        wv.vectors_vocab = trainable(wv.vectors_vocab)
        words = Rows(wv.vectors_vocab, self._locks("wv", "vectors_vocab_lockf", len(wv)))
        if (bags := self._bags()) is None:
            return words, None
        locks = self._locks("wv", "vectors_ngrams_lockf", wv.bucket)
        if locks is not None and len(locks) > 1 and wv._buckets.stored is not None:
            locks = self._table("stored locks", np.take, locks, wv._buckets.stored)
        return words, Subwords(Rows(np.asarray(wv._buckets.rows), locks), bags)

    def _finish_vectors(self) -> None:
        """Training's bags spare hashing the words again."""
        wv = self.wv
        if "vectors" not in vars(wv) and (bags := self._bags()) is not None:
            wv.vectors = wv._buckets.means_of_rows(wv.vectors_vocab, bags.parts, self._threads)

    def _map_inputs(self, matrix: np.ndarray, additions: np.ndarray) -> None:
        """A word's own row takes the addition for its whole bag."""
        wv, bags = self.wv, self._bags()
        sizes = bags.parts.lengths.astype(np.float32)[:, None] if bags else 1
        own = np.multiply(additions, sizes, out=aligned_empty(additions.shape))
        add_mapped(own, wv.vectors_vocab, matrix)
        buckets = replace(wv._buckets, rows=mapped(np.asarray(wv._buckets.rows), matrix))
        super()._map_inputs(matrix, additions)
        wv.vectors_vocab, wv._buckets = own, buckets

    def _start_words(self, vectors: np.ndarray) -> None:
        """Words are tuned whole, so that the subwords go on serving the words that are not."""
        self._set_hashing(self.wv.min_n, 0, 0)
        super()._start_words(vectors)

    def _lock_words(self, factors: np.ndarray) -> None:
        self.wv.vectors_vocab_lockf = np.asarray(factors, np.float32)

    def _take_subwords(self, source: KeyedVectors, hashing: Mapping[str, int] | None) -> None:
        wv, vectors = self.wv, self.wv.vectors_vocab
        if isinstance(source, FastTextKeyedVectors) and source.bucket:
            self._set_hashing(source.min_n, source.max_n, source.bucket)
            wv._buckets = replace(
                source._buckets, rows=aligned_copy(np.asarray(source._buckets.rows))
            )
            wv._word_encoding = source._word_encoding
        elif hashing is not None:
            usual = inspect.signature(FastText).parameters
            self._set_hashing(
                *(hashing.get(x, usual[x].default) for x in ("min_n", "max_n", "bucket"))
            )
            ngrams = wv._ngram_features(wv.index_to_key[:_FITTED_WORDS])
            wv._buckets = wv._buckets.fitted(ngrams, vectors[:_FITTED_WORDS])
        if not wv.bucket:
            return
        wv.vectors_vocab = aligned_empty(vectors.shape)
        for rows_at in row_slices(vectors):  # a word's own row makes up what its n-grams lack
            ngrams = wv._ngram_features(wv.index_to_key[rows_at])
            sizes, means = ngrams.lengths[:, None], wv._buckets.beside().means(ngrams)
            wv.vectors_vocab[rows_at] = (sizes + 1) * vectors[rows_at] - sizes * means
        wv.vectors = vectors

    def _set_hashing(self, min_n: int, max_n: int, bucket: int) -> None:
        self.wv.min_n, self.wv.max_n, self.wv.bucket = min_n, max_n, bucket * (max_n >= min_n)
        self.wv._reset_buckets(self._seed)

    def _bags(self) -> Bags | None:
        """Give the words' n-grams rows to train, unless they have them; None if there are none."""
        wv, keys, counts = self.wv, self.wv._snapshot("index_to_key"), self._counts()
        basis = keys, counts, wv.min_n, wv.max_n, wv._word_encoding
        held = self._table("bags", lambda *_: WeakKeyDictionary[Buckets, Bags | None](), *basis)
        wv._buckets.beside(wv.vectors_vocab)  # for its checks
        if wv._buckets not in held:
            bags = None
            if len((features := wv._ngram_features(keys)).values):
                wv._buckets, bags = subword_bags(wv._buckets, features, counts, self._threads)
            held[wv._buckets] = bags
        return held[wv._buckets]


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """Return the buckets of a word's character n-grams, in fastText's order.

    Parameters
    ----------
    word : str
        The word, without the ``<`` and ``>`` that are put around it.
    minn, maxn : int
        The shortest and the longest n-gram, in characters.
    num_buckets : int
        The number of rows that n-grams are hashed into.
    """
    features = character_ngrams([to_bytes(word)], minn, maxn, num_buckets)
    return list((features.values >> 1).tolist())


def load_facebook_vectors(
    path: File, encoding: str = "utf-8", mmap: bool = False
) -> FastTextKeyedVectors:
    """Return the vectors in a fastText .bin file, without what further training needs.

    Parameters
    ----------
    path : path or file
        The .bin file of an unsupervised model, which may be compressed.
    encoding : str, default "utf-8"
        The encoding of the words in the file.
    mmap : bool, default False
        Map an uncompressed file into memory instead of copying it. It then opens at once, but the
        file must not be overwritten while the vectors are in use.
    """
    return vectors_in(read_unsupervised(path, encoding, bool(mmap)), encoding)


def load_facebook_model(path: File, encoding: str = "utf-8") -> FastText:
    """Return the model in a fastText .bin file, as a `FastText` that can be trained further.

    The file is never changed.

    Parameters
    ----------
    path : path or file
        The .bin file of an unsupervised model, which may be compressed.
    encoding : str, default "utf-8"
        The encoding of the words in the file.
    """
    file = read_unsupervised(path, encoding)
    header, outputs = file.header, file.outputs
    assert isinstance(outputs, np.ndarray)
    if header.loss not in ("ns", "hs"):
        raise NotImplementedError(
            f"{name_of(path)} was trained with the loss {header.loss}, which FastText lacks; "
            "use load_facebook_vectors"
        )
    model = FastText(vector_size=header.dim, sg=header.model == "skipgram", hs=header.loss == "hs")
    # Unchecked until they are used, so that no odd value keeps the vectors from loading.
    model.window, model.epochs, model.sample = header.ws, header.epoch, header.t
    model.min_count = model.effective_min_count = header.minCount
    model.negative = header.neg
    model.wv, model.corpus_total_words = vectors_in(file, encoding), file.lexicon.tokens
    if model.hs:
        model.syn1, model._tree = files.flip_nodes(outputs), Tree.fasttext(model._counts())
    else:
        model.syn1neg = outputs
    return model


def save_facebook_model(
    model: FastText,
    path: File,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a model as a fastText .bin file, atomically.

    The format has room for one loss. A model that has both is written with hierarchical softmax.

    Parameters
    ----------
    model : FastText
        The model to write.
    path : path or file
        Where to write it.
    encoding : str, default "utf-8"
        The encoding of the words. It must give the bytes from which their n-grams were hashed.
    lr_update_rate, word_ngrams : int, default 100 and 1
        Values for fastText's `lrUpdateRate` and `wordNgrams` in the file's header. They do not
        change the vectors.
    """
    if not isinstance(model, FastText):
        raise TypeError(f"expected a FastText model, not {type(model).__name__}; use its save")
    wv = model.wv
    if not len(wv):
        raise RuntimeError("the model has no vocabulary; call build_vocab before saving it")
    checks.codec(encoding, "strict")
    model._check_settings()
    wv._ngram_features([])  # for its checks
    words = [to_bytes(key, encoding) for key in wv.index_to_key]
    if wv.bucket and words != [to_bytes(key, wv._word_encoding) for key in wv.index_to_key]:
        raise ValueError(
            f"the n-grams were hashed as {wv._word_encoding}, so words in {encoding} would get "
            f"wrong vectors; save with encoding={wv._word_encoding!r}"
        )
    header = files.Header(
        dim=wv.vector_size,
        ws=model.window,
        epoch=model.epochs,
        minCount=min(math.ceil(model.min_count), checks.MAX_INT32),
        neg=model.negative,
        wordNgrams=checks.integer("word_ngrams", word_ngrams, 1, checks.MAX_NGRAM),
        loss="hs" if model.hs else "ns",
        model="skipgram" if model.sg else "cbow",
        bucket=wv.bucket,
        minn=wv.min_n,
        maxn=wv.max_n if wv.bucket else 0,  # fastText would divide by zero
        lrUpdateRate=checks.integer("lr_update_rate", lr_update_rate, 1, checks.MAX_INT32),
        t=model.sample,
    )
    counts = model._counts().astype(np.int64)
    model._fit_outputs()
    wv._buckets.beside(wv.vectors_vocab)  # for its checks
    if model.hs and not model._new_tree(counts).equals(model._tree):
        raise ValueError(
            "a .bin file's reader builds the tree for hierarchical softmax from the counts, and "
            "this model has another; call model.create_binary_tree() first, or use model.save"
        )
    order = np.argsort(-counts, kind="stable") if model.hs else np.arange(len(counts))
    words = [words[row] for row in order.tolist()]
    lexicon = files.Lexicon(words, counts[order], [], counts[:0], model.corpus_total_words)
    outputs = files.flip_nodes(model.syn1) if model.hs else model.syn1neg
    inputs = chain(
        (wv.vectors_vocab[order[rows]] for rows in row_slices(wv.vectors_vocab)),
        wv._buckets.blocks(),
    )
    files.write(path, header, lexicon, inputs, None, outputs)
