"""The helpers of `gensim.utils` that programs use on their way to a model."""

from collections.abc import Iterable, Iterator
from typing import Any

from fastembed.corpus.vocabulary import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, TrimRule
from fastembed.files.streams import File, open_to_write
from fastembed.text.marks import has_length, without_accents, word_pattern

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "any2unicode",
    "any2utf8",
    "deaccent",
    "keep_vocab_item",
    "save_as_line_sentence",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]


def open(uri: Any, *arguments: Any, **keywords: Any) -> Any:
    """`smart_open.open`. It is not in `__all__`, so that a star import spares Python's own."""
    import smart_open

    return smart_open.open(uri, *arguments, **keywords)


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return a text as a string, decoding it if it is bytes.

    Parameters
    ----------
    text : str or bytes
        The text.
    encoding, errors : str, default "utf8" and "strict"
        How to decode bytes, as for `bytes.decode`.
    """
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Return a text as UTF-8 bytes.

    Parameters
    ----------
    text : str or bytes
        The text.
    errors, encoding : str, default "strict" and "utf8"
        How to decode the text first if it is bytes, as for `bytes.decode`.
    """
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    """Return a text without its accents.

    The marks that spell words in scripts such as Devanagari and Thai stay.

    Parameters
    ----------
    text : str or bytes
        The text. Bytes are decoded as UTF-8.

    Examples
    --------
    >>> deaccent("Šéf")
    'Sef'
    """
    return without_accents(to_unicode(text))


def simple_tokenize(text: str) -> Iterator[str]:
    """Yield the runs of letters and underscores, with their combining marks and joiners.

    Parameters
    ----------
    text : str
        The text. Its digits and punctuation separate words, and are dropped.
    """
    yield from word_pattern(r"[^\W\d]").findall(text)


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Yield a text's words, which are its runs of letters and underscores.

    Parameters
    ----------
    text : str or bytes
        The text. Its digits and punctuation separate words, and are dropped.
    lowercase, to_lower, lower : bool, default False
        Lower-case the text. These are three names for one option.
    deacc : bool, default False
        Remove accents, as `deaccent` does.
    encoding, errors : str, default "utf8" and "strict"
        How to decode bytes, as for `bytes.decode`.
    """
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Return a text's words in lower case, without the very short and very long ones.

    Digits and punctuation are dropped, and so is a word that starts with an underscore.

    Parameters
    ----------
    doc : str or bytes
        The text. Bytes are decoded as UTF-8, and invalid ones are ignored.
    deacc : bool, default False
        Remove accents, as `deaccent` does.
    min_len, max_len : int, default 2 and 15
        The shortest and the longest word to keep. Combining marks do not count towards `max_len`.

    Examples
    --------
    >>> simple_preprocess("A café's 2 cats", deacc=True)
    ['cafe', 'cats']
    """
    words = tokenize(doc, True, deacc, errors="ignore")
    return [word for word in words if has_length(word, min_len, max_len) and word[0] != "_"]


def keep_vocab_item(
    word: Any, count: int, min_count: float, trim_rule: TrimRule | None = None
) -> bool:
    """Return whether a word belongs in the vocabulary, by its count and an optional rule.

    Parameters
    ----------
    word : str
        The word, which only the rule looks at.
    count : int
        How often it occurs.
    min_count : float
        The least count that keeps it, unless the rule decides.
    trim_rule : callable, optional
        ``rule(word, count, min_count)`` returns `RULE_KEEP`, `RULE_DISCARD` or `RULE_DEFAULT`.
    """
    verdict = RULE_DEFAULT if trim_rule is None else trim_rule(word, count, min_count)
    return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count)


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: File) -> None:
    """Write a corpus with a sentence on each line, as `corpus_file` expects, atomically.

    Parameters
    ----------
    corpus : iterable of list of str
        The sentences. Their words are joined by spaces, so they should hold no whitespace.
    filename : path or file
        Where to write them, in UTF-8.
    """
    with open_to_write(filename) as stream:
        stream.writelines(" ".join(sentence).encode() + b"\n" for sentence in corpus)
