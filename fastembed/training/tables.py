"""What training derives from word counts: subsampling, noise and the Huffman tree."""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from fastembed._base.arrays import aligned_zeros
from fastembed.training._tables import alias_table, huffman_links, leaf_depths, write_paths

MAX_TREE_DEPTH = 256
_EVEN_PERPLEXITY = 0.4  # as a share of the number of words


def keep_chances(counts: np.ndarray, sample: float) -> np.ndarray:
    """Return the chance that each word survives subsampling: sqrt(t/f) + t/f, at most 1.

    As in gensim, a `sample` of 1 or more is the count above which words start to be dropped.
    """
    if not sample:
        return np.ones(len(counts))
    threshold = sample * counts.sum() if sample < 1 else int(sample * (3 + math.sqrt(5)) / 2)
    ratio = threshold / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def are_even(counts: np.ndarray) -> bool:
    """Whether counts are as even as those of walks on a graph, unlike those of text.

    They are subsampled first, so that one common word, such as padding, does not hide the rest.
    """
    chances = (counts * keep_chances(counts, 1e-3))[counts > 0]
    chances /= chances.sum() or 1
    return bool(np.exp(-(chances * np.log(chances)).sum()) > _EVEN_PERPLEXITY * len(counts))


def noise_table(counts: np.ndarray, exponent: float) -> np.ndarray:
    """Return the alias table for drawing words in proportion to count ** exponent."""
    return alias_table(_noise_weights(counts, exponent))


def _noise_weights(counts: np.ndarray, exponent: float) -> np.ndarray:
    logs = np.log(np.maximum(counts, 1).astype(np.float64))
    # Relative to the likeliest word, so that no exponent overflows.
    return np.asarray(np.exp(exponent * (logs - (logs.max() if exponent > 0 else logs.min()))))


@dataclass(frozen=True, eq=False)
class Noise:
    """The distribution of negatives, with what tiles and their tuning need to know about it."""

    table: np.ndarray
    levels: np.ndarray  # each word's share of the subsampled text, over its share of the noise
    has_even_counts: bool

    @classmethod
    def of(cls, counts: np.ndarray, exponent: float, sample: float = 0) -> "Noise":
        noise, text = _noise_weights(counts, exponent), counts * keep_chances(counts, sample)
        text /= text.sum() or 1
        levels = np.minimum(text * noise.sum() / np.maximum(noise, 1e-30), 1e30)
        return cls(alias_table(noise), levels.astype(np.float32), are_even(counts))


@dataclass(frozen=True, eq=False)
class Paths:
    """Word i's links, from its leaf to the root, are ``links[offsets[i]:offsets[i + 1]]``."""

    links: np.ndarray
    offsets: np.ndarray
    longest: int


@dataclass(frozen=True, eq=False)
class Tree:
    """A binary tree with a leaf for each word.

    A link is 2 * parent + branch. The root is node 0 and has the link -1; every other node
    comes after its parent.
    """

    leaf_links: np.ndarray
    node_links: np.ndarray

    def __post_init__(self) -> None:
        leaves, nodes = self.leaf_links, self.node_links
        if not (
            leaves.dtype == nodes.dtype == np.int32
            and leaves.ndim == nodes.ndim == 1
            and len(leaves) == len(nodes) + 1
            and ((leaves >= -1) & (leaves >> 1 < len(nodes))).all()
            and ((nodes >= -1) & (nodes >> 1 < np.arange(len(nodes)))).all()
            and leaf_depths(leaves, nodes).max() <= MAX_TREE_DEPTH
        ):
            raise ValueError("the tree for hierarchical softmax is malformed")

    @classmethod
    def huffman(cls, counts: np.ndarray) -> "Tree":
        order = np.argsort(counts, kind="stable")
        links = huffman_links(np.maximum(counts[order], 1).astype(np.float64), True)
        leaf_links = np.empty(len(counts), np.int32)
        leaf_links[order] = links[: len(counts)]
        return cls(leaf_links, links[len(counts) :])

    @classmethod
    def fasttext(cls, falling_counts: np.ndarray) -> "Tree":
        """Return the tree that fastText builds, whose files leave it out.

        Its nodes are numbered the other way round; see `formats.fasttext.flip_nodes`.
        """
        links = huffman_links(np.maximum(falling_counts[::-1], 1).astype(np.float64), False)
        links[links >= 0] ^= 1  # a positive score means its branch 1, and our branch 0
        leaves = len(falling_counts)
        return cls(links[:leaves][::-1].copy(), links[leaves:])

    def equals(self, other: "Tree | None") -> bool:
        return other is not None and all(map(np.array_equal, astuple(self), astuple(other)))

    def grafted(self, counts: np.ndarray) -> "Tree":
        """Add leaves, at most doubling their number, so that trained nodes keep their meaning.

        Each new word shares a new node with an old word whose path is short for its count.
        """
        old = len(self.leaf_links)
        cost = np.log2(np.maximum(counts[:old], 1)) + leaf_depths(self.leaf_links, self.node_links)
        hosts = np.argsort(cost, kind="stable")[: len(counts) - old]
        branches = 2 * np.arange(old - 1, len(counts) - 1, dtype=np.int32)
        leaf_links = np.concatenate([self.leaf_links, branches + 1])
        leaf_links[hosts] = branches
        return Tree(leaf_links, np.concatenate([self.node_links, self.leaf_links[hosts]]))

    def outputs_like(self, other: "Tree", outputs: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return rows for this tree's nodes that predict about what another tree's do."""
        return self.node_rows(other.leaf_rows(outputs), counts)

    def leaf_rows(self, outputs: np.ndarray) -> np.ndarray:
        """To first order, a leaf's score is half the signed sum of the nodes on its path."""
        return np.asarray(self._branches() @ outputs / 2)

    def node_rows(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """A node's score is then the difference between its two branches' mean leaves."""
        found, branches = aligned_zeros(words.shape), self._branches()
        for sign in (1, -1):
            members = (branches == sign).T.multiply(np.maximum(counts, 1)).tocsr()
            found += sign * (members @ words) / np.maximum(members.sum(axis=1), 1)[:, None]
        return found

    def _branches(self) -> Any:
        """A sparse matrix of words by nodes: 1 where a path takes branch 0, and -1 for branch 1."""
        from scipy.sparse import csr_array

        paths, shape = self.paths(), (len(self.leaf_links),) * 2
        signs = (1 - 2 * (paths.links & 1)).astype(np.float32)
        return csr_array((signs, paths.links >> 1, paths.offsets), shape)

    def path_of(self, leaf: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the branches from the root to a leaf, and the nodes where they are taken."""
        links = [int(self.leaf_links[leaf])]
        while links[-1] >= 0:
            links.append(int(self.node_links[links[-1] >> 1]))
        path = np.array(links[-2::-1], np.uint32)
        return (path & 1).astype(np.uint8), path >> 1

    def paths(self) -> Paths:
        depths = leaf_depths(self.leaf_links, self.node_links)
        links = np.empty(depths.sum(), np.int32)
        write_paths(self.leaf_links, self.node_links, links)
        return Paths(links, np.concatenate([[0], depths.cumsum()]), int(depths.max()))
