"""Making a classifier small: keeping its strongest rows, and quantising them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import row_slices
from fastembed.classifier.network import Network
from fastembed.formats.fasttext import CENTROIDS, END_OF_LINE
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.quantization import SAMPLE_ROWS, decoded, quantize

OUTPUT_PIECE_WIDTH = 2
_FIXED_BYTES = 200  # a file's header, sizes and flags
_ENTRY_BYTES, _BUCKET_BYTES = 10, 8  # beside a word's letters; for a kept bucket


def compressed(
    network: Network,
    cutoff: int,
    retrained: Callable[[Network], Network] | None,
    dsub: int,
    qnorm: bool,
    qout: bool,
) -> Network:
    """Prune, perhaps retrain, and quantise, by the arguments of fastText's `quantize`."""
    cutoff = checks.integer("cutoff", cutoff, 0)
    dsub = checks.integer("dsub", dsub, 1, checks.MAX_VECTOR_SIZE)
    if 0 < cutoff < len(network.words) + network.buckets.count:
        network = pruned(network, cutoff)
        network = retrained(network) if retrained else network
    return quantized(network, dsub, bool(qnorm), bool(qout))


def pruned(network: Network, cutoff: int) -> Network:
    """Return a copy with only that many input rows. A bucket never trained is never kept."""
    lexicon, buckets = network.lexicon, network.buckets
    kept = _strongest_rows(network)[:cutoff]
    words, ngrams = np.sort(kept[kept < len(lexicon.words)]), kept[kept >= len(lexicon.words)]
    ngrams -= len(lexicon.words)
    kept_words = [lexicon.words[word] for word in words.tolist()]
    stored = ngrams.astype(np.int32) if buckets.stored is None else buckets.stored[ngrams]
    return Network(
        network.settings,
        replace(lexicon, words=kept_words, word_counts=lexicon.word_counts[words]),
        decoded(network.words)[words],
        Buckets(buckets.count, decoded(buckets.rows)[ngrams], stored),
        np.array(network.outputs),
    )


def quantized(network: Network, piece_width: int, norms: bool, outputs_too: bool) -> Network:
    words, buckets, threads = decoded(network.words), network.buckets, network.settings.thread
    held = [words, decoded(buckets.rows)]
    # Fit the centroids to stored rows: untouched buckets hold only noise.
    stride = -(-sum(map(len, held)) // SAMPLE_ROWS)
    sample = np.concatenate([matrix[::stride] for matrix in held])
    blocks = chain(*map(_blocks, held)) if buckets.is_pruned else network.input_blocks()
    inputs, outputs = quantize(blocks, sample, piece_width, norms, threads), network.outputs
    if outputs_too:
        rows = decoded(outputs)
        sample = rows[:: -(-len(rows) // SAMPLE_ROWS)]
        outputs = quantize(_blocks(rows), sample, OUTPUT_PIECE_WIDTH, norms, threads)
    stored = buckets.stored if buckets.is_pruned else None
    buckets = Buckets(buckets.count, inputs[len(words) :], stored)
    return replace(network, words=inputs[: len(words)], buckets=buckets, outputs=outputs)


def cutoff_for_size(network: Network, size: int, piece_width: int, outputs_too: bool) -> int:
    """Return how many rows a file of `size` bytes can keep, with norms coded apart."""
    lexicon, width = network.lexicon, network.settings.dim
    quantizer = 4 * CENTROIDS * (width + 1)
    label = -(-width // OUTPUT_PIECE_WIDTH) + 1 if outputs_too else 4 * width
    size -= _FIXED_BYTES + quantizer * (1 + outputs_too)
    size -= sum(len(name) + _ENTRY_BYTES + label for name in lexicon.labels)
    costs = np.full(len(lexicon.words) + len(network.buckets.rows), _BUCKET_BYTES)
    costs[: len(lexicon.words)] = [len(word) + _ENTRY_BYTES for word in lexicon.words]
    costs += -(-width // piece_width) + 1
    return int(np.count_nonzero(np.cumsum(costs[_strongest_rows(network)]) <= size))


def _blocks(matrix: np.ndarray) -> list[np.ndarray]:
    return [matrix[place] for place in row_slices(matrix)]


def _strongest_rows(network: Network) -> np.ndarray:
    """Order the words, and after them the stored n-grams, by falling norm; </s> comes first."""
    blocks = _blocks(decoded(network.words)) + _blocks(decoded(network.buckets.rows))
    squares = np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
    if (end_of_line := network.word_id(END_OF_LINE)) >= 0:
        squares[end_of_line] = np.inf
    return np.argsort(-squares, kind="stable")
