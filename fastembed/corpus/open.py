"""Opening a corpus. This is the only place that asks what kind of thing a user has given."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count, islice
from typing import Any, Literal

import numpy as np

from fastembed._base import checks
from fastembed._base.threads import thread_count
from fastembed.corpus.base import Corpus, Holding, Reader
from fastembed.corpus.baskets import Baskets
from fastembed.corpus.encoded import Encoded
from fastembed.corpus.frames import as_frame, as_list, as_table, runs_of
from fastembed.corpus.saved import open_if_saved
from fastembed.corpus.split import SplitTexts
from fastembed.corpus.tags import TaggedDocument, tag_lists
from fastembed.corpus.texts import Files, InMemory, Texts
from fastembed.corpus.tokens import Changing, Matrix, Sentences
from fastembed.files.cells import CellError, is_missing
from fastembed.files.folders import files_of
from fastembed.files.lines import Decoding
from fastembed.files.reader import FORMATS
from fastembed.files.records import Fields
from fastembed.files.rows import DELIMITERS
from fastembed.files.streams import is_device, is_local, is_path, local_path, name_of, suffix_of
from fastembed.text.splitter import Splitter

Unit = Literal["sentences", "rows", "documents", "baskets"]
Samples = Iterable[Any] | os.PathLike[str]  # an estimator's X

_PEEKED = 100
_FILE_NAME = re.compile(r".*\.(txt|[ct]sv|jsonl?|ndjson|parquet|gz|bz2|xz|zst|lz4)", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """What an interface wants of a corpus, and what its user has said about reading it.

    Attributes
    ----------
    splitter
        The rule for raw text. Without one, as in gensim, only token lists are taken.
    unit
        "sentences" leave out blank texts. "rows" keep them, so that result i is for text i, and
        "documents" have tags too. "baskets" are sentences whose items may hold spaces.
    strings
        Whether a string names a file, is a text, or may be either.
    given
        The arguments about splitting that the user gave, which token lists would ignore.
    """

    splitter: Splitter | None = None
    unit: Unit = "sentences"
    strings: Literal["files", "texts", "either"] = "texts"
    fields: Fields = field(default_factory=Fields)
    decoding: Decoding = field(default_factory=Decoding)
    given: tuple[str, ...] = ()
    has_epochs: bool = False  # so an iterable that changes is read for each

    @classmethod
    def of(
        cls, splitter: Splitter, unit: Unit, fields: Fields, encoding: Any, errors: Any, **more: Any
    ) -> "Reading":
        """For our own interfaces, where a string may name a file, and None is no choice."""
        checks.codec(*(decoding := Decoding(encoding or "utf-8", errors or "strict")))
        return cls(splitter, unit, "either", fields, decoding, **more)


def open_corpus(source: Any, reading: Reading) -> Corpus:
    """Return the corpus that `source` stands for, or refuse it by name. Little is read yet."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, Reader):
        if opened := source._open(reading.fields, reading.unit == "documents"):
            _refuse(reading.given, "the corpus is split into words already")
            return opened
    if is_path(source) or isinstance(source, bytes) or hasattr(type(source), "read"):
        return _open_files(source, reading)
    if reading.splitter is None:
        return _open_tokens(source, reading)
    if table := as_table(source, reading.fields):
        return _open_table(table, table, reading)
    if not isinstance(items := as_list(source), Iterable) and not hasattr(items, "__getitem__"):
        raise TypeError(
            f"the corpus is a {type(source).__name__}; give a path, a table, or a list of texts"
        )
    opening, whole = _peeked(items)
    if opening and not hasattr(source, "shape") and _name_files(opening, reading):
        return _open_files(sorted(whole) if isinstance(whole, set) else list(whole), reading)
    if (
        reading.unit == "rows"
        and items is source
        and any(isinstance(x, str) or x is None for x in opening)
    ):
        if whole is not items:
            whole = _without_gaps(whole)
        elif not (isinstance(whole, list) and {*map(type, whole)} == {str}):  # a far quicker check
            whole = list(_without_gaps(whole))
    corpus = _open_items(opening, whole, reading)
    if isinstance(items, Iterator):
        corpus.marks, corpus.has_fixed_order = (items,), False
    elif reading.has_epochs and not _is_container(items):
        return Changing(corpus, lambda: _open_items(*_peeked(items), reading))
    return corpus


def open_argument(sentences: Any, corpus_file: Any, reading: Reading) -> Corpus:
    """Open whichever of gensim's two arguments was given. The decoding is for the second."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("give either an iterable of sentences or corpus_file, and not both")
    if corpus_file is None:
        splitter = None if reading.unit == "documents" or is_path(sentences) else reading.splitter
        return open_corpus(sentences, Reading(splitter, reading.unit, has_epochs=True))
    is_list = isinstance(corpus_file, list | tuple) and len(corpus_file) > 0
    if not all(map(is_path, corpus_file if is_list else [corpus_file])):
        raise TypeError(
            f"corpus_file must be a path or a list of paths, not {type(corpus_file).__name__}; "
            "pass an iterable, or LineSentence(open_file), as the sentences"
        )
    splitter = reading.splitter or Splitter()
    return _open_files(corpus_file, replace(reading, splitter=splitter, strings="files"))


def encode_rows(texts: Any, splitter: Splitter) -> Encoded:
    """Encode the texts of an estimator, which has a row of its result for each."""
    corpus = open_corpus(texts, Reading(splitter, "rows"))
    return corpus.encode(Holding(thread_count(-1), packs=False))


def file_reading(separators: str | None, encoding: str, unicode_errors: str) -> Reading:
    """Return what the arguments that go with `corpus_file` stand for."""
    checks.codec(encoding, unicode_errors)
    splitter = None if separators is None else Splitter(separators=separators)
    return Reading(splitter, decoding=Decoding(encoding, unicode_errors))


def refuse_text_options(separators: str | None, encoding: str, unicode_errors: str) -> None:
    if (separators, str(encoding).replace("-", "").lower(), unicode_errors) != (
        None,
        "utf8",
        "strict",
    ):
        raise ValueError(
            "separators, encoding and unicode_errors apply to corpus_file; "
            "for other sentences, give them to LineSentence"
        )


def split_files(files: Files, reading: Reading, **options: Any) -> SplitTexts:
    """With a table's delimiter between the words, the rows of a .csv or .tsv file are sentences."""
    splitter, is_tagged = reading.splitter or Splitter(), reading.unit == "documents"
    formats = {FORMATS.get(suffix_of(file)) for file in files.files}
    files = files if None in formats else replace(files, fields=files.fields.for_records())
    if splitter.separators and not splitter.separators.strip(DELIMITERS + ' "'):
        files = replace(files, fields=replace(files.fields, may_be_lines=True))
        if splitter.separators in ",;|" and (formats == {"table"} or reading.unit == "baskets"):
            splitter = replace(splitter, quotes=len(splitter.separators) == 1)
    keeps_empty = reading.unit in ("rows", "documents")
    is_rereadable = all(is_path(file) and not is_device(file) for file in files.files)
    return SplitTexts(
        files, splitter, keeps_empty, is_tagged, is_rereadable=is_rereadable, **options
    )


def _open_files(source: Any, reading: Reading) -> Corpus:
    if reading.splitter is None:
        raise TypeError(
            "the sentences must be an iterable of token lists, not a string, path or file; "
            "give a file as corpus_file or LineSentence(path)"
        )
    if isinstance(source, bytes) or (isinstance(source, str) and reading.strings == "texts"):
        raise _OneTextError("X must be a list of texts, not one text; put it in brackets")
    files, fields = files_of(source), reading.fields
    if len(files) == 1 and (saved := open_if_saved(files[0], fields, reading.unit == "documents")):
        _refuse(reading.given, f"{name_of(files[0])} was split into words already, by encode")
        return saved
    texts = Files(files, fields, reading.decoding)
    if fields.basket is not None:
        return _open_baskets(texts, reading, are_untyped=True)
    if reading.unit == "documents" and reading.strings == "either" and not fields:
        is_folder = is_local(source) and os.path.isdir(root := local_path(source))
        if is_folder and not any(suffix_of(file) in FORMATS for file in files):
            names = [os.path.relpath(str(file), root).replace(os.sep, "/") for file in files]
            return split_files(replace(texts, are_whole=True), reading, names=names)
    return split_files(texts, reading)


def _peeked(items: Any) -> tuple[list[Any], Any]:
    """Start a pass. Return its first items, and something that still gives them all."""
    opening = list(islice(rest := iter(items), _PEEKED))
    return opening, items if _is_container(items) else chain(opening, rest)


def _without_gaps(texts: Iterable[Any]) -> Iterator[Any]:
    """A column may have empty cells, but among plain strings a None is likelier a mistake."""
    for number, text in enumerate(texts, 1):
        if type(text) is not str and is_missing(text):
            raise CellError(f"text {number} is a {type(text).__name__}; drop it, or give ''")
        yield text


def _open_items(opening: list[Any], items: Any, reading: Reading) -> Corpus:
    fields, first = reading.fields, next((x for x in opening if not is_missing(x)), "")
    if isinstance(first, str | bytes) and fields:
        raise ValueError(f"the corpus has no columns; leave out {next(iter(fields.named()))}_field")
    fields = fields.for_records() if isinstance(first, Mapping) else fields
    if isinstance(first, str | bytes | Mapping) or fields:
        table, sample = (
            InMemory(partial(runs_of, x, first, fields), fields) for x in (items, opening)
        )
        return _open_table(table, sample, reading)
    _refuse(reading.given, "the corpus is split into words already")
    if reading.unit == "documents" and not hasattr(first, "tags"):
        items = map(TaggedDocument, items, ([number] for number in count()))
    elif reading.unit == "rows" and hasattr(first, "words"):
        items = (document.words for document in items)
    return _open_tokens(items, reading)


def _open_table(table: Texts, sample: Texts, reading: Reading) -> Corpus:
    """The sample has the first records, which show whether the texts are split already."""
    if reading.decoding.encoding != "utf-8":
        raise ValueError("the corpus is no file, so there is nothing to decode; leave out encoding")
    fields, is_tagged = table.fields, reading.unit == "documents"
    if fields.basket is not None:
        return _open_baskets(table, reading, are_untyped=False)
    cells = (x for records in islice(sample.records(), 1) for x in records.column(fields.texts[0]))
    first = next((cell for cell in cells if not is_missing(cell)), "")
    if not isinstance(first, list | tuple | np.ndarray) or fields.texts[1:] or fields.label:
        assert reading.splitter is not None
        return SplitTexts(table, reading.splitter, reading.unit in ("rows", "documents"), is_tagged)
    _refuse(reading.given, "the corpus is split into words already")
    runs = list(table.records())
    items: list[Any] = [
        [] if is_missing(x) else x for run in runs for x in run.column(fields.texts[0])
    ]
    if is_tagged:
        tags = [x for run in runs for x in run.ids("tag")] if fields.tag is not None else ()
        items = list(map(TaggedDocument, items, tag_lists(tags or range(len(items)), False)))
    return _open_tokens(items, reading)


def _open_baskets(table: Texts, reading: Reading, are_untyped: bool) -> Corpus:
    _refuse(reading.given, "items are taken as they are written")
    return Baskets(table.records(), are_untyped)


def _open_tokens(source: Any, reading: Reading) -> Corpus:
    items, is_tagged = as_list(source), reading.unit == "documents"
    if isinstance(items, Mapping) or as_frame(items) is not None:
        raise TypeError(
            f"the sentences must be token lists, not a whole {type(source).__name__}; split one "
            "column, as in [text.split() for text in table['text']], or use fastembed.train"
        )
    if not (isinstance(items, Iterable) or hasattr(items, "__getitem__")):
        raise TypeError(
            f"the sentences must be an iterable of token lists, not {type(source).__name__}"
        )
    if isinstance(items, list | tuple) and items and is_path(items[0]):
        if all(is_path(x) and os.path.isfile(x) for x in items[:_PEEKED]):
            return _open_files(items, replace(reading, splitter=None))
    if isinstance(items, np.ndarray) and items.dtype.kind in "iufc" and not is_tagged:
        return Matrix(_checked_matrix(items))
    is_fixed, is_iterator = _is_container(items), isinstance(items, Iterator)
    corpus = Sentences(items, is_tagged, not (is_fixed or is_iterator), is_fixed)
    corpus.needs_context = reading.unit != "rows"
    corpus.marks = None if is_fixed else (id(items),)  # a list may be edited between calls
    return corpus


def _checked_matrix(matrix: np.ndarray) -> np.ndarray:
    if matrix.dtype.kind in "fc":
        raise TypeError(f"a corpus holds strings or integers, not {matrix.dtype}; use astype")
    if matrix.ndim != 2:
        raise TypeError(
            f"an integer corpus has a sentence in each row, but this has shape "
            f"{matrix.shape}; use reshape(1, -1) for one long sentence"
        )
    return np.asarray(matrix)


def _name_files(items: list[Any], reading: Reading) -> bool:
    """Strings name files if all look like names. Then one that is missing is an error."""
    if any(isinstance(item, os.PathLike) for item in items):
        return True
    if reading.strings == "texts" or not all(isinstance(item, str) for item in items):
        return False
    unclear = [x for x in items if not (_FILE_NAME.fullmatch(x) or os.path.exists(local_path(x)))]
    if any(len(item.split()) != 1 for item in unclear):
        return False
    return not unclear or any(os.path.isfile(local_path(item)) for item in items)


def _is_container(items: Any) -> bool:
    """A subclass with its own __iter__ may give other sentences in each pass."""
    own = getattr(type(items), "__iter__", None)
    return any(own is kind.__iter__ for kind in (list, tuple, set, np.ndarray))


def _refuse(given: tuple[str, ...], reason: str) -> None:
    if given:
        raise ValueError(f"{reason}; leave out {' and '.join(given)}")


class _OneTextError(ValueError, TypeError):
    """scikit-learn raises ValueError for this."""
