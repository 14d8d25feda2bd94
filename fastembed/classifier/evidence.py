"""What a classifier goes by: whether it knows anything of a text, and which words count most."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import Ragged, row_slices, sorted_distinct
from fastembed.classifier.network import Network
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.text.splitter import fasttext_tokens
from fastembed.text.subwords import character_ngrams, to_bytes, token_hashes, word_ngrams
from fastembed.vectors.quantization import decoded

_WIDE_HASH = 2**31 - 1  # so many buckets that two n-grams seldom share one
_COMMON_USES = 5
_CHANCE_SHARE = 0.03  # of a text's n-grams; up to this many may seem known because they do

Weighted = list[tuple[str, float]]


class Evidence:
    def __init__(self, network: Network) -> None:
        self.network = network

    def knows(self, lines: list[bytes]) -> np.ndarray:
        """Return whether each text has a word or a character n-gram that training saw."""
        network = self.network
        split = list(map(network.splitter, lines)) if network.splitter else lines
        is_known = np.asarray(network.dictionary.have_words(split))
        if network.settings.maxn and network.buckets.count and not is_known.all():
            others = np.flatnonzero(~is_known)
            is_known[others] = self._know_spellings([split[at] for at in others.tolist()])
        return is_known

    def _know_spellings(self, lines: list[bytes]) -> np.ndarray:
        network, texts = self.network, list(map(self._words_of, lines))
        words, settings = [word for text in texts for word in text], network.settings
        if settings.minCount <= 1 and not network.buckets.is_pruned:
            ngrams = character_ngrams(words, settings.minn, settings.maxn, _WIDE_HASH)
            known = self._vocabulary_ngrams
            is_seen, least = (
                known[np.searchsorted(known, ngrams.values)] == ngrams.values,
                _CHANCE_SHARE,
            )
        else:  # words that were trained on are gone, so go by whether a row has left its start
            ngrams, least = network.ngrams(words), 0
            features, places = np.unique(ngrams.values, return_inverse=True)
            rows = network.means(Ragged.singles(features))
            is_seen = (np.abs(rows).max(axis=1, initial=0) > 1 / settings.dim)[places]
        by_text = Ragged(ngrams.values, ngrams.offsets[np.cumsum([0, *map(len, texts)])])
        return np.asarray(by_text.filtered(is_seen).lengths > least * by_text.lengths)

    @cached_property
    def _vocabulary_ngrams(self) -> np.ndarray:
        """Sorted, and ended by a value above all."""
        settings, words = self.network.settings, self.network.lexicon.words
        ngrams = character_ngrams(words, settings.minn, settings.maxn, _WIDE_HASH).values
        return np.append(sorted_distinct(ngrams), np.uint32(2**32 - 1))

    def _words_of(self, line: bytes) -> list[bytes]:
        network, prefix = self.network, to_bytes(self.network.settings.label)
        entries = ((token, network.dictionary.find(token)) for token in fasttext_tokens(line))
        return [
            token
            for token, entry in entries
            if entry < len(network.lexicon.words)
            and not (entry < 0 and prefix and token.startswith(prefix))
        ]

    def in_text(self, line: bytes, label: int, topn: int | None) -> Weighted:
        """Share a label's score among a text's words and phrases, the largest parts first."""
        network, direction = self.network, self._direction(label)
        words = self._words_of(network.splitter(line) if network.splitter else line)
        tokens, longest = [*words, END_OF_LINE], network.settings.wordNgrams
        names, parts = list(tokens), [network.word_features(tokens)]
        if longest > 1 and network.buckets.count:
            line_ids = Ragged.of_lengths(
                np.arange(len(words), dtype=np.int32), np.array([len(words)])
            )
            found = word_ngrams(line_ids, token_hashes(words), longest, network.buckets.count)
            parts.append(Ragged.singles(found.values))
            for first in range(len(tokens)):
                ends = range(first + 2, min(first + longest, len(tokens)) + 1)
                names += (b" ".join(tokens[first:end]) for end in ends)
        sums, counts = self._sums(Ragged.joined(parts), direction)
        shares: dict[bytes, float] = defaultdict(float)
        for at in np.flatnonzero(counts).tolist():
            shares[names[at]] += float(sums[at] / counts.sum())
        values = np.array([*shares.values()])
        return _first(list(shares), values, np.abs(values), topn)

    def for_label(self, label: int, topn: int | None) -> Weighted:
        """Return the words of the vocabulary that add most to a label's score."""
        network, direction = self.network, self._direction(label)
        counts = network.lexicon.word_counts
        # With character n-grams, the longest one-off words would add the most.
        least = _COMMON_USES if network.settings.maxn and (counts >= _COMMON_USES).sum() > 1 else 0
        pairs = zip(network.lexicon.words, counts.tolist(), strict=True)
        words = [word for word, count in pairs if word != END_OF_LINE and count >= least]
        places = row_slices(np.broadcast_to(direction, (len(words), len(direction))))
        sums = [self._sums(network.word_features(words[at]), direction)[0] for at in places]
        return _first(words, values := np.concatenate([[], *sums]), values, topn)

    def _sums(self, features: Ragged, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the summed scores of each list's rows, and the number of those rows."""
        values = features.values
        is_kept = (values % 2 == 0) | (self.network.buckets.file_rows(values >> 1) >= 0)
        counts = features.filtered(is_kept).lengths
        return self.network.means(features) @ direction * counts, counts

    def _direction(self, label: int) -> np.ndarray:
        settings, outputs = self.network.settings, decoded(self.network.outputs)
        if settings.loss == "hs":
            raise ValueError(
                "with loss='hs' a label has no score of its own to share among words; train with "
                "'softmax' or 'ova'"
            )
        # Adding the same to every score changes nothing in a softmax.
        return np.asarray(outputs[label] - outputs.mean(axis=0) * (settings.loss == "softmax"))


def _first(names: list[bytes], values: np.ndarray, ranks: np.ndarray, topn: int | None) -> Weighted:
    order = np.argsort(-ranks, kind="stable")[: checks.optional_integer("topn", topn, 1)]
    return [(names[at].decode(errors="surrogateescape"), float(values[at])) for at in order]
