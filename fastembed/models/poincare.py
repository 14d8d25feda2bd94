"""Embedding a hierarchy in hyperbolic space."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike

from fastembed._base import checks
from fastembed._base.settings import Setting, Width, real, whole
from fastembed.analysis.hierarchy import (
    LexicalEntailmentEvaluation,
    LinkPredictionEvaluation,
    ReconstructionEvaluation,
    transitive_closure,
)
from fastembed.corpus.fingerprint import key_hash
from fastembed.files.streams import File
from fastembed.formats.fields import Array, Field, Part
from fastembed.formats.links import as_links, read_links
from fastembed.tasks.edges import EdgeTask, EdgeWeights, Growth, links_of
from fastembed.training.callbacks import checked_callbacks
from fastembed.training.model import Model, SavedSettings
from fastembed.training.run import Schedule
from fastembed.training.tables import noise_table
from fastembed.training.task import Fingerprint, checksum
from fastembed.vectors.hyperbolic import PoincareKeyedVectors, room_of

__all__ = [
    "LexicalEntailmentEvaluation",
    "LinkPredictionEvaluation",
    "PoincareKeyedVectors",
    "PoincareModel",
    "PoincareRelations",
    "ReconstructionEvaluation",
    "transitive_closure",
]

logger = logging.getLogger(__name__)

_HISTORY = ("train_count", "epoch_losses", "_is_burnt_in", "_entropy")
_BURN_IN_EXPONENT = 1.0


def _ends(name: str, ends: Any) -> tuple[float, ...]:
    return tuple(checks.number(name, end, -1, 1) for end in ends)


def _last_rate(name: str, rate: Any) -> float | None:
    return None if rate is None else checks.number(name, rate, 0)


def _first_margin(name: str, margin: Any) -> float | None:
    return None if margin is None else checks.number(name, margin, 1e-12, 0.9)


class PoincareRelations:
    """The (child, ancestor) rows of a file, which can be read again and again.

    Parameters
    ----------
    file_path : path or file
        A table with a child and one of its ancestors in each row. A third column is a weight.
    encoding : str, default "utf8"
        The file's encoding.
    delimiter : str, default tab
        The character between the columns. With the default, commas and spaces are recognised too.

    Examples
    --------
    >>> import io
    >>> list(PoincareRelations(io.StringIO("cat,mammal")))
    [('cat', 'mammal')]
    """

    def __init__(self, file_path: File, encoding: str = "utf8", delimiter: str = "\t") -> None:
        checks.codec(encoding, "strict")
        self.file_path, self.encoding, self.delimiter = file_path, encoding, delimiter

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        links = read_links(self.file_path, "child ancestor", 1, self.encoding, self.delimiter)
        is_weighted = any(weight != 1 for _, _, weight in links)
        return (link[: 2 + is_weighted] for link in links)


class PoincareModel(Model):
    """Vectors that hold a hierarchy in few dimensions (Nickel and Kiela 2017).

    The arguments and their defaults are gensim's, and nothing is learnt until you call `train`. For
    a far better fit, give ``size=10, alpha=3, min_alpha=0, start_epsilon=0.2,
    regularization_coeff=0, ns_exponent=0, burn_in_alpha=0.03``.

    Parameters
    ----------
    train_data : iterable of tuples, or path
        (child, ancestor) pairs, best a `transitive_closure`. With a third item, a weight, an epoch
        draws edges in proportion to it. Self-loops are skipped, and cycles do no harm.
    size : int, default 50
        The length of each vector. 5 to 10 is enough for a tree, and 2 can be drawn.
    alpha : float, default 0.1
        The learning rate. Use 0.3 to 1 by itself, and up to 4 with `start_epsilon`.
    negative : int, default 10
        How many unrelated nodes each edge is compared with. 10 to 50 is usual.
    workers : int, default 1
        Threads, or -1 for all cores. With one, a seed repeats exactly.
    epsilon : float, default 1e-5
        Points stay this far inside the unit ball.
    regularization_coeff : float, default 1.0
        Pulls ancestors toward the centre. The paper has no such term, and 0 fits better.
    burn_in, burn_in_alpha : int and float, default 10 and 0.01
        The number and the rate of the slow first epochs, which give each branch its direction. A
        large hierarchy gains from 25 epochs at 0.03.
    init_range : (float, float), default (-0.001, 0.001)
        The range of the vectors' random first values.
    dtype : float32 or float64, default float64
        The type of `kv.vectors`. Training always uses float64.
    seed : int or None, default 0
        The seed of the random numbers. None takes a new one.
    min_alpha : float, optional
        The rate falls linearly to this in each call of `train`; 0 is best. By default it stays.
    start_epsilon : float, optional
        Each call of `train` begins with the points this far inside the ball, and lets them out to
        `epsilon` as the rate falls, so it needs `min_alpha`. With 0.2, far fewer branches get stuck
        in the wrong place. Train in one call, because each call shrinks the ball again.
    ns_exponent : float, default 1.0
        Unrelated nodes are drawn by their numbers of edges to this power. 0 fits better.
    checkpoint, checkpoint_minutes : path and float, optional
        Save to this file during training, and resume from it, as `Word2Vec` does.
    deterministic : bool, default False
        Repeat exactly for a seed, by training on one thread.
    callbacks : sequence, default ()
        Objects to notify around each epoch, as for `Word2Vec`.

    Attributes
    ----------
    kv : PoincareKeyedVectors
        Each node's point.
    epoch_losses : list of float
        Each epoch's summed loss in the latest call.

    Examples
    --------
    >>> model = PoincareModel([("cat", "mammal"), ("dog", "mammal")], size=2, negative=2)
    >>> model.train(epochs=50)
    >>> model.kv.closest_parent("cat")
    'mammal'
    """

    size: Width
    alpha: Annotated[float, Setting(checks.learning_rate)]
    min_alpha: Annotated[float | None, Setting(_last_rate)]
    negative: Annotated[int, whole(1, checks.MAX_NEGATIVE)]
    ns_exponent: Annotated[float, Setting(checks.number)]
    epsilon: Annotated[float, real(1e-12, 0.5)]
    start_epsilon: Annotated[float | None, Setting(_first_margin)] = None
    regularization_coeff: Annotated[float, real(0)]
    burn_in: Annotated[int, whole(0)]
    burn_in_alpha: Annotated[float, Setting(checks.learning_rate)]
    init_range: Annotated[tuple[float, float], Setting(_ends)]
    dtype: Annotated[Any, Setting(checks.float_type, is_saved=False)]

    _file_kind = "PoincareModel"
    _saved_fields = (
        *Model._saved_fields,
        SavedSettings(""),
        *map(Field, _HISTORY),
        Part("kv", "wv", kind=PoincareKeyedVectors),
        Array("_edges", "edges"),
        Array("_weights", "weights"),
        Array("_points", "points", ndim=2, dtype=np.float64, default=None),
    )
    _own_attributes = frozenset({"all_relations", "node_relations"})
    _describes_data = ("_edges", "_weights")
    _points: np.ndarray | None = None  # while a run is unfinished: `kv`, before it is rounded

    def __init__(
        self,
        train_data: Any,
        size: int = 50,
        alpha: float = 0.1,
        negative: int = 10,
        workers: int = 1,
        epsilon: float = 1e-5,
        regularization_coeff: float = 1.0,
        burn_in: int = 10,
        burn_in_alpha: float = 0.01,
        init_range: tuple[float, float] = (-0.001, 0.001),
        dtype: DTypeLike = np.float64,
        seed: int | None = 0,
        *,
        min_alpha: float | None = None,
        start_epsilon: float | None = None,
        ns_exponent: float = 1.0,
        checkpoint: File | None = None,
        checkpoint_minutes: float | None = None,
        deterministic: bool = False,
        callbacks: Sequence[Any] = (),
    ) -> None:
        self._configure(locals())
        self.callbacks = checked_callbacks(callbacks)
        self.build_vocab(train_data)

    def build_vocab(self, relations: Any, update: bool = False) -> None:
        """Take these relations, and give each new node a random vector.

        Parameters
        ----------
        relations : iterable of tuples, or path
            As for `train_data`.
        update : bool, default False
            Add them to the model's relations and keep its vectors, instead of starting anew.
        """
        self._check_settings()
        if isinstance(relations, str) and not os.path.exists(relations):
            raise ValueError(f"{relations!r} is neither a file nor a list of (child, ancestor)")
        links = as_links(relations, "child ancestor")
        kv = self.kv if update else PoincareKeyedVectors(self.size, dtype=self.dtype)
        ends = [node for link in links for node in link[:2]]
        new = [node for node in dict.fromkeys(ends) if node not in kv.key_to_index]
        generator = np.random.default_rng([self._seed, len(kv)])
        rows = generator.uniform(*self.init_range, (len(new), self.size))
        if not (np.einsum("ij,ij->i", rows, rows) < 1).all():
            raise ValueError(f"init_range {self.init_range} reaches outside the ball; narrow it")
        kv.add_vectors(new, rows)
        edges = np.array([kv.key_to_index[node] for node in ends], np.int32).reshape(-1, 2)
        weights = np.array([weight for _, _, weight in links], float)
        if update:
            edges, weights = np.vstack([self._edges, edges]), np.append(self._weights, weights)
        else:
            self._is_burnt_in = False
        self._run = None
        self.kv: PoincareKeyedVectors = kv
        self._edges: np.ndarray = edges
        self._weights: np.ndarray = weights
        kv.expandos["count"] = np.bincount(edges.reshape(-1), minlength=len(kv))
        for name in ("all_relations", "node_relations"):
            vars(self).pop(name, None)

    @property
    def train_data(self) -> list[tuple[Any, ...]]:
        """The edges, as keys."""
        return [tuple(map(self.kv._key_at, edge)) for edge in self.all_relations]

    @cached_property
    def all_relations(self) -> list[tuple[int, ...]]:
        """The edges, as rows of `kv`."""
        return list(map(tuple, self._edges.tolist()))

    @cached_property
    def node_relations(self) -> dict[int, set[int]]:
        """Each row's ancestors."""
        found = defaultdict(set)
        for child, ancestor in self._edges.tolist():
            found[child].add(ancestor)
        return found

    def train(
        self,
        epochs: int,
        batch_size: int = 10,
        print_every: int = 1000,
        check_gradients_every: int | None = None,
        *,
        callbacks: Sequence[Any] = (),
    ) -> None:
        """Train the vectors, after the burn-in if that has not been done yet.

        Parameters
        ----------
        epochs : int
            Passes over the edges. Use about 300 for a thousand nodes, and 60 for 100,000.
        batch_size, print_every, check_gradients_every : int, default 10, 1000 and None
            Accepted for gensim's sake, and without effect: each edge takes its own step, and each
            epoch is logged.
        callbacks : sequence, default ()
            Used in place of the model's. They are not called during the burn-in.
        """
        self._check_settings()
        epochs = checks.integer("epochs", epochs, 0, checks.MAX_INT32)
        callbacks = checked_callbacks(callbacks or self.callbacks)
        if self.burn_in and not self._is_burnt_in:
            rates = self.burn_in_alpha, self.burn_in_alpha
            begun = self._run and self._run.schedule
            self._train_phase(begun or self._schedule(self.burn_in, rates), _BURN_IN_EXPONENT, ())
        self._is_burnt_in, self.epoch_losses = True, []
        if epochs:
            rates = self.alpha, self.alpha if self.min_alpha is None else self.min_alpha
            self._train_phase(self._schedule(epochs, rates), self.ns_exponent, callbacks)

    def _schedule(self, epochs: int, rates: tuple[float, float]) -> Schedule:
        return Schedule(self._seed, self.train_count, epochs, rates, unit="edges")

    def _train_phase(self, schedule: Schedule, exponent: float, callbacks: Sequence[Any]) -> None:
        self._check_nodes()
        keys = np.fromiter(map(key_hash, self.kv.index_to_key), np.uint32)
        fingerprint = Fingerprint(len(self._edges), checksum(keys[self._edges], self._weights))
        grows = self.start_epsilon and schedule.rates[0] > schedule.rates[1]  # burn-in does not
        growth = Growth(self.start_epsilon or 0, *schedule.rates) if grows else None
        self._train(partial(self._task, exponent, growth, fingerprint), schedule, callbacks, True)
        self._points = None

    def _task(self, exponent: float, growth: Growth | None, fingerprint: Fingerprint) -> EdgeTask:
        self._check_nodes()
        is_used = (self._edges[:, 0] != self._edges[:, 1]) & (self._weights > 0)
        if not is_used.any():
            raise ValueError("there is no edge between two nodes to train on; call build_vocab")
        if not is_used.all():
            logger.warning("skipping %d self-loops and edges of weight 0", (~is_used).sum())
        edges, nodes = np.ascontiguousarray(self._edges[is_used], np.int32), len(self.kv)
        linked = links_of(edges, nodes)
        if (free := nodes - linked.lengths.max()) < self.negative:
            raise ValueError(
                f"{self.kv.index_to_key[linked.lengths.argmax()]!r} is unrelated to only {free} "
                f"nodes, fewer than negative={self.negative}; lower it"
            )
        noise = noise_table(np.bincount(edges.reshape(-1), minlength=nodes), exponent)
        numbers = self.negative, self.epsilon, self.regularization_coeff

        def weights() -> EdgeWeights:
            return EdgeWeights(self._current_points(), linked, noise, *numbers, growth=growth)

        weights()  # for its checks
        return EdgeTask(edges, self._weights[is_used], lambda: fingerprint, weights, self._commit)

    def _current_points(self) -> np.ndarray:
        """Go on from the unrounded points, unless a program has changed `kv` since."""
        if self._points is None or not np.array_equal(self.kv.vectors, self._inside(self._points)):
            room_of(points := np.array(self.kv.vectors, np.float64, order="C"))
            self._points = points
        return self._points

    def _commit(self) -> None:
        if self._points is not None:
            self.kv.vectors = self._inside(self._points)

    def _inside(self, points: np.ndarray) -> np.ndarray:
        """Threads that write one row at once can leave it outside, as can rounding to float32."""
        most = 1 - max(self.epsilon, 4 * float(np.finfo(self.dtype).eps))
        scales = most / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), most)
        return np.asarray(points * scales, self.dtype)

    def _check_nodes(self) -> None:
        self.kv._check_consistent()
        if self._edges.max(initial=-1) >= len(self.kv):
            raise ValueError("kv has lost some of the edges' nodes; call build_vocab again")

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.dtype == np.float16:
            raise ValueError("float16 is too coarse for the edge of the ball; use float32")
        if self.start_epsilon is None:
            return
        if self.min_alpha is None or self.min_alpha >= self.alpha:
            raise ValueError("the ball grows as the rate falls, so start_epsilon needs min_alpha=0")
        if self.start_epsilon < self.epsilon:
            raise ValueError(f"start_epsilon is below epsilon={self.epsilon}; 0.2 is usual")

    def _finish_loading(self) -> None:
        self.dtype = self.kv.vectors.dtype
        if not (
            self._edges.dtype == np.int32
            and self._edges.shape == (*self._weights.shape, 2) == (len(self._edges), 2)
            and ((self._edges >= 0) & (self._edges < len(self.kv))).all()
            and np.isfinite(self._weights).all()
        ):
            raise ValueError("its edges do not fit its nodes")
