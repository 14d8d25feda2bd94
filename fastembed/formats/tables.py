"""Rated pairs of words or sentences, analogy questions and word counts."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed.files.lines import Decoding, read_text
from fastembed.files.rows import find_title
from fastembed.files.streams import File, name_of
from fastembed.formats.delimited import Columns, Table, as_number
from fastembed.formats.links import refuse_possible_title

Question = tuple[str, ...]

_COMMENT = '"?#'  # as in gensim, with or without a space
# A sentence may start with "# " too, but a row then ends with its rating.
_COMMENT_ABOVE_PROSE = r'"?# (?!.*[\t,;].*[\t,;] *"?-?\d)'
_HEADING = re.compile(r":[\s,;]+(.*)")
_ANALOGY_TITLES = (
    *("word1 word2 word3 word4", "word1 word2 word3 target", "word1 word2 word3 answer"),
    *("w1 w2 w3 w4", "worda wordb wordc wordd", "a b c d", "a b c expected", "a a* b b*"),
)
_SECTION_TITLES = "section", "category", "type", "relation"
_COUNT_ROW = re.compile(r'(.*)[ \t](\d{1,18})[ \t\r]*|([^"]+)[,;](\d{1,18})\r?')
_COUNT_TITLE = re.compile(r"\w+[ \t,;](?!nan\b)[^\W\d]+\s*")


def read_pairs(
    file: File, delimiter: str | None, encoding: str, columns: Columns | None = None
) -> list[tuple[str, str, float]]:
    """Return the rows 'word word rating', which `columns` may pick from a wider table."""
    table = Table(file, "word word rating", 3, encoding, delimiter, _COMMENT)
    return list(table.rated(_word_columns(table) if columns is None else table.choose(columns, 3)))


def read_sentence_pairs(
    file: File, columns: Columns | None = None, encoding: str = "utf-8"
) -> tuple[list[str], list[str], np.ndarray]:
    """Read a table of rated pairs of sentences, such as SICK or STS.

    Parameters
    ----------
    file : path or file
        The table, with tabs, commas or semicolons between its fields.
    columns : sequence of str or int, optional
        The titles, or the numbers from 0, of the two sentences and the rating. By default they are
        the two longest columns, and the one that holds numbers other than row numbers.
    encoding : str, default "utf-8"
        The file's encoding.

    Returns
    -------
    firsts, seconds : list of str
        The first and the second sentence of each pair.
    ratings : ndarray
        The rating of each pair.
    """
    checks.codec(encoding, "strict")
    table = Table(
        file,
        "sentence sentence rating",
        3,
        encoding,
        comment=_COMMENT_ABOVE_PROSE,
        holds_prose=True,
    )
    if table.separator == " ":
        raise table.misfit(table.rows[0], "put tabs between the columns")
    places = _sentence_columns(table) if columns is None else table.choose(columns, 3)
    firsts, seconds, ratings = zip(*table.rated(places), strict=True)
    return list(firsts), list(seconds), np.array(ratings)


def read_analogies(file: File) -> list[tuple[str, list[Question]]]:
    """Return each section's name, given by a line ': name', and its rows 'a b c d'.

    A table with titles may have further columns, of which one may name each row's section.
    """
    table = Table(file, "a b c d", 4, comment=_COMMENT)
    if (titled := _titled_analogies(table)) is not None:
        return titled
    refuse_possible_title(table)
    sections: list[tuple[str, list[Question]]] = [("all", [])]
    for row in table.rows:
        if heading := _HEADING.match(" ".join(row.cells)):
            sections.append((heading[1], []))
        elif len(row.cells) == 4 and all(row.cells):
            sections[-1][1].append(tuple(row.cells))
        else:
            raise table.misfit(row)
    if len(sections) > 1 and len(sections[0][1]) == 1:
        raise table.misfit(table.rows[0], "it stands alone before the first ': name', so move it")
    if not any(questions for _, questions in sections):
        raise ValueError(f"{table.name} has no row of the form 'a b c d'")
    return sections if sections[0][1] else sections[1:]


def _titled_analogies(table: Table) -> list[tuple[str, list[Question]]] | None:
    at = next((at for at, row in enumerate(table.rows) if len(row.cells) > 1), 0)
    titles = table.rows[at].cells
    choices = ([find_title(titles, name) for name in names.split()] for names in _ANALOGY_TITLES)
    if (places := next((each for each in choices if None not in each), None)) is None:
        return None
    if len(titles) == 4 and table.separator == " " and len(titles[0]) == 1:  # letters may be words
        return None
    section, sections = find_title(titles, *_SECTION_TITLES), dict[str, list[Question]]()
    name = "all"
    for row in table.rows[at + 1 :]:
        cells: Any = row.cells + [""] * len(titles)
        if heading := _HEADING.match(" ".join(row.cells)):
            name = heading[1]
        elif len(row.cells) > len(titles) or not all(question := tuple(cells[x] for x in places)):
            raise table.misfit(row)
        else:
            sections.setdefault(name if section is None else cells[section], []).append(question)
    return list(sections.items()) or None


def read_counts(file: File, encoding: str, errors: str, may_repeat: bool = True) -> dict[str, int]:
    """Return each word's count. Of a repeated word, the first is kept."""
    counts: dict[str, int] = {}
    for line, word, count in _counted_rows(
        "".join(read_text(file, Decoding(encoding, errors))), name_of(file)
    ):
        if word in counts and not may_repeat:
            raise ValueError(f"{name_of(file)}, line {line}: {word!r} is listed twice")
        counts.setdefault(word, count)
    return counts


def _counted_rows(text: str, name: str) -> list[tuple[int, str, int]]:
    """The tools quote nothing and have no comments, so a word is all that precedes its count."""
    numbered = enumerate(text.split("\n"), 1)
    lines = [(number, line) for number, line in numbered if line.strip(" \t\r")]
    lines = lines[len(lines) > 1 and bool(_COUNT_TITLE.fullmatch(lines[0][1])) :]
    matches = ((number, _COUNT_ROW.fullmatch(line)) for number, line in lines)
    rows = [(n, found[3] or found[1], int(found[4] or found[2])) for n, found in matches if found]
    is_padded = all(word.endswith((",", ";", " ")) for _, word, _ in rows)
    if len(rows) == len(lines) and not (is_padded and len(rows) > 1):
        return rows
    (stream := io.StringIO(text)).name = name  # a spreadsheet saved it, or it has a bad row
    table = Table(stream, "word count", comment=r"# (?!\d+$)")
    table.take_titles(1)
    for row in table.rows:
        if len(row.cells) != 2 or not re.fullmatch(r"\d{1,18}", row.cells[1]):
            raise table.misfit(row)
    return [(row.line, row.cells[0], int(row.cells[1])) for row in table.rows]


def _word_columns(table: Table) -> Sequence[int]:
    table.take_titles()
    if table.width <= 3 and table.number_columns() != [0]:
        return 0, 1, 2
    rating, texts = _rating_and_texts(table)
    named = [at for n in "12" if (at := table.find_title(f"word{n}")) is not None]
    if len(named) == 2:
        return *named, rating
    # A further column, such as the part of speech, has fewer different values than the words.
    sizes = [len(set(table.column(place))) for place in texts]
    if max(sizes[2:], default=0) > min(sizes[:2]):
        raise _unclear(table)
    return *texts[:2], rating


def _sentence_columns(table: Table) -> Sequence[int]:
    table.take_titles()
    rating, texts = _rating_and_texts(table)
    pair = sorted(sorted(texts, key=lambda place: sum(map(len, table.column(place))))[-2:])
    names = {place: title for place, title in enumerate(table.titles) if place in pair}
    if len(names) == 2 and len({title[:-1] for title in names.values()}) == 1:
        pair.sort(key=names.__getitem__)  # sentence_A before sentence_B
    return *pair, rating


def _rating_and_texts(table: Table) -> tuple[int, list[int]]:
    """Return the one column with numbers other than row numbers, and the columns with text."""
    numeric = table.number_columns()
    texts = [place for place in range(table.width) if place not in numeric]
    if len(numeric) > 1:
        numeric = [place for place in numeric if not _counts_rows(table.column(place))]
    if len(numeric) != 1 or len(texts) < 2:
        raise _unclear(table)
    return numeric[0], texts


def _counts_rows(cells: list[str]) -> bool:
    numbers = [number for number in map(as_number, cells) if number is not None]
    return all(map(float.is_integer, numbers)) and bool((np.diff(numbers) > 0).all())


def _unclear(table: Table) -> ValueError:
    if not table.number_columns():
        return ValueError(
            f"{table.name} has no row of the form '{table.shape}': "
            f"line {table.rows[-1].line} is {table.rows[-1].cells!r:.100}"
        )
    return ValueError(
        f"cannot tell which columns of {table.name} hold '{table.shape}'; "
        f"give columns, three of {table.describe_columns()}"
    )
