"""Senses that are learned with the vectors (Neelakantan et al. 2014)."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from fastembed._base.arrays import Ragged, extended, trainable
from fastembed._base.settings import Setting, real, whole
from fastembed.corpus.vocabulary import Vocabulary
from fastembed.formats.fields import Array
from fastembed.models.word2vec import Word2Vec
from fastembed.senses.inventory import (
    MAX_SENSES,
    Inventory,
    SenseModel,
    check_sense_words,
    check_temperature,
    rows_of_sense_words,
)
from fastembed.tasks.inputs import Bags, Rows, Senses, context_weights, typical_context
from fastembed.trainers.windows import Inputs
from fastembed.vectors import search

_WARM_UP = 0.4  # of the first training call: contexts mean nothing until the words have vectors
_SG_POSITION = 11  # among Word2Vec's arguments
_STATE = ("_owners", "_rows", "_centres", "_uses")


class _Settled(NamedTuple):
    """What queries need, made from the weights when the first one comes."""

    inventory: Inventory
    centres: np.ndarray  # a unit row for each row of `sv`
    weights: np.ndarray  # each word's, in a context
    typical: np.ndarray  # the mean context
    centre_weight: float


class MSSG(Word2Vec, SenseModel):
    """Multi-sense skip-gram: learn word vectors and their senses together, from a corpus.

    Each sense has a centre, the mean of the contexts in which it was used, and an occurrence trains
    the sense whose centre is nearest to its context. The class has `SenseModel`'s methods.

    Parameters
    ----------
    *arguments, **options
        `Word2Vec`'s arguments, with ``sg=1`` as the default.
    senses : int, default 6
        The number of senses of each chosen word. The paper's 3 are easier to read, but miss more
        of the rarer meanings.
    sense_words : list, int or None, default 10000
        The words to split: a list, a number of the commonest words, or None for all. A word needs
        some hundred occurrences for its senses to mean much.
    centre_weight : float, default 0.8
        A sense's vector is this much of the word's vector moved toward the sense's centre, and the
        rest is the sense's trained vector. The paper has 0, which makes senses more distinct, and
        worse at judging similarity. It can be changed after training.
    temperature : float or None, default 0.15
        The lower, the more a context outweighs the shares; see `sense_probabilities`.

    Examples
    --------
    >>> sentences = [["river", "bank", "water"], ["money", "bank", "loan"]] * 500
    >>> model = MSSG(sentences, senses=2, sense_words=["bank"], sample=0)
    >>> model.disambiguate("bank", ["river"]) != model.disambiguate("bank", ["loan"])
    True
    """

    senses: Annotated[int, whole(1, MAX_SENSES)]
    sense_words: Annotated[Any, Setting(check_sense_words)]
    # These two only affect queries. A file that lacks them was made with the paper's values.
    centre_weight: Annotated[float, real(0, 1, is_fixed=False)] = 0.0
    temperature: Annotated[float | None, Setting(check_temperature, is_fixed=False)] = None

    _file_kind = "MSSG"
    _saved_fields = (*Word2Vec._saved_fields, *(Array(x, f"senses.{x[1:]}") for x in _STATE))
    _cached: _Settled | None = None

    def __init__(
        self,
        *arguments: Any,
        senses: int = 6,
        sense_words: Any = 10_000,
        centre_weight: float = 0.8,
        temperature: float | None = 0.15,
        **options: Any,
    ) -> None:
        self.senses, self.sense_words = senses, sense_words
        self.centre_weight, self.temperature = centre_weight, temperature
        self._forget_senses()
        if len(arguments) <= _SG_POSITION:
            options.setdefault("sg", 1)
        super().__init__(*arguments, **options)

    def _threshold(self) -> float:
        return 2.0  # above any cosine, so every sense opens

    def _forget_senses(self) -> None:
        """Sense j of the word in row ``_owners[i]`` has row ``i * senses + j`` of the others."""
        self._owners, self._uses, self._cached = np.zeros(0, np.int64), np.zeros(0, np.int64), None
        self._rows = self._centres = np.zeros((0, 0), np.float32)

    def _replace_vocabulary(self, chosen: Vocabulary) -> None:
        super()._replace_vocabulary(chosen)
        self._forget_senses()

    def _add_senses(self, counts: np.ndarray) -> None:
        """Give newly chosen words their senses, which start as copies of the word."""
        if len(self._uses) != len(self._owners) * self.senses:
            raise ValueError("senses cannot change once training has begun; make a new model")
        chosen = rows_of_sense_words(self.wv, self.sense_words, np.argsort(-counts, kind="stable"))
        if len(new := chosen[~np.isin(chosen, self._owners)]) or not len(self._owners):
            held, width = len(self._uses), self.wv.vector_size
            size = held + len(new) * self.senses
            self._rows, self._centres = (
                extended(matrix.reshape(held, width), size)
                for matrix in (self._rows, self._centres)
            )
            self._rows[held:] = self.wv.vectors[np.repeat(new, self.senses)]
            self._uses = np.append(self._uses, np.zeros(size - held, np.int64))
            self._owners = np.append(self._owners, new)

    def _inputs(self) -> Inputs:
        self._add_senses(counts := self._counts())
        if not len(self._owners):
            return super()._inputs()
        firsts = np.full(len(counts), -1, np.int32)
        firsts[self._owners] = np.arange(len(self._owners)) * self.senses
        word_of_sense, bags = np.repeat(self._owners, self.senses), _bags(firsts, self.senses)
        contexts = context_weights(counts, self._keep_chances())
        warm_up = 0 if self._uses.any() else _WARM_UP

        def current() -> tuple[Rows, Senses]:
            self._cached, words = None, self._word_rows()
            self._rows, self._centres = trainable(self._rows), trainable(self._centres)
            self._uses = np.require(self._uses, np.int64, ["C", "W"])
            start = warm_up * self.epochs - (self._run.epoch if self._run else 0)
            locks = words.locks
            rows = Rows(
                self._rows, locks if locks is None or len(locks) == 1 else locks[word_of_sense]
            )
            clusters = firsts, self.senses, self._centres, self._uses, self._threshold()
            return words, Senses(rows, bags, *clusters, *contexts, start)

        return current

    def _fit_outputs(self) -> None:
        super()._fit_outputs()
        self._cached = None

    def _move_words(self, vectors: np.ndarray) -> None:
        """A word's senses keep their places around it."""
        if len(self._owners):
            self._rows += np.repeat((vectors - self.wv.vectors)[self._owners], self.senses, axis=0)
        super()._move_words(vectors)

    def _settled(self) -> _Settled:
        if self._cached is None or self._cached.centre_weight != self.centre_weight:
            self._check_can_train()
            vectors, counts, keep = self.wv.vectors, self._counts(), self._keep_chances()
            used = np.flatnonzero(self._uses)
            words = self._owners[used // (len(self._uses) // max(len(self._owners), 1) or 1)]
            order = np.lexsort((-self._uses[used], words))  # the commonest sense first
            used, words = used[order], words[order]
            rows, centres = (
                x[used].reshape(-1, vectors.shape[1]) for x in (self._rows, self._centres)
            )
            own, uses = vectors[words], self._uses[used]
            trained = (own + rows) / 2
            moved = own + np.linalg.norm(own, axis=1)[:, None] * _offsets(centres, words, uses)
            mixed = trained + self.centre_weight * (moved - trained)
            found = Inventory.of(self.wv, words, mixed, uses)
            places = found.offsets[words] + np.arange(len(words)) - np.searchsorted(words, words)
            all_centres = np.zeros(found.sv.vectors.shape, np.float32)
            all_centres[places] = search.unit(centres)
            weights, sample = context_weights(counts, keep)
            typical = typical_context(vectors, sample)
            # Training saw subsampled contexts, and a query's is whole.
            self._cached = _Settled(found, all_centres, weights * keep, typical, self.centre_weight)
        return self._cached

    def _inventory(self) -> Inventory:
        return self._settled().inventory

    def _cosines(self, senses: slice, context: np.ndarray) -> np.ndarray:
        _, centres, weights, typical, _ = self._settled()
        mean = weights[context] @ self.wv.vectors[context] / weights[context].sum()
        return centres[senses] @ search.unit(mean - typical)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_cached": None}

    def _finish_loading(self) -> None:
        super()._finish_loading()
        owners, shape = self._owners, (len(self._uses), self.wv.vector_size)
        if not (
            owners.dtype == self._uses.dtype == np.int64
            and owners.ndim == self._uses.ndim == 1
            and len(np.unique(owners)) == len(owners)
            and ((owners >= 0) & (owners < len(self.wv))).all()
            and (self._uses >= 0).all()
            and len(self._uses) == len(owners) * (len(self._uses) // max(len(owners), 1))
            and all(
                x.shape == shape or x.size == shape[0] == 0 for x in (self._rows, self._centres)
            )
        ):
            raise ValueError("its senses do not fit its words")


class NPMSSG(MSSG):
    """Like `MSSG`, but a word opens a new sense only when a context fits none that it has.

    Parameters
    ----------
    *arguments, **options
        `MSSG`'s other arguments.
    senses : int, default 10
        The most senses that a word may open.
    threshold : float, default -0.1
        A sense opens when a context's cosine with the nearest centre is below this. Contexts are
        centred first, so 0 means unrelated. A higher value gives more senses.

    Examples
    --------
    >>> sentences = [["river", "bank", "water"], ["money", "bank", "loan"]] * 500
    >>> model = NPMSSG(sentences, sense_words=["bank"], sample=0, workers=1)
    >>> list(model.senses_of("bank"))
    ['bank#0', 'bank#1']
    """

    threshold: Annotated[float, real(-1, 1)]

    _file_kind = "NPMSSG"

    def __init__(
        self, *arguments: Any, senses: int = 10, threshold: float = -0.1, **options: Any
    ) -> None:
        self.threshold = threshold
        super().__init__(*arguments, senses=senses, **options)

    def _threshold(self) -> float:
        return self.threshold


def _offsets(centres: np.ndarray, words: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Return how each centre differs from the mean context of its word, whose rows are together."""
    _, starts, owners = np.unique(words, return_index=True, return_inverse=True)
    shares = (uses / np.bincount(owners, uses)[owners]).astype(np.float32)
    return centres - np.add.reduceat(shares[:, None] * centres, starts)[owners]


def _bags(firsts: np.ndarray, senses: int) -> Bags:
    """First each word with all its senses, which warm up as one; then with each, and with none."""
    owners = np.flatnonzero(firsts >= 0)
    own_rows = (firsts[owners, None] + np.arange(senses)).reshape(-1)
    words = Ragged.of_lengths(2 * own_rows + 1, (firsts >= 0) * senses)
    lengths = np.tile([*[1] * senses, 0], len(owners))
    singles = Ragged.of_lengths(2 * np.arange(len(own_rows)) + 1, lengths)
    word_of_bag = np.repeat(owners[np.argsort(firsts[owners])], senses + 1)
    bags = Ragged.joined([words, singles]).prefixed(
        2 * np.append(np.arange(len(firsts)), word_of_bag)
    )
    return Bags(Ragged(bags.values.astype(np.uint32), bags.offsets))
