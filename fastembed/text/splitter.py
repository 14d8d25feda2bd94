"""The rule by which a text is split into words."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from operator import methodcaller
from typing import Any

import numpy as np

from fastembed.text._boundaries import Boundaries, Kind
from fastembed.text._encode import Tokenizer, WordTable
from fastembed.text.characters import kind_in_letters, kind_in_words, respelt

UsersTokenizer = Callable[[str], Iterable[str]]
Tokenize = bool | str  # True is the usual rule, and "letters" the plainer one

# What str.split() splits at.
WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)
FASTTEXT_SEPARATORS = " \t\n\v\f\r\0"
_FASTTEXT_TOKEN = re.compile(f"[^{FASTTEXT_SEPARATORS}]+".encode())
_JOINER = re.compile("(.)\u200d")
_CASED_SHARE = 0.01  # of a vocabulary; fewer keys with capitals are markers such as UNK


@dataclass(frozen=True)
class Splitter:
    """Splits at whitespace, unless one of `tokenize`, `separators` and `tokenizer` says otherwise.

    A corpus goes through `prepared` and `scan` a block at a time. There LF ends a text, and CR
    stands for a line end within one, which always parts words.
    """

    lowercase: bool = False
    tokenize: Tokenize = False
    separators: str | None = None
    tokenizer: UsersTokenizer | None = None
    quotes: bool = False  # the one separator parts the cells of a CSV row

    def __post_init__(self) -> None:
        checked_tokenize("tokenize", self.tokenize)
        if not isinstance(self.separators, str | None):
            raise TypeError(f"separators must be a string of characters, not {self.separators!r}")
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise TypeError("tokenizer must be a function from a text to its words")
        if bool(self.tokenize) + bool(self.separators) + (self.tokenizer is not None) > 1:
            raise ValueError("give only one of tokenize, separators and tokenizer")

    def given(
        self,
        lowercase: bool | None = None,
        tokenize: Tokenize | None = None,
        separators: str | None = None,
        tokenizer: UsersTokenizer | None = None,
    ) -> "Splitter":
        """Return this rule, changed by those of a user's arguments that are not None."""
        lowercase = self.lowercase if lowercase is None else bool(lowercase)
        if (tokenize, separators, tokenizer) == (None, None, None):
            return replace(self, lowercase=lowercase)
        tokenize = (self.tokenize or True) if tokenize == 1 else tokenize or False
        return Splitter(lowercase, tokenize, separators, tokenizer)

    @classmethod
    def shown_by(cls, keys: Iterable[Any]) -> "Splitter":
        """Return a rule for vectors that remember none, under which their keys are still found."""
        words = [key for key in keys if isinstance(key, str) and key != "</s>"]
        letters = set(text := " ".join(words))
        if not any(map(str.isalpha, letters)):  # these are ids, and a part of one is another id
            return cls()
        lowercase = sum(word != word.lower() for word in words) <= _CASED_SHARE * len(words)
        if all(kind_in_letters(each) == Kind.LETTER for each in letters - {" "}):
            return cls(lowercase, "letters")
        return cls(lowercase, cls(tokenize=True).split(text) == words)

    def saved(self) -> dict[str, Any]:
        """Return the rule as a file holds it, with only the name of a user's function."""
        rule = self.arguments()
        return rule | {"tokenize": saved_tokenize(self.tokenize)}

    @classmethod
    def loaded(cls, rule: Mapping[str, Any]) -> "Splitter":
        return cls.of({**rule, "tokenize": loaded_tokenize(rule.get("tokenize"))})

    def arguments(self) -> dict[str, Any]:
        rule = {name: getattr(self, name) for name in ("lowercase", "tokenize", "separators")}
        if (function := self.tokenizer) is not None:
            rule["tokenizer"] = getattr(function, "__name__", type(function).__name__)
        return rule | ({"quotes": True} if self.quotes else {})

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Splitter":
        get = arguments.get
        lost = LostTokenizer(get("tokenizer")) if get("tokenizer") else None
        ways = get("tokenize") or False, get("separators"), lost
        return cls(bool(get("lowercase")), *ways, bool(get("quotes")))

    def split(self, text: str) -> list[str]:
        """Return one text's words."""
        if self.tokenize == 1:
            spaced = _boundaries(True, self.lowercase).spaced(_utf8(text)).decode()
            return (spaced if spaced.isascii() else respelt(spaced, self.lowercase)).split()
        text = self._rewritten(text.replace("\n", "\r") + "\n")
        if self.tokenize:
            return _boundaries(False, False).spaced(_utf8(text)).decode().split()
        gaps = dict.fromkeys(map(ord, self._gaps), "\n")
        return list(filter(None, text.translate(gaps).split("\n")))

    def for_ascii(self) -> Callable[[bytes], bytes]:
        """Return a quicker function for such text, which puts spaces between its words."""
        if self.tokenize == 1:
            return _boundaries(True, self.lowercase).spaced
        table = "".join(" ".join(self.split(f"a{chr(code)}a"))[1] for code in range(128))
        return methodcaller("translate", table.encode().ljust(256))

    @property
    def needs_lines(self) -> bool:
        """Whether `prepared` must be given whole lines."""
        return self.quotes or self.tokenizer is not None

    @property
    def cutter(self) -> Tokenizer:
        """Finds where a prepared block may be cut, and the words in it."""
        return _tokenizer(self._gaps)

    def prepared(self, text: str) -> bytes:
        """Do the part of the work that needs the GIL."""
        return _utf8(text if self.tokenize == 1 else self._rewritten(text))

    def scan(
        self, block: bytes, known: WordTable | None = None
    ) -> tuple[WordTable, np.ndarray, np.ndarray]:
        """Return what `Tokenizer.split` does, for prepared text that ends between words."""
        if not self.tokenize:
            return self.cutter.split(block, known)
        is_usual = self.tokenize == 1
        spaced = _boundaries(is_usual, is_usual and self.lowercase).spaced(block)
        table, ids, line_ends = _tokenizer(" ").split(spaced, known)
        if is_usual:  # once for each new word, which is far less work than for the whole text
            table.respell(partial(respelt, lowercase=self.lowercase))
        return table, ids, line_ends

    @property
    def _gaps(self) -> str:
        if self.needs_lines:
            return "\r\0"
        return (WHITESPACE if self.separators is None else self.separators) + "\r\0"

    def _rewritten(self, text: str) -> str:
        if self.tokenizer is not None:
            text = "".join(_tokenized(x, self.tokenizer) + "\n" for x in text.split("\n")[:-1])
        elif self.quotes:
            text = _unquoted(text, self.separators or ",")
        elif "\u200d" in text and (self.tokenize or self.separators) and self != FASTTEXT:
            text = _JOINER.sub(lambda found: found[self._is_gap(found[1])], text)
        return text.lower() if self.lowercase else text

    def _is_gap(self, character: str) -> bool:
        """A zero-width joiner that follows one, as inside an emoji, is no word."""
        return kind_in_letters(character) == Kind.GAP if self.tokenize else character in self._gaps


class LostTokenizer:
    """Stands for a user's function after loading. Its absence matters only once a text comes."""

    def __init__(self, name: Any) -> None:
        self.__name__ = str(name)

    def __call__(self, text: str) -> list[str]:
        raise ValueError(
            "these vectors were trained with a tokenizer, which a file cannot hold; "
            "set wv.text_tokenizer to it, or give lists of words"
        )


def checked_tokenize(name: str, value: Any) -> Tokenize:
    if value not in (False, True, "letters"):
        raise ValueError(f"{name} must be True, False or 'letters', not {value!r}")
    return value if isinstance(value, str) else bool(value)


def saved_tokenize(tokenize: Any) -> Any:
    """In a file the usual rule is "words", since before version 3 true stood for "letters"."""
    return "words" if tokenize == 1 else tokenize


def loaded_tokenize(saved: Any) -> Any:
    return "letters" if saved == 1 else saved == "words" or saved


def fasttext_tokens(text: bytes) -> list[bytes]:
    return _FASTTEXT_TOKEN.findall(text)


def _tokenized(text: str, tokenizer: UsersTokenizer) -> str:
    """Return the words that a user's function finds in a text, with CR between them."""
    text = text.removesuffix("\r").replace("\r", "\n").replace("\0", "\n")
    words = tokenizer(text) if text.strip() else []
    if isinstance(words, Iterable) and not isinstance(words, str | bytes):
        words = list(words)
        if all(isinstance(word, str) for word in words):
            return "\r".join(filter(None, map(str.strip, words))).replace("\n", "\r")
    raise TypeError(f"the tokenizer must return a list of strings, not {words!r:.60}")


def _unquoted(rows: str, delimiter: str) -> str:
    """Return CSV rows with CR between their cells, which lose their quotes and padding."""
    if '"' not in rows and " " not in rows:
        return rows.replace(delimiter, "\r")
    lines = rows.replace("\r", " ").replace("\0", " ").split("\n")[:-1]
    cells = (next(csv.reader([x], delimiter=delimiter, skipinitialspace=True)) for x in lines)
    return "".join("\r".join(map(str.strip, row)) + "\n" for row in cells)


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


@cache
def _boundaries(is_usual: bool, lowers_ascii: bool) -> Boundaries:
    return Boundaries(kind_in_words if is_usual else kind_in_letters, lowers_ascii)


_tokenizer = lru_cache(8)(Tokenizer)
FASTTEXT = Splitter(separators=FASTTEXT_SEPARATORS)
RAW_TEXT = Splitter(lowercase=True, tokenize=True)  # the default of all our own interfaces
