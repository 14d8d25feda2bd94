"""Reading a classifier's texts: lines that hold their labels, or the rows of a table."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from fastembed._files import File, bounded_runs, is_local, local_path, name_of, whole_lines
from fastembed.fasttext._settings import Settings, changed
from fastembed.text._encode import Tokenizer
from fastembed.text.corpus import iterates_as
from fastembed.text.readers import LineSentence, tokenizer_for
from fastembed.text.records import LONGEST_RECORD, as_line, files_of, holds_records, read_records
from fastembed.text.splitting import FASTTEXT_SEPARATORS, fasttext_tokens, words_of
from fastembed.text.subwords import to_bytes
from fastembed.text.texts import is_missing

_CELL_END = re.compile(rb",|;|\||\xc2\xa0|\xe3\x80\x80")  # the last are Unicode spaces
_TEXT_OVERHEAD = 64  # bytes, so that a run of empty texts is bounded too


class MissingFileError(FileNotFoundError, ValueError):
    """fastText raises ValueError for this."""


class Texts(NamedTuple):
    """A run of texts. Without `labels`, each text holds its own."""

    lines: list[bytes]
    labels: list[list[bytes]] | None = None
    weights: list[float] | None = None


class Splitter:
    """Rewrites a text by a model's rule, so that fastText's split at spaces gives its words."""

    def __init__(self, settings: Settings) -> None:
        self._rule, self._prefix = settings.rule, to_bytes(settings.label)
        plain = (" ".join(words_of(f"a{chr(code)}a", self._rule))[1] for code in range(128))
        self._table = "".join(plain).encode().ljust(256)

    def __call__(self, line: bytes) -> bytes:
        if not (self._prefix and self._prefix in line):
            return self._split(line)
        tokens = fasttext_tokens(line)
        words = b" ".join([token for token in tokens if not token.startswith(self._prefix)])
        return b" ".join([*(x for x in tokens if x.startswith(self._prefix)), self._split(words)])

    def _split(self, text: bytes) -> bytes:
        if text.isascii():
            return text.translate(self._table)
        return to_bytes(" ".join(words_of(text.decode("utf-8", "surrogateescape"), self._rule)))


class Lines(LineSentence):
    """A file's texts, split by fastText's rule. A `LineSentence` may say how to read them."""

    def __init__(self, file: Any, keep_empty: bool, text_field: str | None = None) -> None:
        if not isinstance(file, LineSentence):
            file = LineSentence(file, unicode_errors="surrogateescape")
        if not iterates_as(file, LineSentence) or any(
            (file.separators, file.lowercase, file.tokenizer)
        ):
            raise ValueError(
                "a classifier would not remember how a LineSentence splits its texts; give "
                "lowercase, tokenize or separators to train_supervised instead"
            )
        vars(self).update(vars(file), max_sentence_length=None, keep_empty=keep_empty)
        self.text_field = text_field or file.text_field

    def _files(self) -> list[File]:
        return files_of(check_exists(self.source))

    def _tokenizer(self) -> Tokenizer:
        return tokenizer_for(FASTTEXT_SEPARATORS)

    def _takes_rows(self) -> bool:
        return True  # labelled lines are often saved as .csv or .tsv


def as_text(text: Any) -> bytes:
    if isinstance(text, str):
        try:
            return text.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:  # half of a surrogate pair, as in JSON that was cut short
            return text.encode("utf-8", "replace")
    if not isinstance(text, bytes):
        raise TypeError(
            f"expected a text, not {type(text).__name__} {text!r:.40}; drop or convert it"
        )
    return text


def read_lines(file: Any, text_field: str | None = None) -> Iterator[list[bytes]]:
    """Yield a file's lines, some at a time."""
    reader = Lines(file, True, text_field)
    for each in reader._files():
        for block in whole_lines(reader._lines(each), name_of(each), LONGEST_RECORD):
            yield as_text(block).split(b"\n")[:-1]


def read_labelled(
    file: Any, settings: Settings, weight_field: str | None = None
) -> Iterator[Texts]:
    """Yield a table's rows if the settings name a label's field, and otherwise labelled lines."""
    if settings.label_field is None:
        return map(Texts, read_lines(file, settings.text_field))
    reader = Lines(file, True, settings.text_field)
    rows = (_rows(reader, each, settings, weight_field) for each in reader._files())
    return in_runs(chain.from_iterable(rows))


def in_runs(rows: Iterable[tuple[bytes, list[bytes], float]]) -> Iterator[Texts]:
    """Gather texts, each with its labels and its weight, into runs of bounded size."""
    for run in bounded_runs(rows, lambda row: len(row[0]), _TEXT_OVERHEAD):
        yield Texts(*map(list, zip(*run, strict=True)))


def settings_for(
    file: Any, settings: Settings, text_field: str | None = None, label_field: str | None = None
) -> Settings:
    """Name the fields to read: those given, or for a table those that the model was trained on."""
    reader = Lines(file, True, text_field)
    given = {"text_field": reader.text_field, "label_field": label_field}
    if all(map(holds_records, reader._files())):
        given = {name: field or getattr(settings, name) for name, field in given.items()}
    return changed(settings, given)


def _rows(
    reader: Lines, file: File, settings: Settings, weight_field: str | None
) -> Iterator[tuple[bytes, list[bytes], float]]:
    text, label = reader.text_field or "text", settings.label_field or ""
    if len({text, label, weight_field}) < 3:
        raise ValueError("the text, the label and the weight each need a field of their own")
    reader._rewind(file)
    decoding = reader.encoding, reader.unicode_errors
    runs = read_records(file, *decoding, text=text, label=label, weight=weight_field)
    for record, place in islice(chain.from_iterable(runs), reader.limit):
        labels = _labels_in(record[label], settings.label, place)
        weight = _weight_in(record[weight_field], place) if weight_field else 1.0
        yield as_text(as_line(record[text], place)), labels, weight


def _labels_in(cell: Any, prefix: str, place: str) -> list[bytes]:
    """A cell holds a label or a list of them. Several in one string must each have the prefix."""
    if isinstance(cell, list):
        return [label for each in cell for label in _labels_in(each, prefix, place)]
    if is_missing(cell):
        return []
    if isinstance(cell, dict | bytes) or "\0" in str(cell):
        raise ValueError(f"{place}: the label is {cell!r:.40}; it must be a string or a number")
    # A column of integers becomes floats in pandas once a cell is empty.
    name = " ".join(str(int(cell) if isinstance(cell, float) and cell % 1 == 0 else cell).split())
    if name.startswith(prefix):
        return [as_text(prefix + each) for each in f" {name}".split(f" {prefix}")[1:]]
    return [as_text(prefix + name)] if name else []


def _weight_in(cell: Any, place: str) -> float:
    try:
        if 0 <= (weight := float(cell)) < 1e30:
            return weight
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{place}: the weight is {cell!r:.40}; it must be a number, 0 or more")


def check_is_no_table(name: str, counts: dict[bytes, int], lines: int, prefix: bytes) -> None:
    """Refuse labels that ran on into a table's next cell: most labels would, on most lines."""
    joined = [label for label in counts if _CELL_END.search(label.removeprefix(prefix))]
    if 2 * len(joined) > len(counts) and 2 * sum(counts[label] for label in joined) > lines:
        raise ValueError(
            f"{name} looks like a table, with labels such as "
            f"{joined[0].decode(errors='replace')!r}: only a plain space or a tab ends a label, "
            "and no comma, semicolon or bar does; put one after each label, or name the table's "
            "text field and label field"
        )


def check_exists(file: File) -> File:
    try:
        for each in filter(is_local, files_of(file)):
            os.stat(local_path(each))
    except FileNotFoundError as error:
        cause = (error.errno, error.strerror, error.filename) if error.errno else error.args
        raise MissingFileError(*cause) from None
    return file


def no_labelled_line(name: str, example: str) -> ValueError:
    return ValueError(
        f"{name} has no labelled line; a line looks like '{example} a fine film', or else give "
        "your own prefix as label, or name the label field of a table"
    )
