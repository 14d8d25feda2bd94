"""Recommending the item that a basket lacks, or that comes next in a session."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain
from typing import Annotated, Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged, aligned_copy
from fastembed._base.settings import Setting, Width, real, whole
from fastembed.analysis import hit_rates
from fastembed.corpus import baskets as reading
from fastembed.corpus.base import Corpus
from fastembed.corpus.catalogue import Catalogue
from fastembed.corpus.fingerprint import key_hash
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.unsplit import check_pairs
from fastembed.corpus.vocabulary import EmptyCorpusError
from fastembed.files.records import Field as Column
from fastembed.files.records import Fields
from fastembed.files.streams import File
from fastembed.formats.fields import Array, Field, Part
from fastembed.tasks.choices import REACH, Items, item_rows
from fastembed.text.splitter import Splitter
from fastembed.trainers.choices import FIRST_SQUARES, ChoiceModel
from fastembed.training.callbacks import checked_callbacks
from fastembed.training.task import Fingerprint, checksum
from fastembed.vectors import recommending
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.search import unit

WINDOWS = "basket", "session"
_SESSION_ITEMS = 20
_FIRST_LENGTH = 0.3  # of a new row
_OWN_SHARE = 0.7  # of its uses; in the others an item's features must do without its own rows
_UNUSED = 1e-3  # stands in for no use at all, whose logarithm would be infinite


def _window(name: str, value: Any) -> str | int:
    if not isinstance(value, str):
        return checks.integer(name, value, 1, REACH)
    if value not in WINDOWS:
        raise ValueError(f"{name} must be 'basket', 'session' or a number, not {value!r}")
    return value


class Recommender(ChoiceModel):
    """Learns which item is missing from a basket, or which comes next in a session.

    `fastembed.train` returns one for baskets and sessions.

    Parameters
    ----------
    baskets : table, path or lists, optional
        A table with a row for each item in each basket, or a list of items for each basket.
        Without it, call `train`.
    basket_field, item_field : str or int, optional
        The two columns of a table that name the basket and the item.
    time_field : str or int, optional
        A column of numbers or dates, by which each basket's rows are sorted.
    feature_fields : list of str or int, optional
        Columns that describe the item, such as its category and brand.
    window : "basket", "session" or int, optional
        In a "basket" the order means nothing. In a "session" the next item is predicted from the
        last 20, of which the later count more, and a number takes that many instead. The default
        is "session" with a `time_field`, and otherwise "basket".
    vector_size : int, default 256
        The number of values in a vector.
    epochs : int, default 8
        The number of passes over the rows.
    learning_rate : float, default 0.3
        AdaGrad's rate, which falls to zero in each call of `train`.
    scale : float, default 9
        Cosines are multiplied by this. A lower one keeps recommendations nearer to popularity.
    batch_size : int, default 256
        The examples in a step. Their answers, and as many random items, are each other's rivals.
    min_count : int, default 2
        An item with fewer uses is unknown, or known only by its features.
    held_out : float, default 0.01
        The share of the rows, up to 1,000 of them, that is not trained on. They give `hit_rates`,
        and calibrate the probabilities.
    seed : int or None, default 1
        The seed of the random numbers. None takes a new one.
    workers : int, default -1
        Threads, or -1 for all cores. With one, a seed repeats exactly.
    deterministic : bool, default False
        Repeat exactly for a seed, by training on one thread.
    checkpoint, checkpoint_minutes : path and float, optional
        Save to this file during training, and resume from it, as `Word2Vec` does.
    callbacks : sequence, default ()
        Objects to notify around each epoch, as for `Word2Vec`.

    Attributes
    ----------
    wv : KeyedVectors
        Each item's vector, whose neighbours could replace it.
    hit_rates : dict of str to float
        How often a held-out item of the latest call was among the first ten for the "model", for
        "co-occurrence" and for "popularity". It is empty if under 50 items could be held out.

    Examples
    --------
    >>> model = Recommender([["tea", "milk"], ["bread", "jam"]] * 50)
    >>> model.recommend(["tea"], topn=1)[0][0]
    'milk'
    """

    window: Annotated[str | int, Setting(_window)]
    vector_size: Width
    epochs: Annotated[int, whole(1, is_fixed=False)]
    held_out: Annotated[float, real(0, 0.25)]

    _file_kind = "Recommender"
    _saved_fields = (
        *ChoiceModel._saved_fields,
        *map(Field, ("basket_field", "item_field", "time_field", "feature_fields", "hit_rates")),
        Part("_catalogue", "catalogue", kind=Catalogue),
        Array("_rows", "rows", ndim=2),
        Field(
            "_sharpness", "sharpness", loaded_as=partial(checks.number, "its sharpness", low=0.1)
        ),
    )
    _sharpness = 1.0  # scales all scores, so that the probabilities come true; see `HeldOut`
    _outputs: tuple[np.ndarray, np.ndarray] | None = None  # each item's as an answer, and its prior

    def __init__(
        self,
        baskets: Any = None,
        *,
        basket_field: Column | None = None,
        item_field: Column | None = None,
        time_field: Column | None = None,
        feature_fields: Column | Sequence[Column] | None = None,
        window: str | int | None = None,
        vector_size: int = 256,
        epochs: int = 8,
        learning_rate: float = 0.3,
        scale: float = 9,
        batch_size: int = 256,
        min_count: int = 2,
        held_out: float = 0.01,
        seed: int | None = 1,
        workers: int = -1,
        deterministic: bool = False,
        checkpoint: File | None = None,
        checkpoint_minutes: float | None = None,
        callbacks: Sequence[Any] = (),
    ) -> None:
        window = WINDOWS[time_field is not None] if window is None else window
        self._configure(locals())
        self.basket_field, self.item_field = basket_field, item_field
        self.time_field, self.feature_fields = time_field, feature_fields
        self.feature_fields = self._fields().features
        if window == "basket" and time_field is not None:
            raise ValueError("a basket has no order; leave out time_field, or the window")
        self.callbacks = checked_callbacks(callbacks)
        self.hit_rates: dict[str, float] = {}
        self._empty()
        if baskets is not None:
            self.train(baskets)

    def __repr__(self) -> str:
        return f"Recommender<{len(self.wv):,} items, window={self.window!r}>"

    def train(self, baskets: Any, epochs: int | None = None) -> None:
        """Train further, as on a day's new rows. An item's uses add up over all calls.

        Parameters
        ----------
        baskets : table, path or lists
            In the form that the model was made for, with the same columns.
        epochs : int, optional
            The number of passes over them, in place of the model's.
        """
        self._fit(self._opened(baskets, self._fields()), epochs)

    def recommend(
        self, baskets: Iterable[Any], topn: int = 10, among: Iterable[Any] | None = None
    ) -> Any:
        """Return the items that are likeliest to join a basket, other than those in it.

        Unknown items are skipped, and a basket with no known item gets the most popular ones.

        Parameters
        ----------
        baskets : list
            One basket as a list of items, or several as a list or matrix of baskets. A session's
            latest item comes last.
        topn : int, default 10
            The number of items to return for each basket.
        among : iterable, optional
            The items to choose among, such as those in stock. Their probabilities add up to 1.

        Returns
        -------
        list
            The (item, probability) pairs, best first. Several baskets give a list of such lists.
        """
        if not len(self.wv):
            raise ValueError("the model knows no items yet; call train first")
        return recommending.recommend(self.wv, self._scores, baskets, topn, among)

    def add_items(self, items: Any) -> None:
        """Make new items known by their features alone, without training.

        Until an item is used, it is taken to be as popular as the median one.

        Parameters
        ----------
        items : table, path or dicts
            A row for each item, with the model's `item_field` and `feature_fields`. For a known
            item, the features replace its old ones.
        """
        if not (self.feature_fields and len(self.wv)):
            raise ValueError("the model has learnt no features; train one with feature_fields")
        fields = Fields(
            basket=self.item_field, item=self.item_field, features=self._fields().features
        )
        self._catalogue.describe(getattr(table := self._opened(items, fields), "features", {}))
        self._commit()
        if unknown := [item for item, *_ in table if item not in self._catalogue]:
            warnings.warn(
                f"{len(unknown):,} of the items, such as {unknown[0]!r}, have no feature that the "
                "model has seen, and stay unknown; check their spelling, or train on their rows",
                stacklevel=2,
            )

    def _fields(self) -> Fields:
        columns = self.basket_field, self.item_field, self.time_field, self.feature_fields
        return reading.basket_fields(*columns)

    def _opened(self, source: Any, fields: Fields) -> Corpus:
        splitter = self.wv._splitter or Splitter()
        return open_corpus(source, Reading.of(splitter, "baskets", fields, None, None))

    @property
    def _recency(self) -> np.ndarray | None:
        if self.window == "basket":
            return None
        count = _SESSION_ITEMS if self.window == "session" else int(self.window)
        return 1 / np.arange(1, count + 1, dtype=np.float32)

    def _fit(self, corpus: Corpus, epochs: int | None, finish_time: float | None = None) -> None:
        self._check_settings()
        epochs = self.epochs if epochs is None else checks.integer("epochs", epochs, 1)
        if self.window == "basket":
            lists = reading.without_order(corpus, self._seed)
        else:
            lists = reading.listed(corpus, True)
        hashes = Ragged.of_lengths(
            np.fromiter(map(key_hash, chain.from_iterable(lists)), np.uint32),
            np.array([len(items) for items in lists], int),
        )
        if not len(hashes.values):
            raise EmptyCorpusError(f"{corpus.name} is empty: it has no items to train on")
        if is_first := not self.train_count:
            check_pairs((), hashes.offsets, holds_baskets=True)
            self._empty()
            self.wv._splitter = corpus.splitter
        self._catalogue.count(lists, getattr(corpus, "features", {}), self.min_count)
        # A checkpoint brings its own catalogue.
        split = cache(lambda catalogue: self._held_out(catalogue.numbered(lists)))
        has_pairs = split(self._catalogue)[0].lengths.max() > 1
        if is_first and not has_pairs:
            raise ValueError(
                f"no basket has two items that occur {self.min_count} times or more; "
                "lower min_count"
            )
        self.corpus_total_words += len(hashes.values)
        self.corpus_count += len(lists)
        self._grow()
        if has_pairs:  # or else their uses are counted, and there is nothing more to learn
            data = Fingerprint(len(hashes.values), checksum(*hashes))
            self._train_choices(
                lambda: self._examples(split(self._catalogue)[0]), data, epochs, finish_time
            )
            self._judge(*split(self._catalogue))

    def _empty(self) -> None:
        self._catalogue, self.wv = Catalogue(), KeyedVectors(self.vector_size)
        self._rows = np.zeros((0, self.vector_size), np.float32)
        self._states = np.zeros((0, 2), np.float32)
        self.corpus_total_words = self.corpus_count = 0

    def _held_out(self, known: Ragged) -> tuple[Ragged, hit_rates.HeldOut | None]:
        if self.window == "basket":  # where a table's last item may be the last of the alphabet
            random = np.random.default_rng(self._seed).random(len(known.values))
            order = np.argsort(np.repeat(known.offsets[:-1], known.lengths) + random)
            known = known._replace(values=known.values[order])
        return hit_rates.hold_out(known, self.held_out, self._seed)

    def _grow(self) -> None:
        if (width := self._rows.shape[1]) != self.vector_size:
            raise ValueError(f"the vectors have {width} values; set vector_size back to that")
        count = max(Items.rows_per_part * self._catalogue.parts - len(self._rows), 0)
        new = self._random_rows(count, width, _FIRST_LENGTH, len(self._rows))
        self._rows = aligned_copy(np.vstack([self._rows, new])) if len(self._rows) else new
        states = np.tile(np.array([FIRST_SQUARES, 1], np.float32), (count, 1))
        self._states = np.vstack([self._states, states])
        self._commit()

    def _examples(self, baskets: Ragged) -> Items:
        """The priors are those of these baskets, so that an item which they lack is left alone."""
        catalogue, bags = self._catalogue, self._catalogue.bags()
        has_both = (np.array(catalogue.own) >= 0) & (bags.lengths > 1)
        own_shares = np.where(has_both, _OWN_SHARE, 1).astype(np.float32)
        uses = np.bincount(baskets.values, minlength=len(own_shares)) + _UNUSED
        priors = np.log(uses / uses.sum()).astype(np.float32)
        return Items(baskets, *item_rows(bags), own_shares, priors, self._recency, self.batch_size)

    def _commit(self) -> None:
        catalogue = self._catalogue
        vectors = item_rows(catalogue.bags())[0].as_matrix(len(self._rows)) @ self._rows
        self.wv._replace_all(catalogue.items[:], vectors, count=np.array(catalogue.uses, np.int64))
        self._outputs = None

    def _scores(self, baskets: list[list[int]]) -> np.ndarray:
        if self._outputs is None:
            answers = item_rows(self._catalogue.bags())[1].as_matrix(len(self._rows)) @ self._rows
            uses = np.array(self._catalogue.uses, np.float32)
            self._outputs = (
                unit(answers),
                np.log(np.where(uses > 0, uses, np.median(uses[uses > 0]))),
            )
        answers, priors = self._outputs
        if self.wv.vectors.shape != answers.shape:
            raise ValueError("wv no longer has the model's items; add items with add_items")
        if (recency := self._recency) is None:
            bags, weights = Ragged.of_lists([sorted(set(rows)) for rows in baskets]), None
        else:
            bags = Ragged.of_lists([rows[-len(recency) :] for rows in baskets])
            weights = recency[bags.places_from_end()]
        queries = unit(bags.as_matrix(len(priors), weights) @ self.wv.vectors)
        scores: np.ndarray = (
            np.asarray(self._sharpness * self.scale * queries, np.float32) @ answers.T
        )
        scores += self._sharpness * priors
        return scores

    def _judge(self, baskets: Ragged, held: hit_rates.HeldOut | None) -> None:
        items, self.hit_rates = len(self.wv), {}
        if held is None:
            return
        self._sharpness = 1.0
        self._sharpness = held.sharpness(self._scores, items)
        counting = hit_rates.by_cooccurrence if self._recency is None else hit_rates.by_transitions
        scorers = {
            "model": self._scores,
            "co-occurrence": counting(baskets, items),
            "popularity": hit_rates.by_popularity(np.bincount(baskets.values, minlength=items)),
        }
        self.hit_rates = {name: held.hit_rate(score, items) for name, score in scorers.items()}

    def _finish_loading(self) -> None:
        self._check_settings()
        self._outputs, rows = None, Items.rows_per_part * self._catalogue.parts
        shapes = self._rows.shape, self._states.shape, len(self.wv)
        if shapes != ((rows, self.wv.vector_size), (rows, 2), len(self._catalogue.items)):
            raise ValueError("its vectors do not fit its items")
