"""Skip-gram and CBOW."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.spool import DEFAULT_MEMORY, Folder
from fastembed.compat.word2vec import GensimMethods
from fastembed.corpus.readers import LineSentence, PathLineSentences, Text8Corpus
from fastembed.corpus.vocabulary import TrimRule
from fastembed.files.streams import File
from fastembed.models.recommender import Recommender
from fastembed.trainers.words import Call
from fastembed.vectors import recommending, refining
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]
__all__ += ["FAST_VERSION", "MAX_WORDS_IN_BATCH", "KeyedVectors"]

# Programs check the first to learn that the compiled code is there, and cut lines by the second.
FAST_VERSION = 1
MAX_WORDS_IN_BATCH = 10_000


class Word2Vec(GensimMethods):
    """Word vectors by skip-gram or CBOW (Mikolov et al. 2013), with gensim's arguments.

    Given a corpus, it builds the vocabulary and trains. Otherwise call `build_vocab` and `train`.
    The settings that matter most are `sg`, `epochs`, `vector_size`, `window` and `min_count`.

    Parameters
    ----------
    sentences : iterable of list, optional
        The corpus, as lists of tokens, or as an integer matrix with a sentence in each row.
    corpus_file : path or list of paths, optional
        Instead of `sentences`, text with a sentence on each line: any path that `LineSentence`
        takes, a list of them, or a saved `EncodedCorpus`. Files are read on all workers.
    vector_size : int, default 100
        The number of values in a vector. Use 50 to 100 for a few million words, and up to 300 for
        hundreds of millions. Time and memory grow with it.
    alpha, min_alpha : float, default 0.025 and 0.0001
        The learning rate falls linearly from `alpha` to `min_alpha`. Try an `alpha` of 0.05 for
        CBOW or a short run, and lower it if training diverges.
    window : int, default 5
        How many words on each side of a word count as its context. 2 to 5 brings together words
        that can replace each other, and 10 or more brings together words of one topic.
    min_count : int, default 5
        Words that occur less often are dropped. Lower it to 1 or 2 for a small corpus, and raise it
        to 10 or more for a large or noisy one.
    max_vocab_size : int, optional
        While counting, forget rare words whenever there are more distinct words than this. It makes
        the counts inexact, so set it only if counting runs out of memory.
    sample : float, default 0.001
        Occurrences of words that are well above this share of the corpus are skipped at random. On
        a large corpus, 1e-4 or 1e-5 is faster and often better. 0 skips none, and a value of 1 or
        more is taken as a count.
    seed : int or None, default 1
        The seed of all random choices; None picks one. A run repeats exactly with one worker, or
        with `deterministic`.
    workers : int, default 3
        The number of threads. -1 uses all cores.
    sg : {0, 1}, default 0
        1 trains skip-gram, which learns from each pair of nearby words. 0 trains CBOW, which
        predicts a word from its whole context. Skip-gram is slower, and better for rare words.
    hs : {0, 1}, default 0
        1 trains with hierarchical softmax, which predicts a word's path in a binary tree. `score`
        needs it. Set ``negative=0`` too, or both losses are trained.
    negative : int, default 5
        The number of noise words that each true word is told apart from. Try 10 to 20 on a small
        corpus, and 2 to 5 on a very large one. 0 turns negative sampling off.
    ns_exponent : float, default 0.75
        Noise words are drawn in proportion to their counts to this power. 0.5 to 0.75 suits text,
        and 0, which draws all equally, often suits products or songs.
    cbow_mean : {0, 1}, default 1
        CBOW takes the mean of the context's vectors, or with 0 their sum.
    hashfxn : callable, default hash
        Kept as an attribute. As in gensim 4, it does not affect training.
    epochs : int, default 5
        The number of passes over the corpus. Use 10 to 50 under a few million words; 1 to 3 are
        enough for billions.
    null_word : {0, 1}, default 0
        1 adds the padding word ``"\\0"`` to the vocabulary.
    trim_rule : callable, optional
        ``rule(word, count, min_count)`` returns `RULE_KEEP` (2) to keep a word, `RULE_DISCARD` (1)
        to drop it, or `RULE_DEFAULT` (0) to leave it to the count. The rule is not saved.
    sorted_vocab : {0, 1}, default 1
        1 orders the words by falling count, so that `restrict_vocab` selects the commonest.
    batch_words : int, default 10000
        The number of words between changes of the learning rate. It seldom needs changing.
    compute_loss : bool, default False
        Record each epoch's loss in `epoch_losses`.
    callbacks : sequence of CallbackAny2Vec, default ()
        Hooks that run before and after the training and each epoch. They are not saved.
    comment : object, optional
        A note of your own, which is kept as an attribute and does not affect training.
    max_final_vocab : int, optional
        Raise `min_count` until at most this many words remain. Use it to bound the model's size.
    shrink_windows : bool, default True
        Draw each word's reach at random from 1 to `window`, so that near words count more. With
        False, every word gets the whole window, so choose a smaller one.
    cache_corpus : bool, default False
        Read an iterable once and keep it as ids, instead of reading it for each epoch. Turn it on
        if the iterable is slow. Files, lists and generators are read once anyway.
    memory_limit : int, default 2 GiB
        The corpus's ids take up to half of this many bytes, and beyond that go to disk.
    temp_dir : path, optional
        The folder for those ids. By default it is the system's temporary folder.
    checkpoint : path, optional
        Save the model to this file after each epoch. If the file exists, resume from it.
    checkpoint_minutes : float, optional
        Save the checkpoint this often instead, even within an epoch.
    deterministic : bool, default False
        Give exactly the same vectors for the same seed and number of workers. Each worker then
        trains its own copies of the rows, which takes more time and memory.
    separators : str, optional
        The characters between words in `corpus_file`. By default, all whitespace.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode `corpus_file`, as for `bytes.decode`.

    Attributes
    ----------
    wv : KeyedVectors
        The word vectors.
    syn1neg, syn1 : ndarray of float32, shape (words, vector_size)
        The output weights of negative sampling and of hierarchical softmax.
    epoch_losses : list of float
        With `compute_loss`, each epoch's summed loss in the latest training call.

    Examples
    --------
    >>> model = Word2Vec([["the", "cat", "sat"], ["the", "dog", "sat"]], min_count=1)
    >>> model.wv["cat"].shape
    (100,)
    """

    _file_kind = "Word2Vec"

    def __init__(
        self,
        sentences: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: float = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 1e-4,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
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
        self.wv = KeyedVectors(self.vector_size)
        self._start(sentences, corpus_file, trim_rule, callbacks)

    def train(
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
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> tuple[int, int]:
        """Train on a corpus, after `build_vocab`.

        As in gensim, give `epochs` and one of the totals, and note that `epochs`, `start_alpha` and
        `end_alpha` replace the model's own settings. Words outside the vocabulary are skipped; add
        them first with ``build_vocab(corpus, update=True)``.

        Parameters
        ----------
        corpus_iterable : iterable of list, optional
            The sentences, as lists of tokens. Give either this or `corpus_file`.
        corpus_file : path, optional
            A file with a sentence on each line.
        total_examples, total_words : int, optional
            The number of sentences or of words in the corpus; usually
            ``total_examples=model.corpus_count``. They pace the learning rate only where the corpus
            has not been measured.
        epochs : int, default None
            The number of passes, which you must give; usually ``model.epochs``. Prefer one call of
            many epochs to a loop of calls, since each call starts the learning rate anew.
        start_alpha, end_alpha : float, optional
            The learning rate falls linearly between these, by default the model's `alpha` and
            `min_alpha`. To adjust a trained model gently, start lower, such as at 0.005.
        word_count, queue_factor, report_delay : default 0, 2 and 1.0
            These are accepted for gensim's sake, and have no effect.
        compute_loss : bool, default False
            Record `epoch_losses` for this call, even if the model's own `compute_loss` is off.
        callbacks : sequence of CallbackAny2Vec, default ()
            Hooks for this call, in place of the model's own `callbacks`.

        Returns
        -------
        trained, read : int
            The number of words trained on, after subsampling, and the number read, in all epochs.
        """
        self._check_can_train()
        corpus = self._open(corpus_iterable, corpus_file)
        if total_examples is None and total_words is None:
            raise ValueError("give the corpus's size, usually total_examples=model.corpus_count")
        words = checks.optional_integer("total_words", total_words, 0)
        sentences = checks.optional_integer("total_examples", total_examples, 0)
        wants_loss = bool(compute_loss or self.compute_loss)
        call = Call(corpus, words, sentences, wants_loss, callbacks)
        return self._train_on(call, self._schedule(epochs, start_alpha, end_alpha))

    @property
    def context_vectors(self) -> KeyedVectors:
        """The output vectors of negative sampling, on the same memory as `syn1neg`."""
        rows, counts = self._context_rows(), np.array(self.wv.expandos["count"])
        vectors = KeyedVectors(rows.shape[1])
        vectors._replace_all(list(self.wv.index_to_key), rows, count=counts)
        return vectors

    def pair_probability(self, word: Any, context: Any) -> float:
        """Return the model's probability that a pair of words is from the corpus, not noise.

        The model must have been trained with negative sampling.

        Parameters
        ----------
        word : str
            The word whose vector in `wv` is used.
        context : str
            The word whose output vector, in `syn1neg`, is used.
        """
        score = float(self.wv.get_vector(word) @ self._context_rows()[self.wv.get_index(context)])
        return float(np.exp(-np.logaddexp(0, -score)))

    def recommend(
        self, baskets: Iterable[Any], topn: int = 10, among: Iterable[Any] | None = None
    ) -> Any:
        """Return the items that are likeliest to join a basket, other than those in it.

        Unknown items are skipped, and a basket with no known item gets the most popular ones. The
        model must have been trained with negative sampling.

        Parameters
        ----------
        baskets : list
            One basket as a list of items, or several as a list or matrix of baskets.
        topn : int, default 10
            The number of items to return for each basket.
        among : iterable, optional
            The items to choose among, such as those in stock.

        Returns
        -------
        list
            The (item, score) pairs, best first. Several baskets give a list of such lists. The
            scores of all items add up to 1, but only a `Recommender` gives probabilities.
        """
        wv, outputs = self.wv, self._context_rows()
        if outputs.shape[1] != wv.vector_size:
            raise ValueError("a model that concatenates its inputs cannot score a basket")
        log_counts = np.log(np.maximum(self._counts(), 1))
        # Negative sampling learns log p(item | basket) - log noise(item), for the items that
        # subsampling kept (Levy and Goldberg 2014). These undo both, so that popularity counts.
        offsets = self.ns_exponent * log_counts - np.log(self._keep_chances())

        def score(batch: list[list[int]]) -> np.ndarray:
            sets = [sorted(set(rows)) for rows in batch]
            sizes = np.array([[len(rows)] for rows in sets])
            hidden = np.array([wv.vectors[rows].sum(axis=0) for rows in sets], np.float32)
            if self.sg or self.cbow_mean:
                hidden /= np.maximum(sizes, 1)
            return np.where(sizes > 0, hidden @ outputs.T + offsets, log_counts)

        return recommending.recommend(wv, score, baskets, topn, among)

    @classmethod
    def _class_for(cls, kind: str) -> Any:
        """Programs open what `train` made from baskets with ``Word2Vec.load``."""
        is_baskets = cls is Word2Vec and kind == Recommender._file_kind
        return Recommender if is_baskets else super()._class_for(kind)

    def refine(
        self,
        vector_size: int | None = None,
        context_weight: float = 0.3,
        whitening: float | None = None,
    ) -> None:
        """Improve the trained vectors in place, and optionally make them shorter.

        Each word's vector gains some of its output vector, the direction that all words share is
        shrunk, and the other directions are evened out. Subwords and output vectors change to
        match, so the model can still predict and be trained further.

        Parameters
        ----------
        vector_size : int, optional
            Keep only this many directions, the most useful ones. By default the size stays.
            Training 192 values and keeping 100 gives better vectors than training 100.
        context_weight : float, default 0.3
            How much of its output vector each word gains. It has no effect without negative
            sampling.
        whitening : float, optional
            How far the directions' variances are evened out, from 0 for not at all to 1 for fully.
            By default it is 0.5 for text with 60,000 words or more, and falls to 0 at 10,000 words.
            It is also 0 where the counts are even, as in walks. There the weak directions hold only
            noise.
        """
        if self._file_kind not in ("Word2Vec", "FastText"):
            raise TypeError(f"only Word2Vec and FastText can be refined, not {self._file_kind}")
        width = self.wv.vector_size
        size = (
            width if vector_size is None else checks.integer("vector_size", vector_size, 1, width)
        )
        context_weight = checks.number("context_weight", context_weight, 0, 10)
        whitening = None if whitening is None else checks.number("whitening", whitening, 0, 1)
        self._check_can_train()
        self._fit_outputs()
        outputs = {x: getattr(self, x) for x in ("syn1neg", "syn1") if hasattr(self, x)}
        if not any(rows.any() for rows in outputs.values()):
            raise RuntimeError("the model has not been trained; call train before refine")
        rows = self.wv.vectors, outputs.get("syn1neg"), self._counts()
        turn, additions, undo = refining.maps(*rows, size, context_weight, whitening)
        outputs = {name: refining.mapped(rows, undo.T) for name, rows in outputs.items()}
        self._map_inputs(turn, additions)
        vars(self).update(outputs, vector_size=size)

    def _map_inputs(self, matrix: np.ndarray, additions: np.ndarray) -> None:
        """Multiply the words' vectors by a matrix, and then add a row to each."""
        refining.add_mapped(additions, self.wv.vectors, matrix)
        self.wv.vectors, self.wv.vector_size = additions, matrix.shape[1]

    def _context_rows(self) -> np.ndarray:
        if getattr(self, "syn1neg", None) is None:
            raise RuntimeError("the model has no context vectors; train it with negative above 0")
        return self.syn1neg
