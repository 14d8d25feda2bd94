"""Reading a classifier's texts: lines that hold their labels, or the rows of a table."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastembed.classifier.settings import Settings
from fastembed.corpus.open import Reading, open_corpus
from fastembed.corpus.texts import Texts
from fastembed.files.cells import CellError, identity, is_missing, whole_number
from fastembed.files.lines import Decoding
from fastembed.files.records import Fields
from fastembed.text.splitter import Splitter, fasttext_tokens
from fastembed.text.subwords import to_bytes

_CELL_END = re.compile(rb",|;|\||\xc2\xa0|\xe3\x80\x80")  # the last are Unicode spaces
_ANY_BYTES = Decoding(errors="surrogateescape")  # as in fastText, a word is any bytes


class Labelled(NamedTuple):
    """A run of texts. Without `labels`, each text holds its own."""

    lines: list[bytes]
    labels: list[list[bytes]] | None = None
    weights: list[float] | None = None


class HeldOut(NamedTuple):
    """Texts to score a model on."""

    runs: Iterable[Labelled]
    name: str


class LineSplitter:
    """Rewrites a text by a model's rule, so that fastText's split at spaces gives its words."""

    def __init__(self, splitter: Splitter, prefix: str) -> None:
        self._words, self._ascii = splitter.split, splitter.for_ascii()
        self._prefix = to_bytes(prefix)

    def __call__(self, line: bytes) -> bytes:
        if not (self._prefix and self._prefix in line):
            return self._split(line)
        tokens = fasttext_tokens(line)
        words = b" ".join([token for token in tokens if not token.startswith(self._prefix)])
        return b" ".join([*(x for x in tokens if x.startswith(self._prefix)), self._split(words)])

    def _split(self, text: bytes) -> bytes:
        if text.isascii():
            return self._ascii(text)
        return to_bytes(" ".join(self._words(text.decode("utf-8", "surrogateescape"))))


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


def open_texts(
    source: Any, strings: Any = "either", usual: Fields | None = None, **named: Any
) -> Texts:
    """Open texts with the fields that are named, and for a table the `usual` ones besides."""
    fields = Fields(**named, usual=usual, may_be_lines=True)  # labelled lines are often in a .csv
    corpus = open_corpus(source, Reading(Splitter(), "rows", strings, fields, _ANY_BYTES))
    if corpus.splitter not in (None, Splitter()):
        raise ValueError(
            "a classifier would not remember how a LineSentence splits its texts; give "
            "lowercase, tokenize or separators to train_supervised instead"
        )
    fields = corpus.texts.fields
    if fields.label is not None and len(fields.roles()) < len(fields.texts) + 1 + bool(
        fields.weight
    ):
        raise ValueError("the text, the label and the weight each need a field of their own")
    if fields.weight is not None and fields.label is None:
        raise ValueError("only a table has a field of weights; name its label field too")
    return corpus.texts


def read_lines(source: Any, settings: Settings) -> Iterator[list[bytes]]:
    """Yield the texts to predict for, some at a time. A string among them never names a file."""
    texts = open_texts(source, "texts", Fields(settings.text_field))
    return (list(map(as_text, run.texts)) for run in texts.runs())


def all_lines(source: Any, settings: Settings) -> list[bytes]:
    if type(source) is list and {*map(type, source)} == {str}:  # opening costs as much as a text
        return list(map(as_text, source))
    return [line for lines in read_lines(source, settings) for line in lines]


def read_labelled(texts: Texts, prefix: str, known: Collection[bytes] = ()) -> Iterator[Labelled]:
    """A label is spelt as the first one with its `identity`, and the `known` ones come first."""
    fields, names = texts.fields, (x.decode(errors="replace").removeprefix(prefix) for x in known)
    spelling = dict(zip(map(identity, names), known, strict=True))
    for strings, records in texts.runs():
        lines = list(map(as_text, strings))
        if fields.label is None:
            yield Labelled(lines)
            continue
        labels = records.converted(fields.label, lambda cell: _labels_in(cell, prefix, spelling))
        weights = (
            records.converted(fields.weight, _weight_in) if fields.weight else [1.0] * len(lines)
        )
        yield Labelled(lines, labels[: len(lines)], weights[: len(lines)])


def _labels_in(cell: Any, prefix: str, spelling: dict[Any, bytes]) -> list[bytes]:
    """A cell holds a label or a list of them. Several in one string must each have the prefix."""
    if isinstance(cell, list | tuple | np.ndarray):
        return [label for each in cell for label in _labels_in(each, prefix, spelling)]
    if is_missing(cell):
        return []
    if isinstance(cell, dict | bytes) or "\0" in str(cell):
        raise CellError(f"the label is {cell!r:.40}; it must be a string or a number")
    number = None if isinstance(cell, bool) else whole_number(cell)
    name = " ".join(str(cell if number is None else number).split())
    names = f" {name}".split(f" {prefix}")[1:] if name.startswith(prefix) else [name] * bool(name)
    return [spelling.setdefault(identity(each), as_text(prefix + each)) for each in names]


def _weight_in(cell: Any) -> float:
    try:
        if 0 <= (weight := float(cell)) < 1e30:
            return weight
    except (TypeError, ValueError, OverflowError):
        pass
    raise CellError(f"the weight is {cell!r:.40}; it must be a number, 0 or more")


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
    for label in joined:
        has_comma = re.search(rb"\w[,;]($|" + re.escape(prefix) + b")", label)
        if has_comma or (b"\xc2\xa0" in label and label.partition(b"\xc2\xa0")[0] in counts):
            raise ValueError(
                f"{name} has the label {label.decode(errors='replace')!r}: a comma, a semicolon "
                "or a no-break space does not end a label; put a plain space after each"
            )


def no_labelled_line(name: str, example: str) -> ValueError:
    return ValueError(
        f"{name} has no labelled line; a line looks like '{example} a fine film', or else give "
        "your own prefix as label, or name the label field of a table"
    )
