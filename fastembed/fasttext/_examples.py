"""Reading text as fastText does: bytes between ASCII spaces, some of which are labels."""

import io
import logging
import os
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from fastembed._arrays import Ragged
from fastembed._files import File, is_local, local_path, name_of, read_whole_lines
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.text._encode import renumber
from fastembed.text.corpus import encode_files
from fastembed.text.readers import LineSentence
from fastembed.text.subwords import to_bytes

logger = logging.getLogger(__name__)

SEPARATORS = " \t\v\f\r\0"
_LONGEST_LINE = 2**28
_STRAY_NULS = 8  # in a file's opening; more mean that it is not text


class MissingFileError(FileNotFoundError, ValueError):
    """fastText raises ValueError for this."""


@dataclass(frozen=True, eq=False)
class Lists:
    """Lists of tokens, as numbers."""

    tokens: list[bytes]
    counts: np.ndarray
    numbers: Ragged

    @classmethod
    def of(cls, tokens: list[bytes], numbers: Ragged) -> "Lists":
        """Keep the tokens that occur, in order of first appearance."""
        values = np.array(numbers.values, np.int32)
        order, counts = renumber(values, len(tokens))
        return cls([tokens[n] for n in order.tolist()], counts, Ragged(values, numbers.offsets))

    def rows_among(self, entries: list[bytes]) -> np.ndarray:
        """Return each token's place among the entries, or -1; and last, that of </s>."""
        places = dict(zip(entries, range(len(entries)), strict=True))
        return np.array([places.get(token, -1) for token in (*self.tokens, END_OF_LINE)], np.int32)


@dataclass(frozen=True, eq=False)
class Examples:
    """The words and the labels of each line."""

    name: str
    words: Lists
    labels: Lists

    def __len__(self) -> int:
        return len(self.words.numbers.offsets) - 1


class _Lines(LineSentence):
    def __init__(self, file: File, keep_empty: bool) -> None:
        super().__init__(
            file,
            None,
            separators=SEPARATORS,
            unicode_errors="surrogateescape",
            keep_empty=keep_empty,
        )

    def _refuse_binary(self, file: File, opening: str) -> None:
        _refuse_binary(file, opening)


def read_examples(
    file: File, prefix: str, threads: int, labelled: bool, known_labels: Collection[bytes] = ()
) -> Examples:
    """Read a training file. If it is `labelled`, leave out lines that have no label."""
    tokens, lines = _encode(check_exists(file), threads, keep_empty=False)
    name, start = name_of(file), to_bytes(prefix)
    if not tokens:
        raise ValueError(f"{name} is empty: it has no words to train on")
    is_label = np.array([each.startswith(start) or each in known_labels for each in tokens])
    is_label = is_label[lines.values]
    words, labels = lines.filtered(~is_label), lines.filtered(is_label)
    has_label = labels.lengths > 0
    if labelled and not has_label.any():
        raise no_labelled_line(name, prefix)
    if labelled and not has_label.all():
        logger.warning("%s: skipping %d lines with no label", name, np.count_nonzero(~has_label))
        words, labels = words.chosen(has_label), labels.chosen(has_label)
    examples = Examples(name, Lists.of(tokens, words), Lists.of(tokens, labels))
    joined = [label for label in examples.labels.tokens if b"," in label or b";" in label]
    if labelled and 2 * len(joined) > len(examples.labels.tokens):
        warnings.warn(
            f"{name} has labels such as {joined[0].decode(errors='replace')!r}; if it is a table, "
            "put a space or tab after each label, since a comma or semicolon does not end one",
            stacklevel=4,
        )
    return examples


def examples_of(
    texts: list[bytes], labels: list[bytes], targets: np.ndarray, threads: int
) -> Examples:
    """Take texts from memory, each with the number of its one label."""
    one_line = bytes.maketrans(b"\n\0", b"  ")
    # The leading space keeps a byte-order mark in the first text, as prediction would.
    file = io.BytesIO(b"".join(b" %b\n" % text.translate(one_line) for text in texts))
    words = Lists.of(*_encode(file, threads, keep_empty=True))
    return Examples("X", words, Lists.of(labels, Ragged.singles(targets)))


def read_lines(file: File) -> Iterator[list[bytes]]:
    """Yield a file's lines, some at a time."""
    blocks = read_whole_lines(check_exists(file), "utf-8", "surrogateescape", _LONGEST_LINE)
    for number, block in enumerate(blocks):
        if number == 0:
            _refuse_binary(file, block)
        yield to_bytes(block).split(b"\n")[:-1]


def check_exists(file: File) -> File:
    try:
        if is_local(file):
            os.stat(local_path(file))
    except FileNotFoundError as error:
        raise MissingFileError(error.errno, error.strerror, name_of(file)) from None
    return file


def no_labelled_line(name: str, prefix: str) -> ValueError:
    return ValueError(
        f"{name} has no labelled line; a line looks like '{prefix}good a fine film', "
        "or else give your own prefix as label"
    )


def _encode(file: File, threads: int, keep_empty: bool) -> tuple[list[bytes], Ragged]:
    corpus = encode_files(_Lines(file, keep_empty), threads)
    return [to_bytes(key) for key in corpus.keys], Ragged(corpus.ids, corpus.offsets)


def _refuse_binary(file: File, opening: str) -> None:
    if opening.count("\0", 0, 4096) > _STRAY_NULS:
        raise ValueError(
            f"{name_of(file)} is full of NUL bytes, so it is a binary file or UTF-16; save it as "
            "UTF-8 text, and if it is compressed, give it its usual suffix"
        )
