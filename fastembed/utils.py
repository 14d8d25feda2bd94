"""The helpers of `gensim.utils` that programs use on their way to a model."""

from collections.abc import Iterable, Iterator
from typing import Any

from fastembed._files import File, open_to_write
from fastembed.text.marks import has_length, without_accents, word_pattern
from fastembed.text.vocabulary import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, TrimRule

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
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    """Remove accents, but not the marks that spell words in scripts such as Devanagari and Thai.

    >>> deaccent("Šéf")
    'Sef'
    """
    return without_accents(to_unicode(text))


def simple_tokenize(text: str) -> Iterator[str]:
    """Yield the runs of letters and underscores, with their combining marks and joiners."""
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
    """`simple_tokenize`, after decoding. `to_lower` and `lower` are other names for `lowercase`."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Return the lower-cased words of these lengths, but none that starts with an underscore.

    Combining marks do not count towards `max_len`.

    >>> simple_preprocess("A café's 2 cats", deacc=True)
    ['cafe', 'cats']
    """
    words = tokenize(doc, True, deacc, errors="ignore")
    return [word for word in words if has_length(word, min_len, max_len) and word[0] != "_"]


def keep_vocab_item(
    word: Any, count: int, min_count: float, trim_rule: TrimRule | None = None
) -> bool:
    verdict = RULE_DEFAULT if trim_rule is None else trim_rule(word, count, min_count)
    return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count)


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: File) -> None:
    """Write sentences for `corpus_file`, atomically."""
    with open_to_write(filename) as stream:
        stream.writelines(" ".join(sentence).encode() + b"\n" for sentence in corpus)
