"""Documents, and the tags that name them."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.files.cells import same_ids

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


def tag_lists(cells: Sequence[Any], are_untyped: bool) -> list[list[Any]]:
    """Return each document's tags, from a column of tags or lists of them."""
    lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
    spelling = same_ids((tag for tags in lists for tag in tags), are_untyped)
    return [[spelling[tag] for tag in tags] for tags in lists]


def listed_tags(lists: Iterable[list[Any]], lengths: np.ndarray) -> Tags:
    collector = TagCollector()
    for number, (tags, length) in enumerate(zip(lists, lengths.tolist(), strict=True), 1):
        collector.add(tags, length, number)
    return collector.take()
