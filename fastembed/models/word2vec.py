"""Skip-gram and CBOW."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from fastembed import _checks
from fastembed._arrays import aligned_zeros, extended, trainable
from fastembed._files import File
from fastembed._settings import Flag, Setting, Switch, real, whole
from fastembed._spool import DEFAULT_MEMORY, Folder
from fastembed.formats.fields import Array, Field
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Convertible
from fastembed.models import _gensim, _recommend, _refine
from fastembed.models._words import Call, WordModel
from fastembed.tasks.inputs import Extra, Rows, lock_factors
from fastembed.tasks.losses import HierarchicalSoftmax, Loss, NegativeSampling
from fastembed.tasks.remote import RemoteSource
from fastembed.tasks.sentences import Lookup, open_sentences, selection_table
from fastembed.tasks.windows import Window, WindowTask, WindowWeights
from fastembed.text.readers import LineSentence, PathLineSentences, Text8Corpus
from fastembed.text.vocabulary import TrimRule, Vocabulary
from fastembed.training.run import Run
from fastembed.training.session import Report
from fastembed.training.tables import MAX_TREE_DEPTH, Noise, Tree, keep_chances
from fastembed.training.task import Task
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]
__all__ += ["FAST_VERSION", "MAX_WORDS_IN_BATCH", "KeyedVectors"]

# Programs check the first to learn that the compiled code is there, and cut lines by the second.
FAST_VERSION = 1
MAX_WORDS_IN_BATCH = 10_000

Inputs = Callable[[], tuple[Rows, Extra]]  # gives the input rows as they are at the time
_OUTPUTS = ("syn1neg", "syn1")
_BRIEF_WORDS, _BRIEF_PRODUCTS = 1000, 2**28


class _SavedTree(Field):
    def write(self, contents: Contents, key: str, tree: Tree) -> None:
        contents.arrays |= {"tree.leaves": tree.leaf_links, "tree.nodes": tree.node_links}

    def read(self, contents: Contents, key: str) -> Tree:
        return Tree(*(np.array(contents.arrays[name]) for name in ("tree.leaves", "tree.nodes")))


class Word2Vec(WordModel):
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

    min_alpha: Annotated[float, real(0, is_fixed=False)]
    shrink_windows: Flag
    sg: Switch
    cbow_mean: Switch
    hs: Switch
    negative: Annotated[int, whole(0, _checks.MAX_NEGATIVE)]
    ns_exponent: Annotated[float, Setting(_checks.number)]
    sample: Annotated[float, real(0)]
    null_word: Switch
    batch_words: Annotated[int, whole(1)]

    file_kind = "Word2Vec"
    saved_fields = (
        *WordModel.saved_fields,
        *(Array(name, ndim=2, default=None) for name in _OUTPUTS),
        _SavedTree("_tree", "tree", default=None),
    )
    _own_attributes = WordModel._own_attributes | {"min_alpha_yet_reached", "random"}
    syn1neg: np.ndarray
    syn1: np.ndarray
    _tree: Tree | None = None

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
        self._sentences(corpus_iterable, corpus_file)  # whose mistakes are reported first
        if total_examples is None and total_words is None:
            raise ValueError("give the corpus's size, usually total_examples=model.corpus_count")
        words = _checks.optional_integer("total_words", total_words, 0)
        sentences = _checks.optional_integer("total_examples", total_examples, 0)
        wants_loss = bool(compute_loss or self.compute_loss)
        call = Call(corpus_iterable, corpus_file, words, sentences, wants_loss, callbacks)
        end_alpha = self.min_alpha if end_alpha is None else end_alpha
        return self._train_on(call, self._schedule(epochs, start_alpha, end_alpha, "words"))

    def _task(self, call: Call) -> Task[Any]:
        corpus = self._sentences(call.corpus_iterable, call.corpus_file)
        weights, lookup = self._weights(self._inputs(), call.compute_loss), self._lookup()
        weights()  # its checks should come before a generator is spent
        if _gensim.overrides_jobs(self):
            return _gensim.job_task(self, corpus, call, lookup, weights)
        if isinstance(source := self._take_source(corpus), RemoteSource):
            return source.window_task(lookup, weights, lambda: self._run.epoch if self._run else 0)
        return WindowTask(open_sentences(source, lookup, call.words, call.sentences), weights)

    def _weights(
        self, inputs: Inputs, compute_loss: bool, is_frozen: bool = False
    ) -> Callable[[], WindowWeights]:
        """Return a function that joins the tables, as they are now, to the current arrays."""
        self._fit_outputs()
        noise = paths = None
        if self.negative:
            noise = self._table("noise", Noise.of, self._counts(), self.ns_exponent, self.sample)
        if self.hs and self._tree:
            paths = self._table("paths", Tree.paths, self._tree)
        usable = _readable if is_frozen else trainable

        def current() -> WindowWeights:
            self._check_settings()
            losses: list[Loss] = []
            if noise is not None:
                self.syn1neg = usable(self.syn1neg)
                losses.append(NegativeSampling(self.syn1neg, noise, self.negative))
            if paths is not None:
                self.syn1 = usable(self.syn1)
                losses.append(HierarchicalSoftmax(self.syn1, paths))
            words, extra = inputs()
            options = self._window(), compute_loss, self.batch_words, is_frozen
            return WindowWeights(words, extra, tuple(losses), *options)

        return current

    def _inputs(self) -> Inputs:
        return lambda: (self._word_rows(), None)

    def _word_rows(self) -> Rows:
        self.wv.vectors = trainable(self.wv.vectors)
        return Rows(self.wv.vectors, self._locks("wv", "vectors_lockf", len(self.wv)))

    def _locks(self, owner: str, name: str, rows: int) -> np.ndarray | None:
        label, factors = f"{owner}.{name}", getattr(self, owner)._snapshot(name)
        return self._table(label, lock_factors, label, factors, rows)

    def _window(self) -> Window:
        if self.sg:
            return Window("skip-gram", self.window, self.shrink_windows)
        return Window("mean" if self.cbow_mean else "sum", self.window, self.shrink_windows)

    def _lookup(self) -> Lookup:
        selection = self._table("selection", _selection, self._counts(), self.sample)
        rows = self.wv.key_to_index
        return Lookup(rows if type(rows) is dict else dict(rows), selection)

    def _keep_chances(self) -> np.ndarray:
        return keep_chances(self._counts(), self.sample)

    def _brief_size(self) -> int:
        rows = (2 * self.window + 1) * (1 + self.negative + self.hs * MAX_TREE_DEPTH)
        return min(_BRIEF_PRODUCTS // (rows * self.layer1_size), _BRIEF_WORDS)

    def _begin(self, run: Run) -> None:
        super()._begin(run)
        self.min_alpha = run.schedule.rates[1]
        vars(self).pop("min_alpha_yet_reached", None)

    def _record(self, report: Report) -> None:
        super()._record(report)
        vars(self).pop("min_alpha_yet_reached", None)

    def _check_settings(self) -> None:
        super()._check_settings()
        if not (self.hs or self.negative):
            raise ValueError("hs=0 with negative=0 leaves nothing to train; raise one of them")

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        if self.null_word and "\0" not in chosen.keys:
            chosen = Vocabulary([*chosen.keys, "\0"], np.append(chosen.counts, 1), chosen.min_count)
        super()._replace_vocabulary(chosen)
        for name in (*_OUTPUTS, "_tree"):
            vars(self).pop(name, None)

    def _fit_outputs(self) -> None:
        """Give each loss that is on an output row for every word, and the tree a leaf."""
        words, width = len(self.wv.input_rows), self.layer1_size
        for name, is_on in zip(_OUTPUTS, (self.negative, self.hs), strict=True):
            if getattr(self, name, None) is not None:
                setattr(self, name, extended(getattr(self, name), words))
            elif is_on:
                setattr(self, name, aligned_zeros((words, width), threads=self._threads))
        leaves = len(self._tree.leaf_links) if self._tree else 0
        if self._tree and leaves < words <= 2 * leaves:
            self._tree = self._tree.grafted(self._counts())
        elif leaves < words and (self.hs or self._tree):
            if self._tree:  # the old nodes mean nothing in a new tree
                self.syn1 = aligned_zeros((words, width))
            self._tree = self._new_tree(self._counts())
        self.wv.tree = self._tree

    def _new_tree(self, counts: np.ndarray) -> Tree:
        return Tree.huffman(counts)

    def _finish_loading(self) -> None:
        super()._finish_loading()
        self.wv.tree = self._tree
        for name in (name for name in _OUTPUTS if getattr(self, name) is None):
            delattr(self, name)

    @property
    def layer1_size(self) -> int:
        """The width of the hidden layer, which is also that of the output weights."""
        return int(self.wv.input_rows.shape[1])

    @property
    def context_vectors(self) -> KeyedVectors:
        """The output vectors of negative sampling, on the same memory as `syn1neg`."""
        rows, counts = self._context_rows(), np.array(self.wv.expandos["count"])
        vectors = KeyedVectors(rows.shape[1])
        vectors.replace_all(list(self.wv.index_to_key), rows, count=counts)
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

    recommend = _recommend.recommend
    refine = _refine.refine

    def _map_inputs(self, matrix: np.ndarray, additions: np.ndarray) -> None:
        """Multiply the words' vectors by a matrix, and then add a row to each."""
        _refine.add_mapped(additions, self.wv.vectors, matrix)
        self.wv.vectors, self.wv.vector_size = additions, matrix.shape[1]

    def _context_rows(self) -> np.ndarray:
        if getattr(self, "syn1neg", None) is None:
            raise RuntimeError("the model has no context vectors; train it with negative above 0")
        return self.syn1neg

    # The rest of gensim's interface.
    scan_vocab = _gensim.scan_vocab
    prepare_vocab = _gensim.prepare_vocab
    prepare_weights = _gensim.prepare_weights
    update_weights = _gensim.prepare_weights
    create_binary_tree = _gensim.create_binary_tree
    make_cum_table = _gensim.make_cum_table
    min_alpha_yet_reached = cached_property(_gensim.min_alpha_yet_reached)
    random = cached_property(_gensim.random)
    init_weights = _gensim.init_weights
    reset_from = _gensim.reset_from
    init_sims = _gensim.init_sims
    estimate_memory = _gensim.estimate_memory
    cum_table = property(_gensim.cum_table)
    predict_output_word = _gensim.predict_output_word
    score = _gensim.score
    to_gensim = vars(Convertible)["to_gensim"]
    from_gensim = vars(Convertible)["from_gensim"]
    _do_train_job = _gensim.do_train_job


def _selection(counts: np.ndarray, sample: float) -> np.ndarray:
    return selection_table(keep_chances(counts, sample))


def _readable(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix, np.float32)
