"""Reading text as fastText does: bytes between ASCII spaces, some of which are labels."""

import logging
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastembed._arrays import Ragged
from fastembed._files import File, is_local, local_path, name_of, whole_lines
from fastembed.formats.fasttext import END_OF_LINE
from fastembed.text._encode import Tokenizer, renumber
from fastembed.text.corpus import encode_files, iterates_as
from fastembed.text.readers import LineSentence, tokenizer_for
from fastembed.text.records import LONGEST_RECORD, blocks_of, files_of
from fastembed.text.splitting import FASTTEXT_SEPARATORS
from fastembed.text.subwords import to_bytes

logger = logging.getLogger(__name__)

_CELL_END = re.compile(rb",|;|\||\xc2\xa0|\xe3\x80\x80")  # the last are Unicode spaces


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
    """A file's texts, split by fastText's rule. A `LineSentence` may say how to read them."""

    def __init__(self, file: Any, keep_empty: bool) -> None:
        if not isinstance(file, LineSentence):
            file = LineSentence(file, unicode_errors="surrogateescape")
        if not iterates_as(file, LineSentence) or any(
            (file.separators, file.lowercase, file.tokenizer)
        ):
            raise ValueError(
                "a classifier splits texts by fastText's rule, and would not remember another; "
                "give a path, or a LineSentence without separators, lowercase or tokenizer"
            )
        vars(self).update(vars(file), max_sentence_length=None, keep_empty=keep_empty)

    def _files(self) -> list[File]:
        return files_of(check_exists(self.source))

    def _tokenizer(self) -> Tokenizer:
        return tokenizer_for(FASTTEXT_SEPARATORS)

    def _takes_rows(self) -> bool:
        return True  # labelled lines are often saved as .csv or .tsv


class _Texts(_Lines):
    """A list of texts in place of a file, each of them one line."""

    def _files(self) -> list[Any]:
        return [self.source]

    def _text(self, file: Any) -> Iterator[str]:
        return blocks_of(x.replace(b"\n", b" ").decode("utf-8", "surrogateescape") for x in file)


def read_examples(
    file: File, prefix: str, threads: int, labelled: bool, known_labels: Collection[bytes] = ()
) -> Examples:
    """Read a training file. If it is `labelled`, leave out lines that have no label."""
    tokens, lines = _encode(reader := _Lines(file, keep_empty=False), threads)
    name, start = reader.name, to_bytes(prefix)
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
    if labelled:
        found = zip(examples.labels.tokens, examples.labels.counts.tolist(), strict=True)
        check_is_no_table(name, dict(found), len(examples), start)
    return examples


def check_is_no_table(name: str, counts: dict[bytes, int], lines: int, prefix: bytes) -> None:
    """Refuse labels that ran on into a table's next cell: most labels would, on most lines."""
    joined = [label for label in counts if _CELL_END.search(label.removeprefix(prefix))]
    if 2 * len(joined) > len(counts) and 2 * sum(counts[label] for label in joined) > lines:
        raise ValueError(
            f"{name} looks like a table, with labels such as "
            f"{joined[0].decode(errors='replace')!r}: only a plain space or a tab ends a label, "
            "and no comma, semicolon or bar does; put one after each label, or rename the labels"
        )


def examples_of(
    texts: list[bytes], labels: list[bytes], targets: np.ndarray, threads: int
) -> Examples:
    """Take texts from memory, each with the number of its one label."""
    words = Lists.of(*_encode(_Texts(texts, keep_empty=True), threads))
    return Examples("X", words, Lists.of(labels, Ragged.singles(targets)))


def read_lines(file: File) -> Iterator[list[bytes]]:
    """Yield a file's lines, some at a time."""
    reader = _Lines(file, keep_empty=True)
    for each in reader._files():
        for block in whole_lines(reader._lines(each), name_of(each), LONGEST_RECORD):
            yield to_bytes(block).split(b"\n")[:-1]


def check_exists(file: File) -> File:
    try:
        for each in filter(is_local, files_of(file)):
            os.stat(local_path(each))
    except FileNotFoundError as error:
        cause = (error.errno, error.strerror, error.filename) if error.errno else error.args
        raise MissingFileError(*cause) from None
    return file


def no_labelled_line(name: str, prefix: str) -> ValueError:
    return ValueError(
        f"{name} has no labelled line; a line looks like '{prefix}good a fine film', "
        "or else give your own prefix as label"
    )


def _encode(reader: _Lines, threads: int) -> tuple[list[bytes], Ragged]:
    corpus = encode_files(reader, threads)
    return [to_bytes(key) for key in corpus.keys], Ragged(corpus.ids[:], corpus.offsets)
