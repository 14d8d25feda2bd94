"""Documents with tags, and readers of files that hold them."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastembed._arrays import Ragged
from fastembed._files import File, local_path
from fastembed.text.readers import LineSentence
from fastembed.text.records import as_line, blocks_of, files_in, read_records

_TAG_TYPES = (int, str, bytes, np.integer)
_FORM = "a document looks like TaggedDocument(['a', 'cat'], ['its tag'])"


class TaggedDocument(NamedTuple):
    """A document for `Doc2Vec`: its words, and the tags whose vectors it trains.

    Parameters
    ----------
    words : list of str
        The document's tokens.
    tags : list of str or int
        Its tags, usually a single id. A string alone is taken as one tag.

    Examples
    --------
    >>> TaggedDocument(["a", "cat"], ["pets"]).tags
    ['pets']
    """

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"TaggedDocument<{self.words}, {self.tags}>"


@dataclass(frozen=True, eq=False)
class Tags:
    """Each document's tags, as places in `keys`, and its number of words."""

    keys: Sequence[Any]
    lists: Ragged
    lengths: np.ndarray


def numbered_tags(lengths: np.ndarray) -> Tags:
    return Tags(
        range(len(lengths)), Ragged.singles(np.arange(len(lengths), dtype=np.int32)), lengths
    )


class TagCollector:
    """Passes on each document's words, and keeps its tags."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._places: dict[Any, int] = {}
        self._values, self._offsets, self._lengths = array("i"), array("q", [0]), array("q")

    def words_of(self, documents: Iterable[Any]) -> Iterator[Any]:
        for number, document in enumerate(documents, 1):
            words, tags = self._parts(document, number)
            self.add(tags, len(words), number)
            yield words

    def add(self, tags: Iterable[Any], length: int, number: int) -> None:
        for tag in tags:
            if not isinstance(tag, _TAG_TYPES):
                raise TypeError(
                    f"document {number} has the tag {tag!r:.40}, not a string or integer; {_FORM}"
                )
            tag = tag.item() if isinstance(tag, np.generic) else tag
            self._values.append(self._places.setdefault(tag, len(self._places)))
        self._offsets.append(len(self._values))
        self._lengths.append(length)

    def take(self) -> Tags:
        """Return the tags of the documents since the last call."""
        lists = Ragged(np.array(self._values, np.int32), np.array(self._offsets, np.int64))
        tags = Tags(list(self._places), lists, np.array(self._lengths, np.int64))
        self._start()
        return tags

    def _parts(self, document: Any, number: int) -> tuple[Any, Any]:
        if not (hasattr(document, "words") and hasattr(document, "tags")):
            raise WrongDocumentError(f"document {number} is a {type(document).__name__}; {_FORM}")
        words, tags = document.words, document.tags
        if type(words) is type(tags) is list:
            return words, tags
        if isinstance(words, str | bytes) or not hasattr(words, "__len__"):
            raise TypeError(
                f"the words of document {number} are a {type(words).__name__}, not a list; {_FORM}"
            )
        if not isinstance(tags, Iterable):
            raise TypeError(f"the tags of document {number} are {tags!r:.40}, not a list; {_FORM}")
        return words, [tags] if isinstance(tags, str | bytes) else tags


class WrongDocumentError(TypeError, AttributeError):
    """gensim raises AttributeError for this."""


class TaggedLineDocument(LineSentence):
    """Documents from a file: line i, blank or not, has the tag i.

    Parameters
    ----------
    source : path or file
        A file with a document on each line, or anything else that `LineSentence` reads.
    **options
        The keyword arguments of `LineSentence` that say how to read words, such as `lowercase`.

    Examples
    --------
    >>> import io
    >>> [tuple(document) for document in TaggedLineDocument(io.StringIO("a cat\\n\\ndog"))]
    [(['a', 'cat'], [0]), ([], [1]), (['dog'], [2])]
    """

    def __init__(self, source: File, **options: Any) -> None:
        super().__init__(source, None, keep_empty=True, **options)

    def __iter__(self) -> Iterator[TaggedDocument]:  # type: ignore[override]
        for number, words in enumerate(super().__iter__()):
            yield TaggedDocument(words, self._tags_of(number))

    def _tags_of(self, number: int) -> list[Any]:
        """Return the tags of a document that this pass has read."""
        return [number]

    def _all_tags(self, lengths: np.ndarray) -> Tags:
        if type(self)._tags_of is TaggedLineDocument._tags_of:
            return numbered_tags(lengths)
        collector = TagCollector()
        for number, length in enumerate(lengths.tolist()):
            collector.add(self._tags_of(number), length, number + 1)
        return collector.take()


class TaggedFolder(TaggedLineDocument):
    """A document for each file in a folder and below it, tagged with its path from there.

    Files are taken in order of that path. Hidden files and folders are left out.

    Parameters
    ----------
    source : path
        A local folder.
    **options
        The keyword arguments of `LineSentence` that say how to read words, such as `lowercase`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "pets.txt").write_text("a cat\\na dog")
    ...     [tuple(document) for document in TaggedFolder(folder)]
    [(['a', 'cat', 'a', 'dog'], ['pets.txt'])]
    """

    def __init__(self, source: File, **options: Any) -> None:
        super().__init__(source, **options)
        root = local_path(source)
        self.names = [os.path.relpath(path, root).replace(os.sep, "/") for path in files_in(root)]

    def _files(self) -> list[File]:
        return [os.path.join(local_path(self.source), name) for name in self.names]

    def _lines(self, file: File) -> Iterator[str]:
        for text in self._text(file):
            yield text.replace("\n", "\r")  # always a separator, but no line end
        yield "\n"

    def _tags_of(self, number: int) -> list[Any]:
        return [self.names[number]]


class TaggedJsonLines(TaggedLineDocument):
    """A document for each record of JSON Lines, Parquet, CSV or TSV.

    Parameters
    ----------
    source : path or file
        A file, a folder or a pattern.
    text_field : str, default "text"
        The field that holds the text, or a list of words.
    tag_field : str, optional
        The field that holds a tag or a list of tags. By default, document i has the tag i.
    **options
        The keyword arguments of `LineSentence` that say how to read words, such as `lowercase`.

    Examples
    --------
    >>> import io
    >>> file = io.StringIO('{"text": "a cat", "id": "pets"}')
    >>> [tuple(document) for document in TaggedJsonLines(file, tag_field="id")]
    [(['a', 'cat'], ['pets'])]
    """

    def __init__(
        self, source: File, text_field: str = "text", tag_field: str | None = None, **options: Any
    ) -> None:
        super().__init__(source, **options)
        self.text_field, self.tag_field = text_field, tag_field
        self._tags: list[list[Any]] = []

    def _files(self) -> list[File]:
        files = super()._files()
        self._first_file = files[0]
        return files

    def _lines(self, file: File) -> Iterator[str]:
        if file is self._first_file:  # a new pass
            self._tags = []
        self._rewind(file)
        fields = {"text": self.text_field, "tag": self.tag_field}
        runs = read_records(file, self.encoding, self.unicode_errors, **fields)
        return blocks_of(self._take(*x) for x in islice(chain.from_iterable(runs), self.limit))

    def _take(self, record: dict[str, Any], place: str) -> str:
        tags = len(self._tags) if self.tag_field is None else record[self.tag_field]
        tags = tags if isinstance(tags, list) else [tags]
        if not all(type(tag) in (str, int) for tag in tags):
            raise ValueError(f"{place}: the tags are {tags!r:.40}; use strings or integers")
        self._tags.append(tags)
        return as_line(record[self.text_field or "text"], place)

    def _tags_of(self, number: int) -> list[Any]:
        return self._tags[number]
