"""The rest of gensim's model API: building a vocabulary in steps, scoring, and its job hook."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastembed import _checks
from fastembed._arrays import trainable
from fastembed._files import File
from fastembed.models._predictive import PredictiveModel
from fastembed.text.vocabulary import Census, TrimRule, Vocabulary, select
from fastembed.training.feed import Feed, batch_chunks, selection_table
from fastembed.training.jobs import JobFeed, JobPlan, JobWorker
from fastembed.training.plan import Plan
from fastembed.training.tables import keep_chances
from fastembed.training.trainer import Trainable
from fastembed.vectors import search

_KEY_BYTES = 150  # a short string, its place in a list and a dict, and its count


class GensimModel(PredictiveModel):
    _scanned: Census | None = None
    _job_selection: np.ndarray | None = None

    def scan_vocab(
        self,
        corpus_iterable: Iterable[Any] | None = None,
        corpus_file: File | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus into `raw_vocab`; return its numbers of words and of sentences."""
        self._check_settings()
        census = self._count_corpus(corpus_iterable, corpus_file, True)
        self._scanned, self._trim_rule = census, trim_rule or self._trim_rule
        self.raw_vocab = dict(zip(census.keys, census.kept_counts.tolist(), strict=True))
        return census.words, census.sentences

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: float | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the vocabulary from `raw_vocab`, unless `dry_run`; report what is dropped."""
        self._check_can_build(update)
        min_count = _checks.count("min_count", min_count or self.min_count)
        sample = _checks.number("sample", sample or self.sample, 0)
        counts = np.array(list(self.raw_vocab.values()), np.int64)
        census = self._scanned or Census([], counts, self.corpus_count)
        census = replace(census, keys=list(self.raw_vocab), counts=counts, bounded_counts=None)
        kept = select(census, min_count, self.max_final_vocab, trim_rule or self._trim_rule).counts
        if not dry_run:
            self.min_count, self.sample = min_count, sample
            self._adopt(census, update, keep_raw_vocab, trim_rule)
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
        """Make any weights that are missing. `prepare_vocab` leaves none."""
        self._check_can_train()
        self._fit_outputs()

    def init_weights(self) -> None:
        """Start the weights anew, with the same vocabulary."""
        self.reset_from(self)

    def reset_from(self, other_model: Any) -> None:
        """Take another model's vocabulary, with new, untrained weights."""
        self._check_settings()
        keys, counts = list(other_model.wv.index_to_key), np.array(other_model.wv.expandos["count"])
        self._replace_vocabulary(Vocabulary(keys, counts, self.min_count))
        self._fit_outputs()
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes that each part of the model takes, and their "total"."""
        words, report = vocab_size or len(self.wv), dict(report or {})
        report |= {"vocab": words * _KEY_BYTES, "vectors": 4 * words * self.vector_size}
        for name, is_on in (("syn1", self.hs), ("syn1neg", self.negative)):
            report |= {name: 4 * words * self.layer1_size} if is_on else {}
        return report | {"total": sum(report.values())}

    @property
    def cum_table(self) -> np.ndarray | None:
        """The running share of the noise, out of 2**31 - 1. Training does not read it."""
        if not (self.negative and len(self.wv)):
            return None
        sums = np.cumsum(np.maximum(self._counts(), 1) ** float(self.ns_exponent))
        return np.asarray(np.round(sums / sums[-1] * _checks.MAX_INT32), np.uint32)

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int = 10
    ) -> list[tuple[Any, float]] | None:
        """Return the likeliest centre words of a context, or None if none of it is known."""
        if not self.negative or getattr(self, "syn1neg", None) is None:
            raise RuntimeError("predicting words needs output weights; train with negative above 0")
        if not (known := [word for word in context_words_list if word in self.wv]):
            return None
        hidden = self.wv[known].sum(axis=0) / (len(known) if self.cbow_mean else 1)
        scores = (self.syn1neg @ hidden).astype(float)
        chances = np.exp(scores - scores.max())
        topn = _checks.integer("topn", topn)
        return self.wv.name_hits(search.best(chances / chances.sum(), topn, ())) if topn > 0 else []

    def score(
        self,
        sentences: Iterable[Any],
        total_sentences: int = 10**6,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> np.ndarray:
        """Return each sentence's log-likelihood under hierarchical softmax, over whole windows.

        The other arguments size gensim's buffers and queues, and have no effect.
        """
        self._check_can_train()
        if not self.hs or self._composer() == "concatenate":
            raise RuntimeError("score needs hierarchical softmax; train with hs=1, negative=0")
        counts, selection = self._counts(), selection_table(np.ones(len(self.wv)))
        inputs = {"inputs": np.array(self.wv.vectors, np.float32), "shrink_windows": False}
        plan = self._planner(counts, True, lambda: inputs, trainable)()
        # Frozen outputs, and a copy of the inputs at a rate of 0.
        worker = replace(plan, negative=None, is_frozen=True).worker(1, 0, np.zeros(1, np.intc))
        rows = dict(self.wv.key_to_index)
        chunks = (batch_chunks([sentence], rows, selection) for sentence in sentences)
        losses = [sum(worker.train(chunk, 0, 0, 0, 0)[1] for chunk in each) for each in chunks]
        return -np.array(losses, np.float32)

    def _do_train_job(self, sentences: Iterable[Any], alpha: float, inits: Any) -> tuple[int, int]:
        """Train on one batch; return the number of words trained on, and the number read.

        `train` calls this only if a subclass overrides it, and is then slower.
        """
        selection = self._job_selection
        if not isinstance(inits, JobWorker) or selection is None:  # called from outside `train`
            counts, selection = self._counts(), selection_table(self._keep_chances())
            plan = self._planner(counts, False, self._input_planner(counts), trainable)()
            self.wv.forget_vectors()
            self.train_count += 1
            kernels = plan.worker(1, alpha, np.zeros(1, np.intc))
            inits = JobWorker(kernels, self._do_train_job, self._seed() % 2**64, self.train_count)
        return inits.train_chunks(self._batch_chunks(sentences, selection), alpha)

    def _batch_chunks(self, sentences: Iterable[Any], selection: np.ndarray) -> Iterator[Any]:
        return batch_chunks(sentences, self.wv.key_to_index, selection)

    def _route(
        self, corpus: Iterable[Any], words: int | None, sentences: int | None
    ) -> tuple[Feed, Callable[[Plan], Trainable]]:
        if getattr(self._do_train_job, "__func__", None) is GensimModel._do_train_job:
            return super()._route(corpus, words, sentences)
        if isinstance(corpus, Iterator):  # which build_vocab may have read already
            corpus = self._take_source(corpus).decoded()
        self._source, self._job_selection = None, selection_table(self._keep_chances())
        feed = JobFeed(corpus, self.batch_words, sentences, words)
        return feed, lambda plan: JobPlan(plan, self._do_train_job)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_scanned": None, "_job_selection": None}
