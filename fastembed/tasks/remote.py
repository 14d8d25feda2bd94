"""What a model asks of a corpus that lies on other machines. See `fastembed.distributed`."""

from collections.abc import Callable
from typing import Any

from fastembed._spool import Budget
from fastembed.tasks.cooccurrences import Tiles
from fastembed.tasks.sentences import Lookup
from fastembed.tasks.windows import WindowWeights
from fastembed.text.source import Source
from fastembed.training.task import Task


class RemoteSource(Source):
    def window_task(
        self, lookup: Lookup, weights: Callable[[], WindowWeights], epoch: Callable[[], int]
    ) -> Task[Any]:
        raise NotImplementedError

    def count_pairs(self, rows: dict[Any, int], window: Any, resources: Any) -> Tiles:
        raise NotImplementedError


class RemoteCorpus:
    INTERNAL = ("open_source",)

    def open_source(self, model: Any, budget: Budget) -> RemoteSource:
        raise NotImplementedError
