"""Embedding a hierarchy in hyperbolic space."""

import logging
import os
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastembed import _checks
from fastembed._files import File
from fastembed._threads import thread_count
from fastembed.analysis.hierarchy import (
    LexicalEntailmentEvaluation,
    LinkPredictionEvaluation,
    ReconstructionEvaluation,
    transitive_closure,
)
from fastembed.formats.links import as_links, read_links
from fastembed.formats.native import Contents
from fastembed.formats.saveable import Saveable
from fastembed.training import trainer
from fastembed.training.edges import EdgeFeed, EdgePlan, links_of
from fastembed.training.tables import noise_table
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

_CHECKS: dict[str, Any] = {
    "size": partial(_checks.integer, low=1, high=_checks.MAX_VECTOR_SIZE),
    "alpha": _checks.learning_rate,
    "negative": partial(_checks.integer, low=1, high=_checks.MAX_NEGATIVE),
    "workers": _checks.workers,
    "epsilon": partial(_checks.number, low=1e-12, high=0.5),
    "regularization_coeff": partial(_checks.number, low=0),
    "burn_in": partial(_checks.integer, low=0, high=_checks.MAX_INT32),
    "burn_in_alpha": _checks.learning_rate,
    "init_range": lambda name, ends: tuple(_checks.number(name, end, -1, 1) for end in ends),
    "seed": partial(_checks.optional_integer, low=0),
    "min_alpha": lambda name, rate: rate if rate is None else _checks.number(name, rate, 0),
    "ns_exponent": _checks.number,
}
_HISTORY = ("train_count", "epoch_losses", "_is_burnt_in", "_entropy")
_BURN_IN_EXPONENT = 1.0


class PoincareRelations:
    """A file's (child, ancestor) rows. A third column is a weight."""

    def __init__(self, file_path: File, encoding: str = "utf8", delimiter: str = "\t") -> None:
        _checks.codec(encoding, "strict")
        self.file_path, self.encoding, self.delimiter = file_path, encoding, delimiter

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        links = read_links(self.file_path, "child ancestor", 1, self.encoding, self.delimiter)
        is_weighted = any(weight != 1 for _, _, weight in links)
        return (link[: 2 + is_weighted] for link in links)


class PoincareModel(Saveable):
    """Poincaré embeddings (Nickel and Kiela 2017), with gensim's arguments. Call `train`.

    Parameters
    ----------
    train_data
        (child, ancestor) pairs, best a `transitive_closure`. With a third item, a weight, an epoch
        draws edges in proportion to it. Self-loops are not trained on; cycles do no harm.
    size, dtype, init_range
        Of the vectors.
    alpha, min_alpha
        The rate of each edge's step. With `min_alpha`, it falls linearly to that in each `train`.
    negative, ns_exponent
        Draw this many unrelated nodes for an edge, by their numbers of edges to this power.
    epsilon
        Points stay this far inside the ball.
    regularization_coeff
        Pulls ancestors to the centre. The paper has none: 0 reconstructs better.
    burn_in, burn_in_alpha
        Epochs at a low rate before the first, which find the layout's angles.
    seed, workers
        One worker repeats exactly for a seed.

    Attributes
    ----------
    kv
        The `PoincareKeyedVectors`.
    epoch_losses
        Each epoch's summed loss in the latest call.

    Examples
    --------
    >>> model = PoincareModel([("cat", "mammal"), ("dog", "mammal")], size=2, negative=2)
    >>> model.train(epochs=50)
    >>> model.kv.closest_parent("cat")
    'mammal'
    """

    file_kind = "PoincareModel"
    _own_attributes = frozenset(
        {*_CHECKS, *_HISTORY, "kv", "dtype", "all_relations", "node_relations"}
    )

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
        ns_exponent: float = 1.0,
    ) -> None:
        self.size, self.negative, self.workers, self.seed = size, negative, workers, seed
        self.alpha, self.min_alpha, self.ns_exponent = alpha, min_alpha, ns_exponent
        self.burn_in, self.burn_in_alpha, self.init_range = burn_in, burn_in_alpha, init_range
        self.epsilon, self.regularization_coeff = epsilon, regularization_coeff
        self.dtype, self._entropy, self.train_count = dtype, secrets.randbits(53), 0
        self.epoch_losses: list[float] = []
        self.build_vocab(train_data)

    def build_vocab(self, relations: Any, update: bool = False) -> None:
        """Take these relations, with new vectors; with `update`, add them to those there are."""
        self._check_settings()
        if isinstance(relations, str) and not os.path.exists(relations):
            raise ValueError(f"{relations!r} is neither a file nor a list of (child, ancestor)")
        links = as_links(relations, "child ancestor")
        kv = self.kv if update else PoincareKeyedVectors(self.size, dtype=self.dtype)
        new = [
            k for k in dict.fromkeys(k for x in links for k in x[:2]) if k not in kv.key_to_index
        ]
        generator = np.random.default_rng([self._seed(), len(kv)])
        rows = generator.uniform(*self.init_range, (len(new), self.size))
        if not (np.einsum("ij,ij->i", rows, rows) < 1).all():
            raise ValueError(f"init_range {self.init_range} reaches outside the ball; narrow it")
        kv.add_vectors(new, rows)
        edges = np.array([kv.key_to_index[k] for x in links for k in x[:2]], np.int32).reshape(
            -1, 2
        )
        weights = np.array([weight for _, _, weight in links], float)
        if update:
            edges, weights = np.vstack([self._edges, edges]), np.append(self._weights, weights)
        else:
            self._is_burnt_in = False
        self.kv: PoincareKeyedVectors = kv
        self._edges: np.ndarray = edges
        self._weights: np.ndarray = weights
        kv.expandos["count"] = np.bincount(edges.reshape(-1), minlength=len(kv))
        for name in ("all_relations", "node_relations"):
            vars(self).pop(name, None)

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
    ) -> None:
        """Train, after the burn-in if that is still to do.

        Each edge steps at once and each epoch is logged, so `batch_size` and `print_every` have no
        effect. `check_gradients_every` is the epochs between checks against finite differences.
        """
        self._check_settings()
        epochs = _checks.integer("epochs", epochs, 0, _checks.MAX_INT32)
        every = _checks.optional_integer("check_gradients_every", check_gradients_every, 0)
        self.epoch_losses = []
        if self.burn_in and not self._is_burnt_in:
            self._run(self.burn_in, (self.burn_in_alpha,) * 2, _BURN_IN_EXPONENT, every)
        self._is_burnt_in, self.epoch_losses = True, []
        if epochs:
            rates = self.alpha, self.alpha if self.min_alpha is None else self.min_alpha
            self._run(epochs, rates, self.ns_exponent, every)

    def _run(self, epochs: int, rates: Any, exponent: float, check_every: int | None) -> None:
        plan, weights = self._plan(exponent)

        def record(report: trainer.Report) -> None:
            self.epoch_losses.append(report.loss)
            if check_every and (len(self.epoch_losses) - 1) % check_every == 0:
                edge = plan.edges[len(self.epoch_losses) % len(plan.edges)]
                plan.check_gradient(np.append(edge, (edge.max() + 1) % len(self.kv)))

        schedule = trainer.Schedule(self._seed(), self.train_count, epochs, rates, unit="edges")
        self.train_count += 1
        feed, threads = EdgeFeed(weights), thread_count(self.workers)
        trainer.train(lambda: plan, feed, schedule, threads, record, (), self)
        # Threads that write one row at once can leave it outside, as can rounding to float32.
        most = 1 - max(self.epsilon, 4 * float(np.finfo(self.dtype).eps))
        scales = most / np.maximum(np.linalg.norm(plan.inputs, axis=1, keepdims=True), most)
        self.kv.vectors = (plan.inputs * scales).astype(self.dtype)

    def _plan(self, exponent: float) -> tuple[EdgePlan, np.ndarray]:
        self.kv.check_consistent()
        nodes, is_used = (
            len(self.kv),
            (self._edges[:, 0] != self._edges[:, 1]) & (self._weights > 0),
        )
        if not is_used.any():
            raise ValueError("there is no edge between two nodes to train on; call build_vocab")
        if self._edges.max() >= nodes:
            raise ValueError("kv has lost some of the edges' nodes; call build_vocab again")
        if not is_used.all():
            logger.warning("skipping %d self-loops and edges of weight 0", (~is_used).sum())
        edges = np.ascontiguousarray(self._edges[is_used], np.int32)
        linked = links_of(edges, nodes)
        if (free := nodes - linked.lengths.max()) < self.negative:
            raise ValueError(
                f"{self.kv.index_to_key[linked.lengths.argmax()]!r} is unrelated to only {free} "
                f"nodes, fewer than negative={self.negative}; lower it"
            )
        room_of(points := np.array(self.kv.vectors, np.float64, order="C"))
        noise = noise_table(np.bincount(edges.reshape(-1), minlength=nodes), exponent)
        numbers = self.negative, self.epsilon, self.regularization_coeff
        return EdgePlan(points, edges, linked, noise, *numbers), self._weights[is_used]

    def _seed(self) -> int:
        return self._entropy if self.seed is None else self.seed

    def _check_settings(self) -> None:
        vars(self).update(
            (name, check(name, getattr(self, name))) for name, check in _CHECKS.items()
        )
        if _checks.float_type("dtype", self.dtype) == np.float16:
            raise ValueError("float16 is too coarse for the edge of the ball; use float32")

    def _contents(self, ignore: Collection[str]) -> Contents:
        settings = {name: getattr(self, name) for name in (*_CHECKS, *_HISTORY)}
        contents = Contents(
            self.file_kind, settings, {"edges": self._edges, "weights": self._weights}
        )
        contents.include("wv", self.kv.to_contents())
        return contents

    def _restore(self, contents: Contents) -> None:
        vars(self).update((name, contents.settings[name]) for name in (*_CHECKS, *_HISTORY))
        self.kv = PoincareKeyedVectors.from_contents(contents.part("wv"))
        self._edges, self._weights = contents.arrays["edges"], contents.arrays["weights"]
        self.dtype = self.kv.vectors.dtype
        if not (
            self._edges.dtype == np.int32
            and self._edges.shape == (*self._weights.shape, 2) == (len(self._edges), 2)
            and ((self._edges >= 0) & (self._edges < len(self.kv))).all()
            and np.isfinite(self._weights).all()
        ):
            raise ValueError("its edges do not fit its nodes")
