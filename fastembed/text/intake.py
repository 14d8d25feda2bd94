"""Turning what a user has, such as files, strings or a table, into sentences or documents."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import numpy as np

from fastembed._files import is_local, is_path, local_path, name_of
from fastembed.text.baskets import group_rows, read_rows
from fastembed.text.corpus import DerivedCorpus
from fastembed.text.documents import TaggedFolder, TaggedJsonLines, TaggedLineDocument
from fastembed.text.encoded import EncodedCorpus, open_if_encoded
from fastembed.text.readers import LineSentence
from fastembed.text.records import files_of, holds_records
from fastembed.text.splitting import Rule, UsersTokenizer, reader_arguments
from fastembed.text.texts import (
    Strings,
    TaggedStrings,
    column_of,
    is_missing,
    with_empty_for_missing,
)

Field = str | int | None


@dataclass(frozen=True)
class Reading:
    """The arguments of `train` that say how to read a corpus. None stands for one not given."""

    text_field: Field = None
    tag_field: Field = None
    lowercase: bool | None = None
    tokenize: bool | None = None
    separators: str | None = None
    tokenizer: UsersTokenizer | None = None
    encoding: str | None = None
    unicode_errors: str | None = None

    def rule(self) -> Rule:
        splitters = self.tokenize, self.separators, self.tokenizer
        if sum(map(bool, splitters)) > 1:
            raise ValueError("give only one of tokenize, separators and tokenizer")
        rule: Rule = {
            "lowercase": self.lowercase is None or bool(self.lowercase),
            "tokenize": not any(splitters) if self.tokenize is None else bool(self.tokenize),
            "separators": self.separators,
        }
        if self.tokenizer is not None:
            rule["tokenizer"] = getattr(self.tokenizer, "__name__", type(self.tokenizer).__name__)
        return rule

    def decoding(self) -> dict[str, Any]:
        errors = self.unicode_errors or "strict"
        return {"encoding": self.encoding or "utf-8", "unicode_errors": errors}

    def for_files(self) -> "Reading":
        """Return what is left when a file's decoding has been dealt with."""
        return replace(self, encoding=None, unicode_errors=None)

    def refuse_all(self, reason: str) -> None:
        if given := [
            name for name, value in vars(self).items() if value is not None and value is not False
        ]:
            raise ValueError(f"{reason}; leave out {' and '.join(given)}")


def open_texts(corpus: Any, reading: Reading, as_documents: bool) -> tuple[Any, Rule | None]:
    """Return a corpus that a model takes, and the rule by which it was split, if that is known."""
    how = reader_arguments(rule := reading.rule())
    how["tokenizer"] = reading.tokenizer
    if is_files(corpus):
        if (encoded := open_if_encoded(corpus)) is not None:
            reason = f"{name_of(corpus)} was split into words already, by encode"
            reading.for_files().refuse_all(reason)
            return encoded, getattr(encoded, "text_splitting", None)
        how |= reading.decoding()
        field, tag = (x if x is None else str(x) for x in (reading.text_field, reading.tag_field))
        if as_documents:
            return open_documents(corpus, field, tag, **how), rule
        return LineSentence(corpus, None, text_field=field, **how), rule
    Reading(encoding=reading.encoding, unicode_errors=reading.unicode_errors).refuse_all(
        "the corpus is no file, so there is nothing to decode"
    )
    tags = None
    if reading.text_field is not None or reading.tag_field is not None or _is_table(corpus):
        table = list(corpus) if isinstance(corpus, Iterator) else corpus
        corpus = _column(
            table, "text" if reading.text_field is None else reading.text_field, "text"
        )
        tags = None if reading.tag_field is None else _column(table, reading.tag_field, "tag")
        reading = replace(reading, text_field=None, tag_field=None)
    first, corpus = _first_of(corpus)
    if isinstance(first, str):
        texts = with_empty_for_missing(corpus)
        return TaggedStrings(texts, tags, **how) if as_documents else Strings(texts, **how), rule
    replace(reading, tag_field=None if tags is None else "given").refuse_all(
        "the corpus is split into words already"
    )
    return corpus, getattr(corpus, "text_splitting", None)


def open_documents(
    source: Any, text_field: str | None, tag_field: str | None, **how: Any
) -> TaggedLineDocument:
    """A document is a line or a record. In a folder of plain texts, it is a whole file."""
    if tag_field:
        return TaggedJsonLines(source, text_field or "text", tag_field, **how)
    if is_local(source) and os.path.isdir(local_path(source)):
        if not (text_field or any(map(holds_records, files_of(source)))):
            return TaggedFolder(source, **how)
    return TaggedLineDocument(source, text_field=text_field, **how)


def open_baskets(table: Any, basket: Field, item: Field, reading: Reading) -> list[list[Any]]:
    """Return the items of each basket in a table of (basket, item) rows."""
    if basket is None or item is None or basket == item:
        raise ValueError("basket_field and item_field go together, and name two different columns")
    if is_files(table):
        reading.for_files().refuse_all("items are taken as they are written")
        rows = read_rows(table, str(basket), str(item), *reading.decoding().values())
        return group_rows(rows, parses_integers=True)
    reading.refuse_all("items are taken as they are")
    table = list(table) if isinstance(table, Iterator) else table
    baskets, items = _column(table, basket, "basket"), _column(table, item, "item")
    if len(baskets) != len(items):
        raise ValueError(f"the columns {basket!r} and {item!r} differ in length")
    return group_rows(zip(baskets, items, count(1)), parses_integers=False)


def is_files(corpus: Any) -> bool:
    """A list of strings is a list of texts, unless each of them names a file."""
    if isinstance(corpus, list | tuple) and corpus:
        return all(
            isinstance(x, os.PathLike) or (isinstance(x, str) and os.path.isfile(local_path(x)))
            for x in corpus
        )
    return is_path(corpus) or hasattr(type(corpus), "read")


def _is_table(corpus: Any) -> bool:
    return isinstance(corpus, Mapping) or any(
        hasattr(type(corpus), name) for name in ("columns", "column_names")
    )


def _column(table: Any, field: Any, role: str) -> list[Any]:
    """Take a column of a data frame, a dict of lists, a matrix, or a list of rows."""
    values: Any
    try:
        if isinstance(table, np.ndarray) and table.ndim == 2:
            values = table[:, field]
        elif isinstance(table, Sequence) and not any(isinstance(row, str) for row in table[:1]):
            values = [row[field] for row in table]
        elif _is_table(table) or (isinstance(table, np.ndarray) and table.dtype.names):
            values = table[field]
        else:
            raise ValueError(f"the corpus has no columns; leave out {role}_field")
    except (LookupError, TypeError):
        names = getattr(table, "column_names", None) or (table if _is_table(table) else ())
        choice = f", from {[*names]!r:.200}" if len(names) or _is_table(table) else ""
        raise ValueError(f"there is no column {field!r}; name the {role}_field{choice}") from None
    return _listed(values)


def _listed(column: Any) -> list[Any]:
    """Return a column of Arrow, pandas or NumPy as Python's own strings and numbers."""
    return list(getattr(column, "to_pylist", getattr(column, "tolist", lambda: column))())


def _first_of(corpus: Any) -> tuple[Any, Any]:
    """Return the first text that is not missing, and a corpus that still holds it."""
    is_remote = hasattr(type(corpus), "open_source")
    if is_remote or isinstance(corpus, LineSentence | EncodedCorpus | DerivedCorpus):
        return None, corpus
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        raise TypeError(
            f"the corpus is a {type(corpus).__name__}; give a path, a table, or a list of texts"
        )
    if isinstance(corpus, np.ndarray) and corpus.shape[1:] == (1,) and corpus.dtype.kind in "OU":
        corpus = column_of(corpus)
    if not isinstance(corpus, np.ndarray) and any(
        hasattr(corpus, x) for x in ("tolist", "to_pylist")
    ):
        corpus = _listed(corpus)
    texts, seen = iter(corpus), []
    for text in texts:
        seen.append(text)
        if not is_missing(text):
            break
    is_container = type(corpus) in (list, tuple, np.ndarray)
    return seen[-1] if seen else None, corpus if is_container else chain(seen, texts)
