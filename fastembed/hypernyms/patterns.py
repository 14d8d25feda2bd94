"""Hearst patterns (Hearst 1992; Roller et al. 2018), matched on the classes of a text's tokens."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from fastembed.hypernyms._english import class_of, is_plural, singular
from fastembed.text.marks import word_pattern


class HearstPair(NamedTuple):
    """One match of a pattern, as `find_hearst_pairs` returns it.

    Parameters
    ----------
    hyponym, hypernym : str
        The narrower term and the broader one.
    pattern : str
        The name of the pattern that matched.

    Examples
    --------
    >>> pair = find_hearst_pairs("We saw trees such as oaks.")[0]
    >>> pair.hyponym, pair.hypernym
    ('oak', 'tree')
    """

    hyponym: str
    hypernym: str
    pattern: str


# The letters are those of `class_of`. Every repeat is bounded, so matching takes linear time.
_NOUN, _WORD = "[nkSC]", "[njkSC]"
_CORE = f"(?:{_WORD}{{0,5}}{_NOUN}(?!{_WORD}{{0,3}}{_NOUN})|(?<!{_WORD})g(?!{_WORD}))"
_MODIFIERS = "(?:[jvge](?:,?&|,)?){0,5}"
_ITEM = f"[atd]?{_CORE}"
_TO_THE_END = f"(?:(?:,{_ITEM}){{1,30}}(?=[.]|$))?"  # with no "and", a comma may start a clause
_PARTS = {
    "SUBJECT": f"(?:^|(?<=[.,T]))[at]?(?P<x>{_CORE})",
    "BEFORE": f"(?<!{_WORD})(?P<x>{_CORE})",
    "LEADING": f"(?<!{_WORD})(?P<x>{_CORE}(?:,{_ITEM}){{0,30}})",
    "LIST": f"(?P<x>{_ITEM}(?:,{_ITEM}){{0,30}},?&{_ITEM}|{_ITEM}{_TO_THE_END})(?!o)",
    "ONE": f"[at]?(?P<x>{_CORE})(?!o)",
    "KIND": f"{_MODIFIERS}(?P<y>{_CORE})",
    "CLASS": f"(?<!{_WORD})(?P<y>{_CORE})",
}
_VAGUE = frozenset(("example", "kind", "type", "form", "sort", "case", "thing", "lot", "number"))
_NO_CLASS = frozenset(("member", "part", "given"))
_NO_KIND = frozenset(("feature", "property"))
# Where several match one pair, it counts once, for the first.
_TEMPLATES = {
    "X which is a kind of Y": ("{BEFORE},?wia(?:kot?a?)?{KIND}", _NO_CLASS),
    "X and other Y": ("{LEADING},?&y?O{KIND}", ()),
    "Y which is called X": ("{CLASS},?wic{ONE}", ()),
    "X is the most Y": ("{SUBJECT}it(?:e|M[jvn]){KIND}", _NO_CLASS),
    "X a special case of Y": ("{BEFORE},?(?:w?i)?aSCo[at]?{KIND}", ()),
    "X is a Y that": ("{SUBJECT}ia(?:ko)?{KIND}T", _NO_CLASS),
    "X is a Y": ("{SUBJECT}ia(?:ko)?{KIND}", _NO_CLASS),
    "Y such as X": ("{CLASS},?sA{LIST}", _NO_KIND),
    "like most Y, X": ("l(?:[MLy]O?|O){KIND},{ONE}", ()),
    "Y including X": ("{CLASS},?I{LIST}", ()),
}
_PATTERNS = [
    (name, re.compile(template.format(**_PARTS)), _VAGUE.union(barred))
    for name, (template, barred) in _TEMPLATES.items()
]
_SENTENCE_END = re.compile(r"(?<=[^\W_]{2}[.!?])\s+|[\n\r]")
_TRIGGER = re.compile(
    r"\b(?:(?:is|are|was|were)\s+(?:an?|the|called)|other|such|including|(?:un)?like|special)\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\([^()]{0,500}\)|\[[^\[\]]{0,500}\]|[\"“”]")


def find_hearst_pairs(text: str, heads: bool = True) -> list[HearstPair]:
    """Find the phrases, such as "trees such as oaks", that say what something is a kind of.

    Parameters
    ----------
    text : str
        Raw English, with its capitals and punctuation.
    heads : bool, default True
        Let a hypernym of several words, such as "wind_instrument", also give a pair with its last
        word alone.

    Returns
    -------
    list of HearstPair
        The terms are in lower case and the singular, with "_" between their words.

    Examples
    --------
    >>> [pair[:2] for pair in find_hearst_pairs("We saw cities such as New York and Lima.")]
    [('new_york', 'city'), ('lima', 'city')]
    """
    if not isinstance(text, str):
        raise TypeError(f"patterns need raw text with its punctuation, not {type(text).__name__}")
    pairs = []
    for sentence in filter(_TRIGGER.search, _SENTENCE_END.split(text)):
        found: dict[tuple[str, str], str] = {}
        for hyponym, words, pattern in _matches(_tokens(sentence)):
            for hypernym in ("_".join(words), words[-1])[: 1 + heads]:
                if hypernym != hyponym:
                    found.setdefault((hyponym, hypernym), pattern)
        pairs += [HearstPair(*pair, pattern) for pair, pattern in found.items()]
    return pairs


def _tokens(sentence: str) -> list[str]:
    sentence = _ASIDE.sub(" ", _ASIDE.sub(" ", sentence))
    return _token_pattern(sentence.isascii()).findall(sentence)


@cache
def _token_pattern(is_ascii: bool) -> re.Pattern[str]:
    word = r"\w+" if is_ascii else word_pattern(r"\w").pattern  # slower, but keeps combining marks
    return re.compile(rf"{word}(?:[-'\u2019]{word})*|[^\w\s]")


def _matches(tokens: list[str]) -> Iterator[tuple[str, list[str], str]]:
    letters = list(map(class_of, tokens))
    for at in range(1, len(tokens) - 1):
        if letters[at] == "o" and tokens[at - 1].istitle() and tokens[at + 1].istitle():
            letters[at] = "n"  # as in "Gulf of Mexico"
    classes = "".join(letters)
    for name, pattern, barred in _PATTERNS:
        for match in pattern.finditer(classes):
            start, stop = _trimmed(
                tokens, classes, *match.span("y"), match.start("y") == match.start()
            )
            kind = [token.lower() for token in tokens[start:stop]]
            kind[-1] = singular(kind[-1])
            if kind[-1] in barred or (stop > 1 and not tokens[stop - 1].islower()):
                continue  # a name is no class
            for item in re.finditer("[njkSCg]+", match["x"]):
                first, last = (match.start("x") + at for at in item.span())
                is_subject = classes[last : last + 1] == "i" and tokens[last] in ("is", "was")
                first, last = _trimmed(
                    tokens, classes, first, last, first == match.start() and not is_subject
                )
                words = [token.lower() for token in tokens[first:last]]
                if not is_subject and (last == 1 or tokens[last - 1].islower()):
                    words[-1] = singular(words[-1])
                if words[-1] not in _VAGUE:
                    yield "_".join(words), kind, name


def _trimmed(
    tokens: list[str], classes: str, start: int, stop: int, leads: bool
) -> tuple[int, int]:
    """Cut off what is probably a verb: before a term that leads a pattern, or else after it."""
    plurals = [
        at
        for at in range(start, stop - 1)
        if is_plural(tokens[at].lower() if at == 0 else tokens[at])
    ]
    if not leads:
        return start, plurals[0] + 1 if plurals and plurals[0] else stop
    start += start > 0 and classes[start - 1] == "p"
    return min(plurals[-1] + 2 if plurals else start, stop - 1), stop
