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

    Parameters
    ----------
    sentences
        An iterable of token lists, or an integer matrix with a sentence in each row.
    corpus_file
        Instead, text with a sentence on each line: any path that `LineSentence` takes, a list of
        them, or a saved `EncodedCorpus`.
    vector_size
        The number of values in a vector.
    alpha, min_alpha
        The learning rate falls linearly from one to the other.
    window, shrink_windows
        How far context reaches on each side; when shrunk, a random reach up to that.
    min_count
        Drop rarer words.
    max_vocab_size
        While counting, forget rare words whenever there are more than this.
    max_final_vocab
        Raise `min_count` until at most this many words remain.
    trim_rule
        ``rule(word, count, min_count)`` returns 2 to keep, 1 to drop or 0 to leave it to the count.
    sample
        Skip some occurrences of words that are more frequent than this share. 0 skips none.
    seed
        One worker repeats exactly for a seed. None picks one.
    workers
        Threads; -1 for all cores.
    sg, cbow_mean
        ``sg=1`` is skip-gram. CBOW takes the context's mean, or with ``cbow_mean=0`` its sum.
    hs, negative, ns_exponent
        Use hierarchical softmax; draw this many noise words, by their counts to this power.
    epochs
        Passes over the corpus.
    null_word, sorted_vocab
        Add the padding word "\\0"; order the words by falling count.
    batch_words
        Words between changes of the learning rate.
    compute_loss
        Record `epoch_losses`.
    callbacks
        `CallbackAny2Vec` objects. They and `trim_rule` are not saved.
    comment, hashfxn
        Kept as attributes. As in gensim 4, neither affects training.
    cache_corpus
        Read an iterable once, as files, lists and generators are, not once for each epoch.
    memory_limit, temp_dir
        The corpus's ids take up to half these bytes, and beyond that go to disk in this folder.
    checkpoint, checkpoint_minutes
        Save here after each epoch, or this often. If the file exists, resume from it.
    deterministic
        Give the same bytes for a seed and a number of workers, which train copies of the rows.
    separators, encoding, unicode_errors
        How to read `corpus_file`; see `LineSentence`.

    Attributes
    ----------
    wv
        The word vectors.
    syn1neg, syn1
        The output weights of negative sampling and of hierarchical softmax, float32 (words, size).
    epoch_losses
        Each epoch's summed loss in the latest training call.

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
        """Train on a corpus; return the number of words trained on, and the number read.

        As in gensim, give `epochs` and one of the totals, and note that `epochs`, `start_alpha`
        and `end_alpha` replace the model's own. The totals pace the rate only where the corpus
        has not been measured. `word_count`, `queue_factor` and `report_delay` have no effect.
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
            noise = self._table("noise", Noise.of, self._counts(), self.ns_exponent)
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
        return int(self.wv.input_rows.shape[1])

    @property
    def context_vectors(self) -> KeyedVectors:
        """The output vectors of negative sampling, on the same memory as `syn1neg`."""
        rows, counts = self._context_rows(), np.array(self.wv.expandos["count"])
        vectors = KeyedVectors(rows.shape[1])
        vectors.replace_all(list(self.wv.index_to_key), rows, count=counts)
        return vectors

    def pair_probability(self, word: Any, context: Any) -> float:
        """Return the model's probability that the pair comes from the corpus, not from noise."""
        score = float(self.wv.get_vector(word) @ self._context_rows()[self.wv.get_index(context)])
        return float(np.exp(-np.logaddexp(0, -score)))

    recommend = _recommend.recommend
    refine = _refine.refine

    def _map_inputs(self, matrix: np.ndarray, additions: np.ndarray) -> None:
        """Multiply the words' vectors by a matrix, and then add a row to each."""
        additions += _refine.mapped(self.wv.vectors, matrix)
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
