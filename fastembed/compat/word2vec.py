"""Methods that exist only because gensim has them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.compat.jobs import JobTask, JobWeights, JobWorker
from fastembed.corpus.base import Holding
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.vocabulary import TrimRule, Vocabulary, WordCounts, select
from fastembed.files.streams import File
from fastembed.formats.saveable import Convertible
from fastembed.tasks.inputs import Rows
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.trainers.windows import WindowModel
from fastembed.trainers.words import Call
from fastembed.training.tables import keep_chances
from fastembed.training.task import Fingerprint, Task
from fastembed.vectors import search

_KEY_BYTES = 150  # a short string, its place in a list and a dict, and its count


class GensimMethods(WindowModel, Convertible):
    """The part of `Word2Vec` that fastembed itself has no use for."""

    def scan_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus's words into `raw_vocab`, as the first step of `build_vocab` does.

        Parameters
        ----------
        corpus_iterable : iterable of list, optional
            The sentences, as lists of tokens. Give either this or `corpus_file`.
        corpus_file : path, optional
            A file with a sentence on each line.
        progress_per, workers : int, default 10000 and None
            These are accepted for gensim's sake, and have no effect.
        trim_rule : callable, optional
            A rule as for `Word2Vec`, which the model keeps for `prepare_vocab`.

        Returns
        -------
        words, sentences : int
            The size of the corpus.
        """
        self._check_settings()
        counted = self._count(self._keep(self._open(corpus_iterable, corpus_file)), True)
        self._scanned, self._trim_rule = counted, trim_rule or self._trim_rule
        self.raw_vocab = dict(zip(counted.keys, counted.kept_counts.tolist(), strict=True))
        return counted.words, counted.sentences

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the vocabulary from `raw_vocab`, and give its words their starting weights.

        Parameters
        ----------
        update : bool, default False
            Add to the present vocabulary instead of replacing it.
        keep_raw_vocab : bool, default False
            Keep the counts in `raw_vocab` afterwards.
        trim_rule : callable, optional
            A rule that keeps or drops words whatever their count, as for `Word2Vec`.
        min_count, sample : float, optional
            These replace the model's own settings, unless they are 0.
        dry_run : bool, default False
            Only report what would happen, and leave the model as it is.

        Returns
        -------
        dict of str to int
            "num_retained_words" and "drop_unique" count the distinct words kept and dropped, and
            "downsample_unique" those that are subsampled. "retain_total" and "downsample_total" are
            the kept words' occurrences before subsampling, and those expected after it.
        """
        self._check_can_build(update)
        min_count = checks.count("min_count", min_count or self.min_count)
        sample = checks.number("sample", sample or self.sample, 0)
        counts = np.array(list(self.raw_vocab.values()), np.int64)
        counted = self._scanned or WordCounts([], counts, self.corpus_count)
        counted = replace(counted, keys=list(self.raw_vocab), counts=counts, bounded_counts=None)
        kept = select(counted, min_count, self.max_final_vocab, trim_rule or self._trim_rule).counts
        if not dry_run:
            self.min_count, self.sample = min_count, sample
            self._adopt(counted, update, keep_raw_vocab, trim_rule)
            self._scanned = self._scanned if keep_raw_vocab else None
        chances = keep_chances(kept, sample)
        return {
            "drop_unique": len(counts) - len(kept),
            "retain_total": int(kept.sum()),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int(chances @ kept),
            "num_retained_words": len(kept),
        }

    def prepare_weights(self, update: bool = False) -> None:
        """Make any weights that are missing. After `prepare_vocab`, none are.

        Parameters
        ----------
        update : bool, default False
            This is accepted for gensim's sake, and has no effect.
        """
        self._check_can_train()
        self._fit_outputs()

    update_weights = prepare_weights

    def create_binary_tree(self) -> None:
        """Build the Huffman tree anew from the counts, keeping what it can of `syn1`."""
        self._check_can_train()
        self._fit_outputs()
        if (old := self._tree) and not old.equals(new := self._new_tree(counts := self._counts())):
            self.syn1 = new.outputs_like(old, self.syn1, counts)
            self.wv._tree = self._tree = new

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Do nothing, since training always draws noise words by the current counts.

        Parameters
        ----------
        domain : int, default 2147483647
            This is accepted for gensim's sake, and has no effect.
        """

    @cached_property
    def min_alpha_yet_reached(self) -> float:
        """The learning rate that the latest training call has come to."""
        if (run := self._run) is None:
            return self.alpha
        return run.schedule.rate(run.epoch, 0)

    @cached_property
    def random(self) -> np.random.RandomState:
        """A generator for your own use, which follows from `seed`. Training does not use it."""
        return np.random.RandomState(self._seed % 2**32)

    def init_weights(self) -> None:
        """Start the weights anew, with the same vocabulary."""
        self.reset_from(self)

    def reset_from(self, other_model: Any) -> None:
        """Take another model's vocabulary and corpus size, with new, untrained weights.

        Parameters
        ----------
        other_model : Word2Vec
            The model whose words and counts are copied. It does not change.
        """
        self._check_settings()
        keys, counts = list(other_model.wv.index_to_key), np.array(other_model.wv.expandos["count"])
        self._replace_vocabulary(Vocabulary(keys, counts, self.min_count))
        self._fit_outputs()
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words

    def init_sims(self, replace: bool = False) -> None:
        """Scale the word vectors to unit length if `replace` is set, and otherwise do nothing.

        Parameters
        ----------
        replace : bool, default False
            Call ``wv.unit_normalize_all()``. Further training would then suffer.
        """
        self.wv.init_sims(replace)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return a dict of the bytes that each part of the model takes, and their "total".

        Parameters
        ----------
        vocab_size : int, optional
            The number of words to assume. By default it is that of the present vocabulary.
        report : dict of str to int, optional
            Further sizes to include in the result and its total. The dict is not changed.
        """
        words, report = vocab_size or len(self.wv), dict(report or {})
        report |= {"vocab": words * _KEY_BYTES, "vectors": 4 * words * self.vector_size}
        for name, is_on in (("syn1", self.hs), ("syn1neg", self.negative)):
            report |= {name: 4 * words * self.layer1_size} if is_on else {}
        return report | {"total": sum(report.values())}

    @property
    def cum_table(self) -> np.ndarray | None:
        """Each word's cumulative share of the noise distribution, scaled to ``2**31 - 1``.

        It is None without negative sampling or a vocabulary. Training does not read it.
        """
        if not (self.negative and len(self.wv)):
            return None
        sums = np.cumsum(np.maximum(self._counts(), 1) ** float(self.ns_exponent))
        return np.asarray(np.round(sums / sums[-1] * checks.MAX_INT32), np.uint32)

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int = 10
    ) -> list[tuple[Any, float]] | None:
        """Return the words that are likeliest at the centre of a context.

        The model must have been trained with negative sampling.

        Parameters
        ----------
        context_words_list : list of str
            The surrounding words. Unknown ones are skipped.
        topn : int, default 10
            The number of words to return.

        Returns
        -------
        list of (str, float) or None
            The words and their probabilities, best first; or None if no word of the context is
            known.
        """
        if not self.negative or getattr(self, "syn1neg", None) is None:
            raise RuntimeError("predicting words needs output weights; train with negative above 0")
        if not (known := [word for word in checks.tokens(context_words_list) if word in self.wv]):
            return None
        hidden = self.wv[known].sum(axis=0) / (len(known) if self.cbow_mean else 1)
        scores = (self.syn1neg @ hidden).astype(float)
        chances = np.exp(scores - scores.max())
        topn = checks.integer("topn", topn)
        return (
            self.wv._name_hits(search.best(chances / chances.sum(), topn, ())) if topn > 0 else []
        )

    def score(
        self,
        sentences: Iterable[Any],
        total_sentences: int = 10**6,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> np.ndarray:
        """Return an array of each sentence's log-likelihood under hierarchical softmax.

        The model must have been trained with ``hs=1``. Windows do not shrink here, and no word is
        subsampled. Longer sentences score lower, so compare models on the same sentence.

        Parameters
        ----------
        sentences : iterable of list
            The sentences, as lists of tokens. Unknown words are skipped.
        total_sentences, chunksize, queue_factor, report_delay : default 1000000, 100, 2 and 1
            These size gensim's buffers and queues, and have no effect here.
        """
        self._check_can_train()
        if not self.hs or self._window().composer == "concatenate":
            raise RuntimeError("score needs hierarchical softmax; train with hs=1, negative=0")
        self.wv._check_trained()
        corpus = open_corpus(sentences, Reading())
        # The outputs are frozen, and a copy of the inputs is trained at a rate of 0.
        weights = self._weights(lambda: (Rows(np.array(self.wv.vectors, "f4")), None), True, True)
        window = weights.window._replace(size=self.window, shrinks=False)
        weights = replace(weights, losses=weights.losses[-1:], window=window)
        worker = self._job_worker(
            weights, Lookup.of(self.wv.key_to_index, np.ones(len(self.wv))), 0
        )
        losses = []
        for sentence in corpus:
            worker.loss = 0
            worker.train_sentences([sentence], 0)
            losses.append(worker.loss)
        return -np.array(losses, np.float32)

    def _do_train_job(self, sentences: Iterable[Any], alpha: float, inits: Any) -> tuple[int, int]:
        """Train on one batch; return the number of words trained on, and the number read.

        `train` calls this only if a subclass overrides it, and is then slower.
        """
        if not isinstance(inits, JobWorker):  # called from outside `train`
            self.train_count += 1
            inits = self._job_worker(self._weights(self._inputs(), False), self._lookup(), alpha)
            inits.seed, inits.number = self._seed % 2**64, self.train_count << 24
        return inits.train_sentences(sentences, alpha)

    def _task(self, call: Call) -> Task[Any]:
        if getattr(self._do_train_job, "__func__", None) is GensimMethods._do_train_job:
            return super()._task(call)
        corpus, inputs, lookup, self._source = call.corpus, self._inputs(), self._lookup(), None
        if corpus.marks and not corpus.is_streamed(Holding(1)):  # it may be fit for only one pass
            self._read(corpus)

        def fingerprint() -> Fingerprint:  # None, if an override takes sentences of its own kind
            return Fingerprint(call.words, None, corpus.fingerprint())

        def weights() -> JobWeights:
            return JobWeights(self._weights(inputs, call.compute_loss), lookup, self._do_train_job)

        return JobTask(corpus, self.batch_words, call.words, call.sentences, fingerprint, weights)

    def _job_worker(self, weights: WindowWeights, lookup: Lookup, rate: float) -> JobWorker:
        kernel = weights.worker(weights.tuning(1, rate), np.zeros(1, np.intc))
        return JobWorker(kernel, lookup, self._do_train_job)
