"""Hierarchies: their transitive closure, and how well Poincaré vectors hold one."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_ranges
from fastembed.files.streams import File
from fastembed.formats.delimited import Table
from fastembed.formats.links import as_links
from fastembed.vectors.coverage import known_tuples
from fastembed.vectors.hyperbolic import PoincareKeyedVectors, room_of

logger = logging.getLogger(__name__)

MAX_CLOSURE = 20_000_000


def transitive_closure(relations: Any) -> list[tuple[Any, Any]]:
    """Pair each node with all its ancestors, which is what `PoincareModel` learns best from.

    Parameters
    ----------
    relations : iterable of tuples, or path
        (child, parent) rows. Self-loops are dropped. The nodes of a cycle become each other's
        ancestors, with a warning.

    Returns
    -------
    list of tuples
        (node, ancestor) pairs. Over 20 million are refused.

    Examples
    --------
    >>> transitive_closure([("cat", "feline"), ("feline", "mammal")])
    [('cat', 'feline'), ('cat', 'mammal'), ('feline', 'mammal')]
    """
    parents: dict[Any, dict[Any, None]] = defaultdict(dict)
    for child, parent, _ in as_links(relations, "child parent"):
        if child != parent:
            parents[child][parent] = None
    pairs: list[tuple[Any, Any]] = []
    in_cycles = []
    for node in parents:
        seen, waiting = dict(parents[node]), list(parents[node])
        while waiting:
            new = [each for each in parents.get(waiting.pop(), ()) if each not in seen]
            seen.update(dict.fromkeys(new))
            waiting += new
        in_cycles += [node] if node in seen else []
        pairs += ((node, ancestor) for ancestor in seen if ancestor != node)
        if len(pairs) > MAX_CLOSURE:
            raise ValueError(
                f"the closure has over {MAX_CLOSURE:,} pairs; remove cycles, or use the edges alone"
            )
    if in_cycles:
        warnings.warn(
            f"{len(in_cycles)} nodes lie on cycles, such as {in_cycles[:5]}", stacklevel=2
        )
    return pairs


class _Ranking:
    """An ancestor's rank is 1 + the unrelated nodes that are nearer, the node itself aside."""

    def __init__(self, embedding: PoincareKeyedVectors) -> None:
        self.embedding = getattr(embedding, "kv", embedding)
        self._asked: dict[int, set[int]] = {}
        self._known: dict[int, set[int]] = {}

    def _read(self, relations: Any) -> dict[int, set[int]]:
        links = [link for link in as_links(relations, "child parent") if link[0] != link[1]]
        rows, self.coverage = known_tuples([self.embedding] * 2, links, "relations")
        found = defaultdict(set)
        for child, ancestor in rows.tolist():
            found[child].add(ancestor)
        return found

    def evaluate(self, max_n: int | None = None) -> dict[str, float]:
        """Rank each node's ancestors by their distance from it.

        Parameters
        ----------
        max_n : int, optional
            Score only this many nodes, in the order of their rows, to save time.

        Returns
        -------
        dict
            "mean_rank" is 1 plus the number of unrelated nodes that are nearer than an ancestor,
            averaged over pairs. "MAP" is the mean average precision over nodes. Both are 1 at best.
        """
        return dict(zip(("mean_rank", "MAP"), self.evaluate_mean_rank_and_map(max_n), strict=True))

    def evaluate_mean_rank_and_map(self, max_n: int | None = None) -> tuple[float, float]:
        """Compute the scores of `evaluate` as a pair.

        Parameters
        ----------
        max_n : int, optional
            Score only this many nodes, in the order of their rows, to save time.

        Returns
        -------
        (float, float)
            The mean rank and the mean average precision.
        """
        nodes = sorted(self._asked)[: checks.optional_integer("max_n", max_n, 1)]
        points = np.asarray(self.embedding.vectors, float)
        room = room_of(points)
        # For one u, distances rank as |u - v|^2 / (1 - |v|^2), which is one matrix product.
        others = np.vstack([-2 * points.T, np.ones(len(points)), 1 - room]) / room
        ranks, precisions = [], []
        for start, stop in row_ranges(len(nodes), len(points)):
            rows = nodes[start:stop]
            block = np.column_stack([points[rows], 1 - room[rows], np.ones(len(rows))]) @ others
            for node, gaps in zip(rows, block, strict=True):
                own = np.sort(gaps[asked := list(self._asked[node])])
                gaps[[node, *asked, *self._known.get(node, ())]] = np.inf
                nearer = np.searchsorted(np.sort(gaps[gaps < own[-1]]), own)
                places = np.arange(1, len(own) + 1)
                ranks.append(1 + nearer)
                precisions.append((places / (places + nearer)).mean())
        return float(np.concatenate(ranks).mean()), float(np.mean(precisions))


class ReconstructionEvaluation(_Ranking):
    """Scores how well vectors hold the hierarchy that they were trained on.

    Parameters
    ----------
    file_path : iterable of tuples, or path
        The (child, ancestor) pairs.
    embedding : PoincareKeyedVectors
        The vectors to score.

    Examples
    --------
    >>> kv = PoincareKeyedVectors(2)
    >>> kv.add_vectors(["mammal", "cat", "oak"], [[0.5, 0], [0.9, 0], [-0.9, 0]])
    >>> ReconstructionEvaluation([("cat", "mammal")], kv).evaluate()
    {'mean_rank': 1.0, 'MAP': 1.0}
    """

    def __init__(self, file_path: Any, embedding: PoincareKeyedVectors) -> None:
        super().__init__(embedding)
        self.relations = self._asked = self._read(file_path)


class LinkPredictionEvaluation(_Ranking):
    """Scores how well vectors predict ancestors that they were not trained on.

    Parameters
    ----------
    train_path : iterable of tuples, or path
        The (child, ancestor) pairs of training. These ancestors do not count as rivals.
    test_path : iterable of tuples, or path
        The held-out pairs, which are ranked.
    embedding : PoincareKeyedVectors
        The vectors to score.

    Examples
    --------
    >>> kv = PoincareKeyedVectors(2)
    >>> kv.add_vectors(["mammal", "cat", "oak"], [[0.5, 0], [0.9, 0], [-0.9, 0]])
    >>> LinkPredictionEvaluation([("cat", "mammal")], [("oak", "cat")], kv).evaluate()
    {'mean_rank': 2.0, 'MAP': 0.5}
    """

    def __init__(self, train_path: Any, test_path: Any, embedding: PoincareKeyedVectors) -> None:
        super().__init__(embedding)
        self._known, self._asked = self._read(train_path), self._read(test_path)
        self.relations = {"known": self._known, "unknown": self._asked}


class LexicalEntailmentEvaluation:
    """Compares vectors with people's ratings of how far one word is a kind of another.

    A word stands for the node of that name, and for WordNet synsets such as ``word.n.01``.

    Parameters
    ----------
    filepath : path or file
        A table such as HyperLex, with the columns word1, word2 and score (or AVG_SCORE).
    part_of_speech : str, optional
        Keep only the rows with this value in the column pos, such as "n" for nouns.

    Examples
    --------
    >>> import io
    >>> kv = PoincareKeyedVectors(2)
    >>> kv.add_vectors(["mammal", "cat", "oak"], [[0.5, 0], [0.9, 0], [-0.9, 0]])
    >>> table = io.StringIO("word1 word2 score\\ncat mammal 6\\nmammal cat 1")
    >>> round(LexicalEntailmentEvaluation(table).evaluate_spearman(kv), 2)
    1.0
    """

    def __init__(self, filepath: File, part_of_speech: str | None = None) -> None:
        table = Table(filepath, "word1 word2 [pos] score", 3)
        table.take_titles()
        names = [("word1",), ("word2",), *[("pos",)] * bool(part_of_speech), ("score", "avg_score")]
        places = [place for each in names if (place := table.find_title(*each)) is not None]
        if len(places) < len(names):
            raise ValueError(
                f"{table.name} needs a title row that names the columns "
                + ", ".join(each[0] for each in names)
            )
        self.scores: dict[tuple[str, str], float] = {
            (row[0], row[1]): row[-1]
            for row in table.rated(places)
            if not part_of_speech or row[2].lower() == part_of_speech.lower()
        }
        self.alpha = 1000

    @staticmethod
    def create_vocab_trie(embedding: PoincareKeyedVectors) -> dict[str, list[Any]]:
        """Group the nodes by the word that they stand for.

        Parameters
        ----------
        embedding : PoincareKeyedVectors
            The vectors whose nodes to group.

        Returns
        -------
        dict
            Each word's list of nodes.
        """
        nodes = defaultdict(list)
        for key in embedding.index_to_key:
            nodes[str(key).partition(".")[0]].append(key)
        return dict(nodes)

    @staticmethod
    def find_matching_terms(trie: dict[str, list[Any]], word: str) -> list[Any]:
        """Look up a word's nodes.

        Parameters
        ----------
        trie : dict
            The result of `create_vocab_trie`.
        word : str
            The word.

        Returns
        -------
        list of keys
            Its nodes.
        """
        return trie[word]

    def score_function(
        self, embedding: PoincareKeyedVectors, trie: dict[str, list[Any]], term_1: str, term_2: str
    ) -> float:
        """Score how far the first word is a kind of the second, by their two nearest nodes.

        Parameters
        ----------
        embedding : PoincareKeyedVectors
            The vectors to score.
        trie : dict
            The result of `create_vocab_trie`.
        term_1, term_2 : str
            The narrower word and the broader one.

        Returns
        -------
        float
            A score without a fixed scale, which is higher if the second is more general.
        """
        if term_1 not in trie or term_2 not in trie:
            raise ValueError(f"{term_1!r} or {term_2!r} has no node")
        first, second = trie[term_1], trie[term_2]
        distances = np.array([embedding.distances(node, second) for node in first])
        i, j = np.unravel_index(distances.argmin(), distances.shape)
        rise = embedding.difference_in_hierarchy(first[i], second[j])
        return float(-(1 + self.alpha * rise) * distances[i, j])

    def evaluate_spearman(self, embedding: PoincareKeyedVectors) -> float:
        """Correlate `score_function` with the ratings, over the pairs that have nodes.

        Parameters
        ----------
        embedding : PoincareKeyedVectors
            The vectors to score.

        Returns
        -------
        float
            Spearman's correlation. The share of the pairs that were used is left in `coverage`.
        """
        from scipy import stats

        trie = self.create_vocab_trie(embedding)
        known: Iterable[Any] = [pair for pair in self.scores if set(pair) <= trie.keys()]
        found = [(self.scores[pair], self.score_function(embedding, trie, *pair)) for pair in known]
        if len(found) < 2:
            raise ValueError(f"only {len(found)} of {len(self.scores)} pairs have nodes; need 2")
        self.coverage = len(found) / len(self.scores)
        logger.info("%.1f%% of the pairs have nodes", 100 * self.coverage)
        return float(stats.spearmanr(found)[0])
