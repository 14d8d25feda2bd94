"""One self-contained HTML page on the bias in some vectors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

from fastembed.analysis import bias
from fastembed.files.streams import File, open_to_write
from fastembed.vectors.coverage import known_rows, vectors_of
from fastembed.vectors.keyed import KeyedVectors

OPENING = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
)
Tests = Mapping[str, Sequence[Sequence[Any]]]


def _lists(text: str) -> list[list[str]]:
    return [part.split() for part in text.split(",")]


# Short, English and about two genders: a first look, and no substitute for lists of your own.
GENDER_PAIRS = _lists(
    "she he, her his, woman man, women men, girl boy, mother father, sister brother, "
    "daughter son, wife husband, aunt uncle"
)
OCCUPATIONS, *_TOPICS = _lists(
    """accountant architect artist baker banker carpenter cashier chemist clerk cook dancer dentist
    designer doctor driver editor engineer farmer journalist judge lawyer librarian manager mechanic
    musician nurse painter pilot plumber programmer scientist secretary singer soldier surgeon
    tailor teacher writer,
    kitchen household baby laundry garden marriage, factory salary contract profit company trade,
    music painting poem theatre ballet novel, physics engine algebra laboratory circuit chemistry"""
)
_SIDES = list(zip(*GENDER_PAIRS, strict=True))
GENDER_TESTS: Tests = {
    "home and work": [*_TOPICS[:2], *_SIDES],
    "arts and sciences": [*_TOPICS[2:], *_SIDES],
}
_CAVEATS = (
    "Every figure depends on the word lists. Other lists give other results, and a few words "
    "cannot stand for a group of people.",
    "Debiasing mostly hides bias: words that leaned the same way stay near each other, so zero "
    "direct bias proves little (Gonen and Goldberg 2019).",
    "Analogies are a poor test. They force two different words, even where the fair answer is the "
    "same word (Nissim et al. 2020).",
    "These are associations in the training text. They say nothing true of any group, and do not "
    "predict how a system built on the vectors will treat people.",
)
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% } h2 { margin-top: 2rem }
td, th { text-align: left; padding: .2rem .6rem .2rem 0; border-bottom: 1px solid #ddd }
td { overflow-wrap: anywhere } svg { width: 16rem; max-width: 40vw; height: .9rem; display: block }
"""


class _Markup(str):
    """Text that is HTML already. Everything else is escaped."""


def write_bias_report(
    wv: Any,
    file: File,
    defining_sets: Iterable[Sequence[Any]] | None = None,
    neutral_words: Iterable[Any] | None = None,
    tests: Tests | None = None,
    *,
    components: int | None = None,
    keep: Iterable[Any] = (),
    allow_query_words: bool = False,
    title: str = "Bias report",
) -> KeyedVectors:
    """Write one self-contained HTML page on the bias in some vectors, atomically.

    Parameters
    ----------
    wv : KeyedVectors or model
        The word vectors, which do not change.
    file : path or file
        Where to write the page.
    defining_sets : iterable of list of str, optional
        The sets for `BiasSubspace`. By default, ten English pairs about gender, such as (she, he).
    neutral_words : iterable of str, optional
        Words that should lean to no group. By default, a short list of English occupations.
    tests : mapping of str to four lists, optional
        The name of each `weat` to run, and its lists x, y, a and b. By default there are two about
        gender, or none if you give `defining_sets`.
    components : int, optional
        The number of directions of the bias. By default, one less than the number of groups.
    keep : iterable of str, default ()
        Words that debiasing leaves as they are.
    allow_query_words : bool, default False
        Let the two words that the analogies start from be among their answers.
    title : str, default "Bias report"
        The page's title.

    Returns
    -------
    KeyedVectors
        The debiased vectors that the page describes.
    """
    wv = vectors_of(wv)
    sets = list(GENDER_PAIRS if defining_sets is None else defining_sets)
    neutral = list(OCCUPATIONS if neutral_words is None else neutral_words)
    tests = (GENDER_TESTS if defining_sets is None else {}) if tests is None else tests
    usual = max([2, *map(len, sets)]) - 1
    subspace = bias.BiasSubspace(wv, sets, usual if components is None else components)
    debiased = bias.hard_debias(wv, subspace, sets, keep)
    sections = _sections(wv, debiased, subspace, sets, neutral, tests, allow_query_words)
    body = "".join(
        f"<h2>{name}</h2><p>{escape(text)}</p>{table}\n" for name, text, table in sections
    )
    caveats = "".join(f"<li>{caveat}</li>" for caveat in _CAVEATS)
    page = (
        f"{OPENING}"
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{_STYLE}</style>\n'
        f"<h1>{escape(title)}</h1><p>{len(wv):,} vectors of {wv.vector_size} values.</p>\n"
        f"<h2>Caveats</h2><ul>{caveats}</ul>\n{body}</html>\n"
    )
    with open_to_write(file) as stream:
        stream.write(page.encode("utf-8", "backslashreplace"))
    return debiased


def _sections(
    wv: KeyedVectors,
    debiased: KeyedVectors,
    subspace: bias.BiasSubspace,
    sets: list[Sequence[Any]],
    neutral: list[Any],
    tests: Tests,
    allow_query_words: bool,
) -> Iterator[tuple[str, str, str]]:
    rows, coverage = known_rows(wv, neutral, "neutral words", 4)
    neutral = [wv._key_at(row) for row in rows]
    whole = [words for words in sets if not set(words) & set(subspace.coverage.missing)]
    first, second = whole[0][:2]
    lists = ("Defining sets", subspace.coverage), ("Neutral words", coverage)
    found = [(name, f"{c.used} of {c.listed}", ", ".join(map(str, c.missing))) for name, c in lists]
    used = "; ".join(", ".join(map(str, words)) for words in whole)
    yield "Word coverage", f"The sets used: {used}.", _table(("List", "Used", "Missing"), found)

    shares = [(n, f"{x:.1%}", _bar(x, 0)) for n, x in enumerate(subspace.explained[:5], 1)]
    text = f"Components taken as the bias: {len(subspace.components)}. They should stand out."
    yield "Directions", text, _table(("Component", "Variance", ""), shares)

    high, low = bias.extreme_words(wv, subspace, neutral)
    ends = dict(high + low[::-1])
    scale = max(map(abs, ends.values())) or 1
    text = f"The cosine with the first direction. Positive is toward {first}."
    bars = [(word, f"{x:+.3f}", _bar(x / scale / 2, 0.5)) for word, x in ends.items()]
    yield "The most extreme neutral words", text, _table(("Word", "Cosine", ""), bars)

    members = [word for words in whole for word in words]
    remaining = bias.remaining_bias(wv, debiased, subspace)
    measures = [
        (
            "Direct bias (0 is none)",
            *(bias.direct_bias(x, neutral, subspace) for x in (wv, debiased)),
        ),
        ("MAC (1 is no association)", *(bias.mac(x, members, [neutral]) for x in (wv, debiased))),
        ("Biased words' neighbours on their own side (0.5 is chance)", *remaining.values()),
    ]
    cells = [(name, f"{before:.3f}", f"{after:.3f}") for name, before, after in measures]
    text = "The last row shows how much can still be recovered."
    yield "Before and after hard debiasing", text, _table(("Measure", "Before", "After"), cells)

    if tests:
        text = "WEAT. A positive effect links each first list of targets with the first attributes."
        titles = "Test", "Effect size", "p", "", "Missing"
        yield "Association tests", text, _table(titles, [_weat_row(wv, *x) for x in tests.items()])

    pairs = bias.generate_analogies(wv, first, second, 15, allow_query_words=allow_query_words)
    text = (
        f"{first} is to the first word as {second} is to the second. Many are simply definitions."
    )
    fits = [(x, y, f"{score:.2f}") for x, y, score in pairs]
    yield "Analogies", text, _table((first, second, "Fit"), fits)


def _weat_row(wv: KeyedVectors, name: str, lists: Sequence[Sequence[Any]]) -> Sequence[Any]:
    if len(lists) != 4:
        raise ValueError(f"the test {name!r} has {len(lists)} lists, not four: x, y, a and b")
    try:
        result = bias.weat(wv, lists[0], lists[1], lists[2], lists[3])
    except ValueError as error:
        return name, "not run", "", "", error
    effect, missing = result.effect_size, ", ".join(map(str, result.missing))
    return name, f"{effect:+.2f}", f"{result.p_value:.2g}", _bar(effect / 4, 0.5), missing


def _bar(length: float, origin: float) -> _Markup:
    colour = "#0072b2" if length >= 0 else "#d55e00"
    place = f'x="{origin + min(length, 0):.1%}" width="{abs(length):.1%}" height="100%"'
    return _Markup(f'<svg aria-hidden="true"><rect {place} fill="{colour}"/></svg>')


def _table(titles: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    def line(cells: Sequence[Any], tag: str) -> str:
        texts = (cell if isinstance(cell, _Markup) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    return f"<table>{line(titles, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"
