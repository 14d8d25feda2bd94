"""What every sense model offers, however it found its senses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed.files.streams import File
from fastembed.formats.fields import Array, Field, Group, Part, Record
from fastembed.formats.saveable import Saveable
from fastembed.vectors import search
from fastembed.vectors.coverage import vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.queries import Neighbours

MAX_SENSES = 1000


@dataclass(frozen=True, eq=False)
class Inventory:
    """Word i has the rows of `sv` from ``offsets[i]`` to ``offsets[i + 1]``."""

    sv: KeyedVectors
    offsets: np.ndarray

    @classmethod
    def of(
        cls, wv: KeyedVectors, words: np.ndarray, vectors: np.ndarray, weights: np.ndarray
    ) -> "Inventory":
        """Take each sense's word, vector and weight. A word with none gets one: its own vector."""
        undivided = np.setdiff1d(np.arange(len(wv)), words)
        owners = np.concatenate([words, undivided]).astype(np.intp)
        order = np.argsort(owners, kind="stable")
        owners, weights = owners[order], np.append(weights, np.ones(len(undivided)))[order]
        offsets = np.searchsorted(owners, np.arange(len(wv) + 1))
        numbers = np.arange(len(owners)) - offsets[owners]
        names = wv.index_to_key
        keys = [f"{names[i]}#{n}" for i, n in zip(owners.tolist(), numbers.tolist(), strict=True)]
        rows = np.concatenate([vectors, wv.vectors[undivided]], dtype=np.float32)[order]
        sv = KeyedVectors(wv.vector_size)
        sv._replace_all(keys, rows, share=weights / np.bincount(owners, weights)[owners])
        if len(sv.key_to_index) < len(keys):
            raise ValueError("two keys are spelt alike, such as 1 and '1'; make all keys strings")
        return cls(sv, offsets.astype(np.int64))


class SenseModel(Saveable):
    """The methods that `MSSG`, `NPMSSG`, `SenseGram` and `AutoExtend` share.

    ``SenseModel.load`` opens a saved model of any of the four.

    Attributes
    ----------
    wv : KeyedVectors
        One vector for each word, whatever its sense.
    sv : KeyedVectors
        The senses' vectors, keyed ``word#0``, ``word#1`` and so on. Every word has a sense 0.
    temperature : float or None
        See `sense_probabilities`. It may be changed at any time.

    Examples
    --------
    >>> from fastembed.senses import MSSG
    >>> sentences = [["river", "bank", "water"]] * 2 + [["money", "bank", "loan"]]
    >>> model = MSSG(sentences * 500, senses=2, sense_words=["bank"], sample=0, workers=1)
    >>> model.tag(["my", "bank", "loan"])
    ['my', 'bank#1', 'loan#0']
    """

    _file_kind = "SenseModel"
    wv: KeyedVectors
    temperature: float | None = None

    def _inventory(self) -> Inventory:
        raise NotImplementedError

    def _cosines(self, senses: slice, context: np.ndarray) -> np.ndarray:
        """Say how well each of a word's senses fits a context of one row of `wv` or more."""
        raise NotImplementedError

    @property
    def sv(self) -> KeyedVectors:
        """The senses' vectors, keyed ``word#0``, ``word#1`` and so on."""
        return self._inventory().sv

    def senses_of(self, word: Any) -> dict[str, float]:
        """List a word's senses.

        Parameters
        ----------
        word : str
            A word of the vocabulary. Any other raises KeyError.

        Returns
        -------
        dict
            Each sense's key, with its estimated share of the word's uses.
        """
        senses, sv = self._senses(word), self.sv
        return dict(
            zip(sv.index_to_key[senses], sv.expandos["share"][senses].tolist(), strict=True)
        )

    def neighbors(self, sense: str, topn: int = 10) -> Neighbours:
        """Find the senses of other words that are nearest to a sense.

        Parameters
        ----------
        sense : str
            A key from `senses_of` or `disambiguate`, such as "bank#1".
        topn : int, default 10
            The number of neighbours.

        Returns
        -------
        list of (str, float)
            Their keys and cosines, the nearest first.
        """
        if sense not in self.sv.key_to_index:
            raise KeyError(f"{sense!r} is not the key of a sense; senses_of(word) lists them")
        offsets = self._inventory().offsets
        word = np.searchsorted(offsets, self.sv.key_to_index[sense], "right") - 1
        scores = search.cosines(self.sv.vectors, self.sv.get_vector(sense, norm=True))
        own = range(offsets[word], offsets[word + 1])
        return self.sv._name_hits(search.best(scores, checks.integer("topn", topn, 1), own))

    def sense_probabilities(self, word: Any, context_tokens: Iterable[Any]) -> dict[str, float]:
        """Say how likely each of a word's senses is in a context.

        A sense's odds are ``sqrt(share) * exp(cosine / temperature)``, where the cosine says how
        well it fits the context. If the model's `temperature` is None, they are
        ``1 / (1 - cosine)``, as in Neelakantan et al. 2014.

        Parameters
        ----------
        word : str
            A word of the vocabulary. Any other raises KeyError.
        context_tokens : list of str
            The words around it; about ten on each side work well. The word itself and unknown
            words are skipped. If none is left, the senses' shares decide.

        Returns
        -------
        dict
            Each sense's key, with its probability.
        """
        senses = self._senses(word)
        chances = self._chances(word, senses, context_tokens).tolist()
        return dict(zip(self.sv.index_to_key[senses], chances, strict=True))

    def disambiguate(self, word: Any, context_tokens: Iterable[Any]) -> str:
        """Choose the likeliest sense of a word in a context.

        Parameters
        ----------
        word : str
            A word of the vocabulary. Any other raises KeyError.
        context_tokens : list of str
            The words around it; about ten on each side work well. The word itself and unknown
            words are skipped. If none is left, the senses' shares decide.

        Returns
        -------
        str
            The sense's key, such as "bank#1".
        """
        senses = self._senses(word)
        best = int(self._chances(word, senses, context_tokens).argmax())
        return str(self.sv.index_to_key[senses.start + best])

    def disambiguate_batch(
        self, words: Iterable[Any], contexts: Iterable[Iterable[Any]]
    ) -> list[str]:
        """Choose the likeliest sense of each of several words.

        Parameters
        ----------
        words : list of str
            Words of the vocabulary.
        contexts : list of lists of str
            The words around each one, as for `disambiguate`.

        Returns
        -------
        list of str
            The senses' keys.
        """
        words, contexts = _tokens("words", words), list(contexts)
        if len(words) != len(contexts):
            raise ValueError(f"{len(words)} words have {len(contexts)} contexts; give each one")
        return list(map(self.disambiguate, words, contexts))

    def tag(self, sentence: Iterable[Any], window: int = 10) -> list[Any]:
        """Replace each known word of a sentence by the key of its likeliest sense.

        Parameters
        ----------
        sentence : list of str
            The words, split as the training text was.
        window : int, default 10
            The number of words on each side that make a word's context.

        Returns
        -------
        list of str
            The keys, with unknown words left as they are.
        """
        tokens, reach = _tokens("sentence", sentence), checks.integer("window", window, 0)
        return [
            self.disambiguate(token, tokens[max(at - reach, 0) : at + reach + 1])
            if token in self.wv.key_to_index
            else token
            for at, token in enumerate(tokens)
        ]

    def save_word2vec_format(self, fname: File, binary: bool = False) -> None:
        """Write the senses' vectors in word2vec's format, which other tools can read.

        Parameters
        ----------
        fname : path or file object
            Where to write. Such a file cannot choose senses; `save` keeps the whole model.
        binary : bool, default False
            Whether to write the binary format, which is smaller, rather than text.
        """
        self.sv.save_word2vec_format(fname, binary=binary)

    def _senses(self, word: Any) -> slice:
        if (row := self.wv.key_to_index.get(word)) is None:
            raise KeyError(f"{word!r} is not in the vocabulary, so it has no senses")
        return slice(*self._inventory().offsets[row : row + 2].tolist())

    def _chances(self, word: Any, senses: slice, context_tokens: Iterable[Any]) -> np.ndarray:
        known, tokens = self.wv.key_to_index, _tokens("context_tokens", context_tokens)
        shares = self.sv.expandos["share"][senses]
        if len(shares) == 1:
            return shares
        if not (rows := [known[token] for token in tokens if token in known and token != word]):
            return shares
        cosines = self._cosines(senses, np.array(rows)).astype(float)
        if (temperature := check_temperature("temperature", self.temperature)) is None:
            odds = 1 / np.maximum(1 - cosines, 1e-9)
        else:
            # The root, because shares are rough, and come from other text than the context's.
            odds = np.sqrt(shares) * np.exp((cosines - cosines.max()) / temperature)
        return odds / odds.sum()


def check_temperature(name: str, value: Any) -> float | None:
    return None if value is None else checks.number(name, value, 1e-6)


class DerivedSenses(SenseModel):
    """Senses that were derived from finished vectors, and are kept as they are."""

    _file_kind = "DerivedSenses"
    _saved_fields: ClassVar[tuple[Field | Group, ...]] = (
        Part("wv", kind=KeyedVectors),
        Record("_found", Inventory, Part("sv", kind=KeyedVectors), Array("offsets", dtype="i8")),
        Field("temperature", loaded_as=partial(check_temperature, "temperature"), default=None),
    )
    _found: Inventory

    def _adopt_vectors(self, wv: Any) -> None:
        """Keep a copy, since the senses would not follow further training."""
        given = vectors_of(wv)
        if not (size := given._filled_rows()):
            raise ValueError("there are no vectors to find senses in; train or load some first")
        self.wv = given._derive([], np.zeros((0, given.vector_size), np.float32))
        self.wv.add_vectors(given.index_to_key[:size], given.vectors[:size])

    def _keep_senses(
        self, words: np.ndarray, vectors: np.ndarray, weights: np.ndarray, word_weight: float
    ) -> None:
        """Add some of each word to its senses, which alone lose what is particular to it."""
        for rows in row_slices(vectors):
            own = self.wv.vectors[words[rows]]
            mixed = search.unit(vectors[rows]) + word_weight * search.unit(own)
            vectors[rows] = search.unit(mixed) * np.linalg.norm(own, axis=1, keepdims=True)
        self._found = Inventory.of(self.wv, words, vectors, weights)

    def _inventory(self) -> Inventory:
        return self._found

    def _finish_loading(self) -> None:
        sv, offsets = self._found.sv, self._found.offsets
        if not (
            offsets.shape == (len(self.wv) + 1,)
            and (offsets[0], offsets[-1], sv.vector_size) == (0, len(sv), self.wv.vector_size)
            and (np.diff(offsets) > 0).all()
            and "share" in sv.expandos
        ):
            raise ValueError("its senses do not fit its words")


def check_sense_words(name: str, value: Any) -> int | list[Any] | None:
    if isinstance(value, Iterable):
        return [key.item() if isinstance(key, np.generic) else key for key in _tokens(name, value)]
    return checks.optional_integer(name, value, 0)


def rows_of_sense_words(wv: KeyedVectors, sense_words: Any, ranking: np.ndarray) -> np.ndarray:
    """Return the rows of a list of words, of the first so many in a ranking, or of all."""
    if sense_words is None or isinstance(sense_words, Integral):
        return ranking[:sense_words]
    words = list(dict.fromkeys(sense_words))
    if missing := [word for word in words if word not in wv.key_to_index]:
        if len(missing) == len(words):
            raise ValueError(f"none of sense_words, such as {missing[0]!r}, is in the vocabulary")
        raise ValueError(
            f"{len(missing):,} of sense_words are not in the vocabulary, so they can have no "
            f"senses: {', '.join(map(repr, missing[:20]))}; remove them, or lower min_count"
        )
    return np.array([wv.key_to_index[word] for word in words], np.intp)


def _tokens(name: str, tokens: Iterable[Any]) -> list[Any]:
    if isinstance(tokens, str | bytes):
        raise TypeError(f"{name} must be a list of words, not one string; split it")
    return list(tokens)
