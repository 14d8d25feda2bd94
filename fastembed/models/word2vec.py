"""Skip-gram and CBOW."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fastembed._files import File
from fastembed._spool import DEFAULT_MEMORY, Folder
from fastembed.models._gensim import GensimModel
from fastembed.text.readers import LineSentence, PathLineSentences, Text8Corpus
from fastembed.text.vocabulary import TrimRule
from fastembed.vectors.keyed import KeyedVectors

__all__ = ["LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]
__all__ += ["FAST_VERSION", "MAX_WORDS_IN_BATCH", "KeyedVectors"]

# Programs check the first to learn that the compiled code is there, and cut lines by the second.
FAST_VERSION = 1
MAX_WORDS_IN_BATCH = 10_000


class Word2Vec(GensimModel):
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
        Give the same bytes for a seed and a number of workers, each with a copy of the weights.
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

    file_kind = "Word2Vec"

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
        self.hashfxn = hashfxn
        self._check_settings()
        self.wv = KeyedVectors(self.vector_size)
        self._start(sentences, corpus_file, trim_rule, callbacks)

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

    def _context_rows(self) -> np.ndarray:
        if getattr(self, "syn1neg", None) is None:
            raise RuntimeError("the model has no context vectors; train it with negative above 0")
        return self.syn1neg
