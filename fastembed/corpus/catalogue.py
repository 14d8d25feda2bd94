"""The items of a recommender, and the parts that make up each: itself and its features."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from fastembed._base.arrays import Ragged
from fastembed.corpus.baskets import Features
from fastembed.files.cells import identity
from fastembed.formats.fields import Array, Keys, Table
from fastembed.formats.saveable import Saveable


class Catalogue(Saveable):
    """An item is listed once it has a part, and has its own once it has enough uses.

    Parts are numbered as they come, so that growing never moves a trained row.
    """

    _file_kind = "Catalogue"
    _saved_fields = (
        Keys("items"),
        *(Array(x, ndim=1, dtype=np.int64, loaded_as=np.ndarray.tolist) for x in ("uses", "own")),
        Table("feature_parts", values_key="feature_numbers", dtype=np.int32),
        Table("waiting", values_key="waiting_uses", dtype=np.int64),
        Array("features", taken_from=lambda x: Ragged.of_lists(x.features).values, ndim=1),
        Array("_offsets", "offsets", taken_from=lambda x: Ragged.of_lists(x.features).offsets),
    )
    _offsets: np.ndarray  # only while it is loaded

    def __init__(self) -> None:
        self.items: list[Any] = []
        self.uses: list[int] = []
        self.own: list[int] = []  # each item's own part, or -1
        self.features: list[list[int]] = []  # and its other parts
        self.feature_parts: dict[str, int] = {}
        self.waiting: dict[Any, int] = {}  # the uses of those that are not listed, by `identity`
        self._numbers: dict[Any, int] = {}  # likewise
        self._parts = 0

    @property
    def parts(self) -> int:
        return self._parts

    def count(self, baskets: Iterable[list[Any]], features: Features, min_count: int) -> None:
        """Add these uses to the earlier ones."""
        for item, uses in Counter(chain.from_iterable(baskets)).most_common():
            if (name := identity(item)) not in self._numbers:
                self.waiting[name] = self.waiting.get(name, 0) + uses
                if self.waiting[name] < min_count and item not in features:
                    continue
                uses = 0
            self.uses[number := self._listed(item)] += uses
            if self.own[number] < 0 and self.uses[number] >= min_count:
                self.own[number] = self._new_part()
        for feature in chain.from_iterable(features.values()):
            if feature not in self.feature_parts:
                self.feature_parts[feature] = self._new_part()
        self.describe(features)

    def describe(self, features: Features) -> None:
        """Give items those of these features that have a part, in place of their old ones."""
        for item, names in features.items():
            if parts := sorted({self.feature_parts[x] for x in names if x in self.feature_parts}):
                self.features[self._listed(item)] = parts

    def __contains__(self, item: Any) -> bool:
        return identity(item) in self._numbers

    def numbered(self, baskets: list[list[Any]]) -> Ragged:
        """Return the baskets without the items that are not listed."""
        distinct = dict.fromkeys(chain.from_iterable(baskets))
        numbers = {item: self._numbers.get(identity(item), -1) for item in distinct}
        lists = Ragged.of_lists([[numbers[item] for item in basket] for basket in baskets])
        return lists.filtered(lists.values >= 0)

    def bags(self) -> Ragged:
        """Return each item's parts, with its own first."""
        own = np.array(self.own, np.int32)
        return Ragged.of_lists(self.features).prefixed(own, own >= 0)

    def _listed(self, item: Any) -> int:
        if (name := identity(item)) not in self._numbers:
            self._numbers[name] = len(self.items)
            self.items.append(item)
            self.uses.append(self.waiting.pop(name, 0))
            self.own.append(-1)
            self.features.append([])
        return self._numbers[name]

    def _new_part(self) -> int:
        self._parts += 1
        return self._parts - 1

    def _finish_loading(self) -> None:
        self.features = Ragged(np.asarray(self.features), vars(self).pop("_offsets")).split()
        self._numbers = {identity(item): number for number, item in enumerate(self.items)}
        self._parts = len(self.feature_parts) + sum(part >= 0 for part in self.own)
        if not len(self.items) == len(self.uses) == len(self.own) == len(self.features):
            raise ValueError("its items, uses and features differ in number")
        parts = np.array([*self.bags().values, *self.feature_parts.values()])
        if not ((parts >= 0) & (parts < self._parts)).all():
            raise ValueError("an item has a feature that is not there")
