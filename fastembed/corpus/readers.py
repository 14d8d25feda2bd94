"""Public objects that stand for a corpus. Most have gensim's names.

Iterating gives lists of words. A model given one of these reads the same sentences on all its
workers instead, without a Python object for each word.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from fastembed._base import checks
from fastembed._base.spool import DEFAULT_MEMORY, Budget, Folder
from fastembed._base.threads import thread_count
from fastembed.corpus.base import Corpus, Holding, Reader
from fastembed.corpus.open import Reading, open_corpus, split_files
from fastembed.corpus.saved import SavedIds
from fastembed.corpus.split import SplitTexts
from fastembed.corpus.texts import Files
from fastembed.files.folders import files_in, files_of
from fastembed.files.lines import Decoding
from fastembed.files.records import Fields
from fastembed.files.streams import File, local_path, name_of
from fastembed.text.splitter import Splitter, UsersTokenizer


class LineSentence(Reader):
    """Sentences from a file with one on each line. A line ends at LF or CRLF.

    Only in a file without any LF does CR end a line. Iterating gives a list of words for each
    sentence, and may be repeated.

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
    text_field : str or list of str, optional
        Read CSV, TSV, JSON Lines or Parquet, and take this field of each record as a line. For
        .csv, .tsv, .jsonl, .ndjson, .json and .parquet files it is "text" unless you name another.
        In a table without titles, give the column's number, from "0". Several fields are joined.
    tokenizer : callable, optional
        Split each line by this function from a text to its words, instead of at separators.

    Examples
    --------
    >>> import io
    >>> list(LineSentence(io.StringIO("a cat\\n\\na,dog"), separators=" ,"))
    [['a', 'cat'], ['a', 'dog']]
    """

    tokenizer: UsersTokenizer | None = None
    tag_field: str | None = None
    _gives_documents = _joins_lines = False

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
        text_field: str | Sequence[str] | None = None,
        tokenizer: UsersTokenizer | None = None,
    ) -> None:
        checks.codec(encoding, unicode_errors)
        self.source, self.limit = source, checks.optional_integer("limit", limit, 0)
        self.max_sentence_length = checks.optional_integer(
            "max_sentence_length", max_sentence_length, 1
        )
        self.encoding, self.unicode_errors = encoding, unicode_errors
        self.separators, self.lowercase, self.tokenizer = separators, lowercase, tokenizer
        self.keep_empty, self.text_field = keep_empty, text_field
        self._reading(False)  # which checks the rest

    @property
    def name(self) -> str:
        """The name of the source, as error messages show it."""
        sources = self.source if isinstance(self.source, list | tuple) else [self.source]
        return ", ".join(map(name_of, sources[:3]))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._split(Fields(), self._gives_documents))

    def _open(self, fields: Fields, is_tagged: bool) -> Corpus | None:
        is_plain = type(self).__iter__ is LineSentence.__iter__
        return self._split(fields, is_tagged) if is_plain else None

    def _files(self) -> list[File]:
        return files_of(self.source)

    def _reading(self, is_tagged: bool) -> Reading:
        splitter = Splitter(bool(self.lowercase), False, self.separators, self.tokenizer)
        return Reading(splitter, "documents" if is_tagged else "sentences")

    def _split(self, fields: Fields, is_tagged: bool) -> SplitTexts:
        own = Fields(self.text_field, self.tag_field if is_tagged else None)
        fields = replace(fields, **own.named() | fields.named())
        decoding = Decoding(self.encoding, self.unicode_errors)
        files = Files(self._files(), fields, decoding, self.limit, are_whole=self._joins_lines)
        how = {"longest": self.max_sentence_length, "names": getattr(self, "names", None)}
        corpus = split_files(files, self._reading(is_tagged), **how)
        return replace(corpus, keeps_empty=bool(self.keep_empty))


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

    _joins_lines = True

    def __init__(self, fname: File, max_sentence_length: int = 10_000, **options: Any) -> None:
        super().__init__(fname, max_sentence_length, **options)
        self.fname = fname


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

    _gives_documents = True

    def __init__(self, source: File, **options: Any) -> None:
        super().__init__(source, None, keep_empty=True, **options)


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

    _joins_lines = True

    def __init__(self, source: File, **options: Any) -> None:
        super().__init__(source, **options)
        root = local_path(source)
        self.names = [os.path.relpath(path, root).replace(os.sep, "/") for path in files_in(root)]

    def _files(self) -> list[File]:
        return [os.path.join(local_path(self.source), name) for name in self.names]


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
        super().__init__(source, text_field=text_field, **options)
        self.tag_field = tag_field


class EncodedCorpus(SavedIds):
    """A corpus that is held as integer ids, so that many runs need to parse it only once.

    Every word is kept, so it serves any `min_count`. Give a model this object as its sentences, or
    the file that `save` writes as its `corpus_file`.

    Parameters
    ----------
    sentences : iterable of list
        The sentences, as lists of tokens. Give a file as ``LineSentence(path)``.
    workers : int, default -1
        The number of threads that read files. -1 uses all cores.
    memory_limit, temp_dir : default 2 GiB and the system's temporary folder
        The budget in bytes, and the folder for the ids that do not fit, as for `Word2Vec`.

    Examples
    --------
    >>> list(EncodedCorpus([["a", "cat"], ["a"]]))
    [['a', 'cat'], ['a']]
    """

    def __init__(
        self,
        sentences: Iterable[Any],
        workers: int = -1,
        *,
        memory_limit: int = DEFAULT_MEMORY,
        temp_dir: Folder = None,
    ) -> None:
        threads = thread_count(checks.workers("workers", workers))
        holding = Holding(threads, Budget.checked(memory_limit, temp_dir), packs=False)
        corpus = open_corpus(sentences, Reading())
        self._corpus = corpus.encode(holding)
        self._splitter = corpus.splitter if corpus is sentences else None
