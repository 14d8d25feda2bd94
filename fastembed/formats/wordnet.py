"""WordNet 3's database files.

NLTK's reader cannot open Debian's copy, which lacks `lexnames`, and the few fields needed here
take a page to read.
"""

import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fastembed.files.streams import name_of

_PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_PART_OF_DIGIT = dict(zip("12345", "nvara", strict=True))
_USUAL_PLACES = (
    "/usr/share/wordnet",
    "~/nltk_data/corpora/wordnet",
    "~/nltk_data/corpora/wordnet.zip",
)
_REMEDY = (
    "install Debian's wordnet-base, or run `python -m nltk.downloader wordnet`, "
    "or give the folder that holds data.noun"
)


class WordNet:
    """WordNet 3's synsets, their words and their relations.

    A synset is a set of words that share one meaning. It is named as in NLTK, such as ``dog.n.01``.

    Parameters
    ----------
    folder : path, optional
        The folder that holds ``data.noun`` and the rest, or NLTK's zip file. By default it is the
        environment's ``WNSEARCHDIR``, or wherever Debian or NLTK put it.

    Attributes
    ----------
    lexemes : list of (str, str, int)
        Each (word, synset, count in WordNet's tagged texts). A word's senses are in WordNet's
        order.
    pointers : list of (str, str, str)
        Each relation, as (synset, symbol, synset). The symbol of a hypernym is "@", or "@i" from an
        instance.

    Examples
    --------
    ``WordNet()`` opens an installed copy. This example writes a database of two synsets instead.

    >>> import pathlib, tempfile
    >>> nouns = {
    ...     "index": "dog n 1 1\\npet n 1 2",
    ...     "data": "1 0 n 1 dog 0 1 @ 2 n 0\\n2 0 n 1 pet 0 0",
    ... }
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name, text in nouns.items():
    ...         for part in ("noun", "verb", "adj", "adv"):
    ...             path = pathlib.Path(folder, f"{name}.{part}")
    ...             _ = path.write_text(text if part == "noun" else "")
    ...     WordNet(folder).hypernyms()
    [('dog.n.01', 'pet.n.01')]
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        with ExitStack() as files:
            self._root = _find(folder, files)
            self._place = ""
            try:
                self._read()
            except (LookupError, ValueError) as error:
                raise ValueError(
                    f"{self._place} is not as in WordNet 3 ({error!r}); {_REMEDY}"
                ) from None
            del self._root, self._place

    def hypernyms(self, part_of_speech: str = "n") -> list[tuple[str, str]]:
        """Return the pairs of a synset and a direct hypernym, which is a more general synset.

        Instances, such as a named city, are included.

        Parameters
        ----------
        part_of_speech : {"n", "v"}, default "n"
            Whether to take the nouns or the verbs.
        """
        if part_of_speech not in ("n", "v"):
            raise ValueError(f"only 'n' and 'v' have hypernyms, not {part_of_speech!r}")
        return [
            (below, above)
            for below, symbol, above in self.pointers
            if symbol[0] == "@" and below.rsplit(".", 2)[1] == part_of_speech
        ]

    def _read(self) -> None:
        counts, numbers = {}, {}
        for key, sense, count in self._rows("cntlist.rev", is_optional=True):
            lemma, _, kind = key.partition("%")
            counts[lemma, _PART_OF_DIGIT[kind[0]], int(sense)] = int(count)
        for part, suffix in _PARTS.items():
            for fields in self._rows(f"index.{suffix}"):
                for number, offset in enumerate(fields[-int(fields[2]) :], 1):
                    numbers[fields[0], part, offset] = number
        names, ranked, pointers = {}, [], []
        for rank, (part, suffix) in enumerate(_PARTS.items()):
            for offset, _, kind, size, *rest in self._rows(f"data.{suffix}"):
                end = 2 * int(size, 16)
                words = [word.partition("(")[0] for word in rest[:end:2]]  # "(p)" marks a position
                head = words[0].lower()
                name = names[part, offset] = f"{head}.{kind}.{numbers[head, part, offset]:02}"
                for word in words:
                    number = numbers[word.lower(), part, offset]
                    ranked.append(
                        (rank, number, word, name, counts.get((word.lower(), part, number), 0))
                    )
                for at in range(end + 1, end + 1 + 4 * int(rest[end]), 4):
                    pointers.append(
                        (name, rest[at], (rest[at + 2].replace("s", "a"), rest[at + 1]))
                    )
        self.lexemes: list[tuple[str, str, int]] = [each[2:] for each in sorted(ranked)]
        self.pointers = [(name, symbol, names[target]) for name, symbol, target in pointers]

    def _rows(self, name: str, is_optional: bool = False) -> Iterator[list[str]]:
        path = self._root / name
        if not path.is_file():
            if is_optional:
                return
            raise FileNotFoundError(f"WordNet lacks {path}; {_REMEDY}")
        with path.open("r", encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                self._place = f"{path}, line {number}"
                if line.strip() and line[0] != " ":  # the licence is indented
                    yield line.partition(" | ")[0].split()


def _find(folder: Any, files: ExitStack) -> Any:
    given = folder or os.environ.get("WNSEARCHDIR")
    for place in [given] if given else _USUAL_PLACES:
        root: Any = Path(place).expanduser()
        if root.is_file() and zipfile.is_zipfile(root):
            root = zipfile.Path(files.enter_context(zipfile.ZipFile(root)))
        for each in (root, root / "wordnet", root / "dict"):
            if (each / "data.noun").is_file():
                return each
    where = name_of(given) if given else "any usual place"
    raise FileNotFoundError(f"there is no WordNet in {where}; {_REMEDY}")
