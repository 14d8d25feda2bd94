"""The rows that a comparison returns."""

from importlib.util import find_spec
from typing import Any, Generic, Literal, NamedTuple, TypeVar

Row = TypeVar("Row", bound="Change | Place | Passage | Neighbour")


class Change(NamedTuple):
    """A word whose use may differ between the groups.

    Attributes
    ----------
    word : str
        The word.
    distance : float
        The Euclidean distance between its vectors in the two groups where they differ most. The
        shared vectors have a length of about 1. Noise raises it for a rare word, so do not rank
        by it.
    counts : dict
        The number of its uses in each group.
    p_value : float
        The p-value, adjusted for the false discovery rate.

    Examples
    --------
    >>> Change("tax", 0.3, {"left": 50, "right": 70}, 0.01).word
    'tax'
    """

    word: Any
    distance: float
    counts: dict[Any, int]
    p_value: float


class Neighbour(NamedTuple):
    """A word that is near to another in one group.

    Attributes
    ----------
    word : str
        The neighbour.
    group : str or int
        The group.
    similarity : float
        The cosine of the neighbour's vector with the other word's vector in this group.
    lead : float
        How far that exceeds the mean of the cosines in the other groups.

    Examples
    --------
    >>> Neighbour("relief", "right", 0.6, 0.2).word
    'relief'
    """

    word: Any
    group: Any
    similarity: float
    lead: float


class Passage(NamedTuple):
    """A use of a word, with the words around it.

    Attributes
    ----------
    text : str
        The words, as they were split and lower-cased.
    group : str or int
        The document's group.
    document : int
        The document's row in the table, from 0.

    Examples
    --------
    >>> Passage("a lower tax on wages", "right", 7).document
    7
    """

    text: str
    group: Any
    document: int


class Place(NamedTuple):
    """Where a word lies in one group, on an axis or towards another word.

    Attributes
    ----------
    word : str
        The word that labels the row.
    group : str or int
        The group.
    position, low, high : float
        The estimate and the ends of its interval. They are NaN if the group has too few uses.
    uses : int
        The number of uses on which they rest.

    Examples
    --------
    >>> Place("tax", "right", 0.2, 0.1, 0.3, 70).position
    0.2
    """

    word: Any
    group: Any
    position: float
    low: float
    high: float
    uses: int


class Rows(list[Row], Generic[Row]):
    """A list of named tuples that converts to a data frame.

    Parameters
    ----------
    columns : list of str
        The titles of the frame's columns.
    rows : iterable, default ()
        The tuples. A dict among a tuple's values gives a column for each of its own.

    Examples
    --------
    >>> rows = Rows(Passage._fields, [Passage("a lower tax", "right", 7)])
    >>> list(rows.to_frame().columns)
    ['text', 'group', 'document']
    """

    def __init__(self, columns: Any, rows: Any = ()) -> None:
        super().__init__(rows)
        self._columns = list(columns)

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """Return a data frame with a row for each tuple.

        Parameters
        ----------
        library : {"pandas", "polars", "pyarrow"}, default "pandas"
            The library whose frame to make, which must be installed.
        """
        import narwhals

        if library not in (libraries := ("pandas", "polars", "pyarrow")):
            raise ValueError(f"library must be one of {libraries}, not {library!r}")
        if not find_spec(library):
            raise ImportError(f"to_frame needs {library}; run pip install {library}")
        rows = self._flat()
        columns = {title: [row[at] for row in rows] for at, title in enumerate(self._columns)}
        return narwhals.from_dict(columns, backend=library).to_native()

    def _flat(self) -> list[list[Any]]:
        return [[x for cell in row for x in _spread(cell)] for row in self]


def _spread(cell: Any) -> Any:
    return cell.values() if isinstance(cell, dict) else [cell]
