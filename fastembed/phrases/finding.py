"""Finding phrases such as "new_york", with gensim's API and scores."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cache, partial
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, ClassVar, TypeVar

from fastembed._base import checks
from fastembed._base.threads import thread_count
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files.streams import File, name_of
from fastembed.formats.fields import Field, Group, Part, Table
from fastembed.formats.saveable import Convertible
from fastembed.phrases import scorers
from fastembed.phrases.joining import PhrasedCorpus, Rules
from fastembed.phrases.pair_counts import PairCounts, check_delimiter

ENGLISH_CONNECTOR_WORDS = frozenset(
    {"a", "an", "the", "and", "or", "at", "by", "for", "from", "in", "of", "on", "to"}
    | {"with", "without"}
)

Loaded = TypeVar("Loaded", bound="_Phrasing")
Readings = dict[tuple[str, str], float]  # a phrase's scores, by its first and last tokens
_SHARED = ("min_count", "threshold", "delimiter")


class _Phrasing(Convertible):
    """Applying phrases, whichever way they are held."""

    _saved_fields: ClassVar[tuple[Field | Group, ...]] = (
        Field("min_count", loaded_as=partial(checks.count, "min_count")),
        *(Field("threshold", loaded_as=float), Field("delimiter", loaded_as=check_delimiter)),
        Field("connector_words", saved_as=sorted, loaded_as=lambda words: _connectors(words)),
        Field("_scorer_name", "scoring", taken_from=lambda model: model._name_scorer()),
    )
    min_count: float
    threshold: float
    delimiter: str
    connector_words: frozenset[str]
    scoring: Any
    _scorer_name = ""  # as it was saved
    _cached: tuple[Any, Rules] | None = None

    def _basis(self) -> tuple[Any, ...]:
        """Return whatever else the rules depend on."""
        raise NotImplementedError

    def _add_rules(self, rules: Rules) -> None:
        raise NotImplementedError

    def _rules(self) -> Rules:
        basis = self.threshold, self.delimiter, frozenset(self.connector_words), self._basis()
        if self._cached is None or self._cached[0] != basis:
            rules = Rules(check_delimiter(self.delimiter), basis[2])
            self._add_rules(rules)
            self._cached = basis, rules
        return self._cached[1]

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        """Join the phrases of a list of tokens; or, given a corpus, return one that does."""
        if type(sentence) is list and (not sentence or isinstance(sentence[0], str)):
            return self._rules().join(sentence)
        if not (corpus := open_corpus(sentence, Reading())).is_bulk:
            opening = list(islice(items := iter(corpus), 1))
            if all(isinstance(first, str) for first in opening):
                return self._rules().join(chain(opening, items))
            sentence = chain(opening, items) if items is sentence else sentence
        return PhrasedCorpus(self._rules, sentence)

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Yield a (token, score) pair for each token of a sentence, with its phrases joined.

        The score is None for a token that is not a phrase.

        Parameters
        ----------
        sentence : iterable of str
            The sentence's words.
        """
        words = open_corpus(sentence, Reading())  # which refuses a text, or a table
        scores: list[float | None] = []
        return zip(self._rules().join(words, scores), scores, strict=True)

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        """Return a dict from each phrase that is joined in some sentences to its score.

        Parameters
        ----------
        sentences : iterable of list of str
            The sentences to search. They are not added to the counts.
        """
        found = chain.from_iterable(map(self.analyze_sentence, open_corpus(sentences, Reading())))
        return {phrase: score for phrase, score in found if score is not None}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached": None}

    @classmethod
    def load(
        cls: type[Loaded], fname: File, mmap: str | None = None, scoring: Any = None
    ) -> Loaded:
        """Return the model that `save` wrote.

        Parameters
        ----------
        fname : path or file
            The file to read. As in gensim, `Phrases` and `FrozenPhrases` load each other's files.
        mmap : {"r", "c", "r+"}, optional
            Map the arrays into memory: read-only, copy-on-write or writable.
        scoring : str or callable, optional
            The scorer to use. A custom scorer is saved by name only, and is never imported. Pass it
            here unless this process has already given it to `Phrases`.
        """
        scorer = None if scoring is None else scorers.choose(scoring)
        loaded = super().load(fname, mmap)
        loaded.scoring = scorer or loaded.scoring
        if loaded.scoring is None and isinstance(loaded, Phrases):
            raise ValueError(
                f"{name_of(fname)} needs the custom scorer {loaded._scorer_name!r}, which is never "
                "imported for you; pass the function, as in Phrases.load(path, scoring=function)"
            )
        return loaded

    @classmethod
    def from_gensim(cls: type[Loaded], original: Any) -> Loaded:
        """Return a copy of one of gensim's phrase models, with its scorer.

        Parameters
        ----------
        original : object
            gensim's `Phrases` or `FrozenPhrases`.
        """
        copy = super().from_gensim(original)
        copy.scoring = copy.scoring or scorers.choose(original.scoring)
        return copy

    @classmethod
    def _class_for(cls, kind: str) -> Any:
        """As in gensim, either class loads the other's files."""
        both = {"Phrases": Phrases, "FrozenPhrases": FrozenPhrases}
        return super()._class_for(kind) or both.get(kind)

    def _name_scorer(self) -> str:
        return self._scorer_name if self.scoring is None else scorers.name_of(self._scorer())

    def _finish_loading(self) -> None:
        self.scoring = scorers.find(self._scorer_name)

    def _scorer(self) -> scorers.Scorer:
        return scorers.choose(self.scoring)


class Phrases(_Phrasing):
    """Counts words and pairs of words, and joins the pairs that score above a threshold.

    ``phrases[tokens]`` joins the phrases of one sentence, and ``phrases[corpus]`` returns a corpus
    that does so as it is read. To tune it, look at the lowest scores in `export_phrases`.

    Parameters
    ----------
    sentences : iterable of list of str, optional
        The corpus to count. A `LineSentence` is read fastest. To find longer phrases, give another
        model's ``phrases[corpus]``.
    min_count : int, default 5
        Pairs that occur less often are ignored. Raise it to 20 or more on a large corpus, where
        rare pairs score well by chance.
    threshold : float, default 10.0
        Pairs that score higher are joined, so raise it for fewer, surer phrases. 1 to 100 is usual
        for the default score. For "npmi" it must be from -1 to 1; try 0.5.
    max_vocab_size : int, default 40000000
        The rarest words and pairs are forgotten whenever there are more than this. Lower it if
        counting runs out of memory.
    delimiter : str, default ``"_"``
        The text that goes between the words of a phrase.
    progress_per : int, default 10000
        This tunes gensim's log, and has no effect here.
    scoring : {"default", "npmi"} or callable, default "default"
        The score: `original_scorer`, `npmi_scorer`, or your own function with their arguments. A
        threshold for "npmi" carries over better from one corpus to another.
    connector_words : set of str, default empty
        Words that may be inside a phrase but not at its ends, as in "bank of america". For English,
        give `ENGLISH_CONNECTOR_WORDS`.
    workers : int, default -1
        The number of threads that count. -1 uses all cores.

    Examples
    --------
    >>> sentences = [["new", "york", word] for word in "abcdefgh"]
    >>> Phrases(sentences, min_count=1, threshold=1)[["in", "new", "york"]]
    ['in', 'new_york']
    """

    _file_kind = "Phrases"
    _saved_fields = (
        *_Phrasing._saved_fields,
        *map(Field, ("max_vocab_size", "progress_per", "corpus_word_count")),
        Field("workers", loaded_as=partial(checks.workers, "workers")),
        Part("_counts", "vocab", kind=PairCounts),
    )
    _own_attributes = frozenset(
        {*_SHARED, "connector_words", "scoring", "max_vocab_size", "progress_per", "workers"}
        | {"corpus_word_count"}
    )

    def __init__(
        self,
        sentences: Iterable[Iterable[str]] | None = None,
        min_count: float = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | scorers.Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
        *,
        workers: int = -1,
    ) -> None:
        self.min_count = checks.count("min_count", min_count)
        if self.min_count <= 0:
            raise ValueError(f"min_count must be at least 1, not {min_count}")
        self.scoring = scorers.choose(scoring)
        self.threshold = (
            threshold
            if threshold in (-math.inf, math.inf)
            else checks.number("threshold", threshold)
        )
        if scoring == "default" and threshold <= 0:
            raise ValueError(f"threshold must be above 0 for the default score, not {threshold}")
        if scoring == "npmi" and not -1 <= threshold <= 1:
            raise ValueError(f"threshold must be from -1 to 1 for npmi, not {threshold}; try 0.5")
        self.max_vocab_size = checks.integer("max_vocab_size", max_vocab_size, 1)
        self.delimiter, self.progress_per = check_delimiter(delimiter), progress_per
        self.connector_words = _connectors(connector_words)
        self.workers = checks.workers("workers", workers)
        self.corpus_word_count, self._counts = 0, PairCounts(delimiter)
        if sentences is not None:
            self.add_vocab(sentences)

    @property
    def vocab(self) -> Mapping[str, int]:
        """The count of each word and pair, read-only."""
        if self.delimiter != self._counts._delimiter:
            raise ValueError("the delimiter was changed after counting; give it to Phrases instead")
        return self._counts

    @property
    def min_reduce(self) -> int:
        """The least count that survived the latest pruning."""
        return self._counts._floor

    def __repr__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"Phrases<{len(self.vocab)} vocab, {settings}, max_vocab_size={self.max_vocab_size}>"

    def add_vocab(self, sentences: Iterable[Iterable[str]]) -> None:
        """Add more sentences to the counts. If that fails, none of them is counted.

        Parameters
        ----------
        sentences : iterable of list of str
            The sentences, which are read once. Scores follow from all the counts, so earlier
            phrases may come and go. A model that was frozen earlier does not change.
        """
        corpus = open_corpus(sentences, Reading())
        limit = checks.integer("max_vocab_size", self.max_vocab_size, 1)
        workers = thread_count(checks.workers("workers", self.workers))
        with closing(corpus.pieces(self._counts._words, workers)) as pieces:
            connectors = _connectors(self.connector_words)
            self.corpus_word_count += self._counts._add(pieces, connectors, limit, workers)

    def score_candidate(
        self, word_a: str, word_b: str, in_between: list[str]
    ) -> tuple[str, float] | tuple[None, None]:
        """Return ``(phrase, score)`` if these words make a phrase, or else ``(None, None)``.

        Parameters
        ----------
        word_a, word_b : str
            The first and the last word.
        in_between : list of str
            The connector words between them, if any.
        """
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self._scoring()(*(self.vocab.get(each, 0) for each in (word_a, word_b, phrase)))
        return (None, None) if score is None else (phrase, score)

    def export_phrases(self) -> dict[str, float]:
        """Return every phrase that can be joined, and its score.

        One that can be made in several ways, such as "new_york" + "times" and "new" + "york_times",
        has the best of their scores.
        """
        return {phrase: max(scores.values()) for phrase, scores, _ in self._passing()}

    def _passing(self) -> Iterator[tuple[str, Readings, bool]]:
        """Yield each phrase, the readings that pass, and whether its readings' scores differ."""
        rules = Rules(check_delimiter(self.delimiter), frozenset(self.connector_words))
        for phrase, score_of in self._candidates():
            scores = {(x[0], x[-1]): score_of(x[0], x[-1]) for x in rules.readings(phrase)}
            if passing := {ends: score for ends, score in scores.items() if score is not None}:
                yield phrase, passing, len(set(scores.values())) > 1

    def freeze(self) -> "FrozenPhrases":
        """Return a small model that has only the phrases, and cannot count more."""
        return FrozenPhrases(self)

    def _scoring(self) -> Callable[[int, int, int], float | None]:
        """Return a function from the words' and the pair's counts to a score that passes."""
        scorer, threshold = self._scorer(), self.threshold
        sizes = len(self.vocab), self.min_count, self.corpus_word_count

        def score_counts(*counts: int) -> float | None:
            if not all(counts):
                return None
            score = scorer(**dict(zip(scorers.ARGUMENTS, counts + sizes, strict=True)))
            return score if score > threshold else None

        return score_counts

    def _candidates(self) -> Iterator[tuple[str, Callable[[str, str], float | None]]]:
        """Yield each entry that may pass, and a function that scores it by its outer words."""
        scorer, score_counts, counts = self._scorer(), self._scoring(), self._counts
        count_of = cache(lambda word: counts.get(word, 0))
        ignores_rare = scorer is scorers.npmi_scorer
        ignores_rare |= scorer is scorers.original_scorer and self.threshold >= 0
        sizes = len(counts), self.min_count, self.corpus_word_count
        for keys, pairs, sides in counts._pairs(self.min_count if ignores_rare else 0):
            may_pass = (sides[0] < 0) | ~(
                scorers.estimates(scorer, pairs, sides, *sizes) <= self.threshold
            )
            rows = zip(pairs[may_pass].tolist(), *sides[:, may_pass].tolist(), strict=True)
            for phrase, (n, first, last) in zip(counts._texts(keys[may_pass]), rows, strict=True):
                if first < 0:
                    yield phrase, lambda a, b, n=n: score_counts(count_of(a), count_of(b), n)  # type: ignore[misc]
                elif (score := score_counts(first, last, n)) is not None:
                    yield phrase, _always(score)

    def _basis(self) -> tuple[Any, ...]:
        return self.min_count, self.scoring, self.corpus_word_count

    def _add_rules(self, rules: Rules) -> None:
        for phrase, score_of in self._candidates():
            rules.add(phrase, score_of)

    def _finish_loading(self) -> None:
        super()._finish_loading()
        checks.integer("words", self.corpus_word_count, min(len(self._counts), 1))


class _WatchedDict(dict[str, float]):
    """Counts its changes, because programs add and remove phrases by hand."""

    changes = 0


def _watch(name: str) -> None:
    def change(self: _WatchedDict, *arguments: Any, **keywords: Any) -> Any:
        self.changes += 1
        return getattr(dict, name)(self, *arguments, **keywords)

    setattr(_WatchedDict, name, change)


_CHANGES = "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update"
for _name in _CHANGES.split():
    _watch(_name)


def _flat(readings: Mapping[str, Readings]) -> dict[tuple[str, ...], float]:
    return {(phrase, *ends): x for phrase, each in readings.items() for ends, x in each.items()}


def _nested(table: dict[tuple[str, str, str], float]) -> dict[str, Readings]:
    readings: dict[str, Readings] = {}
    for (phrase, first, last), score in table.items():
        readings.setdefault(phrase, {})[first, last] = score
    return readings


class FrozenPhrases(_Phrasing):
    """The phrases of a `Phrases` model, without its counts. It joins just what that model does.

    Parameters
    ----------
    phrases_model : Phrases
        The model to take the phrases from. `Phrases.freeze` does the same.

    Examples
    --------
    >>> sentences = [["new", "york", word] for word in "abcdefgh"]
    >>> frozen = FrozenPhrases(Phrases(sentences, min_count=1, threshold=1))
    >>> list(frozen.phrasegrams), frozen[["in", "new", "york"]]
    (['new_york'], ['in', 'new_york'])
    """

    _file_kind = "FrozenPhrases"
    _saved_fields = (
        *_Phrasing._saved_fields,
        Table("phrasegrams", "phrases", values_key="scores"),
        Table(
            "_readings", "readings", values_key="reading_scores", saved_as=_flat, loaded_as=_nested
        ),
    )
    _own_attributes = frozenset({*_SHARED, "connector_words", "scoring"})
    _readings: Mapping[str, Readings] = MappingProxyType({})  # of the phrases whose readings differ

    def __init__(self, phrases_model: Phrases) -> None:
        if not isinstance(phrases_model, Phrases):
            raise TypeError(
                f"expected a Phrases model to freeze, not {type(phrases_model).__name__}"
            )
        vars(self).update((name, getattr(phrases_model, name)) for name in self._own_attributes)
        found = list(phrases_model._passing())
        self.phrasegrams = {phrase: max(scores.values()) for phrase, scores, _ in found}
        self._readings = {phrase: scores for phrase, scores, do_differ in found if do_differ}

    @property
    def phrasegrams(self) -> dict[str, float]:
        """A dict from each phrase to its score, which you may edit to change what is joined.

        A phrase is joined only if its score is above `threshold`.
        """
        return self._phrases

    @phrasegrams.setter
    def phrasegrams(self, phrases: Mapping[str, float]) -> None:
        self._phrases, self._cached = _WatchedDict(phrases), None

    def __repr__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"FrozenPhrases<{len(self.phrasegrams)} phrases, {settings}>"

    def score_candidate(
        self, word_a: str, word_b: str, in_between: list[str]
    ) -> tuple[str, float] | tuple[None, None]:
        """Return ``(phrase, score)`` if these words make a phrase, or else ``(None, None)``.

        Parameters
        ----------
        word_a, word_b : str
            The first and the last word.
        in_between : list of str
            The connector words between them, if any.
        """
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self._score(phrase, word_a, word_b)
        return (None, None) if score is None else (phrase, score)

    def _score(self, phrase: str, first: str, last: str) -> float | None:
        score, readings = self.phrasegrams.get(phrase, -math.inf), self._readings.get(phrase)
        if readings and score == max(readings.values()):  # a score set by hand holds for them all
            score = readings.get((first, last), -math.inf)
        return score if score > self.threshold else None

    def _basis(self) -> tuple[Any, ...]:
        return (self._phrases.changes,)

    def _add_rules(self, rules: Rules) -> None:
        for phrase in self.phrasegrams:
            rules.add(phrase, partial(self._score, phrase))

    def _finish_loading(self) -> None:
        super()._finish_loading()
        if not all(isinstance(phrase, str) for phrase in self.phrasegrams):
            raise ValueError("its phrases are not all texts")


Phraser = FrozenPhrases


def _always(score: float) -> Callable[[str, str], float]:
    return lambda first, last: score


def _connectors(words: Iterable[str]) -> frozenset[str]:
    connectors = frozenset(words)
    if isinstance(words, str) or not all(isinstance(word, str) for word in connectors):
        raise TypeError("connector_words must be a set of words, such as ENGLISH_CONNECTOR_WORDS")
    return connectors
