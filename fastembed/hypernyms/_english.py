"""Enough English to find noun phrases without a tagger: a letter for each token's class."""

import re
from functools import lru_cache

_WORDS_OF = {
    # The words of the patterns.
    "a": "a an",
    "t": "the",
    "i": "is are was were",
    "w": "which",
    "T": "that",
    "c": "called",
    "k": "example class kind type form sort",
    "S": "special",
    "C": "case",
    "o": "of",
    "&": "and or",
    "O": "other",
    "y": "any some",
    "M": "most",
    "L": "all",
    "s": "such",
    "A": "as",
    "l": "like unlike",
    "I": "including",
    "e": "best worst first",
    ",": ",",
    ".": ". ; : ! ?",
    # Determiners, words that come before a verb, and the other function words.
    "d": """another both each either every few fewer her his its many more much my neither no
        numerous our several their these those various your certain one two three four five six
        seven eight nine ten hundred hundreds thousand thousands million millions""",
    "p": """can could did do does he i it may might must shall she should they this to we who will
        would you there what here""",
    "x": """about above across after again against ago almost along alongside already also although
        always amid among amongst anyone anything around at away back be because been before behind
        being below beneath besides between beyond but by despite down due during etc even ever
        everyone everything except far for from further had has have having hence him himself how
        however if in inside instead into itself just later less me near nearby never nor not
        nothing now off often on once only onto others out outside over overall per perhaps plus
        prior rather since so someone something sometimes still than them themselves then therefore
        though through throughout thus today together too toward towards under unless until up upon
        us versus very via well when whenever where whereas whereby wherein whether while whom whose
        why with within without worldwide yet able akin available capable common endemic equal
        native notable present responsible similar suitable""",
    # Verbs, and adjectives, that no ending gives away.
    "v": """allow allows became become becomes began begun born bought bring brings brought built
        came chosen come comes consist consists contain contains create creates drawn driven eat
        eaten eats exist exists find finds found gave get gets give given gives got grew grow grown
        grows held include includes involve involves kept known led made make makes meant occur
        occurs produce produces provide provides refer refers remain remains require requires said
        see seen sent shown sold spoken take taken takes taught thought took use uses won worn
        written wrote""",
    "j": """ancient big black blue broad brief central classical cold complex dark deep different
        early eastern flat former free general global good great green hard heavy high hot huge
        important international large late little local long low main major modern narrow national
        natural new northern old physical political popular primary rare red same second short
        significant simple single small social soft southern specific strong tall thin third tiny
        traditional tropical true warm western white wide yellow young""",
    # Nouns whose endings would mislead.
    "n": """assembly butterfly family italy jelly lily monopoly supply anomaly ally fly seed breed
        weed creed speed steed bed shed reed king ring spring string thing wing building painting
        forest interest contest test guest priest protest conquest request harvest pest nest west
        chest quest midwest southwest northwest music republic logic fabric clinic mechanic critic
        plastic topic epic arithmetic magic traffic relic antibiotic pandemic table vegetable cable
        variable fable syllable bible fish dish parish shellfish detective executive objective
        alternative derivative archive explosive adjective olive locomotive""",
}
_CLASS_OF = {word: letter for letter, words in _WORDS_OF.items() for word in words.split()}
_ENDINGS = (
    ("e", re.compile(r".{3}est$")),
    ("v", re.compile(r".{2}(ed|ly)$")),
    ("g", re.compile(r".{2}ing$")),
    ("j", re.compile(r".{2}(ous|ive|ful|less|ic|ical|able|ible|ish|ular)$")),
)
_SINGULAR = {"men": "man", "women": "woman", "children": "child", "mice": "mouse", "geese": "goose"}
_SINGULAR |= {"movies": "movie", "leaves": "leaf", "wolves": "wolf", "viruses": "virus"}
_SINGULAR |= {"gases": "gas", "buses": "bus", "potatoes": "potato", "tomatoes": "tomato"}
_NOT_PLURAL = re.compile(r"(ss|us|is|ics|species|series|news|diabetes|measles|^.?.?s)$")


@lru_cache(2**17)
def class_of(token: str) -> str:
    """Nouns, and any word that is not recognised, are "n"."""
    lower = token.lower()
    if token[0].isupper() and (_CLASS_OF.get(lower, "n") in "nvjkSCe" or token[1:].isupper()):
        return "n"  # a name
    if lower in _CLASS_OF:
        return _CLASS_OF[lower]
    if not token[0].isalpha():
        return "x"
    return next((letter for letter, ending in _ENDINGS if ending.search(lower)), "n")


def singular(noun: str) -> str:
    if noun in _SINGULAR or not noun.endswith("s") or _NOT_PLURAL.search(noun):
        return _SINGULAR.get(noun, noun)
    return re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|s$", "", re.sub(r"(?<=..)ies$", "y", noun))


def is_plural(token: str) -> bool:
    return token.islower() and singular(token) != token
