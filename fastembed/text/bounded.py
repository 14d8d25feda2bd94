"""Counting a corpus without keeping it. `max_vocab_size` bounds the memory for its words too."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastembed._progress import word_progress
from fastembed._spool import Budget
from fastembed.text._encode import WordTable
from fastembed.text._sentences import BoundedCounter, SentenceEncoder
from fastembed.text.corpus import Corpus, encode_files, split_blocks, stream_blocks
from fastembed.text.documents import TagCollector
from fastembed.text.fingerprint import Fingerprinter
from fastembed.text.readers import LineSentence
from fastembed.text.vocabulary import WordCounts

_SPARE_KEYS = 2**19  # beyond twice the bound, before forgotten words are really removed


def count_files(reader: LineSentence, bound: int, workers: int) -> WordCounts:
    words, counter, total, sentences, unended = WordTable(), BoundedCounter(bound), 0, 0, 0
    with split_blocks(reader, workers) as blocks:
        for table, ids, line_ends in filter(None, blocks):
            words.absorb(table, ids)
            # A block that ends no line counts as a sentence, so that a huge line is bounded too.
            counter.add(ids, np.append(0, line_ends if len(line_ends) else len(ids)), len(words))
            sentences += len(reader._sentence_ends(line_ends + unended))
            total += len(ids)
            unended = len(ids) - line_ends[-1] if len(line_ends) else unended + len(ids)
            if len(words) > 2 * bound + _SPARE_KEYS:
                words = words.chosen(counter.compact())
    return WordCounts(words, words.counts(), sentences, counter.counts[: len(words)], None, total)


def count_sentences(
    sentences: Iterable[Any], collector: TagCollector | None, bound: int | None
) -> WordCounts:
    encoder, sums = SentenceEncoder(sentences), Fingerprinter(collector is not None)
    counter, total = None if bound is None else BoundedCounter(bound), 0
    with word_progress("Counting") as advance:
        for ids, offsets in stream_blocks(encoder, advance):
            total += len(ids)
            sums.add(ids, offsets, encoder.keys[len(sums.key_hashes) :])
            if counter and bound:
                counter.add(ids, offsets, len(encoder.keys))
                if len(encoder.keys) > 2 * bound + _SPARE_KEYS:
                    encoder.keep_only(kept := counter.compact().tolist())
                    sums.keep_only(kept)
    bounded = counter.counts[: len(encoder.keys)] if counter else None
    tags = collector.take() if collector else None
    counted = encoder.keys, encoder.counts(), encoder.sentence_count
    return WordCounts(*counted, bounded, tags, total, sums.total(tags))


def encode_known(reader: LineSentence, keys: list[Any], workers: int, budget: Budget) -> Corpus:
    """Encode files against a vocabulary. Every other word becomes a line feed, which no word is."""
    words = WordTable()
    words.encode([key for key in keys if isinstance(key, str)])
    words.close(words.add("\n"))
    return encode_files(reader, workers, budget, True, words)
