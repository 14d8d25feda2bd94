"""Readers of tokenised text files.

Iterating gives lists of words. A model given one of these reads the same sentences on all its
workers instead, without a Python object per word.
"""

import os
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fastembed import _checks
from fastembed._files import File, is_path, local_path, name_of, whole_lines
from fastembed.text._encode import Tokenizer
from fastembed.text.records import LONGEST_RECORD, blocks_of, files_in, files_of, read_texts
from fastembed.text.splitting import WHITESPACE, UsersTokenizer, tokenized, without_loose_joiners
from fastembed.text.tables import DELIMITERS


class LineSentence:
    """Sentences from a file with one on each line. Lines end with LF, CRLF or CR.

    Iterating gives a list of words for each sentence, and may be repeated.

    Parameters
    ----------
    source : path, file or list
        A path or URL (plain, .gz, .bz2 or .xz); an open file, which is rewound for each pass; a
        folder, a pattern such as ``*.txt``, "-" for standard input, or a list of these.
    max_sentence_length : int or None, default 10000
        A line of more words than this becomes several sentences. None keeps lines whole.
    limit : int, optional
        Read only this many lines of each file.
    separators : str, optional
        The characters between words, besides line ends. By default, all Unicode whitespace.
    encoding, unicode_errors : str, default "utf-8" and "strict"
        How to decode the files, as for `bytes.decode`.
    lowercase : bool, default False
        Lower-case the text.
    keep_empty : bool, default False
        Give an empty sentence for a blank line, so that sentence i is line i.
    text_field : str, optional
        Read CSV, TSV, JSON Lines or Parquet, and take this field of each record as a line. For
        .csv, .tsv, .jsonl, .ndjson, .json and .parquet files it is "text" unless you name another.
        In a table without titles, give the column's number, from "0".
    tokenizer : callable, optional
        Split each line by this function from a text to its words, instead of at separators.

    Examples
    --------
    >>> import io
    >>> list(LineSentence(io.StringIO("a cat\\n\\na,dog"), separators=" ,"))
    [['a', 'cat'], ['a', 'dog']]
    """

    _newline_ends_sentence = True
    tokenizer: UsersTokenizer | None = None

    def __init__(
        self,
        source: File,
        max_sentence_length: int | None = 10_000,
        limit: int | None = None,
        *,
        separators: str | None = None,
        encoding: str = "utf-8",
        unicode_errors: str = "strict",
        lowercase: bool = False,
        keep_empty: bool = False,
        text_field: str | None = None,
        tokenizer: UsersTokenizer | None = None,
    ) -> None:
        check_text_options(separators, encoding, unicode_errors)
        if not isinstance(text_field, str | None):
            raise TypeError(f"text_field must be a string, as in '{text_field}'")
        if tokenizer is not None and (separators is not None or not callable(tokenizer)):
            raise TypeError("tokenizer must be a function of a text, and goes without separators")
        self.source = source
        self.max_sentence_length = _checks.optional_integer(
            "max_sentence_length", max_sentence_length, 1
        )
        self.limit = _checks.optional_integer("limit", limit, 0)
        self.separators = separators
        self.encoding = encoding
        self.unicode_errors = unicode_errors
        self.lowercase = lowercase
        self.keep_empty = keep_empty
        self.text_field = text_field
        self.tokenizer = tokenizer

    @property
    def name(self) -> str:
        """The name of the source, as error messages show it."""
        sources = self.source if isinstance(self.source, list | tuple) else [self.source]
        return ", ".join(map(name_of, sources[:3]))

    def __iter__(self) -> Iterator[list[str]]:
        tokenizer = self._tokenizer()
        for file in self._files():
            line: list[str] = []
            for block in self._blocks(file, tokenizer):
                table, ids, line_ends = tokenizer.split(block)
                words = np.array(list(table), object)[ids].tolist()
                start = 0
                for end in line_ends.tolist() if self._newline_ends_sentence else ():
                    line += words[start:end]
                    yield from self._take_full_sentences(line)
                    if line or self.keep_empty:
                        yield line
                    line, start = [], end
                line += words[start:]
                yield from self._take_full_sentences(line)
            if line:
                yield line

    def _take_full_sentences(self, line: list[str]) -> list[list[str]]:
        """Remove sentences of the greatest length from the front, leaving at least one word."""
        length = self.max_sentence_length
        if length is None or len(line) <= length:
            return []
        taken = [line[start : start + length] for start in range(0, len(line) - length, length)]
        del line[: len(taken) * length]
        return taken

    def _sentence_ends(self, line_ends: np.ndarray) -> np.ndarray:
        """Apply the rules of `__iter__` to the line ends of a run of whole lines."""
        ends = line_ends if self._newline_ends_sentence else line_ends[-1:]
        lengths = np.diff(ends, prepend=0)
        if not self.keep_empty:
            ends, lengths = ends[lengths > 0], lengths[lengths > 0]
        longest = self.max_sentence_length
        if longest is None or not (lengths > longest).any():
            return ends
        cuts = np.maximum(lengths - 1, 0) // longest
        line = np.repeat(np.arange(len(ends)), cuts)
        nth_cut = np.arange(len(line)) - (np.cumsum(cuts) - cuts)[line] + 1
        return np.insert(ends, line, (ends - lengths)[line] + nth_cut * longest)

    def _files(self) -> list[File]:
        return files_of(self.source)

    def _tokenizer(self) -> Tokenizer:
        if self.tokenizer is not None:
            return tokenizer_for("\r")
        return tokenizer_for(WHITESPACE if self.separators is None else self.separators + "\r")

    def _blocks(self, file: File, tokenizer: Tokenizer) -> Iterator[bytes]:
        """Yield a file as UTF-8, in blocks that end between words."""
        partial_word = b""
        for text in self._lines(file) if self.tokenizer is None else self._tokenized(file):
            if self.separators and "\u200d" in text:
                text = without_loose_joiners(text, partial(_is_separator, tokenizer))
            data = partial_word + (text.lower() if self.lowercase else text).encode(
                "utf-8", "surrogatepass"
            )
            first_word_end, cut = tokenizer.edges(data)
            if first_word_end > _checks.MAX_TOKEN_BYTES:
                raise ValueError(
                    f"{name_of(file)} has a word of over {_checks.MAX_TOKEN_BYTES:,} bytes, "
                    f"starting {data[:20]!r}; tokenize the text, or give its separators"
                )
            partial_word = data[cut:]
            yield data[:cut]

    def _tokenized(self, file: File) -> Iterator[str]:
        assert self.tokenizer is not None
        for block in whole_lines(self._lines(file), name_of(file), LONGEST_RECORD):
            yield from blocks_of(tokenized(x, self.tokenizer) for x in block.split("\n")[:-1])

    def _lines(self, file: File) -> Iterator[str]:
        """Yield blocks of a file's text, up to the limit. The last line gets its newline."""
        lines_left, last = self.limit, ""
        for text in self._text(file):
            if lines_left is not None:
                if (lines := text.count("\n")) >= lines_left:
                    yield text[: len(text) - len(text.split("\n", lines_left)[-1])]
                    return
                lines_left -= lines
            last = text[-1:] or last
            yield text
        if last not in ("", "\n"):
            yield "\n"

    def _text(self, file: File) -> Iterator[str]:
        self._rewind(file)
        splits_at_nul = "\0" in (self.separators or "")
        decoding = self.encoding, self.unicode_errors
        return read_texts(file, self.text_field, *decoding, splits_at_nul, self._takes_rows())

    def _takes_rows(self) -> bool:
        """Whether a table's cells are meant as words, as the items in a row of a .csv file are."""
        return bool(self.separators) and not (self.separators or "").strip(DELIMITERS + ' "')

    def _rewind(self, file: Any) -> None:
        if not is_path(file) and hasattr(file, "seekable") and file.seekable():
            file.seek(0)


class PathLineSentences(LineSentence):
    """Sentences from the lines of all the files in and below a folder, in order of name.

    Parameters
    ----------
    source : path
        A local folder, or a single file.
    max_sentence_length : int or None, default 10000
        A line of more words than this becomes several sentences. None keeps lines whole.
    limit : int, optional
        Read only this many lines of each file.
    **options
        The keyword arguments of `LineSentence` that say how to read words, such as `lowercase`.

    Attributes
    ----------
    input_files : list of str
        The files to read, which are listed when the object is made.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "pets.txt").write_text("a cat\\na dog")
    ...     list(PathLineSentences(folder))
    [['a', 'cat'], ['a', 'dog']]
    """

    def __init__(
        self,
        source: File,
        max_sentence_length: int | None = 10_000,
        limit: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(source, max_sentence_length, limit, **options)
        path = local_path(source)
        if os.path.isfile(path):
            self.input_files = [path]
        elif os.path.isdir(path):
            self.input_files = files_in(path)
        else:
            raise ValueError(f"{path} is neither a file nor a folder")

    def _files(self) -> list[File]:
        return list(self.input_files)


class Text8Corpus(LineSentence):
    """A file as one stream of words, cut into sentences of equal length whatever its lines.

    Parameters
    ----------
    fname : path or file
        The text, such as the text8 corpus, which is one long line.
    max_sentence_length : int, default 10000
        The number of words in each sentence but the last.
    **options
        The keyword arguments of `LineSentence` that say how to read words, such as `lowercase`.

    Examples
    --------
    >>> import io
    >>> list(Text8Corpus(io.StringIO("a b\\nc d e"), max_sentence_length=3))
    [['a', 'b', 'c'], ['d', 'e']]
    """

    _newline_ends_sentence = False

    def __init__(self, fname: File, max_sentence_length: int = 10_000, **options: Any) -> None:
        super().__init__(fname, max_sentence_length, **options)
        self.fname = fname


def check_text_options(separators: str | None, encoding: str, unicode_errors: str) -> None:
    if not isinstance(separators, str | None):
        raise TypeError(f"separators must be a string of characters, not {separators!r}")
    _checks.codec(encoding, unicode_errors)


def check_unused_text_options(separators: str | None, encoding: str, unicode_errors: str) -> None:
    given = separators, str(encoding).replace("-", "").lower(), unicode_errors
    if given != (None, "utf8", "strict"):
        raise ValueError(
            "separators, encoding and unicode_errors apply to corpus_file; "
            "for other sentences, give them to LineSentence"
        )


def _is_separator(tokenizer: Tokenizer, character: str) -> bool:
    return tokenizer.edges(character.encode("utf-8", "surrogatepass"))[0] == 0


@lru_cache(4)
def tokenizer_for(separators: str) -> Tokenizer:
    return Tokenizer(separators)
